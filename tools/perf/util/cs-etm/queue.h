/* SPDX-License-Identifier: GPL-2.0 */
/* Keep a queue of streams for each source, and have the scheduler run the sources. */
#ifndef __PERF_CS_ETM_QUEUE_H
#define __PERF_CS_ETM_QUEUE_H

#include "auxtrace/progress.h"
#include "cs-etm/plan.h"
#include "cs-etm/source.h"
#include "cs-etm/turns.h"
#include "trace-code/tracker.h"

struct cs_etm_queues {
	/* The caller sets these up. */
	struct auxtrace_pipeline pipeline;
	struct cs_etm_options opts;
	struct cs_etm_slicer slicer;
	struct cs_etm_turns turns;
	struct code_tracker tracker;
	int (*add_consumers)(struct cs_etm_queues *queues, struct cs_etm_source *source);

	u64 nr_insns;			/* only set at the end */

	/* private: */
	struct cs_etm_decoders *decoders;
	struct intlist *sources;
	struct cs_etm_splitter splitter;
	struct cs_etm_filter filter;
	struct auxtrace_progress progress;
	u32 last;			/* the event up to which AUX records are taken */
	u32 oldest;			/* no trace from before this event is left */
	bool end, learnt;
	u32 nr_queued;
};

/* For @pipeline.advance */
int cs_etm_queues__advance(struct auxtrace_pipeline *pipeline, enum auxtrace_reason reason,
			   const struct auxtrace_marks *marks);
void cs_etm_queues__exit(struct cs_etm_queues *queues);

#endif /* __PERF_CS_ETM_QUEUE_H */
