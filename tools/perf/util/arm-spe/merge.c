// SPDX-License-Identifier: GPL-2.0
/*
 * Order the records of all rings against the kernel's events, and find each
 * record's thread.
 *
 * A ring is copied to the file when it fills, which on a quiet CPU is at the
 * very end. So events are held until all trace is there, for files and pipes
 * alike.
 */
#include <errno.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "perf.h"
#include "arm-spe/merge.h"
#include "auxtrace/progress.h"
#include "debug.h"
#include "event.h"
#include "evlist.h"
#include "intlist.h"
#include "machine.h"
#include "session.h"
#include "thread.h"
#include "tsc.h"

#define MAX_STREAMS	65536

int arm_spe_merge__init(struct arm_spe_merge *merge, struct perf_session *session,
			struct perf_tsc_conversion *clock, bool timeless,
			const struct arm_spe_merge_ops *ops, void *data)
{
	*merge = (struct arm_spe_merge) {
		.session = session,
		.ops = ops,
		.data = data,
		.clock = clock->time_mult && clock->time_shift < 64 ? clock : NULL,
		.timeless = timeless,
		.rings = intlist__new(NULL),
	};
	auxtrace_loss__init(&merge->loss, session, "SPE");
	auxtrace_spool__init(&merge->spool, session);
	return merge->rings ? auxtrace_sideband__init(&merge->sideband, session) : -ENOMEM;
}

void arm_spe_merge__exit(struct arm_spe_merge *merge)
{
	struct int_node *node;

	if (!merge->rings)
		return;

	intlist__for_each_entry(node, merge->rings) {
		struct arm_spe_stream *stream = node->priv;

		if (!stream)
			continue;
		merge->ops->free_priv(stream->priv);
		arm_spe_stream__delete(stream);
	}
	intlist__delete(merge->rings);
	merge->rings = NULL;
	zfree(&merge->streams);
	auxtrace_heap__free(&merge->heap);
	auxtrace_sideband__exit(&merge->sideband);
	auxtrace_spool__exit(&merge->spool);
	auxtrace_loss__exit(&merge->loss);
}

static struct arm_spe_stream *find_stream(struct arm_spe_merge *merge, int cpu, pid_t tid)
{
	struct int_node *node = intlist__find(merge->rings, (u32)(merge->per_cpu ? cpu : tid));

	return node ? node->priv : NULL;
}

static int findnew_stream(struct arm_spe_merge *merge, int cpu, pid_t tid,
			  struct arm_spe_stream **stream)
{
	struct int_node *node;

	if (intlist__empty(merge->rings))
		merge->per_cpu = cpu >= 0;

	node = intlist__findnew(merge->rings, (u32)(merge->per_cpu ? cpu : tid));
	if (intlist__nr_entries(merge->rings) > MAX_STREAMS) {
		pr_err("The recording is past the limit of %d CPUs or threads with SPE trace\n",
		       MAX_STREAMS);
		return -E2BIG;
	}
	if (node && !node->priv)
		node->priv = arm_spe_stream__new(merge->per_cpu ? cpu : -1, tid, &merge->spool,
						 merge->clock);
	*stream = node ? node->priv : NULL;
	return *stream ? 0 : -ENOMEM;
}

/* Is the CPU one that --cpu leaves out? */
static bool is_excluded(const struct arm_spe_merge *merge, int cpu)
{
	const struct itrace_synth_opts *opts = merge->session->itrace_synth_opts;

	return opts && opts->cpu_bitmap && cpu >= 0 && cpu < MAX_NR_CPUS &&
	       !test_bit(cpu, opts->cpu_bitmap);
}

