// SPDX-License-Identifier: GPL-2.0
/* Copy the kernel's events as they come, and deliver them later. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace/search.h"
#include "auxtrace/sideband.h"
#include "debug.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "perf.h"
#include "sample.h"
#include "session.h"
#include "synthetic-events.h"
#include "util.h"

#define MAX_EVENTS	(1U << 30)
#define MAX_ID_WORDS	6	/* of the sample_id that ends an event */
#define MAX_MEMORY	(2 * 1024 * 1024)

struct held {
	u32 nr;
	u32 delivered;
	union perf_event event;		/* only as long as its header says */
};

struct auxtrace_sideband_move {
	u64 at;
	u32 after;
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

int auxtrace_sideband__init(struct auxtrace_sideband *sb, struct perf_session *session)
{
	const u64 start = 0;

	*sb = (struct auxtrace_sideband) { .session = session, .held.max_memory = MAX_MEMORY };
	return auxtrace_exits__init(&sb->exits, &session->machines.host) ?:
	       auxtrace_spool__add(&sb->times, &start, sizeof(start));
}

void auxtrace_sideband__exit(struct auxtrace_sideband *sb)
{
	auxtrace_exits__exit(&sb->exits);
	auxtrace_spool__exit(&sb->times);
	auxtrace_spool__exit(&sb->held);
	auxtrace_spool__exit(&sb->postponed);
	zfree(&sb->moves);
}

static size_t size_of(const union perf_event *event)
{
	return offsetof(struct held, event) + PERF_ALIGN(event->header.size, sizeof(u64));
}

static int keep(struct auxtrace_spool *spool, const union perf_event *event, u32 nr)
{
	int err = auxtrace_spool__reserve(spool, size_of(event));
	struct held *held;

	if (err)
		return err;
	held = spool->data + spool->size;
	held->nr = nr;
	held->delivered = false;
	memcpy(&held->event, event, event->header.size);
	spool->size += size_of(event);
	return 0;
}

int auxtrace_sideband__add(struct auxtrace_sideband *sb, const union perf_event *event,
			   const struct perf_sample *sample, bool hold)
{
	struct events_stats *stats = evlist__stats(sb->session->evlist);
	u64 time = auxtrace_sideband__time(sb, sb->nr);
	int err;

	if (sb->nr == MAX_EVENTS) {
		pr_err("The recording is past the limit of %u events beside the trace\n",
		       MAX_EVENTS);
		return -E2BIG;
	}
	if (sample->time != (u64)-1)
		time = max(time, sample->time);
	err = auxtrace_spool__add(&sb->times, &time, sizeof(time)) ?:
	      hold ? keep(&sb->held, event, sb->nr + 1) : auxtrace_exits__add(&sb->exits, event, 0);
	if (err)
		return err;
	sb->nr++;

	/* A held event was counted when it was read, and will be again when it is delivered. */
	stats->nr_events[0] -= hold;
	stats->nr_events[event->header.type] -= hold;
	return hold;
}

int auxtrace_sideband__hasten(struct auxtrace_sideband *sb, u64 at, u32 after)
{
	if (realloc_array_as_needed(sb->moves, sb->moves_size, sb->nr_moves, NULL))
		return -ENOMEM;
	sb->moves[sb->nr_moves++] = (struct auxtrace_sideband_move) { at, after };
	sb->moves_sorted = false;
	return 0;
}

static int compare_moves(const void *left, const void *right)
{
	const struct auxtrace_sideband_move *a = left, *b = right;

	return auxtrace_compare(b->after, a->after) ?: auxtrace_compare(b->at, a->at);
}

static int deliver(struct auxtrace_sideband *sb, struct held *held)
{
	union perf_event *event = &held->event;
	struct perf_sample sample;
	int err;

	if (held->delivered)
		return 0;
	if (event->header.type == PERF_RECORD_EXIT && sb->postpone_exits)
		return keep(&sb->postponed, event, held->nr);
	if (event->header.type == PERF_RECORD_AUX)
		sb->aux_time = auxtrace_sideband__time(sb, sb->delivered);

	perf_sample__init(&sample, /*all=*/false);
	err = evlist__parse_sample(sb->session->evlist, event, &sample) ?:
	      auxtrace_exits__add(&sb->exits, event, held->nr) ?:
	      sb->notice ? sb->notice(sb->data, event, &sample) : 0;
	err = err ?: perf_session__deliver_synth_event(sb->session, event, &sample);
	perf_sample__exit(&sample);
	if (err) {
		note_out_of_memory();
		pr_err("Failed to process a %s event\n", perf_event__name(event->header.type));
	}
	return err > 0 ? -EINVAL : err;
}

int auxtrace_sideband__deliver(struct auxtrace_sideband *sb, u32 last)
{
	int err = 0;

	if (sb->nr_moves && !sb->moves_sorted)
		qsort(sb->moves, sb->nr_moves, sizeof(*sb->moves), compare_moves);
	sb->moves_sorted = true;

	while (!err) {
		struct held *held;

		if (sb->nr_moves && sb->moves[sb->nr_moves - 1].after <= sb->delivered) {
			held = sb->held.data + sb->moves[--sb->nr_moves].at;
			err = deliver(sb, held);
			held->delivered = true;
			continue;
		}
		if (sb->delivered >= min(last, sb->nr))
			break;

		sb->delivered++;
		held = sb->next < sb->held.size ? sb->held.data + sb->next : NULL;
		if (held && held->nr == sb->delivered) {
			sb->next += size_of(&held->event);
			err = deliver(sb, held);
			auxtrace_spool__release(&sb->held, sb->next);
		}
	}
	return err;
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

int auxtrace_sideband__finish(struct auxtrace_sideband *sb)
{
	u64 time = auxtrace_sideband__time(sb, sb->nr);
	int err = auxtrace_sideband__deliver(sb, sb->nr);

	sb->postpone_exits = false;
	for (u64 at = 0; !err && at < sb->postponed.size;) {
		struct held *held = sb->postponed.data + at;

		at += size_of(&held->event);
		err = set_time(sb->session->evlist, &held->event, time) ?: deliver(sb, held);
	}
	return err;
}
