/* SPDX-License-Identifier: GPL-2.0 */
/* How often each line and function of the source ran, as a trace file for genhtml. */
#ifndef __PERF_TRACE_EXPORT_LCOV_H
#define __PERF_TRACE_EXPORT_LCOV_H

#include <linux/types.h>
#include <stdio.h>

#include "trace-export/counts.h"

struct auxtrace_binary;
struct auxtrace_profile;
struct strlist;

struct auxtrace_lcov {
	/* By binary and address: how often the instructions from there on ran */
	struct auxtrace_counts steps;
	/* By binary, target and source: the branches that are no calls */
	struct auxtrace_counts jumps;

	/* Names are held once, so that keys can point to them. Counts are 1 more than they say. */
	struct strlist *names;
	struct auxtrace_counts lines;		/* by file and line */
	struct auxtrace_counts functions;	/* by file, line and name */
};

/* Exit it even if this fails. */
int auxtrace_lcov__init(struct auxtrace_lcov *lcov, const struct auxtrace_profile *profile);
void auxtrace_lcov__exit(struct auxtrace_lcov *lcov);

/* The most that any instruction from address @start up to @end ran */
u64 auxtrace_lcov__runs(const struct auxtrace_lcov *lcov, const struct auxtrace_binary *binary,
			u64 start, u64 end);
/* How often a branch from @start up to @end jumped to @target */
u64 auxtrace_lcov__jumps(const struct auxtrace_lcov *lcov, const struct auxtrace_binary *binary,
			 u64 start, u64 end, u64 target);

/* The one copy of @name, or NULL for want of memory */
const char *auxtrace_lcov__name(struct auxtrace_lcov *lcov, const char *name, const char *banned);
/* These add up what the copies of a line or function did. Names are those copies. */
int auxtrace_lcov__add_line(struct auxtrace_lcov *lcov, const char *file, u32 line, u64 count);
int auxtrace_lcov__add_function(struct auxtrace_lcov *lcov, const char *file, u32 line,
				const char *name, u64 count);

/* Add all that the DWARF of @binary describes. Returns 0 if that is nothing, and else 1. */
#ifdef HAVE_LIBDW_SUPPORT
#define AUXTRACE_HAVE_LCOV	true
int auxtrace_lcov__add_binary(struct auxtrace_lcov *lcov, const struct auxtrace_binary *binary);
#else
#define AUXTRACE_HAVE_LCOV	false
#define auxtrace_lcov__add_binary(lcov, binary)	0
#endif

/* Nothing can be added after this. */
void auxtrace_lcov__write(struct auxtrace_lcov *lcov, FILE *out);

#endif /* __PERF_TRACE_EXPORT_LCOV_H */
