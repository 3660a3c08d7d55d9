// SPDX-License-Identifier: GPL-2.0
/* Walk basic blocks by atoms and addresses, and say where that cannot be done. */
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <string.h>

#include "cs-etm-flow.h"
#include "cs-etm-insn-decoder.h"
#include "cs-etm-resolve.h"

/* The room that a batch must have for any one packet */
#define MAX_RANGES_A_PACKET	24
#define MAX_ELEMS_A_PACKET	8

enum where {
	PC_UNKNOWN,
	PC_INDIRECT,		/* the target of the last branch is still to come */
	PC_LOOSE,		/* known, but an address may well say otherwise */
	PC_KNOWN,
};

enum { AWAIT_CONTEXT = 1, AWAIT_ADDRESS = 2, AWAIT_TIME = 4 };

static struct cs_etm_ahead look_ahead(struct cs_etm_context *ctx)
{
	struct cs_etm_pkt_decoder scout = container_of(ctx, struct cs_etm_flow, context)->packets;

	return cs_etm_ahead__find(ctx->setup, &scout);
}

static void take_time(struct cs_etm_flow *flow, u64 timestamp)
{
	struct cs_etm_batch *batch = flow->out->tail;
	u32 nr = batch->nr_elems;

	/* Of the times on one trail, only the last is kept. */
	if (flow->trail.last && nr && batch->elems[nr - 1].at == batch->nr_ranges)
		batch->nr_elems--;
	cs_etm_context__timestamp(&flow->context, flow->out, timestamp);
}

static bool may_change_task(const struct cs_etm_flow *flow, u64 timestamp)
{
	return cs_etm_setup__time(flow->context.setup, timestamp) >= flow->context.state.until;
}

/* Timestamps can be many, so a walk takes them in its stride. */
static const u8 *pass_times(struct cs_etm_trail *trail, const u8 *pos, const u8 *stop)
{
	struct cs_etm_flow *flow = container_of(trail, struct cs_etm_flow, trail);

	while (pos < stop && *pos == CS_ETM_HDR_TIMESTAMP &&
	       flow->out->tail->nr_elems < CS_ETM_BATCH_ELEMS - MAX_ELEMS_A_PACKET) {
		const u8 *next = pos + 1;
		u64 timestamp = cs_etm_pkt__timestamp(&next, flow->packets.state.timestamp);

		if (may_change_task(flow, timestamp))
			break;
		flow->packets.state.timestamp = timestamp;
		take_time(flow, timestamp);
		pos = next;
	}
	return pos;
}

void cs_etm_flow__init(struct cs_etm_flow *flow, const struct cs_etm_setup *setup,
		       const struct cs_etm_stream *stream, size_t pos)
{
	memset(flow, 0, offsetof(struct cs_etm_flow, packets));
	cs_etm_context__init(&flow->context, setup, stream, pos, look_ahead);
	cs_etm_pkt_decoder__init(&flow->packets, stream->unit, &stream->bytes, pos);
	flow->state.reported = stream->headless || pos != stream->bytes.from;
	flow->variant = cs_etm_block__variant(&flow->packets, stream->unit);
	flow->checks = setup->code->patched && !stream->unit->trcidr8;
	flow->trail.variant = flow->variant;
	flow->trail.step = 1;
	flow->trail.pass_times = pass_times;
}

void cs_etm_flow__mark(const struct cs_etm_flow *flow, struct cs_etm_flow_mark *mark)
{
	mark->flow = flow->state;
	mark->context = flow->context.state;
	mark->packets = flow->packets.state;
}

static struct code_view view_of(const struct cs_etm_flow *flow, u64 addr)
{
	return trace_code__view(flow->context.setup->code, &flow->context.state.task, addr);
}

static bool pc_known(const struct cs_etm_flow *flow)
{
	return flow->state.where >= PC_LOOSE;
}

