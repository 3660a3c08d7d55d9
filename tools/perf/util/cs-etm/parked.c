// SPDX-License-Identifier: GPL-2.0
/* Keep parked stacks in the order of their age, which is that in which most schedulers run them. */
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "cs-etm/parked.h"

/* A scheduler's own calls, and those that all its coroutines make to yield */
#define MAX_SEARCHED	16

static void remove_at(struct cs_etm_parking *parking, size_t index)
{
	memmove(parking->all + index, parking->all + index + 1,
		(--parking->nr - index) * sizeof(*parking->all));
}

/* A coroutine that has ended leaves its stack here, and there are many like it. */
static void make_room(struct cs_etm_parking *parking, u64 hash)
{
	size_t index = 0;

	while (index < parking->nr && parking->all[index].hash != hash)
		index++;
	index %= parking->nr;
	free(parking->all[index].calls);
	remove_at(parking, index);
}

struct cs_etm_call *cs_etm_parking__add(struct cs_etm_parking *parking, pid_t pid,
					const struct cs_etm_call *calls, size_t depth,
					const struct cs_etm_call *more, size_t nr_more)
{
	struct cs_etm_parked new = {
		.pid = pid,
		.depth = depth + nr_more,
		.calls = calloc(depth + nr_more, sizeof(*calls)),
	};

	if (!new.calls)
		return NULL;
	for (size_t i = 0; i < new.depth; i++) {
		new.calls[i] = i < depth ? calls[i] : more[i - depth];
		new.top = new.calls[i].resume;
		new.hash = 31 * new.hash + new.top;
	}
	if (parking->nr == CS_ETM_MAX_PARKED)
		make_room(parking, new.hash);
	parking->all[parking->nr++] = new;
	return new.calls;
}

static ssize_t find_call(const struct cs_etm_parked *parked, u64 addr, bool deep)
{
	if (!deep)
		return parked->top == addr ? (ssize_t)parked->depth - 1 : -1;
	for (size_t i = parked->depth; i-- && parked->depth - i <= MAX_SEARCHED;) {
		if (parked->calls[i].resume == addr)
			return i;
	}
	return -1;
}

ssize_t cs_etm_parking__take(struct cs_etm_parking *parking, pid_t pid, u64 addr, bool deep,
			     struct cs_etm_parked *found)
{
	for (size_t i = 0; i < parking->nr; i++) {
		ssize_t call = parking->all[i].pid == pid ?
			       find_call(&parking->all[i], addr, deep) : -1;

		if (call >= 0) {
			*found = parking->all[i];
			remove_at(parking, i);
			return call;
		}
	}
	return -1;
}

void cs_etm_parking__drop(struct cs_etm_parking *parking, pid_t pid)
{
	size_t nr = 0;

	for (size_t i = 0; i < parking->nr; i++) {
		if (pid == -1 || parking->all[i].pid == pid)
			free(parking->all[i].calls);
		else
			parking->all[nr++] = parking->all[i];
	}
	parking->nr = nr;
}
