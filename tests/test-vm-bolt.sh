#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The main job from end to end: Lua is recorded on the board, decoded exactly, and laid
# out anew by BOLT. The board's truth counts the taken branches before and after.
. "$(dirname "$0")/profile/lib.sh"

build_lua()
{
	"$TOP/scripts/debian" 'bookworm bookworm-security' apt-get -qq source --download-only lua5.4
	tar -xf lua5.4_*.orig.tar.* --strip-components=1
	rm src/luac.c
	"${CROSS}gcc" -O2 -fno-reorder-blocks-and-partition -Wl,-q -DLUA_USE_LINUX -o lua src/*.c -lm
}

# record PROGRAM: ./perf.data, PROGRAM.out and PROGRAM.truth. Sets tid.
record()
{
	# shellcheck disable=SC2153 # check_bases sets it
	"$TOP/scripts/board" --base "$BASE" --truth "$1.truth" \
		perf record -e cs_etm//u -m,16M "./$1" work.lua >"$1.out"
	tid=$("$PERF" script --itrace=i100000i -F tid | awk 'END { print $1 }')
}

# taken PROGRAM: each line of the truth ends in a taken branch or, rarely, an exception.
taken() { grep -c "^. $tid 0 " "$1.truth"; }

lua_gets_faster()
{
	local tid before ran

	build_lua
	cat >work.lua <<-'END'
		local words = {}
		for i = 1, 300 do words[i] = string.format("%x-%d", i * 7919 % 1009, i) end
		table.sort(words, function(a, b) return a:upper() < b:upper() end)
		print((table.concat(words, " "):gsub("%d+", function(n) return n + 1 end)))
	END
	record lua
	before=$(taken lua)
	"$PERF" script --itrace=i1ibe -F tid,cpu,event,ip,flags |
		"$TOP/tests/board/compare.py" lua.truth --only "$tid" >counts
	read -r _ _ _ ran _ <counts
	same counts "$(cat counts)" "threads 1 ran $ran decoded $ran ends 1 losses 0"

	"$PERF" data convert --to-bolt profile
	perf2bolt --pa -p profile/lua.bolt -o lua.fdata lua >said
	has said 'traces mismatching disassembled function contents: 0 '
	llvm-bolt lua -data lua.fdata -o lua.fast -reorder-blocks=ext-tsp -reorder-functions=cdsort
	record lua.fast
	has lua.out .
	same_file output lua.fast.out lua.out
	echo "$ran instructions; taken branches: $before before, $(taken lua.fast) after" |
		tee "$BUILD/lua-bolt.txt"
	[ $((100 * $(taken lua.fast))) -lt $((95 * before)) ]
}

[ -n "${EXHAUSTIVE:-}" ] || BASES=${BASES%% *}
check_bases 'Lua, recorded on the board, takes fewer branches after BOLT' lua_gets_faster
