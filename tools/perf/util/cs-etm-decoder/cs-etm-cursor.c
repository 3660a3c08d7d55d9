// SPDX-License-Identifier: GPL-2.0
/* Fetch a stream's batches as they are needed, and give them back. */
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "cs-etm-reader.h"

/* How far to look ahead. Neither may depend on where batches end. */
#define MAX_RANGES	(16 * 1024)
#define MAX_ELEMS	1024

int cs_etm_cursor__open(struct cs_etm_cursor *cursor, struct cs_etm_decoders *decoders,
			struct cs_etm_piece *pieces, size_t nr_pieces)
{
	cursor->reader = malloc(sizeof(*cursor->reader));
	if (!cursor->reader)
		return -ENOMEM;
	return cs_etm_reader__open(cursor->reader, decoders, pieces, nr_pieces) ?:
	       cs_etm_reader__read(cursor->reader, &cursor->batch);
}

void cs_etm_cursor__close(struct cs_etm_cursor *cursor)
{
	if (!cursor->reader)
		return;
	*cursor = (struct cs_etm_cursor) {
		.reader = cursor->reader,
		.batch = cursor->batch,
		.count = cs_etm_cursor__count(cursor),
	};
	cs_etm_batches__put(&cursor->reader->decoders->batches, cursor->batch);
	cursor->batch = NULL;
	cs_etm_reader__close(cursor->reader);
	zfree(&cursor->reader);
}

int cs_etm_cursor__next_batch(struct cs_etm_cursor *cursor)
{
	struct cs_etm_batch *done = cursor->batch;

	cursor->count += cs_etm_batch__count(done, done->nr_ranges);
	cursor->batch = done->next;
	cursor->range = 0;
	cursor->elem = 0;

	done->next = NULL;
	cs_etm_batches__put(&cursor->reader->decoders->batches, done);
	return cursor->batch ? 0 : cs_etm_reader__read(cursor->reader, &cursor->batch);
}

int cs_etm_cursor__next_time(struct cs_etm_cursor *cursor, bool from_context, u64 *time, u64 *insns)
{
	u64 count = cursor->count, start = cs_etm_cursor__count(cursor);
	struct cs_etm_batch *batch = cursor->batch;
	u32 index = cursor->elem, elems = 0;
	int ranges = -(int)cursor->range;

	while (batch && ranges <= MAX_RANGES) {
		for (; index < batch->nr_elems; index++) {
			const struct cs_etm_elem *elem = &batch->elems[index];
			u64 here = count + elem->count;

			if (elem->type == CS_ETM_ELEM_GAP || ++elems > MAX_ELEMS ||
			    ranges + elem->at > MAX_RANGES)
				return 0;
			if (elem->type == CS_ETM_ELEM_TASK && elem->code && from_context)
				start = here;
			if (elem->type == CS_ETM_ELEM_TIME) {
				*time = elem->time;
				*insns = here - start;
				return 1;
			}
		}

		if (!batch->next && cs_etm_reader__read(cursor->reader, &batch->next))
			return -ENOMEM;
		ranges += batch->nr_ranges;
		count += cs_etm_batch__count(batch, batch->nr_ranges);
		batch = batch->next;
		index = 0;
	}
	return 0;
}
