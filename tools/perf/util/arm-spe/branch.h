/* SPDX-License-Identifier: GPL-2.0 */
/* Describe the branch of an SPE record in perf's terms. */
#ifndef __PERF_ARM_SPE_BRANCH_H
#define __PERF_ARM_SPE_BRANCH_H

#include <linux/types.h>

#define ARM_SPE_MAX_BRANCHES	2

struct arm_spe_record;
struct branch_stack;

/* PERF_IP_FLAG_*; 0 if the operation is no branch. */
u32 arm_spe_branch__flags(const struct arm_spe_record *record);

/* The record's own branch, then the one before it, of which only the target is known. */
void arm_spe_branch__stack(const struct arm_spe_record *record, struct branch_stack *stack,
			   unsigned int max);

#endif /* __PERF_ARM_SPE_BRANCH_H */
