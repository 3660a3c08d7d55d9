// SPDX-License-Identifier: GPL-2.0
/* The consumer that keeps the call stack and the last branches of each thread in step. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "branch.h"
#include "cs-etm/options.h"
#include "cs-etm/stack.h"
#include "event.h"

struct calls {
	struct cs_etm_consumer c;
	struct cs_etm_stacks *stacks;
	struct code_window window;
	struct cs_etm_stack *own;
	struct cs_etm_stack *last;	/* the one that it had at the last gap */
	bool lost;		/* trace is missing since the last range */
	u64 cycles;		/* since the last branch that had any */
	u64 next_pc;		/* of the current gap */
};

static const struct branch_flags branch_types[] = {
	[CS_ETM_BR_NONE] = { .type = PERF_BR_UNKNOWN },
	[CS_ETM_BR_JUMP] = { .type = PERF_BR_UNCOND },
	[CS_ETM_BR_COND] = { .type = PERF_BR_COND },
	[CS_ETM_BR_CALL] = { .type = PERF_BR_CALL },
	[CS_ETM_BR_IND_CALL] = { .type = PERF_BR_IND_CALL },
	[CS_ETM_BR_IND_JUMP] = { .type = PERF_BR_IND },
	[CS_ETM_BR_RETURN] = { .type = PERF_BR_RET },
	[CS_ETM_BR_ERET] = { .type = PERF_BR_ERET },
};

static struct calls *calls_of(struct cs_etm_consumer *c)
{
	return container_of(c, struct calls, c);
}

/* Is the branch of the last range still to change the call stack? */
static bool is_pending(const struct calls *calls)
{
	const struct cs_etm_position *pos = calls->c.pos;

	return calls->stacks->opts->call_stacks && !pos->last.exception &&
	       cs_etm_range__may_change_calls(&pos->last.range);
}

/* The cycles since the last branch that had any go to the oldest of these. */
static void add_branches(struct calls *calls, struct branch_entry *entries, unsigned int nr)
{
	if (calls->cycles)
		entries[nr - 1].flags.cycles = min_t(u64, calls->cycles, 0xffff);
	calls->cycles = 0;
	cs_etm_stack__add_branches(calls->c.pos->stack, entries, nr);
}

/* Of the branches into the ranges that were passed over, only the last few matter. */
static int passed(struct cs_etm_consumer *c, u32 from, u32 to)
{
	struct calls *calls = calls_of(c);
	struct branch_entry *first = calls->stacks->scratch, *entry = first;
	const struct branch_entry *full = first + calls->stacks->opts->branch_stack_size;
	const struct cs_etm_range *oldest = c->pos->cursor.batch->ranges + from - 1;
	const struct cs_etm_range *range = c->pos->cursor.batch->ranges + to - 1;

	for (; range > oldest && entry < full; range--) {
		entry->from = cs_etm_range__last(range - 1);
		entry->to = range->start;
		entry->flags = branch_types[range[-1].info.branch];
		entry += range[-1].info.taken;
	}
	if (entry == first)
		return 0;

	while (range > oldest && calls->cycles) {
		if ((--range)->info.taken)
			calls->cycles = 0;
	}
	add_branches(calls, first, entry - first);
	return 0;
}

static void add_last_branch(struct calls *calls, u32 flags, u64 target)
{
	const struct cs_etm_position *pos = calls->c.pos;
	struct branch_entry entry = {
		.from = cs_etm_range__last(&pos->last.range),
		.to = target,
		.flags = branch_types[pos->last.range.info.branch],
	};

	if (flags & PERF_IP_FLAG_SYSCALLRET)
		entry.flags.type = flags & PERF_IP_FLAG_CALL ? PERF_BR_SYSCALL : PERF_BR_SYSRET;
	else if (pos->last.exception)
		entry.flags.type = PERF_BR_IRQ;
	add_branches(calls, &entry, 1);
}

static int enter(struct cs_etm_consumer *c, const struct cs_etm_range *range, u32 flags)
{
	struct cs_etm_position *pos = c->pos;
	struct calls *calls = calls_of(c);

	if (!pos->stack) {
		pos->stack = cs_etm_stacks__enter(calls->stacks, &pos->task, pos->cpu, &calls->own);
		if (!pos->stack)
			return -ENOMEM;
		pos->stack->consumer = c;
		if (calls->lost)
			cs_etm_stack__gap(pos->stack, CS_ETM_GAP_TRACE, NULL, 0);
	}
	calls->lost = false;

	if (!pos->last.valid)
		return cs_etm_stack__resume(pos->stack, range->start);
	if (calls->stacks->opts->branch_stack_size &&
	    (pos->last.range.info.taken || pos->last.exception))
		add_last_branch(calls, flags, range->start);
	return is_pending(calls) ?
		       cs_etm_stack__branch(pos->stack, &pos->last.range, range->start) :
		       0;
}

