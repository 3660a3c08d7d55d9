// SPDX-License-Identifier: GPL-2.0
/* Count the instructions of each range under its function and the callers of that. */
#include <errno.h>
#include <linux/kernel.h>

#include "trace-export/folded.h"
#include "trace-export/profile.h"
#include "trace-export/stacks.h"

struct walk {
	struct auxtrace_regions *regions;
	struct auxtrace_folded *folded;
	const char *comm;	/* NULL once it has been passed on */
	u32 callers;		/* their node */
	/* Of the last address that was looked up */
	const struct auxtrace_region *region;
	const struct auxtrace_function *function;
};

static bool look_up(struct walk *walk, u64 addr)
{
	const struct auxtrace_region *region = auxtrace_regions__at(walk->regions, addr);

	walk->region = region;
	walk->function = region ? auxtrace_folded__function(walk->folded, region->binary,
							    region->map, addr + region->to_place) :
				  NULL;
	return walk->function;
}

/* Calls remember their nodes, so a deep stack costs no more. */
static int find_callers(struct walk *walk)
{
	size_t depth;
	struct cs_etm_call *calls = cs_etm_position__calls(walk->regions->consumer->pos, &depth);
	size_t known = depth;

	while (known && !calls[known - 1].mark)
		known--;
	walk->callers = known ? calls[known - 1].mark : 0;

	for (struct cs_etm_call *call = calls + known; call < calls + depth; call++) {
		if (look_up(walk, cs_etm_call__site(call)))
			call->mark = auxtrace_folded__call(walk->folded, walk->callers,
							   walk->function);
		if (!call->mark)
			return -ENOMEM;
		walk->callers = call->mark;
	}
	return 0;
}

static int add(struct walk *walk, u64 nr_insns)
{
	const char *comm = walk->comm;

	if (!walk->regions->profile->wants_runs)
		walk->region->binary->weight += nr_insns;
	if (!walk->region->binary->wanted)
		return 0;
	walk->comm = NULL;
	return auxtrace_folded__add(walk->folded, comm, walk->callers, walk->function, nr_insns);
}

/* One function can run on into the next. */
static int count_range(struct walk *walk, const struct cs_etm_range *range, u64 nr_insns)
{
	u64 addr = range->start, left = range->info.size;
	int err = 0;

	while (!err && left) {
		u64 size, share;

		if (!look_up(walk, addr))
			return -ENOMEM;
		size = min(left, round_up(walk->function->end - addr - walk->region->to_place, 4));
		share = nr_insns * size / left;
		err = add(walk, share);
		nr_insns -= share;
		addr += size;
		left -= size;
	}
	return err;
}

/* Count from range @from on, while the stack and the function stay. Returns the first left. */
static int count_in_function(struct walk *walk, const struct cs_etm_batch *batch, u32 from, u32 to)
{
	const struct cs_etm_range *ranges = batch->ranges;
	const struct auxtrace_region *region;
	u64 first, last;
	u32 end = from;

	if (!look_up(walk, ranges[from].start))
		return -ENOMEM;
	region = walk->region;
	first = max(walk->function->first, region->start + region->to_place) - region->to_place;
	last = min(walk->function->last, region->start + region->size - 1 + region->to_place) -
	       region->to_place;

	while (ranges[end].start >= first && cs_etm_range__end(&ranges[end]) - 1 <= last) {
		if (cs_etm_range__may_change_calls(&ranges[end++]) || end == to)
			break;
	}
	if (end > from)
		return add(walk, cs_etm_batch__insns(batch, from, end)) ?: (int)end;
	return count_range(walk, &ranges[from], cs_etm_batch__insns(batch, from, from + 1)) ?:
	       (int)from + 1;
}

int auxtrace_stacks__count(struct auxtrace_regions *regions, u32 from, u32 to, bool wanted,
			   bool passed)
{
	const struct cs_etm_position *pos = regions->consumer->pos;
	const struct cs_etm_batch *batch = pos->cursor.batch;
	struct walk walk = {
		.regions = regions,
		.folded = regions->profile->folded,
		.comm = auxtrace_profile__comm(regions->profile, pos->task.pid, pos->task.tid),
	};
	int ret = 0;

	for (; from < to; from = ret) {
		const struct cs_etm_range *range = &batch->ranges[from];

		ret = passed && cs_etm_range__may_change_calls(range - 1) ?
		      cs_etm_stack__branch(pos->stack, range - 1, range->start) : 0;
		if (!ret && wanted)
			ret = find_callers(&walk) ?: count_in_function(&walk, batch, from, to);
		if (ret < 0)
			return ret;
		ret = ret ?: (int)from + 1;
	}
	return 0;
}
