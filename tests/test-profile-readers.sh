#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The recipes of Documentation/profiles.md, and what the real readers make of our files.
. "$(dirname "$0")/profile/lib.sh"

EMULATOR=(env -i "$(command -v qemu-aarch64)" -cpu neoverse-n1 -L "$SYSROOT/")

# LINK_OPTIONS varies a recipe, and LLVM is the version of clang and lld.
LLVM=14
# shellcheck disable=SC2086
cc() { "${CROSS}gcc" -B "/usr/lib/llvm-$LLVM/bin" "$@" ${LINK_OPTIONS:-}; }
# shellcheck disable=SC2086
clang() { "/usr/lib/llvm-$LLVM/bin/clang" --target=aarch64-linux-gnu "$@" ${LINK_OPTIONS:-}; }

# record PROGRAM: ./perf.data and ./log, of a run in the emulator. Its output is in ./output.
record()
{
	local step=-one-insn-per-tb

	qemu-aarch64 -h | grep -q -e $step || step=-singlestep
	"${EMULATOR[@]}" -strace $step -d exec,nochain,page -D raw "$1" >output
	grep ^Trace raw | "$RUNS" qemu >log
	mkdir -p root
	ln -sf "$(realpath "$1")" root/app
	BIAS=0
	! readelf -h "$1" | grep -q DYN ||
		BIAS=$(($(awk '$1 == "start_code" { print $2 }' raw) - \
			 $(readelf -lW "$1" | awk '$1 == "LOAD" && / E / { print $3 }')))
	{
		echo "exec /app bias=$BIAS as=$(realpath "$1")"
		loaded_libraries
		echo "log log; run"
	} | "$GENERATE" perf.data
}

# The loader is where the run starts, and libc is the one file that it maps.
loaded_libraries()
{
	local name=lib/ld-linux-aarch64.so.1 entry

	readelf -l root/app | grep -q INTERP || return 0
	mkdir -p root/lib
	ln -sf "$SYSROOT"/{$name,lib/libc.so.6} root/lib
	entry=$(readelf -h root/$name | awk '/Entry/ { print $NF }')
	echo "mmap /$name bias=$((0x$(awk '{ print $1; exit }' log) - entry)) as=$SYSROOT/$name"
	echo "mmap /lib/libc.so.6 as=$SYSROOT/lib/libc.so.6" \
	     "bias=$(sed -n 's/.* mmap(\(0x[0-9a-f]*\),.*PROT_EXEC.*,0).*/\1/p' raw)"
}

gcc() { cc "$@"; }

# Debian's, with the standard library of its arm64 package
rustc()
{
	local root=$CACHE/rust-arm64

	[ -d "$root" ] || {
		"$TOP/scripts/debian-unpack" bookworm "$root.$$" libstd-rust-dev:arm64
		mv -T "$root.$$" "$root"
	}
	/usr/bin/rustc --target aarch64-unknown-linux-gnu --sysroot "$root/usr" -C linker="${CROSS}gcc" \
		-C target-feature=+crt-static "$@"
}

# Debian 12's, and then Debian 13's
genhtml()
{
	local root=$CACHE/lcov-trixie

	[ -d "$root" ] || {
		"$TOP/scripts/debian-unpack" trixie "$root.$$" lcov
		mv -T "$root.$$" "$root"
	}
	/usr/bin/genhtml "$@" && PERL5LIB=$root/usr/lib/lcov "$root/usr/bin/genhtml" "$@"
}

perf() { if [ "$1" = record ]; then record "${@: -1}"; else "$PERF" "$@"; fi; }

follow() { cp "$TOP"/tests/profile/app.{c,rs} .; recipe profiles "$1"; }

runs_the_same() { timeout 60 "${EMULATOR[@]}" ./app.fast >again; has output .; same_file output again output; }

# calls FUNCTION: how often the emulator came to its first instruction
calls()
{
	local at

	at=$("${CROSS}nm" app | awk -v name="$1" '$3 == name || $3 ~ "^_ZL[0-9]+" name { print $1 }')
	grep -c "^Trace.*/0*$(printf %x $((0x$at + BIAS)))/" raw
}

bolt()
{
	local pieces

	follow BOLT
	# lld 22 keeps a symbol for crtn.o's part of .fini, where BOLT then cuts _fini in two.
	pieces=$(readelf -sW app | awk '$4 == "SECTION" && $8 == ".fini" { print $2 }' | sort -u | wc -l)
	has said "traces mismatching disassembled function contents: $((pieces > 1)) "
	has said 'BOLT-INFO: basic block reordering modified layout of [1-9]'
	same "calls of by_size" \
		"$(awk '$5 ~ /^by_size/ && $6 == "0" && $2 !~ /^by_size/' app.fdata | count)" "$(calls by_size)"
	# BOLT moves the two pieces apart, and so breaks the program even without a profile.
	[ "$pieces" -gt 1 ] || runs_the_same
}

