/* SPDX-License-Identifier: GPL-2.0 */
/* A stream of slices on the tracks of threads, for Perfetto or as Chrome's JSON. */
#ifndef __PERF_TRACE_EXPORT_TIMELINE_H
#define __PERF_TRACE_EXPORT_TIMELINE_H

#include <stdio.h>

#include "trace-export/functions.h"

struct auxtrace_timeline {
	FILE *out;
	bool json;
	u64 min_duration;
	u64 nr_slices, size;

	/* private: */
	u32 nr_tracks;
	u64 origin;		/* of JSON's time */
	char **quoted;		/* for JSON, by the number of the function */
	size_t quoted_size;
	u8 *buf, *at;
};

/* One thread's. An @id of 0 means that it is not in the file yet. */
struct auxtrace_track {
	u32 id;
	pid_t pid, tid;
	int cpu;
	/* private: when its last slice ended, and where that is in JSON */
	u64 time, start, end;
};

/* The caller has set the first three members. */
int auxtrace_timeline__start(struct auxtrace_timeline *timeline);
/* Also for one that has not been started */
void auxtrace_timeline__finish(struct auxtrace_timeline *timeline);
bool auxtrace_timeline__too_large(const struct auxtrace_timeline *timeline);

/* Add @track to the file, or give it a new name. */
int auxtrace_timeline__track(struct auxtrace_timeline *timeline, struct auxtrace_track *track,
			     const char *name);
/*
 * The slices of a track must nest, and those that begin at one time must come in order.
 * @*start becomes what auxtrace_timeline__end() takes.
 */
int auxtrace_timeline__begin(struct auxtrace_timeline *timeline, const struct auxtrace_track *track,
			     struct auxtrace_function *function, u64 *start);
void auxtrace_timeline__end(struct auxtrace_timeline *timeline, struct auxtrace_track *track,
			    const struct auxtrace_function *function, u64 start, u64 time);
/* @text is one of ours. */
void auxtrace_timeline__instant(struct auxtrace_timeline *timeline,
				const struct auxtrace_track *track, const char *text, u64 time);

#endif /* __PERF_TRACE_EXPORT_TIMELINE_H */
