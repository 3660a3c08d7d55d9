// SPDX-License-Identifier: GPL-2.0
/* The consumer that makes samples: work out their addresses, periods and cycles. */
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "cs-etm/consumer.h"
#include "cs-etm/options.h"
#include "cs-etm/synth.h"
#include "event.h"

#define FLAGS_END	(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_TRACE_END)

struct samples {
	struct cs_etm_consumer c;
	struct cs_etm_synth *synth;
	const struct cs_etm_options *opts;
	bool unwanted;		/* no sample of the current thread would be shown */
	u64 sampled;		/* the count at the last sample of instructions or cycles */
	u64 due_time;
	u32 own_sample;		/* the flags of a branch before this exception that gets one */
	/* Cycles so far and the count at their end, in all and as each event last told them */
	struct ipc {
		u64 cycles, count;
	} ipc, told[CS_ETM_NR_EVENTS];
};

static struct samples *samples_of(struct cs_etm_consumer *c)
{
	return container_of(c, struct samples, c);
}

static bool wants(const struct samples *s, enum cs_etm_event event)
{
	return cs_etm_synth__wants(s->synth, event);
}

/* Find when the next sample of instructions or cycles is due. */
static void set_due(struct samples *s, u64 count)
{
	if (!wants(s, CS_ETM_EVENT_INSTRUCTIONS) && !wants(s, CS_ETM_EVENT_CYCLES))
		s->c.due = CS_ETM_NEVER;
	else if (s->opts->period_in_time)
		s->c.due = max(cs_etm_clock__count(&s->c.pos->clock, s->due_time), count + 1);
	else
		s->c.due = s->sampled + min(s->opts->period, ~s->sampled);
}

static void set_wants(struct samples *s)
{
	const struct itrace_synth_opts *itrace = &s->opts->itrace;

	s->c.wants = (itrace->intr_events || s->opts->pair_calls ? CS_ETM_WANT_EXCEPTIONS : 0) |
		     (s->opts->period_in_time ? CS_ETM_WANT_CLOCK : 0);
	if (itrace->branches && !s->unwanted)
		s->c.wants |= itrace->calls || itrace->returns ? CS_ETM_WANT_CALLS :
								 CS_ETM_WANT_BRANCHES;
}

static void retime(struct cs_etm_consumer *c, u64 count)
{
	set_due(samples_of(c), count);
}

/* @count is that of the instructions up to the sample's. */
static int sample(struct samples *s, enum cs_etm_event event, u64 count, struct cs_etm_sample *new)
{
	const struct cs_etm_position *pos = s->c.pos;
	struct ipc now = s->ipc, *told = &s->told[event];

	if (s->unwanted && new->task->tid == pos->task.tid)
		return 0;
	if (s->opts->itrace.approx_ipc)
		now.count = count;
	new->cyc_cnt = now.cycles - told->cycles;
	new->insn_cnt = new->cyc_cnt ? now.count - told->count : 0;
	if (new->cyc_cnt)
		*told = now;
	else if (event == CS_ETM_EVENT_CYCLES)
		return 0;
	if (event == CS_ETM_EVENT_CYCLES)
		new->period = new->cyc_cnt;

	new->stack = pos->stack;
	new->cpu = pos->cpu;
	new->time = cs_etm_position__time(pos);
	return cs_etm_synth__sample(s->synth, event, new);
}

static int sample_period(struct samples *s, u64 count, struct cs_etm_sample *new)
{
	u64 period = s->opts->period;
	int err = 0;

	new->period = count - s->sampled;
	if (wants(s, CS_ETM_EVENT_INSTRUCTIONS))
		err = sample(s, CS_ETM_EVENT_INSTRUCTIONS, count, new);
	if (!err && wants(s, CS_ETM_EVENT_CYCLES))
		err = sample(s, CS_ETM_EVENT_CYCLES, count, new);

	s->sampled = count;
	if (s->opts->period_in_time) {
		u64 now = cs_etm_clock__time(&s->c.pos->clock, count);

		s->due_time = now + min(period - now % period, ~now);
	}
	set_due(s, count);
	return err;
}

/* The samples that fall into @range, which takes the count from @count to @end */
static int sample_range(struct samples *s, const struct cs_etm_range *range, u64 count, u64 end,
			u32 flags)
{
	struct cs_etm_sample new = {
		.task = &s->c.pos->task,
		.insn_set = range->info.insn_set,
		.flags = flags,
		.ip = range->start,
	};
	int err = 0;

	for (count++; !err && s->c.due <= end;) {
		if (new.insn_set != CS_ETM_T32) {
			new.ip += 4 * (s->c.due - count);
			count = s->c.due;
		}
		for (; count < s->c.due; count++) {
			u8 bytes[2] = {};

			code_window__read(&s->synth->window, new.task, new.ip, bytes,
					  sizeof(bytes));
			new.ip += cs_etm_insn__size(CS_ETM_T32, bytes);
		}
		err = sample_period(s, count, &new);
	}
	return err;
}

/* A sample at the last instruction of the last range */
static struct cs_etm_sample at_last(const struct samples *s, u32 flags)
{
	const struct cs_etm_position *pos = s->c.pos;
	struct cs_etm_sample new = {
		.task = pos->last.valid ? &pos->last.task : &pos->task,
		.insn_set = pos->last.range.info.insn_set,
		.flags = flags,
		.ip = pos->last.valid ? cs_etm_range__last(&pos->last.range) : 0,
		.period = 1,
	};

