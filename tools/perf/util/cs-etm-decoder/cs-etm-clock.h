/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The time and the cycles at each instruction of a source. A count is that of the
 * source's instructions.
 *
 * Cycles are spread evenly over the instructions between two cycle counts. Time is
 * spread evenly over the cycles between two timestamps, or else over the instructions.
 * Neither goes back, and both stand still where the next reading is not known.
 */
#ifndef __PERF_CS_ETM_CLOCK_H
#define __PERF_CS_ETM_CLOCK_H

#include <linux/types.h>
#include <stdbool.h>

struct cs_etm_cursor;

/* A value that rises evenly from one count to another, and then stays */
struct cs_etm_ramp {
	u64 base, base_count;
	u64 limit, limit_count;
};

struct cs_etm_moment {
	u64 time, count, cycles;
};

struct cs_etm_clock {
	struct cs_etm_ramp time, cycles;
	bool timestamps, cycle_counts;	/* the source has them */
	bool running;		/* the time has been known since the last stop */

	/* private: */
	struct cs_etm_moment last, next;	/* @next has no time until it is foreseen */
	u64 blind;		/* up to this count, there is no timestamp to be foreseen */
};

static inline u64 cs_etm_ramp__at(const struct cs_etm_ramp *ramp, u64 count)
{
	if (count >= ramp->limit_count)
		return ramp->limit;
	if (count <= ramp->base_count)
		return ramp->base;
	return ramp->base +
	       (s64)((double)(ramp->limit - ramp->base) * (s64)(count - ramp->base_count) /
		     (s64)(ramp->limit_count - ramp->base_count));
}

static inline u64 cs_etm_clock__time(const struct cs_etm_clock *clock, u64 count)
{
	return cs_etm_ramp__at(&clock->time, count);
}

/* The first count at which it shows @time; ~0 if that takes another reading. */
u64 cs_etm_clock__count(const struct cs_etm_clock *clock, u64 time);

/* A timestamp; and @cycles since the last cycle count */
void cs_etm_clock__stamp(struct cs_etm_clock *clock, u64 count, u64 time);
void cs_etm_clock__tick(struct cs_etm_clock *clock, u64 count, u64 cycles);
/* Find the next readings from @cursor on. A timestamp after @latest is wrong. */
int cs_etm_clock__foresee(struct cs_etm_clock *clock, struct cs_etm_cursor *cursor, u64 latest);
/* An unknown time passes. */
void cs_etm_clock__stop(struct cs_etm_clock *clock, u64 count);
/* It is known to be no earlier than @time. */
void cs_etm_clock__advance(struct cs_etm_clock *clock, u64 count, u64 time);

#endif /* __PERF_CS_ETM_CLOCK_H */
