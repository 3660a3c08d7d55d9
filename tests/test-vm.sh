#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf record of each base, on real arm64 kernels with software trace units.
#
# The scenarios are read twice: to write the plan that one boot runs, and to
# check what came back. The right instructions are those in qemu-aarch64's log.
# shellcheck disable=SC2016 # an assertion is expanded when it runs
. "$(dirname "$0")/lib.sh"

KERNELS=${KERNELS:-6.1 7.3}
# Each base has record code of its own, so those in the middle come too.
[ "$(wc -w <<<"$BASES")" = 1 ] || BASES=$(bases)
STEPS='0:3 1:4 0:5'
# More than a ring of 16 KiB holds, by less than half of it
LONG=$(for n in $(seq 101 114); do echo -n "0:$n "; done)

# scenario 'NAME' MACHINE USER 'COMMAND' ASSERTION...: an assertion is a command
# in one word, and runs beside the stdout, stderr, status and perf.data of COMMAND.
scenario()
{
	local name="$BASE on kernel $KERNEL: $1"

	[[ $name =~ ${ONLY:-.} ]] || return 0
	number=$((number + 1))
	if [ "$phase" = plan ]; then
		printf "machine %s; run %s %s %s '%s'\n" "$2" "$number" "$BASE" "$3" "$4"
	else
		COMMAND=$4 check "$name" assert "$VM/out/$number" "${@:5}"
	fi
}

assert()
{
	local assertion

	cp -r "$1"/. .
	cat stderr
	for assertion in "${@:2}"; do
		echo "asserting: $assertion"
		eval "$assertion"
	done
}

says() { grep -qF -- "$1" stderr; }
fails() { [ "$(cat status)" != 0 ] && says "$1"; }

quiet()
{
	same status "$(cat status)" 0
	same messages "$(grep -v -e '^traced: ' -e '^\[ perf record: ' stderr)" ''
}

# saw SETTING...: the trace unit had each of these at every step.
saw()
{
	local setting

	says 'traced: '
	for setting; do
		same "steps without $setting" "$(grep '^traced: ' stderr | grep -vw -- "$setting")" ''
	done
}

# saw_sinks SINK...: the sink at each step
saw_sinks() { same sinks "$(sed -nE 's/^traced: \S+ \S+ (sink=)?(\w+).*/\2/p' stderr | xargs)" "$*"; }

# ran STEP...: the thread and the address of each instruction of those steps
ran()
{
	local size start tid

	read -r size start < <(readelf -SW "$VM/root/bin/traced" |
		sed -nE 's/.* \.rounds +PROGBITS +(\w+) \w+ (\w+) .*/\2 \1/p')
	tid=$(sed -nE '/^traced: /{s/.*tid=([0-9]+).*/\1/p;q}' stderr)
	qemu-aarch64 -singlestep -d exec,nochain -dfilter "0x$start+0x$size" -D exec.log \
		"$VM/root/bin/traced" "$@"
	sed -nE "s|^Trace .*\[\w+/0*(\w+)/.*|$tid \1|p" exec.log | grep .
}

# instructions PERF [FILE]
instructions()
{
	"$1" script -f -i "${2:-perf.data}" --symfs "$VM/root" --itrace=i1i -F tid,ip |
		awk '{ print $1, $2 }'
}

