// SPDX-License-Identifier: GPL-2.0
/* Keep a source's clock and last branch, report its losses, and decide what can be passed over. */
#include <errno.h>
#include <linux/kernel.h>

#include "auxtrace/search.h"
#include "cs-etm/source.h"
#include "event.h"

#define FLAGS_CALL	(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_CALL)
#define FLAGS_RETURN	(PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_RETURN)
#define FLAGS_ERET	(FLAGS_RETURN | PERF_IP_FLAG_INTERRUPT)

#define for_each_consumer(c, src) \
	for (struct cs_etm_consumer **__c = (src)->consumers, *c; (c = *__c); __c++)

/* Call a callback of each consumer that has it, until one fails. */
#define tell(src, op, ...) ({						\
	int __err = 0;							\
									\
	for_each_consumer(c, src) {					\
		if (!__err && c->ops->op)				\
			__err = c->ops->op(c, ##__VA_ARGS__);		\
	}								\
	__err;								\
})

void cs_etm_source__init(struct cs_etm_source *src, const struct cs_etm_options *opts,
			 struct auxtrace_pipeline *pipeline, struct cs_etm_decoders *decoders)
{
	*src = (struct cs_etm_source) {
		.pos.code = opts->setup.code,
		.pos.clock.timestamps = opts->timestamps,
		.pos.clock.cycle_counts = opts->cycle_counts,
		.pos.timed = opts->clock,
		.pos.aux_time = &pipeline->sideband.aux_time,
		.opts = opts,
		.pipeline = pipeline,
		.decoders = decoders,
		.window.code = opts->setup.code,
		.due = CS_ETM_NEVER,
		.look_ahead = true,
		.careful = true,
	};
}

static void ask_consumers(struct cs_etm_source *src)
{
	src->wants = 0;
	src->branch_flags = 0;
	src->due = CS_ETM_NEVER;
	for_each_consumer(c, src) {
		src->wants |= c->wants;
		src->branch_flags |= c->branch_flags;
		src->due = min(src->due, c->due);
	}
}

int cs_etm_source__add(struct cs_etm_source *src, struct cs_etm_consumer *consumer)
{
	struct cs_etm_consumer **slot = src->consumers;

	if (!consumer)
		return -ENOMEM;
	while (*slot)
		slot++;
	*slot = consumer;
	consumer->pos = &src->pos;
	ask_consumers(src);
	return 0;
}

int cs_etm_source__finish(struct cs_etm_source *src)
{
	return tell(src, finish);
}

void cs_etm_source__exit(struct cs_etm_source *src)
{
	cs_etm_cursor__close(&src->pos.cursor);
	for_each_consumer(c, src)
		c->ops->destroy(c);
}

u32 cs_etm_position__flags(const struct cs_etm_position *pos)
{
	static const u32 flags[] = {
		[CS_ETM_BR_NONE] = 0,
		[CS_ETM_BR_JUMP] = PERF_IP_FLAG_BRANCH,
		[CS_ETM_BR_COND] = PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_CONDITIONAL,
		[CS_ETM_BR_CALL] = FLAGS_CALL,
		[CS_ETM_BR_IND_CALL] = FLAGS_CALL,
		[CS_ETM_BR_IND_JUMP] = PERF_IP_FLAG_BRANCH,
		[CS_ETM_BR_RETURN] = FLAGS_RETURN,
		[CS_ETM_BR_ERET] = FLAGS_ERET,
	};

	if (!pos->last.valid)
		return PERF_IP_FLAG_BRANCH | PERF_IP_FLAG_TRACE_BEGIN;
	return pos->last.exception ? pos->last.exception_flags : flags[pos->last.range.info.branch];
}

static bool follows_svc(struct cs_etm_source *src, const struct code_task *task,
			enum cs_etm_insn_set set, u64 addr)
{
	u8 bytes[4];

	return code_window__read(&src->window, task, addr - sizeof(bytes), bytes,
				 sizeof(bytes)) == sizeof(bytes) &&
	       cs_etm_insn__ends_in_svc(set, bytes);
}

/* Readings can be many, so the clock looks ahead only when somebody needs it. */
static int look_ahead(struct cs_etm_source *src)
{
	bool due = src->look_ahead && src->pos.cursor.batch;

	src->look_ahead &= !due;
	return due ?
	       cs_etm_clock__foresee(&src->pos.clock, &src->pos.cursor, src->first->last_time) : 0;
}

/* Returns 0 once it is the turn of the instruction at @count. */
static int wait_for(struct cs_etm_source *src, u64 count)
{
	int err = look_ahead(src);

	src->pos.time = max(src->pos.time, cs_etm_clock__time(&src->pos.clock, count));
	src->scheduled.time = src->pos.time;
	return err ?: src->pos.time > src->scheduled.until ? CS_ETM_SOURCE_WAITS : 0;
}

