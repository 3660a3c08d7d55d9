/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cache of A64 basic blocks, each linked to the blocks that follow it.
 *
 * A block belongs to an image, by file offset, and serves every process that maps
 * the same extent of it. Where other code hides a part of the mapping, and in the
 * kernel, a block belongs to one view. Each thread has its own cache.
 */
#ifndef __PERF_CS_ETM_BLOCK_H
#define __PERF_CS_ETM_BLOCK_H

#include <linux/hash.h>

#include "cs-etm-api.h"

/* With the hash table, 18 MiB for a thread. A cache that is full starts afresh. */
#ifndef CS_ETM_BLOCK_HASH_BITS
#define CS_ETM_BLOCK_HASH_BITS	18
#endif
#define CS_ETM_MAX_BLOCKS	(1 << CS_ETM_BLOCK_HASH_BITS)
#define CS_ETM_REGION_BITS	14
#define CS_ETM_NR_REGIONS	1024

/* What about a trace unit changes its blocks. These fit below an address. */
#define CS_ETM_BLOCK_WAIT	1	/* WFI and WFE are waypoints */
#define CS_ETM_BLOCK_RETURNS	2	/* there is a return stack */

/* The code from an address up to and including the next waypoint */
struct cs_etm_block {
	/* By atom, N and E. NULL until followed, and wherever there is more to do. */
	struct cs_etm_block *next[2];
	struct cs_etm_range_info info[2];
	u64 start;		/* its address, less the bias of its region */
	u32 nr_insns;
	s32 offset;		/* from the waypoint to a direct target */
	u64 key;		/* the number of an extent, or the key of a view */
	struct cs_etm_block *chain;
	u8 variant;
	bool takes_address;	/* after E, an address packet is all that it needs */
	bool unlinked;		/* the target is not in the image */
	bool open;		/* it has a site whose switch is open, so it gets no links */
};

/* The switches that are not in the form that the images hold */
#define CS_ETM_MAX_FLIPS	8
struct cs_etm_flips {
	const struct code_switch *all[CS_ETM_MAX_FLIPS];	/* NULL after the last */
};

/* The sites from an address on, in its mapping. A site's address is its offset plus @bias. */
struct cs_etm_sites {
	const struct code_site *next, *end;
	u64 bias;
};

/* Addresses of a view whose blocks have one key */
struct cs_etm_region {
	u64 view, start, size;
	u64 key, bias;
};

struct cs_etm_blocks {
	struct cs_etm_block *hash[1 << CS_ETM_BLOCK_HASH_BITS];
	struct cs_etm_region regions[CS_ETM_NR_REGIONS];
	struct code_window window;
	struct cs_etm_block *blocks;
	struct cs_etm_tally *tally;	/* of the same thread, if there is a counter */
	u32 nr;
	u32 generation;		/* changes whenever blocks are thrown away */
};

/* Why there is no block */
struct cs_etm_block_error {
	u32 nr_insns;		/* that could be read */
	enum auxtrace_loss_cause cause;
	const char *file, *text;
};

struct cs_etm_blocks *cs_etm_blocks__new(const struct cs_etm_setup *setup);
void cs_etm_blocks__delete(struct cs_etm_blocks *cache);

static inline struct cs_etm_block **cs_etm_blocks__bucket(struct cs_etm_blocks *cache,
							  u64 key, u64 start)
{
	return &cache->hash[(start / 4 + hash_32(key, 32)) % (1 << CS_ETM_BLOCK_HASH_BITS)];
}

static inline struct cs_etm_block *cs_etm_blocks__find(struct cs_etm_blocks *cache,
						       u64 key, u64 start, u8 variant)
{
	struct cs_etm_block *block = *cs_etm_blocks__bucket(cache, key, start);

	while (block && (block->start != start || block->key != key || block->variant != variant))
		block = block->chain;
	return block;
}

/* Where the region of @addr is kept. Another may be there. */
static inline unsigned int cs_etm_region__slot(u64 view, u64 addr)
{
	return ((addr >> CS_ETM_REGION_BITS) + hash_32(view, 10)) % CS_ETM_NR_REGIONS;
}

static inline bool cs_etm_region__has(const struct cs_etm_region *region, u64 view, u64 addr)
{
	return addr - region->start < region->size && region->view == view;
}

/* Find the block at @addr, or else make it. Returns NULL with @error filled in. */
struct cs_etm_block *cs_etm_blocks__get(struct cs_etm_blocks *cache, struct code_view view,
					u64 addr, u8 variant, struct cs_etm_block_error *error);
/* Fill in @block, which is not cached, as the code at @addr is with @flips. */
bool cs_etm_blocks__read(struct cs_etm_blocks *cache, struct code_view view, u64 addr, u8 variant,
			 const struct cs_etm_flips *flips, struct cs_etm_block *block,
			 struct cs_etm_block_error *error);
/* The code at @addr must have been read. */
struct cs_etm_sites cs_etm_blocks__sites(struct cs_etm_blocks *cache, struct code_view view,
					 u64 addr);

static inline bool cs_etm_sites__before(const struct cs_etm_sites *sites, u64 addr)
{
	return sites->next < sites->end && sites->next->offset + sites->bias < addr;
}

#endif /* __PERF_CS_ETM_BLOCK_H */
