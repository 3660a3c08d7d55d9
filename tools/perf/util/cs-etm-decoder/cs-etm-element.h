/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What both decoders produce: ranges of executed instructions, and between
 * them a few elements for everything else. They travel in batches, and where
 * one batch ends and the next begins has no meaning.
 */
#ifndef __PERF_CS_ETM_ELEMENT_H
#define __PERF_CS_ETM_ELEMENT_H

#include <linux/types.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

#include "auxtrace/loss.h"
#include "trace-code/space.h"

/* Code that runs further than this without a branch is taken for data. */
#define CS_ETM_MAX_RANGE_BYTES	(1 << 20)

/* A full batch of the longest ranges must not overflow cs_etm_range.count. */
#define CS_ETM_BATCH_RANGES	4096
#define CS_ETM_BATCH_ELEMS	512

/* What the last instruction of a range is */
enum cs_etm_branch {
	CS_ETM_BR_NONE,
	CS_ETM_BR_JUMP,
	CS_ETM_BR_COND,
	/* These can change the call stack. */
	CS_ETM_BR_CALL,
	CS_ETM_BR_IND_CALL,
	CS_ETM_BR_IND_JUMP,
	CS_ETM_BR_RETURN,
	CS_ETM_BR_ERET,
};

enum cs_etm_insn_set {
	CS_ETM_A64,
	CS_ETM_A32,
	CS_ETM_T32,
};

struct cs_etm_range_info {
	u32 size:24;		/* in bytes */
	u32 branch:3;		/* enum cs_etm_branch */
	u32 taken:1;		/* only ever set for a branch */
	u32 insn_set:2;		/* enum cs_etm_insn_set */
	u32 narrow:1;		/* the last instruction has 16 bits */
	u32 counted:1;		/* it only shows the last branch that a counter is given */
};

struct cs_etm_range {
	u64 start;
	u32 count;		/* instructions in the batch, up to the end of this range */
	struct cs_etm_range_info info;
};

enum cs_etm_elem_type {
	CS_ETM_ELEM_TIME,	/* @time */
	CS_ETM_ELEM_CYCLES,	/* @cycles since the last such element */
	CS_ETM_ELEM_TASK,	/* @task */
	CS_ETM_ELEM_EXCEPTION,	/* @exception; @code is an enum cs_etm_exception */
	CS_ETM_ELEM_ERET,	/* the last range ended in an exception return */
	CS_ETM_ELEM_GAP,		/* @code is an enum cs_etm_gap; @next_pc is 0 if unknown */
	CS_ETM_ELEM_LOSS,	/* @loss; @code is an enum auxtrace_loss_cause */
};

enum cs_etm_exception {
	CS_ETM_EXC_UNKNOWN,
	CS_ETM_EXC_CALL,	/* by SVC, HVC or SMC */
	CS_ETM_EXC_SYSCALL,	/* known to be by SVC */
	CS_ETM_EXC_SYNC,
	CS_ETM_EXC_ASYNC,
};

#define CS_ETM_NR_EXCEPTIONS	32

struct cs_etm_exception_type {
	enum cs_etm_exception kind;
	const char *name;
};

/* Why the next range does not follow from the last */
enum cs_etm_gap {
	CS_ETM_GAP_OFF,		/* tracing was off */
	CS_ETM_GAP_CODE,	/* this thread ran code that cannot be followed */
	CS_ETM_GAP_TRACE,	/* trace is missing, and anything may have run */
};

struct cs_etm_elem {
	u16 at;			/* the index of the range that comes after it */
	u8 type;
	u8 code;
	u32 count;		/* instructions in the batch before it */
	union {
		u64 time;
		u64 cycles;
		u64 next_pc;
		struct code_task task;
		struct {
			u64 resume;	/* the preferred return address, or 0 */
			const char *name;
			u32 number;
		} exception;
		struct cs_etm_loss {
			u64 ip, bytes;
			const char *file, *text;
		} loss;
	};
};

struct cs_etm_batch {
	struct cs_etm_batch *next;
	u32 nr_ranges, nr_elems;
	struct cs_etm_elem elems[CS_ETM_BATCH_ELEMS];
	struct cs_etm_range ranges[CS_ETM_BATCH_RANGES];
};

/* Where batches come from and go back to. Any thread may use it. */
struct cs_etm_batches {
	pthread_mutex_t lock;
	struct cs_etm_batch *spare;
	unsigned int nr_used;
};

/* A list of batches that grows as it is written to */
struct cs_etm_output {
	struct cs_etm_batches *store;
	struct cs_etm_batch *head, *tail;
	unsigned int nr;
	bool failed;		/* for want of memory; some of it is then missing */
};

static inline u64 cs_etm_range__end(const struct cs_etm_range *range)
{
	return range->start + range->info.size;
}

static inline u64 cs_etm_range__last(const struct cs_etm_range *range)
{
	return cs_etm_range__end(range) - (range->info.narrow ? 2 : 4);
}

static inline bool cs_etm_range__may_change_calls(const struct cs_etm_range *range)
{
	return range->info.taken & (range->info.branch >= CS_ETM_BR_CALL);
}

/* The number of instructions before range @index */
static inline u32 cs_etm_batch__count(const struct cs_etm_batch *batch, u32 index)
{
	return index ? batch->ranges[index - 1].count : 0;
}

static inline u32 cs_etm_batch__insns(const struct cs_etm_batch *batch, u32 from, u32 to)
{
	return cs_etm_batch__count(batch, to) - cs_etm_batch__count(batch, from);
}

void cs_etm_batches__init(struct cs_etm_batches *store);
void cs_etm_batches__exit(struct cs_etm_batches *store);
unsigned int cs_etm_batches__used(struct cs_etm_batches *store);
/* Give back @batch and all that follow it. */
void cs_etm_batches__put(struct cs_etm_batches *store, struct cs_etm_batch *batch);

int cs_etm_output__init(struct cs_etm_output *out, struct cs_etm_batches *store);
/* Forget what was written. */
void cs_etm_output__clear(struct cs_etm_output *out);
/* Start a new batch. */
struct cs_etm_batch *cs_etm_output__grow(struct cs_etm_output *out);

void cs_etm_output__range(struct cs_etm_output *out, u64 start, u32 nr_insns,
			  struct cs_etm_range_info info);
void cs_etm_output__loss(struct cs_etm_output *out, enum auxtrace_loss_cause cause,
			 struct cs_etm_loss loss);
/* @number is as the unit gave it: an ETMv3 or PTM one if @v3. */
const struct cs_etm_exception_type *cs_etm_exception__type(bool v3, u32 number);
void cs_etm_output__exception(struct cs_etm_output *out, bool v3, u32 number, u64 resume);

/* The caller fills in the member that goes with @type. */
static inline struct cs_etm_elem *
cs_etm_output__elem(struct cs_etm_output *out, enum cs_etm_elem_type type, u8 code)
{
	struct cs_etm_batch *batch = out->tail;
	struct cs_etm_elem *elem;

	if (batch->nr_elems == CS_ETM_BATCH_ELEMS)
		batch = cs_etm_output__grow(out);
	elem = &batch->elems[batch->nr_elems++];
	elem->at = batch->nr_ranges;
	elem->count = cs_etm_batch__count(batch, batch->nr_ranges);
	elem->type = type;
	elem->code = code;
	return elem;
}

static inline void cs_etm_output__gap(struct cs_etm_output *out, enum cs_etm_gap gap, u64 next_pc)
{
	cs_etm_output__elem(out, CS_ETM_ELEM_GAP, gap)->next_pc = next_pc;
}

#endif /* __PERF_CS_ETM_ELEMENT_H */
