/* SPDX-License-Identifier: GPL-2.0 */
/* The table of how often each function was called, and how long that took. */
#ifndef __PERF_TRACE_EXPORT_CALLS_H
#define __PERF_TRACE_EXPORT_CALLS_H

#include <linux/bitops.h>
#include <stdio.h>

#include "trace-export/stacks.h"

/* A duration keeps so many of its bits, which bounds the memory for a function. */
#define AUXTRACE_DURATION_BITS	10

static inline int auxtrace_calls__add(struct auxtrace_counts *durations,
				      struct auxtrace_function *function, u64 duration)
{
	int shift = fls64(duration >> AUXTRACE_DURATION_BITS);

	if (!function->nr_timed++ || duration < function->fastest)
		function->fastest = duration;
	return auxtrace_counts__add(durations, function->number,
				    (duration >> shift << shift) + (1ULL << shift) / 2, 0, 1);
}

/* As CSV, or on a terminal for people. Nothing can be added after this. */
int auxtrace_calls__write(struct auxtrace_stacks *stacks, FILE *out);
/* After that: the command that shows the slowest call, on stderr */
void auxtrace_calls__print_slowest(const struct auxtrace_stacks *stacks);

#endif /* __PERF_TRACE_EXPORT_CALLS_H */