llvm()
{
	follow clang
	same "calls of by_size" "$(awk -F: '$1 == "by_size" { print $3 }' app.prof)" "$(calls by_size)"
	runs_the_same
	clang -O2 -gline-tables-only -fprofile-sample-use=app.prof -S -emit-llvm app.c 2>/dev/null
	# clang 14 adds one to each entry count.
	has app.ll "function_entry_count\", i64 $(($(calls by_size) + (LLVM == 14)))}"
	has app.ll branch_weights
}

# contexts REGEX: one of those in the profile
contexts()
{
	follow 'clang, with contexts'
	has app.prof "$1"
	same "calls of invent, in all contexts" \
		"$(sed -nE 's/^\[(.* @ )?[^ ]*invent[^ ]*\]:[0-9]*:/n /p' app.prof | count)" "$(calls invent)"
	runs_the_same
	clang -O2 -g -fprofile-sample-use=app.prof -Rpass=sample-profile-inline -S -emit-llvm app.c 2>remarks
	has remarks 'inlined into .* to match profiling context'
	has app.ll "function_entry_count\", i64 $(calls by_size)}"
}

gcov()
{
	follow gcc
	runs_the_same
	cc -O2 -g -fauto-profile=profile/app.gcov -fdump-ipa-afdo=dump -c app.c
	sed -n '/^int by_size/,/^}/p' dump >counts
	has counts "<bb 2> \[count: $(calls by_size)\]"
}

rust()
{
	follow rustc
	runs_the_same
	RUSTC_BOOTSTRAP=1 rustc -O -g -Z profile-sample-use=app.prof --emit llvm-ir app.rs
	# LLVM 14 adds one to each entry count.
	has app.ll "function_entry_count\", i64 $(($(calls steps) + 1))}"
}

pprof()
{
	follow pprof
	has said " of $(count log) total"
	go tool pprof -traces -lines app.pprof >traces
	has traces " product .*app.c:$(grep -n 'long value = factor' app.c | cut -d: -f1) \(inline\)"
	has traces " sum .*app.c:$(grep -n 'long value = product' app.c | cut -d: -f1)"
}

branch_coverage()
{
	follow Coverage
	has coverage/index.html 'Branches:'
	listing app | "$TRUTH" order log "$BIAS" | awk '$4 { n[$1 " " $3]++ } END { for (k in n) print k, n[k] }' |
		while read -r pc _ times; do
			echo "$("${CROSS}addr2line" -e app "$pc") $times"
		done | sed -nE 's/.*app\.c:([0-9]+).* /\1 /p' | sort >wanted
	has wanted .
	awk -F '[:,]' '$1 == "BRDA" && $5 + 0 { print $2, $5 }' app.info | sort >got
	same_file 'lines and counts' got wanted
	has app.info "^BRDA:$(grep -n 'if (\*next)' app.c | cut -d: -f1),.*,0$"
}

# g++ gives static overloads and lambdas no linkage name.
cxx_coverage()
{
	mkdir old
	cat >old/app.cc <<-'END'
		static int pick(int x) { return x + 1; }
		static long pick(long x) { return x + 2; }
		int main(int argc, char **)
		{
			auto a = [] { return 1; };
			auto b = [] { return 2; };
			return argc > 1 ? b() + pick(2L) : a() - pick(0);
		}
	END
	"${CROSS}g++" -g -static -o app old/app.cc
	record ./app
	mv old new
	"$PERF" data convert --to-lcov info 2>err
	has err -source-prefix
	"$PERF" data convert --to-lcov info --source-prefix "$(realpath .)/old=$(realpath new)"
	genhtml -o coverage info
	same functions "$(sed -n 's/^FNDA:\([0-9]*\),.*/\1/p' info | sort | xargs)" '0 0 1 1 1'
}

# Current AutoFDO takes offsets in the file, which for lld are not distances from the first segment.
file_offsets()
{
	local address offset

	cc -O2 -fuse-ld=lld -o app "$TOP/tests/profile/app.c"
	record ./app
	"$PERF" data convert --to-autofdo out --file-offsets
	read -r offset address < <(readelf -lW app | awk '$1 == "LOAD" && / E / { print $2, $3 }')
	listing app | "$TRUTH" log log "$BIAS" >wanted
	"$TRUTH" profile out/app.autofdo $((address - offset)) >got
	same_file counts got wanted
}

