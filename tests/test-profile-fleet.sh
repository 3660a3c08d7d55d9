#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# scripts/fleet-convert, with two sshd that listen on loopback only.
. "$(dirname "$0")/profile/lib.sh"

# Installing the package would start a server for everybody.
SSHD=$CACHE/openssh-server/usr/sbin/sshd
[ -x "$SSHD" ] || "$TOP/scripts/debian-unpack" 'bookworm bookworm-security' \
	"$CACHE/openssh-server" openssh-server ./usr/sbin/sshd

# host NAME: start it, with the folder NAME for a home, and add it to ./hosts.
host()
{
	local port

	port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
	mkdir "$1"
	cat >"$1.config" <<-END
		ListenAddress 127.0.0.1:$port
		HostKey $PWD/host-key
		AuthorizedKeysFile $PWD/key.pub
		AuthenticationMethods publickey
		StrictModes no
		PidFile none
		SetEnv HOME=$PWD/$1 DEBUGINFOD_URLS=
		ForceCommand cd && eval "\$SSH_ORIGINAL_COMMAND"
	END
	LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD=$PWD/users NSS_WRAPPER_GROUP=/etc/group \
		"$SSHD" -D -e -f "$PWD/$1.config" 2>"$1.log" &
	SERVERS+=($!)
	echo "[127.0.0.1]:$port $(<host-key.pub)" >>known
	printf '%s\n' "Host $1" "Port $port" >>ssh.config
	echo "1/$1" >>hosts
	timeout 60 sh -c "until grep -q listening $1.log; do sleep 0.1; done" || fail "$(<"$1.log")"
}

start_hosts()
{
	ssh-keygen -q -t ed25519 -N '' -f key
	ssh-keygen -q -t ed25519 -N '' -f host-key
	printf '%s\n' 'HostName 127.0.0.1' "IdentityFile $PWD/key" 'IdentitiesOnly yes' \
		'IdentityAgent none' 'BatchMode yes' "UserKnownHostsFile $PWD/known" >ssh.config
	export PARALLEL_SSH="ssh -F $PWD/ssh.config"
	# As root, sshd insists on a user of its own, and on an empty folder.
	{ getent passwd "$(id -u)"; echo 'sshd:x:65534:65534::/run/sshd:/bin/false'; } >users
	[ "$(id -u)" != 0 ] || mkdir -p /run/sshd
	SERVERS=()
	trap 'kill "${SERVERS[@]}"' EXIT
	host one
	host two
}

COMMS=$'app,stacks,it\'s "$HOME" \\ & *'

fleet()
{
	PERF=$PWD/perf FOLDED=1 timeout 300 "$TOP/scripts/fleet-convert" hosts fleet "$@" \
		-- --symfs "$PWD/root" --comms "$COMMS"
}

killed_and_resumed()
{
	local files=(first.data 'the second.data' third.data idle.data)

	programs
	generate 'exec /app; log app.log; run 30000' && mv perf.data "${files[0]}"
	generate "$(stacks_maps); log stacks.log; run" && mv perf.data "${files[1]}"
	generate 'exec /app; log app.log; skip 20000; run' && mv perf.data "${files[2]}"
	generate 'exec /other; log other.log; run 100' && mv perf.data "${files[3]}"
	convert "${files[@]/#/--input=}" --with-build-id "${COMPILERS[@]}" --comms app,stacks \
		--to-folded folded
	sort folded >out/stacks.folded

	# The third job is killed the first time, when it has written its files.
	cat >perf <<-END
		#!/bin/sh
		printf '%s\\n' "\$HOME \$*" >>"$PWD/calls"
		"$PERF" "\$@" || exit
		case "\$*" in *3.data*) ! mkdir "$PWD/killed" 2>/dev/null || kill -KILL \$\$; esac
	END
	chmod +x perf
	start_hosts

	! fleet "${files[@]}" 2>err || fail "a killed job went unnoticed"
	has err 'some jobs failed'
	same "what is merged of a part" "$(ls fleet)" jobs
	fleet "${files[@]}"
	diff -r -x jobs fleet out
	same "jobs that ran" "$(grep -o '[0-9]\.data' calls | sort | xargs)" \
		'1.data 2.data 3.data 3.data 4.data'
	same "jobs that got their words unchanged, and in order" \
		"$(grep -cF " data convert --force --with-build-id --symfs $PWD/root --comms $COMMS -i " calls)" 5
	has calls "^$PWD/one "
	has calls "^$PWD/two "
	ls "${files[@]}"
	same "copies left on the hosts" "$(find one two -name '*.data')" ""

	! fleet "${files[@]:1}" 2>err || fail "another list was taken for the same"
	has err 'other recordings'
}

# What the merger makes of one machine's files is the same, in the merger's own order.
newer_formats()
{
	local gcc options

	program debug '-O2 -g -static'
	generate 'exec /debug; log debug.log; run'
	cp perf.data again.data
	start_hosts
	for gcc in 11 12 16; do
		options=(--symfs "$PWD/root" --contexts --gcc-version "$gcc")
		PATH=$("$TOP/scripts/get-go"):$PATH GCOV=1 PPROF=1 \
			"$TOP/scripts/fleet-convert" hosts fleet$gcc perf.data again.data -- "${options[@]}"
		convert -i perf.data -i again.data --with-build-id --to-gcov out --to-llvm out "${options[@]}"
		mkdir wanted$gcc
		tar -cf one.tar -C out .
		"$TOP/scripts/merge-profiles.py" wanted$gcc one.tar
		same 'size of the profile' "$(cat fleet$gcc/*.gcov | wc -c)" "$(cat out/*.gcov | wc -c)"
		cmp fleet$gcc/*.gcov wanted$gcc/*.gcov
		cmp fleet$gcc/*.llvm wanted$gcc/*.llvm
	done
	go tool pprof -top fleet12/stacks.pprof >top
	has top " of $((2 * $(count debug.log))) total"
	"${CROSS}gcc" -O2 -g -fauto-profile="$(echo fleet12/*.gcov)" -fdump-ipa-afdo=dump -c "$TOP/tests/profile/app.c"
	has dump '<bb 3> \[count: 200\]'
}

BASES=${BASES##*[[:space:]]}
check_bases "two hosts give one machine's result, after a job is killed and resumed" killed_and_resumed
check_bases "gcc's profile, contexts and pprof are merged too" newer_formats
