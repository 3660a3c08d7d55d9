/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Remember what a command has worked out for a sample.
 *
 * Hardware trace gives the same samples over and over. A cache holds a value for
 * each distinct one. It is emptied when it is full, and when the generation of
 * the machine changes.
 */
#ifndef __PERF_SAMPLE_CACHE_H
#define __PERF_SAMPLE_CACHE_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define SAMPLE_CACHE_OWNERS	256

struct machine;
struct perf_sample;

/* The thread of a sample, and what that has in common with others of its process */
struct sample_owner {
	struct thread *thread;
	const struct maps *maps;
	const char *comm;	/* equal names have one address */
	bool filtered;

	/* private: */
	u32 pid, tid;
	u64 generation;
};

/* A member that does not bear on the value is best left 0. There is no padding. */
struct sample_key {
	const struct evsel *evsel;
	const struct maps *maps;
	u64 ip, addr;
	u64 data_src, weights;
	u64 period;
	u64 who;		/* IDs, or the address of a name */
	union {
		u64 time_slice;
		struct {
			u32 flags, insn;
		};
	};
	u32 cpu;
	union {
		u16 misc;
		u16 parallelism;
	};
	u8 insn_len, cpumode;
};

struct sample_cache {
	void (*release)(void *value);	/* called as a value leaves; may be NULL */
	u64 generation;
	/*
	 * Entries are named by the number of bytes ever added before them, so old names
	 * stay old.
	 */
	u64 first, end;
	u64 *buckets;
	unsigned int bits;		/* of the hash that are in use */
	void *entries;
	struct sample_key missed;
	u32 hits, misses;		/* in this trial */
	u32 rest;			/* samples until the next trial */
	struct sample_owner owners[SAMPLE_CACHE_OWNERS];
};

int sample_cache__init(struct sample_cache *cache, void (*release)(void *value));
/* Also takes a cache that is all zeros. Call it before the machine is deleted. */
void sample_cache__exit(struct sample_cache *cache);

/* Ask once for each sample. Where few samples are equal, a lookup costs more than it saves. */
static inline bool sample_cache__rests(struct sample_cache *cache)
{
	return cache->rest && cache->rest--;
}

/* It is valid until the next call of this function. NULL for want of memory. */
const struct sample_owner *sample_cache__owner(struct sample_cache *cache, struct machine *machine,
					       const struct perf_sample *sample);
/* The value for @key, or NULL. A value is valid until the next call on the cache. */
void *sample_cache__find(struct sample_cache *cache, const struct machine *machine,
			 const struct sample_key *key);
/* Room for the value that sample_cache__find() last missed. @size is at most 1 MiB. */
void *sample_cache__add(struct sample_cache *cache, size_t size);

#endif /* __PERF_SAMPLE_CACHE_H */
