/* SPDX-License-Identifier: GPL-2.0 */
/* perf keeps exited threads for the sake of trace. Free them once no trace can name them. */
#ifndef __PERF_AUXTRACE_EXITS_H
#define __PERF_AUXTRACE_EXITS_H

#include <linux/list.h>
#include <linux/types.h>
#include <sys/types.h>

struct perf_sample;
struct perf_session;
union perf_event;

struct auxtrace_exits {
	struct machine *machine;
	struct intlist *processes;	/* how many threads each has beside its leader */
	struct list_head list;		/* the oldest first */
	size_t nr;
	/* If set, it hears of each thread that is freed, and of the number of its exit event. */
	void (*forget)(void *data, pid_t tid, u32 nr);
	void *data;
};

int auxtrace_exits__init(struct auxtrace_exits *exits, struct machine *machine);
void auxtrace_exits__exit(struct auxtrace_exits *exits);

/* perf is about to process event number @nr. */
int auxtrace_exits__add(struct auxtrace_exits *exits, const union perf_event *event, u32 nr);

/* All trace from before event number @nr has been delivered. */
void auxtrace_exits__reap(struct auxtrace_exits *exits, u32 nr);

#endif /* __PERF_AUXTRACE_EXITS_H */
