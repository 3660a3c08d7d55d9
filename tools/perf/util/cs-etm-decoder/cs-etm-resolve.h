/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hold the packets of a unit that traces speculatively until they are
 * committed. The packets of other units do not come this way.
 */
#ifndef __PERF_CS_ETM_RESOLVE_H
#define __PERF_CS_ETM_RESOLVE_H

#include "cs-etm-pkt-decoder.h"

/* Uncommitted P0 elements, and the packets that wait with them */
#define CS_ETM_MAX_SPECULATION	1024
#define CS_ETM_MAX_WAITING	4096

struct cs_etm_resolver {
	u32 first, end;		/* free-running indexes into @queue */
	u32 depth;		/* P0 elements in the queue */
	u32 committed;		/* how many of those are sure to have run */
	u32 unseen;		/* uncommitted ones from before the sync point */
	bool synced;
	struct cs_etm_pkt queue[CS_ETM_MAX_WAITING];
};

void cs_etm_resolver__init(struct cs_etm_resolver *res);

/* The next packet that is certain. None is a commit or a cancel. */
void cs_etm_resolver__next(struct cs_etm_resolver *res, struct cs_etm_pkt_decoder *dec,
			   struct cs_etm_pkt *pkt);

#endif /* __PERF_CS_ETM_RESOLVE_H */