static void set_pc(struct cs_etm_flow *flow, u64 pc, enum where where)
{
	flow->state.pc = pc;
	flow->state.where = where;
	flow->state.reported = false;
}

static void forget_returns(struct cs_etm_flow_state *state)
{
	memset(state->returns, 0, sizeof(state->returns));
	state->nr_returns = 0;
	state->nr_doubtful = 0;
	state->top = 0;
}

/* Nothing but a time may be written while the trail is open. */
static void close_trail(struct cs_etm_flow *flow)
{
	if (flow->trail.last)
		cs_etm_trail__close(&flow->trail, flow->out);
}

static void report(struct cs_etm_flow *flow, enum auxtrace_loss_cause cause,
		   struct cs_etm_loss loss)
{
	close_trail(flow);
	cs_etm_output__loss(flow->out, cause, loss);
}

static void gap(struct cs_etm_flow *flow, enum cs_etm_gap why)
{
	cs_etm_output__gap(flow->out, why, flow->state.where == PC_KNOWN ? flow->state.pc : 0);
	flow->state.where = PC_UNKNOWN;
	/* The unit's return stack goes on without ours, which may or may not stay right. */
	if (why == CS_ETM_GAP_CODE)
		flow->state.nr_doubtful = flow->state.nr_returns;
	else
		forget_returns(&flow->state);
}

static void lose(struct cs_etm_flow *flow, enum auxtrace_loss_cause cause, enum cs_etm_gap why,
		 struct cs_etm_loss loss)
{
	loss.ip = flow->state.where == PC_UNKNOWN ? 0 : flow->state.pc;
	report(flow, cause, loss);
	gap(flow, why);
	flow->state.reported = true;
}

static void end_segment(struct cs_etm_flow_state *state)
{
	state->flips = (struct cs_etm_flips) {};
	state->nr_judged = 0;
}

/* Go to an address that a packet gave. No A64 instruction is at an unaligned one. */
static void go_to(struct cs_etm_flow *flow, u64 addr)
{
	if (unlikely(flow->state.nr_judged))
		end_segment(&flow->state);
	set_pc(flow, addr, PC_KNOWN);
	if (addr % 4)
		lose(flow, AUXTRACE_LOSS_MISMATCH, CS_ETM_GAP_CODE,
		     (struct cs_etm_loss) { .text = "T32 address in A64 code" });
}

/* Decoding goes on, as the trace has it. */
static void contradict(struct cs_etm_flow *flow, u64 ip, const char *text)
{
	report(flow, AUXTRACE_LOSS_MISMATCH, (struct cs_etm_loss) { .ip = ip, .text = text });
}

/* Code without a branch, from the PC on */
static void straight(struct cs_etm_flow *flow, u32 nr_insns)
{
	if (!nr_insns)
		return;
	cs_etm_output__range(flow->out, flow->state.pc, nr_insns,
			     (struct cs_etm_range_info) { .size = 4 * nr_insns });
	flow->state.pc += 4 * nr_insns;
}

/* The code that can be read did run. Report consecutive read failures in one file once. */
static void no_code(struct cs_etm_flow *flow, const struct cs_etm_block_error *error)
{
	u64 file = (uintptr_t)error->file | 1ULL << 63;

	straight(flow, error->nr_insns);
	if (flow->state.unreadable == file && !error->nr_insns) {
		flow->state.where = PC_UNKNOWN;
		flow->state.reported = true;
		flow->state.nr_doubtful = flow->state.nr_returns;
		return;
	}
	lose(flow, error->cause, CS_ETM_GAP_CODE,
	     (struct cs_etm_loss) { .file = error->file, .text = error->text });
	flow->state.unreadable = file;
}

static struct cs_etm_block *block_at(struct cs_etm_flow *flow, u64 addr,
				     struct cs_etm_block_error *error)
{
	struct cs_etm_block *block;

