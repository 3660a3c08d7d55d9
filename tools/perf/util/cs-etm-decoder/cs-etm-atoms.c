// SPDX-License-Identifier: GPL-2.0
/* Walk basic blocks by atoms, and write their ranges or count them. */
#include <linux/bitops.h>
#include <linux/kernel.h>

#include "cs-etm-atoms.h"
#include "cs-etm-pc.h"

/* Let the successor of @block, which is at address @at, be found without a search next time. */
static void link_block(struct cs_etm_flow *flow, struct cs_etm_block *block, u64 at, bool atom)
{
	u64 pc = flow->state.pc, key = block->key, bias = at - block->start;
	u32 generation = flow->blocks->generation;
	struct cs_etm_block_error error;
	struct cs_etm_block *next;

	next = cs_etm_blocks__get(flow->blocks, view_of(flow, pc), pc, flow->variant, &error);
	if (next && !block->open && next->key == key && pc - next->start == bias &&
	    generation == flow->blocks->generation)
		block->next[atom] = next;
}

void cs_etm_atoms__leave(struct cs_etm_flow *flow, struct cs_etm_block *block, u64 at, bool atom)
{
	static const struct cs_etm_loss unlinked = {
		.text = "A module branches into a file that is missing",
	};
	struct cs_etm_flow_state *state = &flow->state;
	enum cs_etm_branch branch = block->info[0].branch;
	u64 end = at + block->info[0].size;
	bool pushes = (branch == CS_ETM_BR_CALL || branch == CS_ETM_BR_IND_CALL) &&
		      (flow->variant & CS_ETM_BLOCK_RETURNS);

	if (!block->info[atom].taken) {
		set_pc(flow, end, PC_KNOWN);
		/* A unit may trace a branch to the next instruction as not taken. */
		if (branch == CS_ETM_BR_NONE || branch == CS_ETM_BR_COND || block->offset == 4)
			link_block(flow, block, at, atom);
		else
			cs_etm_pc__contradict(flow, end - 4,
					      "Not-taken atom on an unconditional branch");
		return;
	}

	if (pushes) {
		state->top = (state->top + 1) % CS_ETM_RETURN_STACK;
		state->returns[state->top] = end;
		if (state->nr_returns < CS_ETM_RETURN_STACK)
			state->nr_returns++;
		else if (state->nr_doubtful)
			state->nr_doubtful--;
	}
	if (branch > CS_ETM_BR_CALL || block->unlinked) {
		set_pc(flow, end - 4, PC_INDIRECT);
		if (block->unlinked)
			cs_etm_pc__lose(flow, AUXTRACE_LOSS_MODULE, CS_ETM_GAP_CODE, unlinked);
		return;
	}
	set_pc(flow, end - 4 + block->offset, PC_KNOWN);
	if (!pushes)
		link_block(flow, block, at, atom);
}

/* The block at @addr and its bias, if both are in the cache */
static __always_inline struct cs_etm_block *known_block(const struct cs_etm_flow *flow, u64 addr,
							u64 *bias)
{
	u64 view = code_view__key(view_of(flow, addr));
	const struct cs_etm_region *region =
		&flow->blocks->regions[cs_etm_region__slot(view, addr)];

	if (unlikely(!cs_etm_region__has(region, view, addr)))
		return NULL;
	*bias = region->bias;
	return cs_etm_blocks__find(flow->blocks, region->key, addr - region->bias, flow->variant);
}

/* A walk may read the packets that start before this. */
static const u8 *walk_limit(const struct cs_etm_flow *flow)
{
	const struct cs_etm_pkt_decoder *packets = &flow->packets;
	u32 left = packets->state.left;

	return packets->window + packets->end -
	       (flow->resolver || flow->awaited ? left : min_t(u32, left, CS_ETM_PKT_MAX));
}

/*
 * Nearly all time is spent here. Follow links from @block, which is at the PC,
 * by @atoms, and then by the packets after them for as long as those are atoms,
 * timestamps or the addresses of indirect branches. Returns the atoms that are left.
 */
