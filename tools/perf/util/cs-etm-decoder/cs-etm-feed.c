// SPDX-License-Identifier: GPL-2.0
/* Fetch a stream's batches as they are needed, and give them back. */
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "cs-etm-feed.h"

/* How far to look ahead. Neither may depend on where batches end. */
#define MAX_RANGES	(16 * 1024)
#define MAX_RECORDS	1024

int cs_etm_feed__open(struct cs_etm_feed *feed, struct cs_etm_decoders *decoders,
		      struct cs_etm_piece *pieces, size_t nr_pieces)
{
	feed->reader = malloc(sizeof(*feed->reader));
	if (!feed->reader)
		return -ENOMEM;
	return cs_etm_reader__open(feed->reader, decoders, pieces, nr_pieces) ?:
	       cs_etm_reader__read(feed->reader, &feed->batch);
}

void cs_etm_feed__close(struct cs_etm_feed *feed)
{
	if (!feed->reader)
		return;
	*feed = (struct cs_etm_feed) {
		.reader = feed->reader,
		.batch = feed->batch,
		.count = cs_etm_feed__count(feed),
	};
	cs_etm_batches__put(&feed->reader->decoders->batches, feed->batch);
	feed->batch = NULL;
	cs_etm_reader__close(feed->reader);
	zfree(&feed->reader);
}

int cs_etm_feed__next_batch(struct cs_etm_feed *feed)
{
	struct cs_etm_batch *done = feed->batch;

	feed->count += cs_etm_batch__count(done, done->nr_ranges);
	feed->batch = done->next;
	feed->range = 0;
	feed->record = 0;

	done->next = NULL;
	cs_etm_batches__put(&feed->reader->decoders->batches, done);
	return feed->batch ? 0 : cs_etm_reader__read(feed->reader, &feed->batch);
}

int cs_etm_feed__next_time(struct cs_etm_feed *feed, bool from_context, u64 *time, u64 *insns)
{
	u64 count = feed->count, start = cs_etm_feed__count(feed);
	struct cs_etm_batch *batch = feed->batch;
	u32 index = feed->record, records = 0;
	int ranges = -(int)feed->range;

	while (batch && ranges <= MAX_RANGES) {
		for (; index < batch->nr_records; index++) {
			const struct cs_etm_record *record = &batch->records[index];
			u64 here = count + record->count;

			if (record->type == CS_ETM_REC_GAP || ++records > MAX_RECORDS ||
			    ranges + record->at > MAX_RANGES)
				return 0;
			if (record->type == CS_ETM_REC_SCOPE && record->code && from_context)
				start = here;
			if (record->type == CS_ETM_REC_TIME) {
				*time = record->time;
				*insns = here - start;
				return 1;
			}
		}

		if (!batch->next && cs_etm_reader__read(feed->reader, &batch->next))
			return -ENOMEM;
		ranges += batch->nr_ranges;
		count += cs_etm_batch__count(batch, batch->nr_ranges);
		batch = batch->next;
		index = 0;
	}
	return 0;
}
