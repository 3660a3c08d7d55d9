/* SPDX-License-Identifier: GPL-2.0 */
/* What dump-insn.h does for x86 code, for Arm code on any host. */
#ifndef __PERF_DUMP_INSN_ARM_H
#define __PERF_DUMP_INSN_ARM_H

#include <linux/types.h>
#include <stdbool.h>

#define A64_INSN_SIZE	4

struct machine;
struct perf_insn;

bool machine__is_arm(struct machine *machine);

const char *arm_dump_insn(struct perf_insn *x, const u8 *buf, int len, int *lenp);
bool arm_is_uncond_branch(const struct perf_insn *x, const u8 *buf, int len);

#endif /* __PERF_DUMP_INSN_ARM_H */
