// SPDX-License-Identifier: GPL-2.0
/* Cut streams into pieces, find the time of each, and leave out what nobody asks for. */
#include <errno.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace/sideband.h"
#include "auxtrace/pool.h"
#include "auxtrace/search.h"
#include "trace-code/tracker.h"
#include "cs-etm/options.h"
#include "cs-etm/plan.h"
#include "intlist.h"
#include "perf.h"
#include "symbol.h"

/* Less than this is decoded sooner than it is handed to a worker. */
#define MIN_SHARED_SIZE		2048
/* To look for more threads than this takes longer than to decode. */
#define MAX_SOUGHT		8
/* So that there is always a later time to wait for */
#define LATEST			(~0ULL - 1)

struct filter {
	const struct cs_etm_options *opts;
	const struct auxtrace_sideband *sideband;
	pid_t tids[MAX_SOUGHT];
	size_t nr_tids;
};

static const struct cs_etm_part *part_of(const struct cs_etm_piece *piece)
{
	return container_of(piece->stream, struct cs_etm_part, stream);
}

/*
 * Without a common clock, trace is placed among the side-band events by its AUX
 * record. Timestamps can then order only the trace between two barriers.
 */
static u32 epoch_of(const struct cs_etm_part *part, const struct cs_etm_options *opts,
		    const struct code_tracker *maps, u32 nr_events)
{
	size_t next;

	if (cs_etm_options__synced(opts))
		return 0;
	if (!opts->timestamps)
		return part->stream.last_event;

	next = auxtrace_bisect(0, maps->nr_barriers, i, maps->barriers[i] > part->stream.last_event);
	return next < maps->nr_barriers ? maps->barriers[next] - 1 : nr_events;
}

static size_t count_pieces(const struct cs_etm_bytes *bytes)
{
	if (bytes->from >= bytes->to)
		return 0;
	return DIV_ROUND_UP(bytes->to, CS_ETM_PIECE_SIZE) - bytes->from / CS_ETM_PIECE_SIZE;
}

static void cut(struct cs_etm_part *part, struct cs_etm_piece *pieces)
{
	const struct cs_etm_bytes *bytes = &part->stream.bytes;

	part->pieces = pieces;
	for (size_t pos = bytes->from; pos < bytes->to; pos = pieces[part->nr_pieces++].end) {
		pieces[part->nr_pieces] = (struct cs_etm_piece) {
			.stream = &part->stream,
			.pos = pos,
			.end = min(bytes->to, pos - pos % CS_ETM_PIECE_SIZE + CS_ETM_PIECE_SIZE),
		};
	}
}

struct timing {
	struct cs_etm_piece *pieces;
	const struct cs_etm_setup *setup;
};

static void time_piece(void *arg, size_t index)
{
	const struct timing *timing = arg;

	timing->pieces[index].time = cs_etm_piece__time(&timing->pieces[index], timing->setup);
}

/* Only the first time of a stream is needed, unless it is shared or skipped into. */
static void find_times(struct cs_etm_parts *parts, struct cs_etm_piece *pieces, size_t nr_pieces,
		       const struct cs_etm_options *opts, struct auxtrace_pool *pool)
{
	bool all = pool || opts->window_start || ~opts->window_end;
	struct timing timing = { pieces, &opts->setup };

	if (all)
		auxtrace_pool__spread(pool, nr_pieces, time_piece, &timing);

	for (size_t i = 0; i < parts->nr; i++) {
		struct cs_etm_part *part = &parts->parts[i];

		for (size_t j = 0; j < part->nr_pieces && !part->first_time; j++) {
			if (!all)
				time_piece(&timing, part->pieces + j - pieces);
			part->first_time = part->pieces[j].time;
		}
	}
}

/* One wrong timestamp must not hold back the later streams of its source. */
static void find_last_times(struct cs_etm_part *first, struct cs_etm_part *end)
{
	struct cs_etm_part *last = NULL;
	u64 earlier = 0;

	for (struct cs_etm_part *part = first; part < end; part++) {
		if (!part->first_time)
			continue;
		if (last && part->first_time > earlier && part->first_time != last->first_time) {
			last->last_time = part->first_time;
			last->first_time = min(last->first_time, last->last_time);
		}
		earlier = last ? last->first_time : 0;
		last = part;
	}
}

/* Could a context packet of @bytes name @tid? Looking for its bytes is quicker than decoding. */
static bool may_name(const struct cs_etm_bytes *bytes, pid_t tid)
{
	const u8 id[] = { tid, tid >> 8, tid >> 16, tid >> 24 };
	u8 buf[sizeof(id) + CS_ETM_PAGE_SIZE];
	size_t size = 0;

	for (size_t pos = bytes->from; pos < bytes->to;) {
		size_t keep = min(size, sizeof(id));

		memmove(buf, buf + size - keep, keep);
		size = keep + cs_etm_bytes__read(bytes, &pos, buf + keep);
		if (memmem(buf, size, id, sizeof(id)))
			return true;
	}
	return false;
}

static void find_threads(struct filter *filter, const struct code_spaces *all)
{
	struct int_node *node;

	if (symbol_conf.tid_list) {
		intlist__for_each_entry(node, symbol_conf.tid_list)
			filter->tids[filter->nr_tids++ % MAX_SOUGHT] = node->i;
		return;
	}
	for (u32 i = 0; i < all->nr_owners; i++) {
		if (cs_etm_options__want_thread(all->owners[i].pid, all->owners[i].tid))
			filter->tids[filter->nr_tids++ % MAX_SOUGHT] = all->owners[i].tid;
	}
}

