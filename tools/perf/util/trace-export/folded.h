/* SPDX-License-Identifier: GPL-2.0 */
/* The text that flame graph viewers read. */
#ifndef __PERF_TRACE_EXPORT_FOLDED_H
#define __PERF_TRACE_EXPORT_FOLDED_H

#include <stdio.h>

#include "trace-export/tree.h"

/* The first word of each node points to its name. */
int auxtrace_folded__write(const struct auxtrace_tree *tree, FILE *out);

#endif /* __PERF_TRACE_EXPORT_FOLDED_H */
