// SPDX-License-Identifier: GPL-2.0
/* Make paths, follow them, and hand in their counts. */
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace/pool.h"
#include "cs-etm-block.h"
#include "cs-etm-pkt-decoder.h"
#include "cs-etm-tally.h"

/* With the hash table, 18 MiB for a thread. A tally that is full is flushed. */
#define PATH_BITS	CS_ETM_BLOCK_HASH_BITS

/* A spot is an offset in an area, below the number of that. The kind of a branch goes on top. */
#define OFFSET_BITS	40
#define SPOT_BITS	60
#define SPOT(word)	((word) & ((1ULL << SPOT_BITS) - 1))
#define AREA(word)	(SPOT(word) >> OFFSET_BITS)
#define OFFSET(word)	((word) & ((1ULL << OFFSET_BITS) - 1))
#define KIND(word)	((word) >> SPOT_BITS)

struct cs_etm_path {
	/* By atom, N and E. NULL until followed, and wherever there is more to do. */
	struct cs_etm_path *next[2];
	u64 count;
	u64 from, first, last;	/* the spots of its two branches, and of the target between */
	struct cs_etm_path *chain;
	u32 block_size;		/* of its last block */
	bool takes_address;
	bool jumped_to;		/* it has one block, and is in the hash table */
	bool links;		/* E leads to one place, and no more is to be done */
};

/* An extent of an image, or the kernel's text in one view */
struct area {
	u64 key;
	const struct code_image *image;
	u8 variant;
};

/* Addresses of a view that lie in a row in one area, or that are not counted */
struct span {
	u64 view, start, size;
	u64 to_spot;		/* add this to an address */
	u8 variant;
	bool counted;
};

struct cs_etm_tally {
	const struct cs_etm_setup *setup;
	struct span here;	/* has the last path of the open trail */
	u64 earlier_to_spot;	/* of the span before that one */
	struct cs_etm_path outside;	/* stands for a last path that is not cached */
	struct cs_etm_path *paths;
	struct area *areas;
	u32 nr_paths, nr_areas;
	unsigned int hash_bits;	/* the table grows, so that a small one stays in the cache */
	int err;
	struct span spans[CS_ETM_NR_REGIONS];
	struct cs_etm_path *hash[1 << PATH_BITS];
};

struct cs_etm_tally *cs_etm_tally__new(const struct cs_etm_setup *setup)
{
	struct cs_etm_tally *tally = zalloc(sizeof(*tally));

	if (!tally)
		return NULL;
	tally->setup = setup;
	tally->hash_bits = PATH_BITS / 2;
	tally->paths = aligned_alloc(64, sizeof(struct cs_etm_path) << PATH_BITS);
	if (!tally->paths)
		zfree(&tally);
	return tally;
}

void cs_etm_tally__delete(struct cs_etm_tally *tally)
{
	if (!tally)
		return;
	free(tally->paths);
	free(tally->areas);
	free(tally);
}

static struct cs_etm_site site_of(const struct cs_etm_tally *tally, u64 spot)
{
	const struct code_image *image = tally->areas[AREA(spot)].image;

	return (struct cs_etm_site) { image,
				      OFFSET(spot) + (image ? 0 : tally->setup->text_start) };
}

static void hand_in(void *arg)
{
	struct cs_etm_tally *tally = arg;
	struct cs_etm_counter *counter = tally->setup->counter;

	for (u32 i = 0; !tally->err && i < tally->nr_paths; i++) {
		struct cs_etm_path *path = &tally->paths[i];

		/* An E on a waypoint that is no branch ends no run. */
		if (path->count && KIND(path->last) != CS_ETM_BR_NONE)
			tally->err = counter->add(counter, &(struct cs_etm_run) {
				.from = site_of(tally, path->from),
				.first = site_of(tally, path->first),
				.branch = KIND(path->from),
				.nr_insns = (SPOT(path->last) - path->first) / 4 + 1,
				.count = path->count,
			});
		path->count = 0;
	}
}

int cs_etm_tally__flush(struct cs_etm_tally *tally)
{
	auxtrace_pool__call(tally->setup->code->chunks.pool, hand_in, tally);
	return tally->err;
}

/* The spot at which an area starts. False for want of memory. */
static bool find_area(struct cs_etm_tally *tally, struct area area, u64 *spot)
{
	u32 i = tally->nr_areas;

	while (i &&
	       (tally->areas[i - 1].key != area.key || tally->areas[i - 1].variant != area.variant))
		i--;
	if (!i) {
		struct area *areas = tally->nr_areas > AREA(~0ULL) ? NULL :
				     realloc(tally->areas, (tally->nr_areas + 1) * sizeof(*areas));

		if (!areas) {
			tally->err = -ENOMEM;
			return false;
		}
		areas[tally->nr_areas] = area;
		tally->areas = areas;
		i = ++tally->nr_areas;
	}
	*spot = (u64)(i - 1) << OFFSET_BITS;
	return true;
}

