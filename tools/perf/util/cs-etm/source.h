/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Go through the ranges and elements of one source, a CPU or a thread, and make
 * its samples.
 *
 * Ranges that give no sample are passed over in bulk. Before anything that
 * others could notice, a source checks that its time has come.
 */
#ifndef __PERF_CS_ETM_SOURCE_H
#define __PERF_CS_ETM_SOURCE_H

#include <linux/rbtree.h>

#include "auxtrace/loss.h"
#include "auxtrace/sideband.h"
#include "cs-etm-decoder/cs-etm-clock.h"
#include "cs-etm-decoder/cs-etm-cursor.h"
#include "cs-etm/options.h"
#include "cs-etm/parts.h"
#include "cs-etm/stack.h"
#include "cs-etm/synth.h"

/* What all sources work with */
struct cs_etm_common {
	const struct cs_etm_options *opts;
	const struct cs_etm_metadata *md;
	struct auxtrace_sideband *sideband;
	struct auxtrace_loss *loss;
	struct cs_etm_synth *synth;
	struct cs_etm_stacks stacks;
	struct cs_etm_decoders decoders;
	u64 nr_insns;		/* of the sources that have ended */
};

struct cs_etm_source {
	struct rb_node node;
	struct cs_etm_common *common;
	struct cs_etm_part *part, *end;
	struct cs_etm_cursor cursor;

	u64 time;		/* of what it does next */
	u64 stop;		/* it must wait if that is not before this */
	struct cs_etm_clock clock;
	bool look_ahead;	/* for a timestamp, before the next range */
	bool careful;		/* the next range is not to be passed over */

	struct code_task task;
	struct cs_etm_stack *stack, *own_stack, *last_stack;
	bool unwanted;		/* no sample of @task's thread would be shown */
	bool entered;		/* @stack is that of @task's thread */
	bool lost;		/* trace is missing since the last range */
	bool told_lost;		/* and that was the last thing to be reported */
	bool told_unsure;	/* that @task's thread is not known */

	/* The last range, whose branch sample waits for the next one */
	struct {
		struct cs_etm_range range;
		struct code_task task;
		bool valid;
		bool exception;		/* came after it, and takes the place of its branch */
		u32 exception_flags;
	} last;
	u32 folded;		/* the branches into earlier ranges of the batch are on the stack */

	/* Counts of instructions: at the last sample, and at the next */
	u64 sampled, due;
	u64 due_time;
	/* Cycles so far and the count at their end, in all and as each event last told them */
	struct cs_etm_ipc {
		u64 cycles, count;
	} ipc, told[CS_ETM_NR_EVENTS];
	u64 branch_cycles;	/* since the last branch that had any */
};

enum { CS_ETM_SOURCE_WAITS = 1, CS_ETM_SOURCE_PAUSES, CS_ETM_SOURCE_DONE };

void cs_etm_source__init(struct cs_etm_source *source, struct cs_etm_common *common,
			 struct cs_etm_part *first, struct cs_etm_part *end);
void cs_etm_source__exit(struct cs_etm_source *source);

/*
 * Go on until @source->stop, or for a batch, or to the end of the current part.
 * Returns one of the three values above, in that order, or an error.
 */
int cs_etm_source__run(struct cs_etm_source *source);

#endif /* __PERF_CS_ETM_SOURCE_H */
