/* SPDX-License-Identifier: GPL-2.0 */
/* Build the decoders' address spaces from side-band events, and read code for them. */
#ifndef __PERF_TRACE_CODE_TRACKER_H
#define __PERF_TRACE_CODE_TRACKER_H

#include <linux/list.h>

#include "auxtrace/dsos.h"
#include "trace-code/kernel.h"

struct auxtrace_sideband;
struct perf_sample;
union perf_event;

struct code_tracker {
	struct trace_code code;
	struct code_kernel kernel;
	/*
	 * In order: the events after which perf would get earlier samples wrong,
	 * since an address or a thread ID is used again.
	 */
	u32 *reuses;
	size_t nr_reuses, reuses_size;

	/* private: */
	struct auxtrace_sideband *sideband;
	struct code_commit commit;
	struct intlist *processes;	/* the space of each PID */
	struct auxtrace_dsos files;	/* the image of each dso */
	struct list_head images;
	u32 launcher;			/* the space of perf record's child, before its exec */
	u64 undated;			/* for the mappings of the current event */
	bool has_kernel;
};

int code_tracker__init(struct code_tracker *tracker, struct auxtrace_sideband *sideband);
void code_tracker__exit(struct code_tracker *tracker);

/* Take note of the event that is next to be added to the side-band queue, and held if @held. */
int code_tracker__add_event(struct code_tracker *tracker, union perf_event *event,
			    const struct perf_sample *sample, bool held);

/*
 * Let the events so far take effect. perf must have processed those that map the
 * kernel. No trace from before event @oldest is left to decode.
 */
int code_tracker__commit(struct code_tracker *tracker, u32 oldest);

/* Free a thread that exited at event @nr. All events must have been committed. */
void code_tracker__forget(struct code_tracker *tracker, pid_t tid, u32 nr);

#endif /* __PERF_TRACE_CODE_TRACKER_H */
