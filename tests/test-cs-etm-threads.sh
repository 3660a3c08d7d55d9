#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Worker threads change nothing but the speed, and end when they are told to.
. "$(dirname "$0")/cs-etm/lib.sh"

# repeat TIMES DIRECTIVES
repeat() { for _ in $(seq "$1"); do echo "$2"; done; }

# Four CPUs at once, with an exec, an overflow and noise among them
several_cpus()
{
	programs
	generate 'record batch=4; unit 0-1 ts sink=0 rs; unit 2-3 ts ete spec=8 cc=50' "$(
		for turn in {1..4}; do
			for cpu in 0 1 2 3; do
				name=$( (((turn + cpu) % 2)) && echo app || echo other)
				echo "time $((turn * 1000000)); cpu $cpu; thread $((100 + cpu))"
				echo "exec /$name; log $name.log; run 90000; irq"
				((turn != cpu)) || echo 'overflow; skip 100'
				echo 'run'
			done
			echo "cpu 0; stop; cpu 1; stop; cpu 2; stop; cpu 3; stop noise=$((turn == 2 ? 30 : 0)) at=9000"
		done)"
}

# one_buffer TIMES: that many runs, which threads can share only at sync points.
one_buffer()
{
	programs
	generate 'record per-thread; unit 0 ete rs sync=1024; exec /app' "$(repeat "$1" 'log app.log; run')"
}

digest()
{
	perf script --itrace=cei3000il16g --no-inline -F +brstack,+flags | cksum
	perf script --itrace=i100000il64 -F +brstack | cksum
	cat err
	perf inject --itrace=i5000il64 --strip -i perf.data -o - | cksum
}

# The main thread decodes a piece itself if no worker has started it, so it gets a few tries.
shares_work()
{
	for _ in 1 2 3 4 5; do
		perf script -v --itrace=i100000i >/dev/null
		! grep -E '; [1-9][0-9]* pieces were taken from workers' err || return 0
	done
	fail "no worker's result was used"
}

identical()
{
	local threads

	"$@"
	config threads=1
	digest >wanted
	for threads in 2 7; do
		config "threads=$threads"
		digest >got
		same_file "$threads threads" got wanted
		shares_work
	done
}
check_bases 'any number of threads gives the same bytes, on several CPUs' identical several_cpus
check_bases 'the same, in one long buffer' identical one_buffer 60

shared_buffer_is_exact()
{
	one_buffer 60
	config threads=4
	perf script --itrace=i1009i -F ip | tr -d ' ' >got
	repeat 60 "$(<app.log)" >all.log
	seq 1009 1009 "$(count all.log)" | "$RUNS" pick all.log >wanted
	same_file samples got wanted
	shares_work
}
check_bases 'threads that share a buffer lose nothing at its sync points' shared_buffer_is_exact

# An exact-match packet repeats an address of T32 code, which the fast path must refuse too.
unaligned()
{
	generate 'unit 0 raw ts; elf /app 0x400000; main: nop; ret; nop 3; ret' 'exec /app' "$(repeat 2500 \
		'sync main; atoms E; address main+10 thumb; address main; atoms E; bytes 0x91; atoms E')"
	for threads in 1 2; do
		config "threads=$threads"
		same "with $threads" "$(perf script --itrace=i1i -F ip | sort | uniq -c | xargs)" \
			'5000 400000 5000 400004'
	done
}
check_bases 'an unaligned address gives no sample, with any number of threads' unaligned

race_free()
{
	local decoder

	PERF=$(built "$(bases | tail -n 1)" tsan)
	"$@"
	for decoder in native opencsd; do
		config threads=4 "decoder=$decoder"
		# ThreadSanitizer cannot start where addresses are very random.
		setarch -R "$PERF" script --symfs root --itrace=ei10000il16g >out 2>err ||
			{ head -n 40 err; false; }
		lacks err Sanitizer
		has out instructions
	done
}
check 'ThreadSanitizer finds no race, on several CPUs' race_free several_cpus
check 'nor in one long buffer' race_free one_buffer 30

# 160 million instructions, which take minutes to print
long_recording()
{
	local dir=$BUILD/programs/long

	programs
	if [ ! "$dir/perf.data" -nt "$BUILD/bin/cs-etm-generate" ] ||
	   [ ! "$dir/perf.data" -nt app.log ]; then
		generate 'unit 0-3 ts; exec /app' "$(repeat 250 "$(printf 'cpu %d; log app.log; run; stop\n' 0 1 2 3)")"
		mkdir -p "$dir"
		mv perf.data "$dir"
	fi
	ln -s "$dir/perf.data" .
}

LIST=(script --symfs root --itrace=i1i)

head_ends_it()
{
	long_recording
	config threads=4
	{ timeout 20 "$PERF" "${LIST[@]}" || echo $? >status; } | head -n 1 >out
	has out instructions
	lacks status 124
}
check_bases '| head ends the run at once' head_ends_it

no_sigpipe() { trap '' PIPE; head_ends_it; }
check_bases 'so it does where the parent left SIGPIPE ignored' no_sigpipe

interrupt_ends_it()
{
	local status=0

	long_recording
	config threads=4
	timeout -s INT -k 10 1 "$PERF" "${LIST[@]}" >/dev/null || status=$?
	same 'the status of timeout' $status 124
}
check_bases 'Ctrl-C ends the run at once' interrupt_ends_it

# stalled [COMMAND...]: ./status of a perf that has run until nobody reads on.
stalled()
{
	local pid before='' now

	rm -f fifo
	mkfifo fifo
	"$@" "$PERF" "${LIST[@]}" >fifo &
	pid=$!
	exec 3<fifo
	read -r -u 3
	# Fields 14 and 15 are the time that it has used.
	while sleep 0.5; now=$(cut -d ' ' -f 14,15 "/proc/$pid/stat"); [ "$now" != "$before" ]; do
		before=$now
	done
	cat "/proc/$pid/status" >status
	exec 3<&-
	wait $pid || true
}

field() { awk -v name="$1:" '$1 == name { print $2 }' status; }

slow_reader()
{
	long_recording
	config threads=4
	stalled
	holds "$(field RssAnon) < 64 * 1024"
	holds "$(field Threads) >= 4 && $(field Threads) <= 5"
}
check_bases 'cs-etm.threads sets the threads, and a slow reader fills no memory' slow_reader

default_threads()
{
	long_recording
	stalled taskset -c "$(python3 -c 'import os; print(min(os.sched_getaffinity(0)))')"
	same 'threads on one CPU' "$(field Threads)" 1
	(($(nproc) > 1)) || skip 'this machine has one CPU'
	stalled
	holds "$(field Threads) >= 2 && $(field Threads) <= $(nproc) + 1 && $(field Threads) <= 9"
}
check_bases 'threads default to the CPUs that perf may run on' default_threads

progress()
{
	local command=("$PERF" inject --symfs root --itrace=i100i --strip -i perf.data -o /dev/null)

	long_recording
	"${command[@]}" 2>err
	quiet
	python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' "${command[@]}" >terminal
	has terminal '[0-9]%'
}
check_bases 'a long decode shows progress on a terminal, and only there' progress
