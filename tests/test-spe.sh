#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# SPE: what perf test runs, a case at a time, and comparisons with stock perf.
. "$(dirname "$0")/lib.sh"

GENERATED=$TOP/tools/perf/tests/shell/test_arm_spe_generated.sh
COMMON=comm,pid,tid,cpu,time,ip,sym,dso,weight,phys_addr

generate() { "$PERF" test -w arm_spe_generate perf.data "$*" truth >/dev/null; }
squeeze() { awk '{ $1 = $1; print }'; }
own_stock() { timeout 300 "$(built "$BASE" stock)" "$@"; }

generated_case()
{
	ln -s "$PERF" perf
	PATH=$PWD:$PATH "$GENERATED" "$1"
}

suite()
{
	local nr

	# By name, 6.1 would run only the subtests that have that name too.
	nr=$("$PERF" test list 2>&1 | sed -n 's/^ *\([0-9]*\): Arm SPE decoder.*/\1/p')
	"$PERF" test "$nr" 2>&1 | tee log
	same "subtests that passed" "$(grep -cE '[0-9]\.[0-9]+: .*: Ok' log)" 6
}

# alike WANTED GOT: and not empty
alike()
{
	(($(wc -l <"$1") > 100)) || fail "$1 has next to nothing"
	diff "$1" "$2" >differences || fail "$(head differences)"
}

# agree STOCK PERF_ARGUMENT...: on stdout
agree()
{
	echo "perf ${*:2}"
	"$1" "${@:2}" >wanted
	"$PERF" "${@:2}" >got
	alike wanted got
}

as_own_stock()
{
	local form itrace fields=$COMMON,event,period,data_src

	for form in '' 'no_context cpu_wide' 'pc_last extended el1 pad=0'; do
		generate "$form"
		agree own_stock script
		agree own_stock report -D
		agree own_stock report --stdio -q --sort comm,cpu,dso,sym
		for itrace in i1i i7ib; do
			agree own_stock script --ns --itrace=$itrace -F $fields
		done
		# Here stock 7.3 has a period of 0.
		agree own_stock script --ns --itrace=bfmtaM -F ${fields/period/addr}
	done
}

# Stock 7.3 takes calls and returns for SIMD operations, which gives them a data source.
newer_features()
{
	generate metadata=2 all_features mixed
	# The bases pad thread IDs differently.
	stock script --ns --itrace=i1i -F $COMMON,event,period | squeeze >wanted
	"$PERF" script --ns --itrace=i1i -F $COMMON,event,period | squeeze >got
	alike wanted got
	if [ "$BASE" != 7.3 ]; then
		agree stock script --itrace=fmta -F event,ip,addr
		# The format of flags and branch stacks is each base's own.
		for perf in stock "$PERF"; do
			"$perf" script --itrace=i1il2 -F ip,brstack | sed -E 's,/([MP-])N?/(.)/./([0-9]+)/(\w*)\S*,/\1\2\3\4,g' |
				squeeze >"stacks-${perf##*/}"
			"$perf" script --itrace=i1i -F flags,addr | sed -E 's,/\S*|\(x?\),,g' |
				grep -E '^ *(call|return|jmp|jcc)' | squeeze >"flags-${perf##*/}"
		done
		alike stacks-stock stacks-perf
		alike flags-stock flags-perf
		return
	fi

	agree stock report -D
	agree stock script --ns --itrace=i1ibl2 -F $COMMON,event,flags,addr,brstack
	"$PERF" script --ns --itrace=b -F time | tr -d ' ' >branches
	stock script --ns --itrace=i1ifmtaM -F time,event,ip,addr,data_src | grep -vFf branches >wanted
	"$PERF" script --ns --itrace=i1ifmtaM -F time,event,ip,addr,data_src | grep -vFf branches >got
	alike wanted got
}

