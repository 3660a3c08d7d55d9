# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The rows of tests/bench for perf data convert.
. "$TOP/tests/cs-etm/bench-inputs.sh"

# Against the first step of the way to a profile that stock perf offers
compiler_profile()
{
	input on_cpus 4 1 framed
	race 40 1 "$PERF" data convert --to-bolt "$SCRATCH/profile" -- \
		1 "$STOCK" inject -i perf.data -o "$SCRATCH/injected" --itrace=i1000il64 --strip
	same instructions "$("$TOP/tests/profile/truth.py" profile "$SCRATCH/profile/app.bolt" 0 |
			     grep ^I | count)" $((4 * $(<share)))
}

profile_memory()
{
	local times peaks=()

	for times in 10 1; do
		input on_cpus 4 $times framed
		peaks+=("$(megabytes "$PERF" data convert --to-bolt "$SCRATCH/profile") MB")
	done
	figures "${peaks[@]}"
}

row profile 'data convert --to-bolt, 8 MB / inject i1000il64' compiler_profile
row profile-memory 'data convert --to-bolt, memory, 80 MB / 8 MB' profile_memory
