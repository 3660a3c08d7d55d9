// SPDX-License-Identifier: GPL-2.0
/*
 * Place the trace among the side-band events.
 *
 * Without a common clock, all that is known is between which two events the
 * stream was written. With one, the last timestamp tells, except that mappings
 * change while a thread is in the kernel: on its way back it is the next
 * timestamp that tells.
 */
#include <linux/kernel.h>
#include <string.h>

#include "auxtrace/search.h"
#include "cs-etm-context.h"

#define NEVER			(~0ULL)
#define NO_EVENT		(~0U)

struct cs_etm_ahead cs_etm_ahead__find(const struct cs_etm_setup *setup,
				       struct cs_etm_pkt_decoder *dec)
{
	struct cs_etm_ahead ahead = { .time = NEVER };
	struct cs_etm_pkt pkt;

	do {
		cs_etm_pkt_decoder__next(dec, &pkt);
		ahead.gaps += pkt.type == CS_ETM_PKT_TRACE_ON;
		if (pkt.type == CS_ETM_PKT_TIMESTAMP && pkt.value)
			ahead.time = cs_etm_setup__time(setup, pkt.value) ?: 1;
	} while (pkt.type != CS_ETM_PKT_END && ahead.time == NEVER);
	return ahead;
}

void cs_etm_context__init(struct cs_etm_context *ctx, const struct cs_etm_setup *setup,
			  const struct cs_etm_stream *stream, size_t pos,
			  struct cs_etm_ahead (*look_ahead)(struct cs_etm_context *ctx))
{
	*ctx = (struct cs_etm_context) {
		.state = {
			.tid = stream->tid,
			.until = NEVER,
			.awaits_context = true,
			.counting = stream->counted && pos == stream->bytes.from,
		},
		.setup = setup,
		.stream = stream,
		.look_ahead = look_ahead,
	};
}

/* The last event that is not later than @time */
static u32 event_at(const struct cs_etm_setup *setup, u64 time)
{
	return auxtrace_bisect(1, setup->nr_events + 1, i, setup->event_times[i] > time) - 1;
}

static u32 last_event(const struct cs_etm_context *ctx)
{
	return ctx->state.time ? event_at(ctx->setup, ctx->state.time) : ctx->stream->first_event;
}

/* Find the thread by the turns from event @from to event @to, and lower @*next to the next. */
static void take_turn(struct cs_etm_context *ctx, u32 from, u32 to, u32 *next)
{
	const struct cs_etm_stream *stream = ctx->stream;
	const struct cs_etm_turn *turns = stream->turns, *turn;
	struct cs_etm_context_state *state = &ctx->state;
	u32 nr = stream->nr_turns, first = 0, end = nr;

	if (ctx->setup->event_times) {
		first = auxtrace_bisect(1, nr, i, turns[i].event > from) - 1;
		end = auxtrace_bisect(1, nr, i, turns[i].event > to);
		if (end < nr)
			*next = min(*next, turns[end].event);
	} else if (state->counting) {
		u32 starts = stream->starts + state->starts;

		first = auxtrace_bisect(0, nr, i, turns[i].starts >= starts);
		end = auxtrace_bisect(0, nr, i, turns[i].starts > starts + stream->unseen);
	}
	if (first >= end) {
		first = 0;
		end = nr;
	}

	turn = &turns[end - 1];
	state->tid = turn->same_tid >= end - 1 - first ? turn->tid : -1;
	state->unsure = state->tid == -1;
	state->pid = state->unsure && turn->same_pid >= end - 1 - first ? turn->pid : 0;
}

/*
 * The task of code that ran some time from event @from to event @to. Only if
 * the kernel has run, it may be that of another thread.
 */
static void place(struct cs_etm_context *ctx, u32 from, u32 to, bool kernel_ran)
{
	const struct code_spaces *all = &ctx->setup->code->spaces;
	struct cs_etm_context_state *state = &ctx->state;
	struct code_task *task = &state->task;
	const struct code_owner *owner = NULL;
	u32 next = NO_EVENT;

	if (kernel_ran && state->nameless && ctx->stream->nr_turns)
		take_turn(ctx, from, to, &next);

	/* There are no side-band events for a guest's processes. */
	*task = (struct code_task) { .guest = state->guest };
	if (!state->guest) {
		/* The threads of one process have the same code. */
		if (!state->unsure || state->pid > 0)
			owner = code_spaces__owner(all, state->unsure ? state->pid : state->tid, to,
						   &next);
		task->unsure = state->unsure;
		task->tid = state->tid;
		task->pid = owner ? owner->pid : state->tid ? -1 : 0;
	}
	if (owner) {
		task->user = code_spaces__view(all, owner->space, from, to, &next);
		task->needs = owner->event <= to ? owner->event : 0;
	}
	task->kernel = code_spaces__view(all, state->guest ? CODE_SPACE_GUEST :
					    CODE_SPACE_KERNEL, from, to, &next);
	task->needs = max(task->needs, task->user.newest);

	state->until = NEVER;
	if (ctx->setup->event_times && from != to)
		state->until = 0;
	else if (ctx->setup->event_times && next != NO_EVENT)
		state->until = ctx->setup->event_times[next];
}