autofdo()
{
	follow AutoFDO
	has app.txt "^by_size total:[1-9]"
	same "by_size's line" "$(grep -A2 ^by_size app.txt | awk '$1 == "2:" { print $2 }')" \
		"$(calls by_size)"
}

flame()
{
	follow 'A flame graph'
	lacks said Ignored
	same instructions "$(count stacks.folded)" "$(count log)"
	python3 -c 'import xml.dom.minidom as xml; xml.parse("flame.svg")'
	has flame.svg '<title>by_size \('
}

# gcov counts an instrumented build of the same source.
coverage()
{
	follow Coverage
	has coverage/index.html 'Lines:'
	cc --coverage -o counted app.c
	"${EMULATOR[@]}" ./counted >/dev/null
	"${CROSS}gcov" -b counted-app.gcda >/dev/null
	# It counts a function's heading as a line, where DWARF has the opening brace.
	awk -F: '$1 ~ /^ *[0-9#]/ { print "DA:" $2 + heading "," $1 + 0; heading = 0 }
		/^function/ { split($0, word, " "); print "FNDA:" word[4] "," word[2]; heading = 1 }' \
		app.c.gcov | sort >wanted
	has wanted '^DA:.*,0$'
	same "counts that differ" "$(sort app.info | comm -13 - wanted | xargs)" ""
}

optimized_coverage()
{
	cp "$TOP/tests/profile/app.c" .
	"$@" -O2 -ffunction-sections -Wl,--gc-sections -o app app.c
	record ./app
	if [ -n "${SEPARATE:-}" ]; then
		"${CROSS}objcopy" --only-keep-debug app app.debug
		"${CROSS}objcopy" --strip-debug --add-gnu-debuglink=app.debug app
	fi
	"$PERF" data convert --to-lcov info --dsos app
	genhtml -o coverage info
	has info "^SF:$(realpath app.c)$"
	has info '^FNDA:1,main$'
	has info "^FNDA:$(calls by_size),by_size$"
	has info "^DA:$(grep -n 'return \*(const long' app.c | cut -d: -f1),$(calls by_size)$"
	has info "^DA:$(grep -n 'fputs' app.c | cut -d: -f1),0$"
}

check_bases "BOLT 22 takes every range, and its program runs the same" bolt
check_bases "llvm-profgen 22 counts the calls, and clang 14 compiles with that" llvm
check_bases "create_gcov counts the lines" autofdo
check_bases "flamegraph.pl takes every instruction" flame
check_bases "coverage equals gcov's" coverage
check_bases "C++ functions of one name stay apart, and sources can move" cxx_coverage
check_bases "pprof has every instruction, with lines and inlined frames" pprof

# The rest does not depend on the base.
BASES=${BASES##*[[:space:]]}
while read -r LLVM LINK_OPTIONS; do
	check_bases "BOLT with $LINK_OPTIONS, LLVM $LLVM" bolt
	check_bases "llvm-profgen with $LINK_OPTIONS, LLVM $LLVM" llvm
	check_bases "create_gcov with $LINK_OPTIONS, LLVM $LLVM" autofdo
done <<'END'
14 -no-pie
14 -fuse-ld=lld -no-pie
14 -fuse-ld=lld -fPIE -pie
22 -fuse-ld=lld -fPIE -pie
END
LLVM=14 LINK_OPTIONS=
check_bases "gcc 12 reads the counts, from DWARF 5" gcov
LINK_OPTIONS=-gdwarf-4 check_bases "and from DWARF 4" gcov
LLVM=22 check_bases "llvm-profgen 22 gives contexts, and clang 22 compiles with them" \
	contexts '^\[main:[0-9.]+ @ invent:[0-9.]+ @ invent\]:'
LLVM=22 LINK_OPTIONS=-fpseudo-probe-for-profiling check_bases "so they do with pseudo-probes" \
	contexts 'sum.* @ .*product.* @ .*factor'
check_bases "rustc compiles with the counts" rust
check_bases "--file-offsets gives offsets in the file" file_offsets
check_bases "branch coverage equals the log" branch_coverage
check_bases "coverage of optimized code, from gcc's DWARF 4" optimized_coverage cc -gdwarf-4
check_bases "from clang 14's DWARF 5" optimized_coverage clang -gdwarf-5
check_bases "from split DWARF" optimized_coverage cc -gdwarf-5 -gsplit-dwarf
SEPARATE=1 check_bases "from a separate debug file" optimized_coverage cc -gdwarf-5
