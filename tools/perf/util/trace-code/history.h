/* SPDX-License-Identifier: GPL-2.0 */
/* Which of a list of mappings covered an address, however often that was reused. */
#ifndef __PERF_TRACE_CODE_HISTORY_H
#define __PERF_TRACE_CODE_HISTORY_H

#include "trace-code/space.h"

/* Mappings are named by their index in the list, the oldest first. The first is a mark. */
struct code_history {
	const struct code_mapping *mappings;
	u32 nr_leaves;
	u64 *bounds;		/* the first address of each leaf */
	u32 *nodes;		/* node N lists entries[nodes[N]] to entries[nodes[N + 1] - 1] */
	struct code_history_entry *entries;
};

int code_history__build(struct code_history *history, const struct code_mapping *mappings, u32 nr);
void code_history__exit(struct code_history *history);

/* The newest mapping of @addr up to number @upto, or 0. Lowers @*last to where that holds. */
u32 code_history__newest(const struct code_history *history, u32 upto, u64 addr, u64 *last);

/* Did a mapping from number @from on have other code at @addr than the newer number @found? */
bool code_history__differs(const struct code_history *history, u32 from, u32 found, u64 addr);

static inline bool code_mapping__same_code(const struct code_mapping *a,
					   const struct code_mapping *b)
{
	return a->image == b->image && a->start - a->offset == b->start - b->offset;
}

#endif /* __PERF_TRACE_CODE_HISTORY_H */
