// SPDX-License-Identifier: GPL-2.0
/* Lay each ring's AUX records over its buffers. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "auxtrace.h"
#include "auxtrace/search.h"
#include "cs-etm/slice.h"
#include "debug.h"
#include "event.h"
#include "intlist.h"
#include "sample.h"
#include "util.h"

/* So many slices are kept at hand, and some more for each ring. */
#define SLICES		4096
#define SLICES_A_RING	8
/* A sink keeps this many, so that all of its later trace is known to be later. */
#define SLICES_A_SINK	2

#define RAW		PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW

struct cs_etm_sink_slices {
	size_t nr;
	bool shared;
	bool more;			/* it has AUX records that were left for later */
	struct cs_etm_slice *last;	/* with frames */
};

/* How far the slices of a ring have come */
struct ring {
	struct cs_etm_slicer *slicer;
	struct auxtrace_ring *ring;
	struct cs_etm_sink_slices own, *sink;
	unsigned int number;	/* in the heap */
	size_t aux, nr_trimmed;
	u64 pos, missing;
	bool started, ended;
	bool continued;		/* its earlier bytes went to another file, with --switch-output */
	struct cs_etm_slice like;	/* all but the bytes of the next slice */
};

int cs_etm_slicer__init(struct cs_etm_slicer *slicer, struct aux_index *index,
			struct cs_etm_trace_ids *ids)
{
	*slicer = (struct cs_etm_slicer) { .index = index, .ids = ids,
					   .sinks = intlist__new(NULL) };
	INIT_LIST_HEAD(&slicer->slices);
	return slicer->sinks ? 0 : -ENOMEM;
}

int cs_etm_slicer__add_event(struct cs_etm_slicer *slicer, const union perf_event *event,
			     const struct perf_sample *sample)
{
	if (event->header.type != PERF_RECORD_AUX_OUTPUT_HW_ID ||
	    !cs_etm__map_trace_id_hw(slicer->ids, sample->cpu, event->aux_output_hw_id.hw_id))
		return 0;
	pr_err("CoreSight: %s\n", slicer->ids->error);
	return -EINVAL;
}

static void free_slice(struct cs_etm_slice *slice)
{
	while (slice->frames) {
		struct cs_etm_frames *frames = slice->frames;

		slice->frames = frames->next;
		free(frames);
	}
	free(slice);
}

void cs_etm_slicer__put(struct cs_etm_slicer *slicer, struct cs_etm_slice *slice)
{
	if (--slice->users)
		return;
	list_del(&slice->node);
	slicer->hungry |= --slicer->nr_slices < slicer->max_slices / 2 && slicer->more;
	slicer->hungry |= --slice->sink->nr < SLICES_A_SINK && slice->sink->more;
	if (slice != slice->sink->last)
		free_slice(slice);
}

void cs_etm_slicer__exit(struct cs_etm_slicer *slicer)
{
	struct cs_etm_slice *slice, *next;
	struct int_node *node;

	if (!slicer->sinks)
		return;
	list_for_each_entry_safe(slice, next, &slicer->slices, node) {
		slice->users = 1;
		cs_etm_slicer__put(slicer, slice);
	}
	intlist__for_each_entry(node, slicer->sinks) {
		struct cs_etm_sink_slices *sink = node->priv;

		if (sink && sink->last)
			free_slice(sink->last);
		free(sink);
	}
	intlist__for_each_entry(node, slicer->index->rings)
		zfree(&((struct auxtrace_ring *)node->priv)->priv);
	intlist__delete(slicer->sinks);
	free(slicer->taken);
	*slicer = (struct cs_etm_slicer) {};
}

static int compare_buffers(const void *left, const void *right)
{
	const struct auxtrace_saved *a = left, *b = right;

	return auxtrace_compare(a->start, b->start) ?: auxtrace_compare(a->at, b->at);
}

