/* SPDX-License-Identifier: GPL-2.0 */
/* Split slices into the streams of their units, and line those up by source. */
#ifndef __PERF_CS_ETM_PARTS_H
#define __PERF_CS_ETM_PARTS_H

#include "cs-etm-decoder/cs-etm-reader.h"

struct cs_etm_index;
struct cs_etm_slice;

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
	struct cs_etm_frame_block **tables;
	size_t nr_tables, tables_size;
};

/* With @timestamps, the units in one slice can be told apart in time. */
int cs_etm_parts__build(struct cs_etm_parts *parts, const struct cs_etm_index *index,
			bool timestamps);
void cs_etm_parts__exit(struct cs_etm_parts *parts);

#endif /* __PERF_CS_ETM_PARTS_H */
