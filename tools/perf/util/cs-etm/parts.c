// SPDX-License-Identifier: GPL-2.0
/* Find which units wrote into each slice, and what is wrong with it. */
#include <errno.h>
#include <linux/bitops.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "auxtrace/pool.h"
#include "auxtrace/search.h"
#include "cs-etm-decoder/cs-etm-traceid.h"
#include "cs-etm/index.h"
#include "cs-etm/parts.h"
#include "cs-etm/turns.h"
#include "debug.h"
#include "util.h"

#define ID_FLUSH	0x7b
#define ID_TRIGGER	0x7d
#define LOSSY		(PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION)

/* Frames with no barrier among them. A barrier follows each but the last of a slice. */
struct frames {
	struct frames *next;
	size_t size;
	struct cs_etm_page blocks[];
};

struct cs_etm_scan {
	struct frames *first;
	int err;
};

struct builder {
	struct cs_etm_parts *parts;
	const struct cs_etm_index *index;
	struct cs_etm_trace_ids *ids;
	const struct cs_etm_slice *slice;
	bool timestamps, shared;
};

/* This reads every byte of the trace, so all threads take part. */
static void scan_slice(void *arg, size_t index)
{
	const struct builder *b = arg;
	const struct cs_etm_slice *slice = &b->index->slices[index];
	size_t end = slice->size - slice->size % CS_ETM_FRAME_SIZE;
	struct cs_etm_scan *scan = &b->parts->scans[index];
	struct frames **link = &scan->first;
	struct cs_etm_page *scratch;
	size_t pos = 0;

	if (slice->missing || (slice->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW))
		return;

	scratch = calloc(end / CS_ETM_PAGE_SIZE + 1, sizeof(*scratch));
	while (scratch && pos < end) {
		size_t size = cs_etm_frames__scan(slice->data + pos, end - pos, 0, scratch);
		size_t table_size = DIV_ROUND_UP(size, CS_ETM_PAGE_SIZE) * sizeof(*scratch);
		struct frames *run = zalloc(sizeof(*run) + table_size);

		if (!run)
			break;
		run->size = size;
		memcpy(run->blocks, scratch, table_size);
		*link = run;
		link = &run->next;
		pos += size + CS_ETM_FRAME_SIZE;
	}
	scan->err = pos < end ? -ENOMEM : 0;
	free(scratch);
}

static struct cs_etm_part *new_part(struct builder *b, const struct cs_etm_unit *unit)
{
	const struct cs_etm_slice *slice = b->slice;
	struct cs_etm_parts *parts = b->parts;
	int cpu = unit ? unit->cpu : slice->cpu;

	if (realloc_array_as_needed(parts->parts, parts->size, parts->nr, NULL))
		return NULL;

	parts->parts[parts->nr] = (struct cs_etm_part) {
		.stream = {
			.unit = unit,
			.tid = slice->tid,
			.first_event = cs_etm_index__first_event(b->index, slice, cpu),
			.last_event = slice->last_event,
		},
		.slice = slice,
		.cpu = cpu,
		.order = parts->nr,
		.lossy = slice->flags & LOSSY,
	};
	return &parts->parts[parts->nr++];
}

static int add_loss(struct builder *b, enum auxtrace_loss_cause cause, u64 bytes, const char *text)
{
	struct cs_etm_part *part = new_part(b, NULL);

	if (!part)
		return -ENOMEM;
	part->cause = cause;
	part->loss = (struct cs_etm_loss) { .bytes = bytes, .text = text };
	return 0;
}

static int add_stream(struct builder *b, const struct cs_etm_unit *unit,
		      const struct cs_etm_bytes *bytes, bool headless)
{
	struct cs_etm_part *part = new_part(b, unit);

	if (!part)
		return -ENOMEM;
	part->stream.bytes = *bytes;
	part->stream.headless = headless;
	return 0;
}

static int add_raw(struct builder *b)
{
	const struct cs_etm_metadata *md = b->ids->md;
	const struct cs_etm_slice *slice = b->slice;
	const struct cs_etm_unit *unit = slice->cpu == -1 ? md->units :
					 cs_etm_metadata__unit(md, slice->cpu);
	struct cs_etm_bytes bytes = { .data = slice->data, .to = slice->size };

	if (!unit)
		return add_loss(b, AUXTRACE_LOSS_DATA, slice->size,
				"Trace of a CPU that the metadata lacks");
	return add_stream(b, unit, &bytes, slice->headless);
}

