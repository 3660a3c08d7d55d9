// SPDX-License-Identifier: GPL-2.0
/* Be the scheduler's source for each ring, and find each record's thread. */
#include <errno.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "arm-spe/merge.h"
#include "auxtrace/pool.h"
#include "auxtrace/progress.h"
#include "debug.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "intlist.h"
#include "machine.h"
#include "perf.h"
#include "sample.h"
#include "session.h"
#include "thread.h"
#include "tsc.h"

#define MAX_STREAMS	65536

static bool per_cpu(const struct arm_spe_merge *merge)
{
	return !merge->pipeline.index.per_thread;
}

/* NULL for want of memory */
static struct arm_spe_stream *findnew_stream(struct arm_spe_merge *merge, int ring)
{
	struct int_node *node = intlist__findnew(merge->streams, (u32)ring);
	struct arm_spe_stream *stream = node ? node->priv ?:
					arm_spe_stream__new(&merge->pipeline, merge->clock) : NULL;

	if (stream) {
		node->priv = stream;
		stream->other_clock = merge->other_clock;
		stream->ahead.pool = merge->pool;
	}
	return stream;
}

/* Is the CPU one that --cpu leaves out? */
static bool is_excluded(const struct arm_spe_merge *merge, int cpu)
{
	const struct itrace_synth_opts *opts = merge->session->itrace_synth_opts;

	return opts && opts->cpu_bitmap && cpu >= 0 && cpu < MAX_NR_CPUS &&
	       !test_bit(cpu, opts->cpu_bitmap);
}

static int report_aux_flags(struct arm_spe_merge *merge, const union perf_event *event,
			    const struct perf_sample *id)
{
	struct auxtrace_loss_event loss = {
		.cpu = id->cpu, .pid = id->pid, .tid = id->tid,
		.time = merge->pipeline.sideband.aux_time,
	};
	int err = 0;

	if (is_excluded(merge, id->cpu))
		return 0;
	if (event->aux.flags & PERF_AUX_FLAG_COLLISION) {
		loss.cause = AUXTRACE_LOSS_COLLISION;
		err = auxtrace_loss__report(&merge->pipeline.loss, &loss);
	}
	if (!err && (event->aux.flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL))) {
		loss.cause = AUXTRACE_LOSS_DATA;
		loss.text = "Lost trace data: the buffer was truncated";
		err = auxtrace_loss__report(&merge->pipeline.loss, &loss);
	}
	return err;
}

static int switch_thread(struct arm_spe_merge *merge, const union perf_event *event,
			 const struct perf_sample *id)
{
	struct arm_spe_stream *stream = findnew_stream(merge, id->cpu);

	if (!stream)
		return -ENOMEM;

	if (event->header.type == PERF_RECORD_ITRACE_START) {
		stream->pid = event->itrace_start.pid;
		stream->tid = event->itrace_start.tid;
	} else if (!(event->header.misc & PERF_RECORD_MISC_SWITCH_OUT)) {
		stream->pid = id->pid;
		stream->tid = id->tid;
	} else if (event->header.type == PERF_RECORD_SWITCH_CPU_WIDE) {
		/* Only this kind says who comes next. */
		stream->pid = event->context_switch.next_prev_pid;
		stream->tid = event->context_switch.next_prev_tid;
	} else {
		return 0;
	}
	stream->switched = true;
	return 0;
}

/* Returns 0, and changes nothing, if no event has named the thread and it @must be. */
static int find_pid(struct arm_spe_merge *merge, struct arm_spe_origin *origin, pid_t pid,
		    pid_t tid, bool must)
{
	typeof(&merge->pids[0]) known = &merge->pids[(u32)tid % ARM_SPE_MERGE_PIDS];
	struct machine *machine = &merge->session->machines.host;
	struct thread *thread;

	if (known->tid != tid || known->generation != merge->generation ||
	    (!must && !known->named)) {
		thread = must ? machine__find_thread(machine, pid, tid) :
			 machine__findnew_thread(machine, pid, tid);
		if (!thread && !must)
			return -ENOMEM;
		known->tid = tid;
		known->pid = thread ? thread__pid(thread) : -1;
		known->named = thread;
		known->generation = merge->generation;
		thread__put(thread);
	}
	if (known->named) {
		origin->pid = known->pid;
		origin->tid = tid;
	}
	return known->named;
}

/*
 * A context packet has the host's ID. In a PID namespace the events have others, and tell
 * who runs.
 */
static int find_thread(struct arm_spe_merge *merge, const struct arm_spe_stream *stream,
		       struct arm_spe_origin *origin)
{
	int ret = 0;

	if (stream->context != -1) {
		ret = find_pid(merge, origin, -1, stream->context,
			       stream->switched && stream->tid > 0 && stream->context > 0 &&
			       stream->context != stream->tid);
		merge->foreign_seen |= !ret;
	}
	if (!ret && stream->tid != -1)
		ret = find_pid(merge, origin, stream->pid, stream->tid, false);
	return min(ret, 0);
}

