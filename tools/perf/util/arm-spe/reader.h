/* SPDX-License-Identifier: GPL-2.0 */
/* The callbacks through which a session hands SPE trace over. */
#ifndef __PERF_ARM_SPE_READER_H
#define __PERF_ARM_SPE_READER_H

#include "arm-spe/merge.h"
#include "auxtrace.h"

struct arm_spe_reader_ops {
	struct arm_spe_merge_ops merge;
	/* With -D, this gets each buffer, and nothing is decoded. */
	void (*dump)(void *data, int cpu, unsigned char *buf, size_t size);
	/* Called after the last record */
	void (*finish)(void *data);
};

struct arm_spe_reader {
	struct auxtrace auxtrace;
	struct arm_spe_merge merge;
	const struct arm_spe_reader_ops *ops;
	void *data;
};

/*
 * The caller sets free and evsel_is_auxtrace of @reader->auxtrace, and calls
 * arm_spe_merge__exit() even if this fails.
 */
int arm_spe_reader__init(struct arm_spe_reader *reader, struct perf_session *session,
			 struct perf_tsc_conversion *clock, bool timeless,
			 const struct arm_spe_reader_ops *ops, void *data);

#endif /* __PERF_ARM_SPE_READER_H */
