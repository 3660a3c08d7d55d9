// SPDX-License-Identifier: GPL-2.0
/* Keep the mappings of each space in order, and the spaces of each thread. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace/search.h"
#include "intlist.h"
#include "trace-code/history.h"
#include "trace-code/image.h"

#define MAX_MEMBERS	(1U << 26)
/* A walk over the addresses of a mapping gives up after so many changes. */
#define MAX_STEPS	64
/* An exec maps the program and its interpreter. */
#define EXEC_MAPPINGS	2

/* Among the mappings of one event: marks, then inherited ones, own ones, and backdated ones */
#define ORDER_OWN	(~0U - 1)
#define ORDER_BACKDATED	(~0U)

struct code_space {
	struct code_mapping *mappings;	/* the first marks its start */
	size_t nr, size;
	struct code_history history;
	u32 parent;		/* until its mappings have been copied */
	u32 nr_added, nr_owners, exec_left;
	bool changed;
};

struct owners {
	size_t nr, size;
	struct code_owner *list;
};

static int make_room(void *pointer, size_t *size, size_t nr, size_t member_size)
{
	void **array = pointer, *grown;

	if (nr < *size)
		return 0;
	grown = nr < MAX_MEMBERS ? reallocarray(*array, 2 * nr + 1, member_size) : NULL;
	if (!grown)
		return -ENOMEM;
	*array = grown;
	*size = 2 * nr + 1;
	return 0;
}

#define append(array, size, nr, member) \
	(make_room(&(array), &(size), nr, sizeof(*(array))) ?: ((array)[(nr)++] = (member), 0))

static int add_mapping(struct code_spaces *all, u32 number, struct code_mapping mapping)
{
	struct code_space *space = all->spaces[number];

	if (!space->changed && append(all->changed, all->changed_size, all->nr_changed, number))
		return -ENOMEM;
	space->changed = true;
	return append(space->mappings, space->size, space->nr, mapping);
}

int code_spaces__map(struct code_spaces *all, u32 number, const struct code_mapping *mapping)
{
	struct code_space *space = all->spaces[number];
	struct code_mapping copy = *mapping;

	copy.order = ORDER_OWN - space->nr_added++;
	copy.fresh = true;
	copy.by_exec = space->exec_left;
	space->exec_left -= copy.by_exec;
	return add_mapping(all, number, copy);
}

int code_spaces__exec(struct code_spaces *all, u32 space, u32 event)
{
	all->spaces[space]->exec_left = EXEC_MAPPINGS;
	return add_mapping(all, space,
			   (struct code_mapping) { .event = event, .order = ORDER_OWN });
}

int code_spaces__add(struct code_spaces *all, u32 parent, u32 event)
{
	struct code_space *space = zalloc(sizeof(*space));
	u32 number = all->nr_spaces;

	if (!space || append(all->spaces, all->spaces_size, all->nr_spaces, space)) {
		free(space);
		return -ENOMEM;
	}
	space->parent = parent;
	return add_mapping(all, number, (struct code_mapping) { .event = event }) ?: (int)number;
}

int code_spaces__own(struct code_spaces *all, pid_t tid, const struct code_owner *owner)
{
	struct int_node *node = intlist__findnew(all->threads, tid);
	struct owners *owners = node ? node->priv ?: zalloc(sizeof(*owners)) : NULL;

	if (node)
		node->priv = owners;
	if (!owners || append(owners->list, owners->size, owners->nr, *owner))
		return -ENOMEM;
	all->spaces[owner->space]->nr_owners++;
	return 0;
}

static void free_space(struct code_spaces *all, u32 number)
{
	struct code_space *space = all->spaces[number];

	if (!space)
		return;
	code_history__exit(&space->history);
	free(space->mappings);
	zfree(&all->spaces[number]);
}

