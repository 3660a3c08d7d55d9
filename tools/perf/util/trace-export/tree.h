/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A tree of calls with a weight at each node. A node is known by its parent and two
 * words, and has a number from 1. The root is 0.
 *
 * A thread's own tree can get a new root above the old one, when a return reveals a caller.
 */
#ifndef __PERF_TRACE_EXPORT_TREE_H
#define __PERF_TRACE_EXPORT_TREE_H

#include "trace-export/counts.h"

struct auxtrace_tree {
	struct auxtrace_counts nodes;	/* the count is 1 more than the weight */
	/* private: */
	struct auxtrace_graft {
		u32 first;		/* the first node under the next root */
		u32 node;		/* which has the last root as this node */
	} *grafts;
	size_t nr_grafts, grafts_size;
};

static inline int auxtrace_tree__init(struct auxtrace_tree *tree)
{
	*tree = (struct auxtrace_tree) {};
	return auxtrace_counts__init(&tree->nodes);
}

void auxtrace_tree__exit(struct auxtrace_tree *tree);

static inline struct auxtrace_count *auxtrace_tree__node(const struct auxtrace_tree *tree, u32 node)
{
	return &tree->nodes.entries[node - 1];
}

/* Returns 0 for want of memory. */
static inline u32 auxtrace_tree__child(struct auxtrace_tree *tree, u32 parent, u64 a, u64 b)
{
	u64 key = parent ?: (u64)tree->nr_grafts << 32;

	return *auxtrace_counts__slot(&tree->nodes, key, a, b) ?:
	       auxtrace_counts__insert(&tree->nodes, key, a, b, 1) ? 0 : tree->nodes.nr;
}

/* Start a new root. All that is there so far will be under the node that is then grafted. */
int auxtrace_tree__uproot(struct auxtrace_tree *tree);

static inline void auxtrace_tree__graft(struct auxtrace_tree *tree, u32 node)
{
	tree->grafts[tree->nr_grafts - 1].node = node;
}

/* Add all of @from under node @top of @to, and empty it. */
int auxtrace_tree__move(struct auxtrace_tree *to, u32 top, struct auxtrace_tree *from);
/* Keep of each path its first @depth - 1 nodes and its last. */
int auxtrace_tree__prune(struct auxtrace_tree *tree, u32 depth);

#endif /* __PERF_TRACE_EXPORT_TREE_H */
