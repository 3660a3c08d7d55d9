// SPDX-License-Identifier: GPL-2.0
/* The consumer that joins CoreSight's ranges into runs, and counts those by their places. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "auxtrace-core.h"
#include "cs-etm/consumer.h"
#include "machine.h"
#include "map.h"
#include "session.h"
#include "trace-code/files.h"
#include "trace-export/folded.h"
#include "trace-export/profile.h"

#define NR_REGIONS	16
#define UNKNOWN_SIZE	(1ULL << 32)

/* Addresses of one view that lie in a row in one file */
struct region {
	u64 start, size;
	u64 to_place;		/* add this to an address */
	u64 view;
	struct auxtrace_binary *binary;
	struct map *map;	/* a reference, or NULL */
};

/* The run that a source is in. Its last instruction is @last, if it has any yet. */
struct run {
	u64 branch, first, last;
	u64 next;		/* the place after @last */
};

struct source {
	struct cs_etm_consumer c;
	struct auxtrace_profile *profile;
	struct run run;
	struct region regions[NR_REGIONS];
	unsigned int oldest;
};

/* These are always perf's own: the decoder's have patched text on top. */
static struct map *kernel_map(struct machine *machine, u64 addr, u64 *last, u64 *offset)
{
	struct map *map = machine ? auxtrace_map__find_kernel(machine, addr) : NULL;

	if (map) {
		map__load(map);
		*last = map__end(map) - 1;
		*offset = auxtrace_map__offset(map, addr);
	}
	return map;
}

static struct map *user_map(const struct trace_code *code, struct code_view view, u64 addr,
			    u64 *last, u64 *offset)
{
	bool ambiguous;
	const struct code_mapping *mapping = code_spaces__find(&code->spaces, view, addr, last,
								   &ambiguous);

	if (!mapping || ambiguous)
		return NULL;
	*offset = mapping->offset + addr - mapping->start;
	return map__get(code_image__map(mapping->image));
}

/* A region starts at the lowest address that was asked for. */
static struct region *new_region(struct source *source, struct code_view view, u64 addr)
{
	struct auxtrace_profile *profile = source->profile;
	const struct trace_code *code = source->c.pos->code;
	struct machines *machines = &profile->session->machines;
	struct machine *machine = &machines->host;
	struct region new = { .start = addr, .view = code_view__key(view) }, *slot;
	u64 last = addr, offset = 0;

	if (addr >= code->kernel_start && source->c.pos->task.guest)
		machine = machines__find(machines, DEFAULT_GUEST_KERNEL_ID);
	new.map = addr >= code->kernel_start ? kernel_map(machine, addr, &last, &offset) :
					       user_map(code, view, addr, &last, &offset);
	if (!new.map || last < addr || offset >= AUXTRACE_PLACE_MAX_OFFSET) {
		map__zput(new.map);
		offset = UNKNOWN_SIZE + addr % UNKNOWN_SIZE;
		last = addr + 3;
	}
	new.binary = auxtrace_binaries__findnew(&profile->binaries, machine, new.map);
	if (!new.binary) {
		map__put(new.map);
		return NULL;
	}
	new.size = min(last - addr, (u64)AUXTRACE_PLACE_MAX_OFFSET - offset - 1) + 1;
	new.to_place = new.binary->place + offset - addr;

	for (slot = source->regions; slot < source->regions + NR_REGIONS; slot++) {
		if (slot->view == new.view && slot->start - addr < new.size)
			break;
	}
	if (slot == source->regions + NR_REGIONS)
		slot = &source->regions[source->oldest++ % NR_REGIONS];
	map__put(slot->map);
	*slot = new;
	return slot;
}

/* It holds until the next call. NULL for want of memory. */
static struct region *region_at(struct source *source, u64 addr)
{
	struct code_view view = trace_code__view(source->c.pos->code, &source->c.pos->task, addr);

	for (struct region *region = source->regions; region < source->regions + NR_REGIONS;
	     region++) {
		if (addr - region->start < region->size && region->view == code_view__key(view))
			return region;
	}
	return new_region(source, view, addr);
}

