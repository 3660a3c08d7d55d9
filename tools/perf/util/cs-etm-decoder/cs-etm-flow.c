// SPDX-License-Identifier: GPL-2.0
/* Take each packet of a stream to where it says that the code went. */
#include <linux/kernel.h>
#include <string.h>

#include "cs-etm-atoms.h"
#include "cs-etm-insn-decoder.h"
#include "cs-etm-pc.h"
#include "cs-etm-resolve.h"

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

static void take_address(struct cs_etm_flow *flow, u64 addr)
{
	if (flow->state.where == PC_KNOWN && flow->state.pc != addr)
		cs_etm_pc__contradict(flow, flow->state.pc, "Address is not where the code leads");
	if (following(flow))
		go_to(flow, addr);
}

/* Can the code from the PC up to @end be read? If not, that is reported. */
static bool readable(struct cs_etm_flow *flow, u64 end)
{
	struct code_window *window = &flow->blocks->window;
	u64 pc = flow->state.pc, addr = pc;

	if (end - pc > CS_ETM_MAX_RANGE_BYTES || (end - pc) % 4) {
		cs_etm_pc__lose(flow, AUXTRACE_LOSS_MISMATCH, CS_ETM_GAP_CODE, (struct cs_etm_loss) {
			.text = "Address is out of reach without a branch",
		});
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
		cs_etm_pc__no_code(flow, &(struct cs_etm_block_error) {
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
		struct cs_etm_block *block = cs_etm_pc__block_at(flow, addr, &error);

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
	} else if (cs_etm_pc__locate(flow) && flow->state.pc != resume && readable(flow, resume)) {
		bool crossed = branch_before(flow, resume, &after), checked = is_checked(flow);

		if (!crossed || !checked || cs_etm_atoms__judge(flow, *pkt))
			cs_etm_pc__straight(flow, (resume - flow->state.pc) / 4);
		if (crossed && !checked)
			cs_etm_pc__contradict(flow, resume,
					      "No atom for a branch before an exception");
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

	if (!cs_etm_pc__locate(flow) || flow->state.pc > source) {
		if (!following(flow))
			return;
		take_address(flow, source);
	}
	if (!pc_known(flow) || !readable(flow, source + 4))
		return;

	block = cs_etm_pc__block_at(flow, source, &error);
	if (block && block->nr_insns == 1) {
		cs_etm_atoms__range_to(flow, block, source + 4, true);
		cs_etm_atoms__leave(flow, block, source, true);
	} else {
		cs_etm_pc__straight(flow, (source + 4 - flow->state.pc) / 4);
		cs_etm_pc__contradict(flow, source, "No branch at a source address");
	}
}

/* A Q element gives only a count and the @next address, so only straight-line code is recovered. */
static void take_q(struct cs_etm_flow *flow, u32 count, u64 next)
{
	if (cs_etm_pc__locate(flow)) {
		u64 end = flow->state.pc + 4ULL * count, after = 0;
		bool fits = count && count <= CS_ETM_MAX_RANGE_BYTES / 4;
		struct cs_etm_block *block = fits ? branch_before(flow, end, &after) : NULL;

		if (block && after == end)
			cs_etm_atoms__range_to(flow, block, end,
					       next != end ||
					       block->info[0].branch != CS_ETM_BR_COND);
		else if (block || !fits || end != next)
			cs_etm_pc__lose(flow, AUXTRACE_LOSS_NO_PATH, CS_ETM_GAP_CODE,
					(struct cs_etm_loss) {});
		else if (readable(flow, end))
			cs_etm_pc__straight(flow, count);
	}
	flow->state.where = PC_UNKNOWN;
	take_address(flow, next);
}

/* Returns false if it is for OpenCSD to go on. */
static bool take_context(struct cs_etm_flow *flow, const struct cs_etm_pkt_context *new)
{
	const struct cs_etm_setup *setup = flow->context.setup;
	struct cs_etm_loss unread = { .text = "The native decoder does not read AArch32 code" };
	bool aarch32 = !new->aarch64 && !setup->quick;

	if (aarch32 && setup->choice == CS_ETM_DECODER_AUTO)
		return false;

	cs_etm_context__switch(&flow->context, flow->out, new);
	if (aarch32 && !flow->state.aarch32)
		cs_etm_pc__lose(flow, AUXTRACE_LOSS_UNSUPPORTED, CS_ETM_GAP_CODE, unread);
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
		cs_etm_pc__gap(flow, CS_ETM_GAP_OFF);
		break;
	case CS_ETM_PKT_OVERFLOW:
		cs_etm_pc__lose(flow, AUXTRACE_LOSS_OVERFLOW, CS_ETM_GAP_TRACE, loss);
		break;
	case CS_ETM_PKT_CUT:
		loss.text = "Packet cut short by the end of its buffer";
		cs_etm_pc__lose(flow, AUXTRACE_LOSS_DATA, CS_ETM_GAP_TRACE, loss);
		break;
	case CS_ETM_PKT_SKIPPED:
		loss.bytes = pkt->value;
		/* Having no sync point at all is a loss even where a missing start is not. */
		if (!reported || pkt->count)
			cs_etm_pc__lose(flow, AUXTRACE_LOSS_NO_SYNC, CS_ETM_GAP_TRACE, loss);
		break;
	default:
		loss.bytes = pkt->value;
		cs_etm_pc__lose(flow, AUXTRACE_LOSS_BAD_PACKET, CS_ETM_GAP_TRACE, loss);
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
		cs_etm_atoms__take(flow, pkt->value);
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
		cs_etm_pc__gap(flow, CS_ETM_GAP_OFF);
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
			cs_etm_pc__straight(flow, 1);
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
			cs_etm_pc__gap(flow, CS_ETM_GAP_OFF);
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
