# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What every script shares: where things are, and how to stop.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$TOP/build
# Downloads and what is unpacked from them. Several checkouts may share it.
CACHE=${CACHE:-$BUILD/cache}
export TOP BUILD CACHE DEBUGINFOD_URLS=

die()
{
	printf 'error: %s\n' "$1" >&2
	shift
	[ $# = 0 ] || printf '  %s\n' "$@" >&2
	exit 1
}

# The bases that have a series.
bases()
{
	local series

	for series in "$TOP"/patches/*/series; do
		basename "$(dirname "$series")"
	done | sort -V
}

# kernel_version TREE: such as 6.1.195, from the tree's Makefile.
kernel_version()
{
	sed -nE 's/^(VERSION|PATCHLEVEL|SUBLEVEL) = ([0-9]+)$/\2/p' "$1/Makefile" | paste -sd .
}

# logged LOG COMMAND...: quiet unless the command fails.
logged()
{
	local log=$1

	shift
	"$@" >"$log" 2>&1 && return
	tail -n 40 "$log" >&2
	die "$1 failed" "The whole log is $log."
}

# followed LABEL: the address of the archive of Debian's that the machine's apt follows
followed()
{
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: $1" | sed -n 1p | grep .
}

# mirror SUITE: a bare debootstrap names no security archive, which mirrors keep beside the main one.
mirror()
{
	local main

	main=$(followed Debian) || die "apt knows no mirror of Debian" "Run 'apt-get update' as root."
	case $1 in
	*-security) followed Debian-Security || echo "${main%/}-security" ;;
	*) echo "$main" ;;
	esac
}

# built BASE KIND: the path of that perf, built once while the folder RUN_DIR lasts.
built()
{
	local stamp=${RUN_DIR:-}/built-$1-$2

	if [ -z "${RUN_DIR:-}" ] || [ ! -e "$stamp" ]; then
		"$TOP/scripts/build" "$1" "$2" >&2 || return
		[ -z "${RUN_DIR:-}" ] || touch "$stamp"
	fi
	if [ "$2" = patched ]; then echo "$BUILD/$1/perf"; else echo "$BUILD/$1/perf-$2"; fi
}

# The newest base's checkpatch judges all of them.
checkpatch_path()
{
	echo "$(KSRC='' "$TOP/scripts/get-base" "$(bases | tail -n 1)")/scripts/checkpatch.pl"
}
