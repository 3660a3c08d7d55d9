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
 * After cs_etm_spaces__seal() nothing changes, and any thread may look.
 */
#ifndef __PERF_CS_ETM_SPACE_H
#define __PERF_CS_ETM_SPACE_H

#include "cs-etm-record.h"

struct cs_etm_image;
struct cs_etm_space;

struct cs_etm_mapping {
	u64 start, last;	/* both inclusive */
	u64 offset;		/* of @start in the image */
	struct cs_etm_image *image;	/* NULL for no code at all */
	u32 space;
	u32 event;
	u32 order;		/* private */
	bool yields;		/* it makes no newer mapping ambiguous */
	bool undated;		/* it may have been made before @event */
	bool anonymous;
	bool jitted;		/* it is a copy of what anonymous memory held */
};

/* From @event on, @tid belongs to this process. */
struct cs_etm_owner {
	pid_t tid, pid;
	u32 space;
	u32 event;
};

/* These exist from the start. */
enum { CS_ETM_SPACE_NONE, CS_ETM_SPACE_KERNEL, CS_ETM_SPACE_GUEST, CS_ETM_FIXED_SPACES };

struct cs_etm_spaces {
	struct cs_etm_space *spaces;
	struct cs_etm_mapping *mappings;	/* once sealed, by space and then by event */
	struct cs_etm_owner *owners;
	u32 nr_spaces, nr_mappings, nr_owners;
};

int cs_etm_spaces__init(struct cs_etm_spaces *all);
void cs_etm_spaces__exit(struct cs_etm_spaces *all);

/* A space that starts as a copy of @parent. Returns its number, or an error. */
int cs_etm_spaces__add(struct cs_etm_spaces *all, u32 parent, u32 event);
/* Of two mappings with one event, the one that was added first hides the other. */
int cs_etm_spaces__map(struct cs_etm_spaces *all, const struct cs_etm_mapping *mapping);
int cs_etm_spaces__exec(struct cs_etm_spaces *all, u32 space, u32 event);
int cs_etm_spaces__own(struct cs_etm_spaces *all, const struct cs_etm_owner *owner);
/* Once sealed, mappings may be shortened or backdated. Then seal again. */
int cs_etm_spaces__seal(struct cs_etm_spaces *all);

/*
 * The next two lower @*next to the first event after @event or @to that would
 * change their answer.
 */
const struct cs_etm_owner *cs_etm_spaces__owner(const struct cs_etm_spaces *all, pid_t tid,
						u32 event, u32 *next);
struct cs_etm_view cs_etm_spaces__view(const struct cs_etm_spaces *all, u32 space,
				       u32 from, u32 to, u32 *next);

/*
 * The mapping that holds @addr, or NULL. The answer holds up to and including
 * @*last.
 */
const struct cs_etm_mapping *cs_etm_spaces__find(const struct cs_etm_spaces *all,
						 struct cs_etm_view view, u64 addr, u64 *last,
						 bool *ambiguous);

/* Does mapping number @index take addresses that other code once had? */
bool cs_etm_spaces__replaces(const struct cs_etm_spaces *all, u32 index);

/* Does it take addresses that its program had mapped before? */
bool cs_etm_spaces__overlaps(const struct cs_etm_spaces *all, u32 index);

/* Make @mapping count from just after @event. */
static inline void cs_etm_mapping__backdate(struct cs_etm_mapping *mapping, u32 event)
{
	mapping->event = event;
	mapping->order = ~0U;
}

/* The last exec in a view, or else the start of its space, as a number that tells them apart */
u32 cs_etm_spaces__program(const struct cs_etm_spaces *all, struct cs_etm_view view);

static inline u64 cs_etm_view__key(struct cs_etm_view view)
{
	return (u64)view.oldest << 32 | view.newest;
}

#endif /* __PERF_CS_ETM_SPACE_H */