void code_spaces__disown(struct code_spaces *all, pid_t tid, u32 event)
{
	struct int_node *node = intlist__find(all->threads, tid);
	struct owners *owners = node ? node->priv : NULL;
	size_t gone = 0;

	for (; owners && gone < owners->nr && owners->list[gone].event <= event; gone++) {
		if (!--all->spaces[owners->list[gone].space]->nr_owners)
			free_space(all, owners->list[gone].space);
	}
	if (owners && gone < owners->nr) {
		owners->nr -= gone;
		memmove(owners->list, owners->list + gone, owners->nr * sizeof(*owners->list));
	} else if (node) {
		free(owners ? owners->list : NULL);
		free(owners);
		intlist__remove(all->threads, node);
	}
}

int code_spaces__init(struct code_spaces *all)
{
	int ret = 0;

	*all = (struct code_spaces) { .threads = intlist__new(NULL) };
	while (ret >= 0 && all->nr_spaces < CODE_FIXED_SPACES)
		ret = code_spaces__add(all, CODE_SPACE_NONE, 0);
	return all->threads ? min(ret, 0) : -ENOMEM;
}

void code_spaces__exit(struct code_spaces *all)
{
	while (all->threads && !intlist__empty(all->threads))
		code_spaces__disown(all, intlist__first(all->threads)->i, ~0U);
	while (all->nr_spaces)
		free_space(all, --all->nr_spaces);
	intlist__delete(all->threads);
	free(all->spaces);
	free(all->changed);
	*all = (struct code_spaces) {};
}

static const struct code_space *space_of(const struct code_spaces *all, u32 number)
{
	return all->spaces[number] ?: all->spaces[CODE_SPACE_NONE];
}

/* The newest mapping at @event. Before a space starts, it is as at its start. */
static u32 mapping_at(const struct code_space *space, u32 event)
{
	event = max(event, space->mappings->event);
	return auxtrace_bisect(1, space->nr, i, space->mappings[i].event > event) - 1;
}

static int compare_numbers(const void *a, const void *b)
{
	return auxtrace_compare(*(const u32 *)a, *(const u32 *)b);
}

/*
 * List, in order, the last mark up to mapping @upto, and the mappings that no
 * newer one up to there covers. perf's own maps outlive an exec, so these do too.
 */
static u32 *list_uncovered(const struct code_space *space, u32 upto, u32 *nr)
{
	const struct code_history *history = &space->history;
	u32 *list = calloc(history->nr_leaves + 1, sizeof(*list));
	u64 last = 0;

	if (!list)
		return NULL;
	for (u32 i = 0; i < history->nr_leaves; i++)
		list[i] = code_history__newest(history, upto, history->bounds[i], &last);
	list[history->nr_leaves] = space->mappings[upto].program;
	qsort(list, history->nr_leaves + 1, sizeof(*list), compare_numbers);

	*nr = 0;
	for (u32 i = 0; i <= history->nr_leaves; i++) {
		if (list[i] && (!*nr || list[i] != list[*nr - 1]))
			list[(*nr)++] = list[i];
	}
	return list;
}

static int inherit(struct code_space *space, const struct code_space *parent)
{
	u32 start = space->mappings->event, nr;
	u32 *list = list_uncovered(parent, mapping_at(parent, start), &nr);
	int err = list ? 0 : -ENOMEM;

	for (u32 i = 0; !err && i < nr; i++) {
		struct code_mapping copy = parent->mappings[list[i]];

		copy.event = start;
		copy.order = i + 1;
		err = append(space->mappings, space->size, space->nr, copy);
	}
	space->parent = CODE_SPACE_NONE;
	free(list);
	return err;
}

static int compare_mappings(const void *left, const void *right)
{
	const struct code_mapping *a = left, *b = right;

	return auxtrace_compare(a->event, b->event) ?: auxtrace_compare(a->order, b->order);
}

static int rebuild(struct code_space *space)
{
	struct code_mapping *mappings = space->mappings;

	qsort(mappings, space->nr, sizeof(*mappings), compare_mappings);
	for (u32 i = 1; i < space->nr; i++)
		mappings[i].program = mappings[i].image ? mappings[i - 1].program : i;
	return code_history__build(&space->history, mappings, space->nr);
}

