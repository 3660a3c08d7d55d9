#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What perf record makes of a cs_etm event, under qemu-aarch64 with a sysfs of
# plain files. These are the machines and kernels that the guest cannot be.
. "$(dirname "$0")/lib.sh"

PMU=sys/bus/event_source/devices/cs_etm

put()
{
	mkdir -p "$(dirname "$1")"
	echo "$2" >"$1"
}

# A PMU as kernel 6.1 lays it out, on this machine's CPUs, since 6.1 reads those
# from the real sysfs
machine()
{
	local file

	for file in possible present online; do
		put "sys/devices/system/cpu/$file" "$(cat "/sys/devices/system/cpu/$file")"
	done
	while read -r file; do
		put "$PMU/${file% *}" "${file#* }"
	done <<-EOF
		type 42
		format/preset config:0-3
		format/branch_broadcast config:8
		format/cycacc config:12
		format/contextid config:14
		format/contextid1 config:14
		format/contextid2 config:15
		format/timestamp config:28
		format/retstack config:29
		format/sinkid config2:0-31
		format/configid config2:32-63
		sinks/tmc_etr0 0x9a000001
		sinks/tmc_etf0 0x00000000000000e2
		sinks/20070000.etr 0xe3
		sinks/twin 0xe4
		events/autofdo configid=0xc0000001
		events/my-config configid=0x00000000000000c2
		events/twin configid=0xe4
		cpu0/trcidr/trcidr0 0x28000ea1
		cpu0/trcidr/trcidr1 0x4100f403
		cpu0/trcidr/trcidr2 0x488
		cpu0/trcidr/trcidr8 0x0
		cpu0/mgmt/trcauthstatus 0xcc
		cpu0/mgmt/trcdevarch 0x47704a13
	EOF
	for file in /sys/devices/system/cpu/cpu[1-9]*; do
		ln -s cpu0 "$PMU/${file##*/}"
	done
}

# The emulator has no perf_event_open(), but -vv shows what perf passes to it.
record()
{
	local event=$1

	shift
	[ -d sys ] || machine
	SYSFS_PATH=$PWD/sys timeout 60 qemu-aarch64 "$ARM64" record -vv -e "$event" \
		"${@:---per-thread}" true >log 2>&1 || true
	cat log
}

# field NAME: its value in the attribute of the cs_etm event, if that was opened
field()
{
	awk -v name="$1" '
		$1 == "type" { ours = $2 == 42 }
		ours && !value { value = "0" }
		ours && $0 ~ "[ ]" name "[ ]" { value = $(name == "config" ? 2 : NF) }
		END { print value }' log
}

# gives FIELD VALUE EVENT [OPTION...]
gives()
{
	record "${@:3}"
	same "$1 of $3" "$(field "$1")" "$2"
}

# refused MESSAGE EVENT [OPTION...]
refused()
{
	record "${@:2}"
	grep -qF -- "$1" log || fail "$2: no message '$1'"
	same "the attribute of $2" "$(field config)" ''
}

refused_with_choices()
{
	refused "$@"
	grep -qx 'Available sinks: 20070000.etr tmc_etf0 tmc_etr0 twin' log
	grep -qx 'Available configurations: autofdo my-config twin' log
}

selects()
{
	gives config2 0 cs_etm//
	gives config2 0x9a000001 cs_etm/@tmc_etr0/
	gives config2 0xe3 cs_etm/@20070000.etr/
	gives config2 0xc000000100000000 cs_etm/@autofdo/
	gives config2 0xc200000000 cs_etm/@my-config/
	gives config2 0xc0000001000000e2 cs_etm/@tmc_etf0,@autofdo/
	gives config2 0xc0000001000000e2 cs_etm/@autofdo,preset=3,@tmc_etf0/u
	same preset "$(field config)" 0x3
}

old_spellings()
{
	gives config2 0xc0000001000000e2 cs_etm/autofdo,@tmc_etf0/
	gives config2 0xc2000000e2 cs_etm/sinkid=0xe2,configid=0xc2/
	gives config2 0xc2000000e2 cs_etm/config2=0xc200000000,@tmc_etf0/
	gives config2 0xc0000001000000e2 cs_etm/@tmc_etf0,sinkid=0xe2,autofdo,@autofdo/
}

twin()
{
	gives config2 0xe4 cs_etm/@twin/
	gives config2 0xe400000000 cs_etm/twin/
}

moved_ids()
{
	machine
	put "$PMU/format/sinkid" config1:16-31,48-63
	put "$PMU/format/configid" config2:8-39
	gives config1 0x9a00000000010000 cs_etm/@tmc_etr0,@autofdo/
	same config2 "$(field config2)" 0xc000000100
}

unknown()
{
	refused_with_choices '"tmc_etr1" is neither a sink nor a configuration' cs_etm/@tmc_etr1/
	refused_with_choices '"nope" is neither' cs_etm/@tmc_etr0,@nope/
	refused_with_choices 'no sink has sinkid=0x1234' cs_etm/sinkid=0x1234/
	refused_with_choices 'no configuration has configid=0xe2' cs_etm/configid=0xe2/
	refused_with_choices 'preset=2 needs a configuration' cs_etm/@tmc_etr0,preset=2/
}

