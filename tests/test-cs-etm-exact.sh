#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Real runs under an emulator, recorded in every way: the samples equal the
# emulator's log, or what is missing is reported.
. "$(dirname "$0")/cs-etm/lib.sh"

APP='exec /app; log app.log'

# is LOG [OPTION...]
is()
{
	executed "${@:2}" >got
	same_file instructions got "$1"
}

is_quietly() { is "$@"; quiet; }

piped_is()
{
	# shellcheck disable=SC2002
	cat perf.data | is_quietly "$1" -i -
}

# loses CODE TEXT: there is such an error event, and without those, one summary.
loses()
{
	same summaries "$(grep -c 'trace was lost' err)" 1
	has err "$2"
	perf script --itrace=e >errors
	has errors "code $1: "
}

is_and_loses() { is "$1"; loses "$2" "$3"; }

# exact SETUP SLICE CPU...: the program moves round those CPUs.
exact()
{
	programs
	generate "$1" "$APP" "$(slices "${@:2}")"
	with_both "$([[ $1 = *pipe* ]] && echo piped_is || echo is_quietly)" app.log
}

unit() { check_bases "a unit with '$1'" exact "unit 0 $1" 50000 0; }
unit framed
unit raw
unit 'ete framed'
unit 'rs sync=256'
unit bb
unit 'spec=1'
unit 'spec=30 rs'
unit q
unit 'ete source'
unit 'cc=4'
unit 'ts=20 el2'
unit 'no-cid'
unit 'ete source rs spec=12 cc=30 ts=50 sync=200'

recording() { check_bases "$1" exact "$2" 9000 "${@:3}"; }
recording 'four CPUs with timestamps lose no end of a buffer' 'unit 0-3 ts' 0 1 2 3
recording 'four CPUs without timestamps' 'unit 0-3' 0 1 2 3
recording 'four CPUs that share a sink' 'unit 0-3 ts sink=0' 3 1 2 0
recording 'many AUX records in one AUXTRACE record' 'record batch=7; unit 0-1 ts ete' 0 1
recording 'sparse CPUs, ETMv4 beside ETE and raw beside framed' \
	'units ts; unit 2; unit 5 ete; unit 200 raw; unit 1030 ete framed' 2 5 200 1030
recording 'per-thread, moving between CPUs with TRBE' 'record per-thread; unit 0-3 ete' 0 2 1 3
recording 'per-thread, moving between CPUs with one sink' \
	'record per-thread; unit 0-3 sink=0' 0 2 1 3
recording 'per-thread, moving between sinks that use one trace ID' \
	'record per-thread batch=5; unit 0-3' 0 2 1 3
recording 'per-thread with sample times' 'record per-thread sample-time; unit 0-1 ts' 0 1
recording 'header version 0' 'record header=0; unit 0-1 sink=0' 0 1
recording 'header version 1' 'record header=1; unit 0-1 sink=0 ts' 0 1
recording 'version 2 without hardware IDs' 'record no-hw-id; unit 0-1 sink=0' 0 1
recording 'hardware IDs of minor version 0' 'record hw-id=0; unit 0-1 sink=0' 0 1
recording 'a pipe' 'record pipe; unit 0-1 ts' 0 1
recording 'a pipe, per-thread' 'record pipe per-thread; unit 0-1 ete' 0 1
recording 'a compressed pipe' 'record pipe compress=1; unit 0-1 ts' 0 1
recording 'perf record -z' 'record compress=1; unit 0-1 ts' 0 1
recording 'perf record -z of a newer perf' 'record compress=2 batch=9; unit 0-1 ts' 0 1
recording 'a larger perf_event_attr' 'record attr-size=144' 0
recording 'no index' 'record no-index; unit 0-1 ts' 0 1
recording "simpleperf's index" 'record uncounted-index header=1' 0