	do {
		block = cs_etm_blocks__get(flow->blocks, view_of(flow, addr), addr, flow->variant,
					   error);
	} while (!block && !error->file && cs_etm_context__retry(&flow->context, flow->out));
	return block;
}

static bool following(const struct cs_etm_flow *flow)
{
	return flow->context.state.known && !flow->state.aarch32;
}

/* An indirect branch with no address after it went to the top of the return stack. */
static void pop_return(struct cs_etm_flow *flow)
{
	struct cs_etm_flow_state *state = &flow->state;

	if (state->where != PC_INDIRECT || !state->nr_returns)
		return;
	if (state->nr_doubtful == state->nr_returns) {
		report(flow, AUXTRACE_LOSS_NO_CODE, (struct cs_etm_loss) {
			.ip = state->pc,
			.text = "Return address is from before unreadable code",
		});
		state->nr_doubtful--;
	}
	set_pc(flow, state->returns[state->top], PC_KNOWN);
	state->top = (state->top + CS_ETM_RETURN_STACK - 1) % CS_ETM_RETURN_STACK;
	state->nr_returns--;
}

/* Instructions have run. Is it known from where? */
static bool locate(struct cs_etm_flow *flow)
{
	pop_return(flow);
	if (pc_known(flow) && following(flow))
		return true;

	if (flow->state.where == PC_INDIRECT)
		lose(flow, AUXTRACE_LOSS_MISMATCH, CS_ETM_GAP_CODE,
		     (struct cs_etm_loss) { .text = "No address after an indirect branch" });
	else if (!flow->state.reported && !flow->state.aarch32)
		lose(flow, AUXTRACE_LOSS_NO_SYNC, CS_ETM_GAP_TRACE,
		     (struct cs_etm_loss) { .text = "Instructions before the first address" });
	return false;
}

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

/* Go where @atom leads from the waypoint of @block, which is at @at and whose range is written. */
static void leave(struct cs_etm_flow *flow, struct cs_etm_block *block, u64 at, bool atom)
{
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
			contradict(flow, end - 4, "Not-taken atom on an unconditional branch");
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
			lose(flow, AUXTRACE_LOSS_MODULE, CS_ETM_GAP_CODE, (struct cs_etm_loss) {
				.text = "A module branches into a file that is missing",
			});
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
			pos = flow->trail.tally ? pos : pass_times(&flow->trail, pos, stop);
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
		leave(flow, last, last->start + bias, atom);
	return atoms;
}

static bool full(const struct cs_etm_flow *flow)
{
	const struct cs_etm_output *out = flow->out;

	return out->nr > flow->max_batches ||
	       (out->nr == flow->max_batches &&
		(out->tail->nr_ranges > CS_ETM_BATCH_RANGES - MAX_RANGES_A_PACKET ||
		 out->tail->nr_elems > CS_ETM_BATCH_ELEMS - MAX_ELEMS_A_PACKET));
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
		leave(flow, block, addr, flow->trail.atom);
	else
		lose(flow, error.cause, CS_ETM_GAP_CODE, (struct cs_etm_loss) {});
	return atoms;
}

/* Write the range from the PC to @end, where @block ends, and say whether its branch was taken. */
static void range_to(struct cs_etm_flow *flow, const struct cs_etm_block *block, u64 end,
		     bool taken)
{
	struct cs_etm_range_info info = block->info[taken];

	info.size = end - flow->state.pc;
	cs_etm_output__range(flow->out, flow->state.pc, info.size / 4, info);
}

