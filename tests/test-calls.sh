#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Calls, their nesting and their durations, against the stack pointer in an emulator's log.
# shellcheck disable=SC2016 # awk expands it
. "$(dirname "$0")/profile/lib.sh"

CALLS=$TOP/tests/calls

# traced NAME [UNIT_OPTION...]: ./perf.data of root/NAME, which is "c" or "c++", and its truth
traced()
{
	local dir=$BUILD/programs/calls step=-one-insn-per-tb

	mkdir -p "$dir/root"
	qemu-aarch64 -h | grep -q -e $step || step=-singlestep
	{
		flock 9
		if [ ! "$dir/$1.calls" -nt "$CALLS/program.c" ]; then
			"${CROSS}gcc" -O1 -g -static -x "$1" -o "$dir/root/$1" "$CALLS/program.c" -lstdc++
			"${CROSS}objdump" -d "$dir/root/$1" >listing
			env -i "$(command -v qemu-aarch64)" -cpu neoverse-n1 $step -d cpu,nochain \
				-D /dev/stdout "$dir/root/$1" | "$CALLS/truth.py" listing "$dir/$1"
		fi
	} 9>"$dir.lock"
	cp -r "$dir/root" "$dir/$1".* .
	generate "unit 0 ${*:2}; exec /$1; log $1.log; run"
}

# own FILE: the stacks of a flame graph, with only the program's own functions
own()
{
	awk '{
		n = split($1, frames, ";"); key = ""
		for (i = 1; i <= n; i++)
			if (frames[i] ~ /^t_/)
				key = key (key ? ";" : "") frames[i]
		sum[key] += $NF
	} END { for (key in sum) if (key) print key, sum[key] }' "$1" | sort
}

# same_text WHAT GOT WANTED: as same_file, for what can be read only once
same_text() { diff "$2" "$3" | head -n 12 || fail "$1: what perf says (<) is not the truth (>)"; }

column() { awk -F , -v name="$1" -v n="$2" '$1 == name { print $n }' calls.csv; }
total() { awk '{ sum += $NF } END { print sum }' "$@"; }

# listed FILE: see slices.py
listed()
{
	if [[ $1 = *.json ]]; then
		"$CALLS/slices.py" "$1"
	else
		protoc --decode_raw <"$1" | "$CALLS/slices.py"
	fi
}

exact()
{
	local format

	traced "$1"
	convert --to-folded folded --to-calls calls.csv --to-timeline timeline.pftrace
	has err 'what is given as nanoseconds is instructions'
	# swapcontext() ends alike for all, so its last three instructions count for the one that left.
	same_text stacks <(own folded | grep -vE '(yield|schedule) ') <(grep -vE '(yield|schedule) ' "$1.folded")
	same switches "$(own folded | grep -E '(yield|schedule) ' | total)" "$(grep -E '(yield|schedule) ' "$1.folded" | total)"
	sed -i -E '/^t_(yield|schedule|main) /d' "$1.calls"
	same columns "$(head -n 1 calls.csv)" \
		function,binary,calls,instructions,self_instructions,ns,self_ns,min_ns,median_ns,p99_ns,max_ns,slowest_tid,slowest_start
	# Ranks above 1023 are rounded to a thousandth.
	join <(awk -F , '{ print $1, $3, $4, $5, $8, $9, $10, $11 }' calls.csv | sort) "$1.calls" | tee rows |
		awk '{ for (i = 2; i <= 8; i++) if (($i - $(i + 7)) ^ 2 > (i == 6 || i == 7 ? $i / 1024 : 0) ^ 2) exit 1 }'
	same rows "$(wc -l <rows)" "$(wc -l <"$1.calls")"

	convert --to-timeline timeline.json
	for format in pftrace json; do
		listed timeline.$format | awk '$5 ~ /^t_(spin|request|fibonacci|jumper|thrower)$/ { print $5, $3, $4 }' >got
		same_text $format <(sort got) <(grep -vE '^t_(yield|schedule|main) ' "$1.slices" | sort)
	done
}
check_bases 'calls, stacks and slices of C are exact, with coroutines and longjmp()' exact c
check_bases 'and those of C++, with exceptions out of recursion' exact c++

stripped()
{
	local address name

	traced c++
	"${CROSS}nm" root/c++ | while read -r address _ name; do
		[[ $name != t_* ]] || printf 's/\\[c++\\+0x%x\\]/%s/g\n' "0x$address" "$name"
	done | sed 's/c++\\+/c\\+\\+\\+/' >names.sed
	"${CROSS}strip" root/c++
	convert --to-folded folded
	# Without a symbol for setjmp(), the level that longjmp() returns to is a guess.
	same_text 'by unwind tables' <(own <(sed -Ef names.sed folded) | grep -vE 'jumper|(yield|schedule) ') \
		<(grep -vE 'jumper|(yield|schedule) ' c++.folded)

	"${CROSS}objcopy" -R .eh_frame root/c++
	convert --to-folded folded
	same_text 'by call targets' <(own <(sed -Ef names.sed folded) | grep -E 'request|fibonacci') \
		<(grep -E 'request|fibonacci' c++.folded)
}
check_bases 'stripped code is told apart by function' stripped

