/* SPDX-License-Identifier: GPL-2.0 */
/* Files that take their names together, once all of them are written. These print their errors. */
#ifndef __PERF_TRACE_EXPORT_OUTPUTS_H
#define __PERF_TRACE_EXPORT_OUTPUTS_H

#include <stdbool.h>
#include <stdio.h>

struct auxtrace_output;

struct auxtrace_outputs {
	struct auxtrace_output *newest;
	bool trial;
};

/*
 * Until auxtrace_outputs__exit(), a fatal signal removes what was not committed.
 * A @trial only finds out whether the files can be written, and is not committed.
 */
void auxtrace_outputs__init(struct auxtrace_outputs *outputs, bool trial);
/* Make a directory and those above it, unless they are there. */
int auxtrace_outputs__mkdir(struct auxtrace_outputs *outputs, const char *path);
/* "-" is stdout. Returns NULL on error. */
FILE *auxtrace_outputs__open(struct auxtrace_outputs *outputs, const char *path);
int auxtrace_outputs__close(struct auxtrace_outputs *outputs, FILE *file);
int auxtrace_outputs__commit(struct auxtrace_outputs *outputs);
/* What was not committed is removed. */
void auxtrace_outputs__exit(struct auxtrace_outputs *outputs);

#endif /* __PERF_TRACE_EXPORT_OUTPUTS_H */
