// SPDX-License-Identifier: GPL-2.0
/* Turn AUX records into queued streams as the sources need them. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "auxtrace/pool.h"
#include "auxtrace/search.h"
#include "cs-etm/log.h"
#include "cs-etm/queue.h"
#include "cs-etm/tail.h"
#include "data.h"
#include "debug.h"
#include "intlist.h"
#include "map.h"
#include "session.h"
#include "util.h"

struct queue {
	struct cs_etm_source source;
	struct cs_etm_queued **tail;
	struct cs_etm_plan plan;
	bool scheduled, ended;
	int said_cpu;		/* -v has named this CPU's decoders */
	bool said[2];
};

/* The streams of the slices that were taken in one go */
struct refill {
	struct cs_etm_queues *queues;
	struct cs_etm_queued **streams;
	struct cs_etm_piece **pieces;
	size_t nr, size, nr_pieces, pieces_size;
	int err;
};

static struct auxtrace_pool *pool_of(const struct cs_etm_queues *queues)
{
	return queues->tracker.code.chunks.pool;
}

static void scan_slice(void *arg, size_t index)
{
	struct refill *refill = arg;

	if (cs_etm_slice__scan(refill->queues->slicer.taken[index]))
		__atomic_store_n(&refill->err, -ENOMEM, __ATOMIC_RELAXED);
}

/*
 * Without a common clock, trace is placed among the side-band events by its AUX
 * record. Timestamps can then order only the trace between two reuses.
 */
static u32 event_before(const struct cs_etm_queues *queues, const struct cs_etm_queued *queued)
{
	const struct code_tracker *tracker = &queues->tracker;
	u32 aux = queued->stream.last_event;
	size_t next;

	if (cs_etm_options__synced(&queues->opts))
		return 0;
	if (!queues->opts.timestamps)
		return aux;
	next = auxtrace_bisect(0, tracker->nr_reuses, i, tracker->reuses[i] > aux);
	return next < tracker->nr_reuses ? min(tracker->reuses[next] - 1, queues->last) :
					   queues->last;
}

static int split_slice(struct refill *refill, struct cs_etm_slice *slice)
{
	struct cs_etm_queues *queues = refill->queues;
	struct cs_etm_splitter *splitter = &queues->splitter;
	int err = cs_etm_splitter__split(splitter, slice);

	if (!err && splitter->nr)
		cs_etm_turns__assign(&queues->turns, &queues->pipeline.index, splitter->streams,
				     splitter->streams + splitter->nr,
				     cs_etm_options__synced(&queues->opts));
	for (size_t i = 0; !err && i < splitter->nr; i++) {
		struct cs_etm_queued *queued;

		if (realloc_array_as_needed(refill->streams, refill->size, refill->nr, NULL))
			return -ENOMEM;
		queued = cs_etm_queued__cut(&splitter->streams[i]);
		if (!queued)
			return -ENOMEM;
		queued->order = (u64)slice->last_event << 32 | queues->nr_queued++;
		queued->after = event_before(queues, queued);
		queued->share = (slice->size + i) / splitter->nr;
		refill->streams[refill->nr++] = queued;
		slice->users++;
	}
	return err;
}

static void time_piece(void *arg, size_t index)
{
	const struct refill *refill = arg;

	refill->pieces[index]->time = cs_etm_piece__time(refill->pieces[index],
							 &refill->queues->opts.setup);
}

/* Only the first time of a stream is needed, unless it is shared or skipped into. */
static int find_times(struct refill *refill)
{
	const struct cs_etm_options *opts = &refill->queues->opts;
	bool all = pool_of(refill->queues) || opts->window_start || ~opts->window_end || opts->last;

	for (size_t i = 0; all && i < refill->nr; i++) {
		for (size_t j = 0; j < refill->streams[i]->nr_pieces; j++) {
			if (realloc_array_as_needed(refill->pieces, refill->pieces_size,
						    refill->nr_pieces, NULL))
				return -ENOMEM;
			refill->pieces[refill->nr_pieces++] = &refill->streams[i]->pieces[j];
		}
	}
	auxtrace_pool__spread(pool_of(refill->queues), refill->nr_pieces, time_piece, refill);

	for (size_t i = 0; i < refill->nr; i++) {
		struct cs_etm_queued *queued = refill->streams[i];

		for (size_t j = 0; j < queued->nr_pieces && !queued->first_time; j++) {
			if (!all)
				queued->pieces[j].time = cs_etm_piece__time(&queued->pieces[j],
									    &opts->setup);
			queued->first_time = queued->pieces[j].time;
		}
	}
	return 0;
}

