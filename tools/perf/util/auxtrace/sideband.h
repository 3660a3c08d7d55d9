/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Hold the kernel's events back until the trace around them is decoded.
 *
 * Trace reaches the file long after the events that happened during it, and in
 * a pipe nothing tells how long. So a decoder holds the events, and delivers
 * them between its own samples from flush_events().
 *
 * Events are numbered from 1 in the order in which they came.
 */
#ifndef __PERF_AUXTRACE_SIDEBAND_H
#define __PERF_AUXTRACE_SIDEBAND_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

struct perf_sample;
struct perf_session;
union perf_event;

struct auxtrace_sideband {
	struct perf_session *session;
	/* Both by number. Times never decrease; an event is NULL unless it is held. */
	u64 *times;
	union perf_event **events;
	size_t times_size, events_size;
	u32 nr, delivered;
	struct auxtrace_sideband_move *moves;	/* the next to be made is the last */
	size_t nr_moves, moves_size;
	bool moves_sorted;
	u64 aux_time;		/* of the last AUX record delivered */
	/* May change a sample just before it is delivered */
	void (*amend)(void *data, struct perf_sample *sample);
	/* Sees every event just before it is delivered */
	void (*notice)(void *data, const union perf_event *event, const struct perf_sample *sample);
	void *data;
};

/* Fails, with a message, if perf cannot tell the events of @cpu from those of others. */
int auxtrace_sideband__check_cpu(int cpu);

int auxtrace_sideband__init(struct auxtrace_sideband *sb, struct perf_session *session);
void auxtrace_sideband__exit(struct auxtrace_sideband *sb);

/*
 * Give the event number @sb->nr, and keep a copy if @hold. The result is the
 * one for process_event() to return.
 */
int auxtrace_sideband__add(struct auxtrace_sideband *sb, const union perf_event *event,
			   const struct perf_sample *sample, bool hold);

/* Move the held events of one type behind all others, and to the time of the last. */
int auxtrace_sideband__postpone(struct auxtrace_sideband *sb, u32 type);

/* Deliver event number @nr, if it is held, right after the earlier number @after. */
int auxtrace_sideband__hasten(struct auxtrace_sideband *sb, u32 nr, u32 after);

/* Deliver the events up to and including number @last. */
int auxtrace_sideband__deliver(struct auxtrace_sideband *sb, u32 last);

/* The time of the first event not yet delivered; ~0 if there is none. */
static inline u64 auxtrace_sideband__next_time(const struct auxtrace_sideband *sb)
{
	return sb->delivered < sb->nr ? sb->times[sb->delivered + 1] : ~0ULL;
}

#endif /* __PERF_AUXTRACE_SIDEBAND_H */
