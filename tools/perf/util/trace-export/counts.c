// SPDX-License-Identifier: GPL-2.0
/* Grow and sort a table of counts. */
#include <errno.h>
#include <limits.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "auxtrace/search.h"
#include "trace-export/counts.h"

#define FIRST_SIZE	256
#define LARGE_SIZE	(1 << 20)

/* Each collision costs a mispredicted branch, but in a large table memory matters more. */
static size_t room(size_t size)
{
	return size / (size < LARGE_SIZE ? 4 : 2);
}

static int resize(struct auxtrace_counts *counts, size_t size)
{
	struct auxtrace_count *entries = size - 1 > UINT_MAX ? NULL :
		reallocarray(counts->entries, room(size), sizeof(*entries));
	u32 *index = entries ? calloc(size, sizeof(*index)) : NULL;

	counts->entries = entries ?: counts->entries;
	if (!index)
		return -ENOMEM;
	free(counts->index);
	counts->index = index;
	counts->mask = size - 1;
	for (size_t i = 0; i < counts->nr; i++) {
		const u64 *key = entries[i].key;

		*auxtrace_counts__slot(counts, key[0], key[1], key[2]) = i + 1;
	}
	return 0;
}

int auxtrace_counts__init(struct auxtrace_counts *counts)
{
	*counts = (struct auxtrace_counts) {};
	return resize(counts, FIRST_SIZE);
}

void auxtrace_counts__exit(struct auxtrace_counts *counts)
{
	zfree(&counts->entries);
	zfree(&counts->index);
}

int auxtrace_counts__insert(struct auxtrace_counts *counts, u64 a, u64 b, u64 c, u64 count)
{
	if (!count)
		return 0;
	if (counts->nr == room(counts->mask + 1) && resize(counts, 2 * (counts->mask + 1)))
		return -ENOMEM;
	counts->entries[counts->nr++] = (struct auxtrace_count) { { a, b, c }, count };
	*auxtrace_counts__slot(counts, a, b, c) = counts->nr;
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
	zfree(&counts->index);
	qsort(counts->entries, counts->nr, sizeof(*counts->entries), compare_keys);
}

struct auxtrace_count *auxtrace_counts__from(const struct auxtrace_counts *counts, u64 a, u64 b)
{
	const struct auxtrace_count wanted = { .key = { a, b } };

	return counts->entries + auxtrace_bisect(0, counts->nr, i,
					     compare_keys(&counts->entries[i], &wanted) >= 0);
}
