// SPDX-License-Identifier: GPL-2.0
/* List the threads that have exited, and remove the older ones from the machine. */
#include <errno.h>
#include <stdlib.h>

#include "auxtrace/exits.h"
#include "event.h"
#include "intlist.h"
#include "machine.h"
#include "thread.h"

/* A thread still runs in the kernel after its exit event, so the last exits are always kept. */
#define MIN_KEPT	1024

struct exit {
	struct list_head node;
	struct thread *thread;
	pid_t pid, tid;
	u32 nr;
};

int auxtrace_exits__init(struct auxtrace_exits *exits, struct machine *machine)
{
	*exits = (struct auxtrace_exits) { .machine = machine, .processes = intlist__new(NULL) };
	INIT_LIST_HEAD(&exits->list);
	return exits->processes ? 0 : -ENOMEM;
}

static struct exit *oldest(struct auxtrace_exits *exits)
{
	return list_first_entry(&exits->list, struct exit, node);
}

static void drop(struct auxtrace_exits *exits, struct exit *exit)
{
	list_del(&exit->node);
	thread__put(exit->thread);
	free(exit);
	exits->nr--;
}

void auxtrace_exits__exit(struct auxtrace_exits *exits)
{
	while (exits->nr)
		drop(exits, oldest(exits));
	intlist__delete(exits->processes);
	exits->processes = NULL;
}

static int count_thread(struct auxtrace_exits *exits, pid_t pid, int change)
{
	struct int_node *node = intlist__findnew(exits->processes, pid);

	if (!node)
		return -ENOMEM;
	node->priv = (void *)((long)node->priv + change);
	if ((long)node->priv <= 0)
		intlist__remove(exits->processes, node);
	return 0;
}

int auxtrace_exits__add(struct auxtrace_exits *exits, const union perf_event *event, u32 nr)
{
	const struct perf_record_fork *task = &event->fork;
	bool forked = event->header.type == PERF_RECORD_FORK;
	struct exit *exit;

	if (!forked && event->header.type != PERF_RECORD_EXIT)
		return 0;
	if (task->pid != task->tid && count_thread(exits, task->pid, forked ? 1 : -1))
		return -ENOMEM;
	if (forked)
		return 0;

	exit = malloc(sizeof(*exit));
	if (!exit)
		return -ENOMEM;
	*exit = (struct exit) {
		.thread = machine__find_thread(exits->machine, task->pid, task->tid),
		.pid = task->pid,
		.tid = task->tid,
		.nr = nr,
	};
	list_add_tail(&exit->node, &exits->list);
	exits->nr++;
	return 0;
}

void auxtrace_exits__reap(struct auxtrace_exits *exits, u32 nr)
{
	while (exits->nr > MIN_KEPT && oldest(exits)->nr < nr) {
		struct exit *exit = oldest(exits);
		struct thread *now = machine__find_thread(exits->machine, exit->pid, exit->tid);

		/* The ID may be in use again. And a new thread gets its maps from its leader. */
		if (now && exit->thread && RC_CHK_ACCESS(now) == RC_CHK_ACCESS(exit->thread) &&
		    !intlist__has_entry(exits->processes, exit->tid)) {
			machine__remove_thread(exits->machine, now);
			if (exits->forget)
				exits->forget(exits->data, exit->tid, exit->nr);
		}
		thread__put(now);
		drop(exits, exit);
	}
}
