#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# SPE in perf data convert and perf c2c, against operations that a test has planted.
. "$(dirname "$0")/profile/lib.sh"

# Events, of which each has "retired", and data sources
L1=16 MISS=31e TLB_MISS=33e MISPREDICTED=82 NOT_TAKEN=42 FROM_L1=0 FROM_PEER=9 FROM_DRAM=e

repeat() { for _ in $(seq "$1"); do echo "${*:2}"; done; }
at() { address root/app "$@"; }
perf() { [ "$1" = record ] || "$PERF" "${@:1:2}" --symfs root "${@:3}"; }
build() { mkdir root; "${CROSS}gcc" -O2 -g -static -o root/app "$TOP/tests/spe/data.c"; }
row() { has rows "^$*\$"; }

operations()
{
	build
	{
		echo 'data [heap] 10000000 1000 0'
		repeat 3 access 0 "$(at scan 8)" "$(at table 8000000)" 0 $MISS 64 $FROM_DRAM
		repeat 1 access 1 "$(at scan 4)" "$(at table 16)" 0 $TLB_MISS 12c $FROM_DRAM
		repeat 4 access 0 "$(at scan 8)" "$(at table)" 0 $L1 5 $FROM_L1
		repeat 5 access 1 "$(at count 4)" "$(at counters)" 0 $L1 4 $FROM_L1
		repeat 2 access 0 "$(at main)" 10000048 0 $L1 3 $FROM_L1
		# A store, and a load that did not retire
		repeat 1 access 0 "$(at count 4)" "$(at counters)" 1 $L1 1000 0
		repeat 1 access 0 "$(at count 4)" "$(at counters)" 0 14 1000 0
		repeat 1 branch 0 "$(at count 8)" "$(at main)" 2 $MISPREDICTED 0
		repeat 3 branch 0 "$(at count 8)" "$(at main)" 2 2 0
	} | plant app
}

hotspots()
{
	operations
	convert --to-hotspots report
	awk '{ $1 = $1; print }' report >rows
	row '96.0% 620 8 77.5 50.0% 0.0% 0.0% 0.0% 50.0% 0.0% 12.5% .*data.c:6 scan \(app\)'
	row '3.1% 20 5 4.0 100.0% .* .*data.c:7 count \(app\)'
	row '96.0% 620 8 .* table \(app\)'
	row '3.1% 20 5 .* counters \(app\)'
	row '0.9% 6 2 .* \[heap\] \(mapping\)'
	row '0.9% 6 2 .* 0x10000040 \[heap\] \(pid 100\)'
	row '100.0% 1 4 25.0% .*data.c:7 count \(app\)'

	"${CROSS}strip" -g root/app
	repeat 1 access 0 "$(at scan)" 20000000 0 $L1 5 $FROM_L1 | plant app
	convert --to-hotspots report
	has report 'compile with -g'
	has report 'record with -d'
	has report 'Record with -e arm_spe/branch_filter=1/'
}

check_bases "hotspots rank lines, data and branches, and say what to record" hotspots

no_code()
{
	local offset

	build
	offset=$("${CROSS}objdump" -F --disassemble=scan root/app | sed -n 's/.*<scan> (File Offset: \(.*\)):/\1/p')
	{
		repeat 3 access 0 "$(at scan)" 20000000 0 $L1 5 $FROM_L1
		repeat 1 access 0 30000000 20000000 0 $L1 5 $FROM_L1
	} | plant app
	rm root/app
	convert --to-hotspots report
	awk '{ $1 = $1; print }' report >rows
	row "75.0% 15 3 .*% $offset .* \(app\)"
	row '25.0% 5 1 .*% \[unknown\] \(\[unknown\]\)'
}

check_bases "a hotspot without its file has an offset, and one without a mapping still counts" no_code

