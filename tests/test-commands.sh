#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The commands and options that were made for ordinary samples work on trace, or say why not.
. "$(dirname "$0")/cs-etm/lib.sh"

APP='exec /app; log app.log; run'

spe() { "$PERF" test -w arm_spe_generate "${1:-perf.data}" metadata=2 truth >/dev/null; }

# source_lines COMPILER...: a small library, whose code is at low addresses
source_lines()
{
	local at

	mkdir root
	printf '%s\n' 'int f(int a)' '{' 'a *= 3;' 'return a + 1;' '}' >f.c
	"$@" -g -shared -nostdlib -o root/lib f.c
	at=0x$("${CROSS}nm" root/lib | awk '$3 == "f" { print $1 }')
	generate "exec /lib bias=0x7000000; sync 0x7000000+$at; atoms E"
	perf script --itrace=i1i -F ip | while read -r at; do
		"${CROSS}addr2line" -s -e root/lib "$(printf %x $((0x$at - 0x7000000)))"
	done >wanted
	has wanted '^f.c:4$'
	perf script --itrace=i1i -F ip,srcline | awk 'NR % 2 == 0 { print $1 }' >got
	same_file lines got wanted
}
check_bases '-F srcline knows the lines of a small library' source_lines "${CROSS}gcc"
check_bases 'and those from clang 14, which writes no .debug_aranges' source_lines \
	clang-14 --target=aarch64-linux-gnu -gdwarf-4

no_source_lines()
{
	source_lines "${CROSS}gcc"
	"${CROSS}strip" root/lib
	perf script --itrace=i1i -F ip,srcline >out
	same 'samples with an address for a line' "$(grep -cE '^ +lib\[[0-9a-f]+\]$' out)" "$(wc -l <wanted)"
}
check_bases 'a stripped library of another machine does not end the output' no_source_lines

total_cycles()
{
	local report=(report --stdio --total-cycles)

	generate 'unit 0 cc=4' 'elf /app 0x400000; main: nop; b slow; slow: nop; b main' \
		'exec /app; sync main' "$(printf 'atoms E; cycles 10; atoms E; cycles 30;%.0s' {1..200})"
	perf "${report[@]}" --itrace=i41il16 >out
	# Without source lines, 6.1 names a block by its offsets alone.
	has out '^ *75\.00% .* 30 +\[( *|slow\+)0 -> ( *|slow\+)4\]'
	has out '^ *25\.00% .* 10 +\[( *|main\+)0 -> ( *|main\+)4\]'
	perf "${report[@]}" >out
	has err 'add l to --itrace'
	rm -r root
	programs
	generate "$APP"
	perf "${report[@]}" --itrace=i100il >out
	has err 'record with cs_etm/cycacc/'
}
check_bases '--total-cycles shares the cycles among the blocks, or says what it lacks' total_cycles

difference()
{
	local code='elf /app 0x400000; one: b one; two: b two'

	generate "$code" 'exec /app; sync one; atoms E times=300; on two; atoms E times=100'
	mv perf.data perf.data.old
	generate "$code" 'exec /app; sync one; atoms E times=100; on two; atoms E times=100'
	perf diff --itrace=i1i >out
	has out '75.00% +-25.00% .* one$'
	same events "$(grep -c '^# Event' out)" 1
	spe perf.data.old
	spe
	perf diff >out
	has out '[1-9][0-9.]*% '
	quiet
}
check_bases 'perf diff compares two traces' difference

# to_json OPTION...: the address of each sample
to_json()
{
	"$PERF" data convert --symfs root -f --to-json json "$@" 2>err
	lacks err 'lost|Warning'
	python3 -c 'import json; [print(sample["callchain"][0]["ip"][2:])
		for sample in json.load(open("json"))["samples"]]'
}

json()
{
	programs
	generate "$APP"
	to_json >got
	seq 100000 100000 "$(count app.log)" | "$RUNS" pick app.log >wanted
	has wanted .
	same_file 'the default samples' got wanted
	to_json --itrace=i1000i >got
	seq 1000 1000 "$(count app.log)" | "$RUNS" pick app.log >wanted
	same_file samples got wanted

	spe
	same 'SPE samples' "$(to_json | wc -l)" "$(wc -l <truth)"
	! "$PERF" data convert -f --to-json /dev/full || fail 'a full disk is no error'
	! "$PERF" data convert -f --to-json perf.data || fail 'it replaced the recording'
}
check_bases 'data convert --to-json writes the samples of CoreSight and SPE' json

menu()
{
	programs
	generate "$APP"
	{ sleep 2; echo qq; } | TERM=xterm LINES=25 COLUMNS=80 timeout 60 python3 -c \
		'import pty, sys; pty.spawn(sys.argv[1:])' "$PERF" report --tui --symfs root >screen
	has screen 'Available samples.* branches.* instructions'
	lacks screen 'cs_etm|dummy|unknown'
}
check_bases "the TUI's menu has only the events with samples" menu