static void free_stream(struct cs_etm_queues *queues, struct cs_etm_queued *queued)
{
	for (size_t i = 0; i < queued->nr_pieces; i++)
		cs_etm_decoders__drop(queues->decoders, &queued->pieces[i]);
	cs_etm_slicer__put(&queues->slicer, queued->slice);
	free(queued);
}

static void drop_first(struct cs_etm_queues *queues, struct queue *queue)
{
	struct cs_etm_queued *queued = queue->source.first;

	cs_etm_cursor__close(&queue->source.pos.cursor);
	queue->source.first = queued->next;
	if (!queued->next)
		queue->tail = &queue->source.first;
	if (queue->plan.timed == queued)
		queue->plan.timed = NULL;
	free_stream(queues, queued);
}

/* NULL for want of memory */
static struct queue *queue_of(struct cs_etm_queues *queues, const struct cs_etm_queued *queued)
{
	/* Threads that shared a sink wrote into each other's rings. */
	bool by_thread = queues->pipeline.index.per_thread &&
			 !(queues->splitter.shared && queues->opts.timestamps);
	struct int_node *node = intlist__findnew(queues->sources,
						 (u32)(by_thread ? queued->slice->ring :
								   queued->cpu));
	struct queue *queue = node ? node->priv ?: zalloc(sizeof(*queue)) : NULL;

	if (!queue || node->priv)
		return queue;
	node->priv = queue;
	queue->tail = &queue->source.first;
	cs_etm_source__init(&queue->source, &queues->opts, &queues->pipeline, queues->decoders);
	return queues->add_consumers(queues, &queue->source) ? NULL : queue;
}

static int schedule(struct cs_etm_queues *queues, struct queue *queue)
{
	struct cs_etm_source *source = &queue->source;

	while (source->first && queue->ended)
		drop_first(queues, queue);
	if (queue->scheduled || !source->first)
		return 0;
	queue->scheduled = true;
	source->scheduled.after = source->first->after;
	source->scheduled.order = source->first->order;
	return auxtrace_scheduler__add(&queues->pipeline.scheduler, &source->scheduled);
}

static int enqueue(struct refill *refill)
{
	struct cs_etm_queues *queues = refill->queues;
	size_t nr = 0;
	int err = 0;

	for (; !refill->err && nr < refill->nr; nr++) {
		struct cs_etm_queued *queued = refill->streams[nr];
		struct queue *queue = queue_of(queues, queued);

		if (!queue)
			break;
		*queue->tail = queued;
		queue->tail = &queued->next;
		cs_etm_plan__bound(&queue->plan, queued);
	}
	for (size_t i = nr; i < refill->nr; i++)
		free_stream(queues, refill->streams[i]);
	if (refill->err || nr < refill->nr)
		return refill->err ?: -ENOMEM;

	for (struct int_node *node = intlist__first(queues->sources);
	     !err && node && queues->opts.last; node = intlist__next(node))
		err = cs_etm_tail__trim(((struct queue *)node->priv)->source.first, &queues->opts,
					queues->decoders);
	for (size_t i = 0; i < nr; i++)
		cs_etm_plan__add(&queue_of(queues, refill->streams[i])->plan, refill->streams[i],
				 &queues->filter, queues->decoders);
	for (struct int_node *node = intlist__first(queues->sources); !err && node;
	     node = intlist__next(node)) {
		struct queue *queue = node->priv;

		if ((!queues->end || queues->slicer.more) && queues->pipeline.scheduler.timed)
			cs_etm_plan__guess_bound(&queue->plan, &queues->pipeline.sideband);
		err = schedule(queues, queue);
	}
	return err;
}

static int learn(const struct refill *refill)
{
	struct cs_etm_queues *queues = refill->queues;
	const struct cs_etm_setup *setup = &queues->opts.setup;
	const struct cs_etm_stream **streams;
	struct code_site_counts sites = {};
	size_t nr = 0;
	int err;

	if (queues->learnt || setup->quick || !code_patches__any(&setup->code->patches))
		return 0;
	streams = calloc(refill->nr + 1, sizeof(*streams));
	if (!streams)
		return -ENOMEM;
	for (size_t i = 0; i < refill->nr; i++) {
		if (refill->streams[i]->nr_pieces)
			streams[nr++] = &refill->streams[i]->stream;
	}
	queues->learnt = nr;
	err = nr ? cs_etm_streams__learn(streams, nr, setup, &sites) : 0;
	free(streams);

	if (sites.inferred || sites.guessed || sites.changing)
		pr_info("CoreSight: patched kernel sites: %zu inferred, %zu guessed, %zu changed as they ran\n",
			sites.inferred, sites.guessed, sites.changing);
	return err;
}

