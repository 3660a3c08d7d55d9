/* SPDX-License-Identifier: GPL-2.0 */
/* A model of a trace unit that traces EL0: executed instructions in, packets out. */
#ifndef __PERF_CS_ETM_GEN_TRACER_H
#define __PERF_CS_ETM_GEN_TRACER_H

#include "encoder.h"

#define GEN_RETURN_STACK_DEPTH	15

struct gen_tracer_config {
	bool return_stack, broadcast, q, source;
	u32 max_spec;
	u32 sync_period;	/* in bytes */
	u32 ts_period;		/* in ticks; 0 for no timestamps */
	u32 cpi;		/* cycles that each instruction takes */
};

struct gen_tracer {
	struct gen_tracer_config config;
	struct gen_encoder enc;
	struct gen_context context;
	u64 now;		/* in ticks; the caller keeps it */

	u64 pc;			/* of the next instruction */
	bool synced, on;
	bool address_owed;	/* since the last Trace Info */
	bool popped;		/* the return stack gave this block's address */
	u64 sync_pos;
	u32 block_len, cycles;
	u32 not_taken;		/* held back in favour of a Source Address */
	u32 uncommitted;
	u64 stack[GEN_RETURN_STACK_DEPTH];
	int depth;
};

/* @insn at @pc ran, and the thread went on at @next. */
void gen_tracer__execute(struct gen_tracer *t, u64 pc, u32 insn, u64 next);

/* Leave EL0 by an interrupt, so that the trace accounts for every instruction so far. */
void gen_tracer__interrupt(struct gen_tracer *t);

/* The next instruction starts with a sync point, as after a reset or an overflow. */
void gen_tracer__restart(struct gen_tracer *t);

#endif /* __PERF_CS_ETM_GEN_TRACER_H */
