/* SPDX-License-Identifier: GPL-2.0 */
/* Write SPE records as a core would. This shares nothing with the decoder. */
#ifndef __PERF_TESTS_ARM_SPE_ENCODER_H
#define __PERF_TESTS_ARM_SPE_ENCODER_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define ARM_SPE_ENCODED_MAX	192

enum arm_spe_class { ARM_SPE_CLASS_OTHER, ARM_SPE_CLASS_LDST, ARM_SPE_CLASS_BRANCH };

/* A sampled operation. An address, context or timestamp of 0 has no packet. */
struct arm_spe_operation {
	u64 pc, target, prev_target;	/* as the program sees them */
	u64 va, pa;
	u8 tag;				/* the top byte of the pointer to @va */
	enum arm_spe_class class;
	u8 subclass;
	u64 events;
	u16 total, issue, xlat;
	u16 source;			/* of a load */
	u32 context;
	u64 timestamp;
};

/* What the architecture leaves to a core */
struct arm_spe_style {
	bool pc_last;		/* as Arm's models do; cores put it first */
	bool extended;		/* two-byte headers for addresses and counters */
	bool el1;		/* the kernel's level; else EL2 */
	unsigned int size;	/* pad records to this */
	const u8 *extra;	/* packets to put into each record */
	size_t extra_size;
};

struct arm_spe_encoded {
	u8 bytes[ARM_SPE_ENCODED_MAX];
	size_t size;
	u8 headers[16];		/* where their last bytes are, but for padding and @extra */
	size_t nr_headers;
};

void arm_spe_encode(const struct arm_spe_operation *op, const struct arm_spe_style *style,
		    struct arm_spe_encoded *out);

/* The same numbers on every host */
u32 arm_spe_random(u64 *seed);

/*
 * Invent all but the context and the timestamp. Only with @all_features does
 * it go beyond the first version of SPE and user space.
 */
void arm_spe_random_operation(struct arm_spe_operation *op, u64 *seed, bool all_features);

#endif /* __PERF_TESTS_ARM_SPE_ENCODER_H */