kallsyms()
{
	local text=ffffa00008000000 cache

	cache=".debug/[kernel.kallsyms]/$(printf '1%.0s' {1..40})"
	mkdir -p "$cache"
	printf '%s T %s\n' $text _text ${text%???}100 schedule ${text%???}200 _etext >"$cache/kallsyms"
	build
	{
		echo kernel '[kernel.kallsyms]_text' $text 200 $text
		echo access 0 ${text%???}104 1000 0 $L1 5 $FROM_L1
	} | plant app
	"$PERF" --buildid-dir .debug data convert --to-csv csv --to-hotspots report --to-folded folded
	has csv ",0x${text%???}104,schedule,\[kernel.kallsyms\],"
	has report " 0x${text%???}104  schedule "
	has folded ';schedule 1$'
}

check_bases "a kernel without a vmlinux has its names from kallsyms" kallsyms

weights()
{
	operations
	convert --to-folded folded --to-pprof pprof
	same samples "$(sort folded | xargs)" 'app;count 11 app;main 2 app;scan 8'
	go tool pprof -top pprof >top
	has top 'of 21 total'
	convert --to-folded folded --to-pprof pprof --weight latency
	has folded '^app;scan 620$'
	go tool pprof -top -lines pprof >top
	has top '^ *620cycles .* scan .*data.c:6$'
	refuses 'SPE has only samples' --to-calls calls
	generate 'elf /app 0x400000; main: nop; b main' 'exec /app; sync main; atoms E'
	refuses SPE --to-csv csv
}

check_bases "folded stacks and pprof weigh SPE by samples or latency" weights

table()
{
	local events='retired l1d_access l1d_refill tlb_access tlb_walk llc_access llc_miss'

	operations
	"${CROSS}objcopy" --redefine-sym 'main==1+2,"' root/app
	recipe spe 'A table of records'
	same query "$(tail -n 1 said)" 'scan|4|150.0'
	same 'a load' "$(grep -m 1 tlb_walk spe.csv | cut -d , -f 2-10,13,15-17)" \
		"1,100,101,0x$(at scan 4),scan,app,0,load,300,0x$(at table 16),dram,,$events"
	same 'a branch' "$(grep mispredicted spe.csv | cut -d , -f 9,13-15,17)" 'branch,,,,retired mispredicted'
	has spe.csv ",\"'=1\+2,\"\"\",app,"
}

check_bases "SQLite loads the table of records" table

numbers()
{
	local addr

	build
	for addr in 1:0 9:9 f:a 10:63 abcdef0:64 ffffffff:3e7 100000000:270f fedcba987654:ffff; do
		echo access 0 "$(at main)" "${addr%:*}" 0 $L1 "${addr#*:}" 0
		printf '%d,%#x\n' "0x${addr#*:}" "0x${addr%:*}" >>wanted
	done | plant app
	convert --to-csv csv
	sed 1d csv | cut -d , -f 10,13 >got
	same_file 'latencies and addresses' got wanted
}

check_bases "the table has numbers of any length as printf has them" numbers

as_generated()
{
	local form

	for form in '' 'pipe compress=1 pad=0 extended' 'all_features metadata=2'; do
		"$PERF" test -w arm_spe_generate perf.data "$form" truth >/dev/null
		convert --to-csv csv
		awk -F , 'NR > 1 { printf "%s/%s [%03d] %s: %d %d %d %s\n", $3, $4, $2, $1, $10, $11, $12,
			substr($5, 3) }' csv >got
		same_file "rows of '$form'" got truth
	done
}

check_bases "each record that was generated is a row" as_generated

false_sharing()
{
	build
	for _ in $(seq 50); do
		for cpu in 0 1; do
			echo access $cpu "$(at count 4)" "$(at counters $((8 * cpu)))" 0 1e 50 $FROM_PEER
			echo access $cpu "$(at count 4)" "$(at counters $((8 * cpu)))" 1 $L1 5 0
			echo access $cpu "$(at scan 8)" "$(at table $((64 * cpu)))" 0 $L1 4 $FROM_L1
		done
	done | plant app
	"$PERF" c2c report --stdio --display peer >sharing
	has sharing 'Total Shared Cache Lines *: *1$'
	has sharing "^ +0 +0x$(at counters) .* 100\.00% +100 "
	has sharing ' 50\.00% .* 0x0 '
	has sharing ' 50\.00% .* 0x8 '
}

