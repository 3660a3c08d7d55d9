# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What every tests/test-*.sh starts with. A test is a function; `check` runs
# it in a scratch folder of its own, with `set -e`, and prints one result line.

. "$(dirname "${BASH_SOURCE[0]}")/../scripts/lib.sh"

# The oldest and the newest. tests/test-middle-bases.sh is for those between.
BASES=${BASES:-$(bases | sed -n '1p;$p')}
# Each test gets an empty home, and so no perf configuration or build-ID cache.
export LC_ALL=C PERF_PAGER=cat CCACHE_DIR=${CCACHE_DIR:-$HOME/.cache/ccache}

fail() { echo "$*" >&2; exit 1; }
skip() { echo "$*"; exit 77; }

# same WHAT GOT WANTED
same() { [ "$2" = "$3" ] || fail "$1: got '$2', wanted '$3'"; }
# has FILE REGEX, lacks FILE REGEX
has() { grep -qE -- "$2" "$1" || { head "$1" >&2; fail "$1 has no '$2'"; }; }
lacks() { ! grep -m 5 -E -- "$2" "$1" >&2 || fail "$1 has '$2'"; }

# check 'what must be true' COMMAND...; ONLY=regex picks tests by their names.
check()
{
	local name=$1 dir status

	shift
	[[ $name =~ ${ONLY:-.} ]] || return 0
	mkdir -p "$BUILD/tests"
	dir=$(mktemp -d "$BUILD/tests/run.XXXXXX")
	(set -e -o pipefail; cd "$dir"; HOME=$dir "$@") \
		>"$dir.log" 2>&1 </dev/null
	status=$?
	case $status in
	0) echo "ok    $name" ;;
	77) echo "skip  $name: $(tail -n 1 "$dir.log")" ;;
	*)
		echo "FAIL  $name (files kept in ${dir#"$TOP"/})"
		tail -n 25 "$dir.log" | cut -c 1-300 | sed 's/^/      | /'
		return 0
	esac
	rm -rf "$dir" "$dir.log"
}

# check_bases 'what must be true' COMMAND...: once for each base, with BASE
# and PERF set.
check_bases()
{
	local name=$1

	shift
	for BASE in $BASES; do
		[[ "$BASE: $name" =~ ${ONLY:-.} ]] || continue
		PERF=$(built "$BASE" patched) || PERF=false
		export BASE PERF
		check "$BASE: $name" "$@"
	done
}

# Stock 7.3, which can loop for ever.
stock() { timeout 300 "$(built 7.3 stock)" "$@"; }
