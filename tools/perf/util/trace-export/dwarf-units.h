/* SPDX-License-Identifier: GPL-2.0 */
/* Go through the compilation units in the DWARF of a binary. */
#ifndef __PERF_TRACE_EXPORT_DWARF_UNITS_H
#define __PERF_TRACE_EXPORT_DWARF_UNITS_H

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "trace-export/binary.h"

/* Of DIEs. No compiler comes near it, and the stack can take it. */
#define AUXTRACE_DWARF_MAX_DEPTH	1000

struct auxtrace_dwarf {
	const struct auxtrace_binary *binary;
	/* With split DWARF, the lines are in @unit and the functions in @tree. */
	int (*take_unit)(struct auxtrace_dwarf *dwarf, Dwarf_Die *unit, Dwarf_Die *tree);
	u64 bias;		/* from the binary's addresses to DWARF's */
	struct Dwfl_Module *module;
	u64 module_bias;	/* from DWARF's addresses to those of @module */
	u64 text_start;		/* what is below was discarded by the linker */
};

/* A binary without DWARF has no units. */
int auxtrace_dwarf__read(struct auxtrace_dwarf *dwarf);
bool auxtrace_dwarf__is_code(const struct auxtrace_dwarf *dwarf, u64 addr);
/* The line and the addresses of row @index, which is not the last. False if it has no code. */
bool auxtrace_dwarf__row(const struct auxtrace_dwarf *dwarf, Dwarf_Lines *lines, size_t index,
			 int *line, Dwarf_Addr *start, Dwarf_Addr *end);
/* The symbol at this address of DWARF, or NULL */
const char *auxtrace_dwarf__symbol(const struct auxtrace_dwarf *dwarf, u64 addr);
/* The linker's name, if it has one; or NULL */
const char *auxtrace_dwarf__function_name(Dwarf_Die *die);

#endif /* __PERF_TRACE_EXPORT_DWARF_UNITS_H */
