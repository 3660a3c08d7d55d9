#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf record of each base, with Debian's kernels and their drivers, on the emulated board.
# The host decodes the recordings. The right instructions are those in the board's truth.
# shellcheck disable=SC2016 # a command or an assertion is expanded when it runs
. "$(dirname "$0")/board/lib.sh"

RECORD='perf record -e cs_etm//u'
STEPS='cpu0 300 cpu1 400 cpu0 500'
ROUNDS=$BUILD/vm/rounds
# The TMC-ETR driver has a race between two CPUs, which costs one of them a buffer. And with
# timestamps of another clock, code is ambiguous where an exec happens to reuse an address.
BY_CHANCE='repeated old trace|Ambiguous code'
mkdir -p "$BUILD/vm"
"${CROSS}gcc" -O1 -Wall -Werror -D_GNU_SOURCE -no-pie -o "$ROUNDS" "$TOP/tests/board/rounds.c" || exit

prepare()
{
	mkdir bin
	cp "$ROUNDS" "$TOP/tests/board/work" bin
	"${CROSS}gcc" -O2 -g -o bin/data "$TOP/tests/spe/data.c"
	cp "$TOP"/tools/perf/tests/shell/test_arm_coresight_{select,snapshot}.sh bin
}

# start FUNCTION: its address in rounds
start() { "${CROSS}nm" "$ROUNDS" | awk -v name="$1" '$3 == name { print "0x" $1 }'; }

quiet()
{
	succeeds
	same messages "$(grep -v '^\[ perf record: ' stderr)" ''
}

# samples [OPTION...]: of each file in DATA
samples()
{
	local file

	for file in ${DATA:-perf.data}; do
		timeout 120 "$PERF" script -f -i "$file" --itrace=i1ibe -F tid,cpu,event,ip,flags "$@"
	done
}

# compare [OPTION...]: nothing is invented. Sets what compare.py counts, for the workload's threads.
compare()
{
	# shellcheck disable=SC2086
	samples ${SCRIPT:-} | "$TOP/tests/board/compare.py" truth --first "$(cat pid)" "$@" >counts 2>errors ||
		{ cat errors; false; }
	cat counts errors
	# shellcheck disable=SC2034 # assertions use them
	read -r _ threads _ ran _ decoded _ ends _ losses <counts
}

exact()
{
	compare "$@"
	[ "$ran" -gt 0 ]
	if [ "$MACHINE" = etr ] && grep -qE "$BY_CHANCE" errors; then
		same 'other losses' "$(grep -vE "$BY_CHANCE" errors)" ''
		share 50 100
		return
	fi
	same 'decoded instructions' "$decoded" "$ran"
	same losses "$losses" 0
}

# per_thread: the files of a thread that moves between TRBEs do not name its CPUs.
per_thread() { exact --only "$(cat pid)" --any-cpu; }

# each_cpu: without timestamps, nothing orders the CPUs within one buffer of a shared sink.
each_cpu() { SCRIPT='--cpu 0' exact --cpu 0; SCRIPT='--cpu 1' exact --cpu 1; }

# exact_or_unknown [OPTION...]: on a shared sink, the only loss is that of a thread's name.
exact_or_unknown()
{
	[ "$MACHINE" = etr ] || { exact "$@"; return; }
	compare "$@"
	same 'other losses' "$(grep -vE "Cannot tell which thread|$BY_CHANCE" errors)" ''
	[ "$decoded" = "$ran" ] || [ "$losses" != 0 ]
	share 20 100
}

# share LOW HIGH: that many percent of the instructions were decoded.
share() { [ $((100 * decoded)) -ge $(($1 * ran)) ] && [ $((100 * decoded)) -le $(($2 * ran)) ]; }

opencsd() { config decoder=opencsd; "$@"; config; }

# stock_reads: it gives nearly all of the instructions that we do.
stock_reads()
{
	[ $((100 * $(stock script -f --itrace=i1i -F ip | wc -l))) -ge $((90 * decoded)) ]
}

dump() { timeout 120 "$PERF" report -f -D -i perf.data; }

# header NAME VALUE: that line of stock's dump, for each CPU or for the file
header() { same "$1" "$(stock report -f -D | sed -nE "s/^\s*$1\s+(\S+)$/\1/p" | sort -u)" "$2"; }

# packets REGEX: how many the trace has
packets() { dump | grep -cE "$1" || true; }

