#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# When memory, the disk or a file fails, perf names the cause, fails too, and leaves nothing behind.
. "$(dirname "$0")/profile/lib.sh"

CODE='elf /app 0x400000; main: bl work; b main; work: nop; ret'
LAP='atoms EE; address main+4; atoms E'

small() { generate "${1:-}" "$CODE" "exec /app; sync main; $LAP"; }
spe() { "$PERF" test -w arm_spe_generate perf.data "$*" truth >/dev/null; }

# fails REGEX COMMAND...
fails()
{
	! timeout 60 "${@:2}" 2>err || fail "${*:2} succeeded"
	has err "$1"
}

# each_allocation ARGUMENT...: whichever fails, the output is whole, or the want of memory is named.
each_allocation()
{
	local nr status

	"$PERF" "$@" --symfs root >wanted 2>wanted.err
	for ((nr = 1; ; nr++)); do
		rm -f failed
		status=0
		LD_PRELOAD=$SHIM FAIL_ALLOCATION=$nr "$PERF" "$@" --symfs root >got 2>err || status=$?
		[ -e failed ] || break
		case $status in
		0) cmp -s got wanted && cmp -s err wanted.err ;;
		13?) false ;;
		*) grep -qi memory err && ! grep -q 'trace was lost' err ;;
		esac || { cat failed err; fail "perf $*: status $status after allocation $nr failed"; }
	done
	holds "$nr > 20"
}

allocations()
{
	SHIM=$("$TOP/scripts/cc" fail-alloc.so tests/cs-etm/fail-alloc.c -shared -fPIC)
	small
	each_allocation script --itrace=bi1igl --no-inline
	each_allocation inject --itrace=bi1il --strip -i perf.data -o -
	each_allocation data convert --to-folded - --to-bolt out
	same 'temporary files' "$(find . -name '*~')" ''
	spe cpus=1 threads=1 records=3
	each_allocation script --itrace=i1i
}
check_bases 'each allocation of a decode may fail' allocations

little_memory()
{
	local inject=("$PERF" inject --symfs root --itrace=i10000il64 --strip -i perf.data -o -) limit

	programs
	generate 'record per-thread; unit 0 ete; exec /app' "$(printf 'log app.log; run;%.0s' {1..100})"
	config threads=1
	"${inject[@]}" >wanted
	config threads=256
	for limit in 6000000 1000000 400000; do
		(ulimit -v $limit; "${inject[@]}" >got)
		same_file "under $limit KB" got wanted
	done
}
check_bases 'with little memory, fewer threads give the same' little_memory

outputs_first()
{
	small
	touch file
	refuses 'Cannot write no/such' -i missing.data --to-folded no/such
	refuses 'Cannot write file: Not a directory' -i missing.data --to-bolt file
	refuses 'Cannot read missing.data' -i missing.data --to-bolt new/dir --to-folded new/stacks
	same 'what is left' "$(find . -name '*~' -o -name new)" ''

	mkfifo fifo
	cat fifo >stacks &
	convert --to-folded fifo
	wait $!
	has stacks 'main;work 2'
}
check_bases 'data convert checks its outputs before it reads' outputs_first

# shellcheck disable=SC2094
spares_input()
{
	small 'record pipe'
	cp perf.data copy
	refuses 'would replace' -i - --to-folded perf.data <perf.data
	refuses 'would replace' --to-folded - >>perf.data
	ln perf.data app.bolt
	refuses 'would replace' -i app.bolt --to-bolt .
	cmp perf.data copy
}
check_bases 'it never replaces its input' spares_input

# The profile for BOLT is written first. Then perf waits for a reader of the pipe.
no_leftovers()
{
	local signal status

	small
	mkfifo fifo
	for signal in INT TERM HUP PIPE; do
		env --default-signal "$PERF" data convert --symfs root --to-bolt out --to-folded fifo &
		timeout 20 bash -c 'until ls out/*~; do sleep 0.02; done'
		kill -s $signal $!
		status=0
		wait $! || status=$?
		same 'ended by' "$(kill -l $status)" $signal
		[ ! -e out ] || fail "SIG$signal left $(find out)"
	done
}
check_bases 'a signal leaves no temporary file' no_leftovers

# perf reads the file, and then the pipe, which takes no more than it can hold until then.
rebuilt()
{
	small 'record pipe'
	cp perf.data pipe.data
	small
	{
		cat pipe.data
		python3 -c 'import sys; sys.stdout.buffer.write(b"D\0\0\0\0\0\10\0" * 20000)'
		cp root/app new
		mv new root/app
	} | refuses 'root/app changed while' -i perf.data -i - --to-bolt out
	[ ! -e out ]
}
check_bases 'it notices a binary that is rebuilt while it runs' rebuilt

log()
{
	small
	ln -s /dev/full cs_etm.log
	fails 'log of --itrace=d: No space' "$PERF" script --symfs root --itrace=d
	ln -sf no/such cs_etm.log
	fails 'log of --itrace=d: No such' "$PERF" script --symfs root --itrace=d
}
check_bases 'a log that cannot be written is an error' log

# Only the decoder says this, when it gives up.
spe_stops()
{
	spe
	fails 'Cannot write to standard output' "$PERF" script --itrace=i1i >/dev/full
}
check_bases 'SPE decoding stops when stdout fails' spe_stops

report_fails()
{
	small
	config threads=many
	fails 'cs-etm.threads' "$PERF" report --stdio
}
check_bases 'perf report fails if it cannot decode' report_fails

cpu_limit()
{
	local limit=8192

	[ "$BASE" != 7.3 ] || limit=4096
	small "unit $((limit - 1)) id=5 sink=0"
	same CPU "$(perf script --itrace=i1i -F cpu | sort -u | xargs)" "[$((limit - 1))]"
	quiet
	small 'record header=1; unit 0'
	"$TOP/tests/cs-etm/damage.py" perf.data past.data info 6 $limit
	fails "CPU number $limit .* $limit" "$PERF" script -i past.data
}
check_bases 'the last CPU within the limit decodes, and the next is refused' cpu_limit