static u32 walk(struct cs_etm_flow *flow, struct cs_etm_block *block, u32 atoms)
{
	struct cs_etm_pkt_decoder *packets = &flow->packets;
	struct cs_etm_batch *batch = flow->out->tail;
	struct cs_etm_range *range, *full;
	struct cs_etm_block *last;
	const u8 *end = packets->window + packets->end;
	const u8 *pos = end - packets->state.left, *stop = walk_limit(flow);
	u64 addr = 0, bias = flow->state.pc - block->start;
	u32 count;
	bool atom;

	/* The end of a batch must not depend on which links are known. */
	if (batch->nr_ranges + __fls(atoms) > CS_ETM_BATCH_RANGES)
		batch = cs_etm_output__grow(flow->out);
	range = batch->ranges + batch->nr_ranges;
	full = batch->ranges + CS_ETM_BATCH_RANGES - MAX_RANGES_A_PACKET;
	count = cs_etm_batch__count(batch, batch->nr_ranges);

	for (;;) {
		atom = atoms & 1;
		atoms >>= 1;
		count += block->nr_insns;
		*range++ = (struct cs_etm_range) { block->start + bias, count, block->info[atom] };
		last = block;
		block = block->next[atom];
		/* This test is hard to predict, so it must not wait for the link. */
		if (atoms != CS_ETM_NO_ATOMS) {
			if (likely(block))
				continue;
			break;
		}

		if (unlikely(pos >= stop))
			break;
		if (!block) {
			if (!atom || !last->takes_address ||
			    !cs_etm_pkt__a64_address(&pos, packets->state.history, &addr))
				break;
			last = NULL;
			block = known_block(flow, addr, &bias);
			if (!block || pos >= stop)
				break;
		}
		if (unlikely(range > full))
			break;
		if (unlikely(*pos < CS_ETM_HDR_ATOMS)) {
			batch->nr_ranges = range - batch->ranges;
			/* With a tally, a timestamp is the place to try a trail again. */
			if (!flow->trail.tally)
				pos = flow->trail.pass_times(&flow->trail, pos, stop);
			if (pos >= stop || *pos < CS_ETM_HDR_ATOMS)
				break;
		}
		atoms = cs_etm_pkt__atoms[*pos++ - CS_ETM_HDR_ATOMS];
	}

	packets->state.left = end - pos;
	batch->nr_ranges = range - batch->ranges;
	flow->state.unreadable = 0;
	if (block || !last)
		go_to(flow, block ? block->start + bias : addr);
	else
		cs_etm_atoms__leave(flow, last, last->start + bias, atom);
	return atoms;
}

/* A trail opens if the last thing that was written is a taken branch. */
static bool open_trail(struct cs_etm_flow *flow)
{
	const struct cs_etm_batch *batch = flow->out->tail;
	u32 nr = batch->nr_ranges;

	if (!nr || !batch->ranges[nr - 1].info.taken ||
	    (batch->nr_elems && batch->elems[batch->nr_elems - 1].at == nr))
		return false;
	flow->counts = !full(flow) && cs_etm_trail__open(&flow->trail, &batch->ranges[nr - 1]);
	return flow->counts;
}

/* The path that counts the block at the PC, or NULL with the trail closed */
static struct cs_etm_path *path_at_pc(struct cs_etm_flow *flow)
{
	struct cs_etm_block_error error;
	struct cs_etm_block *block;
	struct cs_etm_path *path;
	u64 pc = flow->state.pc;

	if (!flow->trail.last && !open_trail(flow))
		return NULL;
	path = cs_etm_trail__find(&flow->trail, pc);
	if (path)
		return path;

	block = cs_etm_blocks__get(flow->blocks, view_of(flow, pc), pc, flow->variant, &error);
	path = block ? cs_etm_trail__add(&flow->trail, pc, block) : NULL;
	flow->counts = path;
	if (!path)
		close_trail(flow);
	return path;
}

