#!/bin/sh
# Check Arm CoreSight sink and configuration selection (exclusive)
# SPDX-License-Identifier: GPL-2.0

pmu=/sys/bus/event_source/devices/cs_etm

skip() { echo "SKIP: $*"; exit 2; }
fail() { cat "$tmp/log"; echo "FAIL: $*"; exit 1; }

[ -d $pmu ] || skip "there is no cs_etm PMU"
unit=$(find $pmu/ -maxdepth 1 -name 'cpu[0-9]*' | sort | head -n 1)
[ -n "$unit" ] || skip "no CPU has a trace unit"
cpu=${unit##*cpu}

tmp=$(mktemp -d /tmp/__perf_test.cs_etm.XXXXXX)
trap 'rm -rf "$tmp"' EXIT
trap 'exit 1' INT TERM

record()
{
	perf record -B -N -o "$tmp/data" --per-thread -e "cs_etm/$1/u" -- \
		taskset -c "$cpu" true >"$tmp/log" 2>&1
}

# recorded TERMS SINKID CONFIGID
recorded()
{
	record "$1" || fail "cannot record cs_etm/$1/"
	config2=$(perf evlist -v -i "$tmp/data" | sed -n 's/.*config2 }: \(0x[0-9a-f]*\).*/\1/p')
	[ "$(printf %x "${config2:-0}")" = "$(printf %x $(($3 << 32 | $2)))" ] ||
		fail "cs_etm/$1/ gave config2 $config2"
}

# refused TERMS MESSAGE
refused()
{
	record "$1" && fail "cs_etm/$1/ was accepted"
	grep -q "$2" "$tmp/log" || fail "cs_etm/$1/ did not say '$2'"
	grep -q "Available sinks:.* $sink" "$tmp/log" || fail "cs_etm/$1/ did not list the sinks"
}

record '' || skip "cannot record cs_etm: $(head -n 1 "$tmp/log")"

# A sink either gets trace from this CPU, or is named as the reason that it does not.
sink=
for file in "$pmu"/sinks/*; do
	name=${file##*/}
	perf list cs_etm | grep -qF "cs_etm/@$name/" || fail "perf list lacks $name"
	if record "@$name" && ! grep -q 'recorded no trace' "$tmp/log"; then
		sink=$name
	else
		grep -qF "sink \"$name\"" "$tmp/log" || fail "$name gave no trace and no reason"
	fi
done
[ -n "$sink" ] || fail "no sink got trace from CPU $cpu"
sinkid=$(cat "$pmu/sinks/$sink")

recorded "@$sink" "$sinkid" 0
refused "@$sink,@no_such_name" '"no_such_name"'
refused "sinkid=$((sinkid ^ 1))" 'no sink has'

[ -e $pmu/events/autofdo ] && [ -e $pmu/format/configid ] || exit 0
configid=$(sed 's/configid=//' $pmu/events/autofdo)

recorded "@$sink,@autofdo" "$sinkid" "$configid"
recorded "@autofdo,preset=1,@$sink" "$sinkid" "$configid"
refused preset=1 'needs a configuration'
record "@$sink,@autofdo,preset=15"
grep -q 'recorded no trace' "$tmp/log" || fail "a preset out of range drew no warning"
