/* SPDX-License-Identifier: GPL-2.0 */
/* The call stacks of CoreSight's ranges. */
#ifndef __PERF_TRACE_EXPORT_STACKS_H
#define __PERF_TRACE_EXPORT_STACKS_H

#include "trace-export/regions.h"

/*
 * Count ranges @from to @to - 1 of the source's batch, if they are @wanted. With
 * @passed, also have the call stack follow the branches into them.
 */
int auxtrace_stacks__count(struct auxtrace_regions *regions, u32 from, u32 to, bool wanted,
			   bool passed);

#endif /* __PERF_TRACE_EXPORT_STACKS_H */
