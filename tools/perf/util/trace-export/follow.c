// SPDX-License-Identifier: GPL-2.0
/*
 * The call stack has only return addresses. Open a frame for each function that they and
 * the PC are in.
 */
#include <errno.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "session.h"
#include "trace-export/follow.h"
#include "trace-export/profile.h"
#include "trace-export/sites.h"

#define SPOT_BITS	13
#define ALL_KEPT	SIZE_MAX

/* The span of an address in a view, with its bounds as addresses */
struct auxtrace_spot {
	u64 addr, view;
	u64 first, size;
	struct auxtrace_function *function;
	struct auxtrace_binary *binary;
	u64 place;
	u32 scope;
	bool is_entry;
};

enum arrival { BY_JUMP, BY_CALL, UNSEEN };

static struct auxtrace_stacks *stacks_of(const struct auxtrace_follower *follower)
{
	return follower->regions.profile->stacks;
}

static const struct cs_etm_position *position(const struct auxtrace_follower *follower)
{
	return follower->regions.consumer->pos;
}

static noinline bool read_spot(struct auxtrace_follower *follower, struct auxtrace_spot *spot,
			       u64 addr)
{
	const struct auxtrace_region *region = auxtrace_regions__at(&follower->regions, addr);
	struct auxtrace_span span;
	u64 place, first, last;

	if (!region)
		return false;
	place = addr + region->to_place;
	if (auxtrace_functions__span(&stacks_of(follower)->functions,
				     follower->regions.profile->machine,
				     region->binary, region->map, place, &span))
		return false;
	first = addr - min(place - span.first, addr - region->start);
	last = addr + min(span.last - place, region->start + region->size - 1 - addr);
	*spot = (struct auxtrace_spot) {
		addr, region->view, first, last - first + 1, span.function, region->binary, place,
		span.scope, span.entry == place,
	};
	return true;
}

/* NULL for want of memory */
static const struct auxtrace_spot *find_spot(struct auxtrace_follower *follower, u64 addr)
{
	const struct cs_etm_position *pos = position(follower);
	struct auxtrace_spot *spot = &follower->regions.profile->spots[hash_64(addr, SPOT_BITS)];

	if (likely(spot->addr == addr && spot->size &&
		   spot->view == code_view__key(trace_code__view(pos->code, &pos->task, addr))))
		return spot;
	return read_spot(follower, spot, addr) ? spot : NULL;
}

static void close_from(struct auxtrace_stacks *stacks, size_t index)
{
	while (stacks->current->nr > index)
		auxtrace_stacks__close(stacks, true);
}

/* Make the frames from @index on those of @number and the scopes around it. Returns their end. */
static size_t enter_scope(struct auxtrace_stacks *stacks, const struct auxtrace_spot *spot,
			  const struct auxtrace_source_map *map, u32 number, size_t index,
			  bool counts)
{
	struct auxtrace_thread *thread = stacks->current;
	const struct auxtrace_scope *scope = &map->scopes[number];
	struct auxtrace_frame *frame;

	if (!scope->parent)
		return index;
	index = enter_scope(stacks, spot, map, scope->parent, index, counts);
	if (index < thread->nr && thread->frames[index].scope == number)
		return index + 1;
	close_from(stacks, index);
	frame = auxtrace_stacks__open(stacks, auxtrace_functions__inlined(&stacks->functions,
									  spot->binary, scope),
				      AUXTRACE_FRAME_INLINED, thread->frames[index - 1].level,
				      counts);
	if (frame)
		frame->scope = number;
	return thread->nr;
}

/*
 * Code that has no name is the function that was running, or else is named by where it was
 * entered.
 */
static struct auxtrace_function *function_at(struct auxtrace_stacks *stacks,
					     const struct auxtrace_spot *spot,
					     const struct auxtrace_frame *old, enum arrival how,
					     const struct cs_etm_call *note)
{
	if (spot->function)
		return spot->function;
	if (old && old->function->unbounded && old->function->binary == spot->binary)
		return old->function;
	if (note && note->function)
		return stacks->functions.all[note->function - 1];
	return auxtrace_functions__entered(&stacks->functions, spot->binary,
					   how == UNSEEN ? 0 : spot->place);
}

/* Of the first @nr frames, the innermost that is no inlined one and no event, or NULL */
static const struct auxtrace_frame *called(const struct auxtrace_thread *thread, size_t nr)
{
	while (nr && thread->frames[nr - 1].kind != AUXTRACE_FRAME_CALLED)
		nr--;
	return nr ? &thread->frames[nr - 1] : NULL;
}