metadata_listing()
{
	generate metadata=2 mixed records=0
	stock report -D | grep '^  .* :' >wanted
	"$PERF" report -D | grep '^  .* :' | diff wanted -
	same MIDRs "$(grep -c ' MIDR ' wanted)" 4
}

# CPUs 1 and 3 are of a make whose data sources perf does not know, so none is a peer's.
each_cpu_has_its_midr()
{
	generate metadata=2 mixed
	same "CPUs with data from a peer" \
		"$("$PERF" script --itrace=M -F cpu,data_src | grep -i peer | cut -c 1-5 | sort -u | xargs)" \
		'[000] [002]'
}

stock_reads_injected()
{
	generate
	"$PERF" inject -i perf.data -o injected --itrace=i1i --strip
	stock script -i injected --ns -F pid,tid,cpu,time,weight,ins_lat,retire_lat,ip |
		squeeze >got
	alike truth got
}

cpu_option()
{
	generate fault=byte
	"$PERF" script --cpu 2 --itrace=i1ie -F cpu,ip >got
	same samples "$(grep -c '^\[' got)" "$(grep -cF '[002]' truth)"
	same "errors' CPUs" "$(grep -o 'cpu [0-9]*' got | sort -u)" 'cpu 2'
}

# Buffers this large are decoded ahead by a worker, if perf may run on two CPUs.
LARGE='records=40000 cpus=3 ring=6000 slice=1000 every=2999'

workers()
{
	local form alone

	(($(nproc) > 1)) || skip 'there is only one CPU'
	alone=(taskset -c "$(taskset -cp $$ | grep -oE '[0-9]+$')" "$PERF")
	for form in '' pipe 'pad=0 unknown=2' snapshot fault={byte,junk,cut_inside}; do
		generate "$LARGE $form"
		"$PERF" script --ns --itrace=i1i -F pid,tid,cpu,time,weight,ins_lat,retire_lat,ip | squeeze >got
		alike truth got
		"${alone[@]}" script --itrace=i1ie >wanted 2>&1
		"$PERF" script --itrace=i1ie >got 2>&1
		alike wanted got
		"${alone[@]}" data convert --to-csv - >wanted
		"$PERF" data convert --to-csv - >got
		alike wanted got
	done
}

race_free()
{
	(($(nproc) > 1)) || skip 'there is only one CPU'
	PERF=$(built "$(bases | tail -n 1)" tsan)
	generate "$LARGE pipe unknown=2 fault=byte"
	# ThreadSanitizer cannot start where addresses are very random.
	setarch -R "$PERF" data convert -i - --to-csv csv < <(cat perf.data) 2>err ||
		{ head -n 40 err; false; }
	lacks err Sanitizer
	same rows "$(wc -l <csv)" $(($(wc -l <truth) + 1))
}

full_disk()
{
	generate per_thread
	! "$PERF" inject -i perf.data --itrace=i1i -o - >/dev/full || fail "status 0"
	generate "$LARGE"
	! "$PERF" data convert -f --to-csv /dev/full 2>err || fail "status 0 for a table"
	has err 'No space left'
}

check_bases "the SPE decoder's properties hold" suite
while read -r name; do
	check_bases "SPE: ${name//_/ }" generated_case "$name"
done < <(sed -n 's/^case_\(.*\)()$/\1/p' "$GENERATED")
check_bases "clean SPE files give what the base's stock perf gives" as_own_stock
check_bases "newer SPE features give what stock 7.3 gives" newer_features
check_bases "-D lists SPE metadata as stock 7.3 does" metadata_listing
check_bases "each CPU's SPE data sources are read by its own MIDR" each_cpu_has_its_midr
check_bases "stock 7.3 reads injected SPE samples, with their latencies" stock_reads_injected
check_bases "--cpu picks SPE samples and errors" cpu_option
check_bases "SPE gives the same with workers as without" workers
check "ThreadSanitizer finds no race in SPE" race_free
check_bases "a full disk ends SPE decoding with an error" full_disk
