// SPDX-License-Identifier: GPL-2.0
/* Copy the kernel's events as they come, and deliver them later. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "perf.h"
#include "auxtrace/sideband.h"
#include "debug.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "sample.h"
#include "session.h"
#include "synthetic-events.h"
#include "util.h"

#define MAX_EVENTS	(1U << 30)
#define MAX_ID_WORDS	6	/* of the sample_id that ends an event */

struct auxtrace_sideband_move {
	u32 nr, after;
};

/* The session takes the events of any higher CPU for those of CPU 0. */
#ifndef AUXTRACE_MAX_CPUS
#define AUXTRACE_MAX_CPUS	MAX_NR_CPUS
#endif

int auxtrace_sideband__check_cpu(int cpu)
{
	if (cpu < AUXTRACE_MAX_CPUS)
		return 0;
	pr_err("CPU number %d is past this perf's limit of %d CPUs\n", cpu, AUXTRACE_MAX_CPUS);
	return -E2BIG;
}

static int append(struct auxtrace_sideband *sb, u32 nr, union perf_event *event, u64 time)
{
	if (nr > MAX_EVENTS) {
		pr_err("The recording is past the limit of %u events beside the trace\n",
		       MAX_EVENTS);
		return -E2BIG;
	}
	if (realloc_array_as_needed(sb->times, sb->times_size, nr, NULL) ||
	    realloc_array_as_needed(sb->events, sb->events_size, nr, NULL))
		return -ENOMEM;

	sb->events[nr] = event;
	sb->times[nr] = nr ? max(sb->times[nr - 1], time) : 0;
	sb->nr = nr;
	return 0;
}

int auxtrace_sideband__init(struct auxtrace_sideband *sb, struct perf_session *session)
{
	*sb = (struct auxtrace_sideband) { .session = session };
	return append(sb, 0, NULL, 0);
}

void auxtrace_sideband__exit(struct auxtrace_sideband *sb)
{
	while (sb->delivered < sb->nr)
		free(sb->events[++sb->delivered]);
	zfree(&sb->events);
	zfree(&sb->times);
	zfree(&sb->moves);
}

int auxtrace_sideband__add(struct auxtrace_sideband *sb, const union perf_event *event,
			   const struct perf_sample *sample, bool hold)
{
	struct events_stats *stats = evlist__stats(sb->session->evlist);
	int err = append(sb, sb->nr + 1, NULL, sample->time == (u64)-1 ? 0 : sample->time);

	if (err || !hold)
		return err;

	sb->events[sb->nr] = memdup(event, event->header.size);
	if (!sb->events[sb->nr])
		return -ENOMEM;

	/* It was counted when it was read, and will be again when it is delivered. */
	stats->nr_events[0]--;
	stats->nr_events[event->header.type]--;
	return 1;
}

static int set_time(struct evlist *evlist, union perf_event *event, u64 time)
{
	struct evsel *evsel = evlist__event2evsel(evlist, event);
	struct perf_sample sample;
	__u64 id[MAX_ID_WORDS];
	int err, size;

	if (!evsel || !evsel->core.attr.sample_id_all)
		return 0;

	perf_sample__init(&sample, /*all=*/false);
	err = evsel__parse_sample(evsel, event, &sample);
	if (!err) {
		sample.time = time;
		size = perf_event__synthesize_id_sample(id, evsel->core.attr.sample_type, &sample);
		if (size + sizeof(event->header) <= event->header.size)
			memcpy((void *)event + event->header.size - size, id, size);
	}
	perf_sample__exit(&sample);
	return err;
}

int auxtrace_sideband__postpone(struct auxtrace_sideband *sb, u32 type)
{
	u32 last = sb->nr;
	int err = 0;

	for (u32 nr = sb->delivered + 1; !err && nr <= last; nr++) {
		union perf_event *event = sb->events[nr];

		if (!event || event->header.type != type)
			continue;
		err = set_time(sb->session->evlist, event, sb->times[last]) ?:
		      append(sb, sb->nr + 1, event, 0);
		if (!err)
			sb->events[nr] = NULL;
	}
	return err;
}

int auxtrace_sideband__hasten(struct auxtrace_sideband *sb, u32 nr, u32 after)
{
	if (realloc_array_as_needed(sb->moves, sb->moves_size, sb->nr_moves, NULL))
		return -ENOMEM;
	sb->moves[sb->nr_moves++] = (struct auxtrace_sideband_move) { nr, after };
	sb->moves_sorted = false;
	return 0;
}

static int compare_moves(const void *left, const void *right)
{
	const struct auxtrace_sideband_move *a = left, *b = right;

	return (int)(b->after - a->after) ?: (int)(b->nr - a->nr);
}

static int deliver(struct auxtrace_sideband *sb, u32 nr)
{
	union perf_event *event = sb->events[nr];
	struct perf_sample sample;
	int err;

	if (!event)
		return 0;
	sb->events[nr] = NULL;

	perf_sample__init(&sample, /*all=*/false);
	err = evlist__parse_sample(sb->session->evlist, event, &sample);
	if (!err) {
		if (event->header.type == PERF_RECORD_AUX)
			sb->aux_time = sb->times[sb->delivered];
		if (event->header.type == PERF_RECORD_SAMPLE && sb->amend)
			sb->amend(sb->data, &sample);
		if (sb->notice)
			sb->notice(sb->data, event, &sample);
		err = perf_session__deliver_synth_event(sb->session, event, &sample);
	}
	perf_sample__exit(&sample);
	if (err) {
		note_out_of_memory();
		pr_err("Failed to process a %s event\n", perf_event__name(event->header.type));
	}
	free(event);
	return err > 0 ? -EINVAL : err;
}

int auxtrace_sideband__deliver(struct auxtrace_sideband *sb, u32 last)
{
	int err = 0;

	if (sb->nr_moves && !sb->moves_sorted)
		qsort(sb->moves, sb->nr_moves, sizeof(*sb->moves), compare_moves);
	sb->moves_sorted = true;

	while (!err) {
		if (sb->nr_moves && sb->moves[sb->nr_moves - 1].after <= sb->delivered)
			err = deliver(sb, sb->moves[--sb->nr_moves].nr);
		else if (sb->delivered < min(last, sb->nr))
			err = deliver(sb, ++sb->delivered);
		else
			break;
	}
	return err;
}
