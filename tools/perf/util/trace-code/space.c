// SPDX-License-Identifier: GPL-2.0
/*
 * Find what was mapped at an address at a time.
 *
 * Each space has a segment tree over the starts and ends of its mappings. A
 * node lists, oldest first, the mappings that cover all of its addresses, so a
 * search stays quick however often an address was reused.
 */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace/search.h"
#include "trace-code/space.h"

#define MAX_MEMBERS		(1U << 26)
/* Past this many steps, a mapping is taken to replace something. */
#define MAX_REPLACE_STEPS	64

struct code_space {
	u32 parent;
	u32 inherited;		/* the newest mapping of the parent that it sees */
	u32 first, end;		/* its mappings; the first is empty, and marks its start */
	u32 nr_leaves;
	u64 *bounds;		/* the first address of each leaf */
	u32 *nodes;		/* node N lists lists[nodes[N]] to lists[nodes[N + 1] - 1] */
	u32 *lists;
};

/* An array is full whenever its number of members is a power of two. */
static int append(void *pointer, u32 *nr, const void *member, size_t size)
{
	void **array = pointer;

	if (!(*nr & (*nr - 1))) {
		void *grown = *nr < MAX_MEMBERS ? reallocarray(*array, 2 * *nr ?: 1, size) : NULL;

		if (!grown)
			return -ENOMEM;
		*array = grown;
	}
	memcpy(*array + (*nr)++ * size, member, size);
	return 0;
}

int code_spaces__map(struct code_spaces *all, const struct code_mapping *mapping)
{
	struct code_mapping copy = *mapping;

	/* The mark of a space's start sorts before all else. */
	copy.order = copy.start > copy.last ? 0 : ~all->nr_mappings;
	return append(&all->mappings, &all->nr_mappings, &copy, sizeof(copy));
}

int code_spaces__add(struct code_spaces *all, u32 parent, u32 event)
{
	struct code_mapping mark = { .start = 1, .space = all->nr_spaces, .event = event };
	struct code_space space = { .parent = parent };

	return append(&all->spaces, &all->nr_spaces, &space, sizeof(space)) ?:
	       code_spaces__map(all, &mark) ?: (int)mark.space;
}

int code_spaces__exec(struct code_spaces *all, u32 space, u32 event)
{
	struct code_mapping nothing = { .last = ~0ULL, .space = space, .event = event };

	return code_spaces__map(all, &nothing);
}

int code_spaces__own(struct code_spaces *all, const struct code_owner *owner)
{
	return append(&all->owners, &all->nr_owners, owner, sizeof(*owner));
}

int code_spaces__init(struct code_spaces *all)
{
	memset(all, 0, sizeof(*all));
	while (all->nr_spaces < CODE_FIXED_SPACES) {
		if (code_spaces__add(all, CODE_SPACE_NONE, 0) < 0)
			return -ENOMEM;
	}
	return 0;
}

static void free_tree(struct code_space *space)
{
	zfree(&space->bounds);
	zfree(&space->nodes);
	zfree(&space->lists);
	space->nr_leaves = 0;
}

void code_spaces__exit(struct code_spaces *all)
{
	for (u32 i = 0; i < all->nr_spaces; i++)
		free_tree(&all->spaces[i]);
	free(all->spaces);
	free(all->mappings);
	free(all->owners);
	memset(all, 0, sizeof(*all));
}

static int compare_mappings(const void *left, const void *right)
{
	const struct code_mapping *a = left, *b = right;

	return auxtrace_compare(a->space, b->space) ?:
	       auxtrace_compare(a->event, b->event) ?:
	       auxtrace_compare(a->order, b->order);
}

static int compare_owners(const void *left, const void *right)
{
	const struct code_owner *a = left, *b = right;

	return auxtrace_compare(a->tid, b->tid) ?: auxtrace_compare(a->event, b->event);
}

