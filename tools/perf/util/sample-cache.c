// SPDX-License-Identifier: GPL-2.0
/* A hash table whose entries lie end to end in one block, and all go at once. */
#include <errno.h>
#include <linux/hash.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "machine.h"
#include "sample-cache.h"

/* Enough for the branches in a few megabytes of hot code. Only the pages in use take memory. */
#define MAX_BYTES	(32 * 1024 * 1024)
#define MIN_BITS	10
#define MAX_BITS	18
/* A bucket for every so many bytes of entries. Too many buckets would each miss the TLB. */
#define BUCKET_BYTES	(MAX_BYTES >> MAX_BITS)
#define TRIAL_MISSES	(1 << 16)

struct entry {
	u64 next;		/* in the bucket */
	u64 size;
	struct sample_key key;
	u64 value[];
};

int sample_cache__init(struct sample_cache *cache, void (*release)(void *value))
{
	*cache = (struct sample_cache) {
		.release = release,
		.first = 1,
		.end = 1,
		.bits = MIN_BITS,
		.buckets = calloc(1 << MAX_BITS, sizeof(*cache->buckets)),
		.entries = malloc(MAX_BYTES),
	};
	return cache->buckets && cache->entries ? 0 : -ENOMEM;
}

static struct entry *entry_at(const struct sample_cache *cache, u64 name)
{
	return cache->entries + (name - cache->first);
}

#define for_each_name(name, cache) \
	for (u64 name = (cache)->first; name < (cache)->end; name += entry_at(cache, name)->size)

static void empty(struct sample_cache *cache)
{
	for_each_name(name, cache)
		cache->release(entry_at(cache, name)->value);
	cache->first = cache->end;
}

void sample_cache__exit(struct sample_cache *cache)
{
	empty(cache);
	zfree(&cache->buckets);
	zfree(&cache->entries);
}

static u64 *bucket_of(const struct sample_cache *cache, const struct sample_key *key)
{
	u64 where = key->ip + ((u64)key->insn << 32) + key->evsel_word;
	u64 who = key->tid + ((u64)key->cpu << 22) + ((u64)key->flags << 34);
	u64 sum =
		((where * GOLDEN_RATIO_64 + who) * GOLDEN_RATIO_32 + key->period) * GOLDEN_RATIO_32;

	return &cache->buckets[hash_64(sum + key->addr, cache->bits)];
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
			cache->hits += cache->hits < TRIAL_MISSES;
			return entry->value;
		}
	}
	if (++cache->misses == TRIAL_MISSES) {
		cache->rest = cache->hits < TRIAL_MISSES / 2 ? 16 * TRIAL_MISSES : 0;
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
