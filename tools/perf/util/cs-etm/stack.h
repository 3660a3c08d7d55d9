/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The call stack and the last branches of each thread.
 *
 * perf's thread_stack knows no exceptions, no longjmp and no branch types, so
 * it only mirrors the call stack, for the tools that ask it for the depth.
 */
#ifndef __PERF_CS_ETM_STACK_H
#define __PERF_CS_ETM_STACK_H

#include <linux/list.h>

#include "cs-etm/landmarks.h"
#include "cs-etm/parked.h"

/* A stack that gets deeper loses its outer half. */
#define CS_ETM_MAX_DEPTH	16384

struct branch_entry;
struct branch_stack;
struct cs_etm_options;
struct intlist;
struct ip_callchain;
struct perf_session;

struct cs_etm_stack {
	struct cs_etm_stacks *stacks;
	struct list_head node;
	struct cs_etm_traveller who;
	pid_t tid;
	int cpu;
	u64 program;
	struct cs_etm_consumer *consumer;	/* the last to enter it */
	unsigned int remembered;	/* by so many consumers, which keeps it from being freed */
	bool running;		/* and it has not left yet */

	struct cs_etm_callers callers;
	size_t calls_size;
	/* The calls of setjmp() by functions that are still running, the outermost first */
	struct cs_etm_setjmp {
		u64 resume;
		size_t level;
	} *setjmps;
	size_t nr_setjmps, setjmps_size;

	/* What is known of how the thread goes on after a gap */
	enum cs_etm_gap gap;
	struct cs_etm_range pending;	/* a branch whose target was not seen */
	u64 expected;

	struct branch_entry *branches;	/* a ring, with the newest at @newest */
	unsigned int nr_branches, newest;
};

struct cs_etm_stacks {
	struct perf_session *session;
	const struct cs_etm_options *opts;
	const struct trace_code *code;
	struct intlist *by_tid;
	struct list_head all;
	struct intlist *idle;		/* each CPU has an idle task of its own */
	struct branch_entry *scratch;	/* room for a branch stack */
	struct cs_etm_landmarks landmarks;
	struct cs_etm_parking parking;
};

int cs_etm_stacks__init(struct cs_etm_stacks *stacks, struct perf_session *session,
			const struct cs_etm_options *opts, struct trace_code *code);
void cs_etm_stacks__exit(struct cs_etm_stacks *stacks);

/*
 * A source starts to run @task's thread. If that is no one thread, or another
 * source runs it, the source uses its @*own stack. NULL for want of memory.
 */
struct cs_etm_stack *cs_etm_stacks__enter(struct cs_etm_stacks *stacks,
					  const struct code_task *task, int cpu,
					  struct cs_etm_stack **own);
struct cs_etm_stack *cs_etm_stacks__find(struct cs_etm_stacks *stacks, pid_t tid, int cpu);
/* The thread is gone for good. */
void cs_etm_stacks__forget(struct cs_etm_stacks *stacks, pid_t tid);

/* The consumer that keeps the stacks of a source's threads, or NULL for want of memory */
struct cs_etm_consumer *cs_etm_calls__start(struct cs_etm_stacks *stacks);

static inline bool cs_etm_stack__in_kernel(const struct cs_etm_stack *stack, u64 addr)
{
	return addr >= stack->stacks->code->kernel_start;
}

/* The index of the newest call or exception that resumes at @addr, or -1 */
ssize_t cs_etm_stack__find_call(const struct cs_etm_stack *stack, u64 addr, bool exception);

int cs_etm_stack__exception(struct cs_etm_stack *stack, const struct cs_etm_elem *elem, u64 resume);
/* Nothing is known of the thread's calls any more. */
void cs_etm_stack__forget(struct cs_etm_stack *stack);
/* @pending, if not NULL, was taken, to an unknown target. Else @expected is next, or is 0. */
void cs_etm_stack__gap(struct cs_etm_stack *stack, enum cs_etm_gap gap,
		       const struct cs_etm_range *pending, u64 expected);
/* The thread is seen again at @addr, after a gap. */
int cs_etm_stack__resume(struct cs_etm_stack *stack, u64 addr);
/* The thread may have other code now, or a new program. */
void cs_etm_stack__set_task(struct cs_etm_stack *stack, const struct code_task *task);

/* The newest first, and no more than the stack holds */
void cs_etm_stack__add_branches(struct cs_etm_stack *stack, const struct branch_entry *entries,
				unsigned int nr);

/*
 * Fill in @size addresses, or the last branches. With @late, @ip is that of
 * another event's sample, whose interrupt the trace may have entered already.
 * @stack may be NULL.
 */
void cs_etm_stack__callchain(const struct cs_etm_stack *stack, u64 kernel_start, u64 ip, bool late,
			     struct ip_callchain *chain, size_t size);
void cs_etm_stack__branches(const struct cs_etm_stack *stack, u64 ip, bool late,
			    struct branch_stack *out);

#endif /* __PERF_CS_ETM_STACK_H */
