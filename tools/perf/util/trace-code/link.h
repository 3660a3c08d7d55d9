/* SPDX-License-Identifier: GPL-2.0 */
/* Lay vmlinux and its modules out in memory, as the kernel did. */
#ifndef __PERF_TRACE_CODE_LINK_H
#define __PERF_TRACE_CODE_LINK_H

#include <linux/compiler.h>

#include "trace-code/sites.h"

/* vmlinux or a module, at the addresses that it ran at. It starts all zero. */
struct code_object {
	struct code_tables memory;
	struct code_symbol {
		char *name;
		u64 addr;
	} *symbols;		/* the global ones, by name */
	size_t nr_symbols, symbols_size;
	u64 trampoline, alias;	/* of vmlinux: where KPTI's code is kept, and where it runs */
};

/* Who else has symbols for a module */
struct code_linker {
	const struct code_object *vmlinux;
	/* A module that is laid out, or NULL */
	const struct code_object *(*find)(struct code_linker *linker, const char *name);
};

void code_object__exit(struct code_object *object);
int code_object__add_symbol(struct code_object *object, const char *name, u64 addr);
void code_object__sort_symbols(struct code_object *object);
/* 0 if there is no such symbol */
u64 code_object__symbol(const struct code_object *object, const char *name);

/* These return 0 and leave @object->memory.data NULL for a file of another kind. */
#ifdef HAVE_LIBELF_SUPPORT
/* The symbol @anchor, if not NULL, was at @addr. */
int code_object__read_vmlinux(struct code_object *object, int fd, const char *anchor, u64 addr);
/* Without @linker->find, only the symbols are read. */
int code_object__read_module(struct code_object *object, int fd, u64 addr,
			     struct code_linker *linker);
#else
#define code_object__read_vmlinux(object, fd, anchor, addr)	((void)(anchor), (void)(addr), 0)
#define code_object__read_module(object, fd, addr, linker)	((void)(linker), 0)
#endif

#endif /* __PERF_TRACE_CODE_LINK_H */
