// SPDX-License-Identifier: GPL-2.0
/* The consumer that joins CoreSight's ranges into runs, and counts those by their places. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "cs-etm/consumer.h"
#include "trace-export/follow.h"
#include "trace-export/profile.h"

/* The run that a source is in. Its last instruction is @last, if it has any yet. */
struct run {
	u64 branch, first, last;
	u64 next;		/* the place after @last */
};

struct source {
	struct cs_etm_consumer c;
	struct auxtrace_profile *profile;
	struct run run;
	struct auxtrace_follower follower;
};

/*
 * What comes next does not follow from what came before. If that was a taken
 * branch, it went to @target, or else that is 0.
 */
static int cut_run(struct source *source, u64 target)
{
	struct auxtrace_counts *runs = &source->profile->runs;
	struct run run = source->run;
	struct auxtrace_region *region;

	source->run = (struct run) {};
	if (run.first)
		return auxtrace_counts__add(runs, run.branch, run.first, run.last, 1);
	if (!target || !(run.branch & ~AUXTRACE_RUN_FLAGS))
		return 0;

	region = auxtrace_regions__at(&source->follower.regions, target);
	return region ? auxtrace_counts__add(runs, run.branch, target + region->to_place, 0, 1) :
			-ENOMEM;
}

/* What the next run knows of a taken branch. A return from an exception is not an edge. */
static inline u64 branch_key(enum cs_etm_branch branch, u64 place)
{
	static const u64 flags[CS_ETM_BR_ERET + 1] = {
		[CS_ETM_BR_CALL] = AUXTRACE_RUN_CALLED,
		[CS_ETM_BR_IND_CALL] = AUXTRACE_RUN_CALLED,
		[CS_ETM_BR_RETURN] = AUXTRACE_RUN_RETURNED,
	};

	return branch == CS_ETM_BR_ERET ? 0 : place | flags[branch];
}

int auxtrace_profile__add_run(struct cs_etm_counter *counter, const struct cs_etm_run *run)
{
	struct auxtrace_profile *profile = container_of(counter, struct auxtrace_profile, counter);
	u64 from = auxtrace_site__place(profile, run->from);
	u64 first = auxtrace_site__place(profile, run->first);

	if (!from || !first)
		return -ENOMEM;
	auxtrace_binaries__at(&profile->binaries, first)->weight += (u64)run->count * run->nr_insns;
	return auxtrace_counts__add(&profile->runs, branch_key(run->branch, from), first,
				    first + 4 * (run->nr_insns - 1), run->count);
}

/* Take one range, whatever is odd about it. */
static int count_range(struct source *source, const struct cs_etm_range *range, u32 nr_insns)
{
	u64 addr = range->start, left = range->info.size, branch;
	struct run *run = &source->run;
	int err = 0;

	if (range->info.counted) {
		struct auxtrace_region *region = auxtrace_regions__at(&source->follower.regions,
								      addr);

		if (region)
			run->branch = branch_key(range->info.branch, addr + region->to_place);
		return region ? 0 : -ENOMEM;
	}

	while (!err && left) {
		struct auxtrace_region *region = auxtrace_regions__at(&source->follower.regions,
								      addr);
		u64 size, place, share;

		if (!region)
			return -ENOMEM;
		size = min(left, region->size - (addr - region->start));
		share = nr_insns * size / left;
		place = addr + region->to_place;
		region->binary->weight += share;
		nr_insns -= share;
		addr += size;
		left -= size;

		if (run->first && place != run->next)
			err = cut_run(source, 0);
		run->first = run->first ?: place;
		run->next = place + size;
		run->last = run->next - min_t(u64, size, range->info.narrow ? 2UL : 4UL);
	}
	if (err || !range->info.taken || !run->first)
		return err;

	branch = branch_key(range->info.branch, run->last);
	err = cut_run(source, 0);
	run->branch = branch;
	return err;
}

/*
 * Take ranges for as long as they stay in one region and follow from each other.
 * Returns the first that is left.
 */
static int count_in_region(struct source *source, const struct auxtrace_region *region, u32 from,
			   u32 to)
{
	const struct cs_etm_batch *batch = source->c.pos->cursor.batch;
	const struct cs_etm_range *ranges = batch->ranges;
	struct auxtrace_counts *runs = &source->profile->runs;
	u64 start = region->start, size = region->size, to_place = region->to_place;
	struct run *run = &source->run;
	u64 branch = run->branch, first = run->first, next = run->next - to_place;
	u16 taken[CS_ETM_BATCH_RANGES];
	u32 nr = 0, end, open = from;
	u64 follows = first ? ~0ULL : 0;

	/* Whether a branch is taken is hard to predict, so it only masks the test for a hole. */
	for (end = from; end < to; end++) {
		struct cs_etm_range range = ranges[end];

		if (unlikely(range.start - start >= size || ((range.start ^ next) & follows)))
			break;
		if (unlikely(cs_etm_range__end(&range) - start > size || range.info.counted))
			break;
		next = cs_etm_range__end(&range);
		follows = (u64)range.info.taken - 1;
		taken[nr] = end;
		nr += range.info.taken;
	}
	if (end == from)
		return from;

	first = first ?: ranges[from].start + to_place;
	for (u32 i = 0; i < nr; i++) {
		const struct cs_etm_range *range = &ranges[taken[i]];
		u64 last = cs_etm_range__last(range) + to_place;

		if (i)
			first = ranges[open].start + to_place;
		if (unlikely(auxtrace_counts__add(runs, branch, first, last, 1)))
			return -ENOMEM;
		branch = branch_key(range->info.branch, last);
		open = taken[i] + 1;
	}

	*run = (struct run) { .branch = branch };
	if (open < end) {
		run->first = nr ? ranges[open].start + to_place : first;
		run->last = cs_etm_range__last(&ranges[end - 1]) + to_place;
		run->next = next + to_place;
	}
	region->binary->weight += cs_etm_batch__insns(batch, from, end);
	return end;
}

