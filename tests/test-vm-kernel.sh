#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Whole-system trace of Debian's kernels, as they boot by default, against the board's truth.
# shellcheck disable=SC2016 # a command or an assertion is expanded when it runs
. "$(dirname "$0")/board/lib.sh"

KEEP_KERNEL=1
# Over 9p, the copy of kcore would fill the ring with context switches.
RECORD='umount /proc/kallsyms; trap "cp -r /tmp/perf.data .; rm -r /tmp/perf.data" EXIT
	perf record -o /tmp/perf.data -e cs_etm// -m 8M,32M -a'
TRACING=/sys/kernel/tracing

prepare()
{
	mkdir bin
	"${CROSS}gcc" -O1 -Wall -Werror -o bin/filter "$TOP/tests/board/filter.c"
	find "$("$TOP/board/get-kernel" "$KERNEL")" -name 'binfmt_misc.ko*' -exec xz -dcf {} + >bin/late.ko
}

# kernel_files: ./files has vmlinux and the modules where Debian keeps them.
kernel_files()
{
	mkdir files
	ln -s "$("$TOP/board/get-symbols" "$KERNEL")"/* "$PWD/.debug" files
}

vmlinux() { find files/usr/lib/debug -name 'vmlinux*' -type f; }
script() { timeout 300 "$PERF" script -f "$@"; }

# compare [OPTION...]: sets what compare-kernel.py counts.
compare()
{
	script --itrace=be -F cpu,ip,addr,flags "$@" 2>messages |
		"$TOP/tests/board/compare-kernel.py" truth >counts 2>errors
	cat messages counts
	head -n 20 errors
	read -r _ cpus _ ran _ lost _ invented _ losses <counts
	echo "$BASE on $KERNEL/$MACHINE, scenario $number $*: $(<counts)" >>"$VM/figures"
	((cpus > 1 && ran > 1000000))
}

exact()
{
	compare "$@"
	same 'lost, invented and reported' "$lost $invented $losses" '0 0 0'
}

# only CAUSE [OPTION...]: little is lost, for that one cause, and nothing is invented.
only()
{
	compare "${@:2}"
	same invented "$invented" 0
	same 'other losses' "$(grep 'trace error' errors | grep -vE "$1")" ''
	((1000 * lost < ran && (losses > 0 || lost == 0)))
}

# nearly [OPTION...]: under a thousandth is lost or invented.
nearly()
{
	compare "$@"
	((1000 * (lost + invented) < ran))
}

# shows REGEX [OPTION...]: some branch has this symbol and file.
shows() { script --itrace=b -F ip,sym,dso "${@:2}" 2>/dev/null | grep -cE "$1"; }

# The TRBE driver refuses a kernel with KPTI, so only the other machine has it.
trampoline() { [ "$MACHINE" = trbe ] || shows 'tramp_exit \(\[kernel.trampoline' "$@"; }

# The second program takes the address of the first, so it takes the kernel's time to tell them apart.
bpf_programs()
{
	[ "$MACHINE" = trbe ] || { only 'Ambiguous code'; return; }
	only 'patched site'
	shows '_first \(bpf_prog_.*_first\)'
	shows '_second \(bpf_prog_.*_second\)'
}

same_on_threads()
{
	local sums threads

	for threads in 1 4; do
		printf '[cs-etm]\nthreads = %s\n' $threads >config
		sums+=$(PERF_CONFIG=config script --itrace=be -F cpu,ip,addr "$@" 2>&1 | cksum)$'\n'
	done
	same 'different outputs' "$(sort -u <<<"$sums" | grep -c .)" 1
}

stock_reads()
{
	HOME=$VM timeout 300 "$(built 7.3 stock)" script -f --itrace=i100000i -F ip,sym | grep -c . >/dev/null
}

scenarios()
{
	local key=/proc/sys/kernel/sched_schedstats list='ls -l / /proc/sys/kernel >/dev/null'
	local trace="mountpoint -q $TRACING || mount -t tracefs none $TRACING; cd $TRACING"

	scenario 'with kcore, all is exact, and the trampoline and each module have their names' \
		"$RECORD --kcore sh -c '$list'" succeeds exact stock_reads \
		trampoline 'shows "p9_client_rpc \(\[9pnet\]"' \
		kernel_files 'exact --vmlinux "$(vmlinux)"'
	scenario 'with vmlinux and the modules alone, nearly all is, and perf record has warned' \
		"$RECORD sh -c '$list'" succeeds 'says "only --kcore saves that"' kernel_files \
		'nearly --symfs files' 'grep "sites: [1-9][0-9]* inferred" messages' \
		'trampoline --symfs files' 'same_on_threads --symfs files'
	scenario 'a static key flips' \
		"$RECORD --kcore sh -c '$list; echo 1 >$key; $list'; echo 0 >$key" succeeds \
		'only "patched site"' same_on_threads
	scenario 'a static key flips and flips back, which vmlinux explains' \
		"$RECORD --kcore sh -c 'echo 1 >$key; $list; echo 0 >$key'" succeeds kernel_files \
		'only "patched site" --vmlinux "$(vmlinux)"'
	scenario 'BPF programs come and go' "$RECORD --kcore filter" succeeds bpf_programs
	scenario 'a module is loaded, and only its init code is lost' \
		"$RECORD --kcore sh -c '/board/insmod ../../bin/late.ko; mount -t binfmt_misc none /var/tmp'
		 umount /var/tmp; /board/rmmod binfmt_misc" \
		succeeds 'only "a module|patched site"' 'shows "bm_fill_super \(\[binfmt_misc\]"'
	scenario 'ftrace and a kprobe are switched on' \
		"($trace; echo 'vfs_*' >set_ftrace_filter; echo 'p:probe do_sys_openat2+12' >kprobe_events)
		 $RECORD --kcore sh -c '$list; cd $TRACING; echo function >current_tracer
			echo 1 >events/kprobes/enable; $list'
		 ($trace; echo nop >current_tracer; echo 0 >events/kprobes/enable; : >kprobe_events)" \
		succeeds 'only "patched site"' 'shows "ftrace_caller "' 'shows "kprobe_(dispatcher|trace_func) "'
}

on_boards kernel prepare scenarios --truth truth --cpus 4
