// SPDX-License-Identifier: GPL-2.0
/*
 * A segment tree over the starts and ends of mappings. A node lists, oldest
 * first, the mappings that cover all of its addresses.
 */
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>

#include "auxtrace/search.h"
#include "trace-code/history.h"

struct code_history_entry {
	u32 mapping;
	u32 alike;		/* so many entries just before it have the same code */
};

void code_history__exit(struct code_history *history)
{
	free(history->bounds);
	free(history->nodes);
	free(history->entries);
	*history = (struct code_history) {};
}

static int compare_bounds(const void *a, const void *b)
{
	return auxtrace_compare(*(const u64 *)a, *(const u64 *)b);
}

static u32 leaf_of(const struct code_history *history, u64 addr)
{
	return auxtrace_bisect(0, history->nr_leaves, i, history->bounds[i] > addr) - 1;
}

static void enter(struct code_history *history, u32 node, u32 index)
{
	if (history->entries)
		history->entries[--history->nodes[node]].mapping = index;
	else
		history->nodes[node]++;
}

/* Count the entries of each node or, once there is room, fill them in from the last. */
static void enter_mappings(struct code_history *history, u32 nr)
{
	while (--nr) {
		const struct code_mapping *mapping = &history->mappings[nr];
		u32 low = history->nr_leaves + leaf_of(history, mapping->start);
		u32 high = history->nr_leaves + leaf_of(history, mapping->last) + 1;

		for (; mapping->image && low < high; low /= 2, high /= 2) {
			if (low & 1)
				enter(history, low++, nr);
			if (high & 1)
				enter(history, --high, nr);
		}
	}
}

static void count_alike(struct code_history *history, u32 node)
{
	for (u32 i = history->nodes[node] + 1; i < history->nodes[node + 1]; i++) {
		struct code_history_entry *entry = &history->entries[i];
		const struct code_mapping *a = &history->mappings[entry[-1].mapping];
		const struct code_mapping *b = &history->mappings[entry->mapping];

		if (code_mapping__same_code(a, b) && a->yields == b->yields)
			entry->alike = entry[-1].alike + 1;
	}
}

int code_history__build(struct code_history *history, const struct code_mapping *mappings, u32 nr)
{
	u64 *bounds = calloc(2 * nr, sizeof(*bounds));
	u32 nr_bounds = 1, nr_nodes;

	code_history__exit(history);
	if (!bounds)
		return -ENOMEM;
	history->mappings = mappings;
	history->bounds = bounds;

	for (u32 i = 1; i < nr; i++) {
		/* A JIT may map one range over and over. */
		if (!mappings[i].image ||
		    (nr_bounds > 1 && bounds[nr_bounds - 2] == mappings[i].start &&
		     bounds[nr_bounds - 1] == mappings[i].last + 1))
			continue;
		bounds[nr_bounds++] = mappings[i].start;
		bounds[nr_bounds++] = mappings[i].last + 1;
	}
	qsort(bounds, nr_bounds, sizeof(*bounds), compare_bounds);
	for (u32 i = 0; i < nr_bounds; i++) {
		if (!i || bounds[i] != bounds[history->nr_leaves - 1])
			bounds[history->nr_leaves++] = bounds[i];
	}

	nr_nodes = 2 * history->nr_leaves;
	history->nodes = calloc(nr_nodes + 1, sizeof(*history->nodes));
	if (!history->nodes)
		return -ENOMEM;
	enter_mappings(history, nr);
	for (u32 node = 1; node <= nr_nodes; node++)
		history->nodes[node] += history->nodes[node - 1];

	history->entries = calloc(history->nodes[nr_nodes] + 1, sizeof(*history->entries));
	if (!history->entries)
		return -ENOMEM;
	enter_mappings(history, nr);
	for (u32 node = 1; node < nr_nodes; node++)
		count_alike(history, node);
	return 0;
}

/* The end of a node's entries for the mappings up to number @upto */
static u32 end_of(const struct code_history *history, u32 node, u32 upto)
{
	return auxtrace_bisect(history->nodes[node], history->nodes[node + 1], i,
			       history->entries[i].mapping > upto);
}

u32 code_history__newest(const struct code_history *history, u32 upto, u64 addr, u64 *last)
{
	u32 leaf = leaf_of(history, addr), found = 0;

	if (leaf + 1 < history->nr_leaves)
		*last = min(*last, history->bounds[leaf + 1] - 1);

	for (u32 node = history->nr_leaves + leaf; node; node /= 2) {
		u32 end = end_of(history, node, upto);

		if (end > history->nodes[node])
			found = max(found, history->entries[end - 1].mapping);
	}
	return found;
}

bool code_history__differs(const struct code_history *history, u32 from, u32 found, u64 addr)
{
	const struct code_mapping *new = &history->mappings[found];

	for (u32 node = history->nr_leaves + leaf_of(history, addr); node; node /= 2) {
		for (u32 end = end_of(history, node, found); end > history->nodes[node];) {
			const struct code_history_entry *entry = &history->entries[end - 1];
			const struct code_mapping *old = &history->mappings[entry->mapping];

			if (entry->mapping < from)
				break;
			if (!code_mapping__same_code(old, new) && !old->yields &&
			    !(new->jitted && old->anonymous))
				return true;
			end -= entry->alike + 1;
		}
	}
	return false;
}
