#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The patches that open the 6.1 series, alone, on upstream's OpenCSD decoder.
. "$(dirname "$0")/cs-etm/lib.sh"

[[ " ${BASES//$'\n'/ } " = *' 6.1 '* ]] || exit 0
PERF=$BUILD/6.1/perf-step
UPTO=cs-etm-queue-number-dump "$TOP/scripts/build" 6.1 step >&2 || exit

# two_cpus DIRECTIVE...: CPU 0 runs "one", and CPU 1 runs "two".
two_cpus()
{
	"$GENERATE" perf.data <<-END
		$(printf '%s\n' "$@")
		elf /app 0x400000
		one: nop; b two
		two: nop 2; b one
		exec /app
		cpu 0; sync one; atoms E; stop
		cpu 1; sync two; atoms E; stop
	END
}

decodes()
{
	two_cpus "$@"
	perf script --itrace=i1iZ -F cpu,ip >out
	same 'the instructions' "$(xargs <out)" \
		'[000] 400000 [000] 400004 [001] 400008 [001] 40000c [001] 400010'
}

refused()
{
	if timeout 60 "$PERF" script --symfs root --itrace=i1iZ >out 2>err; then
		fail 'perf script succeeded'
	fi
	has err "$1"
}

# patch_word MAGIC-BYTE N BYTES: overwrite the Nth word from the first CPU's magic.
patch_word()
{
	local magic

	magic=$(grep -aboF "$1$1$1$1$1$1$1$1" perf.data | sed -n '1s/:.*//p')
	printf '%b' "$3" | dd of=perf.data bs=1 seek=$((magic + 8 * $2)) conv=notrunc status=none
}

for version in 0 1 2; do
	check "opening: header version $version takes IDs from the metadata" \
		decodes "record header=$version no-hw-id" 'unit 0-1 sink=0'
done
check 'opening: ETE in frames is mapped by its magic' \
	decodes 'record no-hw-id' 'unit 0-1 ete framed sink=0'
for minor in 0 1; do
	check "opening: hardware IDs of minor version $minor win over the metadata" \
		decodes "record hw-id=$minor" 'unit 0 sink=0 id=0x12' 'unit 1 sink=0 id=0x10'
done
check 'opening: two sinks can use one ID' decodes 'unit 0 sink=0 id=5' 'unit 1 sink=1 id=5'
check 'opening: hardware IDs win in a file without an index' \
	decodes 'record no-index' 'unit 0 id=5' 'unit 1 id=5'
check 'opening: raw trace needs no ID' \
	decodes 'record no-hw-id' 'unit 0 ete raw id=0x70' 'unit 1 ete raw id=0x70'

flag_above_id()
{
	two_cpus 'record no-hw-id' 'unit 0 sink=0 id=0x10' 'unit 1 sink=0 id=0x12'
	patch_word @ 4 '\x10\0\0\x80'
	perf script --itrace=i1iZ -F ip >out
	same 'the instructions' "$(xargs <out)" '400000 400004 400008 40000c 400010'
}
check 'opening: a flag above the 7 bits of an ID is ignored' flag_above_id

bad_word()
{
	two_cpus 'record no-hw-id' 'unit 0 sink=0 id=0x10' 'unit 1 sink=0 id=0x12'
	patch_word @ "$1" "$2"
	refused "$3"
}
check 'opening: a duplicate ID is an error' bad_word 4 '\x12' 'duplicate trace ID 0x12.*CPU 0 and CPU 1'
check 'opening: ID 0 is an error' bad_word 4 '\0' 'CPU 0 has the invalid trace ID 0;'
check 'opening: ID 0x70 is an error' bad_word 4 '\x70' 'CPU 0 has the invalid trace ID 0x70'
check 'opening: an unknown magic is an error' bad_word 0 'A' 'unknown magic number 0x4040404040404041'
check 'opening: a newer header is refused by its number' bad_word -3 '\x03' 'header version 3 '
check 'opening: a count past the metadata is an error' bad_word 2 '\xff\xff' 'metadata ends inside'

names_decoder()
{
	two_cpus "unit 0-1 $1"
	perf report -D >out
	has out "CoreSight $2 Trace data"
}
check 'opening: the dump names ETMv4' names_decoder '' ETMV4I
check 'opening: the dump names ETE' names_decoder ete ETE
check 'opening: the dump names ETMv3' names_decoder etm3 ETMV3

queue_numbers()
{
	two_cpus 'unit 0 id=5' 'unit 1 id=5'
	perf report -D >out
	has out $'^\tIdx:'
	lacks out Qnr
	perf report -D -v >out
	lacks out $'^\tIdx:'
	same 'the queues' "$(grep -oP '^\tQnr:\d+(?=; Idx:)' out | uniq | xargs)" 'Qnr:0 Qnr:1'
}
check 'opening: only with -v does each dumped packet have its queue' queue_numbers
