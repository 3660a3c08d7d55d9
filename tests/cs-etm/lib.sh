# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests of CoreSight decoding and the benchmark share.

. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

GENERATE=$TOP/scripts/cs-etm-generate
RUNS=$("$TOP/scripts/cc" runs tests/cs-etm/runs.c) || exit

# config KEY=VALUE...: perf's [cs-etm] section, for this test alone.
config() { printf '%s\n' '[cs-etm]' "$@" >"$HOME/.perfconfig"; }

# perf COMMAND ARGUMENT...: on ./perf.data and ./root. stderr goes to ./err.
perf()
{
	local command=$1

	shift
	timeout 120 "$PERF" "$command" --symfs root "$@" 2>err ||
		{ cat err >&2; fail "perf $command $* failed"; }
}

# same_file WHAT GOT WANTED
same_file()
{
	cmp -s "$2" "$3" && return
	diff "$2" "$3" | head -n 12 >&2 || true
	fail "$1: $2 (<) is not $3 (>)"
}

quiet() { lacks err .; }

CROSS=aarch64-linux-gnu-
[ "$(uname -m)" != aarch64 ] || CROSS=
SYSROOT=${CROSS:+/usr/aarch64-linux-gnu}

# emulate DIR NAME SOURCE 'COMPILER OPTIONS' [ARGUMENT]: build DIR/root/NAME, and
# run it. DIR/NAME.log lists what it executed, and DIR/NAME.out is its output.
emulate()
{
	local dir=$1 name=$2 source=$TOP/tests/cs-etm/$3 step=-one-insn-per-tb

	[ ! "$dir/$name.log" -nt "$source" ] || return 0
	qemu-aarch64 -h | grep -q -e $step || step=-singlestep
	mkdir -p "$dir/root"
	# shellcheck disable=SC2086
	"${CROSS}gcc" -D_GNU_SOURCE -g $4 -o "$dir/root/$name" "$source" || return
	(
		set -o pipefail
		env -i "$(command -v qemu-aarch64)" -cpu neoverse-n1 -L "$SYSROOT/" $step \
			-d exec,nochain -D /dev/fd/3 "$dir/root/$name" "${@:5}" 3>&1 >"$dir/$name.out" |
			"$RUNS" qemu >"$dir/$name.new"
	) && mv "$dir/$name.new" "$dir/$name.log"
}

# programs: link ./root/NAME and ./NAME.log here, for three real runs. /app and
# /other are static, at the same addresses. /stacks needs `stacks_maps`.
programs()
{
	local dir=$BUILD/programs

	{
		flock 9
		emulate "$dir" app workload.c '-O2 -static'
		emulate "$dir" other workload.c '-Os -static'
		emulate "$dir" stacks stacks.c '-O2 -pie -fPIE'
	} 9>"$dir.lock"
	cp -rs "$dir"/{root,*.log,*.out} .
}

# stacks_maps [BIAS]: the directives that load /stacks and its libraries where
# they were, or that much higher.
# shellcheck disable=SC2120
stacks_maps()
{
	local bias file

	while read -r bias file; do
		[ -n "$file" ] || { echo "exec /stacks bias=$bias+${1:-0}"; continue; }
		[[ $file = /* ]] || continue
		mkdir -p "root${file%/*}"
		ln -sf "$SYSROOT$file" "root$file"
		echo "mmap $file bias=$bias+${1:-0}"
	done <stacks.out
}

# generate DIRECTIVES...: ./perf.data, from the arguments.
generate() { printf '%s\n' "$@" | "$GENERATE" perf.data; }

# slices INSTRUCTIONS CPU...: directives that run the rest of app.log, moving
# on to the next CPU, in turn, after each slice.
slices()
{
	local size=$1 left

	shift
	for ((left = $(count app.log); left > 0; left -= size)); do
		echo "cpu $1; run $size; stop"
		set -- "${@:2}" "$1"
	done
}

# part FIRST LAST [LOG]: the runs of these instructions, numbered from 1.
part() { seq "$1" "$2" | "$RUNS" pick "${3:-app.log}" | "$RUNS" ip; }

# executed [OPTION...]: the runs that perf finds.
# shellcheck disable=SC2120
executed() { perf script --itrace=i1i -F ip "$@" | "$RUNS" ip; }

# with_both COMMAND...: with the native decoder, and with OpenCSD.
with_both()
{
	local decoder

	for decoder in opencsd native; do
		echo "decoder=$decoder"
		config "decoder=$decoder"
		"$@"
	done
}

# cpu_seconds COMMAND...: the least of three runs.
cpu_seconds()
{
	local TIMEFORMAT='%3U %3S'

	for _ in 1 2 3; do
		{ time "$@" >/dev/null; } 2>&1
	done | awk '{ print $1 + $2 }' | sort -g | sed -n 1p
}

# holds 'AWK CONDITION'
holds() { awk "BEGIN { exit !($1) }" || fail "not true: $1"; }

# count FILE...: of the instructions in runs.
count() { awk '{ sum += $NF } END { print sum + 0 }' "$@"; }

go() { GOARCH=arm64 GOCACHE=$BUILD/go-cache "$("$TOP/scripts/get-go")/go" "$@"; }