	/* perf pairs a call with the return to the address after its instruction. */
	new.between = s->opts->pair_calls && pos->last.valid && pos->last.exception &&
		      pos->last.range.info.taken && pos->resume;
	new.ip = new.between ? pos->resume : new.ip;
	return new;
}

static int sample_here(struct samples *s, enum cs_etm_event event, struct cs_etm_sample *new)
{
	if (event == CS_ETM_EVENT_BRANCHES && !cs_etm_flags__match(new->flags, s->c.branch_flags))
		return 0;
	return sample(s, event, cs_etm_cursor__count(&s->c.pos->cursor), new);
}

static int sample_branch(struct samples *s, u32 flags, u64 target)
{
	struct cs_etm_sample new = at_last(s, flags);

	new.addr = target;
	return sample_here(s, CS_ETM_EVENT_BRANCHES, &new);
}

static int take_range(struct cs_etm_consumer *c, const struct cs_etm_range *range, u32 flags)
{
	const struct cs_etm_position *pos = c->pos;
	u64 end = pos->cursor.count + range->count;
	int err = 0;

	if (c->due <= end)
		err = sample_range(samples_of(c), range, cs_etm_cursor__count(&pos->cursor), end,
				   flags);
	if (!err && c->branch_flags &&
	    (!pos->last.valid || pos->last.exception || pos->last.range.info.taken))
		err = sample_branch(samples_of(c), flags, range->start);
	return err;
}

/*
 * At a gap: a sample for the branches since the last one, which would otherwise
 * be in none. Its place is not random, so it weighs 1, and the period runs on.
 */
static int before(struct cs_etm_consumer *c, const struct cs_etm_elem *elem)
{
	struct samples *s = samples_of(c);
	struct cs_etm_sample new;

	s->own_sample = s->opts->pair_calls && c->pos->last.valid &&
			!c->pos->last.exception && c->pos->last.range.info.taken && c->pos->resume ?
			cs_etm_position__flags(c->pos) : 0;
	if (elem->type != CS_ETM_ELEM_GAP || elem->code == CS_ETM_GAP_CODE || !c->pos->last.valid ||
	    !s->opts->itrace.last_branch || !wants(s, CS_ETM_EVENT_INSTRUCTIONS) ||
	    s->sampled == cs_etm_cursor__count(&c->pos->cursor))
		return 0;
	new = at_last(s, cs_etm_position__flags(c->pos) | FLAGS_END);
	return sample_here(s, CS_ETM_EVENT_INSTRUCTIONS, &new);
}

/* The trace ends after the last range, or at @target if that is known but cannot be followed. */
static int sample_end(struct samples *s, u64 target)
{
	const struct cs_etm_position *pos = s->c.pos;
	u32 flags = cs_etm_position__flags(pos);
	struct cs_etm_sample end = at_last(s, flags | FLAGS_END);
	int err = 0;

	if (target && (pos->last.range.info.taken || pos->last.exception)) {
		err = sample_branch(s, flags, target);
		end.task = &pos->task;
		end.flags = FLAGS_END;
		end.ip = target;
	}
	return err ?: sample_here(s, CS_ETM_EVENT_BRANCHES, &end);
}

static int sample_exception(struct samples *s, u32 number)
{
	const struct cs_etm_position *pos = s->c.pos;
	struct cs_etm_sample new = at_last(s, s->own_sample);
	int err = 0;

	if (s->own_sample) {
		new.ip = cs_etm_range__last(&pos->last.range);
		new.addr = pos->resume;
		new.between = false;
		err = sample_here(s, CS_ETM_EVENT_BRANCHES, &new);
	}
	if (err || !wants(s, CS_ETM_EVENT_EXCEPTIONS))
		return err;
	new = at_last(s, pos->last.exception_flags);
	new.exception = number;
	new.ip = pos->resume ?: new.ip;
	return sample_here(s, CS_ETM_EVENT_EXCEPTIONS, &new);
}

static int after(struct cs_etm_consumer *c, const struct cs_etm_elem *elem)
{
	const struct cs_etm_position *pos = c->pos;
	struct samples *s = samples_of(c);

	switch (elem->type) {
	case CS_ETM_ELEM_CYCLES:
		s->ipc.cycles += elem->cycles;
		s->ipc.count = cs_etm_cursor__count(&pos->cursor);
		return 0;
	case CS_ETM_ELEM_TASK:
		s->unwanted = s->opts->some_threads &&
			      !cs_etm_options__want_thread(pos->task.pid, pos->task.tid);
		set_wants(s);
		return 0;
	case CS_ETM_ELEM_EXCEPTION:
		return sample_exception(s, elem->exception.number);
	case CS_ETM_ELEM_GAP:
		return pos->last.valid ?
			       sample_end(s, elem->code == CS_ETM_GAP_CODE ? elem->next_pc : 0) :
			       0;
	default:
		return 0;
	}
}

static void destroy(struct cs_etm_consumer *c)
{
	free(samples_of(c));
}

struct cs_etm_consumer *cs_etm_samples__start(struct cs_etm_synth *synth)
{
	static const struct cs_etm_consumer_ops ops = {
		.retime = retime,
		.range = take_range,
		.before = before,
		.after = after,
		.destroy = destroy,
	};
	struct samples *s = zalloc(sizeof(*s));

	if (!s)
		return NULL;
	s->c = (struct cs_etm_consumer) { .ops = &ops, .branch_flags = synth->branch_filter };
	s->synth = synth;
	s->opts = synth->opts;
	set_wants(s);
	return &s->c;
}
