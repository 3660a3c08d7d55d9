#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The recipes of Documentation/calls.md, on the emulated board and against its truth.
# shellcheck disable=SC2016 # a command or an assertion is expanded when it runs
. "$(dirname "$0")/board/lib.sh"

BOARDS=(7.3/trbe)
RECORD='perf record -e cs_etm//u'

prepare()
{
	mkdir bin
	"${CROSS}gcc" -O1 -D_GNU_SOURCE -no-pie -o bin/rounds "$TOP/tests/board/rounds.c"
	"${CROSS}gcc" -g -o bin/crash "$TOP/tests/calls/crash.c"
	go build -o bin/workers "$TOP/tests/calls/workers.go"
	{
		echo 'create table t(n);'
		seq -f 'insert into t values(%g);' 200
		echo 'select count(*) from t a, t b where a.n + b.n = 7;'
		seq -f 'select n from t where rowid = %g;' 50
	} >bin/work.sql
}

convert() { "$PERF" data convert -f "$@" 2>err || { cat err; false; }; }
script() { timeout 120 "$PERF" script -f "$@"; }
column() { awk -F , -v name="$1" -v n="$2" '$1 == name { print $n }' calls.csv; }

# true_times FUNCTION: how long each of its calls took, in order. A call returns to the end of the
# run before it, or before a stub of four instructions. The truth has the time at the end of each run.
true_times()
{
	python3 -c 'import sys
entry, calls, ends = int(sys.argv[1], 16), [], [(0, 0, 0)] * 2
for _, _, el, first, count, time in map(str.split, open("truth")):
    if el != "0":
        continue
    first, count = int(first, 16), int(count)
    if calls and calls[-1][0] == first:
        print(ends[1][2] - calls.pop()[1])
    if first == entry:
        calls.append((ends[ends[1][1] != 4 or first < 1 << 32][0], ends[1][2]))
    ends = [ends[1], (first + 4 * count, count, int(time))]' \
		"$(script --itrace=b -F addr,sym,symoff | awk -v name="$1+0x0" '$NF == name { at = $(NF - 1) } END { print at }')" |
		sort -n
}

# timed FUNCTION: its row has the truth's calls, and durations within 1% and 50 ns.
timed()
{
	local nr rank column=8

	convert --to-calls calls.csv
	true_times "$1" >true
	nr=$(wc -l <true)
	same "calls of $1" "$(column "$1" 3)" "$nr"
	for rank in 1 $(((nr + 1) / 2)) $(((nr * 99 + 99) / 100)) "$nr"; do
		rank=$(sed -n "${rank}p" true)
		echo "$1: $(column "$1" $column) ns; the truth is $rank" | tee -a "$VM/figures"
		holds "($(column "$1" $column) - $rank) ^ 2 < (50 + $rank / 100) ^ 2"
		column=$((column + 1))
	done
}

# The command that perf prints shows the join, which reads 200 rows for each of 200.
shows_the_slow_call()
{
	convert --to-calls calls.csv --function sqlite3_step
	eval "script $(sed -n 's/^  perf script //p' err)" >trace
	same 'calls of sqlite3_step' "$(grep -c 'return .* sqlite3_step *$' trace)" 1
	holds "$(grep -c 'call .* sqlite3BtreeNext' trace) >= 40000"
}

opens()
{
	convert --to-timeline timeline.json
	"$TOP/tests/calls/slices.py" timeline.json >slices
	has slices "$1"
}

before_the_crash()
{
	script --itrace=i1iI --last 30 -F +srcline >end
	has <(tail -n 2 end | xargs) ' find\+0x[0-9a-f]+ .* crash.c:10 data abort$'
	same 'lines' "$(grep -o 'crash.c:[0-9]*' end | uniq | tail -n 3 | xargs)" 'crash.c:10 crash.c:11 crash.c:10'
}

goroutines()
{
	convert --to-folded folded
	same 'callers of spin' "$(sed -n 's/;main.spin [0-9]*$//p' folded | grep -o '[^;]*$' | sort -u | xargs)" \
		'main.consume main.main main.produce'
	lacks folded 'main\.(produce|consume|main);.*;main\.(produce|consume|main)[; ]'
	same 'depth of descend' "$(awk '{ n = gsub(/main.descend/, ""); most = n > most ? n : most } END { print most }' folded)" 41
	convert --to-lcov info --dsos workers
	has info '^FNDA:101,main.spin$'
}

only_middle()
{
	convert --to-calls calls.csv
	same 'calls of middle' "$(column middle 3)" "$1"
	same 'calls of others' "$(awk -F , '$3 > 0 && $1 !~ /^(function|begin|middle|end)$/' calls.csv)" ''
}

scenarios()
{
	local rounds='$(type -p rounds)' address='0x$(nm $(type -p rounds) | sed -n "s/ t NAME$//p")'

	leads || return 0
	scenario 'the slow call of SQLite is found, with its duration' \
		"LD_BIND_NOW=1 $RECORD -m,32M sqlite3 <../../bin/work.sql" succeeds 'timed sqlite3_step' \
		shows_the_slow_call 'opens "\[system call\]$"'
	scenario 'what ran before a segfault has its source lines' "$RECORD -Se crash" before_the_crash
	scenario 'each goroutine has its own stack' "GOMAXPROCS=1 $RECORD -m,16M workers" succeeds goroutines \
		'timed main.spin' 'opens "\[off CPU\]$"'
	scenario 'a range filter traces one function' "$RECORD --filter \"filter middle @ $rounds\" rounds 30" \
		succeeds 'only_middle 30'
	scenario 'start and stop filters trace what lies between' \
		"$RECORD --filter \"start begin @ $rounds, stop end @ $rounds\" rounds 30" succeeds 'only_middle 30'
	[ "$BASE" != 7.3 ] ||
		scenario 'so do pause and resume' "perf record --per-thread -T -e cs_etm/aux-action=start-paused/u \
			-e mem:${address/NAME/begin}:x/aux-action=resume/u -e mem:${address/NAME/end}:x/aux-action=pause/u \
			rounds 30" succeeds 'only_middle 30'
	scenario 'a snapshot keeps the moments before a signal' "taskset 1 $RECORD -S -m,16 rounds 20000 wake" \
		succeeds 'convert --to-calls calls.csv' 'holds "$(column middle 3) > 100 && $(column middle 3) < 20000"' \
		'has <(script --call-trace --last 20) "kill"' 'opens "^[0-9]* 1 .* middle$"'
}

on_boards calls prepare scenarios --truth truth
