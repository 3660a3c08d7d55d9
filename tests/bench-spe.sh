# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The rows of tests/bench for SPE decoding.

# 100 MB of 64-byte records from 8 CPUs, copied in rings of 1 MB
SPE_RECORDS=1562500

spe_recording()
{
	"$PERF" test -w arm_spe_generate perf.data \
		"records=$SPE_RECORDS cpus=8 threads=16 ring=16384 slice=1000 metadata=2" truth >/dev/null
	awk '{ print $NF }' truth | cksum >truth.sum
	rm truth
}

spe_decode()
{
	input spe_recording
	"$PERF" script --itrace=i1i -F ip | tr -d ' ' | cksum | cmp - truth.sum
	versus 2 script --itrace=e
}

spe_command()
{
	input spe_recording
	versus "$@"
}

spe_hotspots()
{
	input spe_recording
	race 20 1 "$PERF" data convert --to-hotspots "$SCRATCH/injected" -- 1 "$STOCK" mem report --stdio
}

spe_rows()
{
	input spe_recording
	per_second 3 "wc -l" data convert --to-csv "$SCRATCH/injected"
}

spe_two_cores()
{
	input spe_recording
	race '' 2 "$PERF" "$@" -- 1 "$PERF" "$@"
}

row spe-decode 'script e, 100 MB of SPE; stock' spe_decode
row spe-script 'script i1i, 100 MB of SPE; stock' spe_command 5 script --itrace=i1i
row spe-report 'report, 100 MB of SPE; stock' spe_command 3 report --stdio
row spe-mem 'mem report by level and TLB, 100 MB of SPE; stock' \
	spe_command 3 report --stdio --mem-mode --sort mem,tlb,sym
row spe-mem-all 'mem report by all its keys, 100 MB of SPE; stock' \
	spe_command 3 report --stdio --mem-mode
row spe-hotspots 'data convert --to-hotspots, 100 MB / mem report' spe_hotspots
row spe-csv 'data convert --to-csv, 100 MB: time; rows' spe_rows
row spe-inject 'inject i1i, 100 MB of SPE; stock' \
	spe_command 1 inject -i perf.data -o "$SCRATCH/injected" --itrace=i1i
row spe-csv-2 'data convert --to-csv, 100 MB: two cores; one' \
	spe_two_cores data convert --to-csv "$SCRATCH/injected"
row spe-script-2 'script i1i, 100 MB of SPE: two cores; one' spe_two_cores script --itrace=i1i