# A pipe has no build IDs, nor has --switch-output on the older bases. The host needs the files.
guest_files()
{
	mkdir -p "root$VM"
	ln -s "$VM/bin" "root$VM"
	ln -s "$("$TOP/board/get-root")/usr" root
	SCRIPT='--symfs root'
}

basics()
{
	local source=1 wraps=1

	[ "$MACHINE" = trbe ] || source=-1
	# A TRBE stops at the end of the ring until its interrupt has been served.
	[ "$MACHINE" = trbe ] || wraps=0
	scenario "Debian's programs, per CPU" "$RECORD work" \
		quiet exact '[ $threads -ge 5 ]' 'header "Header version" 2' "header TS_SOURCE $source" \
		stock_reads 'opencsd exact'
	scenario 'a thread that moves, per thread' "$RECORD --per-thread rounds $STEPS" quiet per_thread
	# Trace after a wrap needs a sync point, so this run ends about halfway round the ring.
	scenario 'a snapshot of a ring that has wrapped is the end of the run' \
		"taskset 1 $RECORD -Se -m,4 rounds 5300" quiet compare 'share 5 90' \
		'same ends $ends 1' "[ \$losses -le $wraps ]" 'dump | grep "AUXTRACE size: 0x4000 "'
}

# The workload ends only when it has seen a sample, or after a minute.
live()
{
	local wait='for i in $(seq 60); do rounds 300; [ -s live ] && exec touch seen; sleep 1; done'
	local script='script -i - --itrace=i1000i -F tid,cpu,ip'
	local equal='same_file samples live saved'

	# A pipe has no build ID for the vDSO, so only the guest can decode all of it.
	scenario 'a pipe gives samples while it is recorded, and the same as when it is saved' \
		"$RECORD -m,16 -o - sh -c '$wait' | tee pipe | perf $script >live
		 perf $script <pipe >saved" succeeds '[ -e seen ]' "$equal"
	[ "$MACHINE" = trbe ] || return 0
	script='script -i - --itrace=i1i -F tid,cpu,ip'
	equal="timeout 120 \"\$PERF\" $script <pipe >saved; same_file samples live saved"
	scenario 'so does a pipe of SPE records' \
		"perf record -e arm_spe//u -m,16 -o - sh -c '$wait' | tee pipe | perf $script >live" \
		succeeds '[ -e seen ]' "$equal"
}

targets()
{
	local wait='mkfifo /tmp/go$$ /tmp/ctl$$ /tmp/ack$$; work /tmp/go$$ & sleep 0.2'

	scenario 'all CPUs' "$RECORD -a work" quiet exact
	scenario 'one CPU, of a program that started on another' \
		"taskset 1 $RECORD -C 1 rounds $STEPS" quiet 'exact --cpu 1'
	scenario 'a running process' \
		"$wait; $RECORD"' -p $! --control fifo:/tmp/ctl$$,/tmp/ack$$ &
		 echo ping >/tmp/ctl$$; read -r </tmp/ack$$; echo $! >perf; echo >/tmp/go$$; wait $!' \
		quiet 'exact --but $(cat perf)'
	scenario 'a user who is not root' \
		"echo 2 >/proc/sys/kernel/perf_event_paranoid; cp \$(type -p perf) /tmp; cd /tmp; rm -f pid
		 HOME=/tmp setpriv --reuid 1 --regid 1 --clear-groups ./$RECORD -m 8,64 rounds $STEPS &&
		 mv perf.data pid \$OLDPWD" succeeds guest_files exact
}

files()
{
	scenario compressed "$RECORD -z work" quiet 'says compressed' exact
	scenario 'into a pipe' "$RECORD -o - rounds $STEPS | cat >perf.data" quiet guest_files exact \
		'DATA=- exact <perf.data'
	scenario 'two snapshots have each instruction once' "$RECORD -Se rounds 300 wake 400" quiet exact
	scenario 'an overwritten ring of events' "$RECORD --overwrite rounds $STEPS" succeeds exact
	scenario 'several files' "$RECORD --switch-output rounds cpu0 300 wake $STEPS wake cpu1 9" \
		succeeds 'same files $(ls perf.data.* | wc -l) 3' guest_files "DATA='perf.data.*' exact"
	scenario 'a buffer that is too small loses trace, and says so' \
		"taskset 1 $RECORD -m,4 rounds 20000" succeeds compare 'share 1 100' \
		'[ $decoded -lt $ran ]' '[ $losses -gt 0 ]' 'opencsd compare'
}

