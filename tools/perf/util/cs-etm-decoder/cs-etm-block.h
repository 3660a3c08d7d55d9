/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cache of A64 basic blocks, each linked to the blocks that follow it.
 *
 * A block belongs to a view, so none outlives an exec, a new mapping or patched
 * text. Each thread has its own cache.
 */
#ifndef __PERF_CS_ETM_BLOCK_H
#define __PERF_CS_ETM_BLOCK_H

#include <linux/hash.h>

#include "trace-code/code.h"

/* With the hash table, 18 MiB for a thread. A cache that is full starts afresh. */
#ifndef CS_ETM_BLOCK_HASH_BITS
#define CS_ETM_BLOCK_HASH_BITS	18
#endif
#define CS_ETM_MAX_BLOCKS	(1 << CS_ETM_BLOCK_HASH_BITS)

/* What about a trace unit changes its blocks. These fit below an address. */
#define CS_ETM_BLOCK_WAIT	1	/* WFI and WFE are waypoints */
#define CS_ETM_BLOCK_RETURNS	2	/* there is a return stack */

/* The code from an address up to and including the next waypoint */
struct cs_etm_block {
	/* By atom, N and E. NULL until followed, and wherever there is more to do. */
	struct cs_etm_block *next[2];
	struct cs_etm_range_info info[2];
	u64 start;
	u32 nr_insns;
	s32 offset;		/* from the waypoint to a direct target */
	u64 view;
	struct cs_etm_block *chain;
	u8 variant;
	bool takes_address;	/* after E, an address packet is all that it needs */
	bool unlinked;		/* the target is not in the image */
};

struct cs_etm_blocks {
	struct code_window window;
	struct cs_etm_block *blocks, **hash;
	u32 nr;
	u32 generation;		/* changes whenever blocks are thrown away */
};

/* Why there is no block */
struct cs_etm_block_error {
	u32 nr_insns;		/* that could be read */
	enum auxtrace_loss_cause cause;
	const char *file, *text;
};

int cs_etm_blocks__init(struct cs_etm_blocks *cache, struct trace_code *code);
void cs_etm_blocks__exit(struct cs_etm_blocks *cache);

static inline struct cs_etm_block **cs_etm_blocks__bucket(const struct cs_etm_blocks *cache,
							  u64 view, u64 addr)
{
	return &cache->hash[(addr / 4 + hash_32(view, 32)) % (1 << CS_ETM_BLOCK_HASH_BITS)];
}

static inline struct cs_etm_block *cs_etm_blocks__find(const struct cs_etm_blocks *cache,
						       u64 view, u64 addr, u8 variant)
{
	struct cs_etm_block *block = *cs_etm_blocks__bucket(cache, view, addr);

	while (block && (block->start != addr || block->view != view || block->variant != variant))
		block = block->chain;
	return block;
}

/* Find the block, or else make it. Returns NULL with @error filled in. */
struct cs_etm_block *cs_etm_blocks__get(struct cs_etm_blocks *cache, struct code_view view,
					u64 addr, u8 variant, struct cs_etm_block_error *error);

/* The target of the direct A64 branch that ends @range, or 0 */
u64 cs_etm_range__target(struct code_window *window, const struct code_task *task,
			  const struct cs_etm_range *range);

#endif /* __PERF_CS_ETM_BLOCK_H */
