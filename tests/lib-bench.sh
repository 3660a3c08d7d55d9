# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the rows of tests/bench are made of.

# input MAKER [ARGUMENT...]: go to a folder that the function MAKER has filled.
# It is kept in the cache for as long as the function stays the same.
input()
{
	local dir

	dir=$CACHE/bench/$(IFS=-; echo "$*")-$(declare -f "$1" | cksum | cut -d ' ' -f 1)
	if [ ! -d "$dir" ]; then
		echo "  MAKE    $*" >&2
		mkdir -p "$dir.$$"
		(cd "$dir.$$"; "$@")
		mv -T "$dir.$$" "$dir"
	fi
	cd "$dir" || exit
}

# seconds NR_CPUS COMMAND...: the time of one run, pinned. stdout goes nowhere, and
# the last run's output goes first, so that neither is measured.
seconds()
{
	local list TIMEFORMAT='%3R %3U %3S'

	list=$(IFS=,; echo "${CPUS[*]:0:$1}")
	shift
	rm -f "$SCRATCH/injected"
	{
		{ time timeout 900 taskset -c "$list" "$@" >/dev/null 2>"$SCRATCH/err"; } 2>&1 ||
			{ cat "$SCRATCH/err" >&2; fail "$* failed"; }
	} | awk -v clock="${CLOCK:-}" '{ print clock == "cpu" ? $2 + $3 : $1 }'
}

# race TARGET NR_CPUS COMMAND... -- NR_CPUS OTHER_COMMAND...: a row's columns: the
# medians of REPEAT runs each, and the lowest and highest ratio. The two take turns,
# as a machine's speed drifts; ours is last, so its output stays.
race()
{
	local target=$1 ours=()

	shift
	while [ "$1" != -- ]; do
		ours+=("$1")
		shift
	done
	shift
	for _ in $(seq "$REPEAT"); do
		if [ "$2" = none ]; then echo 0; else seconds "$@"; fi
		seconds "${ours[@]}"
	done | paste - - | python3 -c '
import statistics, sys
other, ours = zip(*(map(float, line.split()) for line in sys.stdin))
ratios, target = [a / b for a, b in zip(other, ours)], sys.argv[1]
other, ours, ratio = map(statistics.median, (other, ours, ratios))
print(f"{ours:8.3f} s", end="" if other else "\n")
if other:
    missed = "MISSED " if ratio < float(target or 0) else ""
    print(f" {other:8.3f} s {ratio:8.2f}x", (target and target + "x").rjust(8), "",
          f"{missed}({min(ratios):.3g} to {max(ratios):.3g}) ")' "$target"
}

# megabytes COMMAND...: its peak of anonymous memory, which no counter keeps.
megabytes()
{
	local peak=0 pid

	"$@" >/dev/null 2>"$SCRATCH/err" &
	pid=$!
	while { read -r -d '' <"/proc/$pid/status" || true; } 2>/dev/null &&
	      [ -d "/proc/$pid" ]; do
		[[ $REPLY =~ RssAnon:[[:space:]]*([0-9]+) ]] || continue
		((BASH_REMATCH[1] < peak)) || peak=${BASH_REMATCH[1]}
	done
	wait $pid || { cat "$SCRATCH/err" >&2; fail "$* failed"; }
	echo $((peak / 1024))
}

# figures OURS OTHER RESULT [TARGET VERDICT]: the columns of a row
figures() { printf '%10s %10s %9s %8s  %s\n' "$@"; }

# per_second TARGET COUNTER PERF_ARGUMENT...: the millions of things that COUNTER finds in the output
per_second()
{
	local time nr

	time=$(for _ in $(seq "$REPEAT"); do seconds 1 "$PERF" "${@:3}"; done | sort -g |
		sed -n "$(((REPEAT + 1) / 2))p")
	nr=$($2 <"$SCRATCH/injected")
	figures "$time s" "$nr" "$(awk "BEGIN { printf \"%.1f M/s\", $nr / $time / 1e6 }")" "$1 M/s" \
		"$(awk "BEGIN { if ($nr < $time * $1e6) print \"MISSED\" }")"
}

# versus TARGET PERF_ARGUMENT...: the same command on ours and on stock, on one core
versus() { race "$1" 1 "$PERF" "${@:2}" -- 1 "$STOCK" "${@:2}"; }

# row NAME 'what is measured' COMMAND...: the command prints the columns, and
# fails if the output is wrong. ROW=regex picks rows by their names.
row()
{
	local name=$1 text=$2 columns

	[[ $name =~ ${ROW:-.} ]] || return 0
	shift 2
	columns=$(set -e -o pipefail; shopt -s inherit_errexit; "$@")
	# Within a condition, errexit would be ignored.
	# shellcheck disable=SC2181
	[ $? = 0 ] || { columns=FAILED; export FAILED=1; }
	printf '%-14s %-54s %s\n' "$name" "$text" "$columns"
}