int arm_spe_merge__auxtrace(struct arm_spe_merge *merge, const struct perf_record_auxtrace *event)
{
	struct arm_spe_extent extent = { .offset = event->offset, .size = event->size };
	struct arm_spe_stream *stream;

	return auxtrace_sideband__check_cpu(event->cpu) ?:
	       auxtrace_spool__add(&merge->spool, event, &extent.spooled) ?:
	       findnew_stream(merge, event->cpu, event->tid, &stream) ?:
	       arm_spe_stream__add_extent(stream, &extent);
}

/* With --no-itrace, or in a command that reads no trace, none comes and none is missing. */
static bool is_off(const struct arm_spe_merge *merge)
{
	const struct itrace_synth_opts *opts = merge->session->itrace_synth_opts;

	return !opts || opts->dont_decode;
}

int arm_spe_merge__event(struct arm_spe_merge *merge, union perf_event *event,
			 struct perf_sample *sample)
{
	if (is_off(merge))
		return 0;
	return auxtrace_sideband__add(&merge->sideband, event, sample, /*hold=*/true);
}

/* Call @fn with side-band event @nr and its parsed sample ID. */
static int with_event(struct arm_spe_merge *merge, u32 nr,
		      int (*fn)(struct arm_spe_merge *merge, u32 nr, const union perf_event *event,
				const struct perf_sample *id))
{
	union perf_event *event = merge->sideband.events[nr];
	struct perf_sample id;
	int err;

	perf_sample__init(&id, /*all=*/false);
	err = evlist__parse_sample(merge->session->evlist, event, &id) ?: fn(merge, nr, event, &id);
	perf_sample__exit(&id);
	return err;
}

static int add_aux(struct arm_spe_merge *merge, u32 nr, const union perf_event *event,
		   const struct perf_sample *id)
{
	struct arm_spe_aux aux = {
		.end = event->aux.aux_offset + event->aux.aux_size,
		.time = merge->sideband.times[nr],
		.nr = nr,
		.cpu = id->cpu,
		.cut = event->aux.flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL),
	};
	struct arm_spe_stream *stream;

	/* A snapshot's ring is overwritten by design, and its offsets go round. */
	if ((event->aux.flags & PERF_AUX_FLAG_OVERWRITE) ||
	    (merge->per_cpu ? id->cpu : id->tid) == (u32)-1)
		return 0;
	return findnew_stream(merge, id->cpu, id->tid, &stream) ?:
	       arm_spe_stream__add_aux(stream, &aux);
}

static int report_aux_flags(struct arm_spe_merge *merge, u32 nr, const union perf_event *event,
			    const struct perf_sample *id)
{
	struct auxtrace_loss_event loss = {
		.cpu = id->cpu, .pid = id->pid, .tid = id->tid, .time = merge->sideband.times[nr],
	};
	int err = 0;

	if (is_excluded(merge, id->cpu))
		return 0;
	if (event->aux.flags & PERF_AUX_FLAG_COLLISION) {
		loss.cause = AUXTRACE_LOSS_COLLISION;
		err = auxtrace_loss__report(&merge->loss, &loss);
	}
	if (!err && (event->aux.flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL))) {
		loss.cause = AUXTRACE_LOSS_DATA;
		loss.text = "Lost trace data: the buffer was truncated";
		err = auxtrace_loss__report(&merge->loss, &loss);
	}
	return err;
}

static int switch_thread(struct arm_spe_merge *merge, u32 nr __maybe_unused,
			 const union perf_event *event, const struct perf_sample *id)
{
	struct arm_spe_stream *stream = find_stream(merge, id->cpu, id->tid);

	if (!stream)
		return 0;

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
	}
	return 0;
}

static int find_pid(struct arm_spe_merge *merge, struct arm_spe_origin *origin)
{
	typeof(&merge->pids[0]) known = &merge->pids[(u32)origin->tid % ARM_SPE_MERGE_PIDS];
	u32 next_event = merge->sideband.delivered + 1;
	struct thread *thread;

	if (origin->tid == -1)
		return 0;

	if (known->tid != origin->tid || known->until != next_event) {
		thread = machine__findnew_thread(&merge->session->machines.host, origin->pid,
						 origin->tid);
		if (!thread)
			return -ENOMEM;
		known->tid = origin->tid;
		known->pid = thread__pid(thread);
		known->until = next_event;
		thread__put(thread);
	}
	origin->pid = known->pid;
	return 0;
}

