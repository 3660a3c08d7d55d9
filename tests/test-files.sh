#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What perf's core does around a decoder: files as users save them, perf inject,
# and the fields of perf script that depend on the architecture.
. "$(dirname "$0")/cs-etm/lib.sh"

LOOP='400000 400004 400008 400010 400014 40000c'

# recording [OPTION...]: four buffers, in each of which main goes round once.
recording()
{
	"$GENERATE" perf.data <<-END
		record $*
		unit 0
		elf /app 0x400000 build-id=1
		main: nop 2; bl work; b main
		work: nop; ret
		build-id /app 1
		exec /app
		$(for _ in 1 2 3 4; do echo 'sync main; atoms EE; address main+12; atoms E; stop'; done)
	END
}

# loops N [ARGUMENT...]: perf script gives N rounds.
loops()
{
	perf script --itrace=i1i -F ip "${@:2}" >out
	same 'the instructions' "$(xargs <out)" "$(for _ in $(seq "$1"); do echo "$LOOP"; done | xargs)"
}

# header_word N: of struct perf_file_header. Words 5 and 6 are the data section.
header_word() { od -An -tu8 -j $((8 * $1)) -N 8 perf.data | xargs; }
data_end() { echo $(($(header_word 5) + $(header_word 6))); }

# Where the data of the last AUXTRACE record starts: type 71, size 48.
last_trace()
{
	echo $(($(grep -aboP '\x47\0\0\0\0\0\x30\0' perf.data | sed -n '$s/:.*//p') + 48))
}

reads() { recording "$@"; loops 4; }
check_bases 'a compressed file decodes' reads compress=1
check_bases 'the compressed file of a newer perf decodes' reads compress=2
check_bases 'a file without an index decodes' reads no-index
check_bases "a file with simpleperf's index decodes" reads uncounted-index
check_bases 'a larger perf_event_attr is read' reads attr-size=256
check_bases 'a pipe that was saved to a file decodes' reads pipe attr-size=256

killed()
{
	reads killed "$@"
	has err 'properly terminated'
}
check_bases 'a killed recording gives all its trace, with a warning' killed
check_bases 'a killed and compressed recording gives all its trace' killed compress=1

cut_in_features()
{
	local size

	recording
	for size in $(($(stat -c %s perf.data) - 1)) $(($(data_end) + 20)) "$(data_end)"; do
		truncate -s "$size" perf.data
		loops 4
		has err 'cut short after its last record'
	done
}
check_bases 'a file that is cut in its features gives all its trace' cut_in_features

cut_in_trace()
{
	recording
	truncate -s $(($(last_trace) + 11)) perf.data
	loops 3
	has err 'last buffer of trace has 8 of its'
	perf inject -i perf.data -o copy.data
	loops 3 -i copy.data
}
check_bases 'a file that is cut inside trace gives the buffers before' cut_in_trace

cut_without_trace()
{
	local size ours theirs stock

	stock=$(built "$BASE" stock)
	recording
	perf inject --itrace=i1i --strip -i perf.data -o samples.data
	mv samples.data perf.data
	for size in $(($(stat -c %s perf.data) - 1)) $(($(data_end) - 20)); do
		truncate -s "$size" perf.data
		ours=0 theirs=0
		"$PERF" script -F ip >out 2>err || ours=$?
		timeout 20 "$stock" script -F ip >/dev/null 2>&1 || theirs=$?
		same "success at $size bytes" $((ours == 0)) $((theirs == 0))
		has err 'cut short'
		[[ $(xargs <out) = "$LOOP $LOOP $LOOP"* ]] || fail "samples are lost at $size bytes"
	done
}
check_bases "a cut file without trace is read, and fails if stock's does" cut_without_trace

# Status 124 is timeout's, and those above are signals.
cut_anywhere()
{
	local size status

	recording "$@"
	for size in $(seq "$(stat -c %s perf.data)" -61 1); do
		truncate -s "$size" perf.data
		status=0
		timeout 20 "$PERF" script --symfs root --itrace=i1i -F ip >out 2>err || status=$?
		[[ $status -lt 124 || $status -gt 192 ]] || fail "status $status at $size bytes"
		[[ "$LOOP $LOOP $LOOP $LOOP" = "$(xargs <out)"* ]] || fail "false trace at $size bytes"
	done
}
check_bases 'a file that is cut anywhere gives a part of its trace, or an error' cut_anywhere

cut_pipe()
{
	local status=0

	recording pipe
	head -c $(($(last_trace) + 11)) perf.data >cut.data
	timeout 20 "$PERF" inject <cut.data >out 2>err || status=$?
	[[ $status != 0 && $status != 124 ]] || fail "status $status"
	has err 'ends inside a buffer of trace'
}
check_bases 'inject ends when its pipe ends inside trace' cut_pipe

# le64 N: as printf's %b takes it
le64() { printf '%016x\n' "$1" | fold -w 2 | tac | sed 's/^/\\x/' | tr -d '\n'; }
put() { printf '%b' "$2" | dd of=perf.data bs=1 seek="$1" conv=notrunc status=none; }

# The first record claims all the data and 8 bytes more, or as much as a record can.
long_record()
{
	local size status

	recording
	for size in $(($(header_word 6) + 8)) 65528; do
		put "$(header_word 5)" "$(le64 $((size << 48 | 3)))"
		status=0
		timeout 20 "$PERF" script 2>err || status=$?
		same status "$status" 234
		has err 'a record runs past the end of the data'
	done
}
check_bases 'a record that is longer than the data is named as damage' long_record

