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

names_itself() { "$PERF" version | grep -x "perf version $BASE\.[0-9]*+arm-trace"; }
check_bases 'perf version says whose it is' names_itself

check 'the linters pass' "$TOP/scripts/lint"

# Every patch of every base, both ways, is left to "make check-series".
for base in $BASES; do
	check "$base: git am and quilt give the tree that is tested" \
		env STEPS=apply "$TOP/scripts/check-series" "$base"
done

# A copy of the project with one small base, ./linux, and one patch for it.
small_project()
{
	mkdir -p project/{patches/7.3,tools/perf} linux/tools/perf
	cp -r "$TOP"/{Makefile,scripts} project
	cp -r "$TOP/patches/covers" project/patches
	printf 'VERSION = 7\nPATCHLEVEL = 3\nSUBLEVEL = 1\n' >linux/Makefile
	seq 9 >linux/tools/perf/Makefile.perf
	echo ours >project/tools/perf/ours.c
	printf '# Small fixes\nfive.patch\n' >project/patches/7.3/series
	printf 'Subject: perf: Spell five\n\nWhy.\n\nAdds: tools/perf/ours.c\n---\n' \
		>project/patches/7.3/five.patch
	unset BASE
	export KSRC=$PWD/linux
	project/scripts/series.py apply 7.3
	sed -i s/5/five/ project/build/7.3/src/tools/perf/Makefile.perf
	make -s -C project refresh PATCH=five
}

# stops_with REGEX COMMAND...
stops_with()
{
	! "${@:2}" >out 2>&1 || fail "${*:2} succeeded"
	grep -qE -- "$1" out || fail "${*:2} said: $(cat out)"
}

refreshes()
{
	small_project
	grep -qx +five project/patches/7.3/five.patch
	same 'KSRC' "$(find linux -type f | sort | xargs)" 'linux/Makefile linux/tools/perf/Makefile.perf'
	seq 9 | cmp - linux/tools/perf/Makefile.perf
}
check 'an edit is folded into its patch, and KSRC is left as it was' refreshes