/* Drop the mappings that were covered before event @oldest, if they are half of all. */
static int prune(struct code_space *space, u32 oldest)
{
	u32 upto = mapping_at(space, oldest), nr, *list;

	if (upto < space->nr / 2 || upto < 2 * space->history.nr_leaves)
		return 0;
	list = list_uncovered(space, upto, &nr);
	if (!list)
		return -ENOMEM;
	for (u32 i = 0; i < nr; i++)
		space->mappings[i + 1] = space->mappings[list[i]];
	memmove(space->mappings + nr + 1, space->mappings + upto + 1,
		(space->nr - upto - 1) * sizeof(*space->mappings));
	space->nr -= upto - nr;
	free(list);
	return rebuild(space);
}

/*
 * Does mapping number @index take addresses from an older one after number @from?
 * With @other_code, one with the same code does not count.
 */
static bool covers(const struct code_space *space, u32 index, u32 from, bool other_code)
{
	const struct code_mapping *mapping = &space->mappings[index];
	u64 addr = mapping->start;

	for (int step = 0; step < MAX_STEPS; step++) {
		u64 last = mapping->last;
		u32 older = code_history__newest(&space->history, index - 1, addr, &last);

		if (older > from &&
		    !(other_code && code_mapping__same_code(&space->mappings[older], mapping)))
			break;
		if (last == mapping->last)
			return false;
		addr = last + 1;
	}
	return true;
}

/*
 * The kernel's event for a program or an interpreter spans all of its segments.
 * The holes between them are then unmapped without an event, and used again.
 */
static void trim_to_code(struct code_mapping *mapping, u64 end)
{
	if (end > mapping->offset && end - mapping->offset <= mapping->last - mapping->start)
		mapping->last = mapping->start + (end - mapping->offset) - 1;
}

static void find_extent(struct code_spaces *all, struct code_mapping *mapping)
{
	struct code_extent *known = mapping->image->extents;
	u64 size = mapping->last - mapping->start;

	for (int i = 0; !mapping->extent && i < CODE_IMAGE_EXTENTS; i++, known++) {
		if (!known->number)
			*known = (struct code_extent) { mapping->offset, size, ++all->nr_extents };
		if (known->offset == mapping->offset && known->size == size)
			mapping->extent = known->number;
	}
}

/*
 * An event without a time can come later than the trace that needs it: from
 * another thread's ring, or from --tail-synthesize. If nothing else had its
 * addresses, the mapping may as well have been there since its program started.
 */
static int backdate(struct code_space *space, struct code_commit *commit)
{
	bool any = false;
	int err = 0;

	for (u32 i = 1; !err && i < space->nr; i++) {
		struct code_mapping *mapping = &space->mappings[i];

		if (!mapping->fresh || !mapping->undated ||
		    covers(space, i, mapping->program, false))
			continue;
		any = true;
		mapping->event = space->mappings[mapping->program].event;
		mapping->order = ORDER_BACKDATED;
		err = commit->backdated(commit, mapping->undated - 1, mapping->event);
	}
	return err ?: any ? rebuild(space) : 0;
}

static int commit_space(struct code_spaces *all, u32 number, struct code_commit *commit)
{
	struct code_space *space = all->spaces[number];
	bool user = number >= CODE_FIXED_SPACES;
	int err = space->parent ? inherit(space, space_of(all, space->parent)) : 0;

	space->changed = false;
	for (u32 i = 1; user && i < space->nr; i++) {
		struct code_mapping *mapping = &space->mappings[i];

		if (mapping->fresh && mapping->by_exec && commit->code_end)
			trim_to_code(mapping, commit->code_end(mapping->image));
		if (mapping->fresh && !mapping->anonymous)
			find_extent(all, mapping);
	}
	err = err ?: rebuild(space) ?: user && commit->backdated ? backdate(space, commit) : 0;

	for (u32 i = 1; !err && i < space->nr; i++) {
		if (space->mappings[i].fresh && user && commit->reused && covers(space, i, 0, true))
			err = commit->reused(commit, space->mappings[i].event);
		space->mappings[i].fresh = false;
	}
	return err;
}

