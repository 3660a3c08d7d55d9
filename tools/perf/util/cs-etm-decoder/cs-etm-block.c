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

struct cs_etm_sites cs_etm_blocks__sites(struct cs_etm_blocks *cache, struct code_view view,
					 u64 addr)
{
	const struct code_mapping *mapping;
	const struct code_sites *sites;
	const u8 *data;
	u64 bias;

	if (view.space != CODE_SPACE_KERNEL || !code_window__get(&cache->window, view, addr, &data))
		return (struct cs_etm_sites) {};
	mapping = cache->window.mapping;
	sites = mapping->image->sites;
	bias = mapping->start - mapping->offset;
	if (!sites)
		return (struct cs_etm_sites) {};
	return (struct cs_etm_sites) { code_sites__from(sites, addr - bias), sites->all + sites->nr,
				       bias };
}

static u32 word_of(const struct code_site *site, const struct cs_etm_flips *flips)
{
	bool form = site->sw->form;

	for (int i = 0; flips && i < CS_ETM_MAX_FLIPS; i++)
		form ^= flips->all[i] == site->sw;
	return site->words[form];
}

static void end_block(struct cs_etm_block *block, const struct cs_etm_waypoint *waypoint,
		      const struct code_image *image)
{
	enum cs_etm_branch branch = waypoint->branch;
	struct cs_etm_range_info info = { .size = 4 * block->nr_insns, .branch = branch };
	bool pushes = branch == CS_ETM_BR_IND_CALL && (block->variant & CS_ETM_BLOCK_RETURNS);

	block->info[0] = info;
	block->info[1] = info;
	block->info[1].taken = branch != CS_ETM_BR_NONE;
	block->offset = waypoint->offset;
	block->takes_address = branch > CS_ETM_BR_CALL && !pushes && !block->open;
	/* Until it is relocated, a branch points at itself. */
	block->unlinked = image->unlinked && !waypoint->offset && branch != CS_ETM_BR_NONE &&
			  branch <= CS_ETM_BR_CALL;
}

bool cs_etm_blocks__read(struct cs_etm_blocks *cache, struct code_view view, u64 addr, u8 variant,
			 const struct cs_etm_flips *flips, struct cs_etm_block *block,
			 struct cs_etm_block_error *error)
{
	struct cs_etm_sites sites = cs_etm_blocks__sites(cache, view, addr);
	struct code_window *window = &cache->window;
	struct cs_etm_waypoint waypoint;
	const u8 *data = NULL;
	size_t left = 0;

	*block = (struct cs_etm_block) { .start = addr, .variant = variant };
	for (; block->nr_insns < CS_ETM_MAX_RANGE_BYTES / 4; addr += 4, data += 4, left -= 4) {
		u32 insn;

		if (left < 4)
			left = code_window__get(window, view, addr, &data);
		insn = left < 4 ? 0 : cs_etm_insn__word(data);
		if (unlikely(!a64_is_code(insn))) {
			*error = (struct cs_etm_block_error) {
				.nr_insns = block->nr_insns,
				.cause = left < 4 ? window->cause :
					 code_window__blame(window, view, addr),
				.file = code_window__file(window),
			};
			return false;
		}
		if (unlikely(cs_etm_sites__before(&sites, addr + 4))) {
			block->open |= sites.next->sw->open;
			insn = word_of(sites.next++, flips);
		}
		block->nr_insns++;
		if (cs_etm_insn__a64_may_branch(insn) &&
		    cs_etm_insn__a64_waypoint(insn, variant & CS_ETM_BLOCK_WAIT, &waypoint)) {
			end_block(block, &waypoint, window->mapping->image);
			return true;
		}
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
	struct cs_etm_block *block, **bucket, new;

	block = cs_etm_blocks__find(cache, key, start, variant) ?:
		cs_etm_blocks__find(cache, region->view, addr, variant);
	if (block || !cs_etm_blocks__read(cache, view, addr, variant, NULL, &new, error))
		return block;

	/* It runs on into the next mapping, which another process may not have. */
	if (addr + new.info[0].size - region->start > region->size) {
		key = region->view;
		start = addr;
	}
	block = new_block(cache);
	bucket = cs_etm_blocks__bucket(cache, key, start);
	*block = new;
	block->start = start;
	block->key = key;
	block->chain = *bucket;
	*bucket = block;
	return block;
}
