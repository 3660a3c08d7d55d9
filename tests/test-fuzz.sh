#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The fuzz targets follow the code that they test. "make fuzz" runs them for long.
. "$(dirname "$0")/lib.sh"

for args in "$TOP"/tests/fuzz/*.args; do
	name=$(basename "$args" .args)
	check "the fuzz target $name builds, and runs for a second" \
		"$TOP/scripts/fuzz" "${BASES##*[[:space:]]}" 1 "$name"
done