many_cpus()
{
	exact "units ts; $(for sink in {0..31}; do
		echo "unit $((8 * sink))-$((8 * sink + 7)) sink=$sink"; done)" 500 {0..255}
}
check_bases '256 CPUs, with trace IDs used again in each sink' many_cpus

by_thread()
{
	local tid

	perf script --itrace=i1i -F tid,ip | "$RUNS" key | sort -s -n -k 1,1 >got
	for tid; do sed "s/^/$tid /" each.log; done >wanted
	same_file instructions got wanted
	quiet
}

# threads SETUP: twenty of them take turns on four CPUs.
threads()
{
	programs
	part 1 12000 >each.log
	generate "$1" "$APP" "$(printf 'fork %d thread\n' {101..120})" "$(
		for turn in 0 1 2; do
			for tid in {101..120}; do
				echo "cpu $(((tid + turn) % 4)); thread $tid; run 4000; stop"
			done
		done)"
	with_both by_thread {101..120}
	is_quietly each.log --tid 107
}
check_bases 'per-thread, twenty threads with TRBE' threads 'record per-thread batch=9; unit 0-3 ete'
check_bases 'per-thread, twenty threads with one sink' threads 'record per-thread; unit 0-3 sink=0'
check_bases 'per-thread, twenty threads without context IDs' threads \
	'record per-thread; unit 0-3 no-cid'
check_bases 'per-CPU, twenty threads' threads 'unit 0-3 ts'

# The clock is known: instruction N of turn T on CPU C runs at 1e6 (T + 1) + 1e5 C + N.
in_time_order()
{
	by_thread {101..104}
	perf script --itrace=i1i --ns -F cpu,time | tr -d '[]:' | awk '
		{ time = $2 * 1e9; n = done[$1 + 0]++ }
		{ true = 1e6 * (int(n / 500) + 1) + 1e5 * $1 + n % 500 }
		time < last { print "out of order:", $0; exit 1 }
		time < true - 200 || time > true + 200 { print $0, "ran at", true; exit 1 }
		{ last = time }'
}

at_once()
{
	programs
	part 1 20000 >each.log
	generate "record batch=4; unit 0-3 ts=50 $1" "$APP" "$(printf 'fork %d thread\n' {101..104})" "$(
		for turn in {1..40}; do
			for cpu in 0 1 2 3; do
				echo "time $((1000000 * turn + 100000 * cpu)); cpu $cpu"
				echo "thread $((101 + cpu)); run 500; irq"
			done
			((turn % 10)) || printf 'cpu %d; stop\n' 0 1 2 3
		done)"
	with_both in_time_order
}
check_bases 'CPUs that run at once give samples in time order' at_once ete
check_bases 'so do CPUs that write to one sink at once' at_once sink=0

libraries()
{
	programs
	generate 'unit 0 rs' "$(stacks_maps)" 'log stacks.log; run'
	with_both is_quietly stacks.log
}
check_bases 'a PIE with its loader and libc, signals and longjmp' libraries

exec_in_place()
{
	programs
	generate "$1" "$APP; run; stop" 'exec /other; log other.log; run'
	cat app.log other.log >both.log
	with_both is_quietly both.log
}
check_bases 'exec of another program at the same addresses' exec_in_place 'unit 0 ts'
check_bases 'the same, per-thread' exec_in_place 'record per-thread batch=2'

killed()
{
	programs
	generate 'record killed' "$APP" "$(slices 20000 0)"
	with_both is app.log
	has err .
}
check_bases 'a recording that was killed is whole, with a warning' killed

# starts_with FILE LOG: but for its last run, which may be cut.
starts_with() { head -n -1 "$2" | cmp - <(head -n $(($(wc -l <"$2") - 1)) "$1"); }

cut_short()
{
	programs
	generate "$1; unit 0 raw" "$APP" "$(slices 20000 0)"
	truncate -s $(($(stat -c %s perf.data) * 6 / 10)) perf.data
	if [[ $1 = *pipe* ]]; then
		executed -i - < <(cat perf.data) >got
	else
		executed >got
	fi
	has err .
	starts_with app.log got
	# More than the four buffers that are whole
	holds "$(count got) > 85000"
}
check_bases 'a file that is cut short gives all that it holds, with a warning' cut_short record
check_bases 'so does a pipe' cut_short 'record pipe'

