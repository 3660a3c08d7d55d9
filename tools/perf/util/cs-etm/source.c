// SPDX-License-Identifier: GPL-2.0
/* Decide which samples each range and element gives, and keep the stacks in step. */
#include <errno.h>
#include <linux/kernel.h>

#include "auxtrace/search.h"
#include "cs-etm/log.h"
#include "cs-etm/sampler.h"
#include "cs-etm/source.h"

static bool amends(const struct cs_etm_options *opts)
{
	return opts->itrace.add_callchain || opts->itrace.add_last_branch;
}

void cs_etm_source__init(struct cs_etm_source *src, struct cs_etm_common *common,
			 struct cs_etm_part *first, struct cs_etm_part *end)
{
	*src = (struct cs_etm_source) {
		.common = common,
		.part = first,
		.end = end,
		.clock.smooth = common->opts->period_in_time || amends(common->opts),
		.look_ahead = true,
		.careful = true,
	};
	cs_etm_sampler__set_due(src, 0);
}

void cs_etm_source__exit(struct cs_etm_source *src)
{
	cs_etm_cursor__close(&src->cursor);
	src->common->nr_insns += src->cursor.count;
}

static bool must_wait(struct cs_etm_source *src, u64 count)
{
	src->time = cs_etm_clock__time(&src->clock, count);
	return src->time >= src->stop;
}

static bool changes_calls(const struct cs_etm_source *src, const struct cs_etm_range *range)
{
	return src->common->opts->call_stacks && range->info.taken &&
	       range->info.branch >= CS_ETM_BR_CALL;
}

static int enter(struct cs_etm_source *src)
{
	const struct cs_etm_options *opts = src->common->opts;

	src->entered = true;
	if (!opts->call_stacks && !opts->branch_stack_size)
		return 0;

	src->stack = cs_etm_stacks__enter(&src->common->stacks, &src->task, src->part->cpu,
					  &src->own_stack);
	if (!src->stack)
		return -ENOMEM;
	src->stack->source = src;
	if (src->lost)
		cs_etm_stack__gap(src->stack, CS_ETM_GAP_TRACE, NULL, 0);
	return 0;
}

static void leave(struct cs_etm_source *src)
{
	if (src->stack)
		src->stack->running = false;
	src->stack = NULL;
	src->entered = false;
}

/* The threads on either side of lost trace have most likely run during it. */
static void lose_trace(struct cs_etm_source *src)
{
	if (src->last_stack && !src->last_stack->running && src->last_stack->source == src)
		cs_etm_stack__gap(src->last_stack, CS_ETM_GAP_TRACE, NULL, 0);
	src->last_stack = NULL;
	src->lost = true;
}

static int update_stacks(struct cs_etm_source *src, u32 flags, u64 target)
{
	const struct cs_etm_range *from = &src->last.range;

	if (!src->last.valid)
		return cs_etm_stack__resume(src->stack, target);

	if (src->common->opts->branch_stack_size && (from->info.taken || src->last.exception))
		cs_etm_sampler__add_branch(src, flags, target);
	if (!src->last.exception && changes_calls(src, from))
		return cs_etm_stack__branch(src->stack, from, target);
	return 0;
}

/* With no timestamp near, the time is the last one, the stream's first, or its AUX record's. */
static u64 guess_time(const struct cs_etm_source *src)
{
	const struct cs_etm_part *part = src->part;

	if (!part->first_time && cs_etm_options__synced(src->common->opts) &&
	    !cs_etm_unit__is_v3(part->stream.unit))
		return src->common->sideband->times[part->stream.last_event];
	return max(src->clock.stamp, part->first_time);
}

/* Before a range: set the clock by what is to come, and by the events that the range needs. */
static int prepare_clock(struct cs_etm_source *src, u64 count)
{
	const struct auxtrace_sideband *sideband = src->common->sideband;
	const struct cs_etm_options *opts = src->common->opts;
	struct cs_etm_clock *clock = &src->clock;

	if (src->look_ahead && opts->timestamps && (clock->smooth || !clock->running)) {
		u64 time, insns;
		int found = cs_etm_cursor__next_time(&src->cursor, !clock->smooth, &time, &insns);

		if (found < 0)
			return found;
		if (found)
			cs_etm_clock__foresee(clock, count, insns, min(time, src->part->last_time));
		else if (!clock->running)
			cs_etm_clock__advance(clock, count, guess_time(src));
	}
	src->look_ahead = false;

	if (cs_etm_options__synced(opts) && src->task.needs)
		cs_etm_clock__advance(clock, count, sideband->times[src->task.needs]);
	if (opts->period_in_time)
		cs_etm_sampler__set_due(src, count);
	return 0;
}

