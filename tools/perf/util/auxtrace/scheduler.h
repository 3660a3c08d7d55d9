/* SPDX-License-Identifier: GPL-2.0 */
/* Run the sources of trace in the order of time, with the side-band events between them. */
#ifndef __PERF_AUXTRACE_SCHEDULER_H
#define __PERF_AUXTRACE_SCHEDULER_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

/* The trace of one CPU or thread. Sources are ordered by the first three members. */
struct auxtrace_source {
	u32 after;		/* the last event that must be delivered before it runs */
	u64 time;		/* of what it does next */
	u64 order;
	u64 until;		/* when it runs: the last time at which it may act */
};

struct auxtrace_scheduler {
	struct auxtrace_sideband *sideband;
	bool timed;		/* sources and events have one clock */
	u64 until;		/* as that of the running source, but for the events alone */
	/* Run @source, which has left the scheduler. Add it again if it has more to do. */
	int (*run)(struct auxtrace_scheduler *sched, struct auxtrace_source *source);

	/* private: */
	struct auxtrace_source **heap;
	size_t nr, size;
};

void auxtrace_scheduler__exit(struct auxtrace_scheduler *sched);
int auxtrace_scheduler__add(struct auxtrace_scheduler *sched, struct auxtrace_source *source);

/* Deliver the events up to number @last, and all trace before that; or at the @end, everything. */
int auxtrace_scheduler__run(struct auxtrace_scheduler *sched, u32 last, bool end);

#endif /* __PERF_AUXTRACE_SCHEDULER_H */
