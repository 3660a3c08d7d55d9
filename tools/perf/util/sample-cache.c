// SPDX-License-Identifier: GPL-2.0
/* A hash table whose entries lie end to end in one block, and all go at once. */
#include <errno.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <string.h>
#include <sys/mman.h>

#include "machine.h"
#include "sample.h"
#include "sample-cache.h"
#include "thread.h"

/* Enough for the branches in a few megabytes of hot code. Only the pages in use take memory. */
#define MAX_BYTES	(64 * 1024 * 1024)
#define MIN_BITS	10
#define LARGE_BITS	14
#define MAX_BITS	19
/* A bucket for every so many bytes of entries. Too many buckets would each miss the TLB. */
#define BUCKET_BYTES	(MAX_BYTES >> MAX_BITS)
#define BLOCK_SIZE	(MAX_BYTES + (sizeof(u64) << MAX_BITS))
#define TRIAL_MISSES	(1 << 18)
/* A hit saves several times what a miss costs. */
#define TRIAL_HITS	(TRIAL_MISSES / 4)

struct entry {
	u64 next;		/* in the bucket */
	u64 size;
	struct sample_key key;
	u64 value[];
};

int sample_cache__init(struct sample_cache *cache, void (*release)(void *value))
{
	void *block = mmap(NULL, BLOCK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	if (block == MAP_FAILED)
		return -ENOMEM;
	*cache = (struct sample_cache) {
		.release = release,
		.first = 1,
		.end = 1,
		.bits = MIN_BITS,
		.entries = block,
		.buckets = block + MAX_BYTES,
	};
	return 0;
}

static struct entry *entry_at(const struct sample_cache *cache, u64 name)
{
	return cache->entries + (name - cache->first);
}

#define for_each_name(name, cache) \
	for (u64 name = (cache)->first; name < (cache)->end; name += entry_at(cache, name)->size)

static void empty(struct sample_cache *cache)
{
	if (cache->release) {
		for_each_name(name, cache)
			cache->release(entry_at(cache, name)->value);
	}
	cache->first = cache->end;
}

void sample_cache__exit(struct sample_cache *cache)
{
	empty(cache);
	for (int i = 0; i < SAMPLE_CACHE_OWNERS; i++)
		thread__zput(cache->owners[i].thread);
	if (cache->entries)
		munmap(cache->entries, BLOCK_SIZE);
	cache->entries = NULL;
}

const struct sample_owner *sample_cache__owner(struct sample_cache *cache, struct machine *machine,
					       const struct perf_sample *sample)
{
	struct sample_owner *owner = &cache->owners[sample->tid % SAMPLE_CACHE_OWNERS];

	if (owner->thread && owner->tid == sample->tid && owner->pid == sample->pid &&
	    owner->generation == machine->generation)
		return owner;

	thread__put(owner->thread);
	owner->thread = machine__findnew_thread(machine, sample->pid, sample->tid);
	if (!owner->thread)
		return NULL;
	owner->maps = thread__maps(owner->thread);
	owner->comm = thread__comm_str(owner->thread);
	owner->filtered = thread__is_filtered(owner->thread);
	owner->pid = sample->pid;
	owner->tid = sample->tid;
	owner->generation = machine->generation;
	return owner;
}

static u64 *bucket_of(const struct sample_cache *cache, const struct sample_key *key)
{
	u64 what = (uintptr_t)key->evsel * GOLDEN_RATIO_64 + key->ip + ((u64)key->cpu << 44);
	u64 who = (uintptr_t)key->maps * GOLDEN_RATIO_64 + key->who;
	u64 when = key->time_slice * GOLDEN_RATIO_64 + key->period;
	u64 sum = ((what * GOLDEN_RATIO_32 + who) * GOLDEN_RATIO_32 + when) * GOLDEN_RATIO_32;
	u64 data = (key->data_src * GOLDEN_RATIO_64 + key->weights) * GOLDEN_RATIO_64;

	return &cache->buckets[hash_64(sum + data + key->addr, cache->bits)];
}

void *sample_cache__find(struct sample_cache *cache, const struct machine *machine,
			 const struct sample_key *key)
{
	struct entry *entry;

	if (cache->generation != machine->generation) {
		cache->generation = machine->generation;
		empty(cache);
	}
	for (u64 name = *bucket_of(cache, key); name >= cache->first; name = entry->next) {
		entry = entry_at(cache, name);
		if (!memcmp(&entry->key, key, sizeof(*key))) {
			cache->hits += cache->hits < TRIAL_HITS;
			return entry->value;
		}
	}
	if (++cache->misses == TRIAL_MISSES) {
		cache->rest = cache->hits < TRIAL_HITS ? 16 * TRIAL_MISSES : 0;
		cache->hits = cache->misses = 0;
	}
	cache->missed = *key;
	return NULL;
}

static void link_entry(struct sample_cache *cache, u64 name)
{
	struct entry *entry = entry_at(cache, name);
	u64 *bucket = bucket_of(cache, &entry->key);

	entry->next = *bucket;
	*bucket = name;
}

void *sample_cache__add(struct sample_cache *cache, size_t size)
{
	struct entry *entry;

	size = sizeof(*entry) + PERF_ALIGN(size, sizeof(u64));
	if (cache->end - cache->first + size > MAX_BYTES)
		empty(cache);
	if (cache->end - cache->first > (u64)BUCKET_BYTES << cache->bits) {
		/* Lookups all over a large cache would each miss the TLB. */
		if (cache->bits == LARGE_BITS)
			madvise(cache->entries, BLOCK_SIZE, MADV_HUGEPAGE);
		memset(cache->buckets, 0, sizeof(*cache->buckets) << cache->bits++);
		for_each_name(name, cache)
			link_entry(cache, name);
	}

	entry = entry_at(cache, cache->end);
	*entry = (struct entry) { .size = size, .key = cache->missed };
	link_entry(cache, cache->end);
	cache->end += size;
	return entry->value;
}