static int report(struct cs_etm_source *src, enum auxtrace_loss_cause cause,
		  const struct cs_etm_loss *loss)
{
	struct auxtrace_loss_event event = {
		.cause = cause,
		.cpu = src->part->cpu,
		.pid = src->task.pid,
		.tid = src->task.tid,
		.ip = loss->ip,
		.time = cs_etm_sampler__time(src),
		.bytes = loss->bytes,
		.file = loss->file,
		.text = loss->text,
	};

	/* Lost data leaves the next bytes without a sync point, and the kernel may flag it twice. */
	if (src->told_lost &&
	    (cause == AUXTRACE_LOSS_NO_SYNC || (cause == AUXTRACE_LOSS_DATA && !loss->bytes)))
		return 0;
	src->told_lost = cause == AUXTRACE_LOSS_DATA;
	return auxtrace_loss__report(src->common->loss, &event);
}

static int report_unsure(struct cs_etm_source *src, u64 ip)
{
	if (src->told_unsure)
		return 0;
	src->told_unsure = true;
	return report(src, AUXTRACE_LOSS_NO_THREAD, &(struct cs_etm_loss) { .ip = ip });
}

static int pass_to(struct cs_etm_source *src, u32 to)
{
	struct cs_etm_tap *tap = src->common->opts->tap;
	u32 from = src->cursor.range;

	src->last.range = src->cursor.batch->ranges[to - 1];
	src->cursor.range = to;
	return tap ? tap->ranges(tap, src, from, to) : 0;
}

/* Take the next range on its own, and with it the branch that led there. */
static int step(struct cs_etm_source *src)
{
	const struct cs_etm_options *opts = src->common->opts;
	const struct cs_etm_range *range = &src->cursor.batch->ranges[src->cursor.range];
	u64 count = cs_etm_cursor__count(&src->cursor), end = src->cursor.count + range->count;
	bool branched = !src->last.valid || src->last.exception || src->last.range.info.taken;
	u32 flags = cs_etm_sampler__flags(src, range);
	int err = src->careful ? prepare_clock(src, count) : 0;

	if (err)
		return err;
	branched = branched && cs_etm_synth__wants_branch(src->common->synth, flags);

	if ((branched || src->due <= end || !src->entered || amends(opts) || opts->itrace.log ||
	     src->task.needs > src->common->sideband->delivered) && must_wait(src, end))
		return CS_ETM_SOURCE_WAITS;

	cs_etm_sampler__fold(src);
	if (src->task.unsure)
		err = report_unsure(src, range->start);
	if (!err && !src->entered)
		err = enter(src);
	if (!err && src->stack)
		err = update_stacks(src, flags, range->start);
	if (opts->itrace.log)
		cs_etm_log__range(src->part->cpu, range, end - count);
	if (!err && src->due <= end)
		err = cs_etm_sampler__range(src, range, count, end, flags);
	if (!err && branched)
		err = cs_etm_sampler__branch(src, count, flags, range->start);

	src->last.task = src->task;
	src->last.valid = true;
	src->last.exception = false;
	src->lost = false;
	src->told_lost = false;
	src->careful = false;
	src->folded = src->cursor.range + 1;
	return err ?: pass_to(src, src->cursor.range + 1);
}

/* The first range before @end that cannot be passed over */
static u32 next_step(const struct cs_etm_source *src, u32 end)
{
	const struct cs_etm_options *opts = src->common->opts;
	const struct cs_etm_range *ranges = src->cursor.batch->ranges;
	u32 first = src->cursor.range, low = first;

	if (src->careful || !first || opts->itrace.log || amends(opts))
		return first;

	if ((opts->itrace.branches && !src->unwanted) || opts->call_stacks) {
		/* Which branches matter is decided in step(), but most plainly do not. */
		u8 least = opts->itrace.branches && !opts->itrace.calls && !opts->itrace.returns ?
			   CS_ETM_BR_JUMP : CS_ETM_BR_CALL;

		while (low < end && src->cursor.count + ranges[low].count < src->due &&
		       !(ranges[low - 1].info.taken && ranges[low - 1].info.branch >= least))
			low++;
		return low;
	}

	if (src->cursor.count + ranges[end - 1].count < src->due)
		return end;
	return auxtrace_bisect(first, end, i, src->cursor.count + ranges[i].count >= src->due);
}

static int take_exception(struct cs_etm_source *src, const struct cs_etm_elem *elem, u64 count)
{
	const struct cs_etm_range *last = &src->last.range;
	u64 resume = elem->exception.resume;
	int err = 0;

	if (!resume && src->last.valid && !last->info.taken)
		resume = cs_etm_range__end(last);

	/* A branch just before it has no sample of its own, but it was taken. */
	if (src->stack && !src->last.exception && changes_calls(src, last))
		err = cs_etm_stack__branch(src->stack, last, resume);
	if (!err)
		err = cs_etm_sampler__exception(src, count, elem, resume);
	if (!err && src->stack && src->common->opts->call_stacks)
		err = cs_etm_stack__exception(src->stack, resume);
	return err;
}

