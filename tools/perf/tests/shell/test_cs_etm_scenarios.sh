#!/bin/bash
# CoreSight decoding of generated trace
# SPDX-License-Identifier: GPL-2.0
#
# Runs the scenarios of the files given, or of all in cs_etm/. SCENARIO=regex
# picks them by name. A file starts with what its scenarios share; then:
#
#   == what must be true        with [native] at the end if OpenCSD cannot do it,
#                               and [opencsd] before that if it needs the library
#   directives                  see tests/cs-etm-gen/README
#   $ command                   see lib/cs_etm_views.sh
#   > its output                blanks and line breaks do not count
#   ! a regex for its stderr    which must be empty otherwise

shelldir=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=lib/cs_etm_views.sh
. "$shelldir/lib/cs_etm_views.sh"

[ $# != 0 ] || set -- "$shelldir"/cs_etm/*.txt
tmp=$(mktemp -d /tmp/__perf_test.cs_etm.XXXXXX)
trap 'rm -rf "$tmp"' EXIT
export PERF_CONFIG=$tmp/config DEBUGINFOD_URLS='' LC_ALL=C

# Check the command that was read last.
check_command()
{
	local got pattern

	[ -n "$command" ] || return 0
	got=$(set -o pipefail; eval "$command" 2>stderr </dev/null) || got+=" (status $?)"
	read -r -d '' -a got <<<"$got"
	read -r -d '' -a wanted <<<"${wanted[*]}"
	if [ "${got[*]}" != "${wanted[*]}" ]; then
		printf '  $ %s\n  got:    %s\n  wanted: %s\n' "$command" "${got[*]}" "${wanted[*]}"
		cat stderr
		return 1
	fi
	for pattern in "${patterns[@]}"; do
		grep -qE -- "$pattern" stderr && continue
		printf '  $ %s\n  stderr lacks: %s\n' "$command" "$pattern"
		cat stderr
		return 1
	done
	if [ ${#patterns[@]} = 0 ] && [ -s stderr ]; then
		printf '  $ %s\n  stderr is not empty:\n' "$command"
		cat stderr
		return 1
	fi
}

# run_scenario FILE DECODER UNIT_OPTION
run_scenario()
{
	local command='' wanted=() patterns=() line

	cd "$(mktemp -d "$tmp/run.XXXXXX")" || return
	printf '[cs-etm]\ndecoder = %s\n' "$2" >"$PERF_CONFIG"
	{ echo -n "units $3;"; cat "$1"; } | command perf test -w cs_etm_generate perf.data || return

	while IFS= read -r line; do
		case $line in
		'$ '*)	check_command || return
			command=${line:2} wanted=() patterns=() ;;
		'>'*)	wanted+=("${line:1}") ;;
		'! '*)	patterns+=("${line:2}") ;;
		esac
	done <"$1"
	[ -n "$command" ] && check_command
}

# Write each scenario to a file of its own, with its line numbers kept.
for file; do
	awk -v prefix="$tmp/$(basename "$file" .txt)" '
		/^== / {
			close(out)
			out = sprintf("%s-%03d.scenario", prefix, ++nr)
			printf "%s", shared >out
			for (i = nr_shared + 1; i < NR; i++)
				print "" >out
			print "#" $0 >out
			next
		}
		nr { print >out; next }
		{ shared = shared $0 "\n"; nr_shared++ }' "$file" || exit
done

cd "$tmp" || exit
echo 'sync 0' | command perf test -w cs_etm_generate perf.data || exit
setups=('auto' 'auto ete' 'opencsd')
if command perf report -D 2>&1 | grep -q CORESIGHT=1; then
	unset 'setups[2]'
fi

status=0
for file in "$tmp"/*.scenario; do
	name=$(sed -n 's/^#== //p' "$file")
	[[ $name =~ ${SCENARIO:-.} ]] || continue
	if [[ $name = *'[opencsd]'* && ${setups[*]} != *opencsd ]]; then
		echo "Skipped, as perf was built without CORESIGHT=1: $name"
		continue
	fi
	for setup in "${setups[@]}"; do
		[[ $setup != opencsd || $name != *'[native]' ]] || continue
		read -r decoder unit <<<"$setup"
		if ! report=$(run_scenario "$file" "$decoder" "$unit" 2>&1); then
			printf 'Failed (%s): %s\n%s\n' "$setup" "$name" "$report"
			status=1
			continue 2
		fi
	done
	echo "Ok: $name"
done
exit $status
