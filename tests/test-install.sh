#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An installed perf works away from the checkout.
. "$(dirname "$0")/lib.sh"

BASE=${BASES%%[[:space:]]*}

# works PERF: on a Juno capture, whose count of instructions is OpenCSD's.
works()
{
	"$1" version | grep -F +arm-trace
	"$1" script -i juno/perf.data --symfs juno/root --itrace=i1i -F ip >out
	same 'the instructions' "$(wc -l <out)" 241846

	"$1" help inject >page
	grep -q -e --symfs page
	"$1" script -l >scripts
	grep -q export-to-sqlite scripts
	echo 'def trace_end(): print("from Python")' >end.py
	"$1" script -i juno/perf.data --symfs juno/root -s end.py | grep -x 'from Python'
	"$1" version --build-options | grep -E 'libslang: \[ on'

	SCENARIO='a call and its return' "$1" test 'CoreSight decoding' >tested 2>&1
	grep -E ': Ok' tested
	! grep FAILED tested || fail 'perf test failed'
}

# The clone has an empty build folder, and finds its objects in ccache.
from_clone()
{
	git -C "$TOP" rev-parse --git-dir || skip 'this is no git checkout'
	BASE=$BASE "$TOP/scripts/wrap-capture.py" juno-ret-stck juno
	git clone -q "file://$TOP" clone
	make -C clone install BASE="$BASE" PREFIX="$PWD/prefix"
	rm -rf clone
	PATH=$PWD/prefix/bin:$PATH works perf
}
check "$BASE: perf works once the clone that installed it is gone" from_clone

# The package is laid over /usr in a mount namespace, and the checkout hidden.
from_package()
{
	BASE=$BASE "$TOP/scripts/wrap-capture.py" juno-ret-stck juno
	"$TOP/scripts/deb" "$BASE"
	set -- "$BUILD/$BASE"/perf-arm-trace_*.deb
	dpkg-deb -f "$1" Depends | grep libopencsd
	dpkg-deb -x "$1" package
	same 'files outside its own folders' \
		"$(cd package; find . ! -type d | grep -vE '^./usr/(lib|share/doc)/perf-arm-trace/')" \
		./usr/bin/perf-arm-trace

	unshare -rm true || skip 'the package was built, but there are no namespaces to run it in'
	export -f works same fail
	unshare -rm bash -exo pipefail <<-END
		mount -t tmpfs tmpfs /mnt
		cp -r juno package /mnt
		cd /mnt
		mount -t overlay overlay -o lowerdir=/mnt/package/usr:/usr /usr
		mount -t tmpfs tmpfs "$TOP"
		HOME=/mnt works perf-arm-trace </dev/null
	END
}
check "$BASE: the package works without the checkout" from_package
