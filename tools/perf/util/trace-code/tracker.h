/* SPDX-License-Identifier: GPL-2.0 */
/* Build the decoders' address spaces from side-band events, and read code for them. */
#ifndef __PERF_TRACE_CODE_TRACKER_H
#define __PERF_TRACE_CODE_TRACKER_H

#include <linux/list.h>

#include "auxtrace/dsos.h"
#include "trace-code/code.h"

struct auxtrace_sideband;
struct perf_sample;
struct perf_session;
union perf_event;

struct code_tracker {
	struct perf_session *session;
	struct intlist *processes;	/* the space of each PID */
	struct intlist *threads;	/* the PID of each TID */
	struct auxtrace_dsos files;	/* the image of each dso */
	struct list_head images;
	u32 launcher;			/* the space of perf record's child, before its exec */
	bool undated;			/* the current event has no time */
	/*
	 * Once sealed, in order: the events after which perf would get earlier
	 * samples wrong, since an address or a thread ID is used again.
	 */
	u32 *barriers;
	size_t nr_barriers, barriers_size;
	struct trace_code code;
};

int code_tracker__init(struct code_tracker *maps, struct perf_session *session);
void code_tracker__exit(struct code_tracker *maps);

/* Take note of side-band event number @nr. */
int code_tracker__add_event(struct code_tracker *maps, union perf_event *event,
			   const struct perf_sample *sample, u32 nr);

/* All events have come, and perf has processed those that map the kernel. */
int code_tracker__seal(struct code_tracker *maps, struct auxtrace_sideband *sideband);

#endif /* __PERF_TRACE_CODE_TRACKER_H */