durations()
{
	traced c "$@"
	convert --to-calls calls.csv --to-timeline timeline.json
	lacks err 'lacks the kernel'
	read -r _ _ _ _ least median _ most < <(grep ^t_spin c.calls)
	# An instruction takes 1 ns, and so does a timestamp.
	holds "$(column t_spin 9) >= $median - 2 && $(column t_spin 9) <= $median * 1.02"
	holds "$(column t_spin 11) >= $most - 2 && $(column t_spin 11) <= $most * 1.02 && $least"

	# The command that it prints shows the slow call, and no other.
	convert --to-calls calls.csv --function t_request
	perf script --call-ret-trace --ns --time "$(sed -n 's/^  perf script .* --time //p' err)" >trace
	same 'what the slow call did' "$(awk '$NF ~ /^t_/ { print $5, $NF }' trace | xargs)" \
		'call t_request call t_spin return t_spin return t_request'
}
check_bases 'durations are right with a timestamp each 1000 ns' durations ts
check_bases 'and with cycle counts between those' durations ts cc=16

terminal()
{
	traced c ts
	script -qec "$PERF data convert --symfs root --to-calls - --function t_request" /dev/null | tr -d '\r' >screen
	has screen '^function +binary +calls +instructions '
	has screen '^t_request +c +100 '
	same 'widths of the rows' "$(grep -E '^(function|t_)' screen | awk '{ print length }' | sort -u | wc -l)" 1
	has <(tail -n 1 screen) '^  perf script -i perf.data --symfs .* --tid 100 --call-ret-trace --ns --time '
}
check_bases 'a terminal gets a table, and then the command for the slowest call' terminal

options()
{
	traced c ts cc=4 cpi=3
	convert --to-folded all
	convert --to-folded folded --function t_request --to-calls calls.csv --to-timeline t.json --to-llvm out
	same_text 'under t_request' <(own folded) <(sed -n 's/^t_main;t_request/t_request/p' c.folded)
	same 'rows' "$(cut -d , -f 1 calls.csv | grep ^t_ | xargs)" 't_request t_spin'
	same 'outermost slices' "$(listed t.json | awk '!$2 { print $5 }' | uniq -c | xargs)" '100 t_request'
	same 'instructions for LLVM' "$("$TRUTH" profile out/c.llvm 0 | grep ^I | total)" "$(total folded)"
	refuses 'no function of that name ran' --to-folded folded --function t_nothing

	convert --to-folded folded --inline
	same 'under the inlined call' "$(grep 't_request;t_inlined;t_spin ' folded | total)" \
		"$(grep 't_request;t_spin ' c.folded | total)"
	same 'instructions with --inline' "$(total folded)" "$(count c.log)"

	convert --to-folded folded --max-stack 3
	same depth "$(awk -F ';' '{ print NF - 1 }' folded | sort -n | tail -n 1)" 3
	same 'instructions of t_fibonacci' "$(grep ';t_fibonacci [0-9]*$' folded | total)" \
		"$(awk '/^t_fibonacci/ { print $4 }' c.calls)"
	same 'instructions with --max-stack' "$(total folded)" "$(count c.log)"

	convert --to-folded folded --weight cycles
	same 'cycles of t_spin' "$(grep ';t_spin ' folded | total)" $((3 * $(grep ';t_spin ' all | total)))
	convert --to-folded folded --weight time
	holds "($(grep ';t_spin ' folded | total) / $(grep ';t_spin ' all | total) - 1) ^ 2 < 0.0004"

	convert --to-timeline t.pftrace --min-duration 2us --function t_request
	same 'slow slices' "$(listed t.pftrace | cut -d ' ' -f 2,5 | xargs)" '1 t_spin 0 t_request'

	traced c
	refuses 'needs cycle counts' --to-folded folded --weight cycles
	refuses 'needs timestamps' --to-folded folded --weight time
	refuses 'takes instructions, cycles or time' --to-folded folded --weight bytes
	refuses 'takes a time' --to-timeline t --min-duration 5parsecs
	refuses 'is for --to-timeline' --to-calls t --min-duration 5
	refuses 'takes a number' --to-folded t --max-stack -1
}
check_bases '--function, --inline, --max-stack, --weight and --min-duration' options

after_loss()
{
	local start

	traced c
	start=$(awk '$1 == "t_fibonacci" && $3 < 20 { start = $2 } END { print start - 300 }' c.slices)
	generate 'unit 0 ts; exec /c; log c.log' "run $start; stop truncated; time +5000; skip 10; run"
	convert --to-folded folded --to-calls calls.csv --to-timeline t.pftrace
	same 'instructions under t_main' "$(own folded | grep -v schedule | grep ^t_main | total)" \
		$(($(grep -v schedule c.folded | grep ^t_main | total) - 10))
	same 'instructions of t_fibonacci' "$(column t_fibonacci 4)" $(($(awk '/^t_fibonacci/ { print $3 }' c.calls) - 10))
	listed t.pftrace >got
	has got ' -1 Trace lost: Lost trace data'
	same 'calls of t_fibonacci outside t_main' "$(awk '$5 == "t_fibonacci" && !$2' got)" ''
}
check_bases 'after a loss, the callers that returns reveal are put back' after_loss

