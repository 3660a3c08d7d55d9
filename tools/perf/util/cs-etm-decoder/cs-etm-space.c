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

#include "cs-etm-search.h"
#include "cs-etm-space.h"

#define MAX_MEMBERS		(1U << 26)
/* Past this many steps, a mapping is taken to replace something. */
#define MAX_REPLACE_STEPS	64

struct cs_etm_space {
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

int cs_etm_spaces__map(struct cs_etm_spaces *all, const struct cs_etm_mapping *mapping)
{
	struct cs_etm_mapping copy = *mapping;

	/* The mark of a space's start sorts before all else. */
	copy.order = copy.start > copy.last ? 0 : ~all->nr_mappings;
	return append(&all->mappings, &all->nr_mappings, &copy, sizeof(copy));
}

int cs_etm_spaces__add(struct cs_etm_spaces *all, u32 parent, u32 event)
{
	struct cs_etm_mapping mark = { .start = 1, .space = all->nr_spaces, .event = event };
	struct cs_etm_space space = { .parent = parent };

	return append(&all->spaces, &all->nr_spaces, &space, sizeof(space)) ?:
	       cs_etm_spaces__map(all, &mark) ?: (int)mark.space;
}

int cs_etm_spaces__exec(struct cs_etm_spaces *all, u32 space, u32 event)
{
	struct cs_etm_mapping nothing = { .last = ~0ULL, .space = space, .event = event };

	return cs_etm_spaces__map(all, &nothing);
}

int cs_etm_spaces__own(struct cs_etm_spaces *all, const struct cs_etm_owner *owner)
{
	return append(&all->owners, &all->nr_owners, owner, sizeof(*owner));
}

int cs_etm_spaces__init(struct cs_etm_spaces *all)
{
	memset(all, 0, sizeof(*all));
	while (all->nr_spaces < CS_ETM_FIXED_SPACES) {
		if (cs_etm_spaces__add(all, CS_ETM_SPACE_NONE, 0) < 0)
			return -ENOMEM;
	}
	return 0;
}

static void free_tree(struct cs_etm_space *space)
{
	zfree(&space->bounds);
	zfree(&space->nodes);
	zfree(&space->lists);
	space->nr_leaves = 0;
}

void cs_etm_spaces__exit(struct cs_etm_spaces *all)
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
	const struct cs_etm_mapping *a = left, *b = right;

	return cs_etm_compare(a->space, b->space) ?:
	       cs_etm_compare(a->event, b->event) ?:
	       cs_etm_compare(a->order, b->order);
}

static int compare_owners(const void *left, const void *right)
{
	const struct cs_etm_owner *a = left, *b = right;

	return cs_etm_compare(a->tid, b->tid) ?: cs_etm_compare(a->event, b->event);
}

static int compare_bounds(const void *a, const void *b)
{
	return cs_etm_compare(*(const u64 *)a, *(const u64 *)b);
}

static u32 leaf_of(const struct cs_etm_space *space, u64 addr)
{
	return cs_etm_bisect(0, space->nr_leaves, i, space->bounds[i] > addr) - 1;
}

static void enter(struct cs_etm_space *space, u32 node, u32 index)
{
	if (space->lists)
		space->lists[--space->nodes[node]] = index;
	else
		space->nodes[node]++;
}

/* Count the entries of each node or, once there are lists, fill those from their ends. */
static void enter_mappings(const struct cs_etm_spaces *all, struct cs_etm_space *space)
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

static int build_tree(const struct cs_etm_spaces *all, struct cs_etm_space *space)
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
static u32 mapping_at(const struct cs_etm_spaces *all, const struct cs_etm_space *space, u32 event)
{
	return cs_etm_bisect(space->first + 1, space->end, i, all->mappings[i].event > event) - 1;
}

int cs_etm_spaces__seal(struct cs_etm_spaces *all)
{
	u32 next = 0;

	qsort(all->mappings, all->nr_mappings, sizeof(*all->mappings), compare_mappings);
	if (all->nr_owners)
		qsort(all->owners, all->nr_owners, sizeof(*all->owners), compare_owners);

	for (u32 i = 0; i < all->nr_spaces; i++) {
		struct cs_etm_space *space = &all->spaces[i], *parent = &all->spaces[space->parent];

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

const struct cs_etm_owner *cs_etm_spaces__owner(const struct cs_etm_spaces *all, pid_t tid,
						u32 event, u32 *next)
{
	const struct cs_etm_owner *owners = all->owners;
	u32 after = cs_etm_bisect(0, all->nr_owners, i, owners[i].tid > tid ||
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

struct cs_etm_view cs_etm_spaces__view(const struct cs_etm_spaces *all, u32 number,
				       u32 from, u32 to, u32 *next)
{
	const struct cs_etm_space *space = &all->spaces[number];
	struct cs_etm_view view = {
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
static u32 newest(const struct cs_etm_spaces *all, u32 upto, u64 addr, u64 *last)
{
	u32 found = 0;

	while (upto && !found) {
		const struct cs_etm_space *space = &all->spaces[all->mappings[upto].space];
		u32 leaf = leaf_of(space, addr);

		if (leaf + 1 < space->nr_leaves)
			*last = min(*last, space->bounds[leaf + 1] - 1);

		for (u32 node = space->nr_leaves + leaf; node; node /= 2) {
			u32 after = cs_etm_bisect(space->nodes[node], space->nodes[node + 1], i,
						  space->lists[i] > upto);

			if (after > space->nodes[node])
				found = max(found, space->lists[after - 1]);
		}
		upto = space->inherited;
	}
	return found;
}

static bool same_code(const struct cs_etm_mapping *a, const struct cs_etm_mapping *b)
{
	return a->image == b->image && a->start - a->offset == b->start - b->offset;
}

const struct cs_etm_mapping *cs_etm_spaces__find(const struct cs_etm_spaces *all,
						 struct cs_etm_view view, u64 addr, u64 *last,
						 bool *ambiguous)
{
	const struct cs_etm_mapping *found = NULL;
	u32 index = view.newest + 1;

	*last = ~0ULL;
	*ambiguous = false;
	/* A parent's mappings have lower numbers than all of its child's. */
	do {
		const struct cs_etm_mapping *mapping;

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

bool cs_etm_spaces__replaces(const struct cs_etm_spaces *all, u32 index)
{
	const struct cs_etm_mapping *mapping = &all->mappings[index];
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

bool cs_etm_spaces__overlaps(const struct cs_etm_spaces *all, u32 index)
{
	const struct cs_etm_mapping *mapping = &all->mappings[index];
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

u32 cs_etm_spaces__program(const struct cs_etm_spaces *all, struct cs_etm_view view)
{
	u64 last = 0;

	/* Only an exec covers the last address. */
	return max(newest(all, view.newest, ~0ULL, &last),
		   all->spaces[all->mappings[view.newest].space].first);
}
