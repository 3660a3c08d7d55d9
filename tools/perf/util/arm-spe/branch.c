// SPDX-License-Identifier: GPL-2.0
/* Sample flags and branch stacks from SPE records, with the values that a current perf gives. */
#include <linux/kernel.h>

#include "arm-spe-decoder/arm-spe-decoder.h"
#include "arm-spe/branch.h"
#include "event.h"
#include "util/branch.h"

u32 arm_spe_branch__flags(const struct arm_spe_record *record)
{
	bool call = record->op & ARM_SPE_OP_BR_CR_BL;
	bool ret = record->op & (ARM_SPE_OP_BR_CR_RET | ARM_SPE_OP_BR_INDIRECT);

	if (!(record->op & ARM_SPE_OP_BRANCH_ERET))
		return 0;

	return PERF_IP_FLAG_BRANCH |
	       (call ? PERF_IP_FLAG_CALL : ret ? PERF_IP_FLAG_RETURN : 0) |
	       (record->op & ARM_SPE_OP_BR_COND ? PERF_IP_FLAG_CONDITIONAL : 0) |
	       (record->type & ARM_SPE_IN_TXN ? PERF_IP_FLAG_IN_TX : 0) |
	       (record->type & ARM_SPE_BRANCH_MISS ? PERF_IP_FLAG_BRANCH_MISS : 0) |
	       (record->type & ARM_SPE_BRANCH_NOT_TAKEN ? PERF_IP_FLAG_NOT_TAKEN : 0);
}

static int branch_type(const struct arm_spe_record *record, u32 flags)
{
	bool conditional = flags & PERF_IP_FLAG_CONDITIONAL;

	if (flags & PERF_IP_FLAG_CALL)
		return conditional ? PERF_BR_COND_CALL : PERF_BR_CALL;
	if (flags & PERF_IP_FLAG_RETURN)
		return conditional ? PERF_BR_COND_RET : PERF_BR_RET;
	if (conditional)
		return PERF_BR_COND;
	return record->op & ARM_SPE_OP_BR_CR_NON_BL_RET ? PERF_BR_UNCOND : PERF_BR_UNKNOWN;
}

void arm_spe_branch__stack(const struct arm_spe_record *record, struct branch_stack *stack,
			   unsigned int max)
{
	u32 flags = arm_spe_branch__flags(record);

	stack->nr = 0;
	stack->hw_idx = -1ULL;

	if (flags) {
		struct branch_entry *entry = &stack->entries[stack->nr++];

		*entry = (struct branch_entry) { .from = record->from_ip, .to = record->to_ip };
		entry->flags.type = branch_type(record, flags);
		entry->flags.mispred = !!(flags & PERF_IP_FLAG_BRANCH_MISS);
		entry->flags.predicted = !entry->flags.mispred;
		entry->flags.in_tx = !!(flags & PERF_IP_FLAG_IN_TX);
		entry->flags.cycles = record->latency;
	}
	if (record->prev_br_tgt && stack->nr < max)
		stack->entries[stack->nr++] = (struct branch_entry) { .to = record->prev_br_tgt };
}
