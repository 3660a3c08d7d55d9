#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Seeded random recordings, damaged and hostile ones, and the sanitizers.
. "$(dirname "$0")/cs-etm/lib.sh"

DAMAGE=$TOP/tests/cs-etm/damage.py
SEEDS=${SEEDS:-$((${EXHAUSTIVE:-0} ? 200 : 12))}
SANITIZED=$(bases | tail -n 1)
# Leaks at exit are perf's habit.
export ASAN_OPTIONS=detect_leaks=0:exitcode=99:allocator_may_return_null=1:max_allocation_size_mb=1024

maybe() { ((RANDOM % 2)) || echo -n " $*"; }
one_of() { shift $((RANDOM % $#)); echo -n " $1"; }

# random_recording SEED INSTRUCTIONS: any unit, any form of file, split anywhere.
random_recording()
{
	local left size

	RANDOM=$1
	echo -n "seed $1; record batch=$((1 + RANDOM % 4))"
	maybe per-thread
	one_of '' '' compress=1 compress=2 no-index hw-id=0 header=1
	echo -n "; units sync=$((64 << RANDOM % 8))"
	maybe "ts=$((1 + RANDOM % 500))"
	maybe "cc=$((4 + RANDOM % 100))"
	one_of '' rs bb
	# OpenCSD cannot decode Q elements that are speculative.
	one_of '' q "spec=$((1 + RANDOM % 32))"
	one_of '' no-cid el2
	echo -n '; unit 0-2'
	one_of '' sink=0 ete 'ete source' 'ete framed sink=0 source'
	echo '; exec /app; log app.log'
	for ((left = $2; left > 0; left -= size)); do
		size=$((1 + RANDOM % (1 << RANDOM % 15)))
		echo -n "run $((size < left ? size : left));"
		one_of irq restart "stop; cpu $((RANDOM % 3))"
		echo
	done
}

decodes_exactly()
{
	executed >got
	same_file "seed $seed" got wanted
	quiet
}

properties()
{
	local seed

	programs
	part 1 60000 >wanted
	for ((seed = $1; seed < $1 + $2; seed++)); do
		random_recording "$seed" 60000 >scenario
		"$GENERATE" perf.data <scenario
		with_both decodes_exactly >decoder
	done
}
check_bases 'any unit, split into buffers anywhere, decodes to the same run' properties 1 "$SEEDS"

# survives ARGUMENT...: perf may refuse, with a message, but nothing worse.
survives()
{
	local status=0

	timeout 30 "$PERF" "$@" --symfs root >out 2>err || status=$?
	lacks err 'Sanitizer|(cs-etm|auxtrace)[^ ]* runtime error'
	case $status in
	0) ;;
	99|124|13[2-9]) fail "perf $* ended with status $status" ;;
	*) has err . ;;
	esac
	return 0
}

small_recording()
{
	programs
	generate "${1:-unit 0-1 ts rs cc=9 sink=0; unit 2 ete ts source spec=8}" \
		'exec /app; log app.log' "$(slices 1500 0 1 2 | sed 6q)"
	mv perf.data good.data
}

damaged()
{
	local seed

	small_recording
	for ((seed = 1; seed <= 5 * SEEDS; seed++)); do
		echo "seed $seed"
		"$DAMAGE" good.data perf.data seed $seed
		config "decoder=$( ((seed % 4)) && echo auto || echo opencsd)"
		survives script --itrace=bei10igl
		((seed % 6)) || survives report -D
	done
}

with_asan()
{
	PERF=$(built "$SANITIZED" asan)
	"$@"
}

real_capture()
{
	"$TOP/scripts/wrap-capture.py" juno-ret-stck . >/dev/null
	survives script --itrace=bei100igl
	has out branches
}

scenarios()
{
	ln -s "$PERF" perf
	PATH=$PWD:$PATH SCENARIO=$1 "$TOP/tools/perf/tests/shell/test_cs_etm_scenarios.sh" |
		sed '/^Ok: /d'
}

# On all of perf, ASan also turns on REFCNT_CHECKING, which traps the use of a reference that was put.
profiles()
{
	local convert=(data convert --to-bolt made --to-llvm made --to-autofdo made)

	small_recording
	survives "${convert[@]}" --to-folded - --to-lcov out.info -i good.data -i good.data
	has out '^app;'
	survives inject --itrace=bi10il -i good.data -o perf.data
	survives report --stdio -i good.data
	has out instructions
	"$PERF" test -w arm_spe_generate perf.data metadata=2 truth >/dev/null
	survives script --itrace=i1iblM
	has out instructions
	survives "${convert[@]}"
	has err '^app +[1-9]'
}