two_names()
{
	local sinks='two sinks are given, "tmc_etf0" and "tmc_etr0"'
	local configs='two configurations are given, "autofdo" and "my-config"'

	refused_with_choices "$sinks" cs_etm/@tmc_etf0,@tmc_etr0/
	refused_with_choices "$sinks" cs_etm/@tmc_etr0,sinkid=0xe2/
	refused_with_choices "$configs" cs_etm/@autofdo,@my-config/
	refused_with_choices "$configs" cs_etm/@my-config,autofdo/
}

two_terms()
{
	refused_with_choices 'two sinks are given, "tmc_etf0" and "twin"' \
		cs_etm/sinkid=0xe2,sinkid=0xe4/
	refused_with_choices 'two configurations are given, "autofdo" and "twin"' \
		cs_etm/autofdo,twin/
	refused_with_choices 'two configurations are given, "autofdo" and configid=0x5' \
		cs_etm/autofdo,configid=5/
}

no_configid()
{
	machine
	rm "$PMU"/format/{configid,preset}
	refused "cannot select configuration \"autofdo\": this kernel has no 'configid'" cs_etm/@autofdo/
	rm -r "$PMU/events"
	refused "this kernel has no 'configid'" cs_etm/@autofdo/
	grep -qx 'Available configurations: (none)' log
	gives config2 0xe2 cs_etm/@tmc_etf0/
}

defaults()
{
	gives config 0x10004000 cs_etm// -C 0
	gives config 0x4000 cs_etm/timestamp=0/ -C 0
	gives config 0x10000000 cs_etm/contextid=0/ -C 0
	gives config 0x10000000 cs_etm// --per-thread -T
	put "$PMU/format/timestamp" config:4-7
	gives config 0x4010 cs_etm// -C 0
	gives config 0x40f0 cs_etm/timestamp=15/ -C 0
	gives config 0x10 cs_etm/timestamp/
}

# The emulator opens no event, so only the first one's attribute shows.
clock()
{
	gives clockid 1 cs_etm// -k 1 -C 0
	record cs_etm// -k 1 --per-thread
	[[ $(field sample_type) = *TIME* ]] || fail 'perf inject --jit needs the time of each event'
}

lacking_unit()
{
	refused 'CONTEXTIDR_EL2' cs_etm/contextid2/ -C 0
	put "$PMU/cpu0/trcidr/trcidr2" 0x408
	refused 'cs_etm/contextid1=0/' cs_etm// -C 0
	gives config 0x10000000 cs_etm/contextid1=0/ -C 0
	rm -r "$PMU/cpu0"
	refused 'CPU 0' cs_etm// -C 0
}

list() { SYSFS_PATH=$PWD/sys qemu-aarch64 "$ARM64" list "$@" | tee log; }

listed()
{
	local twin=sys/kernel/config/cs-syscfg/configurations/twin event

	machine
	put $twin/description 'Has the name of a sink'
	put $twin/preset1/values 'a.b = 0x7 '
	list cs_etm
	grep -A1 -F 'cs_etm/@autofdo/' log | grep -q 'Mount configfs'
	grep -A1 -F 'cs_etm/twin,preset=1/' log | grep -qF '[a.b = 0x7'
	grep -qF 'Has the name of a sink' log
	same 'choices' "$(grep -o 'cs_etm/.*[@=].*/' log | xargs)" \
		"$(echo cs_etm/{@20070000.etr,@tmc_etf0,@tmc_etr0,@twin,@autofdo,@my-config,twin\,preset=1}/)"
	for event in $(list --raw-dump cs_etm); do
		record "$event"
		[ -n "$(field config)" ] || fail "$event is listed, and refused"
	done
}

arm32()
{
	local file

	"$TOP/scripts/build" "$BASE" arm-record
	cd "$BUILD/$BASE"
	for file in src/tools/perf/arch/arm/util/cs-etm*.c; do
		file=$(basename "$file" .c).o
		grep -qw "$file" src/tools/perf/arch/arm/util/Build
		readelf -h "obj/arm-record/arch/arm/util/$file" | grep -q 'Machine: *ARM$'
	done
}

while IFS=: read -r test name <&3; do
	for BASE in $BASES; do
		[[ "$BASE: $name" =~ ${ONLY:-.} ]] || continue
		ARM64=$(built "$BASE" arm64) || ARM64=missing
		check "$BASE: $name" "$test"
	done
done 3<<EOF
selects:@name selects a sink, a configuration, or both in either order
old_spellings:aliases, hashes and raw words keep working, and mix with @name
twin:a name that is both a sink and a configuration is the sink
moved_ids:sinkid and configid go where the format attributes say
unknown:an unknown name or hash, or a lone preset, is refused with the choices
two_names:two sinks or two configurations are refused with the choices
two_terms:so are two aliases or two hashes
no_configid:a kernel without configid is named as the cause, and still takes a sink
defaults:timestamps and context IDs are on where needed, and off when asked
clock:-k is taken, and gives the events a time
lacking_unit:what a trace unit lacks is named
listed:perf list shows sinks, configurations and presets as perf record takes them
arm32:the record code compiles for 32-bit Arm
EOF
