// SPDX-License-Identifier: GPL-2.0
/*
 * Go back through the pieces of a source. Decode each that has a thread with too few
 * samples so far, and count them. A count may be too low, but never too high.
 */
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>

#include "cs-etm/tail.h"
#include "intlist.h"

/* Where decoding starts, a sample or two differ from those of the whole trace. */
#define SPARE_SAMPLES	2

struct tail {
	const struct cs_etm_options *opts;
	struct cs_etm_decoders *decoders;
	struct intlist *counts;		/* by thread; @priv is the number */
	size_t nr_full;			/* of the threads that events name, so many have enough */
};

static bool is_full(void *data, pid_t tid)
{
	const struct tail *tail = data;
	const struct int_node *node = intlist__find(tail->counts, tid);

	return node && (long)node->priv >= (long)tail->opts->last + SPARE_SAMPLES;
}

static int add(struct tail *tail, pid_t tid, long nr)
{
	struct int_node *node = intlist__findnew(tail->counts, tid);

	if (!node)
		return -ENOMEM;
	if (is_full(tail, tid))
		return 0;
	node->priv = (void *)((long)node->priv + nr);
	tail->nr_full += is_full(tail, tid) &&
			 intlist__has_entry(tail->opts->setup.code->spaces.threads, tid);
	return 0;
}

static long count_ranges(const struct itrace_synth_opts *itrace, const struct cs_etm_batch *batch,
			 u32 from, u32 to)
{
	long nr = itrace->instructions ? cs_etm_batch__insns(batch, from, to) : 0;

	for (; itrace->branches && from < to; from++) {
		struct cs_etm_range_info info = batch->ranges[from].info;
		bool call = info.branch == CS_ETM_BR_CALL || info.branch == CS_ETM_BR_IND_CALL;

		nr += info.taken && (itrace->calls || itrace->returns ? call ? itrace->calls :
				     itrace->returns && info.branch == CS_ETM_BR_RETURN : 1);
	}
	return nr;
}

static int count_batch(struct tail *tail, const struct cs_etm_batch *batch, pid_t *tid)
{
	const struct itrace_synth_opts *itrace = &tail->opts->itrace;
	u32 from = 0;
	int err = 0;

	for (const struct cs_etm_elem *elem = batch->elems;
	     !err && elem < batch->elems + batch->nr_elems; elem++) {
		long nr = count_ranges(itrace, batch, from, elem->at);

		/* An exception may take the sample of the branch before it. */
		if (elem->type == CS_ETM_ELEM_EXCEPTION)
			nr += itrace->intr_events - itrace->branches;
		err = add(tail, *tid, nr);
		from = elem->at;
		*tid = elem->type == CS_ETM_ELEM_TASK ? elem->task.tid : *tid;
	}
	return err ?: add(tail, *tid, count_ranges(itrace, batch, from, batch->nr_ranges));
}

static int count_piece(struct tail *tail, const struct cs_etm_piece *whole)
{
	struct cs_etm_stream stream = *whole->stream;
	struct cs_etm_piece piece = { .stream = &stream, .pos = whole->pos, .end = whole->end };
	struct cs_etm_cursor cursor = {};
	pid_t tid = stream.tid;
	int err;

	stream.bytes.to = piece.end;
	err = cs_etm_cursor__open(&cursor, tail->decoders, &piece, 1);
	while (!err && cursor.batch)
		err = count_batch(tail, cursor.batch, &tid) ?: cs_etm_cursor__next_batch(&cursor);
	cs_etm_cursor__close(&cursor);
	return err;
}

static bool is_needed(struct tail *tail, const struct cs_etm_piece *piece)
{
	const struct cs_etm_stream *stream = piece->stream;

	if (tail->nr_full &&
	    tail->nr_full == intlist__nr_entries(tail->opts->setup.code->spaces.threads))
		return false;
	if (stream->unit->tid_source)
		return !cs_etm_piece__all_threads(piece, is_full, tail);
	for (u32 i = 0; i < stream->nr_turns; i++) {
		if (!is_full(tail, stream->turns[i].tid))
			return true;
	}
	return !is_full(tail, stream->tid);
}

/* Returns 1 if any of it is kept. */
static int trim_stream(struct tail *tail, struct cs_etm_queued *queued)
{
	size_t start = queued->nr_pieces;

	/* Such a stream must be decoded from its start. */
	if (cs_etm_unit__is_v3(queued->stream.unit) || queued->stream.counted)
		return 1;
	for (size_t i = queued->nr_pieces; i--;) {
		int err;

		if (!is_needed(tail, &queued->pieces[i]))
			continue;
		err = count_piece(tail, &queued->pieces[i]);
		if (err)
			return err;
		/* Start one piece early, for the clock and the branch stack to settle. */
		start = i - !!i;
	}
	queued->pieces += start;
	queued->nr_pieces -= start;
	if (start && queued->nr_pieces)
		queued->first_time = queued->pieces->time;
	return !!queued->nr_pieces;
}

int cs_etm_tail__trim(struct cs_etm_queued *first, const struct cs_etm_options *opts,
		      struct cs_etm_decoders *decoders)
{
	struct tail tail = { opts, decoders, intlist__new(NULL), 0 };
	struct cs_etm_queued **all;
	size_t nr = 0;
	int ret;

	for (const struct cs_etm_queued *queued = first; queued; queued = queued->next)
		nr++;
	all = calloc(nr + 1, sizeof(*all));
	ret = all && tail.counts ? 1 : -ENOMEM;
	for (size_t i = 0; ret > 0 && i < nr; i++, first = first->next)
		all[i] = first;

	/* A loss is kept if the stream after it is, and that is decoded from its start. */
	while (ret >= 0 && nr--) {
		const struct cs_etm_piece *pieces = all[nr]->pieces;

		if (all[nr]->nr_pieces)
			ret = trim_stream(&tail, all[nr]);
		all[nr]->skipped = !ret;
		ret = ret > 0 ? all[nr]->pieces == pieces : ret;
	}
	free(all);
	intlist__delete(tail.counts);
	return min(ret, 0);
}
