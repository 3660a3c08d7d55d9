#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The manual's recipe for kernel AutoFDO: Debian's kernel is recorded on the board, and
# clang compiles some of its hot files, and a module's, with the profiles.
. "$(dirname "$0")/profile/lib.sh"

# applied OBJECT FUNCTION: clang says that it used samples in the function's file.
applied()
{
	make -s -C linux ARCH=arm64 LLVM=-22 CLANG_AUTOFDO_PROFILE="$PWD/kernel.prof" \
		KCFLAGS=-Rpass-analysis=sample-profile "$1" 2>remarks || { cat remarks; false; }
	has kernel.prof "^$2:[1-9]"
	echo "$1: $(grep -c "^${1%.o}.c:.*Applied [1-9][0-9]* samples" remarks) places got samples" |
		tee -a "$BUILD/kernel-autofdo.txt" | grep -v ': 0 '
}

kernel_autofdo()
{
	local vmlinux calls tid

	mkdir files linux
	ln -s "$("$TOP/board/get-symbols" 7.3)"/* "$PWD/.debug" files
	vmlinux=$(find files/usr/lib/debug -name vmlinux -type f)
	# shellcheck disable=SC2016,SC2153 # the guest expands it; check_bases sets BASE
	HOME=$PWD "$TOP/scripts/board" --base "$BASE" --truth truth sh -c 'cd /tmp
		perf record -e cs_etm//k -m 8M,32M -a --kcore ls -l / /usr/lib >/dev/null
		cp -r perf.data $OLDPWD'

	"$PERF" data convert -f --symfs files --to-llvm profile --to-lcov kernel.info 2>err
	cat err
	lacks err 'was lost'
	llvm-profgen --unsymbolized-profile="profile/${vmlinux##*/}.llvm" --binary="$vmlinux" \
		--format=text --output=vmlinux.prof
	llvm-profdata merge --sample --text -o kernel.prof vmlinux.prof profile/*.ko*.prof

	# The truth has a line for each call of a function, at its first instruction.
	tid=$("$PERF" script -f --itrace=i10000i -F comm,tid | awk '$1 == "ls" { tid = $2 } END { print tid }')
	calls=$(awk '$3 == "p9_client_rpc" { print $1 }' perf.data/kcore_dir/kallsyms)
	calls=$(grep -c "^. $tid . $calls " truth)
	has profile/9pnet.ko*.prof "^p9_client_rpc:[0-9]+:$calls\$"
	has kernel.info "^FNDA:$calls,p9_client_rpc\$"

	"$TOP/scripts/debian" trixie-backports apt-get -qq download linux-source-7.3
	dpkg-deb --fsys-tarfile linux-source-7.3*.deb | tar -xO --wildcards '*/linux-source-7.3.tar.xz' |
		tar -xJ -C linux --strip-components=1 --exclude='*/drivers/gpu/drm/amd/include'
	make -s -C linux ARCH=arm64 LLVM=-22 defconfig
	linux/scripts/config --file linux/.config -e AUTOFDO_CLANG -m NET_9P
	make -s -C linux -j"$(nproc)" ARCH=arm64 LLVM=-22 olddefconfig prepare
	: >"$BUILD/kernel-autofdo.txt"
	applied mm/memory.o handle_mm_fault
	applied fs/namei.o path_openat
	applied net/9p/client.o p9_client_rpc
}

BASES=${BASES##*[[:space:]]}
check_bases "clang applies the profiles of a kernel and of its module" kernel_autofdo
