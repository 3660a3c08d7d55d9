/* SPDX-License-Identifier: GPL-2.0 */
/* A place in the batches of a stream, from which one can also look ahead. */
#ifndef __PERF_CS_ETM_FEED_H
#define __PERF_CS_ETM_FEED_H

#include "cs-etm-reader.h"

struct cs_etm_feed {
	struct cs_etm_reader *reader;
	struct cs_etm_batch *batch;	/* NULL at the end */
	u32 range, record;		/* the next of each */
	u64 count;			/* of instructions before the batch */
};

/* The count goes on from the last stream. Close it even if this fails. */
int cs_etm_feed__open(struct cs_etm_feed *feed, struct cs_etm_decoders *decoders,
		      struct cs_etm_piece *pieces, size_t nr_pieces);
void cs_etm_feed__close(struct cs_etm_feed *feed);

int cs_etm_feed__next_batch(struct cs_etm_feed *feed);

/*
 * Find the next timestamp, if it is near and no gap comes first. Returns 1 with
 * its time and the instructions before it. With @from_context, those count
 * from the last context packet.
 */
int cs_etm_feed__next_time(struct cs_etm_feed *feed, bool from_context, u64 *time, u64 *insns);

/* The number of instructions before the next range */
static inline u64 cs_etm_feed__count(const struct cs_etm_feed *feed)
{
	return feed->count + (feed->batch ? cs_etm_batch__count(feed->batch, feed->range) : 0);
}

#endif /* __PERF_CS_ETM_FEED_H */