# decodes_with PERF [STEP...]: by default, the steps of the command
decodes_with()
{
	local steps=${COMMAND#* traced }

	[ $# = 1 ] || steps=${*:2}
	# shellcheck disable=SC2086
	ran ${steps%% >*} >wanted
	instructions "$1" >got
	diff wanted got
}

# Stock reads no pipe, no compressed file, and no thread that moves between TRBEs.
decodes() { decodes_with "$PERF" "$@"; decodes_with stock "$@"; }

# dump [PERF]
dump() { "${1:-stock}" report -f -D -i perf.data 2>&1 || true; }

# header NAME VALUE: that line of the dump, for each CPU or for the file
header() { same "$1" "$(dump | sed -nE "s/^\s*$1\s+(\S+)$/\1/p" | sort -u)" "$2"; }

hardware_ids()
{
	local wanted=2

	[ "$KERNEL" != 6.1 ] || wanted=0
	same 'hardware ID records' "$(dump | grep -c 'PERF_RECORD_AUX_OUTPUT_HW_ID')" $wanted
}

trace_sizes() { dump "$PERF" | sed -nE 's/.*PERF_RECORD_AUXTRACE size: (\w+).*/\1/p' | xargs; }

# A step takes under 2 KiB, so the last 8 are whole in the ring.
whole_ring()
{
	same 'size of the snapshot' "$(trace_sizes)" 0x4000
	# shellcheck disable=SC2086
	ran $LONG >all
	instructions "$PERF" >got
	tail -n "$(wc -l <got)" all | diff - got
	[ "$(wc -l <got)" -ge "$(ran 0:{107..114} | wc -l)" ]
}

selection()
{
	local record="perf record --per-thread -e"

	scenario '@sink reaches the kernel' etm root \
		"$record cs_etm/@tmc_etf0/u traced 0:3" \
		quiet 'saw sink=tmc_etf0 config=none timestamp=0 contextid=none' decodes
	scenario '@config reaches the kernel, which picks the sink' etm root \
		"$record cs_etm/@autofdo/u traced $STEPS" \
		quiet 'saw sink=tmc_etr0 config=autofdo window=5000 period=10000' decodes
	scenario '@sink,@config reaches the kernel' etm root \
		"$record cs_etm/@tmc_etf0,@autofdo/u traced 0:3" \
		quiet 'saw sink=tmc_etf0 config=autofdo'
	scenario '@config,@sink with a preset reaches the kernel' etm root \
		"$record cs_etm/@autofdo,preset=9,@tmc_etf0/u traced 0:3" \
		quiet 'saw sink=tmc_etf0 config=autofdo window=5000 period=4096'
	scenario 'an alias with a preset reaches the kernel' etm root \
		"$record cs_etm/autofdo,preset=2,@tmc_etf0/u traced 0:3" \
		quiet 'saw sink=tmc_etf0 config=autofdo window=5000 period=4'
	scenario "perf list shows the kernel's sinks and presets" etm root 'perf list cs_etm >&2' \
		'says cs_etm/@tmc_etr0/' 'says cs_etm/@autofdo/' 'says cs_etm/@autofdo,preset=9/' \
		"says 'strobing.period = 0x1000'"
}

options()
{
	local record="perf record --per-thread -e"

	scenario 'each option reaches the kernel and the header' etm root \
		"$record cs_etm/timestamp,cycacc,retstack,branch_broadcast,contextid1/u traced 0:3" \
		quiet 'saw timestamp=1 cycacc=1 retstack=1 branch_broadcast=1 contextid=el1' \
		'header TRCCONFIGR 1858'
	[ "$KERNEL" != 6.1 ] || return 0
	scenario 'a timestamp level reaches the kernel and the header' etm root \
		"$record cs_etm/timestamp=14/u traced 0:3" \
		quiet 'saw timestamp=14' 'header TRCCONFIGR 800' decodes
	if [ "$BASE" = 6.1 ]; then
		scenario 'cc_threshold is refused by name' etm root \
			"$record cs_etm/cycacc,cc_threshold=20/u traced 0:3" \
			"fails \"'cc_threshold' needs perf_event_attr::config3\""
	else
		scenario 'cc_threshold reaches the kernel' etm root \
			"$record cs_etm/cycacc,cc_threshold=20/u traced 0:3" \
			quiet 'saw cycacc=1 cc_threshold=20'
	fi
}

shared_sink()
{
	local record='perf record -e cs_etm/@tmc_etr0/u'

	scenario 'per CPU, with header version 2' etm root "$record traced $STEPS" \
		quiet "saw timestamp=1 contextid=$PID_REGISTER" 'header "Header version" 2' \
		hardware_ids 'header TS_SOURCE -1' decodes
	scenario 'all CPUs at once into one sink' etm root "$record -a traced $STEPS" \
		quiet 'saw sink=tmc_etr0' hardware_ids decodes
	scenario 'one CPU, of a program that started on another' etm root \
		"taskset 1 $record -C 1 traced $STEPS" \
		quiet 'saw_sinks off tmc_etr0 off' 'decodes 1:4'
	scenario 'a user who is not root' etm user "$record traced $STEPS" \
		'same status "$(cat status)" 0' 'saw sink=tmc_etr0' decodes
	scenario 'compressed' etm root "$record -z traced $STEPS" \
		quiet 'says compressed' 'decodes_with "$PERF"'
	scenario 'into a pipe' etm root "$record -o - traced $STEPS >perf.data" \
		quiet 'decodes_with "$PERF"' 'cat perf.data | instructions "$PERF" - | diff wanted -'
	scenario 'two snapshots have each instruction once' etm root \
		"$record -S traced 0:3 snapshot 0:4 snapshot" quiet decodes
	scenario 'a snapshot of a ring that has wrapped is the whole ring' etm root \
		"taskset 1 $record -Se -m,4 traced $LONG" quiet whole_ring
}

trbe()
{
	local record='perf record -e cs_etm//u'

	scenario 'TRBE per thread' ete user "$record --per-thread traced $STEPS" \
		'saw_sinks trbe0 trbe1 trbe0' 'decodes_with "$PERF"'
	scenario 'TRBE per CPU, on the clock of the kernel' ete root "$record traced $STEPS" \
		quiet 'saw_sinks trbe0 trbe1 trbe0' 'header TS_SOURCE 1' \
		'header TRCDEVARCH 47705a13' hardware_ids decodes
	scenario 'TRBE on all CPUs' ete root "$record -a traced $STEPS" quiet decodes
	scenario 'a snapshot per thread of a TRBE that has wrapped is the whole ring' ete root \
		"taskset 1 $record --per-thread -Se -m,4 traced $LONG" quiet whole_ring
	scenario "one CPU's TRBE for all CPUs is named as the cause" ete root \
		"perf record -e cs_etm/@trbe0/u -a traced 0:3" \
		"fails 'sink \"trbe0\" serves one CPU only'"
}

trouble()
{
	scenario 'an unknown name is refused with the choices' etm user \
		'perf record -e cs_etm/@nope/u traced 0:3' \
		"fails 'Available sinks: tmc_etf0 tmc_etr0'" "says 'configurations: autofdo'"
	scenario 'a sink that a CPU cannot reach is named as the cause' etm root \
		'perf record -e cs_etm/@tmc_etf0,@autofdo/u traced 0:3' \
		"fails 'Cannot allocate memory'" "says 'sink \"tmc_etf0\" has no path'" \
		"says 'configuration \"autofdo\"'"
	scenario 'a preset out of range warns that there is no trace' etm root \
		'perf record -e cs_etm/autofdo,preset=12/u --per-thread traced 0:3' \
		'saw off' "says 'recorded no trace'" "says 'has no preset 12; it has 9'"
	scenario 'a snapshot that was never taken warns' etm root \
		'perf record -e cs_etm//u -S traced 0:3' \
		"says 'recorded no trace'" "says 'no snapshot was taken'"
}

# The tests that perf has for boards
boards()
{
	local script

	for script in "$TOP"/tools/perf/tests/shell/test_arm_coresight_{select,snapshot}.sh; do
		script=$(basename "$script")
		scenario "$script passes" etm root "sh /bin/$script" 'same status "$(cat status)" 0'
	done
}

scenarios()
{
	local group

	phase=$1 number=0
	for group in selection options shared_sink trouble boards trbe; do
		for BASE in $BASES; do
			[ "$phase" = plan ] || PERF=$(built "$BASE" patched) || PERF=false
			$group
		done
	done
}

boot()
{
	for BASE in $BASES; do
		mkdir -p "$VM/root/perf/$BASE"
		aarch64-linux-gnu-strip -o "$VM/root/perf/$BASE/perf" "$(built "$BASE" arm64)"
	done
	mkdir -p "$VM/root/bin"
	# Away from perf's own addresses, which the thread has until its exec
	aarch64-linux-gnu-gcc -O1 -Wall -Werror -static -Wl,-Ttext-segment=0x10000000 \
		-o "$VM/root/bin/traced" "$TOP"/tests/vm/{traced.c,rounds.S}
	cp "$TOP"/tools/perf/tests/shell/test_arm_coresight_{select,snapshot}.sh "$VM/root/bin"
	"$TOP/tests/vm/boot" "$KERNEL" "$VM"
	# A warning's trace, or anything from the level "critical" up
	same 'kernel messages' "$(grep -E '^<[0-2]>|Call trace' "$VM/out/dmesg")" ''
}

for KERNEL in $KERNELS; do
	VM=$BUILD/vm/$KERNEL PID_REGISTER=el2
	[ "$KERNEL" != 6.1 ] || PID_REGISTER=el1
	rm -rf "$VM"/{root,out}
	mkdir -p "$VM/root"
	scenarios plan >"$VM/root/plan"
	[ "$number" != 0 ] || continue
	ONLY='' check "kernel $KERNEL runs every scenario without a warning" boot
	[ ! -e "$VM/out/dmesg" ] || scenarios check
done
