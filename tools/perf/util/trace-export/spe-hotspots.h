/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A report of the lines and the data whose loads take longest, and of the branches that are
 * mispredicted.
 */
#ifndef __PERF_TRACE_EXPORT_SPE_HOTSPOTS_H
#define __PERF_TRACE_EXPORT_SPE_HOTSPOTS_H

#include <stdio.h>

#include "trace-export/spe.h"
#include "trace-export/variables.h"

/* Rows by a key of three words */
struct auxtrace_ranking {
	struct auxtrace_counts keys;	/* to a row's number, from 1 */
	struct auxtrace_hot {
		u64 samples;
		u64 cost;		/* cycles of latency, or mispredictions */
		u64 levels[ARM_SPE_NR_LEVELS], tlb_misses;
		const char *name;	/* of a cache line: what it is in */
	} *rows;
	size_t size;
};

/* It starts all zero. */
struct auxtrace_hotspots {
	struct auxtrace_variables variables;
	struct auxtrace_ranking loads, branches;	/* by site */
	struct auxtrace_ranking data;			/* by name, binary and address */
	struct auxtrace_ranking cache_lines;		/* by process and address */
};

int auxtrace_hotspots__init(struct auxtrace_hotspots *hotspots);
void auxtrace_hotspots__exit(struct auxtrace_hotspots *hotspots);
int auxtrace_hotspots__add(struct auxtrace_hotspots *hotspots,
			   const struct arm_spe_record *record, const struct arm_spe_origin *origin,
			   const struct auxtrace_spe_site *site, u64 midr);
int auxtrace_hotspots__write(const struct auxtrace_spe *spe, FILE *out);

#endif /* __PERF_TRACE_EXPORT_SPE_HOTSPOTS_H */