static int count_runs(struct source *source, u32 from, u32 to)
{
	const struct cs_etm_batch *batch = source->c.pos->cursor.batch;

	while (from < to) {
		u64 addr = batch->ranges[from].start;
		struct auxtrace_region *region = auxtrace_regions__at(&source->follower.regions,
								      addr);
		int ret = region ? count_in_region(source, region, from, to) : -ENOMEM;

		if (ret == (int)from)
			ret = count_range(source, &batch->ranges[from],
					  cs_etm_batch__insns(batch, from, from + 1)) ?: ret + 1;
		if (ret < 0)
			return ret;
		from = ret;
	}
	return 0;
}

static int take_runs(struct auxtrace_follower *follower, u32 from, u32 to, bool wanted)
{
	struct source *source = container_of(follower, struct source, follower);

	return wanted ? count_runs(source, from, to) :
			cut_run(source, source->c.pos->cursor.batch->ranges[from].start);
}

/* With @passed, the call stack has yet to follow the branches into these ranges. */
static int count(struct source *source, u32 from, u32 to, bool wanted, bool passed)
{
	source->profile->traced |= wanted;
	return source->profile->stacks ?
	       auxtrace_follower__ranges(&source->follower, from, to, wanted, passed) :
	       take_runs(&source->follower, from, to, wanted);
}

/* A range has the time that a sample in it would have: that of its end. */
static int wants_time(struct source *source, u32 index)
{
	const struct cs_etm_position *pos = source->c.pos;
	u64 end = pos->cursor.count + pos->cursor.batch->ranges[index].count;

	return auxtrace_profile__wants_time(source->profile,
					    pos->timed ? cs_etm_clock__time(&pos->clock, end) ?: 1 :
							 *pos->aux_time);
}

static int take(struct cs_etm_consumer *c, u32 from, u32 to, bool passed)
{
	struct source *source = container_of(c, struct source, c);
	bool wanted = auxtrace_profile__wants(source->profile, c->pos->cpu, c->pos->task.pid,
					      c->pos->task.tid);
	int ret = 0;

	if (!wanted || !source->profile->itrace.range_num)
		return count(source, from, to, wanted, passed);

	for (; !ret && from < to; from++) {
		ret = wants_time(source, from);
		if (ret >= 0)
			ret = count(source, from, from + 1, ret, passed);
	}
	return ret;
}

static int take_ranges(struct cs_etm_consumer *c, u32 from, u32 to)
{
	return take(c, from, to, /*passed=*/true);
}

static int take_range(struct cs_etm_consumer *c, const struct cs_etm_range *range __maybe_unused,
		      u32 flags __maybe_unused)
{
	return take(c, c->pos->cursor.range, c->pos->cursor.range + 1, /*passed=*/false);
}

static int take_elem(struct cs_etm_consumer *c, const struct cs_etm_elem *elem)
{
	struct source *source = container_of(c, struct source, c);
	int err = source->profile->stacks ? auxtrace_follower__before(&source->follower, elem) : 0;
	u64 branch;

	if (err)
		return err;
	switch (elem->type) {
	case CS_ETM_ELEM_EXCEPTION:
		return cut_run(source, elem->exception.resume);
	case CS_ETM_ELEM_ERET:
		return cut_run(source, 0);
	case CS_ETM_ELEM_LOSS:
		/* Only this one may have no gap after it. */
		return elem->code == AUXTRACE_LOSS_MISMATCH ? cut_run(source, 0) : 0;
	case CS_ETM_ELEM_GAP:
		branch = source->run.first ? 0 : source->run.branch;
		err = cut_run(source, elem->next_pc);
		/* The way back from a call that is not followed is a return. */
		if (branch && elem->code != CS_ETM_GAP_TRACE)
			source->run.branch = AUXTRACE_RUN_RETURNED;
		return err;
	default:
		return 0;
	}
}

static int after_elem(struct cs_etm_consumer *c, const struct cs_etm_elem *elem)
{
	struct source *source = container_of(c, struct source, c);

	return source->profile->stacks ? auxtrace_follower__after(&source->follower, elem) : 0;
}

static int finish(struct cs_etm_consumer *c)
{
	return cut_run(container_of(c, struct source, c), 0);
}

static void destroy(struct cs_etm_consumer *c)
{
	struct source *source = container_of(c, struct source, c);

	auxtrace_regions__exit(&source->follower.regions);
	free(source);
}

struct cs_etm_consumer *auxtrace_profile__start_source(struct auxtrace_consumer *kind)
{
	static const struct cs_etm_consumer_ops ops = {
		.passed = take_ranges,
		.range = take_range,
		.before = take_elem,
		.after = after_elem,
		.finish = finish,
		.destroy = destroy,
	};
	struct source *source = zalloc(sizeof(*source));

	if (!source)
		return NULL;
	source->profile = container_of(kind, struct auxtrace_profile, consumer);
	source->c = (struct cs_etm_consumer) { .ops = &ops, .due = CS_ETM_NEVER };
	source->follower.regions.profile = source->profile;
	source->follower.regions.consumer = &source->c;
	if (source->profile->wants_runs)
		source->follower.take = take_runs;
	if (source->profile->itrace.range_num ||
	    (source->profile->stacks && auxtrace_stacks__timed(source->profile->stacks)))
		source->c.wants = CS_ETM_WANT_CLOCK;
	return &source->c;
}
