/* SPDX-License-Identifier: GPL-2.0 */
/* Split slices into the streams of their units. */
#ifndef __PERF_CS_ETM_SPLIT_H
#define __PERF_CS_ETM_SPLIT_H

#include "cs-etm/slice.h"

/* A stream that waits to be decoded, or else a loss that is known without decoding */
struct cs_etm_queued {
	struct cs_etm_stream stream;	/* a loss has no bytes, and perhaps no unit */
	enum auxtrace_loss_cause cause;
	struct cs_etm_loss loss;
	struct cs_etm_slice *slice;
	int cpu;
	size_t visit;		/* where in its slice it starts, if that is what orders it */
	bool lossy;		/* trace is missing next to it */

	/* These are set once it is in the queue of its source. */
	struct cs_etm_queued *next;
	u64 order;
	u32 after;		/* the last side-band event to deliver before it */
	bool skipped;		/* nobody asks for it */
	u64 first_time;		/* 0 if not known */
	u64 last_time;		/* a later timestamp is wrong */
	struct cs_etm_piece *pieces;
	size_t nr_pieces;
	u64 share, shown;	/* of the progress bar */
};

struct cs_etm_splitter {
	const struct aux_index *index;
	struct cs_etm_trace_ids *ids;
	bool timestamps;	/* the units in one slice can be told apart in time */
	bool shared;		/* some slice had several units */
	/* What the last cs_etm_splitter__split() found, in order */
	struct cs_etm_queued *streams;
	size_t nr, size;
	struct cs_etm_slice *slice;
};

/* Find the frames of @slice. This reads every byte, and any thread may do it. */
int cs_etm_slice__scan(struct cs_etm_slice *slice);
int cs_etm_splitter__split(struct cs_etm_splitter *splitter, struct cs_etm_slice *slice);

#endif /* __PERF_CS_ETM_SPLIT_H */