static struct span new_span(const struct cs_etm_trail *trail, struct code_view view, u64 addr)
{
	const struct cs_etm_setup *setup = trail->tally->setup;
	const struct trace_code *code = setup->code;
	struct span span = { code_view__key(view), addr, .variant = trail->variant };
	struct area area = { .key = span.view, .variant = trail->variant };
	u64 offset = 0, last, spot;
	const struct code_mapping *mapping;
	bool ambiguous;

	if (addr >= code->kernel_start) {
		if (trail->task->guest || setup->text_start < code->kernel_start ||
		    addr - setup->text_start >= setup->text_size)
			return span;
		span.start = setup->text_start;
		span.size = setup->text_size;
	} else {
		mapping = code_spaces__find(&code->spaces, view, addr, &last, &ambiguous);
		if (!mapping || !mapping->extent || mapping->jitted ||
		    mapping->last >= code->kernel_start ||
		    !code_spaces__is_whole(&code->spaces, view, mapping))
			return span;
		area.key = mapping->extent;
		area.image = mapping->image;
		offset = mapping->offset;
		span.start = mapping->start;
		span.size = mapping->last - mapping->start + 1;
	}

	span.counted = !((offset | span.size) >> (OFFSET_BITS - 1)) &&
		       find_area(trail->tally, area, &spot);
	span.to_spot = span.counted ? spot + offset - span.start : 0;
	return span;
}

/* NULL if the code at @addr is not counted */
static const struct span *span_at(const struct cs_etm_trail *trail, u64 addr)
{
	struct code_view view = trace_code__view(trail->tally->setup->code, trail->task, addr);
	u64 key = code_view__key(view);
	struct span *span = &trail->tally->spans[cs_etm_region__slot(key, addr)];

	if (addr - span->start >= span->size || span->view != key ||
	    span->variant != trail->variant)
		*span = new_span(trail, view, addr);
	return span->counted ? span : NULL;
}

static bool is_taken(const struct cs_etm_trail *trail)
{
	return trail->atom && KIND(trail->last->last) != CS_ETM_BR_NONE;
}

bool cs_etm_trail__open(struct cs_etm_trail *trail, const struct cs_etm_range *range)
{
	struct cs_etm_tally *tally = trail->tally;
	u64 addr = cs_etm_range__last(range);
	const struct span *span = span_at(trail, addr);

	if (!span)
		return false;
	tally->here = *span;
	tally->outside = (struct cs_etm_path) {
		.last = (addr + span->to_spot) | (u64)range->info.branch << SPOT_BITS,
	};
	trail->last = &tally->outside;
	trail->atom = true;
	return true;
}

void cs_etm_trail__close(struct cs_etm_trail *trail, struct cs_etm_output *out)
{
	const struct cs_etm_path *path = trail->last;
	u64 here = trail->tally->here.to_spot, size = SPOT(path->last) + 4 - path->first;
	u64 branch = is_taken(trail) ? path->last : path->from;
	u64 to_spot = AREA(branch) == AREA(path->last) ? here : trail->tally->earlier_to_spot;

	cs_etm_output__range(out, SPOT(branch) - to_spot, 0, (struct cs_etm_range_info) {
		.size = 4, .branch = KIND(branch), .taken = true, .counted = true,
	});
	if (!is_taken(trail))
		cs_etm_output__range(out, path->first - here, size / 4, (struct cs_etm_range_info) {
			.size = size, .branch = KIND(path->last),
		});
	trail->last = NULL;
}

static struct cs_etm_path **bucket_of(struct cs_etm_tally *tally, u64 from, u64 first)
{
	return &tally->hash[(from * 5 + first) * GOLDEN_RATIO_64 >> (64 - tally->hash_bits)];
}

static void move_to(struct cs_etm_tally *tally, const struct span *span)
{
	tally->earlier_to_spot = tally->here.to_spot;
	tally->here = *span;
}

/* The path of the taken branch @from to @addr, which the trail must then follow; or NULL */
static __always_inline struct cs_etm_path *jump(const struct cs_etm_trail *trail,
						struct cs_etm_tally *tally, u64 from, u64 addr)
{
	const struct span *span = &tally->here;
	struct cs_etm_path *path;
	u64 first;

	if (unlikely(addr - span->start >= span->size))
		span = span_at(trail, addr);
	if (unlikely(!span))
		return NULL;

	first = addr + span->to_spot;
	path = *bucket_of(tally, from, first);
	while (path && (path->from != from || path->first != first))
		path = path->chain;
	if (unlikely(span != &tally->here) && path)
		move_to(tally, span);
	return path;
}

