#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Trace from boards, and from Arm's validation models, against trc_pkt_lister.
. "$(dirname "$0")/cs-etm/lib.sh"

LISTER=$("$TOP/scripts/get-opencsd" lister) || exit
SNAPSHOTS=$(dirname "$LISTER")/decoder/tests
WRAP=$TOP/scripts/wrap-capture.py
WRAPPED=$(mktemp -d "$BUILD/captures.XXXXXX")
trap 'rm -rf "$WRAPPED"' EXIT

# wrapped CAPTURE BUFFER [REGISTER=VALUE]: link its perf.data and root here,
# and the lister's instructions for each CPU as ./wanted.
wrapped()
{
	local dir=$WRAPPED/$1-$2${3:-}

	if [ ! -e "$dir/wanted" ]; then
		"$WRAP" "$1" "$dir" --buffer "$2" --set "${3:-}" |
			sed -E 's/CPU ([0-9]+):.* id=(\w+).*/\1 \2/' |
			xargs printf '%d %d\n' >cpus
		"$LISTER" -ss_dir "$dir/snapshot" -src_name "$2" -decode_only -logstdout |
			"$RUNS" lister |
			awk 'NR == FNR { cpu[$2] = $1; next } { $1 = cpu[$1] + 0; print }' cpus - |
			sort -s -n -k 1,1 >wanted
		mv wanted "$dir"
	fi
	cp -rs "$dir"/{perf.data,root,wanted} .
}

decode()
{
	perf script -v --itrace=i1i -F cpu,ip | "$RUNS" key | sort -s -n -k 1,1 >got
}

# The lister takes zeros for instructions. Only what it decodes from those on may be missing here.
as_listed()
{
	local address

	diff got wanted >differences && return
	lacks differences '^<'
	awk '/^[0-9]/ { getline; print $3 }' differences | sort -u | while read -r address; do
		has <("${CROSS}objdump" -Dz --start-address="0x$address" \
			--stop-address="$(printf %#x $((0x$address + 4)))" root/vmlinux) udf
	done
}

# Every buffer of a capture decodes as the lister decodes it.
matches()
{
	local capture=$1 decoder=$2 buffer

	config "decoder=$decoder"
	for buffer in $("$WRAP" "$capture"); do
		mkdir "$buffer"
		(cd "$buffer" || exit; wrapped "$capture" "$buffer"; decode; as_listed)
		if [ "$decoder" = native ]; then
			has "$buffer/err" 'CPU [0-9]+: native decoder'
			lacks "$buffer/err" 'OpenCSD decoder'
		else
			has "$buffer/err" 'CPU [0-9]+: OpenCSD decoder: .'
		fi
	done
	[ -z "${3:-}" ] || same instructions "$(count ./*/wanted)" "$3"
}

default_is_native()
{
	wrapped juno_r1_1 ETB_0
	decode
	has err 'CPU 0: native decoder'
	lacks err 'OpenCSD decoder'
}

kernel_without_context_ids()
{
	wrapped juno_r1_1 ETB_0 configr=0x1
	decode
	as_listed
}

# The lister shows each N atom on an unconditional branch as it is, and finds 1383.
contradictions()
{
	local found

	wrapped juno_r1_1 ETB_0
	perf script --itrace=e >errors
	found=$(grep -c 'code 9: Not-taken atom' errors)
	decode
	as_listed
	holds "$found <= 1383 && $found + $(grep -c '^>' differences) >= 1383"
}

# T32 has no fixed size, so runs of it do not compare.
old_protocol()
{
	wrapped "$1" "$("$WRAP" "$1")"
	decode
	has err 'CPU [0-9]+: OpenCSD decoder: .'
	lacks err 'native decoder'
	same instructions "$(count got)" "$(count wanted)"
	perf report -D >dump
	has dump "CoreSight ($2) Trace data"
}

while read -r capture instructions; do
	check_bases "$capture: the native decoder gives the lister's $instructions instructions" \
		matches "$capture" native "$instructions"
done <<'END'
juno_r1_1 40246
juno-ret-stck 241846
juno-uname-002 31566
bugfix-exact-match 7581461
END

for dir in "$SNAPSHOTS"/snapshots-ete/*/; do
	capture=$(basename "$dir")
	if [ "$capture" = ete_ip ]; then
		check_bases "$capture: A32 in the midst of A64 goes to OpenCSD" matches "$capture" auto
	else
		check_bases "$capture: the native decoder gives the lister's instructions" \
			matches "$capture" native
	fi
done

check_bases 'juno-ret-stck: so does OpenCSD, when it is chosen' matches juno-ret-stck opencsd
check_bases 'the native decoder is the default' default_is_native
check_bases 'kernel trace decodes without context IDs' kernel_without_context_ids
check_bases 'the contradictions of juno_r1_1 are reported' contradictions
check_bases 'TC2: ETMv3 and PTM in one buffer decode' old_protocol TC2 'ETMV3|PTM'
check_bases 'Snowball: PTM decodes' old_protocol Snowball PTM
check_bases 'tc2-ptm-rstk-t32: PTM with A32 and T32 decodes' old_protocol tc2-ptm-rstk-t32 PTM
