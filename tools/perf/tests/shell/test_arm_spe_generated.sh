#!/bin/bash
# Arm SPE decoding of generated trace
# SPDX-License-Identifier: GPL-2.0
#
# Runs the cases named, or all. The generator says which samples are true;
# tests/arm-spe-recording.c has its settings.
#
# The cases are called by name, and their settings are lists of words.
# shellcheck disable=SC2317,SC2086

tmp=$(mktemp -d /tmp/__perf_test.arm_spe.XXXXXX)
trap 'rm -rf "$tmp"' EXIT
export PERF_CONFIG=/dev/null DEBUGINFOD_URLS='' LC_ALL=C

fail() { echo "$settings: $*"; cat err; exit 1; }
same() { [ "$2" = "$3" ] || fail "$1: got '$2', wanted '$3'"; }
said() { same "lines with '$1'" "$(grep -c -- "$1" err)" "${2:-1}"; }

generate()
{
	settings="metadata=2 $*"
	faults=$(perf test -w arm_spe_generate perf.data "$settings" truth)
}

# on_recording COMMAND ARGUMENT...
on_recording()
{
	if [[ $settings = *pipe* ]]; then
		perf "$1" -i - "${@:2}" < <(cat perf.data)
	else
		perf "$1" -i perf.data "${@:2}"
	fi 2>err
}

squeeze() { awk '{ $1 = $1; print }'; }
script() { on_recording script "$@" | squeeze; }

samples()
{
	local fields=pid,tid,weight,ins_lat,retire_lat,ip

	[[ $settings = *per_thread* ]] || fields+=,cpu,time
	script --itrace=i1i --ns -F $fields "$@"
}

exact() { samples >got; cmp got truth || fail "wrong samples"; }
exact_unordered() { samples >got; cmp <(sort got) <(sort truth) || fail "wrong samples"; }
quiet() { [ ! -s err ] || fail "stderr is not empty"; }

# reported CAUSE: each fault is in the summary, or else an error event with CPU and time.
reported()
{
	said "^  $1.*: $faults times"
	script --itrace=e >errors
	same "error events" \
		"$(grep -c "time 5\.[0-9]* cpu [0-3] pid 100 tid 10[0-5] .*: $1" errors)" "$faults"
	said "trace was lost" 0
}

case_every_form_of_file_gives_the_same_samples()
{
	local form

	for form in '' pipe idle 'idle pipe' compress=1 compress=2 'compress=1 pipe' no_index \
		    'cpus=200 ring=3' 'all_features mixed' 'pc_last extended el1 pad=0'; do
		generate "$form"
		exact
		quiet
	done
}

case_metadata_of_both_versions_is_read()
{
	generate metadata=1
	exact
	generate metadata=3
	samples >got && fail "version 3 was accepted"
	said "version 3 is not supported"
}

case_per_thread_has_no_phantom()
{
	local form

	for form in '' pipe; do
		generate per_thread $form
		exact_unordered
		quiet
		same "threads' names" "$(script --itrace=i1i -F comm | sort -u)" app
	done
}

case_samples_before_an_exec_belong_to_the_old_program()
{
	local form

	for form in '' 'idle pipe' per_thread 'per_thread times'; do
		generate threads=1 exec ring=64 $form
		same programs "$(script --itrace=i1i -F comm,ip,dso | cut -d ' ' -f 1,3 | uniq -c | xargs)" \
			"1000 app (/opt/app) 1000 other (/opt/other)"
	done
}

case_switch_events_stand_in_for_context_packets()
{
	local form

	for form in '' cpu_wide; do
		generate no_context $form
		exact
		said "CONTEXT packets not found"
	done
}

case_records_without_usable_timestamps_keep_their_symbols()
{
	local form

	for form in no_timestamps no_time_conv 'per_thread times'; do
		generate $form
		same samples "$(script --itrace=i1i -F comm,ip,dso | grep -c '^app .*/opt/app')" 2000
		said "time of their buffer's end"
	done
}

case_a_bad_byte_drops_its_record_alone()
{
	local form

	for form in fault=byte 'fault=byte pc_last pad=0' 'fault=byte pipe' fault=junk; do
		generate "$form"
		exact
		reported "Bad packet"
	done
}

case_a_cut_record_is_dropped_alone()
{
	local form

	for form in fault=cut fault=cut_inside 'fault=cut pad=0 every=23'; do
		generate "$form"
		exact
		reported "Record cut short"
		same truncations "$(grep -c 'buffer was truncated' errors)" "$faults"
		same "errors with e-l" "$(script --itrace=e-l | grep -c truncated)" 0
	done
}

case_collisions_and_uncopied_trace_are_reported()
{
	generate fault=collision
	exact
	reported "Sample collision"
	generate fault=uncopied
	exact
	said "2560 bytes"
	reported "Lost trace data"
}