static int compare_auxs(const void *left, const void *right)
{
	const struct auxtrace_aux *a = left, *b = right;

	return auxtrace_compare(a->start, b->start) ?: auxtrace_compare(a->nr, b->nr);
}

static void sort(struct ring *state)
{
	struct auxtrace_ring *ring = state->ring;
	size_t nr_buffers = auxtrace_ring__nr_buffers(ring) - state->nr_trimmed;
	size_t nr_auxs = auxtrace_ring__nr_auxs(ring) - state->aux;

	if (nr_buffers)
		qsort(auxtrace_ring__buffer(ring, state->nr_trimmed), nr_buffers,
		      sizeof(struct auxtrace_saved), compare_buffers);
	if (nr_auxs)
		qsort(auxtrace_ring__aux(ring, state->aux), nr_auxs, sizeof(struct auxtrace_aux),
		      compare_auxs);
	ring->unsorted = false;
}

/* Leave each byte of a ring in one buffer: the later, since the earlier may end in padding. */
static void trim_buffers(struct ring *state)
{
	struct auxtrace_saved *buffers = auxtrace_ring__buffer(state->ring, 0);
	size_t nr = state->nr_trimmed;

	for (size_t i = nr; i < auxtrace_ring__nr_buffers(state->ring); i++) {
		struct auxtrace_saved *new = &buffers[i], *old = &buffers[nr ? nr - 1 : 0];

		if (nr) {
			if (new->end < old->end &&
			    old->end - new->end >= PERF_AUXTRACE_RECORD_ALIGNMENT)
				continue;
			old->end = max(old->start, min(old->end, new->start));
			nr -= old->end == old->start;
			state->ring->buffer = min(state->ring->buffer, nr);
		}
		if (new->end > new->start)
			buffers[nr++] = *new;
	}
	state->nr_trimmed = nr;
	state->ring->buffers.size = nr * sizeof(*buffers);
}

static const u8 *bytes_at(const struct ring *state, const struct auxtrace_saved *buffer, u64 pos)
{
	return aux_index__data(state->slicer->index, buffer->at + pos - buffer->start, NULL);
}

/* The first buffer that has bytes from the ring's position on, and before @end */
static const struct auxtrace_saved *next_buffer(struct ring *state, u64 end)
{
	struct auxtrace_ring *ring = state->ring;

	for (; ring->buffer < state->nr_trimmed; ring->buffer++) {
		const struct auxtrace_saved *buffer = auxtrace_ring__buffer(ring, ring->buffer);

		if (buffer->end > state->pos)
			return state->pos < end && buffer->start < end ? buffer : NULL;
	}
	return NULL;
}

/* One like the ring's, with room for @size bytes */
static struct cs_etm_slice *new_slice(struct ring *state, size_t size)
{
	struct cs_etm_slicer *slicer = state->slicer;
	struct cs_etm_slice *slice;

	if (realloc_array_as_needed(slicer->taken, slicer->taken_size, slicer->nr_taken, NULL))
		return NULL;
	slice = malloc(sizeof(*slice) + size);
	if (!slice)
		return NULL;
	*slice = state->like;
	slice->users = 1;
	slice->sink = state->sink;
	slice->sink->nr++;
	slicer->nr_slices++;
	slicer->taken[slicer->nr_taken++] = slice;
	list_add_tail(&slice->node, &slicer->slices);
	return slice;
}

static int add_missing(struct ring *state)
{
	struct cs_etm_slice *slice = state->missing ? new_slice(state, 0) : NULL;

	if (!slice)
		return state->missing ? -ENOMEM : 0;
	slice->missing = state->missing;
	slice->flags = 0;
	state->missing = 0;
	return 0;
}

