/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a data address is in: a variable, or else a mapping.
 *
 * Variables are found from where the code of their binary is mapped. So that needs no
 * record of data mappings, and works in .bss, which is anonymous memory.
 */
#ifndef __PERF_TRACE_EXPORT_VARIABLES_H
#define __PERF_TRACE_EXPORT_VARIABLES_H

#include "arm-spe/consumer.h"
#include "trace-export/binary.h"

#define AUXTRACE_NR_PROCESSES	64

/* Equal ones have equal pointers. */
struct auxtrace_datum {
	const char *name;	/* NULL if nothing is known to be mapped there */
	const struct auxtrace_binary *binary;	/* NULL for a mapping */
	u64 address, offset;	/* of the variable in its binary; and in the variable */
};

struct auxtrace_objects {
	const struct auxtrace_binary *binary;
	/* In the order of their addresses */
	struct auxtrace_object {
		u64 address, size;
		const char *name;
	} *all;
	size_t nr, size;
};

/* It starts all zero. */
struct auxtrace_variables {
	struct auxtrace_profile *profile;
	struct intlist *by_binary;
	/*
	 * The binaries of some processes, by the address of their first variables, while
	 * the epoch lasts
	 */
	struct auxtrace_process {
		pid_t pid;
		u32 epoch;
		struct auxtrace_loaded {
			u64 start, bias;
			const struct auxtrace_objects *objects;
		} *all;
		size_t nr, size;
	} processes[AUXTRACE_NR_PROCESSES];
};

/* @profile has a new session. */
void auxtrace_variables__start(struct auxtrace_variables *variables,
			       struct auxtrace_profile *profile);
void auxtrace_variables__exit(struct auxtrace_variables *variables);
int auxtrace_variables__find(struct auxtrace_variables *variables,
			     const struct arm_spe_origin *origin, u64 addr,
			     struct auxtrace_datum *datum);

/* Add the data symbols of @objects->binary, with their names in @names. */
#ifdef HAVE_LIBELF_SUPPORT
int auxtrace_objects__read(struct auxtrace_objects *objects, struct strlist *names);
#else
#define auxtrace_objects__read(objects, names)	0
#endif

#endif /* __PERF_TRACE_EXPORT_VARIABLES_H */
