#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf script and perf report give the same with their caches of repeated samples as without.
. "$(dirname "$0")/cs-etm/lib.sh"

# A dlfilter must see each sample, and --samples picks among them all. Neither changes the output.
uncached()
{
	[ -e none.so ] || gcc -shared -o none.so -x c /dev/null
	if [ "$1" = script ]; then perf "$@" --dlfilter ./none.so; else perf "$@" --samples 1; fi
}

untipped() { grep -v '^# (Tip' || true; }

# agree COMMAND OPTIONS...: for each set of options. The last output stays in ./got.
agree()
{
	local options command=$1

	shift
	for options; do
		# shellcheck disable=SC2086
		{ uncached $command $options | untipped >wanted; perf $command $options | untipped >got; }
		grep -q '^[^#]' wanted || fail "$command $options gives nothing"
		same_file "$command $options" got wanted
	done
}

# Real programs on three CPUs. The same addresses of one thread come to mean other things.
changing()
{
	local run='run 3000; stop; time +999990000'

	programs
	generate 'record cycles; unit 0-2 ts=200 cc=4; exec /app; log app.log' "$run" \
		"comm renamed; log app.log; $run; sample" \
		"fork 101 thread; fork 200; cpu 1; switch 101; $run; cpu 2; switch 200; $run" \
		"exec /other; log other.log; $run; mmap /app; log app.log; $run; exit" \
		'time +100000000000000; cpu 0; thread 100; fork 200; thread 200' "$run" \
		"thread 300; $(stacks_maps); log stacks.log; skip $(($(count stacks.log) - 30000)); run"
}

script_fields()
{
	changing
	agree 'script --itrace=b' '' --ns -F+flags,+pid,+misc -F{comm,time,ip,addr,event} \
		-Ftid,ip,sym,symoff -Fip,addr,sym,dso -F-cpu,-time -F+insn,+insnlen -F+ipc \
		-F+callindent -L '--reltime --ns' '--deltatime --ns --show-task-events'
	has got '^ *renamed .* _*libc_start_main'
	has got '^ *other .*/other\)$'
	has got '^ *other .*/app\)$'
	agree script '' --call-trace --call-ret-trace '--call-trace -F-dso,-time' --insn-trace \
		--itrace={i7i,i30ns,i50ig,i50ibl,y50iIe} '--itrace=i9il4 -F+brstack'
	[ "$BASE" = 6.1 ] || agree script '--itrace=b -F+dsoff' '--itrace=i1i -F+disasm'
}
check_bases 'script prints the same fields, as threads are renamed, exec, remap and exit' script_fields

script_filters()
{
	changing
	agree 'script --call-ret-trace --deltatime' '--comms renamed' '--pid 200' '--tid 101' \
		'--cpu 1' '--time 1.5,4' '--dsos other' '--symbols main,__libc_start_main' \
		'--graph-function malloc'
	agree 'script --itrace=b' '--switch-on cycles' '--switch-off cycles'
}
check_bases 'script filters the same lines' script_filters

report_keys()
{
	changing
	agree 'report --stdio -n' '' --itrace={bi100i,i1i,i30ns,bi50ig,i50il} \
		'--itrace=bi50ig --no-children' '--show-total-period --show-cpu-utilization' \
		--sort={pid,cpu,dso,sym,socket,symbol_size,comm\,sym} '--sort time,sym --time-quantum 1us' \
		'--comms renamed' '--symbols main --percentage relative' '--cpu 1' \
		'--time 1.5,4' '--dsos other' -U '--sort sym -v'
	[[ $BASE = 6.* ]] || agree 'report --stdio -n' --latency '--parallelism 1'
}
check_bases 'report counts the same under each sort key and filter' report_keys

annotation()
{
	local samples

	generate 'elf /app 0x400000; main: nop; b.ne main; nop; b main' \
		'exec /app; sync main; atoms EENE times=100'
	# The keys choose the event, annotate, show numbers of samples, print to a file and quit.
	{ sleep 2; printf '\rattPqqq'; } | TERM=xterm LINES=25 COLUMNS=80 timeout 60 python3 -c \
		'import pty, sys; pty.spawn(sys.argv[1:])' \
		"$PERF" report --tui --symfs root --itrace=i1i --objdump "${CROSS}objdump" >screen
	samples=$(awk '/nop|b\.ne|b +[0-9a-f]/ { print $1 }' main.annotation | xargs)
	same 'samples of each instruction' "$samples" '300 300 100 100'
}
check_bases "report's annotation counts each sample" annotation

