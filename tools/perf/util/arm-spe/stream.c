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
#include "auxtrace/spool.h"
#include "tsc.h"
#include "util.h"

/* Items kept behind the first, to judge its timestamp by: two records, and a loss. */
#define LOOKAHEAD	3
/* Enough of a record's end to hold its timestamp and tell it from its neighbours */
#define TAIL_SIZE	64

/* perf record pads an extent with zeroes, which would complete a packet that was cut. */
static u64 unpadded_size(const struct arm_spe_stream *stream, size_t nr)
{
	const struct arm_spe_extent *extent = &stream->extents[nr];
	u64 to_next = nr + 1 < stream->nr_extents ? extent[1].offset - extent->offset : ~0ULL;

	if (to_next < extent->size && extent->size - to_next < PERF_AUXTRACE_RECORD_ALIGNMENT)
		return to_next;
	return extent->size;
}

static u64 size_at_hand(const struct arm_spe_stream *stream, size_t nr)
{
	return auxtrace_spool__available(stream->spool, stream->extents[nr].spooled,
					 unpadded_size(stream, nr));
}

/*
 * A snapshot of a ring that has wrapped is the whole ring, whatever the last
 * snapshot held. Timestamps make the end of that one unique in this one.
 */
static u64 repeated_size(const struct arm_spe_stream *stream, size_t nr)
{
	const struct arm_spe_extent *extent = &stream->extents[nr];
	const u8 *last, *data, *found;
	u64 size, tail;

	if (!nr || !stream->stamped || extent->offset == stream->reached)
		return 0;

	size = size_at_hand(stream, nr - 1);
	if (!size || !size_at_hand(stream, nr))
		return 0;
	last = stream->spool->data + extent[-1].spooled;
	data = stream->spool->data + extent->spooled;
	while (size && !last[size - 1])
		size--;
	tail = min_t(u64, size, TAIL_SIZE);

	found = memmem(data, size_at_hand(stream, nr), last + size - tail, tail);
	return found ? found + tail - data : 0;
}

/* How far it is from @offset to where the hardware may have stopped inside a record */
static u64 size_to_cut(struct arm_spe_stream *stream, u64 offset)
{
	for (; stream->cut_aux < stream->nr_auxs; stream->cut_aux++) {
		const struct arm_spe_aux *aux = &stream->auxs[stream->cut_aux];

		if (aux->cut && aux->end > offset)
			return aux->end - offset;
	}
	return ~0ULL;
}

static int get_trace(struct arm_spe_buffer *buffer, void *data)
{
	struct arm_spe_stream *stream = data;

	for (; stream->extent < stream->nr_extents; stream->extent++, stream->taken = 0) {
		const struct arm_spe_extent *extent = &stream->extents[stream->extent];
		u64 size = size_at_hand(stream, stream->extent);

		if (!stream->taken)
			stream->taken = repeated_size(stream, stream->extent);
		stream->reached = extent->offset + size;
		stream->promised = extent->offset + extent->size;
		if (stream->taken >= size)
			continue;

		buffer->offset = extent->offset + stream->taken;
		buffer->buf = stream->spool->data + extent->spooled + stream->taken;
		buffer->len = min(size - stream->taken, size_to_cut(stream, buffer->offset));
		stream->taken += buffer->len;
		break;
	}
	return 0;
}

struct arm_spe_stream *arm_spe_stream__new(int cpu, pid_t tid, const struct auxtrace_spool *spool,
					   struct perf_tsc_conversion *clock)
{
	struct arm_spe_stream *stream = zalloc(sizeof(*stream));
	struct arm_spe_params params = { .get_trace = get_trace, .data = stream };

	if (!stream)
		return NULL;

	stream->cpu = cpu;
	stream->pid = -1;
	stream->tid = tid;
	stream->spool = spool;
	stream->clock = clock;
	stream->decoder = arm_spe_decoder_new(&params);
	if (!stream->decoder)
		zfree(&stream);
	return stream;
}

void arm_spe_stream__delete(struct arm_spe_stream *stream)
{
	arm_spe_decoder_free(stream->decoder);
	free(stream->extents);
	free(stream->auxs);
	free(stream);
}

int arm_spe_stream__add_extent(struct arm_spe_stream *stream, const struct arm_spe_extent *extent)
{
	if (realloc_array_as_needed(stream->extents, stream->extents_size, stream->nr_extents, NULL))
		return -ENOMEM;
	stream->extents[stream->nr_extents++] = *extent;
	return 0;
}

int arm_spe_stream__add_aux(struct arm_spe_stream *stream, const struct arm_spe_aux *aux)
{
	if (realloc_array_as_needed(stream->auxs, stream->auxs_size, stream->nr_auxs, NULL))
		return -ENOMEM;
	stream->auxs[stream->nr_auxs++] = *aux;
	return 0;
}

static const struct arm_spe_aux *aux_at(struct arm_spe_stream *stream, u64 offset)
{
	for (; stream->item_aux < stream->nr_auxs; stream->item_aux++) {
		if (stream->auxs[stream->item_aux].end > offset)
			return &stream->auxs[stream->item_aux];
	}
	return NULL;
}

/* What the kernel or perf record announced, and the file does not hold */
static u64 missing_size(const struct arm_spe_stream *stream)
{
	u64 end = stream->promised;

	if (stream->nr_auxs)
		end = max(end, stream->auxs[stream->nr_auxs - 1].end);
	return end > stream->reached ? end - stream->reached : 0;
}

static bool is_stamped(const struct arm_spe_stream *stream, const struct arm_spe_item *item)
{
	return !item->loss && item->record.timestamp && stream->clock;
}

/* Returns false if there is no further item. */
static bool read_item(struct arm_spe_stream *stream, struct arm_spe_item *item)
{
	struct arm_spe_decoder *decoder = stream->decoder;
	int ret = arm_spe_decode(decoder);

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
		item->bytes = missing_size(stream);
		if (!item->bytes)
			return false;
	}

	item->aux = aux_at(stream, ret ? decoder->offset : stream->reached);
	if (is_stamped(stream, item))
		item->time = tsc_to_perf_time(item->record.timestamp, stream->clock);
	else
		item->time = item->aux ? item->aux->time : 0;
	return true;
}

/* Is it from long after its buffer was closed, though the one before was not? */
static bool is_impossible(const struct arm_spe_stream *stream, const struct arm_spe_item *item)
{
	return item->aux && item->time > item->aux->time + NSEC_PER_SEC &&
	       stream->due && stream->due <= item->aux->time;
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

void arm_spe_stream__advance(struct arm_spe_stream *stream)
{
	if (stream->first < stream->nr_items)
		stream->first++;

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
