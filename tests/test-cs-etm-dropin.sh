#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Where stock 7.3 is right, we print what it prints. These differences are meant:
#   an indirect BR is a jump, not a return;
#   a buffer ends with a 'tr end' sample;
#   with l, the sample that ends a stretch has the period 1, and the count goes on;
#   branch stack entries have a type and cycles, and so perf report adds statistics.
. "$(dirname "$0")/cs-etm/lib.sh"

# Stock is right about one buffer without timestamps.
recording()
{
	programs
	generate "${1:-}" "exec /app; log app.log; ${SKIP:-} run 40050"
}

# The program then makes no system call while it is traced, so its trace is one stretch.
ONE_STRETCH='skip 6000;'

# With l, the last sample of stock's ends the stretch.
last_period() { sed -E "${SKIP:+\$s/ [0-9]+ instructions/ 1 instructions/}"; }

# Take the meant differences out, and those between the bases' formats. 6.1 has
# no symbols for the PLT of a static program.
level()
{
	sed -E '/insn: .0 0[0-3] 1f d6/ s/ return / jmp /; s/tr strt jmp/tr strt/
		s/ (_init|\w+@plt)\+\w+/ PLT/g; s/ \(/(/g; s/:HG:/:/
		/\[\.\] (_init|\w+@plt)( |$)/d
		s,(/[-MP]/[-X]/[-A]/0)/[^ ]*,\1,g' | awk 'NF { $1 = $1; print }'
}

same_as_stock()
{
	perf "$@" | level >got
	if [[ $(tail -n 1 got) =~ 'tr end'|'=> 0 [unknown]' ]] && ! cmp -s got wanted; then
		sed -i '$d' got
	fi
	same_file "perf $*" got wanted
}

# compare COMMAND ARGUMENT...
compare()
{
	stock "$1" --symfs root "${@:2}" 2>stock.err | level | last_period >wanted
	holds "$(wc -l <wanted) > 10"
	with_both same_as_stock "$@"
}

COMMON=comm,pid,tid,cpu,period,event,ip,sym,symoff,dso,insn,insnlen

script() { recording "${3:-}"; compare script "--itrace=$1" -F "$COMMON$2"; }
for itrace in i1i i100i i1000iZ; do
	check_bases "script --itrace=$itrace" script $itrace ''
done

# Stock always counts instructions. test-cs-etm-itrace.sh has the periods of trace with time.
no_time() { script "$1" ''; has err 'has no time, so the --itrace period counts instructions'; }
for itrace in i100ns i100t; do
	check_bases "on trace without time, --itrace=$itrace counts instructions, and says so" no_time $itrace
done
for itrace in i1000il i100il8; do
	SKIP=$ONE_STRETCH check_bases "script --itrace=$itrace" script $itrace ,brstack
done

periodic()
{
	recording
	stock script --symfs root --itrace=i100i -F period,ip | level >wanted
	perf script --itrace=i100il -F period,ip | level >all
	has all '^1 '
	grep -v '^1 ' all >got
	same_file 'periodic samples' got wanted
}
check_bases 'over many stretches, l moves none of the periodic samples' periodic
for itrace in b c; do
	check_bases "script --itrace=$itrace" script $itrace ,addr,flags
done

returns()
{
	recording
	stock script --symfs root --itrace=r -F "$COMMON,addr,flags" | level | grep -v ': jmp ' >wanted
	with_both same_as_stock script --itrace=r -F "$COMMON,addr,flags"
}
check_bases 'script --itrace=r' returns
check_bases 'script --itrace=b, per-thread with ETE' script b ,addr,flags \
	'record per-thread; unit 0 ete'

defaults() { recording; compare script "$@"; }
check_bases 'script with no options' defaults
check_bases 'script --itrace=bi100i, with the usual fields' defaults --itrace=bi100i

report()
{
	recording
	stock report --symfs root --stdio -q "$@" | sed '/^#$/d' | level | sort >wanted
	perf report --stdio -q "$@" | sed '/^# Branch Statistics/,$d; /^#$/d' | level | sort >got
	holds "$(wc -l <wanted) > 10"
	same_file "perf report $*" got wanted
}
check_bases 'report --itrace=i100i' report --itrace=i100i -n --sort comm,dso,sym
SKIP=$ONE_STRETCH check_bases 'report --itrace=i100il, by branch' \
	report --itrace=i100il -b -F sample,symbol_from,symbol_to

# Stock reads what we write, and finds in it what it finds in its own.
inject()
{
	local fields=(-F "tid,cpu,period,event,ip,brstack")

	programs
	generate "exec /app as=$PWD/root/app; log app.log; $SKIP run 40050"
	stock inject --itrace=i1000il64 --strip -i perf.data -o theirs
	"$PERF" inject --itrace=i1000il64 --strip -i perf.data -o ours
	stock script -i theirs "${fields[@]}" | level | last_period >wanted
	stock script -i ours "${fields[@]}" | level >got
	same_file samples got wanted
	stock script -i ours >got
	has got malloc
}
SKIP=$ONE_STRETCH check_bases 'inject --itrace=i1000il64 --strip' inject

# Stock takes EL1 for the host if the thread is in the context ID alone.
kernel()
{
	"$TOP/scripts/wrap-capture.py" juno-ret-stck . --set configr=0x1041 >/dev/null
	stock script --symfs root --itrace=i10i -F "$COMMON" 2>stock.err | level |
		sort -s -k 3,3 >wanted
	perf script --itrace=i10i -F "$COMMON" | level | sort -s -k 3,3 >got
	same_file samples got wanted
}
check_bases 'kernel trace from a board' kernel