shares_patches()
{
	local common=project/patches/common/six.patch file=project/build/7.3/src/tools/perf/Makefile.perf

	small_project
	printf 'int kept;\n\n/* Why */\nstatic int gone(void)\n{\n}\n\nint last;\n' >linux/tools/perf/a.c
	mkdir project/patches/common
	echo ../series >>project/patches/7.3/series
	printf '# Shared\ncommon/six.patch\ncommon/absent.patch [6.1]\n' >project/patches/series
	cat >$common <<-END
		Subject: perf: Spell six

		Removes: gone from tools/perf/a.c
		Removes: kept from tools/perf/a.c [6.1]
		---
		diff --git a/tools/perf/Makefile.perf b/tools/perf/Makefile.perf
		@@ -6 +6 @@ [6.1]
		-6
		+older
		@@ -6 +6 @@ [6.12 7.3]
		-6
		+six
	END
	project/scripts/series.py apply 7.3
	same 'the hunks' "$(xargs <$file)" '1 2 3 4 five six 7 8 9'
	same 'what is left' "$(<"${file%/*}/a.c")" $'int kept;\n\nint last;'

	sed -i s/six/SIX/ $file
	make -s -C project refresh PATCH=six
	same 'the refreshed hunks' "$(grep -oE '\[.*\]$|^\+\w+' $common | xargs)" \
		'[6.1] [6.1] +older [6.12 7.3] +SIX'
	sed -i s/gone/never/ $common
	stops_with 'removes never, which is not in' project/scripts/series.py apply 7.3
}
check 'a shared patch gives each base its own hunks, and keeps them when refreshed' shares_patches

no_fuzz()
{
	small_project
	sed -i s/4/four/ linux/tools/perf/Makefile.perf
	stops_with 'five.patch does not apply to base 7.3' project/scripts/series.py apply 7.3
	project/scripts/series.py reroll 7.3 | grep -x '  REROLL  patches/7.3/five.patch'
	project/scripts/series.py apply 7.3
	same 'the file' "$(xargs <project/build/7.3/src/tools/perf/Makefile.perf)" '1 2 3 four five 6 7 8 9'
	sed -i s/5/V/ linux/tools/perf/Makefile.perf
	stops_with 'five.patch does not apply to base 7.3' project/scripts/series.py reroll 7.3
}
check 'a patch that would need fuzz is refused by name, and reroll renews its context' no_fuzz

takes_turns()
{
	local kind=project/build/7.3/tsan

	small_project
	mkdir -p $kind/obj
	flock $kind/obj/patched.lock timeout 3 project/scripts/build 7.3 tsan || same status $? 124
	[ ! -e $kind/index ] || fail 'it changed the checkout of the build that is running'
}
check 'a build waits for another of its kind' takes_turns

left_out()
{
	small_project
	project/scripts/series.py check
	touch project/tools/perf/stray.c project/patches/7.3/stray.patch
	stops_with 'stray\.c' project/scripts/series.py check
	grep -q stray.patch out
}
check 'a patch or file that is in no series is found' left_out

one_way()
{
	local header=$PWD/auxtrace/up.h

	mkdir auxtrace
	printf '/* SPDX-License-Identifier: GPL-2.0 */\n#include "auxtrace/loss.h"\n' >"$header"
	"$TOP/scripts/lint" "$header"
	echo '#include "cs-etm/queue.h"' >>"$header"
	stops_with 'queue.h": auxtrace/ may not use this header' "$TOP/scripts/lint" "$header"
}
check 'lint refuses an include that runs the wrong way' one_way

picks_base()
{
	small_project
	same 'the base' "$(project/scripts/pick-base linux)" 7.3
	sed -i 's/PATCHLEVEL = 3/PATCHLEVEL = 30/' linux/Makefile
	stops_with 'is Linux 7.30.1, and there is no series' make -s -C project
	stops_with 'is not a kernel tree' make -s -C project KSRC="$PWD"
	stops_with 'no series for base 5.4' env -u KSRC make -s -C project BASE=5.4
}
check 'KSRC picks the series, or says that none fits' picks_base

mails()
{
	local export=$BUILD/7.3/export posting

	stops_with 'needs your identity' env SIGNOFF=1 GIT_DIR=/dev/null "$TOP/scripts/export.py" 7.3
	GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0=user.name GIT_CONFIG_VALUE_0=Sender \
		GIT_CONFIG_KEY_1=user.email GIT_CONFIG_VALUE_1=sender@example.invalid \
		SIGNOFF=1 "$TOP/scripts/export.py" 7.3
	same 'unsigned' "$(grep -Lx 'Signed-off-by: Sender <sender@example.invalid>' "$export"/*/*.patch)" ''

	"$TOP/scripts/export.py" 7.3
	same 'signed' "$(grep -lE '^(Signed-off|Reviewed|Tested)-by:' "$export"/*/*)" ''
	same 'without the tag' "$(grep -Lx 'Assisted-by: LLM' "$export"/*/*.patch)" ''
	git init -q
	git config user.name Sender
	git config user.email sender@example.invalid
	for posting in "$export"/*/; do
		set -- "$posting"*.patch
		[ $# -le 15 ] || fail "$posting has $# patches"
		grep -q 'No Arm board' "$posting"0000-cover-letter.txt
		git send-email --dry-run --confirm=never \
			--smtp-server=/bin/false --8bit-encoding=UTF-8 "$posting" >sent
		same "the mails of $posting" "$(grep -c '^Dry-OK' sent)" $(($# + 1))
		grep -q linux-perf-users@vger.kernel.org sent
	done
}
check 'the postings are ready for git send-email, and signed only on request' mails

# The last patch's build is still there.
needs_no_opencsd()
{
	ln -s "$BUILD/7.3/perf-step-plain" perf
	! ldd perf | grep opencsd || fail 'it has OpenCSD'
	./perf test 'CoreSight frames' 2>log
	same 'subtests that passed' "$(grep -cE '[0-9]\.[0-9]+: .*: Ok' log)" 3
	PATH=$PWD:$PATH "$TOP/tools/perf/tests/shell/test_cs_etm_scenarios.sh" >log || { grep -v ^Ok log; false; }
	[ "$(grep -c ^Ok log)" -gt $((10 * $(grep -c ^Skipped log))) ]
}

if [[ -n ${EXHAUSTIVE:-} && $BASES = *7.3* ]]; then
	check '7.3: every patch builds' env STEPS=step "$TOP/scripts/check-series" 7.3
	check '7.3: every patch builds without OpenCSD' env STEPS=step-plain "$TOP/scripts/check-series" 7.3
	check "7.3: perf's own CoreSight tests run without OpenCSD" needs_no_opencsd
fi
