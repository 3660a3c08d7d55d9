/* SPDX-License-Identifier: GPL-2.0 */
/* The records and the losses of one AUX ring, in its order, each with its place in time. */
#ifndef __PERF_ARM_SPE_STREAM_H
#define __PERF_ARM_SPE_STREAM_H

#include <linux/types.h>
#include <stdbool.h>
#include <sys/types.h>

#include "arm-spe/ahead.h"
#include "arm-spe-decoder/arm-spe-decoder.h"
#include "auxtrace/pipeline.h"

#define ARM_SPE_STREAM_BATCH	32

struct perf_tsc_conversion;

struct arm_spe_item {
	struct arm_spe_record record;
	enum auxtrace_loss_cause loss;	/* 0 if this is a record */
	u64 bytes;			/* that were lost */
	u64 time;			/* of the kernel's clock; 0 if not known */
	const struct auxtrace_aux *aux;	/* that announced it, or NULL */
};

struct arm_spe_stream {
	struct auxtrace_source source;
	u64 due;		/* when the first item is to be delivered; it never decreases */
	bool scheduled;
	int cpu;		/* -1 if the ring is a thread's */
	pid_t pid, tid;		/* that is running, as far as is known */
	bool switched;		/* an event has said so */
	bool other_clock;	/* the events are on that of perf record -k */
	pid_t context;		/* of the last record that had one; else -1 */
	struct arm_spe_ahead ahead;
	void *priv;

	/* private: */
	const struct auxtrace_pipeline *pipeline;
	struct auxtrace_ring *ring;
	struct perf_tsc_conversion *clock;
	struct arm_spe_decoder *decoder;
	size_t buffer, cut_aux, item_aux;	/* cursors */
	u64 taken;				/* of the current buffer */
	u64 reached, promised, limit;		/* offsets in the ring */
	s64 shift;		/* from the records' clock to the events' */
	u64 placed_at;		/* the time of the AUX record that told it, */
	u32 placed_by;		/* and its number */
	bool stamped, drained;
	unsigned int first, nr_items;
	struct arm_spe_item items[ARM_SPE_STREAM_BATCH];
};

/* @clock is NULL if timestamps cannot be converted. */
struct arm_spe_stream *arm_spe_stream__new(const struct auxtrace_pipeline *pipeline,
					   struct perf_tsc_conversion *clock);
void arm_spe_stream__delete(struct arm_spe_stream *stream);

/* Go on with what has come: the AUX records up to event @last or, at the @end, everything. */
void arm_spe_stream__resume(struct arm_spe_stream *stream, struct auxtrace_ring *ring, u32 last,
			    bool end);
/* Drop the first item, and make the next one first. */
void arm_spe_stream__advance(struct arm_spe_stream *stream);

/* NULL if there is none for now */
static inline const struct arm_spe_item *arm_spe_stream__first(const struct arm_spe_stream *stream)
{
	return stream->first < stream->nr_items ? &stream->items[stream->first] : NULL;
}

#endif /* __PERF_ARM_SPE_STREAM_H */