static int deliver_item(struct arm_spe_merge *merge, struct arm_spe_stream *stream,
			const struct arm_spe_item *item)
{
	struct arm_spe_origin origin;
	int err;

	/* A thread's own ring needs no context, which in a PID namespace would mislead. */
	if (!item->loss && merge->per_cpu && item->record.context_id != ~0ULL) {
		merge->context_seen = true;
		stream->pid = -1;
		stream->tid = item->record.context_id;
	}

	if (!item->loss) {
		merge->nr_records++;
		merge->ops_seen |= item->record.op;
		merge->unstamped_seen |= !item->record.timestamp;
		if (merge->losses_only)
			return 0;
	}

	origin = (struct arm_spe_origin) {
		.time = merge->timeless ? 0 : item->time ?: merge->sideband.times[merge->sideband.nr],
		.cpu = !merge->per_cpu && item->aux ? item->aux->cpu : stream->cpu,
		.pid = stream->pid,
		.tid = stream->tid,
		.priv = &stream->priv,
	};
	err = auxtrace__check_failures() ?: find_pid(merge, &origin);
	if (err)
		return err;

	if (item->loss) {
		struct auxtrace_loss_event loss = {
			.cause = item->loss, .bytes = item->bytes,
			.cpu = origin.cpu, .pid = origin.pid, .tid = origin.tid,
			.time = merge->timeless ? 0 : stream->due,
		};

		return auxtrace_loss__report(&merge->loss, &loss);
	}
	return merge->ops->record(merge->data, &item->record, &origin);
}

/* Deliver what the AUX records before side-band event @nr announced; all if @nr is 0. */
static int drain_stream(struct arm_spe_merge *merge, struct arm_spe_stream *stream, u32 nr)
{
	const struct arm_spe_item *item;
	int err = 0;

	while (!err && !session_done() && (item = arm_spe_stream__first(stream)) &&
	       (!nr || (item->aux && item->aux->nr < nr))) {
		err = deliver_item(merge, stream, item);
		arm_spe_stream__advance(stream);
	}
	return err;
}

/* Deliver the items of all streams that are due at or before @time. */
static int deliver_items(struct arm_spe_merge *merge, u64 time)
{
	struct auxtrace_heap *heap = &merge->heap;
	int err = 0;

	while (!err && heap->heap_cnt && heap->heap_array[0].ordinal <= time && !session_done()) {
		unsigned int nr = heap->heap_array[0].queue_nr;
		struct arm_spe_stream *stream = merge->streams[nr];
		const struct arm_spe_item *item = arm_spe_stream__first(stream);
		u64 limit, record_limit;

		auxtrace_heap__pop(heap);
		limit = heap->heap_cnt ? min(time, heap->heap_array[0].ordinal) : time;
		/* Records that nobody will see need no order among the rings. */
		record_limit = merge->losses_only ? time : limit;
		do {
			err = deliver_item(merge, stream, item);
			arm_spe_stream__advance(stream);
			item = arm_spe_stream__first(stream);
		} while (!err && item && stream->due <= (item->loss ? limit : record_limit) &&
			 !session_done());

		if (!err && item)
			err = auxtrace_heap__add(heap, nr, stream->due);
	}
	return err;
}