static u64 event_time(const struct cs_etm_source *src, u32 nr)
{
	return auxtrace_sideband__time(&src->pipeline->sideband, nr);
}

static void lose_trace(struct cs_etm_source *src)
{
	for_each_consumer(c, src) {
		if (c->ops->lost)
			c->ops->lost(c);
	}
}

/* With no timestamp near, the time is the last one, the stream's first, or its AUX record's. */
static u64 guess_time(const struct cs_etm_source *src)
{
	const struct cs_etm_queued *queued = src->first;

	if (!queued->first_time && cs_etm_options__synced(src->opts) &&
	    !cs_etm_unit__is_v3(queued->stream.unit))
		return event_time(src, queued->stream.last_event);
	return queued->first_time;
}

/* Before a range: set the clock by what is to come, and by the events that the range needs. */
static int prepare_clock(struct cs_etm_source *src, u64 count)
{
	struct cs_etm_clock *clock = &src->pos.clock;
	bool starts = src->look_ahead && clock->timestamps && !clock->running;
	int err = starts || (src->wants & CS_ETM_WANT_CLOCK) ? look_ahead(src) : 0;

	if (err)
		return err;
	if (starts && !clock->running)
		cs_etm_clock__advance(clock, count, guess_time(src));
	if (cs_etm_options__synced(src->opts) && src->pos.task.needs)
		cs_etm_clock__advance(clock, count, event_time(src, src->pos.task.needs));
	for_each_consumer(c, src) {
		if (c->ops->retime)
			c->ops->retime(c, count);
	}
	ask_consumers(src);
	return 0;
}

static int report(struct cs_etm_source *src, enum auxtrace_loss_cause cause,
		  const struct cs_etm_loss *loss)
{
	struct auxtrace_loss_event event = {
		.cause = cause,
		.cpu = src->pos.cpu,
		.pid = src->pos.task.pid,
		.tid = src->pos.task.tid,
		.ip = loss->ip,
		.time = cs_etm_position__time(&src->pos),
		.bytes = loss->bytes,
		.file = loss->file,
		.text = loss->text,
	};

	/* After lost data there is no sync point, and the kernel may flag one loss twice. */
	if (src->told_lost &&
	    (cause == AUXTRACE_LOSS_NO_SYNC || (cause == AUXTRACE_LOSS_DATA && !loss->bytes)))
		return 0;
	src->told_lost = cause == AUXTRACE_LOSS_DATA;
	return auxtrace_loss__report(&src->pipeline->loss, &event);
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
	struct cs_etm_cursor *cursor = &src->pos.cursor;
	u32 from = cursor->range;

	src->pos.last.range = cursor->batch->ranges[to - 1];
	cursor->range = to;
	return tell(src, passed, from, to);
}

/* Take the next range on its own, and with it the branch that led there. */
static int step(struct cs_etm_source *src)
{
	struct cs_etm_position *pos = &src->pos;
	const struct cs_etm_range *range = &pos->cursor.batch->ranges[pos->cursor.range];
	bool branched = !pos->last.valid || pos->last.exception || pos->last.range.info.taken;
	u64 start = cs_etm_cursor__count(&pos->cursor), end = pos->cursor.count + range->count;
	u32 flags = cs_etm_position__flags(pos);
	int err = src->careful ? prepare_clock(src, start) : 0;

	if (err)
		return err;
	if (flags == FLAGS_ERET && follows_svc(src, &pos->task, range->info.insn_set, range->start))
		flags = FLAGS_RETURN | PERF_IP_FLAG_SYSCALLRET;

	/*
	 * The samples in a range come before that of the branch into it, which then has
	 * their time.
	 */
	if (src->due <= end || (src->wants & CS_ETM_WANT_RANGES))
		err = wait_for(src, end);
	else if ((branched && cs_etm_flags__match(flags, src->branch_flags)) || !src->entered ||
		 pos->task.needs > src->pipeline->sideband.delivered)
		err = wait_for(src, start);
	if (err)
		return err;

	if (pos->task.unsure)
		err = report_unsure(src, range->start);
	err = err ?: tell(src, enter, range, flags);
	err = err ?: tell(src, range, range, flags);
	if (src->due <= end)
		ask_consumers(src);

	pos->last.range = *range;
	pos->last.task = pos->task;
	pos->last.valid = true;
	pos->last.exception = false;
	pos->cursor.range++;
	src->entered = true;
	src->told_lost = false;
	src->careful = false;
	return err;
}

