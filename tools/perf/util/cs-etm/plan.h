/* SPDX-License-Identifier: GPL-2.0 */
/* Decide which of a source's streams to decode, and in about which order they will be needed. */
#ifndef __PERF_CS_ETM_PLAN_H
#define __PERF_CS_ETM_PLAN_H

#include "cs-etm/split.h"

struct auxtrace_sideband;
struct cs_etm_options;

#define CS_ETM_MAX_SOUGHT	8

/* What --cpu, --pid, --tid and --time ask for */
struct cs_etm_filter {
	const struct cs_etm_options *opts;
	const struct auxtrace_sideband *sideband;
	/* To look for more threads than fit here takes longer than to decode. */
	pid_t tids[CS_ETM_MAX_SOUGHT];
	size_t nr_tids;
};

/* What is known of the times of a source's streams so far */
struct cs_etm_plan {
	struct cs_etm_queued *timed;	/* the last with a timestamp, while it is queued */
	u64 first_time, earlier_time;	/* of that one, and of the one before */
	u64 time;			/* of the last piece */
};

void cs_etm_filter__find_threads(struct cs_etm_filter *filter);

/* A copy of @queued that is cut into pieces. One free() releases it. */
struct cs_etm_queued *cs_etm_queued__cut(const struct cs_etm_queued *queued);

/* Both take a source's streams in order. Pass all known streams to the first, then the second. */
void cs_etm_plan__bound(struct cs_etm_plan *plan, struct cs_etm_queued *queued);
void cs_etm_plan__add(struct cs_etm_plan *plan, struct cs_etm_queued *queued,
		      const struct cs_etm_filter *filter, struct cs_etm_decoders *decoders);

/* The next stream of the source is not yet known. */
void cs_etm_plan__guess_bound(struct cs_etm_plan *plan, const struct auxtrace_sideband *sideband);

#endif /* __PERF_CS_ETM_PLAN_H */