static bool starts_with_sync(struct cs_etm_bytes bytes, size_t pos)
{
	u8 buf[4 * CS_ETM_FRAME_SIZE];
	size_t size = 0;

	bytes.to = min(bytes.to, pos + sizeof(buf));
	while (pos < bytes.to)
		size += cs_etm_bytes__read(&bytes, &pos, buf + size);
	return size >= CS_ETM_ASYNC_SIZE && !memcmp(buf, cs_etm_pkt__async, CS_ETM_ASYNC_SIZE);
}

/*
 * A thread that moves has its trace written by one unit after the other, and
 * without timestamps only the order of the frames tells which came first.
 * @parts has each unit's bytes as a whole; cut those where it starts again.
 */
static int split_visits(struct builder *b, size_t first, size_t size)
{
	size_t last = b->parts->nr, current[CS_ETM_NR_TRACE_IDS] = {};
	const u8 *data = b->parts->parts[first].stream.bytes.data;
	bool seen[CS_ETM_NR_TRACE_IDS] = {};
	u8 id = 0;

	for (size_t i = first; i < last; i++)
		current[b->parts->parts[i].stream.bytes.trace_id] = i + 1;

	for (size_t pos = 0; (pos = cs_etm_frames__next_id(data, size, pos, &id)) < size;
	     pos += CS_ETM_FRAME_SIZE) {
		struct cs_etm_part *part = current[id] ? &b->parts->parts[current[id] - 1] : NULL;
		struct cs_etm_stream next;

		if (part && !seen[id]) {
			part->visit = pos;
		} else if (part && starts_with_sync(part->stream.bytes, pos)) {
			next = part->stream;
			next.bytes.from = pos;
			part->stream.bytes.to = pos;
			if (add_stream(b, next.unit, &next.bytes, false))
				return -ENOMEM;
			current[id] = b->parts->nr;
			b->parts->parts[b->parts->nr - 1].visit = pos;
		}
		seen[id] = true;
	}
	return 0;
}

static int compare_visits(const void *left, const void *right)
{
	const struct cs_etm_part *a = left, *b = right;

	return auxtrace_compare(a->visit, b->visit) ?: auxtrace_compare(a->order, b->order);
}

static int order_visits(struct builder *b, size_t first, size_t size)
{
	struct cs_etm_parts *parts = b->parts;

	if (split_visits(b, first, size))
		return -ENOMEM;

	qsort(parts->parts + first, parts->nr - first, sizeof(*parts->parts), compare_visits);
	for (size_t i = first; i < parts->nr; i++)
		parts->parts[i].order = i;
	return 0;
}

/* Frames whose ID was overwritten can only be this one's, if their sink has no other. */
static u8 only_id(struct builder *b)
{
	const struct cs_etm_unit *unit;
	u8 found = 0;

	for (u8 id = 1; id < CS_ETM_NR_TRACE_IDS; id++) {
		int err = cs_etm__unit_of_trace_id(b->ids, b->slice->cpu, id, &unit);

		if (err == -ENOENT)
			continue;
		if (err || found)
			return 0;
		found = id;
	}
	return found;
}

/* Scan again up to the first ID, now that it is known whose frames come before it. */
static void adopt_head(const u8 *data, struct frames *run, u8 id)
{
	u8 next = 0;
	size_t head;

	if (!id)
		return;
	head = cs_etm_frames__next_id(data, run->size, 0, &next) + 1;
	cs_etm_frames__scan(data, min(run->size, roundup(head, CS_ETM_PAGE_SIZE)), id,
			    run->blocks);
}

static int add_frames(struct builder *b, const u8 *data, struct frames *run, bool headless)
{
	size_t size = run->size, first = b->parts->nr;
	struct cs_etm_page all = {}, *blocks = run->blocks;
	bool stranger = false;
	int err = 0;

	if (headless)
		adopt_head(data, run, only_id(b));
	for (size_t i = 0; i < DIV_ROUND_UP(size, CS_ETM_PAGE_SIZE); i++) {
		all.ids[0] |= blocks[i].ids[0];
		all.ids[1] |= blocks[i].ids[1];
	}

	for (u8 id = 1; !err && id < CS_ETM_NR_TRACE_IDS; id++) {
		struct cs_etm_bytes bytes = { data, 0, size, blocks, id };
		const struct cs_etm_unit *unit;

		if (!cs_etm_page__has(&all, id) || id == ID_FLUSH || id == ID_TRIGGER)
			continue;
		err = cs_etm__unit_of_trace_id(b->ids, b->slice->cpu, id, &unit);
		if (err == -EINVAL)
			pr_err("CoreSight: %s\n", b->ids->error);
		stranger |= err == -ENOENT;
		err = err == -ENOENT ? 0 : err ?: add_stream(b, unit, &bytes, headless);
	}

	if (!err && b->parts->nr > first + 1) {
		b->shared = true;
		if (b->index->per_thread && !b->timestamps)
			err = order_visits(b, first, size);
	}
	if (!err && stranger)
		err = add_loss(b, AUXTRACE_LOSS_BAD_FRAME, 0,
			       "Frames with a trace ID that no CPU has");
	return err;
}

