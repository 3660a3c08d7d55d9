#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The default build can take the place of Debian's perf.
. "$(dirname "$0")/cs-etm/lib.sh"

# options PERF STATE: the macros of its build options that are on, or OFF
options() { "$1" version --build-options | awk -v state="$2" '$3 == state { print $NF }' | sort -u; }

build_options()
{
	options /usr/bin/perf on >debian
	options "$PERF" on >ours
	options "$PERF" OFF >off
	holds "$(comm -12 debian ours | wc -l) >= 10"
	# A newer base has dropped some of them altogether.
	same "off, but on in Debian's" "$(comm -12 debian off | xargs)" ''
	has ours HAVE_DEBUGINFOD_SUPPORT
}
check_bases "each build option of Debian's linux-perf is on, and debuginfod" build_options

vendor_events()
{
	local event=inst_retired.any

	[ "$(uname -m)" != aarch64 ] || event=l1d_cache_refill_inner
	grep -qF "$event" "$PERF"
}
check_bases 'the vendor event tables are built in' vendor_events

helpers()
{
	PATH=$(dirname "$PERF"):$PATH
	generate 'elf /app 0x400000 build-id=1; main: nop; ret' 'build-id /app 1; exec /app; sync main; atoms E'
	command perf buildid-cache --add root/app
	command perf archive
	tar -tf perf.data.tar.* >archived
	has archived '/app/0*1[0-9a-f]*/elf$'
	command perf help arm-coresight >page
	has page cs-etm.threads
	command perf script -l >scripts
	has scripts export-to-sqlite
}
check_bases 'perf archive, help and script -l work from the build folder' helpers

disassembles()
{
	[ "$BASE" != 6.1 ] || { ! "$PERF" script --insn-trace=disasm; return; }
	programs
	generate 'exec /app; log app.log; run 3000'
	perf script --insn-trace=disasm | awk '$7 ~ /^(bl|ret|adrp|ldp)$/ { print $4, $7 }' | sort -u >got
	"${CROSS}objdump" -d root/app | awk '{ sub(":", "", $1); print $1, $3 }' | sort -u >listed
	holds "$(wc -l <got) > 50"
	same 'unlike objdump' "$(comm -23 got listed)" ''
}
check_bases '--insn-trace=disasm names the instructions, where the base has it' disassembles

# Mangled names, and what each is called in a stack. The short forms are those of c++filt -p.
NAMES=(_Z6handlePKc _ZNK2ns3Box3getEii _Z3maxIiET_S0_S0_ _ZN3FooclEv _ZN12_GLOBAL__N_14workEv
       _ZltIiEbRK3BoxIT_ES4_ _ZZ4mainENKUliE_clEi _Z4loopi.cold _Z4takePFviE _ZNK3FoocvbEv
       f i Pi operators)

calls_each()
{
	generate "elf /app 0x400000; main: $(printf 'bl %s; ' "$@") ret; $(printf '%s: bl leaf; ret; ' "$@")" \
		'leaf: nop; ret' 'exec /app; sync main' "$(
		at=0
		for name; do
			echo "atoms EEE; address $name+4; atoms E; address main+$((at += 4))"
		done)"
}

short_names()
{
	local name

	calls_each "${NAMES[@]}"
	c++filt -p "${NAMES[@]}" | sort >wanted
	"$PERF" data convert --symfs root --to-folded - | sed -nE 's/^app;main;(.*);leaf 2$/\1/p' | sort >got
	same_file names got wanted

	while read -r name; do
		same "calls under $name" "$(perf script --call-trace --graph-function "$name" | grep -c leaf)" 1
	done <wanted
}
check_bases 'C++ names are short in stacks and match --graph-function; C names stay' short_names

rust_names()
{
	calls_each _ZN4core3fmt5write17h5a1c39f0e27b5a1cE
	perf script --itrace=i1i -F ip,sym >out
	has out ' core::fmt::write$'
}
check_bases 'Rust names are demangled' rust_names
