// SPDX-License-Identifier: GPL-2.0
/* Move a source's clock by the timestamps and cycle counts on both sides of it. */
#include <linux/kernel.h>

#include "cs-etm-api.h"

/* How far to look ahead. Neither may depend on where batches end. */
#define MAX_RANGES	(64 * 1024)
#define MAX_ELEMS	(16 * 1024)
/* Before the first timestamp. No core is faster, so the time is never too early. */
#define INSNS_PER_NS	10

/* A place among the elements after a cursor */
struct scout {
	struct cs_etm_cursor *cursor;
	struct cs_etm_batch *batch;
	u64 batch_count, count;
	u32 index, nr_elems;
	int nr_ranges, err;
	bool tired;		/* it ended at the limit, and not at a gap */
};

static struct scout scout_from(struct cs_etm_cursor *cursor)
{
	return (struct scout) {
		.cursor = cursor,
		.batch = cursor->batch,
		.batch_count = cursor->count,
		.index = cursor->elem,
		.nr_ranges = -(int)cursor->range,
	};
}

/* The next timestamp or cycle count, with its count in @scout; or NULL */
static const struct cs_etm_elem *next_reading(struct scout *scout)
{
	while (scout->batch && !scout->tired) {
		struct cs_etm_batch *batch = scout->batch;
		const struct cs_etm_elem *elem = &batch->elems[scout->index];

		if (scout->index == batch->nr_elems) {
			scout->err = cs_etm_cursor__fetch(scout->cursor, batch);
			scout->nr_ranges += batch->nr_ranges;
			scout->batch_count += cs_etm_batch__count(batch, batch->nr_ranges);
			scout->batch = scout->err ? NULL : batch->next;
			scout->index = 0;
			scout->tired = scout->nr_ranges > MAX_RANGES;
			continue;
		}
		scout->index++;
		scout->count = scout->batch_count + elem->count;
		scout->tired = ++scout->nr_elems > MAX_ELEMS ||
			       scout->nr_ranges + elem->at > MAX_RANGES;
		if (elem->type == CS_ETM_ELEM_GAP && elem->code != CS_ETM_GAP_CODE)
			scout->batch = NULL;
		else if (!scout->tired && elem->type <= CS_ETM_ELEM_CYCLES)
			return elem;
	}
	return NULL;
}

static void hold(struct cs_etm_ramp *ramp, u64 count, u64 value)
{
	*ramp = (struct cs_etm_ramp) { value, count, value, count };
}

/* A cycle count of @cycles comes at @count, after the last one of @ramp. */
static void extend(struct cs_etm_ramp *ramp, u64 count, u64 cycles)
{
	ramp->limit = ramp->base + cycles;
	ramp->limit_count = count;
}

u64 cs_etm_clock__count(const struct cs_etm_clock *clock, u64 time)
{
	const struct cs_etm_ramp *ramp = &clock->time;
	u64 count;

	if (time <= ramp->base)
		return ramp->base_count;
	if (time > ramp->limit)
		return ~0ULL;

	count = ramp->base_count + (u64)((double)(time - ramp->base) *
		(ramp->limit_count - ramp->base_count) / (ramp->limit - ramp->base));
	while (cs_etm_clock__time(clock, count) < time)
		count++;
	return count;
}

/* The time at @count, which lies between the last moment and the next */
static u64 time_at(const struct cs_etm_clock *clock, u64 count)
{
	const struct cs_etm_moment *last = &clock->last, *next = &clock->next;
	struct cs_etm_ramp ramp = { last->time, last->count, next->time, next->count };

	if (next->cycles <= last->cycles || count == next->count)
		return cs_etm_ramp__at(&ramp, count);
	ramp.base_count = last->cycles;
	ramp.limit_count = next->cycles;
	return cs_etm_ramp__at(&ramp, cs_etm_ramp__at(&clock->cycles, count));
}

