# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Large CoreSight recordings, as makers for `input` of tests/lib-bench.sh.
. "$TOP/tests/cs-etm/lib.sh"

# One run of tests/cs-etm/workload.c, long enough for 8 MiB of trace
real_run()
{
	emulate . app workload.c '-O2 -static' 15
	count app.log >total
}

# Stock's inject has no --symfs, so the recording says where the files really are.
generate_in_place()
{
	sed -E 's,(exec|mmap) ([^ ;]+),& as=/proc/self/cwd/root\2,' | "$GENERATE" perf.data
}

use_real_run()
{
	local dir

	dir=$(input real_run; pwd)
	ln -s "$dir"/{root,app.log,total} .
}

# on_cpus NR_CPUS TIMES [UNIT OPTION]: a thread on each CPU has its share of the
# run. They run at once, in slices of a millisecond, and all of it TIMES times.
on_cpus()
{
	local nr=$1 share slice=1000000 now=0 cpu pass left

	use_real_run
	share=$(($(<total) / nr))
	echo "$share" >share
	{
		echo "record batch=$nr; unit 0-$((nr - 1)) ts ${3:-}; exec /app"
		for ((pass = 1; pass <= $2; pass++)); do
			echo "thread 100; log app.log"
			for ((cpu = 0; cpu < nr; cpu++)); do
				echo "time $((now += 2000)); fork $((1000 * pass + cpu)) thread; skip $share"
			done
			for ((left = share; left > 0; left -= slice)); do
				now=$((now + 2000))
				for ((cpu = 0; cpu < nr; cpu++)); do
					echo "time $now; cpu $cpu; thread $((1000 * pass + cpu))"
					echo "run $((left < slice ? left : slice)); stop"
				done
				now=$((now + slice))
			done
		done
	} | generate_in_place
	(($(stat -c %s perf.data) >= $2 * (8 << 20))) || fail "the run is too short"
}

one_buffer()
{
	use_real_run
	{
		echo "record per-thread; unit 0 ete; exec /app"
		for _ in $(seq "$1"); do echo "log app.log; run"; done
	} | generate_in_place
}

processes()
{
	local pid

	programs
	cp -rL root files && rm -r root && mv files root
	{
		echo "unit 0-3 ts"
		for ((pid = 1; pid <= $1; pid++)); do
			echo "thread $((100 + pid)); cpu $((pid % 4))"
			stacks_maps $((pid << 24))
			echo "log stacks.log bias=$((pid << 24)); run; stop; exit"
		done
	} | generate_in_place
	echo $(($1 * $(count stacks.log))) >total
}

capture() { "$TOP/scripts/wrap-capture.py" bugfix-exact-match . --repeat "$1" >/dev/null; }