static int compare_bounds(const void *a, const void *b)
{
	return auxtrace_compare(*(const u64 *)a, *(const u64 *)b);
}

static u32 leaf_of(const struct code_space *space, u64 addr)
{
	return auxtrace_bisect(0, space->nr_leaves, i, space->bounds[i] > addr) - 1;
}

static void enter(struct code_space *space, u32 node, u32 index)
{
	if (space->lists)
		space->lists[--space->nodes[node]] = index;
	else
		space->nodes[node]++;
}

/* Count the entries of each node or, once there are lists, fill those from their ends. */
static void enter_mappings(const struct code_spaces *all, struct code_space *space)
{
	for (u32 i = space->end - 1; i > space->first; i--) {
		u32 low = space->nr_leaves + leaf_of(space, all->mappings[i].start);
		u32 high = space->nr_leaves + leaf_of(space, all->mappings[i].last) + 1;

		for (; low < high; low /= 2, high /= 2) {
			if (low & 1)
				enter(space, low++, i);
			if (high & 1)
				enter(space, --high, i);
		}
	}
}

static int build_tree(const struct code_spaces *all, struct code_space *space)
{
	u64 *bounds = calloc(2 * (space->end - space->first), sizeof(*bounds));
	u32 nr = 1;

	free_tree(space);
	space->bounds = bounds;
	if (!bounds)
		return -ENOMEM;

	for (u32 i = space->first + 1; i < space->end; i++) {
		bounds[nr++] = all->mappings[i].start;
		bounds[nr++] = all->mappings[i].last + 1;
	}
	qsort(bounds, nr, sizeof(*bounds), compare_bounds);
	for (u32 i = 0; i < nr; i++) {
		if (!i || bounds[i] != bounds[space->nr_leaves - 1])
			bounds[space->nr_leaves++] = bounds[i];
	}

	space->nodes = calloc(2 * space->nr_leaves + 1, sizeof(*space->nodes));
	if (!space->nodes)
		return -ENOMEM;
	enter_mappings(all, space);
	for (u32 node = 1; node <= 2 * space->nr_leaves; node++)
		space->nodes[node] += space->nodes[node - 1];

	space->lists = calloc(space->nodes[2 * space->nr_leaves] + 1, sizeof(*space->lists));
	if (!space->lists)
		return -ENOMEM;
	enter_mappings(all, space);
	return 0;
}

/* The newest mapping of a space at @event */
static u32 mapping_at(const struct code_spaces *all, const struct code_space *space, u32 event)
{
	return auxtrace_bisect(space->first + 1, space->end, i, all->mappings[i].event > event) - 1;
}

int code_spaces__seal(struct code_spaces *all)
{
	u32 next = 0;

	qsort(all->mappings, all->nr_mappings, sizeof(*all->mappings), compare_mappings);
	if (all->nr_owners)
		qsort(all->owners, all->nr_owners, sizeof(*all->owners), compare_owners);

	for (u32 i = 0; i < all->nr_spaces; i++) {
		struct code_space *space = &all->spaces[i], *parent = &all->spaces[space->parent];

		space->first = next;
		while (next < all->nr_mappings && all->mappings[next].space == i)
			next++;
		space->end = next;
		space->inherited = mapping_at(all, parent, all->mappings[space->first].event);
		if (space->inherited == parent->first)
			space->inherited = parent->inherited;
		if (build_tree(all, space))
			return -ENOMEM;
	}
	return 0;
}

const struct code_owner *code_spaces__owner(const struct code_spaces *all, pid_t tid,
						u32 event, u32 *next)
{
	const struct code_owner *owners = all->owners;
	u32 after = auxtrace_bisect(0, all->nr_owners, i, owners[i].tid > tid ||
				  (owners[i].tid == tid && owners[i].event > event));

	/* A thread can run before the first event that names it. */
	if (!after || owners[after - 1].tid != tid) {
		if (after == all->nr_owners || owners[after].tid != tid)
			return NULL;
		after++;
	}
	if (after < all->nr_owners && owners[after].tid == tid)
		*next = min(*next, owners[after].event);
	return &owners[after - 1];
}

