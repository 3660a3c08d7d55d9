/* SPDX-License-Identifier: GPL-2.0 */
/* Decide which trace to decode, and in about which order it will be needed. */
#ifndef __PERF_CS_ETM_PLAN_H
#define __PERF_CS_ETM_PLAN_H

#include "cs-etm/parts.h"

struct auxtrace_sideband;
struct code_tracker;
struct cs_etm_options;

struct cs_etm_plan {
	struct cs_etm_piece *pieces;
	struct cs_etm_piece **shared;	/* those worth a worker, in order */
	size_t nr_shared;
	u64 bytes;
};

/* Also fills in the plan's members of @parts. */
int cs_etm_plan__build(struct cs_etm_plan *plan, struct cs_etm_parts *parts,
		       const struct cs_etm_options *opts, const struct code_tracker *maps,
		       const struct auxtrace_sideband *sideband, struct auxtrace_pool *pool);
void cs_etm_plan__exit(struct cs_etm_plan *plan);

#endif /* __PERF_CS_ETM_PLAN_H */
