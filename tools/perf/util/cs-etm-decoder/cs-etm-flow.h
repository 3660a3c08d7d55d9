/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The native decoder: follow ETMv4 and ETE packets through A64 code.
 *
 * A flow can stop after any packet, be copied, and go on in another thread.
 */
#ifndef __PERF_CS_ETM_FLOW_H
#define __PERF_CS_ETM_FLOW_H

#include "cs-etm-context.h"
#include "cs-etm-segment.h"
#include "cs-etm-tally.h"

struct cs_etm_resolver;

/* States are compared with memcmp(), so padding must fail the build. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
struct cs_etm_flow_state {
	u64 pc;
	u64 returns[CS_ETM_RETURN_STACK];
	u64 unreadable;		/* stands for the file that was reported last */
	struct cs_etm_flips flips;	/* for the atoms that have been judged */
	u64 nr_judged;
	u16 where;		/* what @pc is worth */
	u16 top;
	u8 nr_returns;
	u8 nr_doubtful;		/* of those, the oldest were there before a loss */
	bool reported;		/* that the flow is lost */
	bool aarch32;
};

/* Two flows of a stream with equal marks go on alike. */
struct cs_etm_flow_mark {
	struct cs_etm_flow_state flow;
	struct cs_etm_context_state context;
	struct cs_etm_pkt_state packets;
};
#pragma GCC diagnostic pop

struct cs_etm_flow {
	struct cs_etm_flow_state state;
	struct cs_etm_context context;
	u8 variant;		/* of its blocks */
	u8 awaited;		/* the packets that are still to come before the checkpoint */
	bool checks;		/* the kernel's segments are judged before they are followed */
	bool counts;		/* runs go to the trail, where they can */
	struct cs_etm_trail trail;
	/* For a unit that speculates, the caller must supply this. */
	struct cs_etm_resolver *resolver;
	/* These are the running thread's. */
	struct cs_etm_blocks *blocks;
	struct cs_etm_output *out;
	unsigned int max_batches;
	struct cs_etm_pkt_decoder packets;
};

enum cs_etm_flow_status {
	CS_ETM_FLOW_END,
	CS_ETM_FLOW_FULL,
	CS_ETM_FLOW_CHECKPOINT,
	CS_ETM_FLOW_AARCH32,	/* the next packet is for OpenCSD */
};

/* @pos is the start of the stream, or of a page of it. */
void cs_etm_flow__init(struct cs_etm_flow *flow, const struct cs_etm_setup *setup,
		       const struct cs_etm_stream *stream, size_t pos);

/*
 * Decode until @out has about @max_batches, or up to the checkpoint after @checkpoint_pos.
 * That is where a flow that started at @checkpoint_pos has learnt all there is to
 * know: past a sync point, and then a context, an address and the time.
 */
enum cs_etm_flow_status cs_etm_flow__run(struct cs_etm_flow *flow, struct cs_etm_blocks *blocks,
					 struct cs_etm_output *out, unsigned int max_batches,
					 size_t checkpoint_pos);

void cs_etm_flow__mark(const struct cs_etm_flow *flow, struct cs_etm_flow_mark *mark);

#endif /* __PERF_CS_ETM_FLOW_H */
