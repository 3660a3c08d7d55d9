// SPDX-License-Identifier: GPL-2.0
/* Find which units wrote into each slice, and what is wrong with it. */
#include <errno.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "auxtrace/search.h"
#include "cs-etm/split.h"
#include "debug.h"
#include "util.h"

#define ID_FLUSH	0x7b
#define ID_TRIGGER	0x7d
#define LOSSY		(PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION)

int cs_etm_slice__scan(struct cs_etm_slice *slice)
{
	size_t end = slice->size - slice->size % CS_ETM_FRAME_SIZE;
	struct cs_etm_frames **link = &slice->frames;
	struct cs_etm_page *scratch;
	size_t pos = 0;

	if (slice->missing || (slice->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW))
		return 0;

	scratch = calloc(end / CS_ETM_PAGE_SIZE + 1, sizeof(*scratch));
	while (scratch && pos < end) {
		size_t size = cs_etm_frames__scan(slice->data + pos, end - pos, 0, scratch);
		size_t table_size = DIV_ROUND_UP(size, CS_ETM_PAGE_SIZE) * sizeof(*scratch);
		struct cs_etm_frames *run = zalloc(sizeof(*run) + table_size);

		if (!run)
			break;
		run->size = size;
		memcpy(run->pages, scratch, table_size);
		*link = run;
		link = &run->next;
		pos += size + CS_ETM_FRAME_SIZE;
	}
	free(scratch);
	return pos < end ? -ENOMEM : 0;
}

static struct cs_etm_queued *new_stream(struct cs_etm_splitter *sp, const struct cs_etm_unit *unit)
{
	struct cs_etm_slice *slice = sp->slice;
	int cpu = unit ? unit->cpu : slice->cpu;
	const struct auxtrace_ring *ring =
		aux_index__ring(sp->index, sp->index->per_thread ? slice->ring : cpu);
	u32 first = slice->first_event;

	if (realloc_array_as_needed(sp->streams, sp->size, sp->nr, NULL))
		return NULL;

	sp->streams[sp->nr] = (struct cs_etm_queued) {
		.stream = {
			.unit = unit,
			.tid = slice->tid,
			.first_event = ring ? auxtrace_ring__first_start(ring, first,
									 slice->last_event) : first,
			.last_event = slice->last_event,
		},
		.slice = slice,
		.cpu = cpu,
		.order = sp->nr,
		.lossy = slice->flags & LOSSY,
	};
	return &sp->streams[sp->nr++];
}

static int add_loss(struct cs_etm_splitter *sp, enum auxtrace_loss_cause cause, u64 bytes,
		    const char *text)
{
	struct cs_etm_queued *queued = new_stream(sp, NULL);

	if (!queued)
		return -ENOMEM;
	queued->cause = cause;
	queued->loss = (struct cs_etm_loss) { .bytes = bytes, .text = text };
	return 0;
}

static int add_stream(struct cs_etm_splitter *sp, const struct cs_etm_unit *unit,
		      const struct cs_etm_bytes *bytes, bool headless)
{
	struct cs_etm_queued *queued = new_stream(sp, unit);

	if (!queued)
		return -ENOMEM;
	queued->stream.bytes = *bytes;
	queued->stream.headless = headless;
	return 0;
}

static int add_raw(struct cs_etm_splitter *sp)
{
	const struct cs_etm_metadata *md = sp->ids->md;
	const struct cs_etm_slice *slice = sp->slice;
	const struct cs_etm_unit *unit = slice->cpu == -1 ? md->units :
					 cs_etm_metadata__unit(md, slice->cpu);
	struct cs_etm_bytes bytes = { .data = slice->data, .to = slice->size };

	if (!unit)
		return add_loss(sp, AUXTRACE_LOSS_DATA, slice->size,
				"Trace of a CPU that the metadata lacks");
	return add_stream(sp, unit, &bytes, slice->headless);
}

/*
 * A thread that moves has its trace written by one unit after the other, and
 * without timestamps only the order of the frames tells which came first.
 * @sp has each unit's bytes as a whole; cut those where it starts again.
 */
static int split_visits(struct cs_etm_splitter *sp, size_t first, size_t size)
{
	size_t last = sp->nr, current[CS_ETM_NR_TRACE_IDS] = {};
	const u8 *data = sp->streams[first].stream.bytes.data;
	bool seen[CS_ETM_NR_TRACE_IDS] = {};
	u8 id = 0;

	for (size_t i = first; i < last; i++)
		current[sp->streams[i].stream.bytes.trace_id] = i + 1;

	for (size_t pos = 0; (pos = cs_etm_frames__next_id(data, size, pos, &id)) < size;
	     pos += CS_ETM_FRAME_SIZE) {
		struct cs_etm_queued *queued = current[id] ? &sp->streams[current[id] - 1] : NULL;
		struct cs_etm_stream next;

		if (queued && !seen[id]) {
			queued->visit = pos;
		} else if (queued && cs_etm_stream__syncs_at(&queued->stream, pos)) {
			next = queued->stream;
			next.bytes.from = pos;
			queued->stream.bytes.to = pos;
			if (add_stream(sp, next.unit, &next.bytes, false))
				return -ENOMEM;
			current[id] = sp->nr;
			sp->streams[sp->nr - 1].visit = pos;
		}
		seen[id] = true;
	}
	return 0;
}

