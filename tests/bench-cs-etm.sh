# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The rows of tests/bench for CoreSight decoding.
. "$TOP/tests/cs-etm/bench-inputs.sh"

INJECT=(inject -i perf.data -o "$SCRATCH/injected" --strip)
SPARSE=--itrace=i100000il64

# The periods say which instruction of the run each sample is. One that ends a stretch is outside them.
injected_samples_are_true()
{
	"$PERF" script -i "$SCRATCH/injected" -F cpu,period,ip | tr -d '[]' |
		awk -v share="$(<share)" '$2 > 1 { done[$1] += $2; printf "%.0f %s\n", $1 * share + done[$1], $3 }' |
		sort -n >"$SCRATCH/samples"
	cut -d ' ' -f 1 "$SCRATCH/samples" | "$RUNS" pick app.log >"$SCRATCH/true"
	cut -d ' ' -f 2 "$SCRATCH/samples" | cmp - "$SCRATCH/true"
	(($(wc -l <"$SCRATCH/true") > $(<total) / $1 - 5)) || fail "samples are missing"
}

# covers TOTAL PERF_ARGUMENT...: the samples' periods add up to the instructions.
covers() { same instructions "$("$PERF" script "${@:2}" -F period 2>/dev/null | count)" "$1"; }

inject()
{
	input on_cpus 4 1 "$1"
	versus "$3" "${INJECT[@]}" "--itrace=i$2il64"
	injected_samples_are_true "$2"
}

real_capture()
{
	input capture 8
	versus 30 script --symfs root $SPARSE
	covers $((8 * 7581461 / 100000 * 100000)) --symfs root --itrace=i100000i
}

opencsd_alone()
{
	local alone

	alone=$("$TOP/scripts/cc" opencsd-alone tests/cs-etm/opencsd-alone.c -lopencsd_c_api)
	input on_cpus 4 1 raw
	same "OpenCSD's instructions" "$("$alone" perf.data root/app)" $((4 * $(<share)))
	race '' 1 "$PERF" "${INJECT[@]}" $SPARSE -- 1 "$alone" perf.data root/app
}

# These runs are short, so there can be more of them.
two_cores()
{
	local command=("$PERF" "${INJECT[@]}" "$SPARSE") one

	((${#CPUS[@]} > 1)) || { echo "needs two CPUs"; return; }
	input "$@"
	seconds 1 "${command[@]}" >/dev/null
	one=$("$PERF" script -i "$SCRATCH/injected" -F tid,period,ip,brstack | cksum)
	CLOCK=wall REPEAT=$((5 * REPEAT)) race 1.6 2 "${command[@]}" -- 1 "${command[@]}"
	same samples "$("$PERF" script -i "$SCRATCH/injected" -F tid,period,ip,brstack | cksum)" "$one"
}

# memory 'SMALL INPUT' 'LARGE INPUT'
# shellcheck disable=SC2086
memory()
{
	local small large

	small=$(input $1; megabytes "$PERF" "${INJECT[@]}" $SPARSE)
	large=$(input $2; megabytes "$PERF" "${INJECT[@]}" $SPARSE)
	figures "$large MB" "$small MB" "$(printf %+d $((large - small))) MB" '+40 MB' \
		"$( ((large - small <= 40)) || echo MISSED)"
}

# time_and_memory TARGET INPUT...
time_and_memory()
{
	local columns

	input "${@:2}"
	columns=$(versus "$1" "${INJECT[@]}" $SPARSE)
	echo "$columns$(megabytes "$PERF" "${INJECT[@]}" $SPARSE) MB"
}

row inject-framed 'inject i100000il64, 8 MB framed; stock' inject framed 100000 120
row inject-raw 'inject i100000il64, 8 MB raw; stock' inject raw 100000 120
row opencsd 'the same; OpenCSD alone, only counting' opencsd_alone
row inject-dense 'inject i1000il64, 8 MB framed; stock' inject framed 1000 15
row capture 'script i100000il64, bugfix-exact-match 8 times; stock' real_capture
row cores 'inject, 80 MB on 4 CPUs: two cores; one' two_cores on_cpus 4 10 framed
row cores-thread 'inject, 80 MB in one buffer: two cores; one' two_cores one_buffer 10
row memory 'inject, anonymous memory: 80 MB on 4 CPUs; 8 MB' memory \
	'on_cpus 4 1 framed' 'on_cpus 4 10 framed'
row memory-thread 'inject, anonymous memory: 80 MB in one buffer; 8 MB' memory \
	'one_buffer 1' 'one_buffer 10'
row processes 'inject, 300 processes that share libraries; stock' time_and_memory 50 processes 300
row many-cpus 'inject, 8 MB on 256 CPUs; stock' time_and_memory '' on_cpus 256 1 framed
