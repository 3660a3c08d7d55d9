/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The address spaces of a recording, over all of its time.
 *
 * Time here is the number of a side-band event. Nothing is ever unmapped: a
 * newer mapping hides what it overlaps, and an exec hides everything. A view
 * is one space from one of its mappings to another. Where the trace leaves
 * open when it ran, the two differ, and an address that had different code in
 * between is ambiguous.
 *
 * After code_spaces__seal() nothing changes, and any thread may look.
 */
#ifndef __PERF_TRACE_CODE_SPACE_H
#define __PERF_TRACE_CODE_SPACE_H

#include "cs-etm-decoder/cs-etm-element.h"

struct code_image;
struct code_space;

struct code_mapping {
	u64 start, last;	/* both inclusive */
	u64 offset;		/* of @start in the image */
	struct code_image *image;	/* NULL for no code at all */
	u32 space;
	u32 event;
	u32 order;		/* private */
	bool yields;		/* it makes no newer mapping ambiguous */
	bool undated;		/* it may have been made before @event */
	bool anonymous;
	bool jitted;		/* it is a copy of what anonymous memory held */
};

/* From @event on, @tid belongs to this process. */
struct code_owner {
	pid_t tid, pid;
	u32 space;
	u32 event;
};

/* These exist from the start. */
enum { CODE_SPACE_NONE, CODE_SPACE_KERNEL, CODE_SPACE_GUEST, CODE_FIXED_SPACES };

struct code_spaces {
	struct code_space *spaces;
	struct code_mapping *mappings;	/* once sealed, by space and then by event */
	struct code_owner *owners;
	u32 nr_spaces, nr_mappings, nr_owners;
};

int code_spaces__init(struct code_spaces *all);
void code_spaces__exit(struct code_spaces *all);

/* A space that starts as a copy of @parent. Returns its number, or an error. */
int code_spaces__add(struct code_spaces *all, u32 parent, u32 event);
/* Of two mappings with one event, the one that was added first hides the other. */
int code_spaces__map(struct code_spaces *all, const struct code_mapping *mapping);
int code_spaces__exec(struct code_spaces *all, u32 space, u32 event);
int code_spaces__own(struct code_spaces *all, const struct code_owner *owner);
/* Once sealed, mappings may be shortened or backdated. Then seal again. */
int code_spaces__seal(struct code_spaces *all);

/*
 * The next two lower @*next to the first event after @event or @to that would
 * change their answer.
 */
const struct code_owner *code_spaces__owner(const struct code_spaces *all, pid_t tid,
						u32 event, u32 *next);
struct code_view code_spaces__view(const struct code_spaces *all, u32 space,
				       u32 from, u32 to, u32 *next);

/*
 * The mapping that holds @addr, or NULL. The answer holds up to and including
 * @*last.
 */
const struct code_mapping *code_spaces__find(const struct code_spaces *all,
						 struct code_view view, u64 addr, u64 *last,
						 bool *ambiguous);

/* Does mapping number @index take addresses that other code once had? */
bool code_spaces__replaces(const struct code_spaces *all, u32 index);

/* Does it take addresses that its program had mapped before? */
bool code_spaces__overlaps(const struct code_spaces *all, u32 index);

/* Make @mapping count from just after @event. */
static inline void code_mapping__backdate(struct code_mapping *mapping, u32 event)
{
	mapping->event = event;
	mapping->order = ~0U;
}

/* The last exec in a view, or else the start of its space, as a number that tells them apart */
u32 code_spaces__program(const struct code_spaces *all, struct code_view view);

static inline u64 code_view__key(struct code_view view)
{
	return (u64)view.oldest << 32 | view.newest;
}

#endif /* __PERF_TRACE_CODE_SPACE_H */
