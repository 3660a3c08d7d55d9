#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The series, and the scripts that apply it.
. "$(dirname "$0")/lib.sh"

has_libraries()
{
	local library

	ldd "$PERF" >libraries
	for library in opencsd traceevent elf dw zstd; do
		grep -q "lib${library}[.-]" libraries || fail "perf is not linked with lib$library"
	done
}
check_bases 'perf builds with the libraries that decoding needs' has_libraries