# two_cpus OPTION...: main goes round once on CPU 1, and other code runs on CPU 0.
two_cpus()
{
	"$GENERATE" perf.data <<-END
		record $*
		unit 0-1
		elf /app 0x400000
		main: nop 2; bl work; b main
		work: nop; ret
		exec /app
		cpu 0; sync work; atoms E; stop
		cpu 1; sync main; atoms EE; address main+12; atoms E; stop
	END
}

uncounted_cpus()
{
	two_cpus
	put 72 "$(le64 0)"
	loops 1 -C 1
}
check_bases '-C picks a CPU of a file without features' uncounted_cpus

piped_cpu()
{
	two_cpus pipe
	! "$PERF" script -C 1 2>err || fail "status 0"
	has err 'does not work on piped data'
	perf inject -i perf.data -o copy.data
	loops 1 -i copy.data -C 1
}
check_bases '-C on a pipe is refused with a cure that works' piped_cpu

# The only feature is an empty number 129, which is one of simpleperf's.
unknown_feature()
{
	local end

	recording
	end=$(data_end)
	put 72 "$(le64 0)$(le64 0)$(le64 2)$(le64 0)"
	put "$end" "$(le64 "$end")$(le64 0)"
	perf inject -i perf.data -o copy.data
	loops 4 -i copy.data
}
check_bases 'inject copies a file with a feature that it does not know' unknown_feature

FIELDS=comm,tid,event,ip,sym,dso

# reads_back ITRACE FIELDS [OPTION...]: by file and by pipe, out and in.
reads_back()
{
	local itrace=--itrace=$1 fields=$2

	recording "${@:3}"
	perf script "$itrace" -F "$fields" >wanted
	has wanted 'work'
	perf inject "$itrace" -i perf.data -o injected.data
	perf script -i injected.data -F "$fields" >got
	same_file 'to a file' got wanted
	perf inject "$itrace" -i perf.data >piped.data
	perf script -i - -F "$fields" <piped.data >got
	same_file 'to a pipe' got wanted
	[ "${3:-}" = pipe ] || return 0
	perf inject "$itrace" -o injected.data <perf.data
	perf script -i injected.data -F "$fields" >got
	same_file 'from a pipe' got wanted
}
check_bases 'injected instructions read back the same' reads_back i1i $FIELDS,insn,insnlen
check_bases 'injected branches read back with their flags' reads_back b $FIELDS,addr,flags
check_bases 'injected branch stacks read back with their types' reads_back i1il $FIELDS,brstack
check_bases 'inject decodes a compressed file' reads_back i1i $FIELDS compress=1
check_bases 'inject decodes a killed recording' reads_back i1i $FIELDS,insn killed
check_bases 'inject decodes a pipe' reads_back i1i $FIELDS,insn pipe

pipes_features()
{
	"$GENERATE" perf.data <<<'unit 0-199; elf /app 0x400000; main: b main; exec /app
		cpu 199; sync main; atoms E; stop'
	perf inject --itrace=i1i -i perf.data >piped.data
	perf script -i - --header -F cpu <piped.data >out
	has out '^# nrcpus avail : 200$'
	has out '^# arch : aarch64$'
	has out '^\[199\]'
}
check_bases "inject's pipe describes the machine that recorded" pipes_features

keeps_build_ids()
{
	recording
	"$PERF" buildid-list >wanted
	has wanted /app
	perf inject --itrace=i1000i -i perf.data -o injected.data
	"$PERF" buildid-list -i injected.data >got
	same_file 'the build IDs' got wanted
}
check_bases 'inject keeps the build ID of a file that no sample is in' keeps_build_ids

full_disk()
{
	local size

	recording
	! "$PERF" script --symfs root --itrace=i1i >/dev/full || fail 'script succeeded'
	! "$PERF" inject --symfs root --itrace=i1i -i perf.data >/dev/full || fail 'inject succeeded'

	perf inject --itrace=i1i -i perf.data -o whole.data
	mv whole.data perf.data.whole
	size=$(od -An -tu8 -j 40 -N 16 perf.data.whole | awk '{ print $1 + $2 }')
	trap '' XFSZ
	# In the last sample, in the table of features, and in the last feature
	for size in $((size - 8)) $((size + 8)) $(($(stat -c %s perf.data.whole) - 8)); do
		! prlimit --fsize="$size" "$PERF" inject --symfs root --itrace=i1i -i perf.data \
			-o part.data || fail "inject succeeded in $size bytes"
	done
}
check_bases 'a sample that cannot be written ends in an error' full_disk

insn_trace()
{
	recording
	perf script --insn-trace -F ip,insn >out
	same 'the instructions' "$(awk '{ print $1 }' out | xargs)" "$LOOP $LOOP $LOOP $LOOP"
	has out '400014 .*insn: c0 03 5f d6'
}
check_bases '--insn-trace prints each instruction once' insn_trace

# The encodings are the architecture's: BL +8, NOP, RET.
brstackinsn()
{
	recording "$@"
	perf script --itrace=i6il -F ip,brstackinsnlen >out
	lacks out 'mismatch|not reaching'
	same 'the first stack' \
		"$(awk '/insn:/ { print substr($1, 11), $3 $4 $5 $6, $8 }' out | head -n 4 | xargs)" \
		'400008 02000094 4 400010 1f2003d5 4 400014 c0035fd6 4 40000c fdffff17 4'
}
check_bases 'brstackinsn steps through A64 code' brstackinsn
check_bases 'brstackinsn knows the architecture of a killed recording' brstackinsn killed
