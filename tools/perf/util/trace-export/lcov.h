/* SPDX-License-Identifier: GPL-2.0 */
/* How often each line, function and branch of the source ran, as a trace file for genhtml. */
#ifndef __PERF_TRACE_EXPORT_LCOV_H
#define __PERF_TRACE_EXPORT_LCOV_H

#include <stdio.h>

#include "trace-export/ran.h"

struct auxtrace_prefixes {
	const char **all;	/* each is OLD=NEW */
	size_t nr, size;
};

/* The caller sets the first three, and the rest is zero. */
struct auxtrace_lcov {
	const struct auxtrace_ran *ran;
	const struct auxtrace_prefixes *prefixes;
	bool wants_branches;

	/* Names are held once, so that keys can point to them. Counts are 1 more than they say. */
	struct strlist *names;
	struct auxtrace_counts lines;		/* by file and line */
	struct auxtrace_counts functions;	/* by file, line and name */
	/* By file, line and way; a branch's two are in a row */
	struct auxtrace_counts branches;
	struct auxtrace_counts units;		/* the files that were compiled */

	/* Once it is written */
	bool has_sources;	/* some file that was compiled is here */
	size_t nr_missing;	/* of the files with lines */
	const char *missing;	/* one of those */
};

/* Exit it even if this fails. */
int auxtrace_lcov__init(struct auxtrace_lcov *lcov);
void auxtrace_lcov__exit(struct auxtrace_lcov *lcov);

/* These add up what the copies of a line or function did. Names are those in @names. */
int auxtrace_lcov__add_line(struct auxtrace_lcov *lcov, const char *file, u32 line, u64 count);
int auxtrace_lcov__add_function(struct auxtrace_lcov *lcov, const char *file, u32 line,
				const char *name, u64 count);
int auxtrace_lcov__add_branch(struct auxtrace_lcov *lcov, const char *file, u32 line, u64 taken,
			      u64 untaken);

/* Add all that the DWARF of @binary describes. Returns 0 if that is nothing, and else 1. */
#ifdef HAVE_LIBDW_SUPPORT
#define AUXTRACE_HAVE_DWARF	true
int auxtrace_lcov__add_binary(struct auxtrace_lcov *lcov, const struct auxtrace_binary *binary);
#else
#define AUXTRACE_HAVE_DWARF	false
#define auxtrace_lcov__add_binary(lcov, binary)	0
#endif

/* Nothing can be added after this. */
int auxtrace_lcov__write(struct auxtrace_lcov *lcov, FILE *out);

#endif /* __PERF_TRACE_EXPORT_LCOV_H */
