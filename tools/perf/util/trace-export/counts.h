/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A hash table from three words to a count. There is a lookup for each branch
 * of a trace, which is too many for the chains and callbacks of a hashmap.
 */
#ifndef __PERF_TRACE_EXPORT_COUNTS_H
#define __PERF_TRACE_EXPORT_COUNTS_H

#include <linux/compiler.h>
#include <linux/hash.h>
#include <linux/types.h>
#include <stddef.h>

struct auxtrace_count {
	u64 key[3];
	u64 count;		/* 0 in a free slot */
};

struct auxtrace_counts {
	struct auxtrace_count *slots;
	size_t nr, mask;
};

/* The first slot from @slot on that is in use, or NULL */
static inline struct auxtrace_count *auxtrace_counts__next(const struct auxtrace_counts *counts,
							   const struct auxtrace_count *slot)
{
	for (size_t i = slot - counts->slots; i <= counts->mask; i++) {
		if (counts->slots[i].count)
			return &counts->slots[i];
	}
	return NULL;
}

#define auxtrace_counts__for_each(counts, slot)					\
	for (slot = auxtrace_counts__next(counts, (counts)->slots); slot;	\
	     slot = auxtrace_counts__next(counts, slot + 1))

int auxtrace_counts__init(struct auxtrace_counts *counts);
void auxtrace_counts__exit(struct auxtrace_counts *counts);

/* The slot with this key, or else a free one */
static inline struct auxtrace_count *auxtrace_counts__find(const struct auxtrace_counts *counts,
							   u64 a, u64 b, u64 c)
{
	u64 hash = (a * GOLDEN_RATIO_64 + b + (c << 16)) * GOLDEN_RATIO_64;

	for (size_t i = hash >> 32;; i++) {
		struct auxtrace_count *slot = &counts->slots[i & counts->mask];

		if (likely(!((slot->key[0] ^ a) | (slot->key[1] ^ b) | (slot->key[2] ^ c))) ||
		    !slot->count)
			return slot;
	}
}

/* For a key that is not there yet */
int auxtrace_counts__insert(struct auxtrace_counts *counts, u64 a, u64 b, u64 c, u64 count);

static inline int auxtrace_counts__add(struct auxtrace_counts *counts, u64 a, u64 b, u64 c,
				       u64 count)
{
	struct auxtrace_count *slot = auxtrace_counts__find(counts, a, b, c);

	if (unlikely(!slot->count))
		return auxtrace_counts__insert(counts, a, b, c, count);
	slot->count += count;
	return 0;
}

/* Put all @counts->nr at the start of @counts->slots, by key. That ends lookups and adding. */
void auxtrace_counts__sort(struct auxtrace_counts *counts);

/* Once sorted: the first whose key is not below @a, @b, or else the end */
struct auxtrace_count *auxtrace_counts__from(const struct auxtrace_counts *counts, u64 a, u64 b);

#endif /* __PERF_TRACE_EXPORT_COUNTS_H */
