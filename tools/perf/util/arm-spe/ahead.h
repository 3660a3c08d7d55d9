/* SPDX-License-Identifier: GPL-2.0 */
/* Have a worker decode the next records of a ring, while the main thread delivers the last. */
#ifndef __PERF_ARM_SPE_AHEAD_H
#define __PERF_ARM_SPE_AHEAD_H

struct arm_spe_decoder;

/* The caller sets the first, and the rest is zero. */
struct arm_spe_ahead {
	struct auxtrace_pool *pool;	/* or NULL */

	/* private: */
	struct arm_spe_batch *ready, *busy;
	unsigned int taken;		/* of @ready */
};

/* As arm_spe_decode(), but of @decoder only the record, its offset and the damage are current. */
int arm_spe_ahead__decode(struct arm_spe_ahead *ahead, struct arm_spe_decoder *decoder);
void arm_spe_ahead__exit(struct arm_spe_ahead *ahead);

#endif /* __PERF_ARM_SPE_AHEAD_H */
