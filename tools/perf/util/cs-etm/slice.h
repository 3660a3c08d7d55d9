/* SPDX-License-Identifier: GPL-2.0 */
/* Find the bytes of each AUX record, a few thousand records at a time. */
#ifndef __PERF_CS_ETM_SLICE_H
#define __PERF_CS_ETM_SLICE_H

#include <linux/list.h>

#include "auxtrace/index.h"
#include "cs-etm-decoder/cs-etm-api.h"

/* Trace that was written in one go */
struct cs_etm_slice {
	const u8 *data;
	u64 size;
	u64 missing;		/* if this is set, it stands for so many bytes that are not there */
	u64 offset;		/* in its ring */
	u64 buffer;		/* where in the input the buffer is that it starts in */
	u64 flags;		/* PERF_AUX_FLAG_* */
	u32 first_event, last_event;
	u32 emptied;		/* the ring's last record before it that took trace from the sink */
	u32 since, migrations;	/* of its AUX record */
	int ring;		/* its CPU or, if the recording is per thread, its thread */
	int cpu;		/* -1 if not known */
	pid_t tid;		/* -1 if not known */
	bool headless;		/* a snapshot has overwritten its start */
	bool repeated;		/* the driver gave it old bytes in place of its own */

	unsigned int users;	/* it is freed with the last */
	struct cs_etm_frames *frames;	/* a list, which is freed with it */

	/* private: */
	struct list_head node;
	struct cs_etm_sink_slices *sink;
	u8 copy[];		/* of bytes that lie in several buffers */
};

/* Frames with no barrier among them. A barrier follows each but the last of a slice. */
struct cs_etm_frames {
	struct cs_etm_frames *next;
	size_t size;
	struct cs_etm_page pages[];
};

struct cs_etm_slicer {
	struct aux_index *index;
	struct cs_etm_trace_ids *ids;
	/* What the last cs_etm_slicer__take() found, by last event. The caller must put each. */
	struct cs_etm_slice **taken;
	size_t nr_taken, taken_size;
	bool more;		/* it left AUX records for later */
	bool hungry;		/* and so many slices were freed since that it is time for those */

	/* private: */
	struct list_head slices;
	size_t nr_slices, max_slices;
	struct intlist *sinks;
};

int cs_etm_slicer__init(struct cs_etm_slicer *slicer, struct aux_index *index,
			struct cs_etm_trace_ids *ids);
void cs_etm_slicer__exit(struct cs_etm_slicer *slicer);

/* Take note of a hardware ID event. */
int cs_etm_slicer__add_event(struct cs_etm_slicer *slicer, const union perf_event *event,
			     const struct perf_sample *sample);

/*
 * Slice the next AUX records up to event @last, and at the @end of the input also
 * the bytes that have none. Unless @all, that is the oldest, and a few of each sink.
 */
int cs_etm_slicer__take(struct cs_etm_slicer *slicer, u32 last, bool end, bool all);
void cs_etm_slicer__put(struct cs_etm_slicer *slicer, struct cs_etm_slice *slice);

/* Free the input that is no longer needed, and lower @*event to the oldest that still is. */
void cs_etm_slicer__release(struct cs_etm_slicer *slicer, u32 *event);

#endif /* __PERF_CS_ETM_SLICE_H */
