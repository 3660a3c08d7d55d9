/* SPDX-License-Identifier: GPL-2.0 */
/* Deliver the SPE records of a recording in order with its other events, and report losses. */
#ifndef __PERF_ARM_SPE_MERGE_H
#define __PERF_ARM_SPE_MERGE_H

#include <linux/types.h>
#include <stdbool.h>
#include <sys/types.h>

#include "arm-spe/consumer.h"
#include "arm-spe/stream.h"
#include "auxtrace.h"

#define ARM_SPE_MERGE_PIDS	256

struct intlist;

struct arm_spe_merge_ops {
	int (*record)(void *data, const struct arm_spe_record *record,
		      const struct arm_spe_origin *origin);
	void (*free_priv)(void *priv);
};

struct arm_spe_merge {
	struct auxtrace_pipeline pipeline;
	struct arm_spe_consumer *consumer;	/* if set, it gets the records */
	bool losses_only;	/* the caller may set this, if it wants no record */
	/* What the records had among them */
	u64 nr_records;
	u32 ops_seen;

	/* private: */
	struct perf_session *session;
	const struct arm_spe_merge_ops *ops;
	void *data;
	struct perf_tsc_conversion *clock;
	bool timeless, other_clock, context_seen, foreign_seen, unstamped_seen;
	struct auxtrace_pool *pool;	/* or NULL */
	struct intlist *streams;	/* by CPU, or by thread */
	/* Processes by thread, which hold until an event changes threads or mappings */
	struct {
		pid_t tid, pid;
		u32 generation;
		bool named;	/* by an event */
	} pids[ARM_SPE_MERGE_PIDS];
	u32 generation;
};

/* arm_spe_merge__exit() is due even if this fails. */
int arm_spe_merge__init(struct arm_spe_merge *merge, struct perf_session *session,
			struct perf_tsc_conversion *clock, bool timeless,
			const struct arm_spe_merge_ops *ops, void *data);
void arm_spe_merge__exit(struct arm_spe_merge *merge);

/* For the callbacks of struct auxtrace. */
int arm_spe_merge__event(struct arm_spe_merge *merge, union perf_event *event,
			 struct perf_sample *sample);
int arm_spe_merge__auxtrace(struct arm_spe_merge *merge, const struct perf_record_auxtrace *event);
int arm_spe_merge__flush(struct arm_spe_merge *merge);

#endif /* __PERF_ARM_SPE_MERGE_H */
