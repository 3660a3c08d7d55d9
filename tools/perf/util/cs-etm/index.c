// SPDX-License-Identifier: GPL-2.0
/* Sort AUX records and buffers by their place in each ring, and lay one over the other. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace.h"
#include "auxtrace/spool.h"
#include "cs-etm-decoder/cs-etm-frame.h"
#include "auxtrace/search.h"
#include "cs-etm-decoder/cs-etm-traceid.h"
#include "cs-etm/index.h"
#include "debug.h"
#include "event.h"
#include "sample.h"
#include "util.h"

/* Each of the three starts with this. */
struct place {
	int ring;
	int cpu;
	pid_t tid;
	u32 nr;			/* breaks ties */
	u64 start, end;
};

struct cs_etm_index_buffer {
	struct place place;
	u64 spooled;
};

struct cs_etm_index_record {
	struct place place;
	u64 flags;
	u32 handovers;
};

/* A traced thread came onto a CPU, or left it. */
struct cs_etm_index_switch {
	struct place place;
	bool in;
};

/* How far the slices of a ring have come */
struct ring {
	struct cs_etm_index *index;
	const struct cs_etm_index_buffer *buffer, *end;
	u64 pos, missing;
	bool started;
	bool continued;		/* its earlier bytes went to another file, with --switch-output */
	struct cs_etm_slice like;	/* all but the bytes of the next slice */
};

#define append(index, what, ...) ({							\
	int __err = realloc_array_as_needed((index)->what, (index)->what##_size,	\
					    (index)->nr_##what, NULL);			\
											\
	if (!__err)									\
		(index)->what[(index)->nr_##what++] = __VA_ARGS__;			\
	__err;										\
})

void cs_etm_index__init(struct cs_etm_index *index, struct auxtrace_spool *spool,
			struct cs_etm_trace_ids *ids)
{
	*index = (struct cs_etm_index) { .spool = spool, .ids = ids };
}

void cs_etm_index__exit(struct cs_etm_index *index)
{
	for (size_t i = 0; i < index->nr_slices; i++) {
		if (index->slices[i].copied)
			free((void *)index->slices[i].data);
	}
	free(index->slices);
	free(index->buffers);
	free(index->records);
	free(index->switches);
	cs_etm_index__init(index, index->spool, index->ids);
}

int cs_etm_index__add_buffer(struct cs_etm_index *index, const struct perf_record_auxtrace *event,
			     u64 offset)
{
	struct place place = {
		.cpu = event->cpu,
		.tid = event->tid,
		.nr = index->nr_buffers,
		.start = event->offset,
		.end = event->offset + min_t(u64, event->size, ~event->offset),
	};

	index->per_thread |= place.cpu == -1;
	return append(index, buffers, (struct cs_etm_index_buffer) { place, offset });
}

int cs_etm_index__add_event(struct cs_etm_index *index, const union perf_event *event,
			    const struct perf_sample *sample, u32 nr)
{
	struct place place = { .cpu = sample->cpu, .tid = sample->tid, .nr = nr };
	const struct perf_record_aux *aux = &event->aux;

	if (event->header.type == PERF_RECORD_ITRACE_START && place.cpu != index->started_last) {
		index->started_last = place.cpu;
		index->handovers++;
	}

	switch (event->header.type) {
	case PERF_RECORD_AUX:
		/* The offset in a ring that is overwritten is that of the end. */
		place.start = aux->aux_offset;
		if (aux->flags & PERF_AUX_FLAG_OVERWRITE)
			place.start -= min(aux->aux_offset, aux->aux_size);
		place.end = aux->flags & PERF_AUX_FLAG_OVERWRITE ? aux->aux_offset :
			    place.start + min_t(u64, aux->aux_size, ~place.start);
		return append(index, records,
			      (struct cs_etm_index_record) { place, aux->flags, index->handovers });
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
		if (!cs_etm__map_trace_id_hw(index->ids, sample->cpu, event->aux_output_hw_id.hw_id))
			return 0;
		pr_err("CoreSight: %s\n", index->ids->error);
		return -EINVAL;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_ITRACE_START:
		return append(index, switches, (struct cs_etm_index_switch) {
			place, !(event->header.misc & PERF_RECORD_MISC_SWITCH_OUT)
		});
	case PERF_RECORD_SWITCH_CPU_WIDE:
		index->cpu_wide = true;
		return 0;
	default:
		return 0;
	}
}

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return auxtrace_compare(a->ring, b->ring) ?: auxtrace_compare(a->start, b->start) ?:
	       auxtrace_compare(a->nr, b->nr);
}

static void sort_places(const struct cs_etm_index *index, void *array, size_t nr, size_t size)
{
	for (size_t i = 0; i < nr; i++) {
		struct place *place = array + i * size;

		place->ring = index->per_thread ? place->tid : place->cpu;
	}
	if (nr)
		qsort(array, nr, size, compare_places);
}