static bool lacks_threads(const struct cs_etm_stream *stream, const struct filter *filter)
{
	if (!filter->opts->some_threads || filter->nr_tids > MAX_SOUGHT ||
	    cs_etm_unit__is_v3(stream->unit) || cs_etm_options__want_thread(0, 0))
		return false;

	for (size_t i = 0; i < filter->nr_tids; i++) {
		if (filter->tids[i] == stream->tid ||
		    (stream->unit->tid_source && may_name(&stream->bytes, filter->tids[i])))
			return false;
		for (u32 j = 0; j < stream->nr_turns; j++) {
			if (stream->turns[j].tid == filter->tids[i] || stream->turns[j].tid == -1)
				return false;
		}
	}
	return true;
}

static bool excluded(const struct cs_etm_part *part, const struct filter *filter)
{
	const struct cs_etm_options *opts = filter->opts;
	const unsigned long *cpus = opts->itrace.cpu_bitmap;
	u32 last_event = part->stream.last_event;

	if (cpus && part->cpu >= 0 && (part->cpu >= MAX_NR_CPUS || !test_bit(part->cpu, cpus)))
		return true;
	/* A loss has no time but that of its AUX record. */
	if (!part->nr_pieces && cs_etm_options__synced(opts))
		return filter->sideband->times[last_event] < opts->window_start;
	return part->last_time < opts->window_start ||
	       (part->nr_pieces && lacks_threads(&part->stream, filter));
}

static void skip(struct cs_etm_part *part, const struct filter *filter)
{
	const struct cs_etm_options *opts = filter->opts;
	size_t start = 0, before = 0;

	if (excluded(part, filter)) {
		part->skipped = true;
		part->nr_pieces = 0;
		return;
	}

	/* Start one piece early, for the clock and the branch stack to settle. */
	for (size_t i = 0; i < part->nr_pieces && part->pieces[i].time < opts->window_start; i++) {
		if (part->pieces[i].time) {
			start = before;
			before = i;
		}
	}
	if (start) {
		part->pieces += start;
		part->nr_pieces -= start;
		part->first_time = part->pieces->time;
	}
}

static void share(struct cs_etm_plan *plan, struct cs_etm_part *part,
		  const struct cs_etm_options *opts, bool threaded, u64 *time)
{
	for (size_t i = 0; i < part->nr_pieces; i++) {
		struct cs_etm_piece *piece = &part->pieces[i];

		if (piece->time > *time)
			*time = min(piece->time, part->last_time);
		piece->time = *time;
		plan->bytes += piece->end - piece->pos;
		if (threaded && piece->end - piece->pos >= MIN_SHARED_SIZE &&
		    *time <= opts->window_end &&
		    cs_etm_decoders__can_share(&opts->setup, part->stream.unit))
			plan->shared[plan->nr_shared++] = piece;
	}
}

static int compare_pieces(const void *left, const void *right)
{
	const struct cs_etm_piece *a = *(struct cs_etm_piece * const *)left;
	const struct cs_etm_piece *b = *(struct cs_etm_piece * const *)right;

	return auxtrace_compare(part_of(a)->epoch, part_of(b)->epoch) ?:
	       auxtrace_compare(a->time, b->time) ?:
	       auxtrace_compare(part_of(a)->order, part_of(b)->order) ?:
	       auxtrace_compare(a->pos, b->pos);
}

int cs_etm_plan__build(struct cs_etm_plan *plan, struct cs_etm_parts *parts,
		       const struct cs_etm_options *opts, const struct code_tracker *maps,
		       const struct auxtrace_sideband *sideband, struct auxtrace_pool *pool)
{
	struct cs_etm_part *all = parts->parts;
	struct filter filter = { .opts = opts, .sideband = sideband };
	size_t nr = 0;

	if (opts->some_threads)
		find_threads(&filter, &maps->code.spaces);
	for (size_t i = 0; i < parts->nr; i++)
		nr += count_pieces(&all[i].stream.bytes);
	plan->pieces = calloc(nr + 1, sizeof(*plan->pieces));
	plan->shared = calloc(nr + 1, sizeof(*plan->shared));
	if (!plan->pieces || !plan->shared)
		return -ENOMEM;

	nr = 0;
	for (size_t i = 0; i < parts->nr; i++) {
		all[i].epoch = epoch_of(&all[i], opts, maps, sideband->nr);
		all[i].last_time = LATEST;
		cut(&all[i], plan->pieces + nr);
		nr += all[i].nr_pieces;
	}
	if (opts->timestamps)
		find_times(parts, plan->pieces, nr, opts, pool);

	for (size_t first = 0, end; first < parts->nr; first = end) {
		u64 time = 0;

		end = cs_etm_parts__next_source(parts, first);
		find_last_times(all + first, all + end);
		for (size_t i = first; i < end; i++) {
			skip(&all[i], &filter);
			share(plan, &all[i], opts, pool, &time);
		}
	}

	qsort(plan->shared, plan->nr_shared, sizeof(*plan->shared), compare_pieces);
	return 0;
}

void cs_etm_plan__exit(struct cs_etm_plan *plan)
{
	zfree(&plan->pieces);
	zfree(&plan->shared);
}
