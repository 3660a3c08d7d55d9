#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The fields of samples from a real run, with either decoder, against what
# follows from the emulator's log and objdump.
. "$(dirname "$0")/cs-etm/lib.sh"

APP='exec /app; log app.log'

truth() { "${CROSS}objdump" -d root/app | "$TOP/tests/cs-etm/truth.py" app.log "$@" >wanted; }
squeeze() { awk 'NF { $1 = $1; print }'; }

# The run, across system calls, interrupts, buffers and CPUs
moving() { programs; generate "unit 0-2 ts ${1:-}" "$APP" "$(slices 7001 0 1 2)"; }

# shows FILTER OPTION...: perf script's output, so filtered, is ./wanted.
shows()
{
	perf script "${@:2}" | "$1" >got
	same_file samples got wanted
}

# One buffer, since a branch just before its end has no target in it.
taken() { sed '/^ *tr /d' | squeeze; }
branches()
{
	programs
	generate 'unit 0 rs' "$APP; run"
	truth branches
	with_both shows taken --itrace=b -F flags,ip,addr
	perf inject --itrace=b --strip -i perf.data -o injected
	shows taken -i injected -F flags,ip,addr
}
check_bases 'each branch has its kind, also after perf inject' branches

insns()
{
	moving
	truth insns 1
	with_both shows squeeze --itrace=i1i -F ip,insn,insnlen
	same 'lines of --insn-trace' "$(perf script --insn-trace | grep -c 'insn: ')" "$(count app.log)"
}
check_bases 'each instruction has its bytes' insns

# 6.1 prints the addresses of a call chain as offsets in the file.
offsets() { sed -E 's/\b4([0-9a-f]{5})\b/\1/g; s/\b0+//g'; }

chains()
{
	awk 'NF { chain = chain (chain ? " " : "") $1; next } chain { print chain; chain = "" }' |
		offsets
}

# Each slice is a whole number of periods, so that they count along the log.
stacks()
{
	programs
	generate "$1" "$APP" "$(slices 7000 "${@:2}")"
	truth stacks 100
	offsets <wanted >relative
	mv relative wanted
	with_both shows chains --itrace=i100ig64 --no-inline -F ip
}
check_bases 'every call chain reaches the entry, across system calls and CPUs' stacks \
	'unit 0-2 ts' 0 1 2
check_bases 'the same, per-thread' stacks 'record per-thread; unit 0-2 ete rs' 0 1 2

# A branch stack may start afresh where the trace does.
branch_stacks_match()
{
	perf script --itrace=i1il8 -F ip,brstack | squeeze |
		sed -E 's,/[^/ ]*/[^/ ]*/[^/ ]*/[0-9]+/(\w+)[^ ]*,/\1,g' | uniq >got
	awk 'NR == FNR { true[$0]; next } NF == 9 && !/SYS/ { full++; if (!($0 in true)) { print; exit 1 } }
	     END { if (full < 100000) exit 1 }' wanted got
}

branch_stacks()
{
	programs
	generate "$APP; run"
	truth brstacks 1
	with_both branch_stacks_match
}
check_bases 'branch stacks hold the last branches, with their types' branch_stacks

depth_is_steady()
{
	perf script --itrace=i1ig1024 --no-inline -F ip,sym |
		awk 'NF { if (!depth++) leaf = $2; next } depth && leaf == "round_done" { print depth } { depth = 0 }' |
		uniq -c >depths
	# round_done, main, two of libc's and _start
	same 'depths of round_done' "$(awk '{ print $2 }' depths | xargs)" 5
	holds "$(awk '{ print $1 }' depths) >= 200"
}

unpaired()
{
	programs
	generate "$(stacks_maps)" 'log stacks.log; run'
	with_both depth_is_steady
}
check_bases 'tail calls, PLT stubs, longjmp and signals leave no frames behind' unpaired

# An instruction takes 1 ns. As with Intel PT, the first sample is at the start.
evenly_spaced()
{
	local period

	for period in 10us 10000ns; do
		perf script --itrace=i$period --ns -F time | tr -d : | awk '
			NR > 2 && (($1 - last) * 1e9 < 9800 || ($1 - last) * 1e9 > 10200) { print; exit 1 }
			{ last = $1 }
			END { if (NR < total / 10000 - 1) exit 1 }' total="$(count app.log)"
	done
}

time_periods()
{
	programs
	generate 'record tick=4; unit 0 ts=10' "$APP; run"
	with_both evenly_spaced
}
check_bases 'a period in time gives samples that far apart' time_periods

# near GOT WANTED: within 1%
near() { holds "$1 >= 0.99 * $2 && $1 <= 1.01 * $2"; }

