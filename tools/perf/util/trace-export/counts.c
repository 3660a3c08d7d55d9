// SPDX-License-Identifier: GPL-2.0
/* Grow and sort a table of counts. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "auxtrace/search.h"
#include "trace-export/counts.h"

#define FIRST_SIZE	256
/* Each collision costs a mispredicted branch. */
#define SLOTS_A_KEY	4

static int allocate(struct auxtrace_counts *counts, size_t size)
{
	*counts = (struct auxtrace_counts) {
		.slots = calloc(size, sizeof(*counts->slots)),
		.mask = size - 1,
	};
	return counts->slots ? 0 : -ENOMEM;
}

int auxtrace_counts__init(struct auxtrace_counts *counts)
{
	return allocate(counts, FIRST_SIZE);
}

void auxtrace_counts__exit(struct auxtrace_counts *counts)
{
	zfree(&counts->slots);
}

static void put(struct auxtrace_counts *counts, const struct auxtrace_count *new)
{
	*auxtrace_counts__find(counts, new->key[0], new->key[1], new->key[2]) = *new;
	counts->nr++;
}

int auxtrace_counts__insert(struct auxtrace_counts *counts, u64 a, u64 b, u64 c, u64 count)
{
	if (counts->nr > counts->mask / SLOTS_A_KEY) {
		struct auxtrace_counts larger;
		struct auxtrace_count *slot;

		if (allocate(&larger, 2 * (counts->mask + 1)))
			return -ENOMEM;
		auxtrace_counts__for_each(counts, slot)
			put(&larger, slot);
		free(counts->slots);
		*counts = larger;
	}
	if (count)
		put(counts, &(struct auxtrace_count) { { a, b, c }, count });
	return 0;
}

static int compare_keys(const void *left, const void *right)
{
	const struct auxtrace_count *a = left, *b = right;

	return auxtrace_compare(a->key[0], b->key[0]) ?: auxtrace_compare(a->key[1], b->key[1]) ?:
	       auxtrace_compare(a->key[2], b->key[2]);
}

void auxtrace_counts__sort(struct auxtrace_counts *counts)
{
	struct auxtrace_count *slot, *next = counts->slots;

	auxtrace_counts__for_each(counts, slot) {
		struct auxtrace_count moved = *slot;

		slot->count = 0;
		*next++ = moved;
	}
	qsort(counts->slots, counts->nr, sizeof(*counts->slots), compare_keys);
}

struct auxtrace_count *auxtrace_counts__from(const struct auxtrace_counts *counts, u64 a, u64 b)
{
	const struct auxtrace_count wanted = { .key = { a, b } };

	return counts->slots + auxtrace_bisect(0, counts->nr, i,
					     compare_keys(&counts->slots[i], &wanted) >= 0);
}
