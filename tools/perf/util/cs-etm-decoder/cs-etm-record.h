/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What both decoders produce: ranges of executed instructions, and between
 * them a few records for everything else. They travel in batches, and where
 * one batch ends and the next begins has no meaning.
 */
#ifndef __PERF_CS_ETM_RECORD_H
#define __PERF_CS_ETM_RECORD_H

#include <linux/types.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

#include "../auxtrace-loss.h"

/* Code that runs further than this without a branch is taken for data. */
#define CS_ETM_MAX_RANGE_BYTES	(1 << 20)

/* A full batch of the longest ranges must not overflow cs_etm_range.count. */
#define CS_ETM_BATCH_RANGES	4096
#define CS_ETM_BATCH_RECORDS	512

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
};

struct cs_etm_range {
	u64 start;
	u32 count;		/* instructions in the batch, up to the end of this range */
	struct cs_etm_range_info info;
};

/* States are compared with memcmp(), so padding must fail the build. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
/* An address space over a stretch of time; see cs-etm-space.h. */
struct cs_etm_view {
	u32 oldest, newest;
};

/* Whose instructions follow */
struct cs_etm_scope {
	pid_t pid, tid;
	struct cs_etm_view user, kernel;
	u32 needs;		/* the last side-band event that all this rests on */
	u16 guest;
	u16 unsure;		/* one of several threads; @tid is -1, and @pid may be */
};
#pragma GCC diagnostic pop

enum cs_etm_record_type {
	CS_ETM_REC_TIME,	/* @time */
	CS_ETM_REC_CYCLES,	/* @cycles since the last such record */
	CS_ETM_REC_SCOPE,	/* @scope; @code is set if a context packet brought it */
	CS_ETM_REC_EXCEPTION,	/* @exception; @code is an enum cs_etm_exception */
	CS_ETM_REC_ERET,	/* the last range ended in an exception return */
	CS_ETM_REC_GAP,		/* @code is an enum cs_etm_gap; @next_pc is 0 if not known */
	CS_ETM_REC_LOSS,	/* @loss; @code is an enum auxtrace_loss_cause */
};

enum cs_etm_exception {
	CS_ETM_EXC_UNKNOWN,
	CS_ETM_EXC_CALL,	/* by SVC, HVC or SMC */
	CS_ETM_EXC_SYSCALL,	/* known to be by SVC */
	CS_ETM_EXC_SYNC,
	CS_ETM_EXC_ASYNC,
};

/* Why the next range does not follow from the last */
enum cs_etm_gap {
	CS_ETM_GAP_OFF,		/* tracing was off */
	CS_ETM_GAP_CODE,	/* this thread ran code that cannot be followed */
	CS_ETM_GAP_TRACE,	/* trace is missing, and anything may have run */
};

struct cs_etm_record {
	u16 at;			/* the index of the range that comes after it */
	u8 type;
	u8 code;
	u32 count;		/* instructions in the batch before it */
	union {
		u64 time;
		u64 cycles;
		u64 next_pc;
		struct cs_etm_scope scope;
		struct {
			u64 resume;	/* the preferred return address, or 0 */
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
	u32 nr_ranges, nr_records;
	struct cs_etm_record records[CS_ETM_BATCH_RECORDS];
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

/* The number of instructions before range @index */
static inline u32 cs_etm_batch__count(const struct cs_etm_batch *batch, u32 index)
{
	return index ? batch->ranges[index - 1].count : 0;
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
void cs_etm_output__exception(struct cs_etm_output *out, bool v3, u32 number, u64 resume);

/* The caller fills in the member that goes with @type. */
static inline struct cs_etm_record *
cs_etm_output__record(struct cs_etm_output *out, enum cs_etm_record_type type, u8 code)
{
	struct cs_etm_batch *batch = out->tail;
	struct cs_etm_record *record;

	if (batch->nr_records == CS_ETM_BATCH_RECORDS)
		batch = cs_etm_output__grow(out);
	record = &batch->records[batch->nr_records++];
	record->at = batch->nr_ranges;
	record->count = cs_etm_batch__count(batch, batch->nr_ranges);
	record->type = type;
	record->code = code;
	return record;
}

static inline void cs_etm_output__gap(struct cs_etm_output *out, enum cs_etm_gap gap, u64 next_pc)
{
	cs_etm_output__record(out, CS_ETM_REC_GAP, gap)->next_pc = next_pc;
}

#endif /* __PERF_CS_ETM_RECORD_H */