# An instruction takes 3 cycles.
cycles_add_up()
{
	local total insns cycles

	total=$(count app.log)
	read -r insns cycles < <(perf script --itrace=b -F ipc |
		awk -F '[(/)]' '{ insns += $2; cycles += $3 } END { print insns, cycles }')
	near "$insns" "$total"
	near "$cycles" $((3 * total))
	read -r insns cycles < <(perf script --itrace=i1000iA -F ipc |
		awk -F '[(/)]' '{ insns += $2; cycles += $3 } END { print insns, cycles }')
	near "$cycles" $((3 * insns))
	near "$insns" "$total"
	near "$(perf script --itrace=y1000i -F event,period | awk '/cycles/ { print $1 }' | count)" \
		$((3 * total))
	quiet
}

cycles() { moving 'cc=16 cpi=3'; with_both cycles_add_up; }
check_bases 'IPC and cycle samples add up to the cycles of the run' cycles

interrupts_counted() { same events "$(perf script --itrace=I -F event | wc -l)" "$1"; }
interrupts()
{
	moving
	with_both interrupts_counted "$(perf report -D | grep -c 'I_EXCEPT ')"
}
check_bases 'I reports each exception that OpenCSD lists' interrupts

# OpenCSD cannot leave the code unread, so q always takes the native decoder.
quick()
{
	moving
	truth insns 1
	rm root/app
	config decoder=opencsd
	perf script -v --itrace=i1iq -F ip >/dev/null
	has err 'native decoder'
	perf script --itrace=i1iq -F ip | squeeze >got
	lacks err lost
	holds "$(wc -l <got) > 1000"
	# The samples are a subsequence of the run.
	awk 'NR == FNR { path[++n] = $1; next }
	     { while (path[at] != $1) if (++at > n) { print; exit 1 } }' wanted got
}
check_bases 'q samples the path without the program' quick

# A hundred runs, one after the other, on four CPUs
long_recording()
{
	programs
	generate 'unit 0-3 ts; exec /app' "$(for n in {1..100}; do
		echo "time $((n * 1000000)); thread 100; fork $((100 + n)) thread; thread $((100 + n))"
		echo "cpu $((n == 50 ? 3 : n % 3)); log app.log; run; stop"
	done)"
}

# OpenCSD is slow enough to show what is decoded.
skips()
{
	local whole option

	long_recording
	for option in '--time 0.05,0.0509' '--cpu 3' '--tid 150'; do
		# shellcheck disable=SC2086
		executed $option >got
		same_file "$option" got app.log
	done

	config decoder=opencsd threads=1
	whole=$(cpu_seconds perf script --itrace=i100000i)
	for option in '--time 0.05,0.0509' '--cpu 3' '--tid 150'; do
		# shellcheck disable=SC2086
		holds "$(cpu_seconds perf script --itrace=i100000i $option) < $whole / 4"
	done
}
check_bases '--time, --cpu and --tid skip the trace that they exclude' skips

dlfilter()
{
	programs
	generate "$APP; run"
	truth branches
	gcc -shared -fPIC -I"$BUILD/$BASE/src/tools/perf/include" -o filter.so \
		"$TOP/tests/cs-etm/dlfilter.c"
	sed -i '/^return/!d' wanted
	shows taken --itrace=b -F flags,ip,addr --dlfilter ./filter.so
}
check_bases 'a dlfilter sees flags and instructions' dlfilter

python_script()
{
	PERF_EXEC_PATH=$BUILD/$BASE/src/tools/perf PYTHONDONTWRITEBYTECODE=1 \
		perf script "$1" -s "$BUILD/$BASE/src/tools/perf/scripts/python/$2" -- "${@:3}"
}

# The run starts in the loader.
disassembly()
{
	local bias

	programs
	generate "$(stacks_maps)" 'log stacks.log; run 400'
	read -r bias _ < <(grep ld-linux stacks.out)
	disassembles "$bias" stacks.log
	generate 'exec /app; log app.log; run 400'
	disassembles 0 app.log
}

# disassembles BIAS LOG
disassembles()
{
	python_script --itrace=b arm-cs-trace-disasm.py -d "${CROSS}objdump" >listing
	sed -nE 's/^\s+([0-9a-f]+):\t.*/0x\1/p' listing | while read -r offset; do
		printf '%x\n' $(($1 + offset))
	done | "$RUNS" ip >got
	# 6.1's script takes the first branch to find its place.
	part 1 400 "$2" | sed 1d >wanted
	tail -n "$(wc -l <wanted)" got >rest
	same_file instructions rest wanted
}
check_bases 'arm-cs-trace-disasm.py lists what ran, from the files under --symfs' disassembly

sql() { python3 -c 'import sqlite3, sys; print(*sqlite3.connect("db").execute(sys.argv[1]).fetchone())' "$1"; }
sqlite()
{
	programs
	generate 'unit 0 ts' "$APP; run"
	truth branches
	python_script --itrace=b export-to-sqlite.py db branches calls >/dev/null
	same returns "$(sql "select count(*) from samples_view where branch_type_name = 'return'")" \
		"$(grep -c ^return wanted)"
	same 'calls of regcomp from main' "$(sql "select count(*) from calls c
		join call_paths_view p on p.id = c.call_path_id
		where p.symbol like '%regcomp' and p.parent_symbol = 'main'")" 1
}
check_bases 'export-to-sqlite.py stores the branches and calls' sqlite
