/* SPDX-License-Identifier: GPL-2.0 */
/* How often each instruction and each branch ran, by the addresses of its binary. */
#ifndef __PERF_TRACE_EXPORT_RAN_H
#define __PERF_TRACE_EXPORT_RAN_H

#include "trace-export/counts.h"

struct auxtrace_binary;
struct auxtrace_profile;

struct auxtrace_ran {
	/* By binary and address: how often the instructions from there on ran */
	struct auxtrace_counts steps;
	/*
	 * By binary, target and source: the branches within a binary that are no calls; and
	 * the calls
	 */
	struct auxtrace_counts jumps, calls;
	/* By binary and source: the taken branches, wherever they went */
	struct auxtrace_counts taken;
};

/* Exit it even if this fails. */
int auxtrace_ran__init(struct auxtrace_ran *ran, const struct auxtrace_profile *profile);
void auxtrace_ran__exit(struct auxtrace_ran *ran);

/* The most that any instruction from address @start up to @end ran */
u64 auxtrace_ran__most(const struct auxtrace_ran *ran, const struct auxtrace_binary *binary,
		       u64 start, u64 end);
/* How often a branch from @start up to @end jumped to @target */
u64 auxtrace_ran__jumps(const struct auxtrace_ran *ran, const struct auxtrace_binary *binary,
			u64 start, u64 end, u64 target);

#endif /* __PERF_TRACE_EXPORT_RAN_H */