/* Leave each byte of a ring in one buffer: the later, since the earlier may end in padding. */
static void trim_buffers(struct cs_etm_index *index)
{
	size_t nr = 0;

	for (size_t i = 0; i < index->nr_buffers; i++) {
		struct cs_etm_index_buffer *buffer = &index->buffers[i];
		struct place *new = &buffer->place, *old = &index->buffers[nr ? nr - 1 : 0].place;

		new->end = new->start + auxtrace_spool__available(index->spool, buffer->spooled,
								  new->end - new->start);
		if (nr && old->ring == new->ring) {
			if (new->end < old->end &&
			    old->end - new->end >= PERF_AUXTRACE_RECORD_ALIGNMENT)
				continue;
			old->end = min(old->end, new->start);
			nr -= old->end == old->start;
		}
		if (new->end > new->start)
			index->buffers[nr++] = *buffer;
	}
	index->nr_buffers = nr;
}

static const u8 *bytes_at(const struct ring *ring, const struct cs_etm_index_buffer *buffer,
			  u64 pos)
{
	return ring->index->spool->data + buffer->spooled + (pos - buffer->place.start);
}

/* The first buffer that has bytes from the ring's position on, and before @end */
static const struct cs_etm_index_buffer *next_buffer(struct ring *ring, u64 end)
{
	while (ring->buffer < ring->end && ring->buffer->place.end <= ring->pos)
		ring->buffer++;
	return ring->pos < end && ring->buffer < ring->end && ring->buffer->place.start < end ?
	       ring->buffer : NULL;
}

static int add_missing(struct ring *ring)
{
	struct cs_etm_slice slice = ring->like;

	slice.missing = ring->missing;
	slice.flags = 0;
	ring->missing = 0;
	return slice.missing ? append(ring->index, slices, slice) : 0;
}

/* The bytes from the ring's position up to @end, which buffers hold without a hole */
static int add_slice(struct ring *ring, u64 end, bool headless)
{
	const struct cs_etm_index_buffer *buffer = ring->buffer;
	struct cs_etm_slice slice = ring->like;
	u8 *copy = NULL;
	int err;

	/* That a snapshot or a later file has a beginning is no loss. */
	if (!ring->started && (ring->continued || (slice.flags & PERF_AUX_FLAG_OVERWRITE)))
		ring->missing = 0;
	ring->started = true;

	slice.data = bytes_at(ring, buffer, ring->pos);
	slice.size = end - ring->pos;
	slice.offset = ring->pos;
	slice.buffer = buffer->spooled;
	slice.headless = headless;
	if (end > buffer->place.end) {
		copy = malloc(slice.size);
		if (!copy)
			return -ENOMEM;
		for (u64 pos = ring->pos; pos < end; pos = buffer++->place.end)
			memcpy(copy + (pos - ring->pos), bytes_at(ring, buffer, pos),
			       min(end, buffer->place.end) - pos);
		slice.data = copy;
		slice.copied = true;
	}
	ring->pos = end;

	err = add_missing(ring) ?: append(ring->index, slices, slice);
	if (err)
		free(copy);
	return err;
}

/* Bytes before @end that no record speaks of are trace too, unless they are padding. */
static int add_unclaimed(struct ring *ring, u64 end)
{
	const struct cs_etm_index_buffer *buffer;
	int err = 0;

	while (!err && (buffer = next_buffer(ring, end))) {
		u64 to = min(end, buffer->place.end);

		ring->pos = max(ring->pos, buffer->place.start);
		if (memchr_inv(bytes_at(ring, buffer, ring->pos), 0, to - ring->pos))
			err = add_slice(ring, to, ring->like.flags & PERF_AUX_FLAG_OVERWRITE);
		ring->pos = to;
	}
	return err;
}

static int add_claimed(struct ring *ring, const struct place *record)
{
	const struct cs_etm_index_buffer *buffer;
	bool framed = !(ring->like.flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW);
	/* A sink with too much keeps the newest frames, and SMB cuts the first of those anywhere. */
	bool headless = framed && (ring->like.flags & PERF_AUX_FLAG_TRUNCATED);
	u64 start = record->start + (headless ? (record->end - record->start) % CS_ETM_FRAME_SIZE : 0);
	int err = 0;

	/* It may have nothing to tell but that trace was lost. */
	if (record->start == record->end)
		return append(ring->index, slices, ring->like);

	ring->pos = max(ring->pos, start);
	while (!err && (buffer = next_buffer(ring, record->end))) {
		u64 from = max(ring->pos, buffer->place.start);

		if (framed)
			from += min((start - from) % CS_ETM_FRAME_SIZE, record->end - from);
		ring->missing += from - ring->pos;
		ring->pos = from;
		if (from >= min(record->end, buffer->place.end))
			continue;

		while (buffer->place.end < record->end && buffer + 1 < ring->end &&
		       buffer[1].place.start == buffer->place.end)
			buffer++;
		err = add_slice(ring, min(record->end, buffer->place.end), headless || from != start);
	}
	if (ring->pos < record->end) {
		ring->missing += record->end - ring->pos;
		ring->pos = record->end;
	}
	return err;
}

