// SPDX-License-Identifier: GPL-2.0
/*
 * Always run the source that is furthest behind, up to where the next one waits.
 *
 * struct auxtrace_heap has too small a key. This heap breaks ties as that one
 * does, so SPE records with equal times come in the order that scripts know.
 */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>

#include "auxtrace/scheduler.h"
#include "auxtrace/sideband.h"
#include "session.h"
#include "util.h"

static bool before(const struct auxtrace_source *a, const struct auxtrace_source *b)
{
	if (a->after != b->after)
		return a->after < b->after;
	return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static void rise(struct auxtrace_source **heap, size_t hole, struct auxtrace_source *source)
{
	for (; hole && before(source, heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
		heap[hole] = heap[(hole - 1) / 2];
	heap[hole] = source;
}

static void remove_first(struct auxtrace_scheduler *sched)
{
	struct auxtrace_source **heap = sched->heap;
	size_t last = --sched->nr, hole = 0;

	for (size_t child = 1; child <= last; hole = child, child = 2 * child + 1) {
		child += child < last && !before(heap[child], heap[child + 1]);
		heap[hole] = heap[child];
	}
	if (hole < last)
		rise(heap, hole, heap[last]);
}

int auxtrace_scheduler__add(struct auxtrace_scheduler *sched, struct auxtrace_source *source)
{
	if (realloc_array_as_needed(sched->heap, sched->size, sched->nr, NULL))
		return -ENOMEM;
	rise(sched->heap, sched->nr++, source);
	return 0;
}

void auxtrace_scheduler__exit(struct auxtrace_scheduler *sched)
{
	zfree(&sched->heap);
}

/* Deliver the events that come before @source, and find how far it may go. */
static int make_way(struct auxtrace_scheduler *sched, struct auxtrace_source *source, u64 limit)
{
	const struct auxtrace_source *next = sched->nr ? sched->heap[0] : NULL;
	struct auxtrace_sideband *sb = sched->sideband;
	u32 last = max(sb->delivered, source->after);

	while (sched->timed && last < sb->nr &&
	       auxtrace_sideband__time(sb, last + 1) <= source->time)
		last++;
	if (sched->timed && last < sb->nr)
		limit = min(limit, auxtrace_sideband__time(sb, last + 1) - 1);

	sched->until = limit;
	if (next && next->after == source->after)
		limit = min(limit, next->time - (source->order > next->order));
	source->until = limit;
	return auxtrace_sideband__deliver(sb, last);
}

int auxtrace_scheduler__run(struct auxtrace_scheduler *sched, u32 last, bool end)
{
	struct auxtrace_sideband *sb = sched->sideband;
	u64 limit = sched->timed && !end ? auxtrace_sideband__time(sb, last) : ~0ULL;
	int err = 0;

	while (!err && !session_done()) {
		struct auxtrace_source *source = sched->nr ? sched->heap[0] : NULL;

		if (!source || source->after > last || source->time > limit)
			return end ? auxtrace_sideband__finish(sb) :
				     auxtrace_sideband__deliver(sb, last);
		remove_first(sched);
		err = make_way(sched, source, limit) ?: sched->run(sched, source);
	}
	return err;
}
