// SPDX-License-Identifier: GPL-2.0
/* Feed one ring's trace to the decoder, and put a time on what comes out. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "arm-spe/stream.h"
#include "auxtrace.h"
#include "auxtrace/search.h"
#include "tsc.h"

/* Items kept behind the first, to judge its timestamp by: two records, and a loss. */
#define LOOKAHEAD	3
/* Enough of a record's end to hold its timestamp and tell it from its neighbours */
#define TAIL_SIZE	64
/* Room for two of the largest records */
#define LAST_RECORDS_SIZE	4096
/* NTP changes a clock's rate by at most one part in so many. */
#define MAX_SLEW	2000
#define NO_LIMIT	(~0ULL)

/* perf record pads a buffer with zeroes, which would complete a packet that was cut. */
static u64 size_at_hand(const struct arm_spe_stream *stream, size_t nr)
{
	const struct auxtrace_saved *saved = auxtrace_ring__buffer(stream->ring, nr);
	u64 size = saved->end - saved->start, to_next = ~0ULL;

	if (nr + 1 < auxtrace_ring__nr_buffers(stream->ring))
		to_next = saved[1].start - saved->start;
	if (to_next < saved->size && saved->size - to_next < PERF_AUXTRACE_RECORD_ALIGNMENT)
		return min(size, to_next);
	return size;
}

static const u8 *bytes_of(const struct arm_spe_stream *stream, size_t nr)
{
	return aux_index__data(&stream->pipeline->index,
				    auxtrace_ring__buffer(stream->ring, nr)->at, NULL);
}

/*
 * A snapshot of a ring that has wrapped is the whole ring, whatever the last
 * snapshot held. Timestamps make the end of that one unique in this one.
 */
static u64 repeated_size(const struct arm_spe_stream *stream, size_t nr)
{
	const u8 *last, *data, *found;
	u64 size, tail;

	if (!nr || !stream->stamped ||
	    auxtrace_ring__buffer(stream->ring, nr)->start == stream->reached)
		return 0;

	size = size_at_hand(stream, nr - 1);
	if (!size || !size_at_hand(stream, nr))
		return 0;
	last = bytes_of(stream, nr - 1);
	data = bytes_of(stream, nr);
	while (size && !last[size - 1])
		size--;
	tail = min_t(u64, size, TAIL_SIZE);

	found = memmem(data, size_at_hand(stream, nr), last + size - tail, tail);
	return found ? found + tail - data : 0;
}

/* From @*cursor on, the first AUX record that ends after @offset and has one of @flags, if any */
static const struct auxtrace_aux *aux_after(const struct arm_spe_stream *stream, size_t *cursor,
					    u64 offset, u64 flags)
{
	for (; *cursor < stream->ring->nr_whole; ++*cursor) {
		const struct auxtrace_aux *aux = auxtrace_ring__aux(stream->ring, *cursor);

		/* A snapshot's ring is overwritten by design, and its offsets go round. */
		if (aux->end > offset && (!flags || (aux->flags & flags)) &&
		    !(aux->flags & PERF_AUX_FLAG_OVERWRITE))
			return aux;
	}
	return NULL;
}

static int get_trace(struct arm_spe_buffer *buffer, void *data)
{
	struct arm_spe_stream *stream = data;
	struct auxtrace_ring *ring = stream->ring;

	for (; stream->buffer < auxtrace_ring__nr_buffers(ring);
	     stream->buffer++, stream->taken = 0) {
		const struct auxtrace_saved *saved = auxtrace_ring__buffer(ring, stream->buffer);
		u64 size = size_at_hand(stream, stream->buffer), end;
		const struct auxtrace_aux *cut;

		ring->buffer = stream->buffer +
			       (size - stream->taken < PERF_AUXTRACE_RECORD_ALIGNMENT);
		if (saved->start + stream->taken >= stream->limit)
			break;
		if (!stream->taken)
			stream->taken = repeated_size(stream, stream->buffer);
		/*
		 * Only a snapshot starts neither where the last one ended, nor in what the
		 * kernel announced.
		 */
		buffer->headless = !stream->taken && saved->start != stream->reached &&
				   !aux_after(stream, &(size_t) { stream->item_aux }, saved->start,
					      0);
		stream->reached = saved->start + size;
		stream->promised = saved->start + saved->size;
		if (stream->taken >= size)
			continue;

		/* There the hardware may have stopped inside a record. */
		buffer->offset = saved->start + stream->taken;
		cut = aux_after(stream, &stream->cut_aux, buffer->offset,
				PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL);
		buffer->buf = bytes_of(stream, stream->buffer) + stream->taken;
		end = min(stream->reached, stream->limit);
		buffer->len = (cut ? min(end, cut->end) : end) - buffer->offset;
		stream->taken += buffer->len;
		ring->buffer = stream->buffer;
		break;
	}
	return 0;
}

