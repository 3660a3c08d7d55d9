/* SPDX-License-Identifier: GPL-2.0 */
/* The tree of call sites, and the two outputs that are made from it. */
#ifndef __PERF_TRACE_EXPORT_SITES_H
#define __PERF_TRACE_EXPORT_SITES_H

#include <stdio.h>

#include "trace-export/stacks.h"

/*
 * The words of a node of @stacks->sites, and what its weight counts:
 *
 *	A call:   its place; the number of its function
 *	A range:  its first place, with AUXTRACE_SITE_RANGE; that number, and its size above that.
 *		  Instructions
 *	A way through the range above it:  the place of the branch into it, or 0, with
 *		  AUXTRACE_SITE_WAY; the enum cs_etm_branch that it ends in, if taken. Runs
 */
#define AUXTRACE_SITE_RANGE	(1ULL << 63)
#define AUXTRACE_SITE_WAY	(1ULL << 62)

static inline u64 auxtrace_site__first(const struct auxtrace_count *node)
{
	return node->key[1] & ~(AUXTRACE_SITE_RANGE | AUXTRACE_SITE_WAY);
}

static inline u32 auxtrace_site__size(const struct auxtrace_count *range)
{
	return range->key[2] >> 32;
}

/* A profile for pprof and for Go, with weights of this @type and @unit */
int auxtrace_pprof__write(struct auxtrace_stacks *stacks, const char *type, const char *unit,
			  FILE *out);
/* The ranges of @binary with their callers, for llvm-profgen --perfscript */
void auxtrace_contexts__write(const struct auxtrace_tree *sites,
			      const struct auxtrace_binary *binary, FILE *out);

#endif /* __PERF_TRACE_EXPORT_SITES_H */
