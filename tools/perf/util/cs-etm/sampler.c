// SPDX-License-Identifier: GPL-2.0
/* Work out the flags, periods, cycles and last branches of a source's samples. */
#include <linux/kernel.h>

#include "branch.h"
#include "cs-etm-decoder/cs-etm-insn-decoder.h"
#include "cs-etm/sampler.h"
#include "cs-etm/source.h"
#include "event.h"

#define NEVER		(~0ULL)

#define FLAGS_COND	(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_CONDITIONAL)
#define FLAGS_CALL	(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_CALL)
#define FLAGS_RETURN	(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_RETURN)
#define FLAGS_ERET	(FLAGS_RETURN | PERF_IP_FLAG_INTERRUPT)
#define FLAGS_BEGIN	(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_TRACE_BEGIN)
#define FLAGS_END	(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_TRACE_END)

static const struct {
	u32 flags;
	struct branch_flags entry;
} branches[] = {
	[CS_ETM_BR_NONE] = { 0, { .type = PERF_BR_UNKNOWN } },
	[CS_ETM_BR_JUMP] = { PERF_IP_FLAG_BRANCH, { .type = PERF_BR_UNCOND } },
	[CS_ETM_BR_COND] = { FLAGS_COND, { .type = PERF_BR_COND } },
	[CS_ETM_BR_CALL] = { FLAGS_CALL, { .type = PERF_BR_CALL } },
	[CS_ETM_BR_IND_CALL] = { FLAGS_CALL, { .type = PERF_BR_IND_CALL } },
	[CS_ETM_BR_IND_JUMP] = { PERF_IP_FLAG_BRANCH, { .type = PERF_BR_IND } },
	[CS_ETM_BR_RETURN] = { FLAGS_RETURN, { .type = PERF_BR_RET } },
	[CS_ETM_BR_ERET] = { FLAGS_ERET, { .type = PERF_BR_ERET } },
};

static const u32 exceptions[] = {
	[CS_ETM_EXC_UNKNOWN] = 0,
	[CS_ETM_EXC_CALL] = FLAGS_CALL | PERF_IP_FLAG_INTERRUPT,
	[CS_ETM_EXC_SYSCALL] = FLAGS_CALL | PERF_IP_FLAG_SYSCALLRET,
	[CS_ETM_EXC_SYNC] = FLAGS_CALL | PERF_IP_FLAG_INTERRUPT,
	[CS_ETM_EXC_ASYNC] = FLAGS_CALL | PERF_IP_FLAG_INTERRUPT | PERF_IP_FLAG_ASYNC,
};

static bool wants(const struct cs_etm_source *src, enum cs_etm_event event)
{
	return cs_etm_synth__wants(src->common->synth, event);
}

void cs_etm_sampler__set_due(struct cs_etm_source *src, u64 count)
{
	const struct cs_etm_options *opts = src->common->opts;

	if (!wants(src, CS_ETM_EVENT_INSTRUCTIONS) && !wants(src, CS_ETM_EVENT_CYCLES))
		src->due = NEVER;
	else if (opts->period_in_time)
		src->due = max(cs_etm_clock__count(&src->clock, src->due_time), count + 1);
	else
		src->due = src->sampled + min(opts->period, ~src->sampled);
}

u64 cs_etm_sampler__time(const struct cs_etm_source *src)
{
	return src->common->opts->clock ? src->time : src->common->sideband->aux_time;
}

static bool follows_svc(struct cs_etm_source *src, const struct code_task *task,
			enum cs_etm_insn_set set, u64 addr)
{
	u8 bytes[4];

	return code_window__read(&src->common->synth->window, task, addr - sizeof(bytes), bytes,
				   sizeof(bytes)) == sizeof(bytes) &&
	       cs_etm_insn__ends_in_svc(set, bytes);
}

static u32 last_flags(const struct cs_etm_source *src)
{
	if (!src->last.valid)
		return FLAGS_BEGIN;
	return src->last.exception ? src->last.exception_flags :
				     branches[src->last.range.info.branch].flags;
}