static int refill(struct cs_etm_queues *queues)
{
	struct cs_etm_slicer *slicer = &queues->slicer;
	int err;

	do {
		struct refill new = { .queues = queues };

		new.err = cs_etm_slicer__take(slicer, queues->last, queues->end,
					      /*all=*/queues->opts.last);
		auxtrace_pool__spread(pool_of(queues), slicer->nr_taken, scan_slice, &new);
		for (size_t i = 0; i < slicer->nr_taken; i++) {
			new.err = new.err ?: split_slice(&new, slicer->taken[i]);
			cs_etm_slicer__put(slicer, slicer->taken[i]);
		}
		if (!new.err && queues->opts.timestamps)
			new.err = find_times(&new);
		new.err = new.err ?: learn(&new);
		err = enqueue(&new);
		free(new.streams);
		free(new.pieces);
	} while (!err && slicer->hungry);
	return err;
}

static void say_decoder(const struct cs_etm_queues *queues, struct queue *queue)
{
	const char *why = cs_etm_cursor__why_opencsd(&queue->source.pos.cursor);
	int cpu = queue->source.pos.cpu;

	if (queue->said_cpu != cpu)
		queue->said[0] = queue->said[1] = false;
	if (!queue->said[!why] && !why)
		pr_debug("CoreSight: CPU %d: native decoder\n", cpu);
	else if (!queue->said[!why] && queues->opts.setup.choice != CS_ETM_DECODER_NATIVE)
		pr_debug("CoreSight: CPU %d: OpenCSD decoder: %s\n", cpu, why);
	queue->said[!why] = true;
	queue->said_cpu = cpu;
}

/* A stream counts for its share of the slice's bytes. */
static void show_progress(struct cs_etm_queues *queues, struct cs_etm_source *source, bool done)
{
	struct cs_etm_queued *queued = source->first;
	u64 shown = queued->share;

	if (!done && source->pos.cursor.reader)
		shown = (double)shown * cs_etm_cursor__pos(&source->pos.cursor) /
			queued->slice->size;
	else if (!done)
		shown = 0;
	if (shown > queued->shown)
		ui_progress__update(&queues->progress.bar, shown - queued->shown);
	queued->shown = max(queued->shown, shown);
}

static int run_source(struct auxtrace_scheduler *sched, struct auxtrace_source *scheduled)
{
	struct cs_etm_queues *queues = container_of(sched, struct cs_etm_queues,
						    pipeline.scheduler);
	struct queue *queue = container_of(scheduled, struct queue, source.scheduled);
	int ret = cs_etm_source__run(&queue->source), err = min(ret, 0);

	queue->scheduled = false;
	/* What fails in the midst of a batch does not stop it. */
	if (!err && queues->tracker.code.chunks.no_memory)
		err = -ENOMEM;
	err = err ?: auxtrace__check_failures();
	if (!err && queues->opts.itrace.log)
		err = cs_etm_log__flush();
	if (err)
		return err;

	if (verbose > 0 && queue->source.pos.cursor.reader)
		say_decoder(queues, queue);
	if (ret != CS_ETM_SOURCE_WAITS)
		show_progress(queues, &queue->source, ret >= CS_ETM_SOURCE_DONE);
	if (ret >= CS_ETM_SOURCE_DONE)
		drop_first(queues, queue);
	queue->ended = ret == CS_ETM_SOURCE_ENDS;
	return schedule(queues, queue) ?: queues->slicer.hungry ? refill(queues) : 0;
}