bool cs_etm_context__unsettled(const struct cs_etm_context *ctx)
{
	return ctx->state.until != NEVER &&
	       ctx->state.until <= ctx->setup->event_times[ctx->stream->last_event];
}

static void place_by_next_timestamp(struct cs_etm_context *ctx, bool kernel_ran)
{
	struct cs_etm_context_state *state = &ctx->state;
	u32 from, to;

	if (!cs_etm_context__unsettled(ctx))
		return;
	if (!state->ahead.time)
		state->ahead = ctx->look_ahead(ctx);
	if (state->ahead.time < state->until)
		return;

	/* With a gap before that timestamp, the change may yet be to come. */
	if (state->ahead.time != NEVER && !state->ahead.gaps)
		state->time = state->ahead.time;
	from = last_event(ctx);
	to = state->ahead.time == NEVER ? ctx->stream->last_event :
					  event_at(ctx->setup, state->ahead.time);
	place(ctx, from, max(from, to), kernel_ran);
}

static void place_on_return(struct cs_etm_context *ctx, bool kernel_ran)
{
	u32 from = last_event(ctx);

	place(ctx, from, ctx->setup->event_times ? from : ctx->stream->last_event, kernel_ran);
	place_by_next_timestamp(ctx, kernel_ran);
}

static bool tell_change(struct cs_etm_context *ctx, struct cs_etm_output *out,
			const struct code_task *old)
{
	if (!memcmp(old, &ctx->state.task, sizeof(*old)))
		return false;
	cs_etm_output__elem(out, CS_ETM_ELEM_TASK, 0)->task = ctx->state.task;
	return true;
}

void cs_etm_context__switch(struct cs_etm_context *ctx, struct cs_etm_output *out,
			    const struct cs_etm_pkt_context *new)
{
	const struct cs_etm_unit *unit = ctx->stream->unit;
	struct cs_etm_context_state *state = &ctx->state;
	/* Else it only repeats the context, after a sync point or Trace On. */
	bool kernel_ran = !state->known || !state->nameless || state->el || new->el;

	if (cs_etm_pkt_context__names(new, unit)) {
		state->tid = unit->tid_source == CS_ETM_TID_VMID ? new->vmid : new->context_id;
		state->pid = 0;
		state->nameless = false;
		state->unsure = false;
	} else if (state->awaits_context) {
		state->nameless = true;
	}
	state->awaits_context = false;

	/* The EL0 that a guest returns to is a guest too. */
	if (new->el)
		state->guest = cs_etm_unit__runs_guest(unit, new->el);
	state->el = new->el;
	state->known = true;

	place_on_return(ctx, kernel_ran);
	cs_etm_output__elem(out, CS_ETM_ELEM_TASK, 0)->task = state->task;
}

void cs_etm_context__timestamp(struct cs_etm_context *ctx, struct cs_etm_output *out, u64 timestamp)
{
	struct cs_etm_context_state *state = &ctx->state;
	u64 time = cs_etm_setup__time(ctx->setup, timestamp);

	/* A unit whose clock does not run writes zeros. */
	if (!timestamp)
		return;
	cs_etm_output__elem(out, CS_ETM_ELEM_TIME, 0)->time = time;
	if (!ctx->setup->event_times)
		return;

	state->time = time;
	state->ahead = (struct cs_etm_ahead) {};
	if (time >= state->until) {
		struct code_task old = state->task;
		u32 now = last_event(ctx);

		place(ctx, now, now, state->el);
		tell_change(ctx, out, &old);
	}
}

void cs_etm_context__trace_on(struct cs_etm_context *ctx, struct cs_etm_output *out)
{
	struct cs_etm_context_state *state = &ctx->state;
	struct code_task old = state->task;

	if (state->ahead.gaps)
		state->ahead.gaps--;
	state->guest = state->guest && state->el;
	if (state->known) {
		place_on_return(ctx, true);
		tell_change(ctx, out, &old);
	}
}

bool cs_etm_context__retry(struct cs_etm_context *ctx, struct cs_etm_output *out)
{
	struct code_task old = ctx->state.task;

	place_by_next_timestamp(ctx, ctx->state.el);
	return tell_change(ctx, out, &old);
}
