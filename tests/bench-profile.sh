# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The rows of tests/bench for perf data convert.
. "$TOP/tests/cs-etm/bench-inputs.sh"

TO_BOLT=("$PERF" data convert --to-bolt "$SCRATCH/profile")

# against_inject TARGET COMMAND...: that is the first step of stock perf's way to a profile.
against_inject()
{
	input on_cpus 4 1 framed
	race "$1" 1 "${@:2}" -- \
		1 "$STOCK" inject -i perf.data -o "$SCRATCH/injected" --itrace=i1000il64 --strip
}

bolt_instructions()
{
	"$TOP/tests/profile/truth.py" profile "$SCRATCH/profile/app.bolt" 0 | grep ^I | count
}

compiler_profile()
{
	against_inject 100 "${TO_BOLT[@]}"
	same instructions "$(bolt_instructions)" $((4 * $(<share)))
}

folded_stacks()
{
	against_inject 30 "$PERF" data convert --to-folded "$SCRATCH/folded"
	same instructions "$(count "$SCRATCH/folded")" $((4 * $(<share)))
}

table_of_calls()
{
	input on_cpus 4 1 framed
	race 30 1 "$PERF" data convert --to-calls "$SCRATCH/calls" -- 1 "$STOCK" script --itrace=cr
	same instructions "$(awk -F , '{ sum += $5 } END { print sum }' "$SCRATCH/calls")" $((4 * $(<share)))
}

slices() { protoc --decode_raw | grep -c '^    9: 1$'; }

timeline()
{
	input on_cpus 4 1 framed
	per_second 5 slices data convert --to-timeline "$SCRATCH/injected"
}

profile_cores()
{
	((${#CPUS[@]} > 1)) || { echo "needs two CPUs"; return; }
	input on_cpus 4 10 framed
	CLOCK=wall REPEAT=$((5 * REPEAT)) race 1.8 2 "${TO_BOLT[@]}" -- 1 "${TO_BOLT[@]}"
	same instructions "$(bolt_instructions)" $((40 * $(<share)))
}

profile_memory()
{
	local times peaks=()

	for times in 10 1; do
		input on_cpus 4 $times framed
		peaks+=("$(megabytes "${TO_BOLT[@]}") MB")
	done
	figures "${peaks[@]}"
}

# hot_blocks NR: each has 25 instructions, of which a taken branch skips the last. They run twice.
hot_blocks()
{
	python3 -c 'import struct, sys
sys.stdout.buffer.write(struct.pack("<25I", *[0xd503201f] * 23, 0x54000041, 0xd503201f) * '"$1)" >code
	{
		echo 'elf /app 0x400000; main: .incbin code; ret'
		echo 'exec /app'
		for _ in 1 2; do echo "sync main; atoms E times=$1; stop"; done
	} | generate_in_place
	rm code
}

large_binary()
{
	local blocks=$((1 << 21)) peak

	input hot_blocks $blocks
	peak=$(megabytes "${TO_BOLT[@]}")
	same 'lines for branches, and all counts' \
		"$(awk '{ lines += $1 == "B"; sum += $4 } END { print lines, sum }' \
		   "$SCRATCH/profile/app.bolt")" "$blocks $((4 * blocks))"
	figures "$peak MB" '' '' '400 MB' "$( ((peak < 400)) || echo MISSED)"
}

row profile 'data convert --to-bolt, 8 MB / inject i1000il64' compiler_profile
row profile-folded 'data convert --to-folded, 8 MB / inject i1000il64' folded_stacks
row profile-calls 'data convert --to-calls, 8 MB / script cr' table_of_calls
row profile-timeline 'data convert --to-timeline, 8 MB: time; slices' timeline
row profile-cores 'data convert --to-bolt, 80 MB: two cores; one' profile_cores
row profile-memory 'data convert --to-bolt, memory, 80 MB / 8 MB' profile_memory
row profile-blocks 'data convert --to-bolt, memory, 2 M blocks in 200 MB' large_binary