/* The bytes from the ring's position up to @end, which buffers hold without a hole */
static int add_slice(struct ring *state, u64 end, bool headless)
{
	const struct auxtrace_saved *buffer = auxtrace_ring__buffer(state->ring,
								    state->ring->buffer);
	u64 start = state->pos, copied = end > buffer->end ? end - start : 0;
	struct cs_etm_slice *slice;

	/* That a snapshot or a later file has a beginning is no loss. */
	if (!state->started && (state->continued || (state->like.flags & PERF_AUX_FLAG_OVERWRITE)))
		state->missing = 0;
	state->started = true;
	state->pos = end;

	slice = add_missing(state) ? NULL : new_slice(state, copied);
	if (!slice)
		return -ENOMEM;
	slice->data = copied ? slice->copy : bytes_at(state, buffer, start);
	slice->size = end - start;
	slice->offset = start;
	slice->buffer = buffer->at;
	slice->headless = headless;
	for (u64 pos = start; copied && pos < end; pos = buffer++->end)
		memcpy(slice->copy + (pos - start), bytes_at(state, buffer, pos),
		       min(end, buffer->end) - pos);
	return 0;
}

/* Bytes before @end that no record speaks of are trace too, unless they are padding. */
static int add_unclaimed(struct ring *state, u64 end)
{
	const struct auxtrace_saved *buffer;
	int err = 0;

	while (!err && (buffer = next_buffer(state, end))) {
		u64 to = min(end, buffer->end);

		state->pos = max(state->pos, buffer->start);
		if (memchr_inv(bytes_at(state, buffer, state->pos), 0, to - state->pos))
			err = add_slice(state, to, state->like.flags & PERF_AUX_FLAG_OVERWRITE);
		state->pos = to;
	}
	return err;
}

static int add_claimed(struct ring *state, const struct auxtrace_aux *aux)
{
	const struct auxtrace_saved *end = auxtrace_ring__buffer(state->ring, state->nr_trimmed);
	const struct auxtrace_saved *buffer;
	bool framed = !(state->like.flags & RAW);
	/* A full sink keeps the newest frames, and SMB cuts the first of those anywhere. */
	bool headless = framed && (state->like.flags & PERF_AUX_FLAG_TRUNCATED);
	u64 start = aux->start + (headless ? (aux->end - aux->start) % CS_ETM_FRAME_SIZE : 0);
	int err = 0;

	/* It may have nothing to tell but that trace was lost. */
	if (aux->start == aux->end)
		return new_slice(state, 0) ? 0 : -ENOMEM;

	state->pos = max(state->pos, start);
	while (!err && (buffer = next_buffer(state, aux->end))) {
		u64 from = max(state->pos, buffer->start);

		if (framed)
			from += min((start - from) % CS_ETM_FRAME_SIZE, aux->end - from);
		state->missing += from - state->pos;
		state->pos = from;
		if (from >= min(aux->end, buffer->end))
			continue;

		while (buffer->end < aux->end && buffer + 1 < end && buffer[1].start == buffer->end)
			buffer++;
		err = add_slice(state, min(aux->end, buffer->end), headless || from != start);
	}
	if (state->pos < aux->end) {
		state->missing += aux->end - state->pos;
		state->pos = aux->end;
	}
	return err;
}

static int add_aux(struct ring *state, const struct auxtrace_aux *aux)
{
	struct cs_etm_slice *like = &state->like;
	bool empty = aux->start == aux->end;
	int err;

	/* The ring's very first record may come one file later than its bytes. */
	if (!state->aux++)
		state->continued = !(aux->flags & PERF_AUX_FLAG_OVERWRITE) &&
				   (aux->start || (state->nr_trimmed &&
				    auxtrace_ring__buffer(state->ring, 0)->start == aux->end));

	/* The record of a start that failed has no bytes, and says nothing of the format. */
	like->flags = (aux->flags & (RAW | PERF_AUX_FLAG_OVERWRITE)) |
		      (empty ? like->flags & RAW : 0);
	like->last_event = aux->nr;
	like->first_event = min(like->first_event, aux->nr);
	like->emptied = min(like->emptied, aux->nr);
	like->since = aux->since;
	like->migrations = aux->migrations;
	like->cpu = aux->cpu;
	/* In the trace of a whole CPU, the thread that was running at the end says nothing. */
	like->tid = state->slicer->index->cpu_wide && state->ring->tid == -1 ? -1 : aux->tid;

	err = add_unclaimed(state, aux->start);
	like->flags |= aux->flags;
	err = err ?: add_claimed(state, aux);
	like->first_event = aux->nr;
	if (!empty)
		like->emptied = aux->nr;
	return err;
}

