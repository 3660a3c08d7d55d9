/* SPDX-License-Identifier: GPL-2.0 */
/* Split slices into the streams of their units, and line those up by source. */
#ifndef __PERF_CS_ETM_PARTS_H
#define __PERF_CS_ETM_PARTS_H

#include "cs-etm-decoder/cs-etm-reader.h"

struct cs_etm_index;
struct cs_etm_slice;
struct cs_etm_turns;

/* A stream, or else a loss that is known before any decoding */
struct cs_etm_part {
	struct cs_etm_stream stream;	/* a loss has no bytes, and perhaps no unit */
	enum auxtrace_loss_cause cause;
	struct cs_etm_loss loss;
	const struct cs_etm_slice *slice;
	int cpu;
	int source;		/* the parts of one source do not overlap in time */
	u32 order;		/* among all parts, by AUX record */
	size_t visit;		/* where in its slice it starts, if that is what orders it */
	bool lossy;		/* trace is missing next to it */

	/* These are the plan's. */
	struct cs_etm_piece *pieces;
	size_t nr_pieces;
	u64 first_time;		/* 0 if not known */
	u64 last_time;		/* a later timestamp is wrong */
	u32 epoch;		/* the last side-band event to deliver before it */
	bool skipped;		/* nobody asks for it */
};

struct cs_etm_parts {
	struct cs_etm_part *parts;	/* by source, then in order */
	size_t nr, size;
	struct cs_etm_scan *scans;	/* of each slice's frames */
	size_t nr_scans;
};

/*
 * With @timestamps, the units in one slice can be told apart in time. With
 * @synced, that is the time of the side-band events.
 */
int cs_etm_parts__build(struct cs_etm_parts *parts, const struct cs_etm_index *index,
			struct cs_etm_turns *turns, bool timestamps, bool synced,
			struct auxtrace_pool *pool);
void cs_etm_parts__exit(struct cs_etm_parts *parts);

/* The index after the last part of the source that part @first belongs to */
static inline size_t cs_etm_parts__next_source(const struct cs_etm_parts *parts, size_t first)
{
	size_t end = first;

	while (end < parts->nr && parts->parts[end].source == parts->parts[first].source)
		end++;
	return end;
}

#endif /* __PERF_CS_ETM_PARTS_H */
