/* SPDX-License-Identifier: GPL-2.0 */
/* Where a flow is in the code, and how it loses its way. Only the parts of the flow use this. */
#ifndef __PERF_CS_ETM_PC_H
#define __PERF_CS_ETM_PC_H

#include <linux/compiler.h>
#include <string.h>

#include "cs-etm-flow.h"

/* The room that a batch must have for any one packet */
#define MAX_RANGES_A_PACKET	24
#define MAX_ELEMS_A_PACKET	8

enum where {
	PC_UNKNOWN,
	PC_INDIRECT,		/* the target of the last branch is still to come */
	PC_LOOSE,		/* known, but an address may well say otherwise */
	PC_KNOWN,
};

void cs_etm_pc__report(struct cs_etm_flow *flow, enum auxtrace_loss_cause cause,
		       struct cs_etm_loss loss);
void cs_etm_pc__gap(struct cs_etm_flow *flow, enum cs_etm_gap why);
void cs_etm_pc__lose(struct cs_etm_flow *flow, enum auxtrace_loss_cause cause, enum cs_etm_gap why,
		     struct cs_etm_loss loss);
/* Decoding goes on, as the trace has it. */
void cs_etm_pc__contradict(struct cs_etm_flow *flow, u64 ip, const char *text);
/* Code without a branch, from the PC on */
void cs_etm_pc__straight(struct cs_etm_flow *flow, u32 nr_insns);
/* The code that can be read did run. Report consecutive read failures in one file once. */
void cs_etm_pc__no_code(struct cs_etm_flow *flow, const struct cs_etm_block_error *error);
struct cs_etm_block *cs_etm_pc__block_at(struct cs_etm_flow *flow, u64 addr,
					 struct cs_etm_block_error *error);
/* Instructions have run. Is it known from where? */
bool cs_etm_pc__locate(struct cs_etm_flow *flow);

static inline struct code_view view_of(const struct cs_etm_flow *flow, u64 addr)
{
	return trace_code__view(flow->context.setup->code, &flow->context.state.task, addr);
}

static inline bool pc_known(const struct cs_etm_flow *flow)
{
	return flow->state.where >= PC_LOOSE;
}

static inline bool following(const struct cs_etm_flow *flow)
{
	return flow->context.state.known && !flow->state.aarch32;
}

static inline bool is_checked(const struct cs_etm_flow *flow)
{
	return flow->checks && view_of(flow, flow->state.pc).space == CODE_SPACE_KERNEL;
}

static inline bool full(const struct cs_etm_flow *flow)
{
	const struct cs_etm_output *out = flow->out;

	return out->nr > flow->max_batches ||
	       (out->nr == flow->max_batches &&
		(out->tail->nr_ranges > CS_ETM_BATCH_RANGES - MAX_RANGES_A_PACKET ||
		 out->tail->nr_elems > CS_ETM_BATCH_ELEMS - MAX_ELEMS_A_PACKET));
}

static inline void set_pc(struct cs_etm_flow *flow, u64 pc, enum where where)
{
	flow->state.pc = pc;
	flow->state.where = where;
	flow->state.reported = false;
}

static inline void forget_returns(struct cs_etm_flow_state *state)
{
	memset(state->returns, 0, sizeof(state->returns));
	state->nr_returns = 0;
	state->nr_doubtful = 0;
	state->top = 0;
}

/* Nothing but a time may be written while the trail is open. */
static inline void close_trail(struct cs_etm_flow *flow)
{
	if (flow->trail.last)
		cs_etm_trail__close(&flow->trail, flow->out);
}

static inline void end_segment(struct cs_etm_flow_state *state)
{
	state->flips = (struct cs_etm_flips) {};
	state->nr_judged = 0;
}

/* Go to an address that a packet gave. No A64 instruction is at an unaligned one. */
static inline void go_to(struct cs_etm_flow *flow, u64 addr)
{
	if (unlikely(flow->state.nr_judged))
		end_segment(&flow->state);
	set_pc(flow, addr, PC_KNOWN);
	if (addr % 4)
		cs_etm_pc__lose(flow, AUXTRACE_LOSS_MISMATCH, CS_ETM_GAP_CODE,
				(struct cs_etm_loss) { .text = "T32 address in A64 code" });
}

#endif /* __PERF_CS_ETM_PC_H */
