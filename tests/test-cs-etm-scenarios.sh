#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The scenarios that perf test runs, a file at a time. SCENARIO=regex picks some.
. "$(dirname "$0")/lib.sh"

SHELL_TESTS=$TOP/tools/perf/tests/shell

scenarios()
{
	ln -s "$PERF" perf
	PATH=$PWD:$PATH "$SHELL_TESTS/test_cs_etm_scenarios.sh" "$1" | sed '/^Ok: /d'
}

for file in "$SHELL_TESTS"/cs_etm/*.txt; do
	check_bases "the $(grep -c '^== ' "$file") scenarios of ${file##*/} hold" scenarios "$file"
done

waypoints()
{
	local program

	command -v llvm-mc-22 >/dev/null || skip 'llvm-mc-22 is not installed'
	program=$("$TOP/scripts/cc" waypoints tests/cs-etm/waypoints.c \
		tools/perf/util/cs-etm-decoder/cs-etm-insn-decoder.c -Itools/perf/util)
	"$TOP/tests/cs-etm/waypoints.py" llvm-mc-22 "$program"
}
check "the table of A64 waypoints agrees with LLVM's disassembler" waypoints