wrapped_snapshot()
{
	programs
	generate 'record snapshot=12288' "unit 0 $1 sync=1000000" "$APP; run 100000; restart; run"
	part 100001 "$(count app.log)" >rest.log
	with_both is rest.log
}
check_bases 'a snapshot that wrapped within an AUX record, raw' wrapped_snapshot raw
check_bases 'a snapshot that wrapped within an AUX record, framed' wrapped_snapshot framed

overlapping_snapshots()
{
	programs
	generate 'record snapshot=8192' "$APP" "$(slices 20000 0 | sed 's/$/; read/')"
	with_both is_quietly app.log
}
check_bases 'snapshots that overlap give nothing twice' overlapping_snapshots

overflow()
{
	programs
	generate "$APP; run 60000; irq; overflow; skip 30000; run"
	{ part 1 60000; part 90001 "$(count app.log)"; } >rest.log
	with_both is_and_loses rest.log 1 Overflow
}
check_bases 'an overflow is reported' overflow

no_sync()
{
	programs
	generate 'unit 0 raw sync=1000000' "$APP; run 40000; stop cut=40; run"
	part 40001 "$(count app.log)" >rest.log
	with_both is_and_loses rest.log 5 'No sync point'
}
check_bases 'a buffer without a sync point is reported' no_sync

unmapped()
{
	programs
	generate "$APP; run 80000; stop; mmap /app as=//anon; run"
	part 1 80000 >rest.log
	with_both is_and_loses rest.log 6 'Cannot read the code'
}
check_bases 'code in anonymous memory is reported' unmapped

rebuilt()
{
	programs
	generate 'build-id /app 9' "$APP; run"
	with_both is_and_loses /dev/null 7 /app
}
check_bases 'a rebuilt program gives no sample, and is named' rebuilt

# module_with SECTION SECTION OFFSET: trace from that offset of a module with its code in this order
module_with()
{
	local file=/lib/modules/6.1.0/driver.ko

	generate 'record kernel; elf /vmlinux 0xffff800008000000; _text: nop' \
		"elf $file 0 relocatable; driver: nop 6" \
		"kernel /vmlinux; module $file 0xffff800001000000" \
		"sync 0xffff800001000000+$3 el=1; atoms E"
	printf '%s\n' '.type driver, %function' 'driver: nop; nop; ret' '.size driver, 12' \
		'.section .plt, "ax"' '.byte 0' | "${CROSS}as" -o driver.o
	echo "SECTIONS { $1 0 : { *($1) } $2 0 : { *($2) } }" >module.lds
	"${CROSS}ld" -r -T module.lds -o "root$file" driver.o
	perf script --itrace=i1i -F ip | wc -l
}

module_plt()
{
	same 'instructions with the PLT last' "$(module_with .text .plt 0)" 3
	# The loader gives the PLT one entry more than it needs, of 12 bytes.
	same 'instructions with the PLT first' "$(module_with .plt .text 12)" 3
}
check_bases "a module's code is where the kernel's loader puts it" module_plt

whole_outside_noise()
{
	executed >got
	loses '[34569]' 'Bad (packet|frame)|contradicts'
	starts_with got before.log
	tail -n +2 after.log | cmp - <(tail -n $(($(wc -l <after.log) - 1)) got)
}

noise()
{
	programs
	generate "unit 0 $1" "$APP" "$(slices 21000 0 | sed '4s/$/ noise=48 at=1000/')"
	part 1 63000 >before.log
	part 84001 "$(count app.log)" >after.log
	with_both whole_outside_noise
}
check_bases 'noise in a raw buffer is reported, and harms no other' noise raw
check_bases 'noise in a framed buffer is reported, and harms no other' noise framed

