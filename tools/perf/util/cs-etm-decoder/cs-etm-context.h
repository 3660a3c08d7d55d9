/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follow which thread a unit runs, and which view of its address space holds,
 * so that both are known when code is read. Both decoders use this.
 */
#ifndef __PERF_CS_ETM_CONTEXT_H
#define __PERF_CS_ETM_CONTEXT_H

#include "cs-etm-api.h"
#include "cs-etm-pkt-decoder.h"

/* States are compared with memcmp(), so padding must fail the build. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
/* The next timestamp, and how often tracing is turned on again before it */
struct cs_etm_ahead {
	u64 time;		/* ~0 if there is none */
	u64 gaps;
};

/* It holds no pointer. */
struct cs_etm_context_state {
	struct code_task task;
	u64 time;
	u64 until;		/* @task holds before this time */
	struct cs_etm_ahead ahead;	/* all zero until someone has looked */
	pid_t tid;
	pid_t pid;		/* if only that is known of the thread */
	u32 starts;		/* so far, if they are being counted */
	u32 el;
	bool guest;
	bool known;		/* a context packet has come */
	bool nameless;		/* the unit was started without context IDs */
	bool unsure;		/* and the turns do not tell the thread */
	bool synced;		/* see cs_etm_pkt__shows_start() */
	bool awaits_context;	/* the first after a sync point has all that the unit traces */
	u16 counting;
};
#pragma GCC diagnostic pop

struct cs_etm_context {
	struct cs_etm_context_state state;
	const struct cs_etm_setup *setup;
	const struct cs_etm_stream *stream;
	struct cs_etm_ahead (*look_ahead)(struct cs_etm_context *ctx);
};

static inline u64 cs_etm_setup__time(const struct cs_etm_setup *setup, u64 timestamp)
{
	return setup->to_time && timestamp ? setup->to_time(setup, timestamp) : timestamp;
}

/* Under a host at EL2, EL1 is a guest. */
static inline bool cs_etm_unit__runs_guest(const struct cs_etm_unit *unit, u8 el)
{
	return el == 1 && unit->tid_source == CS_ETM_TID_VMID;
}

/* Does @context hold the ID of the thread? */
static inline bool cs_etm_pkt_context__names(const struct cs_etm_pkt_context *context,
					     const struct cs_etm_unit *unit)
{
	return unit->tid_source == CS_ETM_TID_VMID ? context->has_vmid :
	       unit->tid_source == CS_ETM_TID_CONTEXTID && context->has_context_id;
}

/*
 * A unit that is started writes a sync point and then Trace On, or nothing more
 * if no traced code runs. @*synced says that only such a sync point has come.
 */
static inline bool cs_etm_pkt__shows_start(const struct cs_etm_pkt *pkt, bool *synced)
{
	bool start = *synced && (pkt->type == CS_ETM_PKT_SYNC || pkt->type == CS_ETM_PKT_END ||
				 pkt->type == CS_ETM_PKT_TRACE_ON);

	if (start || pkt->type == CS_ETM_PKT_SYNC || pkt->type >= CS_ETM_PKT_ATOMS ||
	    pkt->has_context)
		*synced = pkt->type == CS_ETM_PKT_SYNC;
	return start;
}

/* Decode on to the next timestamp. */
struct cs_etm_ahead cs_etm_ahead__find(const struct cs_etm_setup *setup,
				       struct cs_etm_pkt_decoder *dec);

/* Decoding starts at @pos of the stream's bytes. */
void cs_etm_context__init(struct cs_etm_context *ctx, const struct cs_etm_setup *setup,
			  const struct cs_etm_stream *stream, size_t pos,
			  struct cs_etm_ahead (*look_ahead)(struct cs_etm_context *ctx));

/* Every packet must come here first. */
static inline void cs_etm_context__packet(struct cs_etm_context *ctx, const struct cs_etm_pkt *pkt)
{
	struct cs_etm_context_state *state = &ctx->state;

	if (likely(!state->synced && pkt->type != CS_ETM_PKT_SYNC))
		return;
	state->awaits_context = true;
	state->starts += cs_etm_pkt__shows_start(pkt, &state->synced) && state->counting;
}

/* One for each kind of packet. They write the elements that it calls for. */
void cs_etm_context__switch(struct cs_etm_context *ctx, struct cs_etm_output *out,
			    const struct cs_etm_pkt_context *new);
void cs_etm_context__timestamp(struct cs_etm_context *ctx, struct cs_etm_output *out,
			       u64 timestamp);
void cs_etm_context__trace_on(struct cs_etm_context *ctx, struct cs_etm_output *out);

/* There is no code where the trace went. True if a later view is worth a try. */
bool cs_etm_context__retry(struct cs_etm_context *ctx, struct cs_etm_output *out);

/* Can the view still change within the stream? */
bool cs_etm_context__unsettled(const struct cs_etm_context *ctx);

#endif /* __PERF_CS_ETM_CONTEXT_H */
