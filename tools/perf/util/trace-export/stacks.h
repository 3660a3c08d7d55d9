/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The functions that each thread is in, as frames. When a frame ends, it goes to the
 * table of calls and to the timeline; what runs in it goes to the tree of a flame graph.
 *
 * A stretch is the trace of one thread's stack from one loss or coroutine switch to the next.
 */
#ifndef __PERF_TRACE_EXPORT_STACKS_H
#define __PERF_TRACE_EXPORT_STACKS_H

#include "trace-export/timeline.h"
#include "trace-export/tree.h"

/* From the worst to the best */
enum auxtrace_unit {
	AUXTRACE_INSTRUCTIONS,
	AUXTRACE_CYCLES,
	AUXTRACE_TICKS,
	AUXTRACE_NANOSECONDS,
};

static inline const char *auxtrace_unit__name(enum auxtrace_unit unit)
{
	static const char * const names[] = { "instructions", "cycles", "ticks", "ns" };

	return names[unit];
}

enum auxtrace_frame_kind { AUXTRACE_FRAME_CALLED, AUXTRACE_FRAME_INLINED, AUXTRACE_FRAME_EVENT };

struct auxtrace_frame {
	struct auxtrace_function *function;
	u64 first, size;	/* while this is the top frame, it stays so at these addresses */
	struct auxtrace_cost start;	/* what the thread had spent before it */
	/* When it started, and its time before its coroutine was last parked */
	u64 since, before;
	u64 shown_start;
	u32 level, scope, node;
	u32 context;		/* the node of its call, among the sites */
	u8 kind;
	bool whole;		/* its start was seen */
	bool wanted;		/* it started in trace that the filters let through */
	bool inside;		/* a call that --function chooses */
	bool outermost;		/* no frame outside it has its function */
	bool begun;		/* on the timeline */
};

struct auxtrace_thread {
	struct auxtrace_frame *frames;	/* the outermost first */
	size_t nr, size;
	size_t nr_offered;	/* so many have been begun on the timeline, if they belong there */
	u32 nr_shown;
	struct auxtrace_cost now;
	struct auxtrace_track track;
	const char *comm;

	struct auxtrace_tree tree;
	u64 stretch;
	struct auxtrace_cost stretch_start;
	u64 free_from, free_to;	/* the timeline has room here for the starts of revealed frames */
	bool rooted;		/* the stretch starts with its outermost function */
	bool revealing;		/* the next frame has been there since the start of the stretch */

	bool stopped;		/* its trace has */
	u64 off_since;		/* when it left the CPU, or 0 */
};

/* The caller sets the first group, and the options of @functions and @timeline. */
struct auxtrace_stacks {
	bool wants_tree, wants_calls, wants_sites, wants_ways;
	enum auxtrace_unit weight;	/* in the tree; either unit of time stands for both */
	u32 max_stack;			/* or 0 */
	bool needs_samples, by_latency;	/* the weight is one of SPE's */
	bool trusts_timestamps;		/* by --itrace=T */

	struct auxtrace_functions functions;
	struct auxtrace_tree tree, sites;	/* by the names of functions; see sites.h */
	struct auxtrace_counts durations;	/* by function and rounded time */
	struct auxtrace_timeline timeline;
	struct auxtrace_track lost;	/* for losses that are no thread's */
	enum auxtrace_unit unit;	/* of time */
	const char *path;		/* of the recording */
	bool wanted;			/* the filters let the current trace through */

	struct auxtrace_thread *current;
	u64 nr_stretches;
	int err;			/* the first; nothing is right after it */
};

int auxtrace_stacks__init(struct auxtrace_stacks *stacks);
void auxtrace_stacks__exit(struct auxtrace_stacks *stacks);

static inline bool auxtrace_stacks__timed(const struct auxtrace_stacks *stacks)
{
	return stacks->wants_calls || stacks->timeline.out || stacks->weight;
}

/* Make @thread the current one. The other functions are about that. */
void auxtrace_stacks__choose(struct auxtrace_stacks *stacks, struct auxtrace_thread *thread);
/* Free @thread, which ends its frames. */
void auxtrace_stacks__forget(struct auxtrace_stacks *stacks, struct auxtrace_thread *thread);
void auxtrace_stacks__rename(struct auxtrace_stacks *stacks, const char *comm);

/* With @counts, it is a new call. Returns NULL if @function is, or for want of memory. */
struct auxtrace_frame *auxtrace_stacks__open(struct auxtrace_stacks *stacks,
					     struct auxtrace_function *function,
					     enum auxtrace_frame_kind kind, u32 level, bool counts);
/* End the top frame. Without @ended, it is only that nothing more is known of it. */
void auxtrace_stacks__close(struct auxtrace_stacks *stacks, bool ended);
/* The frames that are opened next, up to auxtrace_stacks__revealed(), held all of the stretch. */
void auxtrace_stacks__reveal(struct auxtrace_stacks *stacks);
void auxtrace_stacks__revealed(struct auxtrace_stacks *stacks);
/* There must be no frames. */
void auxtrace_stacks__end_stretch(struct auxtrace_stacks *stacks);

/* The top frame has run on, up to @time. */
static inline void auxtrace_stacks__spend(struct auxtrace_stacks *stacks, u64 insns, u64 cycles,
					  u64 time)
{
	struct auxtrace_thread *thread = stacks->current;
	const struct auxtrace_frame *top = thread->nr ? &thread->frames[thread->nr - 1] : NULL;
	u64 passed = time > thread->now.time ? time - thread->now.time : 0;

	thread->now.time += passed;
	if (!top || !top->inside || !stacks->wanted)
		return;
	thread->now.insns += insns;
	top->function->self.insns += insns;
	top->function->self.time += passed;
	if (top->node && (!top->function->binary || top->function->binary->wanted))
		auxtrace_tree__node(&thread->tree, top->node)->count +=
			stacks->weight == AUXTRACE_INSTRUCTIONS ? insns :
			stacks->weight == AUXTRACE_CYCLES ? cycles : passed;
}

/* If the thread has left the CPU, it is back at @time. */
void auxtrace_stacks__back(struct auxtrace_stacks *stacks, u64 time);
/* Show on the timeline that trace is lost. @thread may be NULL. */
void auxtrace_stacks__lose(struct auxtrace_stacks *stacks, struct auxtrace_thread *thread,
			   const char *cause, u64 time);

#endif /* __PERF_TRACE_EXPORT_STACKS_H */