static int take_gap(struct cs_etm_source *src, enum cs_etm_gap gap, u64 next_pc, u64 count)
{
	const struct cs_etm_range *last = &src->last.range;
	bool pending = !src->last.exception && changes_calls(src, last);
	int err = 0;

	if (src->last.valid) {
		/* OpenCSD does not say where the last branch led. */
		if (src->stack && !next_pc && gap == CS_ETM_GAP_OFF && last->info.taken &&
		    !src->last.exception)
			next_pc = cs_etm_range__target(&src->common->synth->window,
							&src->last.task, last);
		if (gap != CS_ETM_GAP_CODE)
			err = cs_etm_sampler__rest(src, count);
		if (!err && src->stack && pending && next_pc)
			err = cs_etm_stack__branch(src->stack, last, next_pc);
		err = err ?: cs_etm_sampler__end(src, count, gap == CS_ETM_GAP_CODE ? next_pc : 0);
	}

	src->last_stack = src->stack ?: src->last_stack;
	if (src->stack) {
		if (!next_pc && !src->last.exception && !last->info.taken)
			next_pc = cs_etm_range__end(last);
		cs_etm_stack__gap(src->stack, gap, pending && !next_pc ? last : NULL, next_pc);
	}
	leave(src);
	src->last.valid = false;
	if (gap == CS_ETM_GAP_TRACE)
		lose_trace(src);

	/* Unreadable code takes time like any other, but while tracing is off any may pass. */
	if (gap != CS_ETM_GAP_CODE)
		cs_etm_clock__stop(&src->clock, count);
	src->look_ahead = true;
	return err;
}

static void take_task(struct cs_etm_source *src, const struct cs_etm_elem *elem, u64 count)
{
	if (elem->task.tid != src->task.tid || elem->task.guest != src->task.guest ||
	    elem->task.pid != src->task.pid)
		leave(src);
	src->told_unsure &= elem->task.unsure;
	src->task = elem->task;
	src->unwanted = src->common->opts->some_threads &&
			!cs_etm_options__want_thread(src->task.pid, src->task.tid);
	if (src->stack && src->common->opts->call_stacks)
		cs_etm_stack__check_program(src->stack, &src->task);

	if (elem->code && !src->clock.smooth) {
		cs_etm_clock__stop(&src->clock, count);
		src->look_ahead = true;
	}
}

static int take_time(struct cs_etm_source *src, u64 time, u64 count)
{
	const struct cs_etm_options *opts = src->common->opts;

	if (!opts->timestamps)
		return 0;

	cs_etm_clock__stamp(&src->clock, count, min(time, src->part->last_time));
	if (src->clock.smooth) {
		src->look_ahead = true;
		src->careful = true;
	}
	return src->clock.base > opts->window_end ? CS_ETM_SOURCE_DONE : 0;
}

static bool is_noticed(const struct cs_etm_source *src, const struct cs_etm_elem *elem)
{
	if (elem->type == CS_ETM_ELEM_EXCEPTION)
		return src->common->opts->itrace.intr_events || amends(src->common->opts);
	return elem->type == CS_ETM_ELEM_LOSS ||
	       (elem->type == CS_ETM_ELEM_GAP && src->last.valid);
}

static int take_elem(struct cs_etm_source *src, const struct cs_etm_elem *elem)
{
	const struct cs_etm_options *opts = src->common->opts;
	u64 count = cs_etm_cursor__count(&src->cursor);
	int err;

	if (is_noticed(src, elem) && must_wait(src, count))
		return CS_ETM_SOURCE_WAITS;

	src->cursor.elem++;
	if (opts->itrace.log)
		cs_etm_log__elem(src->part->cpu, elem);
	err = opts->tap ? opts->tap->elem(opts->tap, src, elem) : 0;
	if (err || elem->type == CS_ETM_ELEM_TIME)
		return err ?: take_time(src, elem->time, count);

	cs_etm_sampler__fold(src);
	src->careful = true;
	switch (elem->type) {
	case CS_ETM_ELEM_CYCLES:
		src->ipc.cycles += elem->cycles;
		src->ipc.count = count;
		src->branch_cycles += elem->cycles;
		return 0;
	case CS_ETM_ELEM_TASK:
		take_task(src, elem, count);
		return 0;
	case CS_ETM_ELEM_EXCEPTION:
		return take_exception(src, elem, count);
	case CS_ETM_ELEM_ERET:
		/* In AArch32, the instruction alone does not tell. */
		src->last.range.info.branch = CS_ETM_BR_ERET;
		src->last.range.info.taken = true;
		src->last.exception = false;
		return 0;
	case CS_ETM_ELEM_GAP:
		return take_gap(src, elem->code, elem->next_pc, count);
	default:
		/* Then it is not for want of a file that there is no code. */
		if (src->task.unsure && src->task.pid == -1 && !elem->loss.file &&
		    elem->code == AUXTRACE_LOSS_NO_CODE)
			return report_unsure(src, elem->loss.ip);
		return report(src, elem->code, &elem->loss);
	}
}