check 'ASan: random recordings decode exactly' with_asan properties 1000 $((SEEDS / 3))
check 'ASan: damaged recordings never crash or hang' with_asan damaged
check 'ASan: profiles, inject, report and SPE' with_asan profiles
check 'ASan: trace from a board' with_asan real_capture
check 'ASan: scenarios of changing code, and of bad trace' with_asan scenarios \
	"$( ((${EXHAUSTIVE:-0})) && echo . || echo 'within|patched|32-bit|costs|cuts')"

# refused RECORD WORD VALUE REGEX
refused()
{
	small_recording 'record header=1; unit 0-2 sink=0'
	"$DAMAGE" good.data perf.data "$1" "$2" "$3"
	! (ulimit -v 1000000; timeout 10 "$PERF" script --symfs root >out 2>err) || fail accepted
	has err "$4"
}

# The words of the metadata: 2 version, 3 count, then 5 magic, 6 CPU, 7 count, 9 trace ID.
check_bases 'a newer header is refused by its number' refused info 2 77 'version.* 77'
check_bases 'a huge count of CPUs is refused' refused info 3 0x8ffffffff 'CPU'
check_bases 'an unknown magic is refused' refused info 5 0x6060606060606060 '6060606060606060'
check_bases 'a huge CPU number is refused' refused info 6 0x7ffffff0 'CPU.* 2147483632'
check_bases 'a huge count of parameters is refused' refused info 7 0xfffffffffffffff0 'CoreSight|CS ETM'
check_bases 'a trace ID that two sources have is refused' refused info 9 2 '[Tt]race ID'
check_bases 'an invalid trace ID is refused' refused info 9 0x70 '[Tt]race ID'

full_disk()
{
	programs
	generate 'exec /app; log app.log; run'
	! "$PERF" script --symfs root --itrace=b >/dev/full 2>err || fail 'script succeeded'
	has err .
	! "$PERF" inject --symfs root --itrace=b -i perf.data -o - >/dev/full 2>err ||
		fail 'inject to a pipe succeeded'
	has err .
	! (trap '' XFSZ; ulimit -f 100; "$PERF" inject --symfs root --itrace=b -i perf.data -o out) \
		2>err || fail 'inject to a file succeeded'
	has err .
}
check_bases 'a full disk ends in an error status' full_disk

# seconds_for SETUP RECORDS: each AUX record comes with a new mapping.
seconds_for()
{
	generate "$1" 'elf /app 0x400000; main: nop; b main' 'exec /app' "$(
		awk -v n="$2" 'BEGIN { for (i = 0; i < n; i++)
			print "cpu", i % 4, (i % 10 ? "" : "; mmap /app bias=" 4096 * (i + 1)),
			      "; sync main; timestamp; atoms EE; stop" }')"
	same samples "$(perf script --itrace=i4i -F ip | wc -l)" "$2"
	cpu_seconds perf script --itrace=i4i -F ip
}

linear()
{
	local few many

	few=$(seconds_for "$1" 4000)
	many=$(seconds_for "$1" 40000)
	holds "$many < 20 * $few"
}
check_bases 'ten times the AUX records take about ten times the time' linear 'unit 0-3 ts'
check_bases 'the same, per-thread' linear 'record per-thread batch=3; unit 0-3 ete'

# Each atom walks 50,000 instructions.
no_branch()
{
	generate 'elf /app 0x400000; main: nop 50000; b main' 'exec /app' \
		'sync main; atoms E times=160000'
	timeout 20 "$PERF" script --symfs root --itrace=i1000000000i -F period >out
	same samples "$(wc -l <out)" 8
}
check_bases 'a long run of code without a branch is read once' no_branch

endless_code()
{
	generate 'elf /app 0x400000; main: nop 4000000; b main' 'exec /app' \
		"$(printf 'sync main+%d; atoms EE\n' $(seq 0 4 800))"
	timeout 20 "$PERF" script --symfs root --itrace=e >out 2>err
	has out 'trace error'
}
check_bases 'one that is too long to be a program is reported, quickly' endless_code
