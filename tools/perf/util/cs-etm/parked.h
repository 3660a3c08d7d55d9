/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The call stacks of coroutines that are not running. Any thread of their process may
 * resume one.
 */
#ifndef __PERF_CS_ETM_PARKED_H
#define __PERF_CS_ETM_PARKED_H

#include "cs-etm/consumer.h"

#define CS_ETM_MAX_PARKED	1024

/* The oldest first. All zero is an empty list. */
struct cs_etm_parking {
	struct cs_etm_parked {
		pid_t pid;
		u32 depth;
		u64 top, hash;		/* of the addresses at which its calls resume */
		struct cs_etm_call *calls;
	} all[CS_ETM_MAX_PARKED];
	size_t nr;
};

/*
 * Park a copy of the @depth @calls, with @nr_more on top. Returns it, or NULL for want of
 * memory.
 */
struct cs_etm_call *cs_etm_parking__add(struct cs_etm_parking *parking, pid_t pid,
					const struct cs_etm_call *calls, size_t depth,
					const struct cs_etm_call *more, size_t nr_more);
/*
 * Take the oldest stack whose newest call resumes at @addr, or with @deep one of
 * its newest few. Returns the index of that call, or -1. The caller frees @found->calls.
 */
ssize_t cs_etm_parking__take(struct cs_etm_parking *parking, pid_t pid, u64 addr, bool deep,
			     struct cs_etm_parked *found);
/* Those of one process, or for -1 all */
void cs_etm_parking__drop(struct cs_etm_parking *parking, pid_t pid);

#endif /* __PERF_CS_ETM_PARKED_H */
