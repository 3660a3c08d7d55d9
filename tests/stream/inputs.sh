# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Long recordings, for tests/test-stream.sh and tests/bench-stream.sh. Each function takes a
# count and directives for the machine, and writes perf.data and root/.

# long COUNT MACHINE 'awk statement for each i' [LAST]: every run of work is four instructions.
long()
{
	{
		echo "$2; elf /app 0x400000; main: bl work; b main; work: nop; ret; exec /app"
		awk -v work='sync main; timestamp; atoms EE; address main+4; atoms E; timestamp' \
		    "BEGIN { for (i = 0; i < $1; i++) { $3 } }"
		echo "${4:-}"
	} | if [[ $2 = *' ts'* ]]; then cat; else sed 's/; timestamp//g'; fi |
		"$PERF" test -w cs_etm_generate perf.data
}

# Ordinary samples, while CPU 1 is traced and stays quiet until the end
samples()
{
	long "$1" "record cycles; ${2:-unit 0-1 ts raw}" '
		if (!i) print "fork 101; cpu 1; thread 101; " work "; cpu 0; thread 100"
		print "sample main"
		if (i % 1000 == 999) print work "; stop"' 'cpu 1; stop'
}

switches()
{
	long "$1" "record batch=100; ${2:-unit 0-1 ts raw}" '
		print "cpu " i % 2 "; start; in; " work "; out; stop"'
}

processes()
{
	long "$1" "record batch=100; ${2:-unit 0 ts raw}" '
		print "thread 100; fork " 1000 + i "; thread " 1000 + i "; exec /app"
		print "start; in; " work "; out; stop; exit"'
}

# A W^X JIT: the trace of one AUX record keeps going into memory that is mapped again and again.
remaps()
{
	long "$1" "${2:-unit 0 raw}; elf /jit 0x800000; jit: ret" '
		print "mmap /jit as=//anon; sync jit; atoms E; " work'
}

# Each process is the child of the last, and maps a library of its own over that one's.
forks()
{
	long "$1" "record batch=100; ${2:-unit 0 ts raw}; elf /lib 0x800000; lib: ret" '
		print "fork " 1000 + i "; thread " 1000 + i "; mmap /lib; " work "; stop"'
}
