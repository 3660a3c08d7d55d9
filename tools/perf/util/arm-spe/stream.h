/* SPDX-License-Identifier: GPL-2.0 */
/* The records and the losses of one AUX ring, in its order, each with its place in time. */
#ifndef __PERF_ARM_SPE_STREAM_H
#define __PERF_ARM_SPE_STREAM_H

#include <linux/types.h>
#include <stdbool.h>
#include <sys/types.h>

#include "arm-spe-decoder/arm-spe-decoder.h"
#include "auxtrace/loss.h"

#define ARM_SPE_STREAM_BATCH	32

struct auxtrace_spool;
struct perf_tsc_conversion;

/* A PERF_RECORD_AUX: the ring was filled up to @end. */
struct arm_spe_aux {
	u64 end, time;
	u32 nr;			/* among the side-band events */
	int cpu;
	bool cut;		/* perhaps inside a record */
};

/* A PERF_RECORD_AUXTRACE */
struct arm_spe_extent {
	u64 spooled, offset, size;
};

struct arm_spe_item {
	struct arm_spe_record record;
	enum auxtrace_loss_cause loss;	/* 0 if this is a record */
	u64 bytes;			/* that were lost */
	u64 time;			/* of the kernel's clock; 0 if not known */
	const struct arm_spe_aux *aux;	/* that announced it, or NULL */
};

struct arm_spe_stream {
	int cpu;		/* -1 if the ring is a thread's */
	pid_t pid, tid;		/* that is running, as far as is known */
	void *priv;

	/* When the first item is to be delivered. It never decreases. */
	u64 due;

	/* private: */
	const struct auxtrace_spool *spool;
	struct perf_tsc_conversion *clock;
	struct arm_spe_decoder *decoder;
	struct arm_spe_extent *extents;
	struct arm_spe_aux *auxs;
	size_t nr_extents, extents_size, nr_auxs, auxs_size;
	size_t extent, cut_aux, item_aux;	/* cursors */
	u64 taken;				/* of the current extent */
	u64 reached, promised;			/* offsets in the ring */
	bool stamped, drained;
	unsigned int first, nr_items;
	struct arm_spe_item items[ARM_SPE_STREAM_BATCH];
};

/* @clock is NULL if timestamps cannot be converted. */
struct arm_spe_stream *arm_spe_stream__new(int cpu, pid_t tid, const struct auxtrace_spool *spool,
					   struct perf_tsc_conversion *clock);
void arm_spe_stream__delete(struct arm_spe_stream *stream);

int arm_spe_stream__add_extent(struct arm_spe_stream *stream, const struct arm_spe_extent *extent);
int arm_spe_stream__add_aux(struct arm_spe_stream *stream, const struct arm_spe_aux *aux);

/* Drop the first item, if any, and make the next one first. The spool is mapped by now. */
void arm_spe_stream__advance(struct arm_spe_stream *stream);

/* NULL at the end, and before the first arm_spe_stream__advance(). */
static inline const struct arm_spe_item *arm_spe_stream__first(const struct arm_spe_stream *stream)
{
	return stream->first < stream->nr_items ? &stream->items[stream->first] : NULL;
}

#endif /* __PERF_ARM_SPE_STREAM_H */