/* As walk(), but on the trail */
static u32 count(struct cs_etm_flow *flow, struct cs_etm_path *path, u32 atoms)
{
	struct cs_etm_pkt_decoder *packets = &flow->packets;
	const u8 *end = packets->window + packets->end, *pos = end - packets->state.left;
	struct cs_etm_block_error error;
	struct cs_etm_block *block;
	u64 addr;
	bool known = cs_etm_trail__walk(&flow->trail, path, &atoms, &pos, walk_limit(flow),
					packets->state.history, &addr);

	packets->state.left = end - pos;
	flow->state.unreadable = 0;
	if (known) {
		go_to(flow, addr);
		return atoms;
	}
	/* Only a lack of memory keeps a block from being read again. */
	block = cs_etm_blocks__get(flow->blocks, view_of(flow, addr), addr, flow->variant, &error);
	if (block)
		cs_etm_atoms__leave(flow, block, addr, flow->trail.atom);
	else
		cs_etm_pc__lose(flow, error.cause, CS_ETM_GAP_CODE, (struct cs_etm_loss) {});
	return atoms;
}

void cs_etm_atoms__range_to(struct cs_etm_flow *flow, const struct cs_etm_block *block, u64 end,
			    bool taken)
{
	struct cs_etm_range_info info = block->info[taken];

	info.size = end - flow->state.pc;
	cs_etm_output__range(flow->out, flow->state.pc, info.size / 4, info);
}

/* As walk(), but keep only the segments that fit whole. Returns false if there is none. */
static bool walk_segments(struct cs_etm_flow *flow, const struct cs_etm_block *block, u32 atoms)
{
	struct cs_etm_pkt_decoder *packets = &flow->packets;
	struct cs_etm_batch *batch = flow->out->tail;
	struct cs_etm_range *range = batch->ranges + batch->nr_ranges;
	const struct cs_etm_range *full = batch->ranges + CS_ETM_BATCH_RANGES - MAX_RANGES_A_PACKET;
	const u8 *end = packets->window + packets->end;
	const u8 *pos = end - packets->state.left, *stop = walk_limit(flow);
	u32 count = cs_etm_batch__count(batch, batch->nr_ranges), before = batch->nr_ranges;
	u64 addr = 0, bias = flow->state.pc - block->start;

	while (range <= full) {
		const struct cs_etm_block *last;
		bool atom;

		do {
			atom = atoms & 1;
			atoms >>= 1;
			count += block->nr_insns;
			*range++ = (struct cs_etm_range) { block->start + bias, count,
							   block->info[atom] };
			last = block;
			block = block->next[atom];
		} while (atoms != CS_ETM_NO_ATOMS && block);

		if (atoms != CS_ETM_NO_ATOMS || pos >= stop)
			break;
		if (!block) {
			if (!atom || !last->takes_address ||
			    !cs_etm_pkt__a64_address(&pos, packets->state.history, &addr))
				break;
			packets->state.left = end - pos;
			batch->nr_ranges = range - batch->ranges;
			block = known_block(flow, addr, &bias);
		}
		if (!block || pos >= stop || *pos < CS_ETM_HDR_ATOMS)
			break;
		atoms = cs_etm_pkt__atoms[*pos++ - CS_ETM_HDR_ATOMS];
	}

	if (batch->nr_ranges == before)
		return false;
	flow->state.unreadable = 0;
	go_to(flow, addr);
	return true;
}