static int deliver_item(struct arm_spe_merge *merge, struct arm_spe_stream *stream,
			const struct arm_spe_item *item)
{
	const struct auxtrace_sideband *sideband = &merge->pipeline.sideband;
	struct arm_spe_origin origin;
	int err;

	/* A thread's own ring needs no context, which in a PID namespace would mislead. */
	if (!item->loss && per_cpu(merge) && item->record.context_id != ~0ULL) {
		merge->context_seen = true;
		stream->context = item->record.context_id;
	}

	if (!item->loss) {
		merge->nr_records++;
		merge->ops_seen |= item->record.op;
		merge->unstamped_seen |= !item->record.timestamp;
		if (merge->losses_only)
			return 0;
	}

	origin = (struct arm_spe_origin) {
		.time = merge->timeless ? 0 :
			item->time ?: auxtrace_sideband__time(sideband, sideband->nr),
		.cpu = !per_cpu(merge) && item->aux ? item->aux->cpu : stream->cpu,
		.pid = stream->pid,
		.tid = stream->tid,
		.epoch = merge->generation,
		.priv = &stream->priv,
	};
	err = auxtrace__check_failures() ?: find_thread(merge, stream, &origin);
	if (err)
		return err;

	if (item->loss) {
		struct auxtrace_loss_event loss = {
			.cause = item->loss, .bytes = item->bytes,
			.cpu = origin.cpu, .pid = origin.pid, .tid = origin.tid,
			.time = merge->timeless ? 0 : stream->due,
		};

		return auxtrace_loss__report(&merge->pipeline.loss, &loss);
	}
	return merge->consumer ? merge->consumer->record(merge->consumer, &item->record, &origin) :
				 merge->ops->record(merge->data, &item->record, &origin);
}

/* Deliver what the AUX records of a thread announced before side-band event @nr. */
static int drain_thread(struct arm_spe_merge *merge, pid_t tid, u32 nr)
{
	struct int_node *node = intlist__find(merge->streams, (u32)tid);
	const struct arm_spe_item *item;
	int err = 0;

	while (!err && node && !session_done() && (item = arm_spe_stream__first(node->priv)) &&
	       item->aux && item->aux->nr < nr) {
		err = deliver_item(merge, node->priv, item);
		arm_spe_stream__advance(node->priv);
	}
	return err;
}

static int schedule(struct arm_spe_merge *merge, struct arm_spe_stream *stream)
{
	if (stream->scheduled || !arm_spe_stream__first(stream))
		return 0;
	stream->scheduled = true;
	stream->source.time = merge->timeless ? 0 : stream->due;
	return auxtrace_scheduler__add(&merge->pipeline.scheduler, &stream->source);
}

static int run_stream(struct auxtrace_scheduler *sched, struct auxtrace_source *source)
{
	struct arm_spe_merge *merge = container_of(sched, struct arm_spe_merge, pipeline.scheduler);
	struct arm_spe_stream *stream = container_of(source, struct arm_spe_stream, source);
	/* Records that nobody will see need no order among the rings. */
	u64 records_until = merge->losses_only ? sched->until : source->until;
	const struct arm_spe_item *item;
	int err = 0;

	stream->scheduled = false;
	while (!err && !session_done() && (item = arm_spe_stream__first(stream)) &&
	       (merge->timeless || stream->due <= (item->loss ? source->until : records_until))) {
		err = deliver_item(merge, stream, item);
		arm_spe_stream__advance(stream);
	}
	return err ?: schedule(merge, stream);
}

static int notice(void *data, const union perf_event *event, struct perf_sample *id)
{
	struct arm_spe_merge *merge = data;
	struct auxtrace_sideband *sideband = &merge->pipeline.sideband;
	int err = 0;

	switch (event->header.type) {
	case PERF_RECORD_AUX:
		return report_aux_flags(merge, event, id);
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return per_cpu(merge) && !merge->timeless ? switch_thread(merge, event, id) : 0;
	case PERF_RECORD_SAMPLE:
		return 0;
	case PERF_RECORD_COMM:
		if (merge->timeless && !per_cpu(merge) &&
		    (event->header.misc & PERF_RECORD_MISC_COMM_EXEC))
			err = drain_thread(merge, event->comm.tid, sideband->delivered);
		break;
	case PERF_RECORD_EXIT:
		auxtrace_exits__reap(&sideband->exits, sideband->delivered);
		break;
	default:
		break;
	}
	merge->generation++;
	return err;
}

/*
 * Without times, one thread's events are in no order with another's. So a record
 * waits for all mappings that have come, unless its thread execs; exits wait for it.
 */
