#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# perf data convert: its counts against the emulator's log, and against scenarios.
. "$(dirname "$0")/profile/lib.sh"
. "$TOP/tests/lib-bench.sh"

static() { program app '-O2 -static -Wl,-q'; }

real_run()
{
	static
	generate "$1; exec /app; log app.log" "$(slices 5003 0 1)"
	convert "${COMPILERS[@]}"
	as_logged root/app app.log
	has err "^app +$(count app.log) +100.00% +out/app.bolt out/app.llvm out/app.autofdo$"
	lacks err lost
	[[ $1 = *pipe* ]] || return 0
	# shellcheck disable=SC2002
	cat perf.data | "$PERF" data convert --symfs root --to-bolt piped
	cmp piped/app.bolt out/app.bolt
}

check_bases "the profiles of a static program equal the log" with_both real_run 'unit 0-1 ts'
check_bases "and so they do from a pipe, ETE and a return stack" \
	real_run 'record pipe compress=1; unit 0-1 ete rs'

shared_objects()
{
	local bias file

	programs
	generate "$(stacks_maps); log stacks.log; run"
	convert "${COMPILERS[@]}"
	while read -r bias file; do
		[[ -z $file || $file = /* ]] || continue
		as_logged "root${file:-/stacks}" stacks.log "$bias"
	done <stacks.out
	has out/libc.so.6.bolt '^B X:0 '
	has out/stacks.bolt '^B \w+ X:0 '

	# The same again at other addresses only doubles it.
	mv out once
	generate "$(stacks_maps); log stacks.log; run; stop; thread 200" \
		 "$(stacks_maps 0x1000000); log stacks.log bias=0x1000000; run"
	convert --to-bolt out
	awk '{ $4 *= 2 } 1' once/libc.so.6.bolt >wanted
	same_file "two processes" out/libc.so.6.bolt wanted
}

check_bases "a PIE, its loader and libc each get their own counts" shared_objects

stacks()
{
	static
	generate "unit 0-1 ts; exec /app; log app.log" "$(slices 5003 0 1)"
	convert --to-folded folded
	listing root/app | "$TRUTH" stacks app.log >wanted
	# Where a function has several names, perf and objdump need not choose the same.
	"${CROSS}nm" -n root/app | awk 'NR == FNR { sub(/^0+/, "", $1); if ($3 != "_init") at[$3] = $1; next }
		{ n = split($1, names, ";"); line = ""
		  for (i = 2; i <= n; i++) line = line (i > 2 ? ";" : "") (at[names[i]] ? at[names[i]] : "?")
		  print line, $2 }' - folded >got
	same instructions "$(count got)" "$(count app.log)"
	# The stubs of IFUNCs have no symbols, and 6.1 takes them for a part of _init.
	same "stacks that differ" "$(grep -v '? ' got | grep -v '?;' | sort | comm -23 - <(sort wanted))" ""
	holds "$(grep '? ' got | count) < $(count got) / 100"
	has folded '^app;_start;.*;main;invent;invent;'
}

check_bases "folded stacks equal the log's" stacks

# main is 400000, work 400014 and loop 40001c.
APP='elf /app 0x400000 build-id=1
main:	nop 2; bl work; cbz main; svc
work:	nop; ret
loop:	nop; b.ne loop; ret'

scenario()
{
	generate "$APP" "$1"
	convert --to-bolt out
	holds_lines out/app.bolt "${@:2}"
}

check_bases "a range goes on over an untaken branch, and is f after a call or return" scenario \
	'exec /app; sync main; atoms EE; address main+12; atoms N; exception call work' \
	'F 400000 400008 1' 'f 40000c 400010 1' 'f 400014 400018 1' \
	'B 400008 400014 1 0' 'B 400018 40000c 1 0'
check_bases "no range spans an overflow, even if the addresses meet" scenario \
	'exec /app; sync loop; atoms N; overflow; sync loop+8; atoms E' \
	'F 40001c 400020 1' 'F 400024 400024 1'
check_bases "no branch spans an overflow" scenario \
	'exec /app; sync work; atoms E; overflow; sync loop; atoms N' \
	'F 400014 400018 1' 'F 40001c 400020 1'
check_bases "a branch just before an interrupt is counted, and the interrupt is none" scenario \
	'exec /app; sync loop; atoms E; exception irq loop; on loop; atoms N' \
	'F 40001c 400020 2' 'B 400020 40001c 1 0'

KERNEL='record kernel
elf /vmlinux 0xffff800008000000
_text:	nop 2
handler: nop; .site: nop; blr
	eret
slow:	nop; ret
elf /lib/modules/6.1.0/driver.ko 0 relocatable
	nop 4
driver:	nop 2; ret'

kernel()
{
	local bias=$1 module=0xffff800001000000

	generate "$KERNEL" "$APP" "kernel /vmlinux bias=$bias" \
		"module /lib/modules/6.1.0/driver.ko $module; exec /app" \
		"poke .site+$bias 0xd503201f 0xd503203f" \
		"sync main; exception irq main+4; context handler+$bias el=1; atoms E" \
		"address $module+16; atoms E; address handler+12+$bias; atoms E; exception-return" \
		"context main+4; atoms E"
	convert "${COMPILERS[@]}" --to-folded folded --vmlinux "$PWD/root/vmlinux"
	holds_lines out/vmlinux.bolt 'F ffff800008000008 ffff800008000010 1' \
		'f ffff800008000014 ffff800008000014 1' \
		'B ffff800008000010 X:0 1 0' 'B X:0 ffff800008000014 1 0'
	holds_lines out/vmlinux.autofdo 2 8-10:1 14-14:1 0 0
	holds_lines out/driver.ko.llvm 1 10-18:1 1 '1->10:1'
	holds_lines folded 'app;main 3' 'app;main;handler 4' 'app;main;handler;driver 3'
}

check_bases "the kernel and a module have their link addresses" kernel 0
check_bases "and so has a kernel that was moved" kernel 0x200000

# spin COUNT: directives for that many rounds of the loop
spin() { echo "sync loop; atoms E times=$1; stop"; }
rounds() { awk '$1 == "B" { print $4 }' "${1:-out/app.bolt}"; }

two_builds()
{
	local one=0101010101010101010101010101010101010101

	generate "$APP" "exec /app build-id=1; $(spin 3)"
	mv perf.data first.data
	generate "${APP/\/app 0x400000 build-id=1//new/app 0x400000 build-id=2}" \
		"exec /new/app build-id=2; $(spin 5)"
	convert -i first.data -i perf.data -i first.data --to-bolt out
	same files "$(cd out; echo *)" "app.$one.bolt app.${one//1/2}.bolt"
	same "the first" "$(rounds "out/app.$one.bolt")" 6
	same "the second" "$(rounds "out/app.${one//1/2}.bolt")" 5

	generate "${APP/ build-id=1/}" 'elf /new/app 0x400000; nop' "exec /app; $(spin 2)" \
		'exec /new/app; sync main; exception irq main+4'
	convert --to-bolt plain
	same "files without a build ID" "$(find plain -name 'app.path-*.bolt' | wc -l)" 2
}

check_bases "inputs add up, and two builds with one name stay apart" two_builds

filters()
{
	local wanted options

	generate 'unit 0-1 ts' "$APP" 'elf /lib.so 0x800000; lib: nop; b lib' \
		'exec /app; mmap /lib.so' \
		'time 1000000000; sync loop; timestamp; atoms E; timestamp; stop' \
		'fork 200; thread 200; comm child; cpu 1' \
		'time 2000000000; sync loop; timestamp; atoms EE; timestamp; stop' \
		'fork 201 thread; thread 201; cpu 0' \
		'time 3000000000; sync loop; timestamp; atoms EEEE; timestamp; stop' \
		'sync lib; timestamp; atoms E'
	while read -r wanted options; do
		# shellcheck disable=SC2086
		convert --to-bolt out --to-folded folded $options
		same "rounds with $options" "$(rounds)" "$wanted"
		same "stacks with $options" "$(grep ';loop' folded | count)" $((2 * wanted))
	done <<-END
		7
		1 --pid 100
		6 --pid 200
		5 --tid 100,201
		6 --comms child
		2 --cpu 1
		2 --time 1.5,2.5
		6 --time 1.5,
		4 --cpu 0 --pid 200
	END
	convert --to-bolt only --to-folded folded --dsos lib.so
	same files "$(ls only)" lib.so.bolt
	holds_lines folded 'child;lib 2'
	refuses 'Nothing to write: no code .* passes' --to-bolt out --comms nobody

	generate 'record per-thread' "$APP" "exec /app; $(spin 1)"
	refuses 'no time' --to-bolt out --time 1,2
}

check_bases "the options that choose trace do so" filters

failures()
{
	generate "$APP" "exec /app; $(spin 3)"
	convert --to-bolt out --to-folded folded
	cp -r out before
	cp folded before

	generate "$APP" "exec /app; $(spin 5)"
	refuses 'no binary that ran has DWARF' --to-bolt out --to-llvm new/dir --to-lcov info
	refuses 'Cannot write /dev/full: No space' --to-bolt out --to-folded /dev/full
	refuses 'Cannot write no/such' --to-bolt out --to-folded no/such
	refuses 'Cannot read missing.data' -i perf.data -i missing.data --to-bolt out
	refuses 'would replace a recording' --to-folded ./perf.data
	refuses 'cannot go with --to-json' --to-bolt out --to-json json
	refuses 'These options need' --to-json json --pid 1
	"$PERF" inject --symfs root --itrace=i1i --strip -i perf.data -o injected
	refuses 'injected has no trace' -i injected --to-bolt out

	generate "$APP" "exec /app build-id=2; $(spin 5)"
	refuses 'Build ID mismatch' --to-bolt out --to-folded folded
	generate "$APP" "exec /app; $(spin 5)"
	rm root/app
	refuses 'all of the trace was lost' --to-bolt out --to-folded folded
	has err 'Supply the traced files'

	diff -r -x folded out before
	cmp folded before/folded
	same "what is left" "$(find . -name '*~' -o -name new -o -name info -o -name json)" ""
}

check_bases "a failure names its cause, and leaves earlier output alone" failures

summary()
{
	generate "$APP" "exec /app; sync loop; atoms E; overflow; $(spin 1)"
	convert -i perf.data -i perf.data --to-bolt out
	same order "$(grep -oE '^(Binary|app|Some CoreSight|  Overflow.*: 2 times|Next|  perf2bolt)' err |
		      awk '{ print $1 }' | xargs)" 'Binary app Some Overflow Next perf2bolt'
	"$PERF" data convert -h 2>usage || true
	has usage -to-bolt

	generate "$APP" 'elf /lib.so 0x800000; lib: nop; b lib' "exec /app; mmap /lib.so; $(spin 1)" \
		'sync lib; atoms E times=1000'
	convert --to-bolt out --to-llvm out
	has err 'perf2bolt .* out/lib.so.bolt'
	has err 'lib.so did the work, but has no DWARF'
}

check_bases "it ends with the table, the losses and the next command" summary

odd_names()
{
	local name=$'-a b;\'$(c)\n,"d'

	generate 'elf /app 0x400000; AAAAAAAA: bl BBBBBBBB; BBBBBBBB: nop; b BBBBBBBB' \
		'elf /XXXXXXXXXXXXXX 0x400000; nop' 'mmap /app as=/XXXXXXXXXXXXXX; comm CCCCCC' \
		'sync AAAAAAAA+4; atoms E'
	python3 - "$name" <<-'END'
		import os, sys
		name = os.fsencode(sys.argv[1])
		data = open("perf.data", "rb").read().replace(b"X" * 14, name)
		open("perf.data", "wb").write(data.replace(b"CCCCCC", b"x;\ny 1"))
		code = open("root/app", "rb").read().replace(b"B" * 8, b"f;\r\n g 7")
		open(b"root/" + name, "wb").write(code)
	END
	convert --to-bolt out --to-folded folded
	holds_lines folded 'x__y_1;f___ g_7 2'
	same file "$(ls out)" "${name/$'\n'/_}.bolt"
	# The command that it suggests has the right words, and runs nothing else.
	# shellcheck disable=SC2317
	perf2bolt() { same words $# 6; test -f "$3"; }
	eval "$(grep perf2bolt err)"
}

check_bases "odd names break neither a file nor the command" odd_names

# test-captures.sh compares those samples with OpenCSD's own listing.
capture()
{
	"$TOP/scripts/wrap-capture.py" "$1" . >/dev/null
	convert --to-bolt out --to-folded folded
	perf script --itrace=i1i -F ip >samples
	same instructions "$(count folded)" "$(wc -l <samples)"
	[ "$1" != TC2 ] || return 0
	for file in out/*; do "$TRUTH" profile "$file" 0; done | grep ^I | sort >got
	sort <samples | uniq -c | awk '{ print "I", $2, $1 }' | sort >wanted
	same_file "$1" got wanted
}

check_bases "the profile of a board's kernel is the sum of its samples" capture juno_r1_1
check_bases "so are the stacks of a board with Thumb code" capture TC2

# branches [previous]: a record of each that ran. A conditional one is mispredicted when it is taken.
branches()
{
	awk -v keep="${1:-}" '{ print "branch 0", $1, $2, $4, !$3 ? 42 : $4 ? 82 : 2, keep && last ? last : 0 }
		$3 { last = $2 }' steps | plant app
}

spe()
{
	local previous

	static
	listing root/app | "$TRUTH" order app.log >steps
	listing root/app | "$TRUTH" log app.log >all
	bases root/app

	# With every record, only the two ends of the run are missing.
	for previous in previous ''; do
		branches $previous
		convert "${COMPILERS[@]}"
		has err "^app +$(wc -l <steps) "
		for format in llvm autofdo; do
			"$TRUTH" profile out/app.$format "${BASE_OF[$format]}" >got
			same branches "$(grep ^B got | cksum)" "$(grep ^B all | cksum)"
			holds "$(diff got all | grep -c '^>' || true) < 40"
		done
	done
	same mispredictions "$(grep ^B out/app.bolt | count)" "$(grep -c ' 1 1$' steps)"

	mv perf.data spe.data
	generate 'exec /app; log app.log; run 100'
	refuses 'do not add up' -i spe.data -i perf.data --to-bolt out
}

check_bases "SPE branch records give the three profiles" spe

# simpleperf RECORDING PROGRAM COUNTS BASE: its addresses are offsets in the file.
simpleperf()
{
	[ -n "${SIMPLEPERF_ETM:-}" ] || skip 'SIMPLEPERF_ETM is not set'
	mkdir -p "root/data/local/tmp/etm"
	cp "$SIMPLEPERF_ETM/${2##*/}" "root/data/local/tmp/$2"
	convert -f -i "$SIMPLEPERF_ETM/$1" --to-bolt out
	"$TRUTH" profile out/*.bolt 0 >got
	"$TRUTH" profile "$SIMPLEPERF_ETM/$3" "$4" >wanted
	same_file instructions <(grep ^I got) <(grep ^I wanted)
	# It does not know where an indirect branch goes.
	same "branches that we lack" "$(comm -13 got wanted | grep -vc "^B .* $(printf %x "$4") ")" 0
}

check_bases "a phone's counts equal simpleperf's" \
	simpleperf perf_etm.data etm_test_loop perf_inject.data 0
check_bases "so do those of raw ETE" \
	simpleperf perf_with_unformatted_trace.data etm_test_loop perf_inject.data 0
check_bases "and those of a program that lld linked" simpleperf perf_for_small_binary.data \
	etm/etm_test_loop_small perf_inject_small.data 0x1000

memory()
{
	local times peak=()

	static
	for times in 20 200; do
		generate 'record per-thread; unit 0 ete; exec /app' \
			"$(yes 'log app.log; run; stop truncated' | head -n $times || true)"
		config threads=1
		peak+=("$(SCRATCH=. megabytes "$PERF" data convert --symfs root --to-bolt out \
			--to-folded folded)")
	done
	holds "${peak[1]} <= ${peak[0]} + 2"
}

check_bases "memory does not follow the size of the trace" memory
