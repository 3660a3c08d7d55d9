/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The time of each instruction of a source, from timestamps that come now and
 * then. It never goes back. A count is that of the source's instructions.
 *
 * The usual estimate is the one that perf has always given: ten instructions a
 * nanosecond from the timestamp before the last, and never past the last. A
 * smooth clock spreads instructions evenly between the timestamps around them.
 */
#ifndef __PERF_CS_ETM_CLOCK_H
#define __PERF_CS_ETM_CLOCK_H

#include <linux/types.h>
#include <stdbool.h>

#define CS_ETM_INSNS_PER_NS	10

struct cs_etm_clock {
	u64 base, base_count;	/* a time, and the count at it */
	u64 limit;		/* it runs up to this */
	u64 limit_count;	/* and if it is smooth, gets there at this count */
	u64 stamp;		/* the last timestamp */
	bool smooth;
	bool running;		/* a timestamp has come since the last stop */
};

static inline u64 cs_etm_clock__time(const struct cs_etm_clock *clock, u64 count)
{
	u64 insns = count - clock->base_count, span = clock->limit - clock->base, passed;

	if (!clock->smooth)
		passed = insns / CS_ETM_INSNS_PER_NS;
	else if (count < clock->limit_count)
		passed = (double)span * insns / (clock->limit_count - clock->base_count);
	else
		passed = span;
	return clock->base + (passed < span ? passed : span);
}

/* The first count at which a smooth clock shows @time; ~0 if that takes another timestamp. */
u64 cs_etm_clock__count(const struct cs_etm_clock *clock, u64 time);

void cs_etm_clock__stamp(struct cs_etm_clock *clock, u64 count, u64 time);
/* The next timestamp, @time, will come after @ahead more instructions. */
void cs_etm_clock__foresee(struct cs_etm_clock *clock, u64 count, u64 ahead, u64 time);
/* An unknown time passes. */
void cs_etm_clock__stop(struct cs_etm_clock *clock, u64 count);
/* It is known to be no earlier than @time. */
void cs_etm_clock__advance(struct cs_etm_clock *clock, u64 count, u64 time);

#endif /* __PERF_CS_ETM_CLOCK_H */