struct code_view code_spaces__view(const struct code_spaces *all, u32 number,
				       u32 from, u32 to, u32 *next)
{
	const struct code_space *space = &all->spaces[number];
	struct code_view view = {
		.oldest = mapping_at(all, space, from),
		.newest = mapping_at(all, space, to),
	};

	if (view.newest + 1 < space->end)
		*next = min(*next, all->mappings[view.newest + 1].event);
	return view;
}

/*
 * The newest mapping of @addr that is no newer than mapping @upto, in that
 * one's space or inherited. Returns 0 for none, and lowers @*last.
 */
static u32 newest(const struct code_spaces *all, u32 upto, u64 addr, u64 *last)
{
	u32 found = 0;

	while (upto && !found) {
		const struct code_space *space = &all->spaces[all->mappings[upto].space];
		u32 leaf = leaf_of(space, addr);

		if (leaf + 1 < space->nr_leaves)
			*last = min(*last, space->bounds[leaf + 1] - 1);

		for (u32 node = space->nr_leaves + leaf; node; node /= 2) {
			u32 after = auxtrace_bisect(space->nodes[node], space->nodes[node + 1], i,
						  space->lists[i] > upto);

			if (after > space->nodes[node])
				found = max(found, space->lists[after - 1]);
		}
		upto = space->inherited;
	}
	return found;
}

static bool same_code(const struct code_mapping *a, const struct code_mapping *b)
{
	return a->image == b->image && a->start - a->offset == b->start - b->offset;
}

const struct code_mapping *code_spaces__find(const struct code_spaces *all,
						 struct code_view view, u64 addr, u64 *last,
						 bool *ambiguous)
{
	const struct code_mapping *found = NULL;
	u32 index = view.newest + 1;

	*last = ~0ULL;
	*ambiguous = false;
	/* A parent's mappings have lower numbers than all of its child's. */
	do {
		const struct code_mapping *mapping;

		index = newest(all, index - 1, addr, last);
		mapping = &all->mappings[index];
		if (mapping->image && found)
			*ambiguous = !same_code(mapping, found) && !mapping->yields &&
				     !(found->jitted && mapping->anonymous);
		else if (mapping->image)
			found = mapping;
	} while (index > view.oldest && !*ambiguous);
	return found;
}

bool code_spaces__replaces(const struct code_spaces *all, u32 index)
{
	const struct code_mapping *mapping = &all->mappings[index];
	u64 addr = mapping->start, last = mapping->last;
	u32 older = index;

	if (!mapping->image)
		return false;

	for (int step = 0; step < MAX_REPLACE_STEPS; step++) {
		/* perf's own maps outlive an exec, so look behind those. */
		older = newest(all, older - 1, addr, &last);
		if (older && !all->mappings[older].image)
			continue;
		if (older && !same_code(&all->mappings[older], mapping))
			return true;
		if (last == mapping->last)
			return false;
		addr = last + 1;
		last = mapping->last;
		older = index;
	}
	return true;
}

bool code_spaces__overlaps(const struct code_spaces *all, u32 index)
{
	const struct code_mapping *mapping = &all->mappings[index];
	u64 addr = mapping->start;

	for (int step = 0; step < MAX_REPLACE_STEPS; step++) {
		u64 last = mapping->last;

		if (all->mappings[newest(all, index - 1, addr, &last)].image)
			break;
		if (last == mapping->last)
			return false;
		addr = last + 1;
	}
	return true;
}

u32 code_spaces__program(const struct code_spaces *all, struct code_view view)
{
	u64 last = 0;

	/* Only an exec covers the last address. */
	return max(newest(all, view.newest, ~0ULL, &last),
		   all->spaces[all->mappings[view.newest].space].first);
}
