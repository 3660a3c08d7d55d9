# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the tests on the board share. A file's scenarios are read twice: to write the
# plan that one boot runs, and to check what came back.

. "$(dirname "${BASH_SOURCE[0]}")/../cs-etm/lib.sh"

# KERNEL/MACHINE
BOARDS=(7.3/trbe 7.3/etr 6.1/trbe)
# Each base has record code of its own, so those in the middle come too in 'make test-all'.
[ -z "${EXHAUSTIVE:-}" ] || [ "$(wc -w <<<"$BASES")" = 1 ] || BASES=$(bases)

# scenario 'NAME' 'COMMAND' ASSERTION...: the guest's bash runs COMMAND in a folder of its own.
# An assertion is a command in one word, and runs on the host among the files that COMMAND
# left, with its stdout, stderr, status and truth.
scenario()
{
	local name="$BASE on $KERNEL/$MACHINE: $1"

	[[ $name =~ ${ONLY:-.} ]] || return 0
	number=$((number + 1))
	if [ "$phase" = plan ]; then
		printf 'run %s %s %q\n' "$number" "$BASE" "$2"
	else
		check "$name" assert "$VM/out/$number" "${@:3}"
	fi
}

assert()
{
	local assertion

	ln -s "$1"/* "$VM/.debug" .
	cat stderr
	for assertion in "${@:2}"; do
		echo "asserting: $assertion"
		eval "$assertion"
	done
}

says() { grep -qF -- "$1" stderr; }
succeeds() { same status "$(cat status)" 0; }
fails() { [ "$(cat status)" != 0 ] && says "$1"; }

boot()
{
	local base

	# shellcheck disable=SC2013 # a base is one word
	for base in $(awk '{ print $3 }' "$VM/plan" | sort -u); do
		mkdir -p "$VM/perf/$base"
		cp "$(built "$base" arm64)" "$VM/perf/$base/perf"
	done
	cp "$TOP/tests/board/run-plan" "$VM"
	cd "$VM"
	"$1"
	HOME=$VM timeout 3000 "$TOP/scripts/board" --kernel "$KERNEL" --machine "$MACHINE" \
		--base "$base" "${@:2}" ./run-plan
	# The kernel's instructions can take gigabytes.
	[ -n "${KEEP_KERNEL:-}" ] ||
		find out -name truth -exec sh -c 'grep "^. [0-9]* 0 " "$1" >"$1.new"; mv "$1.new" "$1"' sh {} \;
	# A warning's trace, or anything from the level "critical" up
	same 'kernel messages' "$(grep -E '^<[0-2]>|Call trace' dmesg)" ''
}

# on_boards NAME PREPARE SCENARIOS [OPTION...]: boot each board, with those options of
# scripts/board. PREPARE first puts what the guest needs in the current folder.
on_boards()
{
	local board phase

	for board in "${BOARDS[@]}"; do
		KERNEL=${board%/*} MACHINE=${board#*/}
		[[ " ${KERNELS:-$KERNEL} " = *" $KERNEL "* ]] || continue
		VM=$BUILD/vm/$1-$KERNEL-$MACHINE
		rm -rf "$VM"
		mkdir -p "$VM/out"
		phase=plan number=0
		for BASE in $BASES; do "$3"; done >"$VM/plan"
		[ "$number" != 0 ] || continue
		ONLY='' check "$board runs the scenarios of $1 without a kernel warning" boot "$2" "${@:4}"
		[ -e "$VM/dmesg" ] || continue
		phase=check number=0
		for BASE in $BASES; do
			PERF=$(built "$BASE" patched) || PERF=false
			"$3"
		done
	done
}

# leads: does this base run every scenario on this board? In 'make test-vm' the newest does,
# on the first board, and the other pairs run a few.
leads()
{
	[ -n "${EXHAUSTIVE:-}${ONLY:-}" ] ||
		[ "$KERNEL/$MACHINE $BASE" = "${BOARDS[0]} ${BASES##*[[:space:]]}" ]
}