static int add_rest(struct ring *state, u32 last)
{
	state->ended = true;
	state->like.flags &= RAW | PERF_AUX_FLAG_OVERWRITE;
	state->like.last_event = last;
	/* It is no loss that a ring was written to after the last snapshot. */
	return add_unclaimed(state, ~0ULL) ?:
	       state->like.flags & PERF_AUX_FLAG_OVERWRITE ? 0 : add_missing(state);
}

static struct ring *state_of(struct cs_etm_slicer *slicer, struct auxtrace_ring *ring)
{
	const struct cs_etm_metadata *md = slicer->ids->md;
	struct ring *state = ring->priv ?: zalloc(sizeof(*state));

	if (!state)
		return NULL;
	ring->priv = state;
	if (!state->aux && !state->ended) {
		const struct cs_etm_unit *unit = cs_etm_metadata__unit(md, ring->cpu) ?: md->units;

		state->slicer = slicer;
		state->ring = ring;
		/* Until a record tells, go by the sink that such a unit usually has. */
		state->like.flags = unit->arch == CS_ETM_ARCH_ETE ? RAW : 0;
		state->like.ring = ring->id;
		state->like.cpu = ring->cpu;
		state->like.tid = ring->tid;
	}
	return state;
}

/* Raw trace has a sink of its own. */
static int find_sink(struct ring *state, const struct auxtrace_aux *aux)
{
	struct cs_etm_slicer *slicer = state->slicer;
	u64 flags = aux && aux->start != aux->end ? aux->flags : state->like.flags;
	int cpu = aux ? aux->cpu : state->like.cpu;
	struct int_node *node;

	state->sink = &state->own;
	if (flags & RAW)
		return 0;
	node = intlist__findnew(slicer->sinks, slicer->index->per_thread ? 0 :
				cs_etm__sink_number(slicer->ids, cpu));
	if (node && !node->priv)
		node->priv = zalloc(sizeof(*state->sink));
	if (!node || !node->priv)
		return -ENOMEM;
	state->sink = node->priv;
	state->sink->shared = true;
	return 0;
}

static const struct auxtrace_aux *next_aux(const struct ring *state)
{
	return state->aux < state->ring->nr_whole ? auxtrace_ring__aux(state->ring, state->aux) :
						    NULL;
}

/* Queue the ring by the event of what it has next, if that is to be sliced. */
static int enqueue(struct auxtrace_heap *heap, struct ring *state, u32 last, bool end)
{
	const struct auxtrace_aux *aux = next_aux(state);

	if (aux ? aux->nr > last : !end || state->ended)
		return 0;
	return auxtrace_heap__add(heap, state->number, aux ? aux->nr : last);
}

static int compare_slices(const void *left, const void *right)
{
	const struct cs_etm_slice *a = *(struct cs_etm_slice * const *)left;
	const struct cs_etm_slice *b = *(struct cs_etm_slice * const *)right;

	return auxtrace_compare(a->last_event, b->last_event) ?:
	       auxtrace_compare(a->ring, b->ring) ?:
	       auxtrace_compare(a->offset, b->offset) ?:
	       auxtrace_compare(b->missing, a->missing);
}

/*
 * The TMC-ETR driver stops the sink to read it, and releases it in a second step.
 * A CPU that starts between the two finds the sink in use, and leaves it stopped.
 * That CPU's trace is lost, and the next record has the last one's bytes again.
 * One CPU alone can write the same trace twice, so another must have started.
 */
