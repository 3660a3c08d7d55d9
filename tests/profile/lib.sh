# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of profiles share.

. "$(dirname "${BASH_SOURCE[0]}")/../cs-etm/lib.sh"

TRUTH=$TOP/tests/profile/truth.py
# shellcheck disable=SC2034
COMPILERS=(--to-bolt out --to-llvm out --to-autofdo out)
PATH=$PATH:/usr/share/perl5/Devel/NYTProf

# Each of LLVM's tools is named with its version, whatever else is installed.
perf2bolt() { /usr/lib/llvm-22/bin/perf2bolt "$@"; }
llvm-bolt() { /usr/lib/llvm-22/bin/llvm-bolt "$@"; }
llvm-profgen() { /usr/lib/llvm-22/bin/llvm-profgen "$@"; }
llvm-profdata() { /usr/lib/llvm-22/bin/llvm-profdata "$@"; }

# convert ARGUMENT...: stderr goes to ./err.
convert()
{
	timeout 120 "$PERF" data convert --symfs root "$@" 2>err </dev/null ||
		{ cat err >&2; fail "perf data convert $* failed"; }
}

# refuses REGEX ARGUMENT...
refuses()
{
	! timeout 120 "$PERF" data convert --symfs root "${@:2}" 2>err || fail "${*:2} was accepted"
	has err "$1"
}

# program NAME 'COMPILER OPTIONS': ./root/NAME and ./NAME.log, from tests/profile/app.c
program()
{
	local dir=$BUILD/programs/profile

	emulate "$dir" "$1" ../profile/app.c "$2"
	mkdir -p root
	cp "$dir/root/$1" root
	cp "$dir/$1".{log,out} .
}

# listing FILE | truth ...
listing() { "${CROSS}objdump" -d "$1"; }

# bases FILE: sets BASE_OF, by format, from what readelf says.
bases()
{
	local first code

	read -r first code < <(readelf -lW "$1" | awk '$1 == "LOAD" && !loads++ { first = $3 }
		$1 == "LOAD" && / E / && !codes++ { code = $3 } END { print first, code }')
	declare -gA BASE_OF=([bolt]=0 [llvm]=$((code & ~4095)) [autofdo]=$((first)))
}

# as_logged FILE LOG [BIAS]: each profile of FILE in ./out has the log's counts.
as_logged()
{
	local format

	listing "$1" | "$TRUTH" log "$2" "${3:-0}" >wanted
	has wanted '^B '
	bases "$1"
	for format in bolt llvm autofdo; do
		"$TRUTH" profile "out/${1##*/}.$format" "${BASE_OF[$format]}" >got
		same_file "$format counts of $1" got wanted
	done
}

# holds_lines FILE LINE...: and nothing else
holds_lines() { printf '%s\n' "${@:2}" >wanted; same_file "$1" "$1" wanted; }

# plant FILE <OPERATIONS: ./perf.data, of SPE in the static program root/FILE. See tests/spe/plant.c.
plant()
{
	{
		readelf -lW "root/$1" | awk -v name="/$1" '$1 == "LOAD" && / E / { print "code", name, $3, $5, $2 }'
		cat
	} | "$("$TOP/scripts/cc" spe-plant tests/spe/plant.c tools/perf/tests/arm-spe-encoder.c \
		"$TOP"/tools/perf/tests/auxtrace-writer*.c)" perf.data
}

# address FILE SYMBOL [OFFSET]
address() { printf '%x\n' $((0x$("${CROSS}nm" "$1" | awk -v name="$2" '$3 == name { print $1 }') + ${3:-0})); }

# recipe PAGE HEADING: run the commands under that heading of Documentation/PAGE.md. ./said has their output.
recipe()
{
	awk -v heading="### $2" '$0 == heading { found = 1 } inside && /^```/ { exit }
		inside { print } found && /^```sh/ { inside = 1 }' "$TOP/Documentation/$1.md" >commands
	has commands 'perf data convert'
	# shellcheck disable=SC1091
	. ./commands >said 2>&1
}