static int start(struct cs_etm_queues *queues, bool end)
{
	struct auxtrace_pipeline *pipeline = &queues->pipeline;
	struct perf_session *session = pipeline->sideband.session;
	struct cs_etm_options *opts = &queues->opts;
	struct map *text = machine__kernel_map(&session->machines.host);
	u64 bytes = end ? pipeline->index.bytes : ~0ULL;

	/* Unlike modules and BPF programs, this is still there when the counts come in. */
	if (text && !opts->setup.code->patched) {
		opts->setup.text_start = map__start(text);
		opts->setup.text_size = map__end(text) - map__start(text);
	}
	queues->splitter = (struct cs_etm_splitter) {
		.index = &pipeline->index,
		.ids = queues->slicer.ids,
		.timestamps = opts->timestamps,
	};
	queues->filter = (struct cs_etm_filter) { .opts = opts, .sideband = &pipeline->sideband };
	pipeline->scheduler.run = run_source;
	pipeline->scheduler.timed = cs_etm_options__synced(opts);
	/* A reader of the output forgets a thread at its exit. */
	pipeline->sideband.postpone_exits = opts->itrace.inject && !pipeline->scheduler.timed;

	auxtrace_progress__start(&queues->progress, end ? bytes :
				 perf_data__is_pipe(session->data) ? 0 : session->header.data_size);
	queues->sources = intlist__new(NULL);
	queues->decoders = queues->sources ? cs_etm_decoders__new(&opts->setup) : NULL;
	if (!queues->decoders)
		return -ENOMEM;
	/* No more than there is work for */
	cs_etm_decoders__add_threads(queues->decoders,
				     min_t(u64, opts->nr_threads, 1 + bytes / CS_ETM_PAGE_SIZE));
	return 0;
}

/*
 * Timestamps of another clock order all trace up to the next reuse, whose AUX records
 * must be whole. A pipe that is idle need not wait for one, if nothing is outstanding.
 */
static u32 last_to_take(const struct cs_etm_queues *queues, enum auxtrace_reason reason,
			const struct auxtrace_marks *marks)
{
	const struct code_tracker *tracker = &queues->tracker;
	size_t nr;

	if (reason == AUXTRACE_END || !queues->opts.timestamps || queues->pipeline.scheduler.timed)
		return marks->whole;
	if (reason == AUXTRACE_IDLE && marks->watermark >= marks->last_aux)
		return marks->whole;
	nr = auxtrace_bisect(0, tracker->nr_reuses, i, tracker->reuses[i] - 1 > marks->whole);
	return nr ? tracker->reuses[nr - 1] - 1 : 0;
}

static int finish(struct cs_etm_queues *queues)
{
	struct int_node *node;
	int err = 0;

	intlist__for_each_entry(node, queues->sources) {
		struct queue *queue = node->priv;

		queues->nr_insns += cs_etm_cursor__count(&queue->source.pos.cursor);
		if (!queue->ended)
			err = err ?: cs_etm_source__finish(&queue->source);
	}
	err = err ?: cs_etm_decoders__flush(queues->decoders);
	return err;
}

int cs_etm_queues__advance(struct auxtrace_pipeline *pipeline, enum auxtrace_reason reason,
			   const struct auxtrace_marks *marks)
{
	struct cs_etm_queues *queues = container_of(pipeline, struct cs_etm_queues, pipeline);
	struct cs_etm_setup *setup = &queues->opts.setup;
	struct auxtrace_sideband *sideband = &pipeline->sideband;
	bool end = reason == AUXTRACE_END;
	int err = code_tracker__commit(&queues->tracker, queues->oldest) ?:
		  queues->decoders ? 0 : start(queues, end);

	if (err)
		return err;
	if (pipeline->scheduler.timed) {
		setup->event_times = sideband->times.data;
		setup->nr_events = sideband->nr;
	}
	if (queues->opts.some_threads)
		cs_etm_filter__find_threads(&queues->filter);
	queues->last = max(queues->last, last_to_take(queues, reason, marks));
	queues->end = end;

	err = refill(queues) ?:
	      auxtrace_scheduler__run(&pipeline->scheduler,
				      pipeline->scheduler.timed ? marks->watermark : queues->last,
				      end);
	/* Workers must not look at the address spaces or the events while those change. */
	auxtrace_pool__drain(pool_of(queues));
	if (end) {
		auxtrace_progress__finish(&queues->progress);
		return err ?: finish(queues);
	}

	queues->oldest = min(marks->watermark, sideband->delivered);
	cs_etm_slicer__release(&queues->slicer, &queues->oldest);
	auxtrace_exits__reap(&sideband->exits, queues->oldest);
	return err;
}

void cs_etm_queues__exit(struct cs_etm_queues *queues)
{
	struct int_node *node;

	auxtrace_progress__finish(&queues->progress);
	if (!queues->sources)
		return;
	intlist__for_each_entry(node, queues->sources) {
		struct queue *queue = node->priv;

		while (queue && queue->source.first)
			drop_first(queues, queue);
		if (queue)
			cs_etm_source__exit(&queue->source);
		free(queue);
	}
	intlist__delete(queues->sources);
	cs_etm_decoders__delete(queues->decoders);
	zfree(&queues->splitter.streams);
	queues->sources = NULL;
	queues->decoders = NULL;
}
