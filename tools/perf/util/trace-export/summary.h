/* SPDX-License-Identifier: GPL-2.0 */
/* What a conversion to profiles writes for each binary, and how the user is told. */
#ifndef __PERF_TRACE_EXPORT_SUMMARY_H
#define __PERF_TRACE_EXPORT_SUMMARY_H

#include "trace-export/edges.h"

enum auxtrace_file {
	AUXTRACE_LCOV,
	AUXTRACE_FOLDED,
	AUXTRACE_CALLS,
	AUXTRACE_TIMELINE,
	AUXTRACE_PPROF,
	AUXTRACE_CSV,
	AUXTRACE_HOTSPOTS,
	AUXTRACE_NR_FILES,
};

/* Those that were not asked for are NULL. */
struct auxtrace_targets {
	const char *dirs[AUXTRACE_EDGES_NR];
	const char *files[AUXTRACE_NR_FILES];
	const char *gcov;	/* a folder too */
	bool with_build_id, contexts, file_offsets, branch_coverage;
};

struct auxtrace_summary_row {
	struct auxtrace_binary *binary;
	bool written[AUXTRACE_EDGES_NR];
	bool covered;
	bool for_clang;		/* it is a module, and has a profile that clang reads */
	int gcc;		/* the version that it has a profile for, or 0 */
};

struct auxtrace_summary {
	const struct auxtrace_profile *profile;
	const struct auxtrace_targets *targets;
	/* The binaries that ran and are wanted, the busiest first */
	struct auxtrace_summary_row *rows;
	size_t nr_rows;
	u64 total;
	bool said_next;
	bool lacks_sources;	/* genhtml cannot run here */
};

/* The caller frees it. */
char *auxtrace_targets__path(const struct auxtrace_targets *targets,
			     enum auxtrace_edges_format format,
			     const struct auxtrace_binary *binary);
/* The same, for the profile of a module that clang reads, and for that of gcc */
char *auxtrace_targets__clang_path(const struct auxtrace_targets *targets,
				   const struct auxtrace_binary *binary);
char *auxtrace_targets__gcov_path(const struct auxtrace_targets *targets,
				  const struct auxtrace_binary *binary);

int auxtrace_summary__init(struct auxtrace_summary *summary, const struct auxtrace_profile *profile,
			   const struct auxtrace_targets *targets);
void auxtrace_summary__exit(struct auxtrace_summary *summary);

/* Both go to stderr. Without @committed, the files were thrown away. */
void auxtrace_summary__print_table(const struct auxtrace_summary *summary, bool committed);
void auxtrace_summary__print_next(struct auxtrace_summary *summary);

#endif /* __PERF_TRACE_EXPORT_SUMMARY_H */
