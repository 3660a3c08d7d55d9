# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The rows of tests/bench for printing and reporting each branch of a CoreSight trace.
. "$TOP/tests/cs-etm/bench-inputs.sh"

listing()
{
	input on_cpus 4 1 framed
	versus 10 "$@"
}

row branches 'script b, 8 MB framed; stock' listing script --itrace=b
row call-trace 'script --call-trace, 8 MB framed; stock' listing script --call-trace
row report 'report bi100000i, 8 MB framed; stock' listing report --stdio --itrace=bi100000i
row report-plain 'report, 8 MB framed; stock' listing report --stdio
