/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What takes the decoded trace of a source: samples, call stacks, counts, the log.
 *
 * A source passes over ranges in bulk until some consumer wants to see one. For
 * that, and for each element that others could notice, it first waits its turn.
 */
#ifndef __PERF_CS_ETM_CONSUMER_H
#define __PERF_CS_ETM_CONSUMER_H

#include <linux/bitops.h>

#include "cs-etm-decoder/cs-etm-api.h"

/* Where a source stands. A count is that of its instructions so far. */
struct cs_etm_position {
	struct trace_code *code;
	struct cs_etm_cursor cursor;
	struct cs_etm_clock clock;
	bool timed;		/* the clock shows the kernel's time */
	u64 time;		/* for which the source last waited */
	const u64 *aux_time;	/* of the last AUX record, which stands in without such a clock */
	int cpu;
	struct code_task task;
	struct cs_etm_stack *stack;	/* of @task, if a consumer keeps one */

	/* The last range, whose branch is only known with the next one */
	struct {
		struct cs_etm_range range;
		struct code_task task;
		bool valid;
		bool exception;		/* came after it, and takes the place of its branch */
		u32 exception_flags;
	} last;
	u64 resume;		/* where that exception returns to, or 0 */
};

/* To see on its own each range that follows a taken branch, or one that can change the calls */
#define CS_ETM_WANT_BRANCHES	BIT(0)
#define CS_ETM_WANT_CALLS	BIT(1)
/* To see every range on its own, and in its turn */
#define CS_ETM_WANT_RANGES	BIT(2)
#define CS_ETM_WANT_EXCEPTIONS	BIT(3)	/* in their turn */
#define CS_ETM_WANT_CLOCK	BIT(4)	/* to be right for every range */

#define CS_ETM_NEVER		(~0ULL)

/* One for each source. It may change what it wants in any callback but passed(). */
struct cs_etm_consumer {
	const struct cs_etm_consumer_ops *ops;
	struct cs_etm_position *pos;
	u32 wants;
	u32 branch_flags;	/* the PERF_IP_FLAG bits of the branches it wants; ~0 for all */
	u64 due;		/* and on the range with this count */
};

/* Only destroy() is required. Every consumer sees an element before any sees the next. */
struct cs_etm_consumer_ops {
	/* Ranges @from to @to - 1 of the cursor's batch were passed over. */
	int (*passed)(struct cs_etm_consumer *c, u32 from, u32 to);
	/* The clock has been set for the range that starts at @count. */
	void (*retime)(struct cs_etm_consumer *c, u64 count);
	/* The branch into @range, which has these PERF_IP_FLAG bits; and then @range itself */
	int (*enter)(struct cs_etm_consumer *c, const struct cs_etm_range *range, u32 flags);
	int (*range)(struct cs_etm_consumer *c, const struct cs_etm_range *range, u32 flags);
	/* Before @elem changes the position, and after. After a gap, @last is still valid. */
	int (*before)(struct cs_etm_consumer *c, const struct cs_etm_elem *elem);
	int (*after)(struct cs_etm_consumer *c, const struct cs_etm_elem *elem);
	/* Trace is missing between two streams. */
	void (*lost)(struct cs_etm_consumer *c);
	/* The source has no more. */
	int (*finish)(struct cs_etm_consumer *c);
	void (*destroy)(struct cs_etm_consumer *c);
};

/* A command that wants no samples puts one of these into its struct itrace_synth_opts. */
struct auxtrace_consumer {
	/* What the recording has. An error, which this prints, refuses it. */
	int (*accept)(struct auxtrace_consumer *kind, bool kernel_time, bool timestamps,
		      bool cycles);
	/* Returns NULL for want of memory. The source sets @pos. */
	struct cs_etm_consumer *(*start)(struct auxtrace_consumer *kind);
	/* With @call_stacks, these get the @own of a thread's callers, if it is set. */
	void (*switched)(struct auxtrace_consumer *kind, void *own, bool out, u64 time);
	void (*forget)(struct auxtrace_consumer *kind, void *own);
	/* Keep @pos->stack. Its passed() must call cs_etm_stack__branch() for those ranges. */
	bool call_stacks;
	bool link_addresses;	/* it needs those of vmlinux, which kcore does not give */
	struct cs_etm_counter *counter;	/* if it needs neither the order nor the thread of a run */
};

/* The PERF_IP_FLAG bits of the branch that ended the last range, or of the start of trace */
u32 cs_etm_position__flags(const struct cs_etm_position *pos);

static inline bool cs_etm_flags__match(u32 flags, u32 wanted)
{
	return wanted == ~0U || (flags & wanted);
}

/* The time for a sample */
static inline u64 cs_etm_position__time(const struct cs_etm_position *pos)
{
	return pos->timed ? pos->time : *pos->aux_time;
}

struct cs_etm_call {
	u64 resume;
	const char *exception;	/* its name, if the call is one */
	/* The exception came at @resume, and not by the instruction before */
	bool interrupted;
	bool at_end;		/* an SVC ends its function, so @resume is in the next */
	/*
	 * A consumer's own, about the caller. They are 0 in a new call, and stay while it
	 * is parked.
	 */
	bool whole;
	u32 function;
	u64 since, spent;
};

enum cs_etm_unwinding {
	CS_ETM_RETURNED,
	/* The outermost function returned, to a caller that was not known */
	CS_ETM_REVEALED,
	CS_ETM_SWITCHED,	/* the innermost returned into another coroutine */
	CS_ETM_LOST,		/* nobody knows what became of them */
};

/* The calls of a thread. The function that has N calls outside it is at level N. */
struct cs_etm_callers {
	struct cs_etm_call *calls;	/* the outermost first */
	size_t depth;

	/* The functions from level @kept on have ended since a consumer last reset these. */
	size_t kept;
	enum cs_etm_unwinding how;
	struct cs_etm_call *parked;	/* after a switch, where the old calls are; or NULL */
	size_t nr_parked;
	/* And the call that has returned in the new one, or zeros */
	struct cs_etm_call resumed;
	bool rooted;			/* the new one is known from its outermost function on */
	void *own;			/* the consumer's */
};

/* An address in the caller. A call can be the last instruction of its function. */
static inline u64 cs_etm_call__site(const struct cs_etm_call *call)
{
	return call->resume - (call->interrupted ? 0 : 2);
}

/* NULL between a gap and the next range */
struct cs_etm_callers *cs_etm_position__callers(const struct cs_etm_position *pos);
/* The branch at the end of @from was taken, to @target. */
int cs_etm_stack__branch(struct cs_etm_stack *stack, const struct cs_etm_range *from, u64 target);

#endif /* __PERF_CS_ETM_CONSUMER_H */
