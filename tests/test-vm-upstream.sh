#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Upstream's own CoreSight and SPE shell tests, unmodified, on the emulated board. A skip fails.
. "$(dirname "$0")/board/lib.sh"

# These run a busy program for a second or more, which takes the emulator minutes.
SLOW='test_arm_(coresight|spe|spe_fork)\.sh|thread_loop|memcpy|unroll'
# These give perf one second to start. On a busy host, reading all kernel symbols takes longer.
HASTY='test_arm_(coresight|spe)\.sh'

prepare()
{
	local base source

	for base in $BASES; do
		mkdir "$base"
		cp -r "$("$TOP/scripts/get-base" "$base")/tools/perf/"{scripts,tests} "$base"
		# The older bases have programs to trace, which 'make install' would build.
		for source in "$base"/tests/shell/coresight/*/*.[cS]; do
			[ -e "$source" ] || continue
			"${CROSS}gcc" -o "${source%.?}" "$source" \
				"$(if [[ $source = *.S ]]; then echo -nostdlib; else echo -pthread; fi)" -static
		done
	done
}

scenarios()
{
	local shell script symbols

	# Each kernel runs the tests of its own version.
	[ "$BASE" = "$KERNEL" ] || return 0
	shell=$("$TOP/scripts/get-base" "$BASE")/tools/perf/tests/shell
	for script in $(cd "$shell" && echo coresight/*.sh test_arm_{coresight,spe}*.sh); do
		[ -e "$shell/$script" ] || continue
		[[ $MACHINE = trbe || $script != *spe* ]] || continue
		[[ -n ${EXHAUSTIVE:-}${ONLY:-} || ($MACHINE = trbe && ! $script =~ $SLOW) ]] || continue
		symbols='umount /proc/kallsyms;'
		[[ ! $script =~ $HASTY ]] || symbols=''
		scenario "upstream's $script passes" "$symbols ../../$BASE/tests/shell/$script >&2" \
			succeeds "lacks stderr 'FAIL|SKIP|Skip|skipping'"
	done
}

on_boards upstream prepare scenarios
