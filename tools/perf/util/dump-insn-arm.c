// SPDX-License-Identifier: GPL-2.0
/*
 * Step through A64 code for perf script. Nothing in a sample tells A32 from
 * T32, so the length of a 32-bit program's instruction is unknown.
 */
#include <linux/kernel.h>
#include <string.h>

#include "dump-insn.h"
#include "dump-insn-arm.h"
#include "env.h"
#include "machine.h"

#define A64_B_MASK		0x7c000000
#define A64_B			0x14000000	/* and BL */
#define A64_BR_MASK		0xfe000000
#define A64_BR			0xd6000000	/* and BLR, RET, ERET, signed or not */

bool machine__is_arm(struct machine *machine)
{
	const char *arch = perf_env__arch(machine->env);

	return arch && !strncmp(arch, "arm", 3);
}

const char *arm_dump_insn(struct perf_insn *x, const u8 *buf, int len, int *lenp)
{
	if (!x->is64bit || len < A64_INSN_SIZE) {
		*lenp = 0;
		return "?";
	}

	*lenp = A64_INSN_SIZE;
	scnprintf(x->out, sizeof(x->out), "insn: %02x %02x %02x %02x ",
		  buf[0], buf[1], buf[2], buf[3]);
	return x->out;
}

bool arm_is_uncond_branch(const struct perf_insn *x, const u8 *buf, int len)
{
	u32 opcode;

	if (!x->is64bit || len < A64_INSN_SIZE)
		return false;

	/* Instructions are little-endian, and the top byte decides. */
	opcode = (u32)buf[3] << 24;
	return (opcode & A64_B_MASK) == A64_B || (opcode & A64_BR_MASK) == A64_BR;
}