struct arm_spe_stream *arm_spe_stream__new(const struct auxtrace_pipeline *pipeline,
					   struct perf_tsc_conversion *clock)
{
	struct arm_spe_stream *stream = zalloc(sizeof(*stream));
	struct arm_spe_params params = { .get_trace = get_trace, .data = stream };

	if (!stream)
		return NULL;

	stream->pid = -1;
	stream->context = -1;
	stream->pipeline = pipeline;
	stream->clock = clock;
	stream->decoder = arm_spe_decoder_new(&params);
	if (!stream->decoder)
		zfree(&stream);
	return stream;
}

void arm_spe_stream__delete(struct arm_spe_stream *stream)
{
	arm_spe_ahead__exit(&stream->ahead);
	arm_spe_decoder_free(stream->decoder);
	free(stream);
}

/* What the kernel or perf record announced, and the file does not hold */
static u64 missing_size(const struct arm_spe_stream *stream)
{
	size_t nr = stream->ring->nr_whole;
	const struct auxtrace_aux *last = nr ? auxtrace_ring__aux(stream->ring, nr - 1) : NULL;
	u64 end = stream->promised;

	if (last && !(last->flags & PERF_AUX_FLAG_OVERWRITE))
		end = max(end, last->end);
	return end > stream->reached ? end - stream->reached : 0;
}

static u64 time_of(const struct arm_spe_stream *stream, const struct auxtrace_aux *aux)
{
	return aux ? auxtrace_sideband__time(&stream->pipeline->sideband, aux->nr) : 0;
}

static bool is_stamped(const struct arm_spe_stream *stream, const struct arm_spe_item *item)
{
	return !item->loss && item->record.timestamp && stream->clock &&
	       (!stream->other_clock || item->aux || stream->placed_by);
}

static int give_once(struct arm_spe_buffer *buffer, void *data)
{
	struct arm_spe_buffer *left = data;

	*buffer = *left;
	left->len = 0;
	return 0;
}

/*
 * With perf record -k, the events are on another clock. An AUX record comes after the last
 * SPE record that it announces, and often at once. So the least such distance is taken for
 * that between the clocks, but it may grow by as much as a clock can be slewed.
 */
static void place(struct arm_spe_stream *stream, const struct auxtrace_aux *aux)
{
	const struct arm_spe_decoder *at = stream->decoder;
	u64 end = min(aux->end, at->buffer.offset + at->buffer.len), last = at->record.timestamp;
	u64 start = max(at->offset, end - min_t(u64, end, LAST_RECORDS_SIZE)),
		    now = time_of(stream, aux);
	struct arm_spe_buffer tail = {
		.buf = at->buffer.buf + (start - at->buffer.offset),
		.len = end - start,
		.offset = start,
		.headless = start != at->offset,
	};
	struct arm_spe_decoder scout = { .get_trace = give_once, .data = &tail, .usual = at->usual,
					 .openers = at->openers };
	s64 shift;

	while (arm_spe_decode(&scout))
		last = scout.record.timestamp ?: last;
	shift = now - tsc_to_perf_time(last, stream->clock);
	if (stream->placed_by)
		shift = min(shift, stream->shift + (s64)((now - stream->placed_at) / MAX_SLEW));
	stream->shift = shift;
	stream->placed_by = aux->nr;
	stream->placed_at = now;
}

