/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A table with a node for each dso. It holds a reference to each, since a new
 * dso could otherwise get the address of one that was freed.
 */
#ifndef __PERF_AUXTRACE_DSOS_H
#define __PERF_AUXTRACE_DSOS_H

#include "intlist.h"

struct dso;

/* All zero is an empty table. */
struct auxtrace_dsos {
	struct intlist *nodes;
	struct dso **held;
	size_t nr, size;
};

/* A new node has no @priv. Returns NULL for want of memory. */
struct int_node *auxtrace_dsos__findnew(struct auxtrace_dsos *dsos, struct dso *dso);
void auxtrace_dsos__clear(struct auxtrace_dsos *dsos);

#endif /* __PERF_AUXTRACE_DSOS_H */
