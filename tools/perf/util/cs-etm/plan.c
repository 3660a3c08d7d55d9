// SPDX-License-Identifier: GPL-2.0
/* Cut streams into pieces, find the time of each, and leave out what nobody asks for. */
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>

#include "auxtrace/sideband.h"
#include "cs-etm/options.h"
#include "cs-etm/plan.h"
#include "intlist.h"
#include "perf.h"
#include "symbol.h"

/* So that there is always a later time to wait for */
#define LATEST			(~0ULL - 1)

struct cs_etm_queued *cs_etm_queued__cut(const struct cs_etm_queued *queued)
{
	const struct cs_etm_bytes *bytes = &queued->stream.bytes;
	size_t nr = DIV_ROUND_UP(bytes->to, CS_ETM_PIECE_SIZE) - bytes->from / CS_ETM_PIECE_SIZE;
	struct cs_etm_queued *new = zalloc(sizeof(*new) + nr * sizeof(*new->pieces));

	if (!new)
		return NULL;
	*new = *queued;
	new->last_time = LATEST;
	new->pieces = (struct cs_etm_piece *)(new + 1);
	for (size_t pos = bytes->from; pos < bytes->to; pos = new->pieces[new->nr_pieces++].end) {
		new->pieces[new->nr_pieces] = (struct cs_etm_piece) {
			.stream = &new->stream,
			.pos = pos,
			.end = min(bytes->to, pos - pos % CS_ETM_PIECE_SIZE + CS_ETM_PIECE_SIZE),
		};
	}
	return new;
}

/* One wrong timestamp must not hold back the later streams of its source. */
void cs_etm_plan__bound(struct cs_etm_plan *plan, struct cs_etm_queued *queued)
{
	u64 time = queued->first_time, last = plan->first_time;

	if (!time)
		return;
	if (plan->timed)
		plan->timed->last_time = LATEST;
	if (last && time > plan->earlier_time && time != last) {
		last = min(last, time);
		if (plan->timed) {
			plan->timed->last_time = time;
			plan->timed->first_time = min(plan->timed->first_time, time);
		}
	}
	plan->timed = queued;
	plan->first_time = time;
	plan->earlier_time = last;
}

/* A stream that starts before its AUX record does not end long after that. */
void cs_etm_plan__guess_bound(struct cs_etm_plan *plan, const struct auxtrace_sideband *sideband)
{
	u64 end = plan->timed ? auxtrace_sideband__time(sideband, plan->timed->stream.last_event) :
				0;

	if (plan->timed && plan->first_time <= end)
		plan->timed->last_time = end + min_t(u64, NSEC_PER_SEC, LATEST - end);
}

static bool is_wanted(const struct int_node *thread)
{
	struct int_node *pid;

	intlist__for_each_entry(pid, symbol_conf.pid_list) {
		if (code_spaces__was_in(thread, pid->i))
			return true;
	}
	return false;
}

void cs_etm_filter__find_threads(struct cs_etm_filter *filter)
{
	const struct code_spaces *all = &filter->opts->setup.code->spaces;
	struct int_node *node;

	filter->nr_tids = 0;
	intlist__for_each_entry(node, symbol_conf.tid_list ?: all->threads) {
		if (symbol_conf.tid_list || is_wanted(node))
			filter->tids[filter->nr_tids++ % CS_ETM_MAX_SOUGHT] = node->i;
	}
}

static bool lacks_threads(const struct cs_etm_stream *stream, const struct cs_etm_filter *filter)
{
	if (!filter->opts->some_threads || filter->nr_tids > CS_ETM_MAX_SOUGHT ||
	    cs_etm_unit__is_v3(stream->unit) || cs_etm_options__want_thread(0, 0))
		return false;

	for (size_t i = 0; i < filter->nr_tids; i++) {
		if (filter->tids[i] == stream->tid ||
		    (stream->unit->tid_source && cs_etm_stream__may_name(stream, filter->tids[i])))
			return false;
		for (u32 j = 0; j < stream->nr_turns; j++) {
			if (stream->turns[j].tid == filter->tids[i] || stream->turns[j].tid == -1)
				return false;
		}
	}
	return true;
}

static bool excluded(const struct cs_etm_queued *queued, const struct cs_etm_filter *filter)
{
	const struct cs_etm_options *opts = filter->opts;
	const unsigned long *cpus = opts->itrace.cpu_bitmap;
	u32 last_event = queued->stream.last_event;

	if (cpus && queued->cpu >= 0 &&
	    (queued->cpu >= MAX_NR_CPUS || !test_bit(queued->cpu, cpus)))
		return true;
	/* A loss has no time but that of its AUX record. */
	if (!queued->nr_pieces && cs_etm_options__synced(opts))
		return auxtrace_sideband__time(filter->sideband, last_event) < opts->window_start;
	return queued->last_time < opts->window_start ||
	       (queued->nr_pieces && lacks_threads(&queued->stream, filter));
}

static void skip(struct cs_etm_queued *queued, const struct cs_etm_filter *filter)
{
	const struct cs_etm_options *opts = filter->opts;
	size_t start = 0, before = 0;

	if (queued->skipped || excluded(queued, filter)) {
		queued->skipped = true;
		queued->nr_pieces = 0;
		return;
	}

	/* Start one piece early, for the clock and the branch stack to settle. */
	for (size_t i = 0; i < queued->nr_pieces && queued->pieces[i].time < opts->window_start;
	     i++) {
		if (queued->pieces[i].time) {
			start = before;
			before = i;
		}
	}
	if (start) {
		queued->pieces += start;
		queued->nr_pieces -= start;
		queued->first_time = queued->pieces->time;
	}
}

void cs_etm_plan__add(struct cs_etm_plan *plan, struct cs_etm_queued *queued,
		      const struct cs_etm_filter *filter, struct cs_etm_decoders *decoders)
{
	skip(queued, filter);
	for (size_t i = 0; i < queued->nr_pieces; i++) {
		struct cs_etm_piece *piece = &queued->pieces[i];

		if (piece->time > plan->time)
			plan->time = min(piece->time, queued->last_time);
		piece->after = queued->after;
		piece->time = plan->time;
		piece->order = queued->order;
		if (plan->time <= filter->opts->window_end)
			cs_etm_decoders__plan(decoders, piece);
	}
}
