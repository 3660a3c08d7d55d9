# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Short views of a generated recording, for the scenarios in ../cs_etm. A place
# is written SYMBOL:N, for the symbol's instruction N, counted from 0.

perf() { command timeout 60 perf "$1" --symfs root "${@:2}"; }

# Each SYMBOL+0xOFFSET becomes a place, and each error event <its cause>.
places()
{
	awk '
	BEGIN {
		split("overflow data bad-packet bad-frame no-sync no-code build-id ambiguous " \
		      "mismatch no-path unsupported collision cut-record no-thread " \
		      "trampoline bpf module patched", causes)
	}
	/instruction trace error/ {
		match($0, / code [0-9]+/)
		print "<" causes[substr($0, RSTART + 6, RLENGTH - 6) + 0] ">"
		next
	}
	{
		gsub(/[0-9a-f]+ \[unknown\]/, "?")
		while (match($0, /([0-9a-f]+ )?[A-Za-z_][A-Za-z_0-9]*\+0x[0-9a-f]+/)) {
			before = substr($0, 1, RSTART - 1)
			after = substr($0, RSTART + RLENGTH)
			n = split(substr($0, RSTART, RLENGTH), part, / |\+0x/)
			offset = 0
			for (i = 1; i <= length(part[n]); i++)
				offset = 16 * offset + index("123456789abcdef", substr(part[n], i, 1))
			$0 = before part[n - 1] ":" offset / 4 after
		}
		print
	}'
}

# Join consecutive places into SYMBOL:FIRST-LAST, and repeats into WORD*TIMES.
shorten()
{
	awk -F : '
	function flush() {
		if (name != "")
			print name ":" first (last != first ? "-" last : "")
		name = ""
	}
	{ gsub(/^ +| +$/, ""); gsub(/ +/, "/") }
	NF == 2 && $1 == name && $2 == last + 1 { last = $2; next }
	{ flush() }
	NF == 2 { name = $1; first = last = $2; next }
	{ print }
	END { flush() }' | uniq -c | awk '{ print $2 ($1 > 1 ? "*" $1 : "") }'
}

# insns [FIELD [OPTION...]]: every instruction and error, in order, each place
# as VALUE/PLACE if a field is given. A run without error events must have the
# same samples, and a summary on stderr if and only if there were errors.
insns()
{
	local options=(-F "${1:+$1,}ip,sym,symoff" "${@:2}")

	perf script --itrace=i1ie "${options[@]}" >with-errors 2>with-errors.err ||
		{ cat with-errors.err >&2; return 1; }
	perf script --itrace=i1i "${options[@]}" >plain 2>summary || { cat summary >&2; return 1; }
	places <with-errors | shorten

	sed '/trace error/d' with-errors | cmp -s - plain || echo '(samples differ without e)'
	if grep -q 'trace error' with-errors; then
		[ "$(grep -c 'trace was lost' summary)" = 1 ] || echo '(no single summary)'
	else
		cat summary >&2
	fi
}

# For when the place of an error among the samples is the decoder's choice
only_insns() { insns "$@" | sed '/^</d'; }
errors() { perf script "--itrace=i1ie${1:-}" -F ip 2>/dev/null | places | sed -n '/^</p'; }

# branches [ITRACE [OPTION...]]: KIND FROM => TO,
branches()
{
	perf script "--itrace=${1:-b}" -F flags,ip,sym,symoff,addr "${@:2}" | places |
		sed -E 's/(tr strt|tr end) +jmp/\1/; s/^ *(.*[a-z]) +([^ ]+) +=> +([^ ]+) *$/\1 \2 => \3,/'
}

# stacks [ITRACE [OPTION...]]: the call chains in turn, as LEAF<CALLER<...
stacks()
{
	perf script "--itrace=${1:-i1ig}" --no-inline -F ip,sym "${@:2}" |
		awk 'NF { chain = chain (chain ? "<" : "") $2; next } chain { print chain; chain = "" }' |
		uniq
}

# brstack ITRACE [OPTION...]: the last sample's entries, newest first: FROM>TO/TYPE/CYCLES
brstack()
{
	perf script "--itrace=$1" -F brstacksym "${@:2}" | tail -n 1 | tr ' ' '\n' | places |
		awk -F / 'NF { print $1 ">" $2 "/" $7 "/" $6 }'
}

# with_kcore VERSION ADDRESS WORD: make the recording one of perf record --kcore. The
# copy is vmlinux, and the file of changes has another word at that address.
with_kcore()
{
	local number bit

	mv perf.data data
	mkdir -p perf.data/kcore_dir
	mv data perf.data
	cp root/vmlinux perf.data/kcore_dir/kcore
	touch perf.data/kcore_dir/{kallsyms,modules}
	for number in 0x45474e4148434b "$1" 0x100000001 "$2" 4 0 "$3"; do
		for ((bit = 0; bit < 64; bit += 8)); do
			printf %b "$(printf '\\x%02x' $((number >> bit & 255)))"
		done
	done >perf.data/kcore_dir/changes
}