/* Timestamps can be many. Until a sample is due, take them without a look at the ranges. */
static int pass_timestamps(struct cs_etm_source *src)
{
	const struct cs_etm_options *opts = src->common->opts;
	struct cs_etm_cursor *cursor = &src->cursor;
	const struct cs_etm_elem *elem = cursor->batch->elems + cursor->elem;
	const struct cs_etm_elem *end = cursor->batch->elems + cursor->batch->nr_elems;
	u32 to = cursor->range;
	int ret = 0;

	if (src->careful || !to || src->clock.smooth || opts->itrace.branches || opts->itrace.log ||
	    opts->call_stacks || opts->tap)
		return 0;

	for (; !ret && elem < end && elem->type == CS_ETM_ELEM_TIME &&
	       cursor->count + elem->count < src->due; elem++) {
		ret = take_time(src, elem->time, cursor->count + elem->count);
		to = elem->at;
	}
	cursor->elem = elem - cursor->batch->elems;
	return ret ?: to > cursor->range ? pass_to(src, to) : 0;
}

static int run_batch(struct cs_etm_source *src)
{
	const struct cs_etm_batch *batch = src->cursor.batch;
	struct cs_etm_cursor *cursor = &src->cursor;
	int ret = 0;

	while (!ret) {
		bool more = cursor->elem < batch->nr_elems;
		u32 next, end = more ? batch->elems[cursor->elem].at : batch->nr_ranges;

		if (cursor->range < end) {
			next = next_step(src, end);
			ret = next > cursor->range ? pass_to(src, next) : step(src);
		} else if (more) {
			ret = take_elem(src, &batch->elems[cursor->elem]) ?: pass_timestamps(src);
		} else {
			cs_etm_sampler__fold(src);
			src->folded = 0;
			ret = cs_etm_cursor__next_batch(cursor);
			return !ret && cursor->batch ? CS_ETM_SOURCE_PAUSES : ret;
		}
	}
	return ret;
}

/* Before the trace has named a thread, it is that of the AUX record. */
static void start_part(struct cs_etm_source *src)
{
	const struct cs_etm_stream *stream = &src->part->stream;
	const struct code_owner *owner;
	u32 next = 0;

	owner = code_spaces__owner(&src->common->opts->setup.code->spaces, stream->tid,
				     stream->last_event, &next);
	src->task = (struct code_task) { .pid = owner ? owner->pid : -1, .tid = stream->tid };
	if (stream->headless)
		lose_trace(src);
	src->told_unsure = false;
	if (src->part->skipped)
		src->told_lost = false;
}

static int run_loss(struct cs_etm_source *src)
{
	struct cs_etm_elem elem = {
		.type = CS_ETM_ELEM_LOSS,
		.code = src->part->cause,
		.loss = src->part->loss,
	};
	const struct cs_etm_options *opts = src->common->opts;

	if (cs_etm_options__synced(opts) && !src->clock.stamp)
		cs_etm_clock__advance(&src->clock, src->cursor.count,
				      src->common->sideband->times[src->part->stream.first_event]);
	if (must_wait(src, src->cursor.count))
		return CS_ETM_SOURCE_WAITS;

	if (opts->itrace.log)
		cs_etm_log__elem(src->part->cpu, &elem);
	return report(src, elem.code, &elem.loss);
}

int cs_etm_source__run(struct cs_etm_source *src)
{
	struct cs_etm_part *part = src->part;
	int ret = 0;

	if (!src->cursor.reader) {
		start_part(src);
		if (part->nr_pieces)
			ret = cs_etm_cursor__open(&src->cursor, &src->common->decoders, part->pieces,
						part->nr_pieces);
		else if (part->cause && !part->skipped)
			ret = run_loss(src);
	}
	if (!ret && src->cursor.batch)
		ret = run_batch(src);
	if (ret != CS_ETM_SOURCE_DONE && ret)
		return ret;

	/* All that is left is past the time that was asked for. */
	if (ret) {
		leave(src);
		src->end = part + 1;
	}
	if (part->lossy || (part->cause && part->cause != AUXTRACE_LOSS_BAD_FRAME))
		lose_trace(src);
	return CS_ETM_SOURCE_DONE;
}
