// SPDX-License-Identifier: GPL-2.0
/* Move a source's clock by its timestamps. */
#include <linux/kernel.h>

#include "cs-etm-clock.h"

static void hold(struct cs_etm_clock *clock, u64 count, u64 time)
{
	clock->base = time;
	clock->base_count = count;
	clock->limit = time;
	clock->limit_count = count;
}

/* When did @insns instructions start, if they ended at @time? */
static u64 back_from(u64 time, u64 insns)
{
	return time - min(time, insns / CS_ETM_INSNS_PER_NS);
}

u64 cs_etm_clock__count(const struct cs_etm_clock *clock, u64 time)
{
	u64 count;

	if (time <= clock->base)
		return clock->base_count;
	if (time > clock->limit)
		return ~0ULL;

	count = clock->base_count + (u64)((double)(time - clock->base) *
		(clock->limit_count - clock->base_count) / (clock->limit - clock->base));
	while (cs_etm_clock__time(clock, count) < time)
		count++;
	return count;
}

void cs_etm_clock__stamp(struct cs_etm_clock *clock, u64 count, u64 time)
{
	u64 insns = count - clock->base_count;

	time = max(time, clock->stamp);
	time = max(time, clock->limit);
	if (clock->smooth)
		hold(clock, count, time);
	else if (clock->running)
		hold(clock, count - insns % CS_ETM_INSNS_PER_NS, clock->limit);
	else
		hold(clock, count, max(clock->base, back_from(time, insns)));

	clock->limit = time;
	clock->stamp = time;
	clock->running = true;
}

void cs_etm_clock__foresee(struct cs_etm_clock *clock, u64 count, u64 ahead, u64 time)
{
	if (!clock->running)
		cs_etm_clock__advance(clock, count, back_from(time, ahead));
	if (clock->smooth) {
		hold(clock, count, cs_etm_clock__time(clock, count));
		clock->limit = max(clock->base, time);
		clock->limit_count = count + ahead;
	}
}

void cs_etm_clock__stop(struct cs_etm_clock *clock, u64 count)
{
	hold(clock, count, cs_etm_clock__time(clock, count));
	clock->running = false;
}

void cs_etm_clock__advance(struct cs_etm_clock *clock, u64 count, u64 time)
{
	if (time <= cs_etm_clock__time(clock, count))
		return;
	clock->base = time;
	clock->base_count = count;
	clock->limit = max(clock->limit, time);
}
