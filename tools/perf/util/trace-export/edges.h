/* SPDX-License-Identifier: GPL-2.0 */
/* The ranges and branches of each binary, in the forms that the compilers' tools read. */
#ifndef __PERF_TRACE_EXPORT_EDGES_H
#define __PERF_TRACE_EXPORT_EDGES_H

#include <stdbool.h>
#include <stdio.h>

#include "trace-export/counts.h"

struct auxtrace_binary;
struct auxtrace_profile;

enum auxtrace_edges_format {
	AUXTRACE_EDGES_BOLT,
	AUXTRACE_EDGES_LLVM,
	AUXTRACE_EDGES_AUTOFDO,
	AUXTRACE_EDGES_NR,
};

struct auxtrace_edges {
	enum auxtrace_edges_format format;
	bool file_offsets;	/* for a current AutoFDO; the caller may set it */
	/* By the place of the binary plus the kind of line, and two addresses */
	struct auxtrace_counts lines, mispredicts;
};

/* Exit it even if this fails. */
int auxtrace_edges__init(struct auxtrace_edges *edges, const struct auxtrace_profile *profile,
			 enum auxtrace_edges_format format);
void auxtrace_edges__exit(struct auxtrace_edges *edges);

/* Did any of its code run? */
bool auxtrace_edges__has(const struct auxtrace_edges *edges, const struct auxtrace_binary *binary);
void auxtrace_edges__write(const struct auxtrace_edges *edges, const struct auxtrace_binary *binary,
			   FILE *out);

#endif /* __PERF_TRACE_EXPORT_EDGES_H */
