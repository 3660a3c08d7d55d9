#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A base between the oldest and the newest has their source, so a few tests show
# whether its own patches hold. "make test BASES=6.12" runs them all on it.
. "$(dirname "$0")/lib.sh"

[ "$(wc -w <<<"$BASES")" -gt 1 ] || exit 0

for base in $(bases | grep -vxF "${BASES// /$'\n'}"); do
	export BASES=$base
	check "$base: git am and quilt give the tree that is tested" \
		env STEPS=apply "$TOP/scripts/check-series" "$base"
	check "$base: the record code compiles" "$TOP/scripts/build" "$base" arm-record
	bash "$TOP/tests/test-files.sh" || exit
	bash "$TOP/tests/test-spe.sh" || exit
	ONLY=${ONLY:-scenarios of (maps|packets)} bash "$TOP/tests/test-cs-etm-scenarios.sh" || exit
done