case_a_wild_timestamp_moves_no_other_sample()
{
	local fault tame=' 5\.00[0-9]\{7\}:'

	# Without AUX records only the neighbours tell; with them, several in a row are seen.
	for fault in ahead behind 'ahead snapshot' 'ahead every=7 cpus=8'; do
		generate fault=$fault
		exact_unordered
		cmp <(grep "$tame" got | grep -v 5.000000040) <(grep "$tame" truth |
			grep -v 5.000000040) || fail "the order changed"
	done
}

case_an_unknown_packet_warns_once()
{
	generate unknown
	exact
	same warnings "$(<err)" "ignoring unsupported address packet index: 0x6"
	generate unknown=2 pad=0
	exact
	same warnings "$(wc -l <err) $(sort -u err | wc -l)" "6 6"
}

case_overlapping_snapshots_repeat_nothing()
{
	generate snapshot
	exact
	quiet
}

case_a_killed_recording_gives_all()
{
	generate killed
	exact
}

# Cut inside the only buffer, 20 bytes into a record, and just before one.
case_a_cut_file_gives_the_records_before_the_cut()
{
	local form start extra

	for form in '' pipe; do
		for extra in 20 0; do
			generate cpus=1 records=1000 ring=1000 $form
			start=$(perf report -D -i perf.data 2>/dev/null | awk '/RECORD_AUXTRACE / {
				for (i = 1; $i !~ /^\[/; i++); print $(i - 1) }')
			# Offsets in a pipe leave out its header.
			truncate -s $((start + ${form:+16} + 48 + 600 * 64 + extra)) perf.data
			samples >got
			cmp got <(head -n 600 truth) || fail "wrong samples"
			said "Lost trace data"
		done
	done
}

case_itrace_s_skips_samples()
{
	generate
	cmp <(samples --itrace=i1is1500) <(tail -n 500 truth) || fail "wrong samples"
	same samples "$(samples --itrace=i1is5000)" ""
	said "s skips them all"
}

case_itrace_c_and_r_pick_branches()
{
	local kind

	generate all_features
	for kind in c:call r:return; do
		script --itrace=b -F flags,ip,addr | grep "^${kind#*:}" >wanted
		script --itrace="${kind%:*}" -F flags,ip,addr >got
		grep "^${kind#*:}" got | cmp - wanted || fail "${kind#*:}s are missing"
		! grep -E '^(jmp|jcc)' got || fail "a jump passed"
	done
	generate
	same calls "$(script --itrace=c)" ""
	said FEAT_SPE_CRR
}

case_an_option_that_cannot_apply_warns_once()
{
	local letter

	generate records=20
	for letter in y A g G L I x w p o d q Z; do
		same samples "$(script --itrace=i1i$letter -F ip | wc -l)" 20
		said "itrace=$letter has no effect"
	done
	generate records=0
	samples
	said "holds no record"
}

case_no_itrace_misses_no_trace()
{
	generate
	same exits "$(script --no-itrace --show-task-events | grep -c RECORD_EXIT)" 6
	quiet
}

case_a_call_is_no_memory_access()
{
	generate all_features
	script --itrace=i1i -F time,flags --ns | awk 'NF > 1 { print $1 }' >branches
	script --itrace=M -F time --ns >accesses
	[[ -s branches && -s accesses ]] || fail "no samples"
	same "times in both" "$(sort branches accesses | uniq -d)" ""
}

case_latencies_reach_mem_report()
{
	generate records=60
	perf mem report --stdio 2>err >table
	grep -q 'Local INSTR Latency  *Local Translation Latency' table || fail "no such columns"
	cmp <(perf report --mem-mode --itrace=M --stdio -q -t ';' 2>err |
	      awk -F ' *; *' 'NF > 3 { print $(NF - 1), $NF + 0 }' | sort -u) \
	    <(awk '$6 { print $5, $6 }' truth | sort -u) || fail "wrong latencies"
}

case_injected_files_read_back_the_same()
{
	local form itrace fields

	for form in cpus=1 per_thread pipe; do
		generate all_features $form
		fields=comm,pid,tid,event,period,ip,sym,dso,addr,data_src
		fields+=,weight,ins_lat,retire_lat
		[ "$form" = per_thread ] || fields+=,cpu,time
		for itrace in i1ibfmtaM i1ibMl; do
			[[ $itrace != *l ]] || fields+=,brstack
			script --itrace=$itrace --ns -F $fields >direct
			[ -s direct ] || fail "no samples"

			on_recording inject -o injected --itrace=$itrace
			perf script -i injected --ns -F $fields 2>err | squeeze >got
			cmp got direct || fail "$itrace reads back otherwise from a file"

			on_recording inject -o - --itrace=$itrace |
				perf script -i - --ns -F $fields | squeeze >got
			cmp got direct || fail "$itrace reads back otherwise from a pipe"
		done
	done
}

cd "$tmp" || exit
touch err
if [ $# = 0 ]; then
	mapfile -t names < <(compgen -A function case_)
	set -- "${names[@]#case_}"
fi
status=0
for name; do
	if (set -o pipefail; "case_$name"); then
		echo "Ok: ${name//_/ }"
	else
		echo "Failed: ${name//_/ }"
		status=1
	fi
done
exit $status
