/* SPDX-License-Identifier: GPL-2.0 */
/* What takes SPE records in place of samples, which lack much of a record. */
#ifndef __PERF_ARM_SPE_CONSUMER_H
#define __PERF_ARM_SPE_CONSUMER_H

#include <linux/bitops.h>
#include <linux/types.h>
#include <stdbool.h>
#include <sys/types.h>

#include "arm-spe-decoder/arm-spe-decoder.h"

/* Where and when a record was written */
struct arm_spe_origin {
	u64 time;
	int cpu;
	pid_t pid, tid;
	u32 epoch;		/* it changes when threads or mappings may have */
	void **priv;		/* the caller's, one for each ring; NULL at first */
};

/* A command puts one of these into its struct itrace_synth_opts. */
struct arm_spe_consumer {
	int (*record)(struct arm_spe_consumer *consumer, const struct arm_spe_record *record,
		      const struct arm_spe_origin *origin);
	const struct arm_spe_metadata *metadata;	/* set before the first record */
};

/* Where a load found its data */
enum arm_spe_level {
	ARM_SPE_LEVEL_UNKNOWN,
	ARM_SPE_LEVEL_L1,
	ARM_SPE_LEVEL_L2,
	ARM_SPE_LEVEL_PEER,	/* the cache of another core */
	ARM_SPE_LEVEL_SYSTEM,
	ARM_SPE_LEVEL_DRAM,
	ARM_SPE_LEVEL_REMOTE,
	ARM_SPE_NR_LEVELS,
};

struct arm_spe_source {
	const char *name;
	enum arm_spe_level level;
};

/* The data source of a record that has one; NULL if the core's numbers are not known */
const struct arm_spe_source *arm_spe_record__source(const struct arm_spe_record *record, u64 midr);
/* By its data source, or else by its events */
enum arm_spe_level arm_spe_record__level(const struct arm_spe_record *record, u64 midr);
/* 0 if it is not known */
u64 arm_spe_consumer__midr(const struct arm_spe_consumer *consumer, int cpu);

/* An operation on a path that was mispredicted is sampled too. */
static inline bool arm_spe_record__retired(const struct arm_spe_record *record)
{
	return !(record->has & ARM_SPE_HAS_EVENTS) || (record->type & BIT(EV_RETIRED));
}

#endif /* __PERF_ARM_SPE_CONSUMER_H */
