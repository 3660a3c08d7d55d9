#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf's own tests: what passes on stock passes on ours, and so do those that we
# add. Only the ones near our changes run, unless EXHAUSTIVE is set.
. "$(dirname "$0")/lib.sh"

NEAR='Sample parsing|Parse event definition|Parse sample|sample_id_all|PMU format|Sysfs PMU'
NEAR+='|hist entries|hists|DSO data|thread maps|mmap thread|map_groups|maps__|Synthesize'
NEAR+='|CPU map|time utils|time to TSC|Intel PT packet|kmod_path|Session topology|dlfilter'
NEAR+='|Event attribute update|event update|jit_write_elf|Print cpu map|Zstd.*decompression$|pipe recording'
NEAR+='|truncated perf.data|dwarf unwind'

# names PERF FOLDER: of the top-level tests
names() { (cd "$2" && "$1" test list 2>&1) | sed -nE 's/^ *[0-9]+: +//p'; }

# result PERF FOLDER NAME: Ok, Skip or FAILED. The shell tests are found in FOLDER.
result()
{
	local number out

	number=$( (cd "$2" && "$1" test list 2>&1) |
		awk -v name="$3" '{ n = $1 + 0 } sub(/^ *[0-9]+: +/, "") && $0 == name && !done++ { print n }')
	[ -n "$number" ] || { echo missing; return; }
	mkdir -p bin work
	ln -sf "$1" bin/perf
	ln -sfT "$2/tests" work/tests
	ln -sfT "$2/scripts" work/scripts
	out=$(cd work; PATH=$OLDPWD/bin:$PATH timeout 600 perf test "$number" 2>&1) ||
		[ $? -lt 124 ] || out=FAILED
	if [[ $out = *FAILED* ]]; then
		echo FAILED
	elif [[ $out =~ :\ +Ok ]]; then
		echo Ok
	else
		echo Skip
	fi
}

# Stock runs only if ours does not pass, to see who is to blame.
no_worse()
{
	local ours theirs

	ours=$(result "$PERF" "$OURS" "$1")
	[ "$ours" != Ok ] || return 0
	theirs=$(result "$STOCK" "$THEIRS" "$1")
	[ "$theirs" = Ok ] || skip "$ours here, and $theirs on stock"
	# Those that record depend on how busy the machine is. One fails a third of the time on stock.
	for _ in 1 2 3 4 5; do
		[ "$(result "$PERF" "$OURS" "$1")" != Ok ] || return 0
	done
	fail "Ok on stock, and $ours on ours, which did not pass in five more tries"
}

passes()
{
	local ours

	ours=$(result "$PERF" "$OURS" "$1")
	[ "$ours" != Skip ] || skip 'this machine lacks what it needs'
	same result "$ours" Ok
}

# The scenarios have a test of their own.
[ -n "${EXHAUSTIVE:-}" ] || export SCENARIO='a call and its return'

for BASE in $BASES; do
	PERF=$(built "$BASE" patched) && STOCK=$(built "$BASE" stock) || exit
	OURS=$BUILD/$BASE/src/tools/perf THEIRS=$BUILD/$BASE/stock/src/tools/perf
	theirs=$(names "$STOCK" "$THEIRS")
	while IFS= read -r name; do
		check "$BASE: perf test: $name" no_worse "$name"
	done < <(grep -iE "$([ -n "${EXHAUSTIVE:-}" ] && echo . || echo "$NEAR")" <<<"$theirs")
	while IFS= read -r name; do
		check "$BASE: perf test, added: $name" passes "$name"
	done < <(names "$PERF" "$OURS" | grep -vxF "$theirs")
done
