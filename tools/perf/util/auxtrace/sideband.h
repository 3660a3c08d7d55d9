/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hold the kernel's events back until the trace around them is decoded.
 *
 * Trace reaches the input long after the events that happened during it. So a
 * decoder holds the events, and delivers them between its own samples.
 *
 * Events are numbered from 1 in the order in which they came.
 */
#ifndef __PERF_AUXTRACE_SIDEBAND_H
#define __PERF_AUXTRACE_SIDEBAND_H

#include <stdbool.h>

#include "auxtrace/exits.h"
#include "auxtrace/spool.h"

struct auxtrace_sideband {
	struct perf_session *session;
	u32 nr, delivered;
	u64 aux_time;		/* of the last AUX record delivered */
	struct auxtrace_exits exits;
	/* Deliver exits after all other events, and with the time of the last. */
	bool postpone_exits;
	/* Called just before an event is delivered. It may change @sample. */
	int (*notice)(void *data, const union perf_event *event, struct perf_sample *sample);
	void *data;

	struct auxtrace_spool times;	/* by number; they never decrease */
	struct auxtrace_spool held;

	/* private: */
	u64 next;			/* in @held */
	struct auxtrace_spool postponed;
	struct auxtrace_sideband_move *moves;	/* the next to be made is the last */
	size_t nr_moves, moves_size;
	bool moves_sorted;
};

/* Fails, with a message, if perf cannot tell the events of @cpu from those of others. */
int auxtrace_sideband__check_cpu(int cpu);

int auxtrace_sideband__init(struct auxtrace_sideband *sb, struct perf_session *session);
void auxtrace_sideband__exit(struct auxtrace_sideband *sb);

/*
 * Give the event the next number. If @hold, keep a copy at the end of @sb->held.
 * The result is the one for process_event() to return.
 */
int auxtrace_sideband__add(struct auxtrace_sideband *sb, const union perf_event *event,
			   const struct perf_sample *sample, bool hold);

/* Deliver the event at offset @at of @sb->held early: right after event number @after. */
int auxtrace_sideband__hasten(struct auxtrace_sideband *sb, u64 at, u32 after);

/* Deliver the events up to and including number @last. */
int auxtrace_sideband__deliver(struct auxtrace_sideband *sb, u32 last);
/* No more events will come: deliver all. */
int auxtrace_sideband__finish(struct auxtrace_sideband *sb);

static inline u64 auxtrace_sideband__time(const struct auxtrace_sideband *sb, u32 nr)
{
	return ((const u64 *)sb->times.data)[nr];
}

#endif /* __PERF_AUXTRACE_SIDEBAND_H */