/*
 * What comes next does not follow from what came before. If that was a taken
 * branch, it went to @target, or else that is 0.
 */
static int cut_run(struct source *source, u64 target)
{
	struct auxtrace_counts *runs = &source->profile->runs;
	struct run run = source->run;
	struct region *region;

	source->run = (struct run) {};
	if (run.first)
		return auxtrace_counts__add(runs, run.branch, run.first, run.last, 1);
	if (!target || !(run.branch & ~AUXTRACE_RUN_FLAGS))
		return 0;

	region = region_at(source, target);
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

/* Returns 0 for want of memory. */
static u64 place_of(struct auxtrace_profile *profile, struct cs_etm_site site)
{
	struct machine *machine = &profile->session->machines.host;
	u64 offset = site.offset, last;
	struct map *map = site.image ? map__get(code_image__map(site.image)) :
				       kernel_map(machine, site.offset, &last, &offset);
	struct auxtrace_binary *binary;

	if (!map || offset >= AUXTRACE_PLACE_MAX_OFFSET) {
		map__zput(map);
		offset = UNKNOWN_SIZE + offset % UNKNOWN_SIZE;
	}
	binary = auxtrace_binaries__findnew(&profile->binaries, machine, map);
	map__put(map);
	return binary ? binary->place + offset : 0;
}

int auxtrace_profile__add_run(struct cs_etm_counter *counter, const struct cs_etm_run *run)
{
	struct auxtrace_profile *profile = container_of(counter, struct auxtrace_profile, counter);
	u64 from = place_of(profile, run->from), first = place_of(profile, run->first);

	if (!from || !first)
		return -ENOMEM;
	auxtrace_binaries__at(&profile->binaries, first)->weight += (u64)run->count * run->nr_insns;
	return auxtrace_counts__add(&profile->runs, branch_key(run->branch, from), first,
				    first + 4 * (run->nr_insns - 1), run->count);
}

static u32 insns_of(const struct cs_etm_batch *batch, u32 from, u32 to)
{
	return cs_etm_batch__count(batch, to) - cs_etm_batch__count(batch, from);
}

/* Take one range, whatever is odd about it. */
static int count_range(struct source *source, const struct cs_etm_range *range, u32 nr_insns)
{
	u64 addr = range->start, left = range->info.size, branch;
	struct run *run = &source->run;
	int err = 0;

	if (range->info.counted) {
		struct region *region = region_at(source, addr);

		if (region)
			run->branch = branch_key(range->info.branch, addr + region->to_place);
		return region ? 0 : -ENOMEM;
	}

	while (!err && left) {
		struct region *region = region_at(source, addr);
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
 * Nearly all time is spent here. Take ranges for as long as they stay in one
 * region and follow from each other. Returns the first that is left.
 */
static int count_in_region(struct source *source, const struct region *region, u32 from, u32 to)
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
	region->binary->weight += insns_of(batch, from, end);
	return end;
}

static int count_runs(struct source *source, u32 from, u32 to)
{
	const struct cs_etm_batch *batch = source->c.pos->cursor.batch;

	while (from < to) {
		struct region *region = region_at(source, batch->ranges[from].start);
		int ret = region ? count_in_region(source, region, from, to) : -ENOMEM;

		if (ret == (int)from)
			ret = count_range(source, &batch->ranges[from],
					  insns_of(batch, from, from + 1)) ?: ret + 1;
		if (ret < 0)
			return ret;
		from = ret;
	}
	return 0;
}

static const struct auxtrace_function *function_at(struct source *source, u64 addr,
						   struct region **region)
{
	*region = region_at(source, addr);
	return *region ? auxtrace_folded__function(source->profile->folded,
						   (*region)->binary, (*region)->map,
						   addr + (*region)->to_place) : NULL;
}

/* The node of the callers. Calls remember theirs, so a deep stack costs no more. */
static int callers(struct source *source, u32 *node)
{
	size_t depth;
	struct cs_etm_call *calls = cs_etm_position__calls(source->c.pos, &depth);
	size_t known = depth;

	while (known && !calls[known - 1].mark)
		known--;
	*node = known ? calls[known - 1].mark : 0;

	for (; known < depth; known++) {
		struct cs_etm_call *call = &calls[known];
		const struct auxtrace_function *function;
		struct region *region;

		/* A call that does not return can be the last instruction of its function. */
		function = function_at(source, call->resume - (call->exception ? 0 : 2), &region);
		*node = function ? auxtrace_folded__call(source->profile->folded, *node,
							 function) : 0;
		if (!*node)
			return -ENOMEM;
		call->mark = *node;
	}
	return 0;
}

static int count_stacks(struct source *source, u32 from, u32 to)
{
	struct auxtrace_profile *profile = source->profile;
	const struct code_task *task = &source->c.pos->task;
	const struct cs_etm_batch *batch = source->c.pos->cursor.batch;
	const char *comm = auxtrace_profile__comm(profile, task->pid, task->tid);
	u32 node;
	int err = callers(source, &node);

	for (u32 i = from; !err && i < to; i++) {
		u64 addr = batch->ranges[i].start, left = batch->ranges[i].info.size;
		u64 nr_insns = insns_of(batch, i, i + 1);

		/* One function can run on into the next. */
		while (!err && left) {
			struct region *region;
			const struct auxtrace_function *function = function_at(source, addr,
									       &region);
			u64 size, share;

			if (!function)
				return -ENOMEM;
			size = min(left, round_up(function->end - addr - region->to_place, 4));
			share = nr_insns * size / left;
			if (region->binary->wanted)
				err = auxtrace_folded__add(profile->folded, comm, node, function,
							   share);
			nr_insns -= share;
			addr += size;
			left -= size;
		}
	}
	return err;
}

static int count(struct source *source, u32 from, u32 to, bool wanted)
{
	struct auxtrace_profile *profile = source->profile;

	if (!wanted)
		return cut_run(source, source->c.pos->cursor.batch->ranges[from].start);
	profile->traced = true;
	return count_runs(source, from, to) ?: profile->folded ? count_stacks(source, from, to) : 0;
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

static int take_ranges(struct cs_etm_consumer *c, u32 from, u32 to)
{
	struct source *source = container_of(c, struct source, c);
	bool wanted = auxtrace_profile__wants(source->profile, c->pos->cpu, c->pos->task.pid,
					      c->pos->task.tid);
	int ret = 0;

	if (!wanted || !source->profile->itrace.range_num)
		return count(source, from, to, wanted);

	for (; !ret && from < to; from++) {
		ret = wants_time(source, from);
		if (ret >= 0)
			ret = count(source, from, from + 1, ret);
	}
	return ret;
}

static int take_range(struct cs_etm_consumer *c, const struct cs_etm_range *range __maybe_unused,
		      u32 flags __maybe_unused)
{
	return take_ranges(c, c->pos->cursor.range, c->pos->cursor.range + 1);
}

static int take_elem(struct cs_etm_consumer *c, const struct cs_etm_elem *elem)
{
	struct source *source = container_of(c, struct source, c);
	u64 branch;
	int err;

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

static int finish(struct cs_etm_consumer *c)
{
	return cut_run(container_of(c, struct source, c), 0);
}

static void destroy(struct cs_etm_consumer *c)
{
	struct source *source = container_of(c, struct source, c);

	for (int i = 0; i < NR_REGIONS; i++)
		map__put(source->regions[i].map);
	free(source);
}

struct cs_etm_consumer *auxtrace_profile__start_source(struct auxtrace_consumer *kind)
{
	static const struct cs_etm_consumer_ops ops = {
		.passed = take_ranges,
		.range = take_range,
		.before = take_elem,
		.finish = finish,
		.destroy = destroy,
	};
	struct source *source = zalloc(sizeof(*source));

	if (!source)
		return NULL;
	source->profile = container_of(kind, struct auxtrace_profile, consumer);
	source->c = (struct cs_etm_consumer) { .ops = &ops, .due = CS_ETM_NEVER };
	if (source->profile->itrace.range_num)
		source->c.wants = CS_ETM_WANT_TIMESTAMPS;
	return &source->c;
}
