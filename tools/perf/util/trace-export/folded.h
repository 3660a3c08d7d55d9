/* SPDX-License-Identifier: GPL-2.0 */
/* A tree of calls with a count at each node, and its text for flame graph viewers. */
#ifndef __PERF_TRACE_EXPORT_FOLDED_H
#define __PERF_TRACE_EXPORT_FOLDED_H

#include <linux/types.h>
#include <stdio.h>

struct auxtrace_binary;
struct auxtrace_folded;
struct map;

struct auxtrace_function {
	const char *name;	/* one pointer for each text */
	u64 end;		/* a place */
	u64 first, last;	/* all places from one to the other have this function */
};

struct auxtrace_folded *auxtrace_folded__new(void);
void auxtrace_folded__delete(struct auxtrace_folded *folded);

/*
 * The function at @place, which holds until the next call. @map, if not NULL,
 * has the symbols of @binary. NULL for want of memory.
 */
const struct auxtrace_function *auxtrace_folded__function(struct auxtrace_folded *folded,
							  const struct auxtrace_binary *binary,
							  struct map *map, u64 place);

/* The node of @function under node @caller, where 0 is the root. 0 for want of memory. */
u32 auxtrace_folded__call(struct auxtrace_folded *folded, u32 caller,
			  const struct auxtrace_function *function);

/* A @comm of NULL is the last one again. */
int auxtrace_folded__add(struct auxtrace_folded *folded, const char *comm, u32 caller,
			 const struct auxtrace_function *function, u64 count);

/* Nothing can be added after this. */
int auxtrace_folded__write(struct auxtrace_folded *folded, FILE *out);

#endif /* __PERF_TRACE_EXPORT_FOLDED_H */