bool cs_etm_atoms__judge(struct cs_etm_flow *flow, struct cs_etm_pkt pkt)
{
	struct cs_etm_flow_state *state = &flow->state;
	struct cs_etm_pkt_decoder scout = flow->packets;
	struct cs_etm_segment segment = {
		.start = state->pc,
		.variant = flow->variant,
		.view = view_of(flow, state->pc),
	};
	struct cs_etm_returns returns = { .nr = state->nr_returns };
	struct cs_etm_verdict verdict;

	while (cs_etm_segment__add(&segment, &pkt))
		cs_etm_pkt_decoder__next(&scout, &pkt);
	for (unsigned int i = 0; i < returns.nr; i++)
		returns.all[returns.nr - 1 - i] =
			state->returns[(state->top - i) % CS_ETM_RETURN_STACK];

	state->nr_judged = segment.nr_atoms;
	if (cs_etm_segment__fits(&segment, flow->blocks, &returns))
		return true;
	cs_etm_segment__judge(&segment, flow->blocks, &returns, flow->packets.state.timestamp, NULL,
			      &verdict);
	state->flips = verdict.flips;
	if (verdict.nr_fits == 1)
		return true;
	cs_etm_pc__lose(flow, AUXTRACE_LOSS_PATCHED, CS_ETM_GAP_CODE, (struct cs_etm_loss) {
		.text = verdict.nr_fits ? NULL :
			"No known form of the kernel's code fits the trace",
	});
	return false;
}

/* Returns the atoms that are left. */
static u32 take_checked(struct cs_etm_flow *flow, u32 atoms)
{
	struct cs_etm_flow_state *state = &flow->state;
	struct cs_etm_block_error error;
	struct cs_etm_block own, *block;

	close_trail(flow);
	flow->counts = false;
	block = cs_etm_pc__block_at(flow, state->pc, &error);
	if (!state->nr_judged) {
		struct cs_etm_pkt first = { .type = CS_ETM_PKT_ATOMS, .value = atoms };

		if ((block && walk_segments(flow, block, atoms)) ||
		    !cs_etm_atoms__judge(flow, first))
			return CS_ETM_NO_ATOMS;
		/* The search may have emptied the cache. */
		return atoms;
	}

	if (state->flips.all[0])
		block = cs_etm_blocks__read(flow->blocks, view_of(flow, state->pc),
					    state->pc, flow->variant, &state->flips, &own, &error) ?
			&own : NULL;
	if (!block) {
		cs_etm_pc__no_code(flow, &error);
		return CS_ETM_NO_ATOMS;
	}
	state->unreadable = 0;
	do {
		struct cs_etm_block *next = block->next[atoms & 1];

		cs_etm_atoms__range_to(flow, block, state->pc + block->info[0].size, atoms & 1);
		if (next)
			set_pc(flow, state->pc - block->start + next->start, PC_KNOWN);
		else
			cs_etm_atoms__leave(flow, block, state->pc, atoms & 1);
		block = next;
		atoms >>= 1;
	} while (--state->nr_judged && block && atoms != CS_ETM_NO_ATOMS);
	if (!state->nr_judged)
		end_segment(state);
	return atoms;
}

void cs_etm_atoms__take(struct cs_etm_flow *flow, u32 atoms)
{
	while (atoms != CS_ETM_NO_ATOMS && cs_etm_pc__locate(flow)) {
		struct cs_etm_block_error error;
		struct cs_etm_block *block;
		struct cs_etm_path *path;

		if (is_checked(flow)) {
			atoms = take_checked(flow, atoms);
			continue;
		}
		path = flow->counts ? path_at_pc(flow) : NULL;
		block = path ? NULL : cs_etm_pc__block_at(flow, flow->state.pc, &error);
		if (path) {
			atoms = count(flow, path, atoms);
		} else if (!block) {
			cs_etm_pc__no_code(flow, &error);
			return;
		} else if (!flow->counts) {
			atoms = walk(flow, block, atoms);
		} else {
			/* One block at a time, until a trail can open */
			cs_etm_atoms__range_to(flow, block, flow->state.pc + block->info[0].size,
					       atoms & 1);
			flow->state.unreadable = 0;
			cs_etm_atoms__leave(flow, block, flow->state.pc, atoms & 1);
			atoms >>= 1;
		}
	}
}
