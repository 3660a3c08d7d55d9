/* SPDX-License-Identifier: GPL-2.0 */
/* The functions that ran, over any number of recordings, and what their calls add up to. */
#ifndef __PERF_TRACE_EXPORT_FUNCTIONS_H
#define __PERF_TRACE_EXPORT_FUNCTIONS_H

#include <sys/types.h>

#include "trace-code/eh-frame.h"
#include "trace-export/counts.h"
#include "trace-export/source-map.h"

struct auxtrace_cost {
	u64 insns, time;
};

struct auxtrace_function {
	const char *name;	/* one pointer for each text */
	struct auxtrace_binary *binary;	/* NULL for an exception, or for time off the CPU */
	u32 number;		/* from 1 */
	u32 nr_open;		/* its frames on the stack that is being followed */
	bool chosen;		/* by --function */
	bool unbounded;		/* its end is not known */
	bool announced;		/* the timeline has its name */

	u64 calls;
	u64 nr_timed, fastest;	/* of the calls whose start and end were both seen */
	struct auxtrace_cost self, total;
	/* The part of @total that is from the last stretch of trace to add to it */
	struct auxtrace_cost recent;
	u64 stretch;
	struct auxtrace_slowest {
		u64 time, start, end;
		pid_t tid;
		const char *path;	/* of the recording */
	} slowest;
};

/* Places that have one function, and with --inline one scope */
struct auxtrace_span {
	u64 first, last;
	struct auxtrace_function *function;	/* NULL if neither symbols nor unwind tables tell */
	u64 entry;		/* the place at which that starts */
	u32 scope;
};

struct auxtrace_functions {
	const char *chosen;	/* names, with commas between them; or NULL for all */
	bool inlines;
	struct auxtrace_function **all;	/* by number, less 1 */
	size_t nr, size;
	struct strlist *names;

	/* private: */
	struct auxtrace_counts known;	/* by binary, entry and name, to a number */
	struct intlist *maps;		/* by binary */
	struct auxtrace_dsos eh_frames;
};

int auxtrace_functions__init(struct auxtrace_functions *functions);
void auxtrace_functions__exit(struct auxtrace_functions *functions);
/* The session ends. */
void auxtrace_functions__drop_dsos(struct auxtrace_functions *functions);

/* @map, if not NULL, has the symbols of @binary. */
int auxtrace_functions__span(struct auxtrace_functions *functions, struct machine *machine,
			     struct auxtrace_binary *binary, struct map *map, u64 place,
			     struct auxtrace_span *span);

/* These return NULL for want of memory. */

/* Code that is known only by the place at which it was entered, or with 0 by its binary */
struct auxtrace_function *auxtrace_functions__entered(struct auxtrace_functions *functions,
						      struct auxtrace_binary *binary, u64 place);
struct auxtrace_function *auxtrace_functions__inlined(struct auxtrace_functions *functions,
						      struct auxtrace_binary *binary,
						      const struct auxtrace_scope *scope);
/* What is no code, such as a "system call". @name must last. */
struct auxtrace_function *auxtrace_functions__event(struct auxtrace_functions *functions,
						    const char *name);
const struct auxtrace_source_map *auxtrace_functions__source(struct auxtrace_functions *functions,
							     const struct auxtrace_binary *binary);

#endif /* __PERF_TRACE_EXPORT_FUNCTIONS_H */