/* Give the top frame the node of the call that it runs under. */
static int find_context(struct auxtrace_follower *follower, struct auxtrace_frame *frame)
{
	const struct cs_etm_callers *callers = cs_etm_position__callers(position(follower));
	struct auxtrace_stacks *stacks = stacks_of(follower);
	const struct auxtrace_frame *caller = called(stacks->current, stacks->current->nr - 1);
	const struct auxtrace_region *region;
	u64 site;

	if (!caller || !caller->inside || caller->level == frame->level)
		return 0;
	site = round_down(cs_etm_call__site(&callers->calls[caller->level]), 4);
	region = auxtrace_regions__at(&follower->regions, site);
	if (region)
		frame->context = auxtrace_tree__child(&stacks->sites, caller->context,
						      site + region->to_place,
						      caller->function->number);
	return frame->context ? 0 : -ENOMEM;
}

/* The function at @level runs at @addr. @note, if any, is from when it was parked. */
static int enter(struct auxtrace_follower *follower, u64 addr, u32 level, enum arrival how,
		 const struct cs_etm_call *note)
{
	const struct auxtrace_spot *spot = find_spot(follower, addr);
	struct auxtrace_stacks *stacks = stacks_of(follower);
	struct auxtrace_thread *thread = stacks->current;
	bool reveals = thread->revealing && !thread->nr;
	struct auxtrace_frame *frame = NULL;
	struct auxtrace_function *function;
	size_t index = thread->nr;

	if (!spot)
		return -ENOMEM;
	if (index && thread->frames[index - 1].level == level) {
		while (thread->frames[index - 1].kind == AUXTRACE_FRAME_INLINED)
			index--;
		if (thread->frames[index - 1].kind == AUXTRACE_FRAME_CALLED)
			frame = &thread->frames[index - 1];
		how = frame ? BY_JUMP : how;
	}
	if (unlikely(reveals))
		auxtrace_stacks__reveal(stacks);

	function = function_at(stacks, spot, frame, how, note);
	if (!frame || frame->function != function) {
		/* A tail call replaces its caller, unless that is what --function is about. */
		bool stays = frame && stacks->functions.chosen && frame->inside && spot->is_entry &&
			     (frame == thread->frames || !frame[-1].inside);

		close_from(stacks, index - (frame && !stays));
		frame = auxtrace_stacks__open(stacks, function, AUXTRACE_FRAME_CALLED, level,
					      spot->is_entry || how == BY_CALL);
		if (!frame || (stacks->wants_sites && find_context(follower, frame)))
			return -ENOMEM;
		if (note && note->function == function->number) {
			frame->since = note->since;
			frame->before = note->spent;
			frame->whole = note->whole;
		}
		index = thread->nr;
	}
	if (stacks->functions.inlines)
		close_from(stacks,
			   enter_scope(stacks, spot,
				       auxtrace_functions__source(&stacks->functions, spot->binary),
				       spot->scope, index, how != UNSEEN));
	if (unlikely(reveals))
		auxtrace_stacks__revealed(stacks);

	frame = &thread->frames[thread->nr - 1];
	frame->first = spot->first;
	frame->size = spot->size;
	return stacks->err;
}

static void park(const struct auxtrace_thread *thread, const struct cs_etm_callers *callers)
{
	for (size_t i = 0; callers->parked && i < thread->nr; i++) {
		const struct auxtrace_frame *frame = &thread->frames[i];
		struct cs_etm_call *note = &callers->parked[frame->level];

		if (frame->kind != AUXTRACE_FRAME_CALLED || frame->level >= callers->nr_parked)
			continue;
		note->function = frame->function->number;
		note->since = frame->since;
		note->spent = frame->before + thread->now.time - frame->start.time;
		note->whole = frame->whole;
	}
}

