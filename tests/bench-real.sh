# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The rows of tests/bench for Debian's own programs and kernel, recorded on the emulated board.

board_recordings()
{
	cat >run.lua <<-'END'
		local words, count = {}, {}
		for i = 1, 3000 do words[i] = string.format("%x", i * 7919 % 4093):rep(2) end
		table.sort(words)
		for word in table.concat(words, " "):gmatch("%a+") do count[word] = (count[word] or 0) + 1 end
	END
	cat >run.sql <<-'END'
		create table t(a integer primary key, b text);
		with recursive n(i) as (values(1) union all select i + 1 from n where i < 1500)
		insert into t select i, printf('%x', i * 7919 % 4093) from n;
		create index i on t(b);
		select substr(b, 1, 1), count(*) from t group by 1;
	END
	cat >run.c <<-'END'
		int gcd(int a, int b) { while (b) { int rest = a % b; a = b; b = rest; } return a; }
	END
	cat >record <<-'END'
		set -e
		user() { perf record -e cs_etm//u -m ,16M -o "$1.data" "${@:2}"; }
		user lua lua5.4 run.lua
		user sqlite sqlite3 :memory: <run.sql
		user gcc gcc -O2 -S -o /dev/null run.c
		# The copy of kcore over 9p makes more context switches than the usual ring holds.
		perf record -e cs_etm// -m 8M,16M -a --kcore -o system.data ls -l /
	END
	HOME=$PWD "$TOP/scripts/board" --base 7.3 bash record >log 2>&1 || { cat log >&2; false; }
}

# The same work on a larger table, since SPE takes only one operation in a thousand
sampled_sqlite()
{
	sed 's/1500/40000/' "$(input board_recordings; pwd)/run.sql" >run.sql
	HOME=$PWD "$TOP/scripts/board" --base 7.3 perf record -e arm_spe/jitter=1/u -c 1024 -d -m ,32M \
		sqlite3 :memory: '.read run.sql' >log 2>&1 || { cat log >&2; false; }
}

sampled()
{
	input sampled_sqlite
	versus "$1" --buildid-dir .debug "${@:2}"
}

# recorded NAME TARGET PERF_ARGUMENT...: one command on ours and on stock
recorded()
{
	input board_recordings
	versus "$2" --buildid-dir .debug "${@:3}" -i "$1.data"
}

# The note is the length of the run, since start-up counts for much of a short one.
sparse()
{
	local columns total

	input board_recordings
	columns=$(recorded "$1" "$2" inject -o "$SCRATCH/injected" --strip --itrace=i100000il64)
	total=$("$PERF" --buildid-dir .debug script -i "$1.data" --itrace=i100000i -F period 2>/dev/null |
		awk '{ sum += $1 } END { print sum }')
	((total > 1000000)) || fail "$1 ran only $total instructions"
	echo "$columns$((total / 1000000)) M instructions"
}

real_profile()
{
	input board_recordings
	race '' 1 "$PERF" --buildid-dir .debug data convert -i "$1.data" --to-bolt "$SCRATCH/profile" -- \
		1 "$STOCK" --buildid-dir .debug inject -i "$1.data" -o "$SCRATCH/injected" \
		--strip --itrace=i1000il64
}

row real-lua 'inject i100000il64, Lua; stock' sparse lua 30
row real-sqlite 'inject i100000il64, SQLite; stock' sparse sqlite 30
row real-gcc 'inject i100000il64, gcc; stock' sparse gcc 30
row real-system 'inject i100000il64, a whole system with kcore; stock' sparse system 10
row real-branches 'script b, gcc; stock' recorded gcc 10 script --itrace=b
row real-report 'report, gcc; stock' recorded gcc 10 report --stdio
row real-profile 'data convert --to-bolt, gcc / inject i1000il64' real_profile gcc
row real-spe 'report, SPE of SQLite; stock' sampled 3 report --stdio
row real-spe-mem 'mem report by all its keys, SPE of SQLite; stock' sampled 3 report --stdio --mem-mode
