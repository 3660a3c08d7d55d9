// SPDX-License-Identifier: GPL-2.0
/* Report what keeps a flow from following the code, and find the PC again. */
#include "cs-etm-pc.h"

void cs_etm_pc__report(struct cs_etm_flow *flow, enum auxtrace_loss_cause cause,
		       struct cs_etm_loss loss)
{
	close_trail(flow);
	cs_etm_output__loss(flow->out, cause, loss);
}

void cs_etm_pc__gap(struct cs_etm_flow *flow, enum cs_etm_gap why)
{
	cs_etm_output__gap(flow->out, why, flow->state.where == PC_KNOWN ? flow->state.pc : 0);
	flow->state.where = PC_UNKNOWN;
	/* The unit's return stack goes on without ours, which may or may not stay right. */
	if (why == CS_ETM_GAP_CODE)
		flow->state.nr_doubtful = flow->state.nr_returns;
	else
		forget_returns(&flow->state);
}

void cs_etm_pc__lose(struct cs_etm_flow *flow, enum auxtrace_loss_cause cause, enum cs_etm_gap why,
		     struct cs_etm_loss loss)
{
	loss.ip = flow->state.where == PC_UNKNOWN ? 0 : flow->state.pc;
	cs_etm_pc__report(flow, cause, loss);
	cs_etm_pc__gap(flow, why);
	flow->state.reported = true;
}

void cs_etm_pc__contradict(struct cs_etm_flow *flow, u64 ip, const char *text)
{
	cs_etm_pc__report(flow, AUXTRACE_LOSS_MISMATCH,
			  (struct cs_etm_loss) { .ip = ip, .text = text });
}

void cs_etm_pc__straight(struct cs_etm_flow *flow, u32 nr_insns)
{
	if (!nr_insns)
		return;
	cs_etm_output__range(flow->out, flow->state.pc, nr_insns,
			     (struct cs_etm_range_info) { .size = 4 * nr_insns });
	flow->state.pc += 4 * nr_insns;
}

void cs_etm_pc__no_code(struct cs_etm_flow *flow, const struct cs_etm_block_error *error)
{
	u64 file = (uintptr_t)error->file | 1ULL << 63;

	cs_etm_pc__straight(flow, error->nr_insns);
	if (flow->state.unreadable == file && !error->nr_insns) {
		flow->state.where = PC_UNKNOWN;
		flow->state.reported = true;
		flow->state.nr_doubtful = flow->state.nr_returns;
		return;
	}
	cs_etm_pc__lose(flow, error->cause, CS_ETM_GAP_CODE,
			(struct cs_etm_loss) { .file = error->file, .text = error->text });
	flow->state.unreadable = file;
}

struct cs_etm_block *cs_etm_pc__block_at(struct cs_etm_flow *flow, u64 addr,
					 struct cs_etm_block_error *error)
{
	struct cs_etm_block *block;

	do {
		block = cs_etm_blocks__get(flow->blocks, view_of(flow, addr), addr, flow->variant,
					   error);
	} while (!block && !error->file && cs_etm_context__retry(&flow->context, flow->out));
	return block;
}

/* An indirect branch with no address after it went to the top of the return stack. */
static void pop_return(struct cs_etm_flow *flow)
{
	struct cs_etm_flow_state *state = &flow->state;

	if (state->where != PC_INDIRECT || !state->nr_returns)
		return;
	if (state->nr_doubtful == state->nr_returns) {
		cs_etm_pc__report(flow, AUXTRACE_LOSS_NO_CODE, (struct cs_etm_loss) {
			.ip = state->pc,
			.text = "Return address is from before unreadable code",
		});
		state->nr_doubtful--;
	}
	set_pc(flow, state->returns[state->top], PC_KNOWN);
	state->top = (state->top + CS_ETM_RETURN_STACK - 1) % CS_ETM_RETURN_STACK;
	state->nr_returns--;
}

bool cs_etm_pc__locate(struct cs_etm_flow *flow)
{
	pop_return(flow);
	if (pc_known(flow) && following(flow))
		return true;

	if (flow->state.where == PC_INDIRECT)
		cs_etm_pc__lose(flow, AUXTRACE_LOSS_MISMATCH, CS_ETM_GAP_CODE,
				(struct cs_etm_loss) {
					.text = "No address after an indirect branch",
				});
	else if (!flow->state.reported && !flow->state.aarch32)
		cs_etm_pc__lose(flow, AUXTRACE_LOSS_NO_SYNC, CS_ETM_GAP_TRACE,
				(struct cs_etm_loss) {
					.text = "Instructions before the first address",
				});
	return false;
}