kernel()
{
	local visit='sync user; timestamp; atoms EE; exception irq user; context vector el=1; atoms E'

	visit+='; address 0xffff800001000000; atoms E; stop'
	generate 'record kernel; unit 0 ts' 'elf /app 0x400000; user: nop; b user' \
		'elf /vmlinux 0xffff800008000000; _text: nop; vector: nop; site: nop; br' \
		'elf /first.ko 0 relocatable; first: nop; ret' \
		"kernel /vmlinux; exec /app; $visit; module /first.ko 0xffff800001000000; $visit" \
		"poke site 0xd503201f 0xd503203f; $visit; $visit"
	agree script --itrace=b --call-ret-trace --insn-trace
	has got 'site.* insn: 1f'
	has got 'site.* insn: 3f'
	agree 'report --stdio -n --show-cpu-utilization' --itrace=bi1i
}
check_bases 'both follow the modules and patches of the kernel' kernel

unknown_threads()
{
	generate 'unit 0-1 framed sink=0 no-cid' 'elf /one 0x400000; one: nop; b one' \
		'elf /two 0x400000; two: nop; b two' 'thread 100; exec /one; thread 200; exec /two' \
		"$(printf 'thread %d; sync one; atoms EEE; stop; ' 100 200 100 200)"
	agree script '--itrace=b -F+pid'
	agree 'report --stdio -n' ''
}
check_bases 'both follow threads that the trace does not name' unknown_threads

# 8,000 lines of 10 KB are more than the cache holds. Those of 20 KB are too long for it.
long_lines()
{
	local long

	long=$(printf 'f%.0s' {1..10000})
	generate "elf /app 0x400000; $long: b.ne $long 8000; bl $long$long; b $long" \
		"$long$long: bl deep; ret; deep: b.ne .back; bl deep; .back: ret" "exec /app; sync $long" \
		"$(printf "atoms N times=8000; atoms EE; atoms NE times=99; stop; sync $long; %.0s" 1 2)"
	agree script '--itrace=i1i -Fip,sym' --call-trace
	has got ' {400}deep'
}
check_bases 'script takes long names, deep calls and a full cache' long_lines

spe()
{
	"$PERF" test -w arm_spe_generate perf.data 'records=3000 cpus=2 threads=2 metadata=2' truth >/dev/null
	mkdir root
	agree script '' '--itrace=i1i --ns -F+addr,+flags' '--itrace=M -F+data_src,+weight'
	agree 'report --stdio -n' '' --sort=local_weight --mem-mode
	agree 'report --stdio -n --mem-mode --show-total-period' --sort={mem,tlb,snoop,locked,blocked} \
		--sort=mem,tlb,sym --sort=pid,snoop
	[[ $BASE = 6.* ]] || agree 'report --stdio --mem-mode' '--sort=sym --fields=overhead,cache,dtlb,sym'
	[ "$BASE" = 6.1 ] || agree 'report --stdio' --fields=overhead,weight1,weight2,weight3,sym
}
check_bases 'both give the same for SPE' spe

# Two of three files have no symbols, and their code has the same 41 offsets.
one_row_for_a_symbol()
{
	local name at run=''

	for name in a:4 b:5 c:6; do
		at=0x${name#*:}00000
		run+="elf /${name%:*} $at; ${name%:*}: nop 40; b ${name%:*}"$'\n'
	done
	run+='exec /a; mmap /b; mmap /c'$'\n'
	for at in $(seq 38 -3 0) $(seq 0 38); do
		run+=$(printf 'sync %#x; atoms E; stop; ' $((0x400000 + 4 * at)) $((0x500000 + 4 * at)) \
			$((0x600000 + 4 * (38 - at))))
	done
	generate "$run"
	"${CROSS}strip" root/a root/c
	uncached report --stdio -q --itrace=i1i --fields=sample,sym --sort=sym | grep . >rows
	same 'names with two rows' "$(awk '{ print $NF }' rows | sort | uniq -d)" ''
	same 'rows' "$(wc -l <rows)" 42
}
check_bases 'report has one row for each symbol, and for each address without one' one_row_for_a_symbol

faster()
{
	local command

	generate 'elf /app 0x400000; main: nop; b main' 'exec /app; sync main; atoms E times=300000'
	for command in 'script --itrace=b' 'report --stdio'; do
		# shellcheck disable=SC2086
		holds "1.5 * $(cpu_seconds perf $command) < $(cpu_seconds uncached $command)"
	done
}
check_bases 'the caches are in use: both commands are faster than without' faster
