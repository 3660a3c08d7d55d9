/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The address spaces of a recording, over time.
 *
 * Time here is the number of a side-band event. Nothing is ever unmapped: a
 * newer mapping hides what it overlaps, and an exec hides everything.
 *
 * Changes take effect in code_spaces__commit(). Between that and the next
 * change, any thread may look.
 */
#ifndef __PERF_TRACE_CODE_SPACE_H
#define __PERF_TRACE_CODE_SPACE_H

#include <linux/types.h>
#include <stdbool.h>
#include <sys/types.h>

struct code_image;
struct int_node;

/* Decoders compare their states with memcmp(), so padding must fail the build. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
/*
 * One space from one event to another. Where the trace leaves open when it ran,
 * the two differ, and an address that had different code in between is ambiguous.
 */
struct code_view {
	u32 space, oldest, newest;
};

/* A thread, and the code that it can run */
struct code_task {
	pid_t pid, tid;
	struct code_view user, kernel;
	u32 needs;		/* the last side-band event that all this rests on */
	u16 guest;
	u16 unsure;		/* one of several threads; @tid is -1, and @pid may be */
};
#pragma GCC diagnostic pop

struct code_mapping {
	u64 start, last;	/* both inclusive */
	u64 offset;		/* of @start in the image */
	struct code_image *image;	/* NULL marks the start of a space, or an exec */
	u64 undated;		/* if it may be older than @event: 1 + the caller's cookie */
	u32 event;
	u32 extent;		/* the same for all mappings of these bytes of the image; or 0 */
	bool yields;		/* it makes no newer mapping ambiguous */
	bool anonymous;
	bool jitted;		/* it is a copy of what anonymous memory held */

	/* private: */
	bool fresh, by_exec;
	u32 order, program;
};

/* A mapping must end before the last address, so a longer one is cut. */
static inline struct code_mapping code_mapping__of(u32 event, u64 start, u64 size, u64 offset,
						   struct code_image *image)
{
	return (struct code_mapping) {
		.start = start,
		.last = start + (size < ~start ? size : ~start) - 1,
		.offset = offset,
		.image = image,
		.event = event,
	};
}

/* From @event on, a thread belongs to this process. */
struct code_owner {
	pid_t pid;
	u32 space;
	u32 event;
};

/* These exist from the start. */
enum { CODE_SPACE_NONE, CODE_SPACE_KERNEL, CODE_SPACE_GUEST, CODE_FIXED_SPACES };

struct code_spaces {
	struct code_space **spaces;	/* by number; NULL once no thread is left */
	u32 *changed;
	struct intlist *threads;	/* the owners of each thread ID */
	size_t nr_spaces, spaces_size, nr_changed, changed_size;
	u32 nr_extents;
	u32 generation;			/* changes whenever an earlier answer may no longer hold */
};

/* What a commit tells of new mappings. Any may be NULL. */
struct code_commit {
	/* An undated mapping was free to count from event @after. */
	int (*backdated)(struct code_commit *commit, u64 cookie, u32 after);
	/* A mapping took addresses that other code once had. */
	int (*reused)(struct code_commit *commit, u32 event);
	/* The offset in a program's file from which on there is no code */
	u64 (*code_end)(struct code_image *image);
	u32 oldest;		/* no view will start before this event */
};

int code_spaces__init(struct code_spaces *all);
void code_spaces__exit(struct code_spaces *all);

/* A space that starts as a copy of @parent. Returns its number, or an error. */
int code_spaces__add(struct code_spaces *all, u32 parent, u32 event);
/* Of two mappings with one event, the one that was added first hides the other. */
int code_spaces__map(struct code_spaces *all, u32 space, const struct code_mapping *mapping);
int code_spaces__exec(struct code_spaces *all, u32 space, u32 event);
int code_spaces__own(struct code_spaces *all, pid_t tid, const struct code_owner *owner);
int code_spaces__commit(struct code_spaces *all, struct code_commit *commit);
/* Forget a thread that exited at @event, and its space if no other thread has that. */
void code_spaces__disown(struct code_spaces *all, pid_t tid, u32 event);

/*
 * The next two lower @*next to the first event after @event or @to that would
 * change their answer.
 */
const struct code_owner *code_spaces__owner(const struct code_spaces *all, pid_t tid, u32 event,
					    u32 *next);
struct code_view code_spaces__view(const struct code_spaces *all, u32 space, u32 from, u32 to,
				   u32 *next);

/* Was the thread of a node of @threads ever in process @pid? */
bool code_spaces__was_in(const struct int_node *thread, pid_t pid);

/* The mapping that holds @addr, or NULL. The answer holds up to and including @*last. */
const struct code_mapping *code_spaces__find(const struct code_spaces *all, struct code_view view,
					     u64 addr, u64 *last, bool *ambiguous);

/* Does the view have the code of @mapping at all of its addresses? */
bool code_spaces__is_whole(const struct code_spaces *all, struct code_view view,
			   const struct code_mapping *mapping);

/* A number that changes with each exec, and differs between spaces */
u64 code_spaces__program(const struct code_spaces *all, struct code_view view);

static inline bool code_task__same_thread(const struct code_task *a, const struct code_task *b)
{
	return a->tid == b->tid && a->pid == b->pid && a->guest == b->guest;
}

/* It differs between views, and is no extent's number. An event but 0 belongs to one space. */
static inline u64 code_view__key(struct code_view view)
{
	u32 start = 1U << 31 | view.space;

	return (u64)(view.oldest ?: start) << 32 | (view.newest ?: start);
}

#endif /* __PERF_TRACE_CODE_SPACE_H */
