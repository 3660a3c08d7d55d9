#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The main job from end to end: a real program is recorded on the board, decoded exactly, and
# optimized by BOLT or its compiler. The board's truth counts the taken branches before and after.
. "$(dirname "$0")/profile/lib.sh"

get_lua()
{
	"$TOP/scripts/debian" 'bookworm bookworm-security' apt-get -qq source --download-only lua5.4
	tar -xf lua5.4_*.orig.tar.* --strip-components=1
	rm src/luac.c
	cat >work <<-'END'
		local words = {}
		for i = 1, 300 do words[i] = string.format("%x-%d", i * 7919 % 1009, i) end
		table.sort(words, function(a, b) return a:upper() < b:upper() end)
		print((table.concat(words, " "):gsub("%d+", function(n) return n + 1 end)))
	END
}

# build OUTPUT COMPILER OPTION...
build() { "${@:2}" -O2 -DLUA_USE_LINUX -o "$1" src/*.c -lm; }
clang() { /usr/lib/llvm-22/bin/clang --target=aarch64-linux-gnu -g "$@"; }

# record PROGRAM [EVENT]: ./perf.data, PROGRAM.out and PROGRAM.truth. Sets tid.
record()
{
	# shellcheck disable=SC2153 # check_bases sets it
	"$TOP/scripts/board" --base "$BASE" --truth "$1.truth" \
		perf record -e "${2:-cs_etm//u}" -m,64M "./$1" work >"$1.out"
	tid=$("$PERF" script --itrace=i10000i -F tid | sort -un | xargs | tr ' ' '|')
}

# taken PROGRAM: each line of the truth ends in a taken branch or, rarely, an exception.
taken() { grep -cE "^. ($tid) 0 " "$1.truth"; }

# gains NAME PROGRAM PERCENT: PROGRAM.fast does the same, with that many fewer taken branches.
gains()
{
	local before

	before=$(taken "$2")
	record "$2.fast"
	has "$2.out" .
	same_file output "$2.fast.out" "$2.out"
	echo "$1, $2: $before taken branches before, $(taken "$2.fast") after" | tee "$BUILD/$2-$1.txt"
	[ $((100 * $(taken "$2.fast"))) -lt $(((100 - $3) * before)) ]
}

with_bolt()
{
	local ran

	get_lua
	build lua "${CROSS}gcc" -fno-reorder-blocks-and-partition -Wl,-q
	record lua
	"$PERF" script --itrace=i1ibe -F tid,cpu,event,ip,flags |
		"$TOP/tests/board/compare.py" lua.truth --only "$tid" >counts
	read -r _ _ _ ran _ <counts
	same counts "$(cat counts)" "threads 1 ran $ran decoded $ran ends 1 losses 0"

	"$PERF" data convert --to-bolt profile
	perf2bolt --pa -p profile/lua.bolt -o lua.fdata lua >said
	has said 'traces mismatching disassembled function contents: 0 '
	llvm-bolt lua -data lua.fdata -o lua.fast -reorder-blocks=ext-tsp -reorder-functions=cdsort
	gains bolt lua 5
}

with_gcc()
{
	get_lua
	build lua "${CROSS}gcc" -g
	record lua
	"$PERF" data convert --to-gcov profile
	build lua.fast "${CROSS}gcc" -g -fauto-profile=profile/lua.gcov
	gains gcc lua 5
}

# with_clang NAME PROFGEN-OPTION [PERF-OPTION]
with_clang()
{
	get_lua
	build lua clang
	record lua
	"$PERF" data convert --to-llvm profile "${@:3}"
	llvm-profgen "$2=profile/lua.llvm" --binary=lua --output=lua.prof
	build lua.fast clang -fprofile-sample-use=lua.prof
	gains "$1" lua 5
}

with_go()
{
	cp "$(go env GOROOT)/src/go/printer/nodes.go" work
	go build -pgo=off -o gofmt cmd/gofmt
	record gofmt
	"$PERF" data convert --to-pprof default.pgo --to-folded folded
	go tool pprof -top default.pgo >top
	has top " of $(count folded) total"
	go build -pgo=default.pgo -gcflags=go/...=-d=pgodebug=1 -o gofmt.fast cmd/gofmt >said 2>&1
	has said 'hot-budget check allows inlining for call go/scanner\.'
	gains go gofmt 0
}

# The overlap of two profiles is the sum, over all instructions, of the lesser share.
strobing()
{
	local event overlap

	get_lua
	build lua "${CROSS}gcc"
	sed -i '1i for _ = 1, 12 do' work
	echo end >>work
	for event in cs_etm//u cs_etm/@autofdo,preset=3/u; do
		record lua $event
		"$PERF" data convert --to-bolt profile
		"$TRUTH" profile profile/lua.bolt 0 | grep ^I >"counts-${#event}"
	done
	overlap=$(awk '{ all[FILENAME] += $3; n[FILENAME, $2] = $3; seen[$2] }
		END { for (pc in seen) {
			a = n[ARGV[1], pc] / all[ARGV[1]]; b = n[ARGV[2], pc] / all[ARGV[2]]
			sum += a < b ? a : b }
		      print 100 * sum, all[ARGV[1]] / all[ARGV[2]] }' counts-*)
	echo "overlap in percent, and share of the trace: $overlap" | tee "$BUILD/lua-strobing.txt"
	holds "${overlap% *} >= 95 && ${overlap#* } < 0.5"
}

[ -n "${EXHAUSTIVE:-}" ] || BASES=${BASES%% *}
check_bases 'Lua, recorded on the board, takes fewer branches after BOLT' with_bolt
# The rest does not depend on the base.
BASES=${BASES##*[[:space:]]}
check_bases 'so it does after gcc' with_gcc
check_bases 'and after clang' with_clang clang --unsymbolized-profile
check_bases 'and after clang, with contexts' with_clang contexts --perfscript --contexts
check_bases 'Go inlines the hot calls of gofmt' with_go
check_bases 'a strobed profile of Lua overlaps the exact one' strobing