static bool is_checked(const struct cs_etm_flow *flow)
{
	return flow->checks && view_of(flow, flow->state.pc).space == CODE_SPACE_KERNEL;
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

/*
 * Find the forms for the segment from the PC on, which starts with @pkt. If none, that is
 * reported.
 */
static bool judge(struct cs_etm_flow *flow, struct cs_etm_pkt pkt)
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
	lose(flow, AUXTRACE_LOSS_PATCHED, CS_ETM_GAP_CODE, (struct cs_etm_loss) {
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
	block = block_at(flow, state->pc, &error);
	if (!state->nr_judged) {
		struct cs_etm_pkt first = { .type = CS_ETM_PKT_ATOMS, .value = atoms };

		if ((block && walk_segments(flow, block, atoms)) || !judge(flow, first))
			return CS_ETM_NO_ATOMS;
		/* The search may have emptied the cache. */
		return atoms;
	}

	if (state->flips.all[0])
		block = cs_etm_blocks__read(flow->blocks, view_of(flow, state->pc),
					    state->pc, flow->variant, &state->flips, &own, &error) ?
			&own : NULL;
	if (!block) {
		no_code(flow, &error);
		return CS_ETM_NO_ATOMS;
	}
	range_to(flow, block, state->pc + block->info[0].size, atoms & 1);
	state->unreadable = 0;
	leave(flow, block, state->pc, atoms & 1);
	if (!--state->nr_judged)
		end_segment(state);
	return atoms >> 1;
}

static void take_atoms(struct cs_etm_flow *flow, u32 atoms)
{
	while (atoms != CS_ETM_NO_ATOMS && locate(flow)) {
		struct cs_etm_block_error error;
		struct cs_etm_block *block;
		struct cs_etm_path *path;

		if (is_checked(flow)) {
			atoms = take_checked(flow, atoms);
			continue;
		}
		path = flow->counts ? path_at_pc(flow) : NULL;
		block = path ? NULL : block_at(flow, flow->state.pc, &error);
		if (path) {
			atoms = count(flow, path, atoms);
		} else if (!block) {
			no_code(flow, &error);
			return;
		} else if (!flow->counts) {
			atoms = walk(flow, block, atoms);
		} else {
			/* One block at a time, until a trail can open */
			range_to(flow, block, flow->state.pc + block->info[0].size, atoms & 1);
			flow->state.unreadable = 0;
			leave(flow, block, flow->state.pc, atoms & 1);
			atoms >>= 1;
		}
	}
}

static void take_address(struct cs_etm_flow *flow, u64 addr)
{
	if (flow->state.where == PC_KNOWN && flow->state.pc != addr)
		contradict(flow, flow->state.pc, "Address is not where the code leads");
	if (following(flow))
		go_to(flow, addr);
}

/* Can the code from the PC up to @end be read? If not, that is reported. */
static bool readable(struct cs_etm_flow *flow, u64 end)
{
	struct code_window *window = &flow->blocks->window;
	u64 pc = flow->state.pc, addr = pc;

	if (end - pc > CS_ETM_MAX_RANGE_BYTES || (end - pc) % 4) {
		lose(flow, AUXTRACE_LOSS_MISMATCH, CS_ETM_GAP_CODE,
		     (struct cs_etm_loss) { .text = "Address is out of reach without a branch" });
		return false;
	}

	while (addr - pc < end - pc) {
		const u8 *data;
		size_t size = code_window__get(window, view_of(flow, pc), addr, &data);
		bool any = size >= 4, hole = false;

		for (; size >= 4 && addr != end && !hole; size -= 4, data += 4) {
			hole = !a64_is_code(cs_etm_insn__word(data));
			addr += hole ? 0 : 4;
		}
		if ((any && !hole) ||
		    (!window->mapping && cs_etm_context__retry(&flow->context, flow->out)))
			continue;
		no_code(flow, &(struct cs_etm_block_error) {
			.nr_insns = (addr - pc) / 4,
			.cause = hole ? code_window__blame(window, view_of(flow, pc), addr) :
				 window->cause,
			.file = code_window__file(window),
		});
		return false;
	}
	flow->state.unreadable = 0;
	return true;
}

/* The block of the first branch from the PC on, if that is before @end. It ends at @*after. */
static struct cs_etm_block *branch_before(struct cs_etm_flow *flow, u64 end, u64 *after)
{
	struct cs_etm_block_error error;

	for (u64 addr = flow->state.pc; addr < end;) {
		struct cs_etm_block *block = block_at(flow, addr, &error);

		if (!block)
			break;
		addr += block->info[0].size;
		*after = addr;
		if (addr <= end && block->info[0].branch != CS_ETM_BR_NONE)
			return block;
	}
	return NULL;
}

static void take_exception(struct cs_etm_flow *flow, const struct cs_etm_pkt *pkt)
{
	u64 resume = pkt->value, after;

	if (pkt->at_target) {
		flow->state.where = PC_UNKNOWN;
	} else if (locate(flow) && flow->state.pc != resume && readable(flow, resume)) {
		bool crossed = branch_before(flow, resume, &after), checked = is_checked(flow);

		if (!crossed || !checked || judge(flow, *pkt))
			straight(flow, (resume - flow->state.pc) / 4);
		if (crossed && !checked)
			contradict(flow, resume, "No atom for a branch before an exception");
	}
	end_segment(&flow->state);
	if (!following(flow))
		return;
	cs_etm_output__exception(flow->out, false, pkt->count, resume);
	set_pc(flow, resume, resume % 4 && !flow->context.setup->quick ? PC_UNKNOWN : PC_LOOSE);
}

/* The branch at @source was taken, and none since the PC. */
static void take_source(struct cs_etm_flow *flow, u64 source)
{
	struct cs_etm_block_error error;
	struct cs_etm_block *block;

	if (!locate(flow) || flow->state.pc > source) {
		if (!following(flow))
			return;
		take_address(flow, source);
	}
	if (!pc_known(flow) || !readable(flow, source + 4))
		return;

	block = block_at(flow, source, &error);
	if (block && block->nr_insns == 1) {
		range_to(flow, block, source + 4, true);
		leave(flow, block, source, true);
	} else {
		straight(flow, (source + 4 - flow->state.pc) / 4);
		contradict(flow, source, "No branch at a source address");
	}
}

/* A Q element gives only a count and the @next address, so only straight-line code is recovered. */
static void take_q(struct cs_etm_flow *flow, u32 count, u64 next)
{
	if (locate(flow)) {
		u64 end = flow->state.pc + 4ULL * count, after = 0;
		bool fits = count && count <= CS_ETM_MAX_RANGE_BYTES / 4;
		struct cs_etm_block *block = fits ? branch_before(flow, end, &after) : NULL;

		if (block && after == end)
			range_to(flow, block, end,
				 next != end || block->info[0].branch != CS_ETM_BR_COND);
		else if (block || !fits || end != next)
			lose(flow, AUXTRACE_LOSS_NO_PATH, CS_ETM_GAP_CODE, (struct cs_etm_loss) {});
		else if (readable(flow, end))
			straight(flow, count);
	}
	flow->state.where = PC_UNKNOWN;
	take_address(flow, next);
}

/* Returns false if it is for OpenCSD to go on. */
static bool take_context(struct cs_etm_flow *flow, const struct cs_etm_pkt_context *new)
{
	const struct cs_etm_setup *setup = flow->context.setup;
	bool aarch32 = !new->aarch64 && !setup->quick;

	if (aarch32 && setup->choice == CS_ETM_DECODER_AUTO)
		return false;

	cs_etm_context__switch(&flow->context, flow->out, new);
	if (aarch32 && !flow->state.aarch32)
		lose(flow, AUXTRACE_LOSS_UNSUPPORTED, CS_ETM_GAP_CODE, (struct cs_etm_loss) {
			.text = "The native decoder does not read AArch32 code",
		});
	flow->state.aarch32 = aarch32;
	flow->state.unreadable = 0;
	return true;
}

static void lose_sync(struct cs_etm_flow *flow, const struct cs_etm_pkt *pkt)
{
	bool reported = flow->state.reported && !flow->context.state.known;
	struct cs_etm_loss loss = {};

	switch (pkt->type) {
	case CS_ETM_PKT_DISCARD:
		gap(flow, CS_ETM_GAP_OFF);
		break;
	case CS_ETM_PKT_OVERFLOW:
		lose(flow, AUXTRACE_LOSS_OVERFLOW, CS_ETM_GAP_TRACE, loss);
		break;
	case CS_ETM_PKT_CUT:
		loss.text = "Packet cut short by the end of its buffer";
		lose(flow, AUXTRACE_LOSS_DATA, CS_ETM_GAP_TRACE, loss);
		break;
	case CS_ETM_PKT_SKIPPED:
		loss.bytes = pkt->value;
		/* Having no sync point at all is a loss even where a missing start is not. */
		if (!reported || pkt->count)
			lose(flow, AUXTRACE_LOSS_NO_SYNC, CS_ETM_GAP_TRACE, loss);
		break;
	default:
		loss.bytes = pkt->value;
		lose(flow, AUXTRACE_LOSS_BAD_PACKET, CS_ETM_GAP_TRACE, loss);
	}
	flow->context.state.known = false;
}

/* A sync point empties the return stack, but the branch before it may have used the top. */
static void take_sync(struct cs_etm_flow *flow)
{
	struct cs_etm_flow_state *state = &flow->state;

	if (state->where == PC_INDIRECT && state->nr_returns > state->nr_doubtful)
		set_pc(flow, state->returns[state->top], PC_LOOSE);
	forget_returns(state);
	state->unreadable = 0;
}

static void take_packet(struct cs_etm_flow *flow, const struct cs_etm_pkt *pkt)
{
	switch (pkt->type) {
	case CS_ETM_PKT_ATOMS:
		take_atoms(flow, pkt->value);
		break;
	case CS_ETM_PKT_ADDRESS:
		take_address(flow, pkt->value);
		break;
	case CS_ETM_PKT_TIMESTAMP:
		take_time(flow, pkt->value);
		break;
	case CS_ETM_PKT_CYCLES:
		cs_etm_output__elem(flow->out, CS_ETM_ELEM_CYCLES, 0)->cycles = pkt->value;
		break;
	case CS_ETM_PKT_SYNC:
		take_sync(flow);
		break;
	case CS_ETM_PKT_TRACE_ON:
		gap(flow, CS_ETM_GAP_OFF);
		cs_etm_context__trace_on(&flow->context, flow->out);
		break;
	case CS_ETM_PKT_EXCEPTION:
		take_exception(flow, pkt);
		break;
	case CS_ETM_PKT_ERET:
		cs_etm_output__elem(flow->out, CS_ETM_ELEM_ERET, 0);
		break;
	case CS_ETM_PKT_RESET:
		cs_etm_output__exception(flow->out, false, 0, 0);
		flow->state.where = PC_UNKNOWN;
		break;
	case CS_ETM_PKT_TRANS_FAIL:
		flow->state.where = PC_UNKNOWN;
		break;
	case CS_ETM_PKT_Q:
		take_q(flow, pkt->count, pkt->value);
		break;
	case CS_ETM_PKT_SOURCE:
		take_source(flow, pkt->value);
		break;
	case CS_ETM_PKT_DISCARD ... CS_ETM_PKT_SKIPPED:
		lose_sync(flow, pkt);
		break;
	default:
		break;
	}
}

/* Take nothing from the code: each address stands for the instruction there. */
static void take_packet_quickly(struct cs_etm_flow *flow, const struct cs_etm_pkt *pkt)
{
	if (pkt->type == CS_ETM_PKT_ADDRESS) {
		if (following(flow) && (flow->context.setup->quick == 1 || !pc_known(flow))) {
			set_pc(flow, pkt->value, PC_LOOSE);
			straight(flow, 1);
		}
	} else if (pkt->type == CS_ETM_PKT_SYNC) {
		flow->state.where = PC_UNKNOWN;
	} else if (pkt->type < CS_ETM_PKT_ATOMS || pkt->type >= CS_ETM_PKT_DISCARD) {
		take_packet(flow, pkt);
	}
}

static bool at_checkpoint(struct cs_etm_flow *flow, const struct cs_etm_pkt *pkt,
			  size_t checkpoint_pos)
{
	if (pkt->type == CS_ETM_PKT_SYNC && flow->packets.state.sync_pos >= checkpoint_pos) {
		flow->awaited = AWAIT_CONTEXT | AWAIT_ADDRESS;
		if (flow->context.setup->event_times)
			flow->awaited |= AWAIT_TIME;
	}
	if (!flow->awaited)
		return false;

	if (pkt->has_context)
		flow->awaited &= ~AWAIT_CONTEXT;
	if (pkt->type == CS_ETM_PKT_ADDRESS && !(flow->awaited & AWAIT_CONTEXT))
		flow->awaited &= ~AWAIT_ADDRESS;
	if (pkt->type == CS_ETM_PKT_TIMESTAMP)
		flow->awaited &= ~AWAIT_TIME;
	return !flow->awaited;
}

/*
 * Get the trail ready for @pkt. After code that is not counted, counting resumes at a packet
 * that no walk reads, since the other places where a walk ends depend on the cache.
 */
static void tend_trail(struct cs_etm_flow *flow, struct cs_etm_pkt *pkt)
{
	if (pkt->type == CS_ETM_PKT_ATOMS || (pkt->type == CS_ETM_PKT_ADDRESS && !pkt->has_context))
		return;
	flow->counts = true;
	if (!flow->trail.last)
		return;

	if (pkt->type == CS_ETM_PKT_CYCLES || pkt->type == CS_ETM_PKT_NONE)
		pkt->type = CS_ETM_PKT_NONE;
	else if (pkt->type != CS_ETM_PKT_TIMESTAMP || may_change_task(flow, pkt->value))
		close_trail(flow);
}

enum cs_etm_flow_status cs_etm_flow__run(struct cs_etm_flow *flow, struct cs_etm_blocks *blocks,
					 struct cs_etm_output *out, unsigned int max_batches,
					 size_t checkpoint_pos)
{
	struct cs_etm_pkt pkt;

	flow->blocks = blocks;
	flow->out = out;
	flow->max_batches = max_batches;
	flow->trail.tally = blocks->tally;
	flow->trail.task = &flow->context.state.task;

	while (flow->trail.last || !full(flow)) {
		if (flow->resolver)
			cs_etm_resolver__next(flow->resolver, &flow->packets, &pkt);
		else
			cs_etm_pkt_decoder__next(&flow->packets, &pkt);

		if (blocks->tally)
			tend_trail(flow, &pkt);
		if (pkt.type == CS_ETM_PKT_END) {
			gap(flow, CS_ETM_GAP_OFF);
			return CS_ETM_FLOW_END;
		}
		cs_etm_context__packet(&flow->context, &pkt);

		/* The context of a Q packet's address is that of the code after it. */
		if (pkt.has_context && pkt.type != CS_ETM_PKT_Q &&
		    !take_context(flow, &pkt.context))
			return CS_ETM_FLOW_AARCH32;
		if (unlikely(flow->context.setup->quick))
			take_packet_quickly(flow, &pkt);
		else
			take_packet(flow, &pkt);
		if (pkt.has_context && pkt.type == CS_ETM_PKT_Q &&
		    !take_context(flow, &pkt.context))
			return CS_ETM_FLOW_AARCH32;

		if (at_checkpoint(flow, &pkt, checkpoint_pos)) {
			close_trail(flow);
			return CS_ETM_FLOW_CHECKPOINT;
		}
	}
	return CS_ETM_FLOW_FULL;
}
