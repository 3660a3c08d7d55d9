// SPDX-License-Identifier: GPL-2.0
/* Load, run and unload two BPF socket filters, one after the other. */
#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_TESTS	8

static void run(const char *name, int nr_tests)
{
	struct bpf_insn code[2 * MAX_TESTS + 3] = {
		{ BPF_LDX | BPF_MEM | BPF_W, BPF_REG_2, BPF_REG_1 },	/* the packet's length */
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, .imm = 100 },
	}, *next = code + 2;
	union bpf_attr attr = {
		.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
		.insns = (unsigned long)code,
		.insn_cnt = 2 * nr_tests + 3,
		.license = (unsigned long)"GPL",
	};
	int prog, pair[2];
	char bytes[MAX_TESTS] = {};

	for (int i = 0; i < nr_tests; i++) {
		*next++ = (struct bpf_insn) { BPF_JMP | BPF_JSET | BPF_K, BPF_REG_2, .off = 1,
					      .imm = 1 << i };
		*next++ = (struct bpf_insn) { BPF_ALU64 | BPF_ADD | BPF_K, BPF_REG_0, .imm = 1 };
	}
	*next = (struct bpf_insn) { BPF_JMP | BPF_EXIT };
	snprintf(attr.prog_name, sizeof(attr.prog_name), "%s", name);

	prog = syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
	if (prog < 0 || socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) ||
	    setsockopt(pair[1], SOL_SOCKET, SO_ATTACH_BPF, &prog, sizeof(prog))) {
		perror(name);
		exit(1);
	}
	for (int i = 0; i < 20; i++) {
		if (write(pair[0], bytes, 1 + i % MAX_TESTS) < 0 ||
		    read(pair[1], bytes, MAX_TESTS) < 0)
			exit(1);
	}
	close(pair[0]);
	close(pair[1]);
	close(prog);
	/* The kernel frees a program after a grace period. */
	usleep(100000);
}

int main(void)
{
	run("first", 3);
	run("second", 2);
	return 0;
}