struct cs_etm_path *cs_etm_trail__find(struct cs_etm_trail *trail, u64 addr)
{
	struct cs_etm_tally *tally = trail->tally;
	struct cs_etm_path *last = trail->last, *path = last->next[trail->atom];
	u64 start = tally->here.start;

	if (path || !is_taken(trail))
		return path;
	path = jump(trail, tally, last->last, addr);
	if (last->links && tally->here.start == start)
		last->next[1] = path;
	return path;
}

static void enter(struct cs_etm_tally *tally, struct cs_etm_path *path)
{
	struct cs_etm_path **bucket = bucket_of(tally, path->from, path->first);

	path->chain = *bucket;
	*bucket = path;
}

static void grow_hash(struct cs_etm_tally *tally)
{
	memset(tally->hash, 0, sizeof(*tally->hash) << tally->hash_bits++);
	for (u32 i = 0; i < tally->nr_paths; i++) {
		if (tally->paths[i].jumped_to)
			enter(tally, &tally->paths[i]);
	}
}

static void start_afresh(struct cs_etm_trail *trail)
{
	struct cs_etm_tally *tally = trail->tally;

	cs_etm_tally__flush(tally);
	tally->outside = *trail->last;
	trail->last = &tally->outside;
	tally->nr_paths = 0;
	memset(tally->hash, 0, sizeof(tally->hash));
}

struct cs_etm_path *cs_etm_trail__add(struct cs_etm_trail *trail, u64 addr,
				      const struct cs_etm_block *block)
{
	struct cs_etm_tally *tally = trail->tally;
	struct cs_etm_range_info info = block->info[0];
	const struct span *span = span_at(trail, addr);
	struct cs_etm_path *path, *last;
	bool taken = is_taken(trail), stays;
	u64 end;

	if (!span || addr + info.size - span->start > span->size)
		return NULL;
	end = addr + info.size + span->to_spot;
	stays = span->start == tally->here.start;
	if (!taken && (!stays || end - trail->last->first > CS_ETM_MAX_RANGE_BYTES))
		return NULL;

	if (tally->nr_paths == 1 << PATH_BITS)
		start_afresh(trail);
	else if (2 * tally->nr_paths >> tally->hash_bits && tally->hash_bits < PATH_BITS)
		grow_hash(tally);
	last = trail->last;
	path = &tally->paths[tally->nr_paths++];
	*path = (struct cs_etm_path) {
		.from = taken ? last->last : last->from,
		.first = taken ? addr + span->to_spot : last->first,
		.last = (end - 4) | (u64)info.branch << SPOT_BITS,
		.block_size = info.size,
		.takes_address = block->takes_address,
		.jumped_to = taken,
		.links = info.branch < CS_ETM_BR_CALL || (info.branch == CS_ETM_BR_CALL &&
							  !(trail->variant & CS_ETM_BLOCK_RETURNS)),
		};
	if (!taken || (last->links && stays))
		last->next[trail->atom] = path;
	if (taken) {
		enter(tally, path);
		move_to(tally, span);
	}
	return path;
}

/* A profile spends nearly all of its time here. */
bool cs_etm_trail__walk(struct cs_etm_trail *trail, struct cs_etm_path *path, u32 *left,
			const u8 **next, const u8 *stop, u64 history[3], u64 *addr)
{
	struct cs_etm_tally *tally = trail->tally;
	struct cs_etm_path *last;
	const u8 *pos = *next;
	u64 step = trail->step, atom, target = 0;
	u32 atoms = *left;
	bool known = false;

	for (;;) {
		atom = atoms & 1;
		atoms >>= 1;
		path->count += atom * step;
		last = path;
		path = path->next[atom];
		/* This test is hard to predict, so it must not wait for the link. */
		if (atoms != CS_ETM_NO_ATOMS) {
			if (likely(path))
				continue;
			break;
		}

		if (unlikely(pos >= stop))
			break;
		if (!path && (!atom || !last->takes_address ||
			      !cs_etm_pkt__a64_address(&pos, history, &target)))
			break;
		if (unlikely(*pos < CS_ETM_HDR_ATOMS))
			pos = trail->pass_times(trail, pos, stop);
		known = pos >= stop || *pos < CS_ETM_HDR_ATOMS;
		if (unlikely(known))
			break;
		path = path ?: jump(trail, tally, last->last, target);
		known = !path;
		if (unlikely(known))
			break;
		atoms = cs_etm_pkt__atoms[*pos++ - CS_ETM_HDR_ATOMS];
	}

	trail->last = last;
	trail->atom = atom;
	*left = atoms;
	*next = pos;
	last = path ?: last;
	*addr = known && !path ? target :
				 SPOT(last->last) + 4 - last->block_size - tally->here.to_spot;
	return known || path;
}