static int deliver_event(struct arm_spe_merge *merge, u32 nr)
{
	const union perf_event *event = merge->sideband.events[nr];
	struct arm_spe_stream *stream;
	int err = 0;

	switch (event ? event->header.type : 0) {
	case PERF_RECORD_AUX:
		if (event->aux.flags)
			err = with_event(merge, nr, report_aux_flags);
		break;
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (merge->per_cpu && !merge->timeless && !merge->context_seen)
			err = with_event(merge, nr, switch_thread);
		break;
	case PERF_RECORD_COMM:
		if (!merge->timeless || !(event->header.misc & PERF_RECORD_MISC_COMM_EXEC))
			break;
		stream = merge->per_cpu ? NULL : find_stream(merge, -1, event->comm.tid);
		if (stream)
			err = drain_stream(merge, stream, nr);
		break;
	default:
		break;
	}
	return err ?: auxtrace_sideband__deliver(&merge->sideband, nr);
}

static int merge_by_time(struct arm_spe_merge *merge)
{
	struct auxtrace_sideband *sideband = &merge->sideband;
	int err = 0;

	for (unsigned int i = 0; !err && i < merge->nr_streams; i++) {
		if (arm_spe_stream__first(merge->streams[i]))
			err = auxtrace_heap__add(&merge->heap, i, merge->streams[i]->due);
	}
	for (u32 nr = 1; !err && nr <= sideband->nr && !session_done(); nr++) {
		if (sideband->times[nr])
			err = deliver_items(merge, sideband->times[nr] - 1);
		err = err ?: deliver_event(merge, nr);
	}
	return err ?: deliver_items(merge, ~0ULL);
}

/*
 * Without times, one thread's events are in no order with another's. So a
 * record waits for all mappings, unless its thread execs; exits wait for it.
 */
static int merge_by_thread(struct arm_spe_merge *merge)
{
	struct auxtrace_sideband *sideband = &merge->sideband;
	u32 last = sideband->nr;
	int err = auxtrace_sideband__postpone(sideband, PERF_RECORD_EXIT);

	for (u32 nr = 1; !err && nr <= last && !session_done(); nr++)
		err = deliver_event(merge, nr);
	for (unsigned int i = 0; !err && i < merge->nr_streams; i++)
		err = drain_stream(merge, merge->streams[i], 0);
	return err || session_done() ? err : auxtrace_sideband__deliver(sideband, sideband->nr);
}

static int start_streams(struct arm_spe_merge *merge)
{
	struct auxtrace_sideband *sideband = &merge->sideband;
	int err = auxtrace_spool__map(&merge->spool);
	struct int_node *node;

	for (u32 nr = 1; !err && nr <= sideband->nr; nr++) {
		if (sideband->events[nr]->header.type == PERF_RECORD_AUX)
			err = with_event(merge, nr, add_aux);
	}
	if (err)
		return err;

	merge->streams = calloc(intlist__nr_entries(merge->rings) + 1, sizeof(*merge->streams));
	if (!merge->streams)
		return -ENOMEM;

	intlist__for_each_entry(node, merge->rings) {
		struct arm_spe_stream *stream = node->priv;

		if (is_excluded(merge, stream->cpu))
			continue;
		merge->streams[merge->nr_streams++] = stream;
		arm_spe_stream__advance(stream);
	}
	return 0;
}

int arm_spe_merge__flush(struct arm_spe_merge *merge)
{
	int err = start_streams(merge);

	if (!err)
		err = merge->timeless ? merge_by_thread(merge) : merge_by_time(merge);
	if (err || merge->timeless || merge->losses_only || !merge->nr_records)
		return err;

	if (merge->per_cpu && !merge->context_seen)
		ui__warning("Arm SPE CONTEXT packets not found in the traces.\n"
			    "Matching of TIDs to SPE events could be inaccurate.\n");
	if (merge->unstamped_seen)
		ui__warning("SPE records without a timestamp have the time of their buffer's end.\n"
			    "Record with ts_enable=1 for their own.\n");
	else if (!merge->clock)
		ui__warning("The recording does not say how to convert SPE timestamps (no TIME_CONV).\n"
			    "Samples have the time of their buffer's end.\n");
	return 0;
}