/* The first range before @end that cannot be passed over */
static u32 next_step(const struct cs_etm_source *src, u32 end)
{
	const struct cs_etm_cursor *cursor = &src->pos.cursor;
	const struct cs_etm_range *ranges = cursor->batch->ranges;
	u32 next = cursor->range;

	if (src->careful || !next || (src->wants & CS_ETM_WANT_RANGES))
		return next;

	if (src->wants & (CS_ETM_WANT_BRANCHES | CS_ETM_WANT_CALLS)) {
		u8 least = src->wants & CS_ETM_WANT_BRANCHES ? CS_ETM_BR_JUMP : CS_ETM_BR_CALL;

		while (next < end && cursor->count + ranges[next].count < src->due &&
		       !(ranges[next - 1].info.taken && ranges[next - 1].info.branch >= least))
			next++;
		return next;
	}

	if (cursor->count + ranges[end - 1].count < src->due)
		return end;
	return auxtrace_bisect(next, end, i, cursor->count + ranges[i].count >= src->due);
}

static void take_exception(struct cs_etm_source *src, enum cs_etm_exception kind)
{
	static const u32 flags[] = {
		[CS_ETM_EXC_UNKNOWN] = 0,
		[CS_ETM_EXC_CALL] = FLAGS_CALL | PERF_IP_FLAG_INTERRUPT,
		[CS_ETM_EXC_SYSCALL] = FLAGS_CALL | PERF_IP_FLAG_SYSCALLRET,
		[CS_ETM_EXC_SYNC] = FLAGS_CALL | PERF_IP_FLAG_INTERRUPT,
		[CS_ETM_EXC_ASYNC] = FLAGS_CALL | PERF_IP_FLAG_INTERRUPT | PERF_IP_FLAG_ASYNC,
	};
	struct cs_etm_position *pos = &src->pos;
	const struct cs_etm_range *last = &pos->last.range;

	if (kind == CS_ETM_EXC_CALL && pos->last.valid &&
	    follows_svc(src, &pos->last.task, last->info.insn_set, cs_etm_range__end(last)))
		kind = CS_ETM_EXC_SYSCALL;
	pos->last.exception = true;
	pos->last.exception_flags = flags[kind];
}

static void take_task(struct cs_etm_source *src, const struct code_task *task)
{
	src->entered &= code_task__same_thread(task, &src->pos.task);
	src->told_unsure &= task->unsure;
	src->pos.task = *task;
}

static void take_gap(struct cs_etm_source *src, enum cs_etm_gap gap, u64 count)
{
	src->entered = false;
	src->look_ahead = true;
	src->pos.last.valid = false;
	if (gap == CS_ETM_GAP_TRACE)
		lose_trace(src);
	/* Unreadable code takes time like any other, but while tracing is off any may pass. */
	if (gap != CS_ETM_GAP_CODE)
		cs_etm_clock__stop(&src->pos.clock, count);
}

static int take_loss(struct cs_etm_source *src, const struct cs_etm_elem *elem)
{
	/* Then it is not for want of a file that there is no code. */
	if (src->pos.task.unsure && src->pos.task.pid == -1 && !elem->loss.file &&
	    elem->code == AUXTRACE_LOSS_NO_CODE)
		return report_unsure(src, elem->loss.ip);
	return report(src, elem->code, &elem->loss);
}

static int take_time(struct cs_etm_source *src, u64 time, u64 count)
{
	struct cs_etm_clock *clock = &src->pos.clock;

	if (!src->opts->timestamps)
		return 0;

	cs_etm_clock__stamp(clock, count, min(time, src->first->last_time));
	src->look_ahead = true;
	if (src->wants & CS_ETM_WANT_CLOCK)
		src->careful = true;
	return clock->time.base > src->opts->window_end ? CS_ETM_SOURCE_ENDS : 0;
}

static bool is_noticed(const struct cs_etm_source *src, const struct cs_etm_elem *elem)
{
	if (elem->type == CS_ETM_ELEM_EXCEPTION)
		return src->wants & CS_ETM_WANT_EXCEPTIONS;
	return elem->type == CS_ETM_ELEM_LOSS ||
	       (elem->type == CS_ETM_ELEM_GAP && src->pos.last.valid);
}

static int take_elem(struct cs_etm_source *src, const struct cs_etm_elem *elem)
{
	struct cs_etm_position *pos = &src->pos;
	u64 count = cs_etm_cursor__count(&pos->cursor);
	int err = is_noticed(src, elem) ? wait_for(src, count) : 0;

	if (err)
		return err;

	pos->cursor.elem++;
	if (elem->type == CS_ETM_ELEM_EXCEPTION) {
		pos->resume = elem->exception.resume;
		if (!pos->resume && pos->last.valid && !pos->last.range.info.taken)
			pos->resume = cs_etm_range__end(&pos->last.range);
	}
	err = tell(src, before, elem);
	if (err || elem->type == CS_ETM_ELEM_TIME)
		return err ?: take_time(src, elem->time, count);

	src->careful = true;
	if (elem->type == CS_ETM_ELEM_CYCLES) {
		cs_etm_clock__tick(&pos->clock, count, elem->cycles);
		src->look_ahead = true;
	} else if (elem->type == CS_ETM_ELEM_TASK) {
		take_task(src, &elem->task);
	} else if (elem->type == CS_ETM_ELEM_EXCEPTION) {
		take_exception(src, elem->code);
	} else if (elem->type == CS_ETM_ELEM_ERET) {
		/* In AArch32, the instruction alone does not tell. */
		pos->last.range.info.branch = CS_ETM_BR_ERET;
		pos->last.range.info.taken = true;
		pos->last.exception = false;
	} else if (elem->type == CS_ETM_ELEM_LOSS) {
		err = take_loss(src, elem);
	}
	err = err ?: tell(src, after, elem);
	if (elem->type == CS_ETM_ELEM_GAP)
		take_gap(src, elem->code, count);
	return err;
}