/* Close the frames of the functions that the call stack no longer has. */
static void unwind(struct auxtrace_stacks *stacks, struct cs_etm_callers *callers)
{
	struct auxtrace_thread *thread = stacks->current;
	enum cs_etm_unwinding how = callers->how;

	if (how == CS_ETM_SWITCHED)
		park(thread, callers);
	while (thread->nr && thread->frames[thread->nr - 1].level >= callers->kept)
		auxtrace_stacks__close(stacks, how == CS_ETM_SWITCHED ?
				       thread->frames[thread->nr - 1].level >= callers->nr_parked :
				       how != CS_ETM_LOST);

	if (how == CS_ETM_REVEALED && thread->stretch && !thread->rooted &&
	    !stacks->functions.chosen) {
		thread->revealing = true;
	} else if (!callers->kept) {
		bool rooted = how == CS_ETM_SWITCHED ? callers->rooted :
			      how != CS_ETM_LOST && thread->rooted;

		auxtrace_stacks__end_stretch(stacks);
		thread->rooted = rooted;
	}
	callers->kept = ALL_KEPT;
	callers->how = CS_ETM_RETURNED;
}

/* Bring the frames of the callers up to date. Returns 1 if the newest call is new. */
static int catch_up(struct auxtrace_follower *follower, struct cs_etm_callers *callers)
{
	struct auxtrace_stacks *stacks = stacks_of(follower);
	struct auxtrace_thread *thread = stacks->current;
	const struct auxtrace_frame *top;
	int ret = 0;

	if (callers->kept != ALL_KEPT)
		unwind(stacks, callers);
	top = thread->nr ? &thread->frames[thread->nr - 1] : NULL;

	for (size_t level = top ? top->level : 0; ret >= 0 && level < callers->depth; level++) {
		const struct cs_etm_call *call = &callers->calls[level];

		ret = top && top->kind != AUXTRACE_FRAME_EVENT ? 1 :
		      enter(follower, cs_etm_call__site(call), level, UNSEEN, call);
		if (ret >= 0 && call->exception &&
		    !auxtrace_stacks__open(stacks, auxtrace_functions__event(&stacks->functions,
									     call->exception),
					   AUXTRACE_FRAME_EVENT, level + 1, true))
			ret = -ENOMEM;
		top = NULL;
	}
	return ret;
}

/* Charge the top frame with all up to @count. */
static void spend(struct auxtrace_follower *follower, u64 count)
{
	const struct cs_etm_clock *clock = &position(follower)->clock;
	struct auxtrace_stacks *stacks = stacks_of(follower);
	struct auxtrace_thread *thread = stacks->current;
	u64 insns = count - follower->count, cycles = 0, time = 0, before = thread->now.insns;

	follower->count = count;
	if (stacks->unit == AUXTRACE_CYCLES || stacks->weight == AUXTRACE_CYCLES) {
		cycles = max(cs_etm_ramp__at(&clock->cycles, count), follower->cycles) -
			 follower->cycles;
		follower->cycles += cycles;
	}
	if (auxtrace_stacks__timed(stacks))
		time = stacks->unit >= AUXTRACE_TICKS ? cs_etm_clock__time(clock, count) :
		       thread->now.time + (stacks->unit == AUXTRACE_CYCLES ? cycles : insns);
	auxtrace_stacks__spend(stacks, insns, cycles, time);
	if (!follower->take && thread->now.insns != before)
		thread->frames[thread->nr - 1].function->binary->weight += insns;
}

/* The source goes on with a thread, at @count. */
static int resume(struct auxtrace_follower *follower, struct cs_etm_callers *callers, u64 count)
{
	const struct cs_etm_position *pos = position(follower);
	struct auxtrace_stacks *stacks = stacks_of(follower);
	struct auxtrace_thread *thread = callers->own;

	if (thread && (thread->track.tid != pos->task.tid || thread->track.pid != pos->task.pid)) {
		auxtrace_stacks__forget(stacks, thread);
		thread = NULL;
	}
	if (!thread) {
		thread = zalloc(sizeof(*thread));
		callers->own = thread;
		if (!thread || (stacks->wants_tree && auxtrace_tree__init(&thread->tree)))
			return -ENOMEM;
		thread->track = (struct auxtrace_track) { .pid = pos->task.pid,
							  .tid = pos->task.tid, .cpu = pos->cpu };
	}
	auxtrace_stacks__choose(stacks, thread);
	if (!follower->named || !thread->comm)
		auxtrace_stacks__rename(stacks,
					auxtrace_profile__comm(follower->regions.profile,
							       pos->task.pid, pos->task.tid));
	follower->named = true;

	/* What was lost ends where it was last seen. */
	if (callers->how == CS_ETM_LOST)
		unwind(stacks, callers);
	if (thread->stopped)
		auxtrace_stacks__back(stacks, cs_etm_clock__time(&pos->clock, count));
	thread->stopped = false;
	follower->count = count;
	spend(follower, count);
	return stacks->err;
}