u32 cs_etm_sampler__flags(struct cs_etm_source *src, const struct cs_etm_range *next)
{
	u32 flags = last_flags(src);

	if (flags == FLAGS_ERET && follows_svc(src, &src->task, next->info.insn_set, next->start))
		return FLAGS_RETURN | PERF_IP_FLAG_SYSCALLRET;
	return flags;
}

/* @count is that of the instructions up to the sample's. */
static int sample(struct cs_etm_source *src, enum cs_etm_event event, u64 count,
		  struct cs_etm_sample *new)
{
	struct cs_etm_ipc now = src->ipc, *told = &src->told[event];

	if (src->unwanted && new->task->tid == src->task.tid)
		return 0;
	if (src->common->opts->itrace.approx_ipc)
		now.count = count;
	new->cyc_cnt = now.cycles - told->cycles;
	new->insn_cnt = new->cyc_cnt ? now.count - told->count : 0;
	if (new->cyc_cnt)
		*told = now;
	else if (event == CS_ETM_EVENT_CYCLES)
		return 0;
	if (event == CS_ETM_EVENT_CYCLES)
		new->period = new->cyc_cnt;

	new->stack = src->stack;
	new->cpu = src->part->cpu;
	new->time = cs_etm_sampler__time(src);
	return cs_etm_synth__sample(src->common->synth, event, new);
}

static int sample_period(struct cs_etm_source *src, u64 count, struct cs_etm_sample *new)
{
	u64 period = src->common->opts->period;
	int err = 0;

	new->period = count - src->sampled;
	if (wants(src, CS_ETM_EVENT_INSTRUCTIONS))
		err = sample(src, CS_ETM_EVENT_INSTRUCTIONS, count, new);
	if (!err && wants(src, CS_ETM_EVENT_CYCLES))
		err = sample(src, CS_ETM_EVENT_CYCLES, count, new);

	src->sampled = count;
	if (src->common->opts->period_in_time) {
		u64 now = cs_etm_clock__time(&src->clock, count);

		src->due_time = now + min(period - now % period, ~now);
	}
	cs_etm_sampler__set_due(src, count);
	return err;
}

int cs_etm_sampler__range(struct cs_etm_source *src, const struct cs_etm_range *range, u64 count,
			  u64 end, u32 flags)
{
	struct cs_etm_sample new = {
		.task = &src->task,
		.insn_set = range->info.insn_set,
		.flags = flags,
		.ip = range->start,
	};
	int err = 0;

	for (count++; !err && src->due <= end;) {
		if (new.insn_set != CS_ETM_T32) {
			new.ip += 4 * (src->due - count);
			count = src->due;
		}
		for (; count < src->due; count++) {
			u8 bytes[2] = {};

			code_window__read(&src->common->synth->window, new.task, new.ip, bytes,
					    2);
			new.ip += cs_etm_insn__size(CS_ETM_T32, bytes);
		}
		err = sample_period(src, count, &new);
	}
	return err;
}

/* A sample at the last instruction of the last range */
static struct cs_etm_sample at_last(struct cs_etm_source *src, u32 flags)
{
	return (struct cs_etm_sample) {
		.task = src->last.valid ? &src->last.task : &src->task,
		.insn_set = src->last.range.info.insn_set,
		.flags = flags,
		.ip = src->last.valid ? cs_etm_range__last(&src->last.range) : 0,
		.period = 1,
	};
}

int cs_etm_sampler__branch(struct cs_etm_source *src, u64 count, u32 flags, u64 target)
{
	struct cs_etm_sample new = at_last(src, flags);

	new.addr = target;
	return sample(src, CS_ETM_EVENT_BRANCHES, count, &new);
}