hostile_names()
{
	generate 'elf /app 0x400000; main: bl .f; b main; .f: nop; ret' 'exec /app' \
		'sync main; atoms EE; address main+4; atoms E'
	"${CROSS}objcopy" --redefine-sym main=$'=cmd|"a,b\\\xff' root/app
	convert --to-calls calls.csv --to-timeline t.json
	python3 -c 'import csv; print(ascii(list(csv.reader(open("calls.csv", encoding="latin-1")))[1][0]))' >got
	same field "$(cat got)" "'\\'=cmd|\"a,b\\\\\\xff'"
	has <(listed t.json) '=cmd\|"a,b\\\?$'
}
check_bases 'names stay text in a spreadsheet, and valid in JSON' hostile_names

exported()
{
	local name calls

	traced c ts
	# Interrupts come straight after calls and returns too.
	generate 'unit 0 ts; exec /c; log c.log' "$(yes 'run 97; irq' | head -n $(($(count c.log) / 97)))" run
	perf script --itrace=b -s "$(dirname "$PERF")/src/tools/perf/scripts/python/export-to-sqlite.py" \
		db branches calls >/dev/null
	for name in t_request t_fibonacci t_spin; do
		calls=$(python3 -c 'import sqlite3, sys; print(*sqlite3.connect("db").execute(sys.argv[1]).fetchone())' \
			"select count(*) from calls_view where symbol = '$name' and flags = ''")
		same "whole calls of $name" "$calls" "$(awk -v name=$name '$1 == name { print $2 }' c.calls)"
	done
	perf script --call-ret-trace --graph-function t_request >trace
	same '--graph-function' "$(awk '$5 ~ /^(call|return)$/ && $NF ~ /^t_/ { print $5, $NF }' trace | sort | uniq -c | xargs)" \
		'100 call t_request 100 call t_spin 100 return t_request 100 return t_spin'
}
check_bases 'export-to-sqlite.py and --graph-function have every call' exported

# tails N FILE: the last N lines of each thread, in their order
tails() { tac "$2" | awk -v n="$1" 'seen[$1]++ < n' | tac; }

last()
{
	local itrace fields=(-F "tid,cpu,$2ip,addr,sym,flags" --ns)

	programs
	generate "unit 0-1 $1" 'exec /app; log app.log; fork 101 thread; thread 101; run 20000; stop; thread 100' \
		"$(slices 400000 0 1)"
	for itrace in b cr i1i i1000i bIe; do
		perf script --itrace=$itrace "${fields[@]}" >all
		perf script --itrace=$itrace "${fields[@]}" --last 300 >got
		same_text "--itrace=$itrace" got <(tails 300 all)
	done
	perf script --call-trace -F -comm >all
	perf script --call-trace -F -comm --last 20 >got
	same_text --call-trace got <(tails 20 all)
}
check_bases '--last prints the end of each thread' last 'raw ts' time,
check_bases '--last does so with a shared sink' last 'framed sink=0' ''

last_is_quick()
{
	programs
	generate 'exec /app' "$(yes 'log app.log; run; stop' | head -n 200)"
	holds "$(cpu_seconds perf script --itrace=b --last 10) * 10 < $(cpu_seconds perf script --itrace=b)"
}
check_bases '--last decodes only the end' last_is_quick

# PERFETTO_PROTO may name a copy of perfetto_trace.proto.
schema()
{
	local proto=${PERFETTO_PROTO:-perfetto_trace.proto}

	[ -n "${EXHAUSTIVE:-}${PERFETTO_PROTO:-}" ] || skip 'make test-all runs this'
	if [ ! -e "$proto" ]; then
		"$TOP/scripts/debian" sid apt-get -qq source --download-only perfetto ||
			skip "the mirror lacks Perfetto's source"
		tar -xOf perfetto_*.orig.tar.* --wildcards '*/protos/perfetto/trace/perfetto_trace.proto' >"$proto"
	fi
	traced c
	generate 'unit 0 ts; exec /c; log c.log; run 5000; stop truncated; run'
	convert --to-timeline t.pftrace
	protoc --decode=perfetto.protos.Trace -I "$(dirname "$proto")" "$proto" <t.pftrace >text
	# A field that the schema lacks has a number for a name.
	lacks text '^ *[0-9]+[: ]'
	has text 'name: "t_request"'
	has text 'thread_name: "c"'
	has text 'name: "Trace lost: '
	same slices "$(grep -c TYPE_SLICE_BEGIN text)" "$(grep -c TYPE_SLICE_END text)"
}
check_bases "protoc reads a timeline with Perfetto's schema" schema
