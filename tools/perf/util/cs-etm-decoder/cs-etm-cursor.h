/* SPDX-License-Identifier: GPL-2.0 */
/* A place in the batches of a stream, from which one can also look ahead. */
#ifndef __PERF_CS_ETM_CURSOR_H
#define __PERF_CS_ETM_CURSOR_H

#include "cs-etm-reader.h"

struct cs_etm_cursor {
	struct cs_etm_reader *reader;
	struct cs_etm_batch *batch;	/* NULL at the end */
	u32 range, elem;		/* the next of each */
	u64 count;			/* of instructions before the batch */
};

/* The count goes on from the last stream. Close it even if this fails. */
int cs_etm_cursor__open(struct cs_etm_cursor *cursor, struct cs_etm_decoders *decoders,
		      struct cs_etm_piece *pieces, size_t nr_pieces);
void cs_etm_cursor__close(struct cs_etm_cursor *cursor);

int cs_etm_cursor__next_batch(struct cs_etm_cursor *cursor);

/*
 * Find the next timestamp, if it is near and no gap comes first. Returns 1 with
 * its time and the instructions before it. With @from_context, those count
 * from the last context packet.
 */
int cs_etm_cursor__next_time(struct cs_etm_cursor *cursor, bool from_context, u64 *time, u64 *insns);

/* The number of instructions before the next range */
static inline u64 cs_etm_cursor__count(const struct cs_etm_cursor *cursor)
{
	return cursor->count + (cursor->batch ? cs_etm_batch__count(cursor->batch, cursor->range) : 0);
}

#endif /* __PERF_CS_ETM_CURSOR_H */