options()
{
	local event='perf record --per-thread -e' untimed=exact

	[ "$MACHINE" = trbe ] || untimed=each_cpu
	scenario 'the return stack and cycle counts' 'perf record -e cs_etm/retstack,cycacc/u work' \
		quiet exact '[ $(packets I_CCNT) -gt 100 ]'
	scenario 'OpenCSD follows the return stack' "$event cs_etm/retstack/u rounds 300" \
		quiet per_thread 'opencsd per_thread' '[ $(packets I_ADDR_MATCH) -lt 600 ]'
	scenario 'branch broadcast' "$event cs_etm/branch_broadcast/u rounds 300" \
		quiet per_thread 'opencsd per_thread' '[ $(packets I_ADDR) -gt 3000 ]'
	scenario 'no timestamps' 'perf record -e cs_etm/timestamp=0/u work' \
		quiet "$untimed" 'same timestamps $(packets I_TIMESTAMP) 0'
	# The driver's range ends one instruction after the function, which is where end starts.
	scenario 'an address filter' "$RECORD --filter \"filter middle @ \$(type -p rounds)\" rounds 300" \
		quiet "exact --range $(start middle) $(start end)"
	scenario 'a start and a stop filter' \
		"$RECORD --filter \"start begin @ \$(type -p rounds), stop $(($(start end) - 0x400000)) @ \$(type -p rounds)\" rounds 300" \
		quiet "exact --start-stop $(start begin) $(start end)"
	# The window is 5,000 cycles, and preset 3 has one in each 8.
	scenario 'strobing' "$event cs_etm/@autofdo,preset=3/u rounds 20000" quiet \
		'compare --any-cpu' 'share 10 14' 'same losses $losses 0' no_false_callers
	scenario "perf list shows the kernel's sinks and presets" 'perf list cs_etm >&2' \
		"says cs_etm/@$(sink)/" 'says cs_etm/@autofdo,preset=9/' "says 'strobing.period = 0x1000'"
	scenario 'a sink and a configuration' \
		"taskset 1 $event cs_etm/@$(sink),@autofdo,preset=1/u rounds 5000" quiet \
		'compare --any-cpu' 'share 30 52'
	scenario 'JIT code' "$RECORD -k 1 rounds jit && perf inject --jit -i perf.data -o jitted.data" \
		succeeds 'DATA=jitted.data exact' \
		'same jitted $("$PERF" script -f -i jitted.data --itrace=i1i -F ip,sym | grep -c jitted) 202'
	[ "$KERNEL $BASE" = '7.3 7.3' ] || return 0
	scenario 'pause and resume' "perf record --per-thread -e cs_etm/aux-action=start-paused/u \
		 -e mem:$(start begin):x/aux-action=resume/u -e mem:$(start end):x/aux-action=pause/u rounds 50" \
		quiet "exact --any-cpu --start-stop $(start begin) $(start end) --before-stop"
}

sink() { if [ "$MACHINE" = trbe ]; then echo trbe0; else echo tmc_etr0; fi; }

# In rounds, only main calls the three functions.
no_false_callers()
{
	"$PERF" data convert -f --to-folded stacks
	has stacks 'main;middle '
	lacks stacks '(begin|middle|end);|main;.*main'
}

# The workload's ID outside the namespace. Perf follows unshare, and kernel threads may follow perf.
after_perf() { awk -v perf=$(($(cat outer) + 1)) '$2 > perf { print $2 }' truth | sort -n | sed -n 1p; }

namespaces()
{
	local enter='unshare -pf --mount-proc' outer='echo $$ >outer; exec'

	scenario 'in a PID namespace' "$outer $enter $RECORD work" quiet \
		'exact_or_unknown --first $(after_perf) --offset $(($(after_perf) - $(cat pid)))'
	scenario 'all CPUs, from outside a PID namespace' \
		"$RECORD -a sh -c 'echo \$\$ >outer; exec $enter work'" quiet 'exact --first $(cat outer)'
}

trouble()
{
	scenario 'an unknown name is refused with the choices' 'perf record -e cs_etm/@nope/u true' \
		"fails 'Available sinks: $(sink)'" "says 'configurations: autofdo'"
	scenario 'a preset out of range warns that there is no trace' \
		'perf record -e cs_etm/autofdo,preset=12/u --per-thread true' \
		"says 'recorded no trace'" "says 'has no preset 12; it has 9'"
	scenario 'a snapshot that was never taken warns' "$RECORD -S true" \
		"says 'recorded no trace'" "says 'no snapshot was taken'"
	[ "$MACHINE" != trbe ] ||
		scenario "one CPU's TRBE for all CPUs is named as the cause" \
			'perf record -e cs_etm/@trbe0/u -a true' "fails 'sink \"trbe0\" serves one CPU only'"
	if [ "$KERNEL $BASE" = '7.3 6.1' ]; then
		scenario 'cc_threshold is refused by name' 'perf record -e cs_etm/cycacc,cc_threshold=20/u true' \
			"fails \"'cc_threshold' needs perf_event_attr::config3\""
	elif [ "$KERNEL" = 7.3 ]; then
		scenario 'cc_threshold reaches the unit' 'perf record -e cs_etm/cycacc,cc_threshold=20/u true' \
			quiet '[ $(packets "I_TRACE_INFO.*CC_THRESHOLD=0x14") -gt 0 ]'
	fi
}

