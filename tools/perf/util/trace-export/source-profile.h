/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The counts of a binary as a compiler wants them. A function has a count for each spot:
 * a line, by its distance from the function's first, and a discriminator. A function
 * that is inlined at a spot nests there, and is counted alike.
 */
#ifndef __PERF_TRACE_EXPORT_SOURCE_PROFILE_H
#define __PERF_TRACE_EXPORT_SOURCE_PROFILE_H

#include <stdio.h>

#include "trace-export/ran.h"
#include "trace-export/source-map.h"

struct auxtrace_source_profile {
	struct auxtrace_source_map map;
	int gcc;		/* the major version that will read it, or 0 for clang */

	/*
	 * A function, or what is inlined of one at one spot of another. Number 0 is above
	 * them all.
	 */
	struct auxtrace_instance {
		const char *name;
		u32 parent;
		u64 entries, total;
	} *instances;
	size_t nr, size;
	/* These are sorted. A spot has the line in its upper half. Names are in their order. */
	/* By parent, spot and name, to an instance that ran */
	struct auxtrace_counts children;
	struct auxtrace_counts lines;		/* by instance and spot; 1 more than it ran */
	struct auxtrace_counts targets;		/* by instance, spot and the name that is called */
	const char **names;			/* by the number in those keys */
	size_t nr_names;
};

/*
 * The caller has read @map and set @gcc. Returns 0 if no code with DWARF ran, and else 1.
 * Exit it even if this fails.
 */
int auxtrace_source_profile__count(struct auxtrace_source_profile *profile,
				   const struct auxtrace_ran *ran,
				   const struct auxtrace_binary *binary);
void auxtrace_source_profile__exit(struct auxtrace_source_profile *profile);

void auxtrace_source_profile__write_llvm(const struct auxtrace_source_profile *profile, FILE *out);
int auxtrace_source_profile__write_gcov(const struct auxtrace_source_profile *profile, FILE *out);

#define auxtrace_counts__for_each_of(counts, first, entry)			\
	for (entry = auxtrace_counts__from(counts, first, 0);			\
	     entry < (counts)->entries + (counts)->nr && entry->key[0] == (first); entry++)

#endif /* __PERF_TRACE_EXPORT_SOURCE_PROFILE_H */
