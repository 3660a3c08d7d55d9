/* SPDX-License-Identifier: GPL-2.0 */
/* Go through the ranges and elements of one CPU or thread, and show them to its consumers. */
#ifndef __PERF_CS_ETM_SOURCE_H
#define __PERF_CS_ETM_SOURCE_H

#include "auxtrace/pipeline.h"
#include "cs-etm/consumer.h"
#include "cs-etm/options.h"
#include "cs-etm/split.h"

#define CS_ETM_MAX_CONSUMERS	4

struct cs_etm_source {
	struct auxtrace_source scheduled;
	struct cs_etm_position pos;
	struct cs_etm_queued *first;	/* the stream that it is in, and those after it */

	/* private: */
	const struct cs_etm_options *opts;
	struct auxtrace_pipeline *pipeline;
	struct cs_etm_decoders *decoders;
	struct code_window window;
	struct cs_etm_consumer *consumers[CS_ETM_MAX_CONSUMERS + 1];
	u32 wants, branch_flags;	/* of all consumers together */
	u64 due;

	bool look_ahead;	/* the clock has yet to foresee its next readings */
	bool careful;		/* the next range is not to be passed over */
	bool entered;		/* consumers saw a range of this thread since the last gap */
	bool told_lost;		/* lost trace was the last thing to be reported */
	bool told_unsure;	/* that the thread is not known */
};

enum {
	CS_ETM_SOURCE_WAITS = 1,	/* for its turn */
	CS_ETM_SOURCE_PAUSES,		/* after a batch */
	CS_ETM_SOURCE_DONE,		/* with its first stream */
	CS_ETM_SOURCE_ENDS,		/* all the rest is past the time that was asked for */
};

void cs_etm_source__init(struct cs_etm_source *source, const struct cs_etm_options *opts,
			 struct auxtrace_pipeline *pipeline, struct cs_etm_decoders *decoders);
/* Consumers are called in the order in which they are added. A NULL one is -ENOMEM. */
int cs_etm_source__add(struct cs_etm_source *source, struct cs_etm_consumer *consumer);
/* Returns one of the values above, or an error. */
int cs_etm_source__run(struct cs_etm_source *source);
int cs_etm_source__finish(struct cs_etm_source *source);
void cs_etm_source__exit(struct cs_etm_source *source);

#endif /* __PERF_CS_ETM_SOURCE_H */
