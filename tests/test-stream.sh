#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Pipes give samples while they are open, and long recordings take no more memory than short ones.
. "$(dirname "$0")/cs-etm/lib.sh"
. "$TOP/tests/lib-bench.sh"
. "$TOP/tests/stream/inputs.sh"

SCRATCH=.
EACH=(--itrace=i1i -F 'tid,ip')

# feed PAUSES ENDING OPTION...: the output is in ./live, and must be that of the saved pipe.
feed()
{
	perf script "${@:3}" >saved
	"$TOP/tests/stream/feed.py" perf.data "$1" "$2" "$PERF" script -i - --symfs root "${@:3}" \
		>live 2>err
	same_file samples <(grep -v ^PAUSE live) saved
}

# printed N: the lines before pause number N
printed() { awk -v n="$1" '/^PAUSE/ && ++seen == n { exit } !/^PAUSE/' live | wc -l; }

# flows OPTION...: much of the first half comes out before the second goes in.
flows()
{
	feed 1 wait-close "$@"
	local all
	all=$(wc -l <saved)
	((all > 0 && $(printed 1) > all / 5 && $(printed 1) < all)) ||
		fail "$(printed 1) of $all samples came in the first half"
}

# coresight MACHINE OPTION...
coresight()
{
	switches 2000 "record pipe; $1"
	flows "${@:2}"
	same 'samples before the pipe closed' "$(printed 2)" 8000
}
check_bases "a pipe with the kernel's time is decoded as it comes" \
	coresight 'unit 0-1 ts raw' --itrace=i1i --ns -F tid,cpu,time,ip
check_bases 'so is one from a shared sink' \
	coresight 'unit 0-1 ts framed sink=0' --itrace=i1i --ns -F tid,cpu,time,ip
check_bases 'so is one with timestamps of another clock' \
	coresight 'unit 0-1 ts framed sink=0 own-clock' "${EACH[@]}"
check_bases 'so is one per thread' coresight 'record per-thread; unit 0-1 raw' "${EACH[@]}"
check_bases 'so is a compressed one' coresight 'record compress=1; unit 0-1 ts raw' "${EACH[@]}"

spe()
{
	"$PERF" test -w arm_spe_generate perf.data "pipe records=4000 ring=100 $*" >/dev/null
	flows "${EACH[@]}"
	same samples "$(wc -l <saved)" 4000
}
check_bases 'a pipe of SPE records is decoded as it comes' spe cpus=4 threads=3
check_bases 'so is one of SPE records per thread' spe per_thread threads=1

quiet_cpu()
{
	samples 8000 'record pipe; unit 0-1 ts raw'
	feed 1 close "${EACH[@]}"
	same "samples before the quiet CPU's" "$(printed 1)" 0
	flows --itrace=i1iZ -F tid,ip
}
check_bases 'samples wait for a CPU whose earlier trace is outstanding, but not with Z' quiet_cpu

# The CPU that is traced to the end has no AUX record, so every sample is still waiting.
interrupted()
{
	samples 8000 'record pipe; unit 0-1 ts raw'
	python3 -c 'data = open("perf.data", "rb").read()
open("perf.data", "wb").write(data[:data.rindex(b"\x0b\0\0\0\0\0\x40\0")])'
	feed 0 "$1" "${EACH[@]}"
	same 'samples before Ctrl-C' "$(printed 1)" 0
	same samples "$(grep -c 4000 live)" $((8000 + 8 * 4))
	grep -q 'press Ctrl-C again' err
}
check_bases 'Ctrl-C delivers what has arrived, when the writer ends' interrupted interrupt-close
check_bases 'and also when it does not' interrupted interrupt

# level INPUT COUNT SAMPLES_EACH [MACHINE]: ten times as long, with every sample there
level()
{
	local small large

	"$1" "$2" "${4:-}"
	small=$(megabytes "$PERF" script --symfs root --itrace=i1000i -F ip)
	"$1" $((10 * $2)) "${4:-}"
	large=$(megabytes "$PERF" script --symfs root --itrace=i1000i -F ip)
	((large - small < 30)) || fail "$small MB became $large MB"
	same samples "$(perf script --itrace=i1i -F ip,sym | grep -cE 'main|work')" $((10 * $2 * $3))
}
check_bases 'memory does not follow the context switches' level switches 15000 4
check_bases 'nor when all trace waits for the end' level switches 15000 4 'unit 0-1 ts own-clock'
check_bases 'nor the processes that have exited' level processes 6000 4

waiting()
{
	samples 1000000
	(($(megabytes "$PERF" script --symfs root --itrace=i1000i -F tid) < 40))
}
check_bases 'events that wait for a quiet CPU are not kept in memory' waiting

# quick INPUT COUNT
quick()
{
	"$1" "$2"
	same samples "$(ulimit -t 15; "$PERF" script --symfs root "${EACH[@]}" 2>err | wc -l)" $((4 * $2))
}
check_bases 'one address that is mapped again and again takes linear time' quick remaps 100000
check_bases 'so does a chain of forks' quick forks 30000

temporary()
{
	switches 30000 'record pipe; unit 0-1 ts raw'
	mkdir tmp
	same samples "$(TMPDIR=$PWD/tmp perf script -i - "${EACH[@]}" <perf.data | wc -l)" 120000
	same 'files left' "$(ls tmp)" ''
	same 'samples in memory alone' "$(TMPDIR=$PWD/none perf script "${EACH[@]}" | wc -l)" 120000
	if (trap '' XFSZ; ulimit -f 512; "$PERF" script --symfs root >/dev/null 2>err); then
		fail 'it did not notice that TMPDIR is full'
	fi
	grep -q 'Cannot write a temporary file in .TMPDIR.*too large' err
}
check_bases 'what waits is kept in TMPDIR, if that can be written' temporary
