#!/bin/sh
# Check that an Arm CoreSight snapshot holds the whole of a wrapped ring (exclusive)
# SPDX-License-Identifier: GPL-2.0

pmu=/sys/bus/event_source/devices/cs_etm
ring=65536 # a whole number of pages of any size

skip() { echo "SKIP: $*"; exit 2; }

[ -d $pmu ] || skip "there is no cs_etm PMU"
unit=$(find $pmu/ -maxdepth 1 -name 'cpu[0-9]*' | sort | head -n 1)
[ -n "$unit" ] || skip "no CPU has a trace unit"

tmp=$(mktemp -d /tmp/__perf_test.cs_etm.XXXXXX)
trap 'rm -rf "$tmp"' EXIT
trap 'exit 1' INT TERM

record()
{
	taskset -c "${unit##*cpu}" perf record -B -N -o "$tmp/data" --no-switch-events \
		--per-thread -e cs_etm//u -Se -m,${ring}B -- "$@" >"$tmp/log" 2>&1
}

record true || skip "cannot record cs_etm: $(head -n 1 "$tmp/log")"

# A little trace between each two switches, so that the ring fills bit by bit. How
# much that makes is up to the scheduler, so go on until the ring has wrapped.
for loops in 6000 12000 24000 48000; do
	record perf bench sched pipe -l $loops || { cat "$tmp/log"; exit 1; }
	# The two words after the header of PERF_RECORD_AUXTRACE, so as not to need a decoder
	words=$(od -A n -v -t x8 -w8 "$tmp/data" | sed -n '/0030000000000047/{n;N;s/  */ 0x/gp;q}')
	read -r size offset <<-END
		$(echo "$words" | tr -d '\n')
	END
	[ "$((size + offset))" -lt $ring ] || break
done
[ "$((size))" = $ring ] || { echo "FAIL: the snapshot has $((size)) bytes of $ring"; exit 1; }