/* Returns false if there is no further item. */
static bool read_item(struct arm_spe_stream *stream, struct arm_spe_item *item)
{
	struct arm_spe_decoder *decoder = stream->decoder;
	int ret = arm_spe_ahead__decode(&stream->ahead, decoder);

	if (ret > 0) {
		item->loss = 0;
		item->record = decoder->record;
		stream->stamped = item->record.timestamp;
	} else if (ret) {
		item->loss = ret == -ENODATA ? AUXTRACE_LOSS_CUT_RECORD : AUXTRACE_LOSS_BAD_PACKET;
		item->bytes = decoder->dropped;
	} else {
		stream->drained = true;
		item->loss = AUXTRACE_LOSS_DATA;
		item->bytes = stream->limit == NO_LIMIT ? missing_size(stream) : 0;
		if (!item->bytes)
			return false;
	}

	item->aux = aux_after(stream, &stream->item_aux, ret ? decoder->offset : stream->reached,
			      0);
	if (is_stamped(stream, item) && stream->other_clock && item->aux &&
	    stream->placed_by != item->aux->nr)
		place(stream, item->aux);
	if (is_stamped(stream, item))
		item->time = tsc_to_perf_time(item->record.timestamp, stream->clock) +
			     stream->shift;
	else
		item->time = time_of(stream, item->aux);
	return true;
}

/* Is it from long after its buffer was closed, though the one before was not? */
static bool is_impossible(const struct arm_spe_stream *stream, const struct arm_spe_item *item)
{
	return item->aux && item->time > time_of(stream, item->aux) + NSEC_PER_SEC &&
	       stream->due && stream->due <= time_of(stream, item->aux);
}

/*
 * A timestamp that is far ahead would hold back the whole stream. It shows by
 * the records after it carrying on from those before it. One that is behind
 * holds back nothing.
 */
static u64 due_time(const struct arm_spe_stream *stream, const struct arm_spe_item *item)
{
	const struct arm_spe_item *end = &stream->items[stream->nr_items], *earlier = NULL;

	if (is_impossible(stream, item))
		return stream->due;

	for (const struct arm_spe_item *next = item + 1; next < end && next <= item + LOOKAHEAD;
	     next++) {
		if (!is_stamped(stream, next))
			continue;
		if (item->loss)
			return stream->due ?: next->time;
		if (next->time >= item->time)
			return item->time;
		if (earlier)
			return earlier->time;
		earlier = next;
	}
	if (earlier && earlier->time >= stream->due)
		return earlier->time;
	if (item->time && !(item->loss && stream->due))
		return item->time;
	/* With no time at all, the final mappings are the best guess. */
	return item->loss || stream->due ? stream->due : ~0ULL;
}

static void find_first(struct arm_spe_stream *stream)
{
	if (stream->nr_items - stream->first <= LOOKAHEAD && !stream->drained) {
		stream->nr_items -= stream->first;
		memmove(stream->items, &stream->items[stream->first],
			stream->nr_items * sizeof(stream->items[0]));
		stream->first = 0;

		while (stream->nr_items < ARM_SPE_STREAM_BATCH && !stream->drained)
			stream->nr_items += read_item(stream, &stream->items[stream->nr_items]);
	}

	if (stream->first < stream->nr_items)
		stream->due = max(stream->due, due_time(stream, &stream->items[stream->first]));
}

void arm_spe_stream__advance(struct arm_spe_stream *stream)
{
	stream->first++;
	find_first(stream);
}

void arm_spe_stream__resume(struct arm_spe_stream *stream, struct auxtrace_ring *ring, u32 last,
			    bool end)
{
	size_t nr = auxtrace_bisect(0, ring->nr_whole, i, auxtrace_ring__aux(ring, i)->nr > last);

	stream->ring = ring;
	stream->cpu = stream->pipeline->index.per_thread ? -1 : ring->id;
	if (!stream->switched && !stream->reached)
		stream->tid = ring->tid;
	stream->limit = end ? NO_LIMIT : nr ? auxtrace_ring__aux(ring, nr - 1)->end : 0;
	stream->drained = false;
	if (!stream->scheduled)
		find_first(stream);
}