int code_spaces__commit(struct code_spaces *all, struct code_commit *commit)
{
	int err = 0;

	if (!all->nr_changed)
		return 0;
	/* A parent has a lower number than its child, and is pruned after the child copies it. */
	qsort(all->changed, all->nr_changed, sizeof(*all->changed), compare_numbers);
	for (size_t i = 0; !err && i < all->nr_changed; i++)
		err = commit_space(all, all->changed[i], commit);
	for (size_t i = 0; !err && i < all->nr_changed; i++)
		err = prune(all->spaces[all->changed[i]], commit->oldest);
	all->nr_changed = 0;
	all->generation++;
	return err;
}

const struct code_owner *code_spaces__owner(const struct code_spaces *all, pid_t tid, u32 event,
					    u32 *next)
{
	const struct int_node *node = intlist__find(all->threads, tid);
	const struct owners *owners = node ? node->priv : NULL;
	size_t after;

	if (!owners || !owners->nr)
		return NULL;
	/* A thread can run before the first event that names it. */
	after = auxtrace_bisect(1, owners->nr, i, owners->list[i].event > event);
	if (after < owners->nr)
		*next = min(*next, owners->list[after].event);
	return &owners->list[after - 1];
}

bool code_spaces__was_in(const struct int_node *thread, pid_t pid)
{
	const struct owners *owners = thread->priv;

	for (size_t i = 0; i < owners->nr; i++) {
		if (owners->list[i].pid == pid)
			return true;
	}
	return false;
}

struct code_view code_spaces__view(const struct code_spaces *all, u32 number, u32 from, u32 to,
				   u32 *next)
{
	const struct code_space *space = all->spaces[number];
	u32 newest = mapping_at(space, to);

	if (newest + 1 < space->nr)
		*next = min(*next, space->mappings[newest + 1].event);
	return (struct code_view) {
		.space = number,
		.oldest = space->mappings[from == to ? newest : mapping_at(space, from)].event,
		.newest = space->mappings[newest].event,
	};
}

const struct code_mapping *code_spaces__find(const struct code_spaces *all, struct code_view view,
					     u64 addr, u64 *last, bool *ambiguous)
{
	const struct code_space *space = space_of(all, view.space);
	const struct code_history *history = &space->history;
	u32 oldest = mapping_at(space, view.oldest), exec = space->mappings[oldest].program, found;

	*last = ~0ULL;
	*ambiguous = false;
	found = code_history__newest(history, mapping_at(space, view.newest), addr, last);
	if (found <= exec)
		return NULL;
	if (found > oldest) {
		oldest = max(exec, code_history__newest(history, oldest, addr, last));
		*ambiguous = code_history__differs(history, oldest, found, addr);
	}
	return &space->mappings[found];
}

bool code_spaces__is_whole(const struct code_spaces *all, struct code_view view,
			   const struct code_mapping *mapping)
{
	u64 addr = mapping->start, last;
	bool ambiguous;

	for (int step = 0; step < MAX_STEPS; step++, addr = last + 1) {
		const struct code_mapping *found = code_spaces__find(all, view, addr, &last,
								     &ambiguous);

		if (!found || ambiguous || !code_mapping__same_code(found, mapping))
			break;
		if (last >= mapping->last)
			return true;
	}
	return false;
}

u64 code_spaces__program(const struct code_spaces *all, struct code_view view)
{
	const struct code_space *space = space_of(all, view.space);
	u32 mark = space->mappings[mapping_at(space, view.newest)].program;

	return (u64)view.space << 32 | space->mappings[mark].event;
}
