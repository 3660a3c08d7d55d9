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
	u64 count;
};

/* The entries lie in a row, so that only their small index has room to spare. */
struct auxtrace_counts {
	struct auxtrace_count *entries;
	u32 *index;		/* by hash: the number of an entry plus 1, or 0 */
	size_t nr, mask;
};

#define auxtrace_counts__for_each(counts, entry) \
	for (entry = (counts)->entries; entry < (counts)->entries + (counts)->nr; entry++)

int auxtrace_counts__init(struct auxtrace_counts *counts);
void auxtrace_counts__exit(struct auxtrace_counts *counts);

/* The place in the index that has this key, or else a free one */
static inline u32 *auxtrace_counts__slot(const struct auxtrace_counts *counts, u64 a, u64 b, u64 c)
{
	u64 hash = (a * GOLDEN_RATIO_64 + b + (c << 16)) * GOLDEN_RATIO_64;

	for (size_t i = hash >> 32;; i++) {
		u32 *slot = &counts->index[i & counts->mask];
		const u64 *key;

		if (!*slot)
			return slot;
		key = counts->entries[*slot - 1].key;
		if (likely(!((key[0] ^ a) | (key[1] ^ b) | (key[2] ^ c))))
			return slot;
	}
}

/* 0 for a key that is not there */
static inline u64 auxtrace_counts__get(const struct auxtrace_counts *counts, u64 a, u64 b, u64 c)
{
	u32 number = *auxtrace_counts__slot(counts, a, b, c);

	return number ? counts->entries[number - 1].count : 0;
}

/* For a key that is not there yet */
int auxtrace_counts__insert(struct auxtrace_counts *counts, u64 a, u64 b, u64 c, u64 count);

static inline int auxtrace_counts__add(struct auxtrace_counts *counts, u64 a, u64 b, u64 c,
				       u64 count)
{
	u32 number = *auxtrace_counts__slot(counts, a, b, c);

	if (unlikely(!number))
		return auxtrace_counts__insert(counts, a, b, c, count);
	counts->entries[number - 1].count += count;
	return 0;
}

/* Put the entries in the order of their keys. That ends lookups and adding. */
void auxtrace_counts__sort(struct auxtrace_counts *counts);

/* Once sorted: the first whose key is not below @a, @b, or else the end */
struct auxtrace_count *auxtrace_counts__from(const struct auxtrace_counts *counts, u64 a, u64 b);

#endif /* __PERF_TRACE_EXPORT_COUNTS_H */
