/* SPDX-License-Identifier: GPL-2.0 */
/* Give each SPE record its place in a binary, and pass it to the outputs that are wanted. */
#ifndef __PERF_TRACE_EXPORT_SPE_H
#define __PERF_TRACE_EXPORT_SPE_H

#include "arm-spe/consumer.h"
#include "trace-export/functions.h"

#define AUXTRACE_SPE_REGIONS	256

struct auxtrace_profile;

/* An instruction that was sampled */
struct auxtrace_spe_site {
	u64 place;
	u64 address;		/* as objdump has it; without the file, an offset or the PC */
	struct auxtrace_binary *binary;
	struct auxtrace_function *function;	/* NULL if it has no name */
	u32 scope;
	u32 index;		/* sites are numbered from 0 */
	/*
	 * For compilers, once @read: its instruction, or 0; and the size up to the end of
	 * the next branch
	 */
	bool read;
	u32 insn, size;
};

/* The caller sets the first three, and the rest is zero. */
struct auxtrace_spe {
	struct auxtrace_csv *csv;		/* NULL if it is not wanted, */
	struct auxtrace_hotspots *hotspots;	/* and so is this */
	const char *refusal;			/* why SPE cannot give what is wanted, or NULL */

	struct arm_spe_consumer consumer;
	struct auxtrace_profile *profile;
	struct auxtrace_spe_site *sites;
	size_t nr_sites, sites_size;

	/* private: */
	struct auxtrace_counts by_place;
	u64 old_midr;		/* of a recording whose metadata has none */
	/* Addresses of one process that lie in a row in one file, while the epoch lasts */
	struct auxtrace_spe_region {
		u64 start, size, to_place;
		pid_t pid;
		u32 epoch;
	} regions[AUXTRACE_SPE_REGIONS];
};

int auxtrace_spe__init(struct auxtrace_spe *spe, struct auxtrace_profile *profile);
void auxtrace_spe__exit(struct auxtrace_spe *spe);
/* The profile has a new session. */
void auxtrace_spe__start(struct auxtrace_spe *spe);

#endif /* __PERF_TRACE_EXPORT_SPE_H */