injected()
{
	local fields=(-F 'comm,tid,cpu,time,period,event,ip,sym,dso' --ns)

	programs
	generate "$1" "$APP" "$(slices 30000 0 1)" 'exec /other; log other.log; run; stop' \
		"thread 200; $(stacks_maps)" 'log stacks.log; run'
	[[ $1 != *per-thread* ]] || fields=(-F 'comm,tid,cpu,period,event,ip,sym,dso')
	perf script --itrace=bi100il8 "${fields[@]}" >direct
	perf inject --itrace=bi100il8 --strip -i perf.data -o injected
	perf script -i injected "${fields[@]}" >read-back
	same_file samples read-back direct
	has direct 'libc\.so'
}
check_bases 'a file from perf inject reads back the same' injected 'unit 0-1 ts'
check_bases 'the same, per-thread' injected 'record per-thread; unit 0-1'

# contained SETUP SWITCH: two programs at the same addresses take turns on CPU 0, without context IDs.
contained()
{
	local turn threads

	programs
	generate "$1" "thread 200 contained; exec /other; log other.log; thread 100 contained; $APP" \
		'fork 101 thread; cpu 1; thread 101; start; cpu 0' "$(
		for turn in {1..8}; do
			echo "thread $((turn % 2 ? 100 : 200)); start; in; run $((turn < 7 ? 20000 : 99999999))"
			echo "irq; out; $2"
		done)"
	for threads in 1 3; do
		config "threads=$threads"
		is_quietly app.log --tid 100
		is_quietly other.log --tid 200
	done
	with_both is_quietly other.log --tid 200
}
check_bases 'in a PID namespace, processes that share a busy sink' contained \
	'unit 0-1 sink=0 sync=1000000' stop
check_bases 'the same, swapping contexts in one TRBE buffer' contained 'unit 0-1 ete ts sync=256' ''

jit()
{
	generate 'record monotonic; unit 0 ts' 'elf /vm 0x400000; vm: nop; blr' 'start; exec /vm' \
		"mmap /vm as=//anon bias=0x7000000; mmap /vm as=$PWD/jit-100.dump bias=0x1000000" \
		'sync vm; timestamp 3000; atoms E; address 0x7400000; atoms E; timestamp 3010; stop' \
		'time 4500; sync 0x7400000; timestamp 5000; atoms E; timestamp 5010'
	"$TOP/tests/cs-etm/jitdump.py" 0x7400000 first,2000,2 second,4000,4 >jit-100.dump
	"$PERF" inject --jit -i perf.data -o jitted
	mkdir -p "root$PWD"
	cp jitted-*.so "root$PWD"
	perf script -i jitted --itrace=i1i -F ip,sym | awk '{ print $2 }' | uniq -c | xargs >got
	same symbols "$(<got)" '2 vm 2 first 4 second'
}
check_bases 'JIT code is read as perf inject --jit saved it' jit

# dump SETUP 'PROTOCOL...'
dump()
{
	programs
	generate "$1" "$APP; cpu 0; run 300; stop; cpu 1; run 300; stop"
	perf report -D >listing
	same buffers "$(sed -nE 's/.*CoreSight (\w+) Trace data.*/\1/p' listing | xargs)" "$2"
	same 'sync points' "$(grep -c I_ASYNC listing)" 2
	lacks listing Qnr:
	perf report -D -v >listing
	same queues "$(grep -E 'I_ASYNC' listing | grep -oP '^\s*\KQnr:\d+; ' | xargs)" 'Qnr:0; Qnr:1;'
}
check_bases '-D names each decoder, and with -v each queue' dump 'unit 0; unit 1 ete' 'ETMV4I ETE'
check_bases "-D lists each of simpleperf's buffers once" dump \
	'record uncounted-index header=1; unit 0-1' 'ETMV4I ETMV4I'
check_bases '-D lists each buffer of a compressed file once' dump \
	'record compress=1; unit 0-1' 'ETMV4I ETMV4I'