static int add_ring(struct ring *ring, const struct cs_etm_index_record *record,
		    const struct cs_etm_index_record *end, u32 nr_events)
{
	const u64 lasting = PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW | PERF_AUX_FLAG_OVERWRITE;
	struct cs_etm_slice *like = &ring->like;
	/* Then the thread that was running at the end of a record says nothing. */
	bool whole_cpu = ring->index->cpu_wide && like->tid == -1;
	int err = 0;

	/* The ring's very first record may come one file later than its bytes. */
	ring->continued = record < end && !(record->flags & PERF_AUX_FLAG_OVERWRITE) &&
			  (record->place.start ||
			   (ring->buffer < ring->end && ring->buffer->place.start == record->place.end));
	for (; !err && record < end; record++) {
		/* The record of a start that failed has no bytes, and says nothing of the format. */
		u64 format = record->place.start == record->place.end ?
			     like->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW : 0;

		like->flags = (record->flags & lasting) | format;
		like->last_event = record->place.nr;
		like->first_event = min(like->first_event, like->last_event);
		like->emptied = min(like->emptied, like->last_event);
		like->handovers = record->handovers;
		like->cpu = record->place.cpu;
		if (!whole_cpu)
			like->tid = record->place.tid;

		err = add_unclaimed(ring, record->place.start);
		like->flags |= record->flags;
		err = err ?: add_claimed(ring, &record->place);
		like->first_event = like->last_event;
		if (record->place.start != record->place.end)
			like->emptied = like->last_event;
	}

	like->flags &= lasting;
	like->last_event = nr_events;
	err = err ?: add_unclaimed(ring, ~0ULL);
	/* Nor is it a loss that the ring was written to after the last snapshot. */
	return err ?: like->flags & PERF_AUX_FLAG_OVERWRITE ? 0 : add_missing(ring);
}

static int compare_slices(const void *left, const void *right)
{
	const struct cs_etm_slice *a = left, *b = right;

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
static int mark_repeats(struct cs_etm_index *index)
{
	const struct cs_etm_slice **last = calloc(index->ids->nr_sinks + 1, sizeof(*last));

	if (!last)
		return -ENOMEM;
	for (size_t i = 0; i < index->nr_slices; i++) {
		struct cs_etm_slice *slice = &index->slices[i];
		unsigned int sink = cs_etm__sink_number(index->ids, slice->cpu);
		const struct cs_etm_slice *old = last[sink];

		if (!slice->size || (slice->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW))
			continue;
		slice->repeated = old && old->size == slice->size &&
				  (old->ring != slice->ring || old->handovers != slice->handovers) &&
				  !memcmp(old->data, slice->data, slice->size);
		last[sink] = slice;
	}
	free(last);
	return 0;
}

int cs_etm_index__build(struct cs_etm_index *index, u32 nr_events)
{
	const struct cs_etm_metadata *md = index->ids->md;
	int err = auxtrace_spool__map(index->spool);
	size_t b = 0, r = 0;

	sort_places(index, index->buffers, index->nr_buffers, sizeof(*index->buffers));
	sort_places(index, index->records, index->nr_records, sizeof(*index->records));
	sort_places(index, index->switches, index->nr_switches, sizeof(*index->switches));
	trim_buffers(index);

	while (!err && (b < index->nr_buffers || r < index->nr_records)) {
		bool buffered = r == index->nr_records || (b < index->nr_buffers &&
				index->buffers[b].place.ring <= index->records[r].place.ring);
		const struct place *first = buffered ? &index->buffers[b].place :
						       &index->records[r].place;
		const struct cs_etm_unit *unit = cs_etm_metadata__unit(md, first->cpu) ?: md->units;
		const struct cs_etm_index_record *records = index->records + r;
		struct ring ring = {
			.index = index,
			.buffer = index->buffers + b,
			.like = { .ring = first->ring, .cpu = first->cpu, .tid = first->tid },
		};

		/* Until a record tells, go by the sink that such a unit usually has. */
		if (unit->arch == CS_ETM_ARCH_ETE)
			ring.like.flags = PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW;

		while (b < index->nr_buffers && index->buffers[b].place.ring == first->ring)
			b++;
		while (r < index->nr_records && index->records[r].place.ring == first->ring)
			r++;
		ring.end = index->buffers + b;
		err = add_ring(&ring, records, index->records + r, nr_events);
	}

	if (index->nr_slices)
		qsort(index->slices, index->nr_slices, sizeof(*index->slices), compare_slices);
	/* Threads with rings of their own do write the same trace, one after the other. */
	return err || index->per_thread ? err : mark_repeats(index);
}

u32 cs_etm_index__first_event(const struct cs_etm_index *index, const struct cs_etm_slice *slice,
			      int cpu)
{
	struct place key = {
		.ring = index->per_thread ? slice->ring : cpu,
		.nr = slice->first_event,
	};
	const struct cs_etm_index_switch *next = index->switches;
	size_t low = auxtrace_bisect(0, index->nr_switches, i, compare_places(&next[i], &key) > 0);

	/* If the first thing to happen was that a traced thread came, none ran before. */
	if (low < index->nr_switches && next[low].place.ring == key.ring && next[low].in &&
	    next[low].place.nr <= slice->last_event)
		return next[low].place.nr;
	return slice->first_event;
}
