/* SPDX-License-Identifier: GPL-2.0 */
/* Keep the frames of a thread in step with the ranges of a CoreSight source. */
#ifndef __PERF_TRACE_EXPORT_FOLLOW_H
#define __PERF_TRACE_EXPORT_FOLLOW_H

#include "trace-export/regions.h"

struct auxtrace_follower {
	struct auxtrace_regions regions;
	/*
	 * If set, it gets each range once, with whether the filters and --function let it
	 * through.
	 */
	int (*take)(struct auxtrace_follower *follower, u32 from, u32 to, bool wanted);

	/* private: */
	u64 count, cycles;	/* of the source, as far as they have been spent */
	u64 branch;		/* the place of the taken branch before the next range, or 0 */
	bool named;		/* no event can have renamed the thread */
};

/*
 * Follow ranges @from to @to - 1 of the source's batch. With @passed, also have the
 * call stack follow the branches into them.
 */
int auxtrace_follower__ranges(struct auxtrace_follower *follower, u32 from, u32 to, bool wanted,
			      bool passed);
/* For the consumer's callbacks of these names */
int auxtrace_follower__before(struct auxtrace_follower *follower, const struct cs_etm_elem *elem);
int auxtrace_follower__after(struct auxtrace_follower *follower, const struct cs_etm_elem *elem);

/* Set the callbacks of the profile's consumer that are about threads. */
int auxtrace_followers__init(struct auxtrace_profile *profile);

#endif /* __PERF_TRACE_EXPORT_FOLLOW_H */
