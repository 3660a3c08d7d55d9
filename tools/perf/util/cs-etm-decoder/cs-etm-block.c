// SPDX-License-Identifier: GPL-2.0
/* Read instructions up to a waypoint, once. */
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "cs-etm-block.h"
#include "cs-etm-insn-decoder.h"
#include "cs-etm-tally.h"

struct cs_etm_blocks *cs_etm_blocks__new(const struct cs_etm_setup *setup)
{
	struct cs_etm_blocks *cache = zalloc(sizeof(*cache));

	if (!cache)
		return NULL;
	cache->window.code = setup->code;
	cache->blocks = aligned_alloc(64, CS_ETM_MAX_BLOCKS * sizeof(struct cs_etm_block));
	cache->tally = setup->counter ? cs_etm_tally__new(setup) : NULL;
	if (cache->blocks && (cache->tally || !setup->counter))
		return cache;
	cs_etm_blocks__delete(cache);
	return NULL;
}

void cs_etm_blocks__delete(struct cs_etm_blocks *cache)
{
	if (!cache)
		return;
	cs_etm_tally__delete(cache->tally);
	free(cache->blocks);
	free(cache);
}

/* Counts the instructions in @error->nr_insns, the waypoint among them. */
static bool find_waypoint(struct code_window *window, struct code_view view, u64 addr,
			  bool waits, struct cs_etm_waypoint *waypoint,
			  struct cs_etm_block_error *error)
{
	const u8 *data = NULL;
	size_t left = 0;
	u32 insn;

	*error = (struct cs_etm_block_error) {};
	for (; error->nr_insns < CS_ETM_MAX_RANGE_BYTES / 4; data += 4, left -= 4) {
		if (left < 4)
			left = code_window__get(window, view, addr + 4 * error->nr_insns, &data);
		if (left < 4) {
			error->cause = window->cause;
			error->file = code_window__file(window);
			return false;
		}
		error->nr_insns++;
		insn = cs_etm_insn__word(data);
		if (cs_etm_insn__a64_may_branch(insn) &&
		    cs_etm_insn__a64_waypoint(insn, waits, waypoint))
			return true;
	}

	*error = (struct cs_etm_block_error) {
		.cause = AUXTRACE_LOSS_MISMATCH,
		.file = code_window__file(window),
		.text = "No branch within 1 MiB",
	};
	return false;
}

static struct cs_etm_block *new_block(struct cs_etm_blocks *cache)
{
	if (cache->nr == CS_ETM_MAX_BLOCKS) {
		memset(cache->hash, 0, sizeof(cache->hash));
		cache->nr = 0;
		cache->generation++;
	}
	return &cache->blocks[cache->nr++];
}

static const struct cs_etm_region *region_at(struct cs_etm_blocks *cache, struct code_view view,
					     u64 addr)
{
	const struct code_spaces *all = &cache->window.code->spaces;
	u64 key = code_view__key(view), size = 1 << CS_ETM_REGION_BITS, last;
	struct cs_etm_region *region = &cache->regions[cs_etm_region__slot(key, addr)];
	const struct code_mapping *mapping;
	bool ambiguous;

	if (cs_etm_region__has(region, key, addr))
		return region;

	mapping = code_spaces__find(all, view, addr, &last, &ambiguous);
	if (mapping && mapping->extent && code_spaces__is_whole(all, view, mapping))
		*region = (struct cs_etm_region) {
			.view = key,
			.start = mapping->start,
			.size = mapping->last - mapping->start + 1,
			.key = mapping->extent,
			.bias = mapping->start - mapping->offset,
		};
	else
		*region = (struct cs_etm_region) { key, addr - addr % size, size, key, 0 };
	return region;
}

struct cs_etm_block *cs_etm_blocks__get(struct cs_etm_blocks *cache, struct code_view view,
					u64 addr, u8 variant, struct cs_etm_block_error *error)
{
	const struct cs_etm_region *region = region_at(cache, view, addr);
	u64 key = region->key, start = addr - region->bias;
	struct cs_etm_block *block, **bucket;
	struct cs_etm_waypoint waypoint;
	struct cs_etm_range_info info;
	enum cs_etm_branch branch;
	bool pushes;

	block = cs_etm_blocks__find(cache, key, start, variant) ?:
		cs_etm_blocks__find(cache, region->view, addr, variant);
	if (block || !find_waypoint(&cache->window, view, addr, variant & CS_ETM_BLOCK_WAIT,
				    &waypoint, error))
		return block;

	/* It runs on into the next mapping, which another process may not have. */
	if (addr + 4 * error->nr_insns - region->start > region->size) {
		key = region->view;
		start = addr;
	}
	bucket = cs_etm_blocks__bucket(cache, key, start);
	branch = waypoint.branch;
	pushes = branch == CS_ETM_BR_IND_CALL && (variant & CS_ETM_BLOCK_RETURNS);
	info = (struct cs_etm_range_info) { .size = 4 * error->nr_insns, .branch = branch };
	block = new_block(cache);
	*block = (struct cs_etm_block) {
		.info = { info, info },
		.start = start,
		.nr_insns = error->nr_insns,
		.offset = waypoint.offset,
		.key = key,
		.chain = *bucket,
		.variant = variant,
		.takes_address = branch > CS_ETM_BR_CALL && !pushes,
		/* Until it is relocated, a branch points at itself. */
		.unlinked = cache->window.mapping->image->unlinked && !waypoint.offset &&
			    branch != CS_ETM_BR_NONE && branch <= CS_ETM_BR_CALL,
	};
	block->info[1].taken = branch != CS_ETM_BR_NONE;
	*bucket = block;
	return block;
}