static void check_repeat(struct cs_etm_slice *slice)
{
	struct cs_etm_slice *old = slice->sink->last;

	if (!slice->size || (slice->flags & RAW) || !slice->sink->shared)
		return;
	slice->repeated = old && old->size == slice->size &&
			  (old->ring != slice->ring || old->migrations != slice->migrations) &&
			  !memcmp(old->data, slice->data, slice->size);
	if (old && !old->users)
		free_slice(old);
	slice->sink->last = slice;
}

int cs_etm_slicer__take(struct cs_etm_slicer *slicer, u32 last, bool end, bool all)
{
	struct aux_index *index = slicer->index;
	struct auxtrace_heap heap = {};
	struct ring **states = calloc(intlist__nr_entries(index->rings) + 1, sizeof(*states));
	int err = states ? 0 : -ENOMEM;
	struct int_node *node;
	unsigned int nr = 0;

	slicer->nr_taken = 0;
	slicer->more = false;
	slicer->hungry = false;
	slicer->max_slices = SLICES + SLICES_A_RING * intlist__nr_entries(index->rings);
	intlist__for_each_entry(node, index->rings) {
		struct ring *state = err ? NULL : state_of(slicer, node->priv);

		if (!state) {
			err = -ENOMEM;
			break;
		}
		if (state->ring->unsorted && end)
			sort(state);
		if (!state->ring->unsorted)
			trim_buffers(state);
		if (state->sink)
			state->sink->more = false;
		state->number = nr;
		states[nr++] = state;
		err = enqueue(&heap, state, last, end);
	}

	while (!err && heap.heap_cnt) {
		struct ring *state = states[heap.heap_array->queue_nr];
		const struct auxtrace_aux *aux = next_aux(state);

		auxtrace_heap__pop(&heap);
		err = find_sink(state, aux);
		if (!err && !all && slicer->nr_slices >= slicer->max_slices &&
		    state->sink->nr > SLICES_A_SINK) {
			state->sink->more = true;
			slicer->more = true;
		} else if (!err) {
			err = (aux ? add_aux(state, aux) : add_rest(state, last)) ?:
			      enqueue(&heap, state, last, end);
		}
	}
	auxtrace_heap__free(&heap);
	free(states);

	if (slicer->nr_taken)
		qsort(slicer->taken, slicer->nr_taken, sizeof(*slicer->taken), compare_slices);
	/* Threads with rings of their own do write the same trace, one after the other. */
	for (size_t i = 0; i < slicer->nr_taken && !index->per_thread; i++)
		check_repeat(slicer->taken[i]);
	return err;
}

void cs_etm_slicer__release(struct cs_etm_slicer *slicer, u32 *event)
{
	const struct cs_etm_slice *slice;
	struct int_node *node;
	u64 at = ~0ULL;

	list_for_each_entry(slice, &slicer->slices, node) {
		at = slice->size ? min(at, slice->buffer) : at;
		*event = min(*event, slice->since);
	}
	intlist__for_each_entry(node, slicer->sinks) {
		slice = node->priv ? ((struct cs_etm_sink_slices *)node->priv)->last : NULL;
		at = slice ? min(at, slice->buffer) : at;
	}
	intlist__for_each_entry(node, slicer->index->rings) {
		struct auxtrace_ring *ring = node->priv;
		struct ring *state = ring->priv;
		const struct auxtrace_saved *buffer = state ? next_buffer(state, ~0ULL) : NULL;

		/* Only padding is left of it. */
		if (buffer && buffer->start < state->pos &&
		    buffer->end - state->pos < PERF_AUXTRACE_RECORD_ALIGNMENT &&
		    !memchr_inv(bytes_at(state, buffer, state->pos), 0, buffer->end - state->pos))
			ring->buffer++;
		if (state && next_aux(state))
			*event = min(*event, next_aux(state)->since);
	}
	aux_index__release(slicer->index, at);
}