static int compare_visits(const void *left, const void *right)
{
	const struct cs_etm_queued *a = left, *b = right;

	return auxtrace_compare(a->visit, b->visit) ?: auxtrace_compare(a->order, b->order);
}

static int order_visits(struct cs_etm_splitter *sp, size_t first, size_t size)
{
	if (split_visits(sp, first, size))
		return -ENOMEM;
	qsort(sp->streams + first, sp->nr - first, sizeof(*sp->streams), compare_visits);
	return 0;
}

/* Frames whose ID was overwritten can only be this one's, if their sink has no other. */
static u8 only_id(struct cs_etm_splitter *sp)
{
	const struct cs_etm_unit *unit;
	u8 found = 0;

	for (u8 id = 1; id < CS_ETM_NR_TRACE_IDS; id++) {
		int err = cs_etm__unit_of_trace_id(sp->ids, sp->slice->cpu, id, &unit);

		if (err == -ENOENT)
			continue;
		if (err || found)
			return 0;
		found = id;
	}
	return found;
}

/* Scan again up to the first ID, now that it is known whose frames come before it. */
static void adopt_head(const u8 *data, struct cs_etm_frames *run, u8 id)
{
	u8 next = 0;
	size_t head;

	if (!id)
		return;
	head = cs_etm_frames__next_id(data, run->size, 0, &next) + 1;
	cs_etm_frames__scan(data, min(run->size, roundup(head, CS_ETM_PAGE_SIZE)), id,
			    run->pages);
}

static int add_frames(struct cs_etm_splitter *sp, const u8 *data, struct cs_etm_frames *run,
		      bool headless)
{
	size_t size = run->size, first = sp->nr;
	struct cs_etm_page all = {}, *pages = run->pages;
	bool stranger = false;
	int err = 0;

	if (headless)
		adopt_head(data, run, only_id(sp));
	for (size_t i = 0; i < DIV_ROUND_UP(size, CS_ETM_PAGE_SIZE); i++) {
		all.ids[0] |= pages[i].ids[0];
		all.ids[1] |= pages[i].ids[1];
	}

	for (u8 id = 1; !err && id < CS_ETM_NR_TRACE_IDS; id++) {
		struct cs_etm_bytes bytes = { data, 0, size, pages, id };
		const struct cs_etm_unit *unit;

		if (!cs_etm_page__has(&all, id) || id == ID_FLUSH || id == ID_TRIGGER)
			continue;
		err = cs_etm__unit_of_trace_id(sp->ids, sp->slice->cpu, id, &unit);
		if (err == -EINVAL)
			pr_err("CoreSight: %s\n", sp->ids->error);
		stranger |= err == -ENOENT;
		err = err == -ENOENT ? 0 : err ?: add_stream(sp, unit, &bytes, headless);
	}

	if (!err && sp->nr > first + 1) {
		sp->shared = true;
		if (sp->index->per_thread && !sp->timestamps)
			err = order_visits(sp, first, size);
	}
	if (!err && stranger)
		err = add_loss(sp, AUXTRACE_LOSS_BAD_FRAME, 0,
			       "Frames with a trace ID that no CPU has");
	return err;
}

static int add_framed(struct cs_etm_splitter *sp)
{
	const struct cs_etm_slice *slice = sp->slice;
	size_t pos = 0, odd = slice->size % CS_ETM_FRAME_SIZE, end = slice->size - odd;
	int err = cs_etm__check_trace_id(sp->ids, slice->cpu);
	bool headless = slice->headless;

	if (err)
		pr_err("CoreSight: %s\n", sp->ids->error);

	for (struct cs_etm_frames *run = slice->frames; !err && run; run = run->next) {
		size_t size = run->size, first = sp->nr;

		if (size && !headless && !(slice->data[0] & 1) &&
		    memchr_inv(slice->data, 0, CS_ETM_FRAME_SIZE))
			err = add_loss(sp, AUXTRACE_LOSS_NO_SYNC, 0,
				       "Frames before the first trace ID");
		if (size && !err)
			err = add_frames(sp, slice->data + pos, run, headless);
		pos += size;
		if (err || pos == end)
			break;

		/* A barrier at the start says what the flags say, or that a snapshot begins. */
		while (first < sp->nr)
			sp->streams[first++].lossy = true;
		if (size || (!pos && !(slice->flags & (LOSSY | PERF_AUX_FLAG_OVERWRITE))))
			err = add_loss(sp, AUXTRACE_LOSS_DATA, 0, "The sink overflowed");
		pos += CS_ETM_FRAME_SIZE;
		headless = true;
	}

	if (!err && memchr_inv(slice->data + end, 0, odd))
		err = add_loss(sp, AUXTRACE_LOSS_BAD_FRAME, odd, "Frame cut short");
	return err;
}

int cs_etm_splitter__split(struct cs_etm_splitter *sp, struct cs_etm_slice *slice)
{
	int err = 0;

	sp->slice = slice;
	sp->nr = 0;
	if (slice->missing)
		return add_loss(sp, AUXTRACE_LOSS_DATA, slice->missing,
				"Trace is missing from the file");
	if (slice->repeated)
		return add_loss(sp, AUXTRACE_LOSS_DATA, 0,
				"The sink was stopped, and repeated old trace");
	if (slice->size)
		err = slice->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW ? add_raw(sp) :
									  add_framed(sp);
	if (!err && (slice->flags & LOSSY))
		err = add_loss(sp, AUXTRACE_LOSS_DATA, 0, NULL);
	return err;
}