check_bases "perf c2c finds false sharing" false_sharing

columns()
{
	[[ $BASE != 6.* ]] || skip 'this base has no such columns'
	build
	{
		repeat 3 access 0 "$(at scan 8)" "$(at table)" 0 $L1 19 $FROM_L1
		repeat 1 access 0 "$(at scan 8)" "$(at table)" 0 $MISS 19 $FROM_DRAM
	} | plant app
	"$PERF" report --symfs root --stdio --mem-mode --itrace=M --fields cache,sym --sort sym >rows
	has rows '^ +75\.0% +25\.0% +\[\.\] scan'
}

check_bases "perf report has columns with the shares of each cache" columns

# Each load after the first differs from it in one thing, and comes once more than the one before.
memory_keys()
{
	local load nr=1

	build
	for load in "1000 0 $L1 9 $FROM_L1 2 1" "1008 0 $L1 9 $FROM_L1 2 1" "1000 0 $L1 8 $FROM_L1 2 1" \
		    "1000 0 $L1 9 $FROM_DRAM 2 1" "1000 0 $L1 9 $FROM_L1 3 1" "1000 0 $L1 9 $FROM_L1 2 4"; do
		repeat $((++nr)) access 0 "$(at scan)" "$load"
	done | plant app
	"$PERF" report --symfs root --stdio --mem-mode --itrace=M -q -n -t ';' >rows
	same 'samples of each row' "$(cut -d ';' -f 2 rows | sort -n | xargs)" '2 3 4 5 6 7'

	seq 400000 | sed "c access 0 $(at scan) 1000 0 $L1 9 $FROM_L1" | plant app
	set -- "$PERF" report --symfs root --stdio --mem-mode -q
	holds "1.5 * $(cpu_seconds "$@") < $(cpu_seconds "$@" --samples 1)"
}

check_bases "perf mem report keeps unequal loads apart, and is fast on equal ones" memory_keys

namespace()
{
	build
	{ echo host 7000; repeat 1 access 1 "$(at scan)" 1000 0 $L1 5 0; } | plant app
	same sample "$("$PERF" script --symfs root --itrace=i1i -F tid,ip,sym 2>err | xargs)" "101 $(at scan) scan"
	has err 'PID namespace'
}

check_bases "in a PID namespace, a record belongs to the thread that was switched in" namespace

periods()
{
	operations
	for letter in f m M; do
		same "periods of $letter" "$("$PERF" script --itrace=$letter -F period | sort -u | xargs)" 1
	done
}

check_bases "a sample of any kind has a period" periods

# main is 400000, hot 400010 and api 400020.
APP='elf /app 0x400000
main:	nop; b.ne hot; nop; ret
hot:	nop 2; bl api; br
api:	nop; ret'

branches()
{
	generate "$APP"
	plant app <<-END
		$(repeat 5 branch 0 400004 400010 1 2 0)
		$(repeat 2 branch 0 400004 400008 1 $NOT_TAKEN 0)
		branch 0 400004 400010 1 80 0
		branch 0 400018 400020 0 $NOT_TAKEN 0
		branch 0 40001c 400020 2 2 0
	END
	convert --to-llvm out
	holds_lines out/app.llvm 3 8-c:2 10-18:5 20-24:2 3 '4->10:5' '18->20:1' '1c->20:1'
	same 'branches for perf2bolt --spe' "$("$PERF" script --itrace=bl -F pid,brstack | wc -l)" 10
}

check_bases "a retired branch gives the range that it leads to" branches