# These get a boot of their own: the driver would keep their long pause of strobing for the next.
shipped_tests()
{
	local script

	leads || return 0
	for script in test_arm_coresight_{select,snapshot}.sh; do
		scenario "$script passes" "$script" succeeds
	done
}

# sampled EVENT-LETTER: the thread and address of each SPE sample
sampled() { "$PERF" script -f --itrace="${1}e" -F tid,ip | awk '{ print $1, $2 }'; }

# spe_exact PERIOD: the samples are each PERIOD-th instruction that the thread ran.
spe_exact()
{
	awk -v tid="$(cat pid)" '$2 == tid && !$3' truth | while read -r _ tid _ first count _; do
		for (( ; count--; 0)); do
			((++seen % $1)) || printf '%s %x\n' "$tid" $((0x$first + 4 * at))
			at=$((count ? at + 1 : 0))
		done
	done >wanted
	has wanted .
	sampled i1i >got
	same_file samples got wanted
}

# in_rounds PERCENT: at least so many SPE records are in that program's file.
in_rounds()
{
	"$PERF" data convert -f --to-csv csv 2>err
	holds "100 * $(grep -c ,rounds, csv) >= $1 * $(wc -l <csv)"
}

# Each SPE sample is of an instruction that its thread ran, and has the name and the file
# that the thread had then. Only rounds is linked at a low address.
in_their_processes()
{
	local tid first count

	awk '!$3 { print $2, $4, $5 }' truth | sort -u | while read -r tid first count; do
		while ((count--)); do printf '%s %x\n' "$tid" $((0x$first + 4 * count)); done
	done | sort -u >ran
	same 'samples that did not run' "$(sampled i1i | sort -u | comm -23 - ran)" ''
	"$PERF" script -f --itrace=i1i -F comm,tid,ip,dso >samples
	lacks samples unknown
	same 'processes in rounds' "$(awk 'length($3) == 6 { print $1, $2, $4 }' samples | sort -u |
		sed 's, .*/, ,' | xargs)" 'rounds rounds) rounds rounds)'
}

spe()
{
	local record='taskset 1 perf record -c 1024 -e'

	[ "$MACHINE" = trbe ] || return 0
	scenario 'SPE samples at its interval' "$record arm_spe/jitter=0/u rounds 500" quiet 'spe_exact 1024'
	scenario "SPE's filters" "$record arm_spe/load_filter=1,min_latency=10/u rounds 20000" quiet \
		'dump >dump' 'has dump " LD "' 'lacks dump " ST | B | OTHER |LAT [0-9] TOT"'
	scenario 'SPE in a PID namespace' "unshare -pf --mount-proc $record arm_spe//u rounds 5000" succeeds \
		'in_rounds 80'
	scenario 'SPE with events on another clock' \
		"$record arm_spe//u -k monotonic sh -c 'rounds 5000; rounds 5000'" succeeds \
		'in_rounds 70' in_their_processes
	scenario 'SPE of one CPU, of a program that started on another' \
		"$record arm_spe//u -C 1 rounds cpu1 5000" succeeds 'in_rounds 80'
	scenario 'a wrapped snapshot of SPE' "$record arm_spe//u -m,16 -Se rounds 100000" succeeds \
		'in_rounds 80' 'lacks err Bad.packet'
	scenario 'the hotspots of SPE' "$record arm_spe/jitter=1/u -d data run" succeeds \
		'"$PERF" data convert -f --to-hotspots report' \
		'same first "$(grep -A 1 -E " (Line|mapping)$" report | grep -oE -m 2 "data.c:6 +scan|table" | xargs)" "data.c:6 scan table"'
}

scenarios()
{
	basics
	live
	leads || return 0
	targets
	files
	options
	namespaces
	trouble
	spe
}

on_boards record prepare scenarios --truth truth
on_boards shipped prepare shipped_tests