int cs_etm_sampler__end(struct cs_etm_source *src, u64 count, u64 target)
{
	struct cs_etm_sample end = at_last(src, last_flags(src) | FLAGS_END);
	const struct cs_etm_synth *synth = src->common->synth;
	int err = 0;

	if (target && (src->last.range.info.taken || src->last.exception)) {
		if (cs_etm_synth__wants_branch(synth, last_flags(src)))
			err = cs_etm_sampler__branch(src, count, last_flags(src), target);
		end.task = &src->task;
		end.flags = FLAGS_END;
		end.ip = target;
	}
	if (err || !cs_etm_synth__wants_branch(synth, end.flags))
		return err;
	return sample(src, CS_ETM_EVENT_BRANCHES, count, &end);
}

int cs_etm_sampler__rest(struct cs_etm_source *src, u64 count)
{
	struct cs_etm_sample new = at_last(src, last_flags(src) | FLAGS_END);

	if (!src->common->opts->itrace.last_branch || !wants(src, CS_ETM_EVENT_INSTRUCTIONS) ||
	    src->sampled == count)
		return 0;
	return sample(src, CS_ETM_EVENT_INSTRUCTIONS, count, &new);
}

int cs_etm_sampler__exception(struct cs_etm_source *src, u64 count,
			      const struct cs_etm_elem *elem, u64 resume)
{
	const struct cs_etm_range *last = &src->last.range;
	enum cs_etm_exception kind = elem->code;
	struct cs_etm_sample new;

	if (kind == CS_ETM_EXC_CALL && src->last.valid &&
	    follows_svc(src, &src->last.task, last->info.insn_set, cs_etm_range__end(last)))
		kind = CS_ETM_EXC_SYSCALL;
	src->last.exception = true;
	src->last.exception_flags = exceptions[kind];
	if (!wants(src, CS_ETM_EVENT_EXCEPTIONS))
		return 0;

	new = at_last(src, exceptions[kind]);
	new.exception = elem->exception.number;
	new.ip = resume ?: new.ip;
	return sample(src, CS_ETM_EVENT_EXCEPTIONS, count, &new);
}

/* The cycles since the last branch that had any go to the oldest of these. */
static void add_branches(struct cs_etm_source *src, struct branch_entry *entries, unsigned int nr)
{
	if (src->branch_cycles)
		entries[nr - 1].flags.cycles = min_t(u64, src->branch_cycles, 0xffff);
	src->branch_cycles = 0;
	cs_etm_stack__add_branches(src->stack, entries, nr);
}

/* Of the branches between the ranges that were passed over, only the last few matter. */
void cs_etm_sampler__fold(struct cs_etm_source *src)
{
	struct branch_entry *first = src->common->stacks.scratch, *entry = first;
	const struct branch_entry *full = first + src->common->opts->branch_stack_size;
	const struct cs_etm_range *range, *oldest;

	if (src->folded >= src->cursor.range || entry == full)
		return;

	oldest = src->cursor.batch->ranges + src->folded - 1;
	range = src->cursor.batch->ranges + src->cursor.range - 1;
	for (; range > oldest && entry < full; range--) {
		entry->from = cs_etm_range__last(range - 1);
		entry->to = range->start;
		entry->flags = branches[range[-1].info.branch].entry;
		entry += range[-1].info.taken;
	}

	while (range > oldest && src->branch_cycles) {
		if ((--range)->info.taken)
			src->branch_cycles = 0;
	}
	if (entry > first)
		add_branches(src, first, entry - first);
	src->folded = src->cursor.range;
}

static u8 type_of(const struct cs_etm_source *src, u32 flags)
{
	if (flags & PERF_IP_FLAG_SYSCALLRET)
		return flags & PERF_IP_FLAG_CALL ? PERF_BR_SYSCALL : PERF_BR_SYSRET;
	return src->last.exception ? PERF_BR_IRQ : branches[src->last.range.info.branch].entry.type;
}

void cs_etm_sampler__add_branch(struct cs_etm_source *src, u32 flags, u64 target)
{
	struct branch_entry entry = {
		.from = cs_etm_range__last(&src->last.range),
		.to = target,
		.flags.type = type_of(src, flags),
	};

	add_branches(src, &entry, 1);
}