static int add_framed(struct builder *b, const struct cs_etm_scan *scan)
{
	const struct cs_etm_slice *slice = b->slice;
	size_t pos = 0, odd = slice->size % CS_ETM_FRAME_SIZE, end = slice->size - odd;
	int err = cs_etm__check_trace_id(b->ids, slice->cpu);
	bool headless = slice->headless;

	if (err)
		pr_err("CoreSight: %s\n", b->ids->error);
	err = err ?: scan->err;

	for (struct frames *run = scan->first; !err && run; run = run->next) {
		size_t size = run->size, first = b->parts->nr;

		if (size && !headless && !(slice->data[0] & 1) &&
		    memchr_inv(slice->data, 0, CS_ETM_FRAME_SIZE))
			err = add_loss(b, AUXTRACE_LOSS_NO_SYNC, 0,
				       "Frames before the first trace ID");
		if (size && !err)
			err = add_frames(b, slice->data + pos, run, headless);
		pos += size;
		if (err || pos == end)
			break;

		/* A barrier at the start says what the flags say, or that a snapshot begins. */
		while (first < b->parts->nr)
			b->parts->parts[first++].lossy = true;
		if (size || (!pos && !(slice->flags & (LOSSY | PERF_AUX_FLAG_OVERWRITE))))
			err = add_loss(b, AUXTRACE_LOSS_DATA, 0, "The sink overflowed");
		pos += CS_ETM_FRAME_SIZE;
		headless = true;
	}

	if (!err && memchr_inv(slice->data + end, 0, odd))
		err = add_loss(b, AUXTRACE_LOSS_BAD_FRAME, odd, "Frame cut short");
	return err;
}

static int add_slice(struct builder *b, const struct cs_etm_scan *scan)
{
	const struct cs_etm_slice *slice = b->slice;
	int err = 0;

	if (slice->missing)
		return add_loss(b, AUXTRACE_LOSS_DATA, slice->missing,
				"Trace is missing from the file");
	if (slice->repeated)
		return add_loss(b, AUXTRACE_LOSS_DATA, 0, "The sink was stopped, and repeated old trace");
	if (slice->size)
		err = slice->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW ? add_raw(b) :
									  add_framed(b, scan);
	if (!err && (slice->flags & LOSSY))
		err = add_loss(b, AUXTRACE_LOSS_DATA, 0, NULL);
	return err;
}

static int compare_parts(const void *left, const void *right)
{
	const struct cs_etm_part *a = left, *b = right;

	return auxtrace_compare(a->source, b->source) ?: auxtrace_compare(a->order, b->order);
}

int cs_etm_parts__build(struct cs_etm_parts *parts, const struct cs_etm_index *index,
			struct cs_etm_turns *turns, bool timestamps, bool synced,
			struct auxtrace_pool *pool)
{
	struct builder b = {
		.parts = parts,
		.index = index,
		.ids = index->ids,
		.timestamps = timestamps,
	};
	bool by_thread;
	int err = 0;

	parts->scans = calloc(index->nr_slices + 1, sizeof(*parts->scans));
	if (!parts->scans)
		return -ENOMEM;
	parts->nr_scans = index->nr_slices;
	auxtrace_pool__spread(pool, index->nr_slices, scan_slice, &b);

	for (size_t i = 0; !err && i < index->nr_slices; i++) {
		size_t first = parts->nr;

		b.slice = &index->slices[i];
		err = add_slice(&b, &parts->scans[i]);
		if (parts->nr > first)
			cs_etm_turns__assign(turns, index, parts->parts + first,
					     parts->parts + parts->nr, synced);
	}

	/* Threads that shared a sink wrote into each other's rings. */
	by_thread = index->per_thread && !(b.shared && timestamps);
	for (size_t i = 0; i < parts->nr; i++)
		parts->parts[i].source = by_thread ? parts->parts[i].slice->ring :
						     parts->parts[i].cpu;
	if (parts->nr)
		qsort(parts->parts, parts->nr, sizeof(*parts->parts), compare_parts);
	return err;
}

void cs_etm_parts__exit(struct cs_etm_parts *parts)
{
	while (parts->nr_scans) {
		struct frames *run = parts->scans[--parts->nr_scans].first, *next;

		for (; run; run = next) {
			next = run->next;
			free(run);
		}
	}
	zfree(&parts->scans);
	zfree(&parts->parts);
}
