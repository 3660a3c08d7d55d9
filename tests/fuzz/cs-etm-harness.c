// SPDX-License-Identifier: GPL-2.0
/* Decode a fuzzer's bytes as trace of a made-up program. */
#include <assert.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "cs-etm-harness.h"

#define CODE_SIZE	0x10000
#define THREAD		7

/* Thread 7 has another file mapped over the second half at event 2, which is at time 200. */
static const u64 event_times[] = { 0, 100, 200, 300 };

/* Every third instruction is a waypoint of some kind, with a target nearby. */
static ssize_t read_code(struct code_image *image, u64 offset, u8 **buf, size_t size)
{
	u32 seed = image->name[0];

	if (offset)
		return 0;
	for (u32 i = 0; i < CODE_SIZE / 4; i++) {
		s32 to = (int)((seed = seed * 1664525 + 1013904223) >> 8 & 63) - 32;
		const u32 waypoints[] = {
			0x54000001 | (to & 0x7ffff) << 5,	/* b.ne */
			0x34000000 | (to & 0x7ffff) << 5,	/* cbz */
			0x36000000 | (to & 0x3fff) << 5,	/* tbz */
			0x54000000 | (to & 0x7ffff) << 5,	/* b.eq */
			0x14000000 | (to & 0x3ffffff),		/* b */
			0x94000000 | (to & 0x3ffffff),		/* bl */
			0xd65f03c0, 0xd63f0020, 0xd61f0020,	/* ret, blr, br */
			0xd5033fdf, 0xd503207f, 0xd69f03e0,	/* isb, wfi, eret */
		};
		u32 pick = (seed >> 16) % (3 * ARRAY_SIZE(waypoints));
		u32 insn = pick < ARRAY_SIZE(waypoints) ? waypoints[pick] : 0xd503201f;

		memcpy(*buf + 4 * i, &insn, sizeof(insn));
	}
	return CODE_SIZE;
}

static struct trace_code *program(void)
{
	static struct code_image first = { .name = "a", .read = read_code };
	static struct code_image second = { .name = "b", .read = read_code };
	static struct trace_code code;
	struct code_mapping mapping = { .last = CODE_SIZE - 1, .image = &first, .event = 1 };
	struct code_owner owner = { .pid = THREAD };

	if (code.spaces.nr_spaces)
		return &code;

	assert(!trace_code__init(&code));
	owner.space = code_spaces__add(&code.spaces, CODE_SPACE_NONE, 0);
	assert(!code_spaces__own(&code.spaces, THREAD, &owner));
	assert(!code_spaces__map(&code.spaces, owner.space, &mapping));
	mapping.start = CODE_SIZE / 2;
	mapping.image = &second;
	mapping.event = 2;
	assert(!code_spaces__map(&code.spaces, owner.space, &mapping));
	assert(!code_spaces__commit(&code.spaces, &(struct code_commit) {}));
	return &code;
}

bool harness__init(struct harness *harness, const u8 *data, size_t size)
{
	u8 bits = size ? data[0] : 0;

	if (size <= HARNESS_HEAD)
		return false;

	*harness = (struct harness) {
		.unit = {
			.arch = bits & 1 ? CS_ETM_ARCH_ETE : CS_ETM_ARCH_ETMV4,
			.return_stack = bits & 2,
			.timestamps = true,
			.tid_source = bits & 4 ? CS_ETM_TID_CONTEXTID : CS_ETM_TID_NONE,
			.trcconfigr = 0x851 | (bits & 2) << 11,
			.trcidr0 = 0x08018ea1 | (bits & 8 ? 1 << 29 : 0),
			.trcidr1 = bits & 1 ? 0x4100fff0 : 0x4100f443,
			.trcidr2 = 0x00001088 | (bits & 16 ? 1U << 31 : 0),
			.trcidr8 = data[1] & 128 ? data[1] & 127 : 0,
			.trcdevarch = 0x47705a13,
		},
		.stream = {
			.unit = &harness->unit,
			.bytes = { .data = data + HARNESS_HEAD, .to = size - HARNESS_HEAD },
			.tid = THREAD,
			.first_event = 1,
			.last_event = bits & 32 ? 3 : 1,
		},
		.setup = {
			.code = program(),
			.choice = CS_ETM_DECODER_NATIVE,
			.quick = bits >= 0xf0,
			.event_times = bits & 64 ? event_times : NULL,
			.nr_events = ARRAY_SIZE(event_times) - 1,
		},
	};
	return true;
}

static void add(struct items *out, struct item item)
{
	if (out->nr == out->size) {
		out->size = 2 * out->size + 64;
		out->items = reallocarray(out->items, out->size, sizeof(item));
	}
	out->items[out->nr++] = item;
}

static void add_elem(struct items *out, const struct cs_etm_elem *elem)
{
	struct item item = { .type = elem->type, .code = elem->code };

	if (elem->type == CS_ETM_ELEM_TASK)
		item.address = code_view__key(elem->task.user) + elem->task.tid;
	else if (elem->type != CS_ETM_ELEM_ERET)
		item.address = elem->time;
	add(out, item);
}

static void add_batch(struct items *out, const struct cs_etm_batch *batch)
{
	for (u32 i = 0, elem = 0; i <= batch->nr_ranges; i++) {
		const struct cs_etm_range *range = &batch->ranges[i];
		u32 count;

		while (elem < batch->nr_elems && batch->elems[elem].at == i)
			add_elem(out, &batch->elems[elem++]);
		if (i == batch->nr_ranges) {
			assert(elem == batch->nr_elems);
			break;
		}

		count = range->count - cs_etm_batch__count(batch, i);
		assert(count && count <= range->info.size / 2);
		add(out, (struct item) { range->start, count, ITEM_RANGE, range->info.taken });
	}
}

void harness__decode(struct harness *harness, unsigned int nr_threads, struct items *out)
{
	size_t size = harness->stream.bytes.to, nr = DIV_ROUND_UP(size, CS_ETM_PAGE_SIZE);
	struct cs_etm_piece *pieces = calloc(nr, sizeof(*pieces));
	struct cs_etm_decoders *decoders = cs_etm_decoders__new(&harness->setup);
	struct cs_etm_reader reader;
	struct cs_etm_batch *batches;

	cs_etm_decoders__add_threads(decoders, nr_threads);
	/* The smallest pieces there can be */
	for (size_t i = 0; i < nr; i++) {
		pieces[i].stream = &harness->stream;
		pieces[i].pos = i * CS_ETM_PAGE_SIZE;
		pieces[i].end = min(size, pieces[i].pos + CS_ETM_PAGE_SIZE);
		cs_etm_decoders__plan(decoders, &pieces[i]);
	}

	*out = (struct items) {};
	assert(!cs_etm_reader__open(&reader, decoders, pieces, nr));
	for (;;) {
		assert(!cs_etm_reader__read(&reader, &batches));
		if (!batches)
			break;
		for (const struct cs_etm_batch *batch = batches; batch; batch = batch->next)
			add_batch(out, batch);
		cs_etm_batches__put(&decoders->batches, batches);
	}
	cs_etm_reader__close(&reader);
	assert(!cs_etm_batches__used(&decoders->batches));
	cs_etm_decoders__delete(decoders);
	free(pieces);
}