/* Timestamps can be many. Until a consumer is due, take them ahead of the ranges between them. */
static int pass_timestamps(struct cs_etm_source *src)
{
	struct cs_etm_cursor *cursor = &src->pos.cursor;
	const struct cs_etm_elem *elem = cursor->batch->elems + cursor->elem;
	const struct cs_etm_elem *end = cursor->batch->elems + cursor->batch->nr_elems;
	int ret = 0;

	if (src->careful || !cursor->range || (src->wants & ~CS_ETM_WANT_EXCEPTIONS))
		return 0;

	for (; !ret && elem < end && elem->type == CS_ETM_ELEM_TIME &&
	       cursor->count + elem->count < src->due;
	     elem++)
		ret = take_time(src, elem->time, cursor->count + elem->count);
	cursor->elem = elem - cursor->batch->elems;
	return ret;
}

static int run_batch(struct cs_etm_source *src)
{
	struct cs_etm_cursor *cursor = &src->pos.cursor;
	const struct cs_etm_batch *batch = cursor->batch;
	int ret = pass_timestamps(src);

	for (; !ret; ret = ret ?: pass_timestamps(src)) {
		bool more = cursor->elem < batch->nr_elems;
		u32 next, end = more ? batch->elems[cursor->elem].at : batch->nr_ranges;

		if (cursor->range < end) {
			next = next_step(src, end);
			ret = next > cursor->range ? pass_to(src, next) : step(src);
		} else if (more) {
			ret = take_elem(src, &batch->elems[cursor->elem]);
		} else {
			ret = cs_etm_cursor__next_batch(cursor);
			return !ret && cursor->batch ? CS_ETM_SOURCE_PAUSES : ret;
		}
	}
	return ret;
}

/* Before the trace has named a thread, it is that of the AUX record. */
static void start_stream(struct cs_etm_source *src)
{
	const struct cs_etm_stream *stream = &src->first->stream;
	const struct code_owner *owner;
	u32 next = 0;

	owner = code_spaces__owner(&src->pos.code->spaces, stream->tid, stream->last_event, &next);
	src->pos.task = (struct code_task) { .pid = owner ? owner->pid : -1, .tid = stream->tid };
	src->pos.cpu = src->first->cpu;
	if (stream->headless)
		lose_trace(src);
	src->told_unsure = false;
	if (src->first->skipped)
		src->told_lost = false;
}

static int run_loss(struct cs_etm_source *src)
{
	const struct cs_etm_queued *queued = src->first;
	struct cs_etm_elem elem = {
		.type = CS_ETM_ELEM_LOSS,
		.code = queued->cause,
		.loss = queued->loss,
	};

	if (cs_etm_options__synced(src->opts) && !src->pos.clock.time.base)
		cs_etm_clock__advance(&src->pos.clock, src->pos.cursor.count,
				      event_time(src, queued->stream.first_event));
	return wait_for(src, src->pos.cursor.count) ?: tell(src, before, &elem) ?:
	       report(src, elem.code, &elem.loss);
}

int cs_etm_source__run(struct cs_etm_source *src)
{
	struct cs_etm_cursor *cursor = &src->pos.cursor;
	struct cs_etm_queued *queued = src->first;
	int ret = 0;

	if (!cursor->reader) {
		start_stream(src);
		if (queued->nr_pieces)
			ret = cs_etm_cursor__open(cursor, src->decoders, queued->pieces,
						  queued->nr_pieces);
		else if (queued->cause && !queued->skipped)
			ret = run_loss(src);
	}
	if (!ret && cursor->batch)
		ret = run_batch(src);
	if (ret && ret != CS_ETM_SOURCE_ENDS)
		return ret;

	if (ret)
		ret = cs_etm_source__finish(src) ?: ret;
	if (queued->lossy || (queued->cause && queued->cause != AUXTRACE_LOSS_BAD_FRAME))
		lose_trace(src);
	return ret ?: CS_ETM_SOURCE_DONE;
}