static bool holds(const struct auxtrace_frame *frame, u64 addr)
{
	return addr - frame->first < frame->size;
}

/* The thread is at @addr, and its call stack may have changed. */
static int arrive(struct auxtrace_follower *follower, struct cs_etm_callers *callers, u64 addr)
{
	struct auxtrace_thread *thread = stacks_of(follower)->current;
	bool switched = callers->how == CS_ETM_SWITCHED;
	int ret = catch_up(follower, callers);
	const struct auxtrace_frame *top = thread->nr ? &thread->frames[thread->nr - 1] : NULL;

	if (ret < 0 || (top && top->level == callers->depth && holds(top, addr)))
		return min(ret, 0);
	return enter(follower, addr, callers->depth, ret ? BY_CALL : UNSEEN,
		     switched ? &callers->resumed : NULL);
}

/* One function can run on into the next. */
static int cross(struct auxtrace_follower *follower, const struct cs_etm_range *range, u64 end,
		 u32 level)
{
	struct auxtrace_thread *thread = stacks_of(follower)->current;
	u64 addr = range->start, stop = cs_etm_range__end(range);
	int err = 0;

	while (!err) {
		const struct auxtrace_frame *top = &thread->frames[thread->nr - 1];
		u64 size = round_up(top->first + top->size - addr, 4);

		if (size >= stop - addr)
			break;
		spend(follower, follower->count + (end - follower->count) * size / (stop - addr));
		addr += size;
		err = enter(follower, addr, level, BY_JUMP, NULL);
	}
	return err;
}

/* Ranges @from to @to - 1 have run in the top frame. */
static int add_sites(struct auxtrace_follower *follower, const struct auxtrace_frame *frame,
		     u32 from, u32 to)
{
	const struct cs_etm_batch *batch = position(follower)->cursor.batch;
	struct auxtrace_stacks *stacks = stacks_of(follower);

	for (; from < to; from++) {
		const struct cs_etm_range *range = &batch->ranges[from];
		const struct auxtrace_region *region = auxtrace_regions__at(&follower->regions,
									    range->start);
		u64 branch = follower->branch, place = region ? range->start + region->to_place : 0;
		u32 node;

		follower->branch = range->info.taken && range->info.branch != CS_ETM_BR_ERET ?
				   place + range->info.size - 4 : 0;
		if (region && (!frame->inside || !stacks->wanted || !region->binary->wanted))
			continue;
		node = !region ? 0 :
		       auxtrace_tree__child(&stacks->sites,
					    frame->context, place | AUXTRACE_SITE_RANGE,
					    (u64)range->info.size << 32 | frame->function->number);
		if (node)
			auxtrace_tree__node(&stacks->sites, node)->count +=
				cs_etm_batch__insns(batch, from, from + 1);
		if (node && stacks->wants_ways) {
			node = auxtrace_tree__child(&stacks->sites, node,
						    branch | AUXTRACE_SITE_WAY, range->info.taken ?
						    range->info.branch : CS_ETM_BR_NONE);
			if (node)
				auxtrace_tree__node(&stacks->sites, node)->count++;
		}
		if (!node)
			return -ENOMEM;
	}
	return 0;
}

int auxtrace_follower__ranges(struct auxtrace_follower *follower, u32 from, u32 to, bool wanted,
			      bool passed)
{
	const struct cs_etm_position *pos = position(follower);
	struct cs_etm_callers *callers = cs_etm_position__callers(pos);
	const struct cs_etm_batch *batch = pos->cursor.batch;
	const struct cs_etm_range *ranges = batch->ranges;
	struct auxtrace_stacks *stacks = stacks_of(follower);
	u32 at = from, untaken = from;
	bool inside = false;
	int err;

	stacks->wanted = wanted;
	err = resume(follower, callers, pos->cursor.count + cs_etm_batch__count(batch, from));
	while (!err && at < to) {
		const struct auxtrace_frame *top;
		u32 start = at;
		u64 first, size;

		if (passed && cs_etm_range__may_change_calls(&ranges[at] - 1))
			err = cs_etm_stack__branch(pos->stack, &ranges[at] - 1, ranges[at].start);
		err = err ?: arrive(follower, callers, ranges[at].start);
		if (err)
			break;

		top = &stacks->current->frames[stacks->current->nr - 1];
		if (follower->take && top->inside != inside) {
			err = at > untaken ?
			      follower->take(follower, untaken, at, wanted && inside) : 0;
			untaken = at;
			inside = top->inside;
		}
		first = top->first;
		size = top->size;
		while (ranges[at].start - first < size &&
		       cs_etm_range__end(&ranges[at]) - first <= size) {
			if (cs_etm_range__may_change_calls(&ranges[at++]) || at == to)
				break;
		}
		if (stacks->wants_sites)
			err = err ?:
			      add_sites(follower, called(stacks->current, stacks->current->nr),
					start, max(at, start + 1));
		if (at == start) {
			err = err ?: cross(follower, &ranges[at],
					   pos->cursor.count + ranges[at].count, callers->depth);
			at++;
		}
		spend(follower, pos->cursor.count + ranges[at - 1].count);
	}
	return err ?: stacks->err ?:
	       follower->take ? follower->take(follower, untaken, to, wanted && inside) : 0;
}

