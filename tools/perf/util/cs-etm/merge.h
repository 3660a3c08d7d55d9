/* SPDX-License-Identifier: GPL-2.0 */
/* Run the sources in the order of time, with the side-band events between them. */
#ifndef __PERF_CS_ETM_MERGE_H
#define __PERF_CS_ETM_MERGE_H

struct cs_etm_common;
struct cs_etm_parts;
struct cs_etm_plan;

/* Sets up the stacks and decoders of @common, and takes them down again. */
int cs_etm_merge__run(struct cs_etm_common *common, struct cs_etm_parts *parts,
		      const struct cs_etm_plan *plan);

#endif /* __PERF_CS_ETM_MERGE_H */