static int leave(struct cs_etm_consumer *c)
{
	if (c->pos->stack)
		c->pos->stack->running = false;
	c->pos->stack = NULL;
	return 0;
}

static void set_last(struct calls *calls, struct cs_etm_stack *stack)
{
	if (calls->last)
		calls->last->remembered--;
	if (stack)
		stack->remembered++;
	calls->last = stack;
}

/* The threads on either side of lost trace have most likely run during it. */
static void lost(struct cs_etm_consumer *c)
{
	struct calls *calls = calls_of(c);

	if (calls->last && !calls->last->running && calls->last->consumer == c)
		cs_etm_stack__gap(calls->last, CS_ETM_GAP_TRACE, NULL, 0);
	set_last(calls, NULL);
	calls->lost = true;
}

/* A branch just before an exception or a gap has no sample of its own, but it was taken. */
static int before(struct cs_etm_consumer *c, const struct cs_etm_elem *elem)
{
	struct cs_etm_position *pos = c->pos;
	const struct cs_etm_range *last = &pos->last.range;
	struct calls *calls = calls_of(c);

	if (!pos->stack)
		return 0;
	if (elem->type == CS_ETM_ELEM_TASK && !code_task__same_thread(&elem->task, &pos->task))
		return leave(c);
	if (elem->type == CS_ETM_ELEM_EXCEPTION && is_pending(calls))
		return cs_etm_stack__branch(pos->stack, last, pos->resume);
	if (elem->type != CS_ETM_ELEM_GAP)
		return 0;

	/* OpenCSD does not say where the last branch led. */
	calls->next_pc = elem->next_pc;
	if (!elem->next_pc && elem->code == CS_ETM_GAP_OFF && last->info.taken &&
	    !pos->last.exception)
		calls->next_pc = cs_etm_range__target(&calls->window, &pos->last.task, last);
	return is_pending(calls) && calls->next_pc ?
	       cs_etm_stack__branch(pos->stack, last, calls->next_pc) : 0;
}

static int after(struct cs_etm_consumer *c, const struct cs_etm_elem *elem)
{
	struct cs_etm_position *pos = c->pos;
	const struct cs_etm_range *last = &pos->last.range;
	struct calls *calls = calls_of(c);
	u64 next_pc = calls->next_pc;

	if (elem->type == CS_ETM_ELEM_CYCLES)
		calls->cycles += elem->cycles;
	if (!pos->stack)
		return 0;

	if (elem->type == CS_ETM_ELEM_TASK && calls->stacks->opts->call_stacks)
		cs_etm_stack__set_task(pos->stack, &pos->task);
	if (elem->type == CS_ETM_ELEM_EXCEPTION && calls->stacks->opts->call_stacks)
		return cs_etm_stack__exception(pos->stack, elem, pos->resume);
	if (elem->type != CS_ETM_ELEM_GAP)
		return 0;

	if (!next_pc && !pos->last.exception && !last->info.taken)
		next_pc = cs_etm_range__end(last);
	cs_etm_stack__gap(pos->stack, elem->code, is_pending(calls) && !next_pc ? last : NULL,
			  next_pc);
	set_last(calls, pos->stack);
	return leave(c);
}

static void destroy(struct cs_etm_consumer *c)
{
	free(calls_of(c));
}

struct cs_etm_consumer *cs_etm_calls__start(struct cs_etm_stacks *stacks)
{
	static const struct cs_etm_consumer_ops ops = {
		.passed = passed,
		.enter = enter,
		.before = before,
		.after = after,
		.lost = lost,
		.finish = leave,
		.destroy = destroy,
	};
	const struct cs_etm_options *opts = stacks->opts;
	struct calls *calls = zalloc(sizeof(*calls));

	if (!calls)
		return NULL;
	calls->c = (struct cs_etm_consumer) { .ops = &ops, .due = CS_ETM_NEVER };
	calls->stacks = stacks;
	calls->window.code = opts->setup.code;
	if (opts->call_stacks && !opts->itrace.consumer)
		calls->c.wants = CS_ETM_WANT_CALLS;
	/* The sample of another event may ask for a stack at any time. */
	if (opts->itrace.add_callchain || opts->itrace.add_last_branch)
		calls->c.wants |= CS_ETM_WANT_RANGES | CS_ETM_WANT_EXCEPTIONS;
	return &calls->c;
}

struct cs_etm_callers *cs_etm_position__callers(const struct cs_etm_position *pos)
{
	return pos->stack ? &pos->stack->callers : NULL;
}