static int advance(struct auxtrace_pipeline *pipeline, enum auxtrace_reason reason,
		   const struct auxtrace_marks *marks)
{
	struct arm_spe_merge *merge = container_of(pipeline, struct arm_spe_merge, pipeline);
	bool end = reason == AUXTRACE_END;
	struct int_node *node;
	int err = 0;

	intlist__for_each_entry(node, pipeline->index.rings) {
		struct auxtrace_ring *ring = node->priv;
		struct arm_spe_stream *stream;

		if ((ring->id == -1 && !ring->buffers.size) ||
		    (per_cpu(merge) && is_excluded(merge, ring->id))) {
			ring->buffer = auxtrace_ring__nr_buffers(ring);
			continue;
		}
		stream = findnew_stream(merge, ring->id);
		if (!stream)
			return -ENOMEM;
		if (merge->timeless && !stream->scheduled)
			stream->source = (struct auxtrace_source) { marks->whole,
								    .order = node->i };
		arm_spe_stream__resume(stream, ring, marks->whole, end);
		err = err ?: schedule(merge, stream);
	}
	if (!err)
		err = auxtrace_scheduler__run(&pipeline->scheduler,
					      merge->timeless ? marks->whole : marks->watermark,
					      end);
	aux_index__release(&pipeline->index, ~0ULL);
	return err;
}

int arm_spe_merge__init(struct arm_spe_merge *merge, struct perf_session *session,
			struct perf_tsc_conversion *clock, bool timeless,
			const struct arm_spe_merge_ops *ops, void *data)
{
	struct auxtrace_pipeline *pipeline = &merge->pipeline;
	struct evsel *evsel;
	int err;

	*merge = (struct arm_spe_merge) {
		.session = session,
		.consumer = session->itrace_synth_opts ? session->itrace_synth_opts->spe_consumer :
			    NULL,
		.ops = ops,
		.data = data,
		.clock = clock->time_mult && clock->time_shift < 64 ? clock : NULL,
		.timeless = timeless,
		.streams = intlist__new(NULL),
		.generation = 1,
	};
	evlist__for_each_entry(session->evlist, evsel)
		merge->other_clock |= evsel->core.attr.use_clockid;
	/*
	 * One worker decodes faster than the main thread delivers. To place records on
	 * another clock, a stream needs all of its decoder's state.
	 */
	if (!merge->other_clock && auxtrace_pool__nr_cpus() > 1)
		merge->pool = auxtrace_pool__new(2);
	err = auxtrace_pipeline__init(pipeline, session, "SPE");
	pipeline->advance = advance;
	/* The order of records with one time depends on which rings are known by then. */
	pipeline->keeps_backlog = true;
	pipeline->scheduler.run = run_stream;
	pipeline->scheduler.timed = !timeless;
	pipeline->sideband.postpone_exits = timeless;
	pipeline->sideband.notice = notice;
	pipeline->sideband.data = merge;
	return merge->streams ? err : -ENOMEM;
}

void arm_spe_merge__exit(struct arm_spe_merge *merge)
{
	for (struct int_node *node = merge->streams ? intlist__first(merge->streams) : NULL; node;
	     node = intlist__next(node)) {
		struct arm_spe_stream *stream = node->priv;

		if (!stream)
			continue;
		merge->ops->free_priv(stream->priv);
		arm_spe_stream__delete(stream);
	}
	intlist__delete(merge->streams);
	merge->streams = NULL;
	auxtrace_pool__delete(merge->pool);
	merge->pool = NULL;
	auxtrace_pipeline__exit(&merge->pipeline);
}

int arm_spe_merge__auxtrace(struct arm_spe_merge *merge, const struct perf_record_auxtrace *event)
{
	int err = auxtrace_sideband__check_cpu(event->cpu) ?:
		  auxtrace_pipeline__buffer(&merge->pipeline, event);

	if (err || intlist__nr_entries(merge->pipeline.index.rings) <= MAX_STREAMS)
		return err;
	pr_err("The recording is past the limit of %d CPUs or threads with SPE trace\n",
	       MAX_STREAMS);
	return -E2BIG;
}

int arm_spe_merge__event(struct arm_spe_merge *merge, union perf_event *event,
			 struct perf_sample *sample)
{
	/* With --no-itrace, or in a command that reads no trace, none comes and none is missing. */
	if (!merge->session->pipeline)
		return 0;
	return auxtrace_pipeline__event(&merge->pipeline, event, sample, /*hold=*/true);
}

int arm_spe_merge__flush(struct arm_spe_merge *merge)
{
	int err = auxtrace_pipeline__advance(&merge->pipeline, AUXTRACE_END);

	if (err || merge->timeless || merge->losses_only || !merge->nr_records)
		return err;

	if (per_cpu(merge) && !merge->context_seen)
		ui__warning("Arm SPE CONTEXT packets not found in the traces.\n"
			    "Matching of TIDs to SPE events could be inaccurate.\n");
	if (merge->foreign_seen)
		ui__warning("SPE records have thread IDs that no event names, as in a PID namespace.\n"
			    "Their threads are taken from the records of context switches.\n");
	if (merge->unstamped_seen)
		ui__warning("SPE records without a timestamp have the time of their buffer's end.\n"
			    "Record with ts_enable=1 for their own.\n");
	else if (!merge->clock)
		ui__warning("The recording does not say how to convert SPE timestamps (no TIME_CONV).\n"
			    "Samples have the time of their buffer's end.\n");
	return 0;
}
