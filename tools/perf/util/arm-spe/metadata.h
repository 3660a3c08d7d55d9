/* SPDX-License-Identifier: GPL-2.0 */
/* What PERF_RECORD_AUXTRACE_INFO says about the cores that wrote SPE records. */
#ifndef __PERF_ARM_SPE_METADATA_H
#define __PERF_ARM_SPE_METADATA_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

struct arm_spe_cpu {
	int cpu;
	u64 midr;
	u64 event_filter;	/* the events that the core implements; 0 if not recorded */
};

struct arm_spe_metadata {
	int version;
	u32 pmu_type;
	bool homogeneous;
	size_t nr_cpus;		/* none in version 1 */
	struct arm_spe_cpu *cpus;
};

/* Says what is wrong with the @nr words at @priv, and then leaves nothing to free. */
int arm_spe_metadata__parse(struct arm_spe_metadata *metadata, const __u64 *priv, size_t nr);
void arm_spe_metadata__exit(struct arm_spe_metadata *metadata);

/* @priv has been parsed into @metadata. */
void arm_spe_metadata__fprintf(const struct arm_spe_metadata *metadata, const __u64 *priv,
			       FILE *fp);

/* NULL if unknown. A @cpu of -1 is known only when all are alike. */
const struct arm_spe_cpu *arm_spe_metadata__cpu(const struct arm_spe_metadata *metadata, int cpu);

#endif /* __PERF_ARM_SPE_METADATA_H */