static struct auxtrace_thread *thread_of(const struct auxtrace_follower *follower)
{
	const struct cs_etm_callers *callers = cs_etm_position__callers(position(follower));

	return callers ? callers->own : NULL;
}

int auxtrace_follower__before(struct auxtrace_follower *follower, const struct cs_etm_elem *elem)
{
	const struct cs_etm_position *pos = position(follower);
	struct auxtrace_stacks *stacks = stacks_of(follower);
	struct auxtrace_thread *thread = thread_of(follower);

	if (elem->type == CS_ETM_ELEM_LOSS && stacks->timeline.out)
		auxtrace_stacks__lose(stacks, thread, auxtrace_loss__text(elem->code),
				      thread ? thread->now.time : pos->time);
	if (elem->type == CS_ETM_ELEM_TASK && thread &&
	    !code_task__same_thread(&elem->task, &pos->task)) {
		thread->stopped = true;
		thread->off_since = thread->now.time;
	}
	if (elem->type == CS_ETM_ELEM_GAP || elem->type == CS_ETM_ELEM_EXCEPTION)
		follower->branch = 0;
	follower->named &= elem->type <= CS_ETM_ELEM_CYCLES;
	return stacks->err;
}

/* The call stack has followed the last branch by now, if its target is known. */
int auxtrace_follower__after(struct auxtrace_follower *follower, const struct cs_etm_elem *elem)
{
	const struct cs_etm_position *pos = position(follower);
	struct cs_etm_callers *callers = cs_etm_position__callers(pos);
	struct auxtrace_stacks *stacks = stacks_of(follower);
	struct auxtrace_thread *thread = thread_of(follower);

	if (!thread || (elem->type != CS_ETM_ELEM_GAP && elem->type != CS_ETM_ELEM_EXCEPTION))
		return 0;
	auxtrace_stacks__choose(stacks, thread);
	if (elem->type == CS_ETM_ELEM_GAP) {
		thread->stopped = true;
		if (!pos->last.exception && pos->last.range.info.taken &&
		    pos->last.range.info.branch == CS_ETM_BR_RETURN)
			callers->kept = min(callers->kept,
					    callers->depth + (callers->kept != ALL_KEPT));
	}
	return min(catch_up(follower, callers), 0) ?: stacks->err;
}

/* Where the kernel is not traced, only its records tell when a thread was off the CPU. */
static void switched(struct auxtrace_consumer *kind, void *own, bool out, u64 time)
{
	struct auxtrace_stacks *stacks = container_of(kind, struct auxtrace_profile,
						      consumer)->stacks;
	struct auxtrace_thread *thread = own;

	if (out) {
		thread->off_since = thread->off_since ?: time;
	} else if (thread->stopped) {
		auxtrace_stacks__choose(stacks, thread);
		auxtrace_stacks__back(stacks, time);
	} else {
		thread->off_since = 0;
	}
}

static void forget(struct auxtrace_consumer *kind, void *own)
{
	auxtrace_stacks__forget(container_of(kind, struct auxtrace_profile, consumer)->stacks, own);
}

int auxtrace_followers__init(struct auxtrace_profile *profile)
{
	profile->consumer.call_stacks = true;
	profile->consumer.switched = switched;
	profile->consumer.forget = forget;
	/* Views mean something else in each recording. */
	free(profile->spots);
	profile->spots = calloc(1 << SPOT_BITS, sizeof(*profile->spots));
	return profile->spots ? 0 : -ENOMEM;
}
