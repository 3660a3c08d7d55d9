/* SPDX-License-Identifier: GPL-2.0 */
/* Take the branches of a flow. Only the parts of the flow use this. */
#ifndef __PERF_CS_ETM_ATOMS_H
#define __PERF_CS_ETM_ATOMS_H

#include "cs-etm-flow.h"

void cs_etm_atoms__take(struct cs_etm_flow *flow, u32 atoms);
/* Go where @atom leads from the waypoint of @block, which is at @at and whose range is written. */
void cs_etm_atoms__leave(struct cs_etm_flow *flow, struct cs_etm_block *block, u64 at, bool atom);
/* Write the range from the PC to @end, where @block ends, and say whether its branch was taken. */
void cs_etm_atoms__range_to(struct cs_etm_flow *flow, const struct cs_etm_block *block, u64 end,
			    bool taken);
/*
 * Find the forms for the segment from the PC on, which starts with @pkt. If none, that is
 * reported.
 */
bool cs_etm_atoms__judge(struct cs_etm_flow *flow, struct cs_etm_pkt pkt);

#endif /* __PERF_CS_ETM_ATOMS_H */