/* Time rises evenly from one reading of either kind to the next. */
static void spread(struct cs_etm_clock *clock)
{
	const struct cs_etm_ramp *cycles = &clock->cycles;
	u64 from = max(clock->last.count, cycles->base_count), to = clock->next.count;

	if (clock->last.count >= cycles->base_count)
		clock->last.cycles = cs_etm_ramp__at(cycles, clock->last.count);
	if (clock->next.time <= clock->last.time)
		return;
	if (cycles->limit_count > from)
		to = min(to, cycles->limit_count);
	clock->time = (struct cs_etm_ramp) { time_at(clock, from), from, time_at(clock, to), to };
}

static void set(struct cs_etm_clock *clock, u64 count, u64 time)
{
	clock->last = (struct cs_etm_moment) { time, count,
					       cs_etm_ramp__at(&clock->cycles, count) };
	hold(&clock->time, count, time);
}

void cs_etm_clock__stamp(struct cs_etm_clock *clock, u64 count, u64 time)
{
	set(clock, count, max(time, clock->time.limit));
	clock->next.time = 0;
	clock->running = true;
}

void cs_etm_clock__tick(struct cs_etm_clock *clock, u64 count, u64 cycles)
{
	extend(&clock->cycles, count, cycles);
	if (clock->last.count >= clock->cycles.base_count)
		clock->last.cycles = cs_etm_ramp__at(&clock->cycles, clock->last.count);
	hold(&clock->cycles, count, clock->cycles.limit);
}

static int foresee_cycles(struct cs_etm_clock *clock, struct cs_etm_cursor *cursor)
{
	struct scout scout = scout_from(cursor);
	const struct cs_etm_elem *elem;

	do {
		elem = next_reading(&scout);
	} while (elem && elem->type != CS_ETM_ELEM_CYCLES);
	if (elem)
		extend(&clock->cycles, scout.count, elem->cycles);
	return scout.err;
}

/* The cycles at a timestamp are known with the cycle count after it. */
static int foresee_time(struct cs_etm_clock *clock, struct cs_etm_cursor *cursor, u64 latest)
{
	struct scout scout = scout_from(cursor);
	struct cs_etm_ramp cycles = clock->cycles;
	struct cs_etm_moment *next = &clock->next;
	const struct cs_etm_elem *elem;

	while ((!next->time || clock->cycle_counts) && (elem = next_reading(&scout))) {
		if (elem->type == CS_ETM_ELEM_CYCLES) {
			extend(&cycles, scout.count, elem->cycles);
			if (next->time)
				break;
			hold(&cycles, scout.count, cycles.limit);
		} else if (!next->time) {
			next->time = min(elem->time, latest);
			next->count = scout.count;
		}
	}
	next->cycles = cs_etm_ramp__at(&cycles, next->count);
	/* To look again at each cycle count would take quadratic time. */
	if (!next->time)
		clock->blind = scout.tired ? cs_etm_cursor__count(cursor) + MAX_ELEMS / 2 :
			       scout.count;
	return scout.err;
}

int cs_etm_clock__foresee(struct cs_etm_clock *clock, struct cs_etm_cursor *cursor, u64 latest)
{
	const struct cs_etm_moment *next = &clock->next;
	u64 count = cs_etm_cursor__count(cursor);
	int err = 0;

	if (clock->cycle_counts && clock->cycles.limit == clock->cycles.base)
		err = foresee_cycles(clock, cursor);
	if (!err && clock->timestamps && !next->time && count >= clock->blind)
		err = foresee_time(clock, cursor, latest);
	if (!clock->running && next->time)
		cs_etm_clock__advance(clock, count, next->time -
				      min(next->time, (next->count - count) / INSNS_PER_NS));
	clock->running |= !!next->time;
	spread(clock);
	return err;
}

void cs_etm_clock__stop(struct cs_etm_clock *clock, u64 count)
{
	hold(&clock->cycles, count, clock->cycles.base);
	set(clock, count, cs_etm_clock__time(clock, count));
	clock->next.time = 0;
	clock->running = false;
}

void cs_etm_clock__advance(struct cs_etm_clock *clock, u64 count, u64 time)
{
	if (time <= cs_etm_clock__time(clock, count))
		return;
	set(clock, count, time);
	spread(clock);
}
