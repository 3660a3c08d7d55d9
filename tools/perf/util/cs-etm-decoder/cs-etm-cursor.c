// SPDX-License-Identifier: GPL-2.0
/* Fetch a stream's batches as they are needed, and give them back. */
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "cs-etm-reader.h"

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

int cs_etm_cursor__fetch(struct cs_etm_cursor *cursor, struct cs_etm_batch *batch)
{
	return batch->next ? 0 : cs_etm_reader__read(cursor->reader, &batch->next);
}
