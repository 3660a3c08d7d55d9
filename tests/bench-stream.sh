# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The rows of tests/bench for long recordings, each at a usual size and at ten times that.
. "$TOP/tests/stream/inputs.sh"

SCRIPT=(script --symfs root --itrace=i1000i -F 'tid,ip')

more_memory()
{
	local small large

	small=$(input "$1" "$2"; megabytes "$PERF" "${SCRIPT[@]}")
	large=$(input "$1" $((10 * $2)); megabytes "$PERF" "${SCRIPT[@]}")
	figures "$large MB" "$small MB" "$(printf %+d $((large - small))) MB" '+30 MB' \
		"$( ((large - small < 30)) || echo MISSED)"
}

# Linear would be 0.1 times as fast, and start-up makes it a little more.
more_time()
{
	local small large

	small=$(input "$1" "$2"; pwd)
	large=$(input "$1" $((10 * $2)); pwd)
	race 0.08 1 env -C "$large" "$PERF" "${SCRIPT[@]}" -- 1 env -C "$small" "$PERF" "${SCRIPT[@]}"
}

row long-samples 'script, memory: 30 million other samples; 3 million' more_memory samples 3000000
row long-switches 'script, memory: 3 million switches; 300,000' more_memory switches 300000
row long-exits 'script, memory: 300,000 processes; 30,000' more_memory processes 30000
row long-remaps 'script: 300,000 mappings of one address; 30,000' more_time remaps 30000
row long-forks 'script: a chain of 100,000 forks; 10,000' more_time forks 10000
