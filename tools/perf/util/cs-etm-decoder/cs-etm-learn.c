// SPDX-License-Identifier: GPL-2.0
/*
 * Learn the forms of the kernel's switches before it is decoded.
 * One segment often fits both forms of a site, but another that passes a site of
 * the same switch does not.
 */
#include <errno.h>
#include <linux/bitmap.h>
#include <linux/kernel.h>
#include <stdlib.h>

#include "cs-etm-context.h"
#include "cs-etm-segment.h"

/* What is met only later is judged each time that it runs. */
#define MAX_BYTES	(64 << 20)
#define SEGMENT_BITS	18
#define MAX_SEGMENTS	(1 << SEGMENT_BITS)
#define MAX_ROUNDS	4
/* The switches that one pass settles leave fewer paths for the next. */
#define NR_PASSES	3

/* Each segment that differs is kept once. */
struct known {
	struct cs_etm_segment segment;
	u64 count, first, last;		/* how often it ran, and between which timestamps */
	struct known *chain;
};

struct lessons {
	const struct cs_etm_setup *setup;
	struct known *all, **hash;
	unsigned long *targets;
	size_t nr;
	u64 bytes;
};

static void keep(struct lessons *lessons, const struct cs_etm_segment *segment, u64 timestamp)
{
	u64 key = segment->start + 31 * segment->end +
		  hash_64(segment->atoms[0] + segment->nr_atoms, 32);
	struct known **bucket, *known;

	for (unsigned int i = 1; i <= (segment->nr_atoms - 1U) % CS_ETM_SEGMENT_ATOMS / 64; i++)
		key = 31 * key + hash_64(segment->atoms[i], 32);
	bucket = &lessons->hash[hash_64(key, SEGMENT_BITS)];
	known = *bucket;
	while (known && memcmp(&known->segment, segment, sizeof(*segment)))
		known = known->chain;
	if (!known && lessons->nr == MAX_SEGMENTS)
		return;
	if (!known) {
		known = &lessons->all[lessons->nr++];
		*known = (struct known) { *segment, 0, timestamp, timestamp, *bucket };
		*bucket = known;
	}
	known->count++;
	known->first = min(known->first, timestamp);
	known->last = max(known->last, timestamp);
}

static void read_stream(struct lessons *lessons, const struct cs_etm_stream *stream)
{
	const struct trace_code *code = lessons->setup->code;
	struct cs_etm_segment segment = {}, fresh = {};
	struct cs_etm_pkt_decoder packets;
	bool host = false;
	struct cs_etm_pkt pkt;
	u64 timestamp = 0;
	u32 next = 0;

	if (cs_etm_pkt_config__init(&packets.config, stream->unit) || stream->unit->trcidr8)
		return;
	cs_etm_pkt_decoder__init(&packets, stream->unit, &stream->bytes, stream->bytes.from);
	fresh.variant = cs_etm_block__variant(&packets, stream->unit);
	fresh.view = code_spaces__view(&code->spaces, CODE_SPACE_KERNEL, stream->first_event,
				       stream->last_event, &next);

	do {
		cs_etm_pkt_decoder__next(&packets, &pkt);
		if (segment.start && !cs_etm_segment__add(&segment, &pkt)) {
			keep(lessons, &segment, timestamp);
			segment.start = 0;
		}
		if (pkt.has_context)
			host = pkt.context.el &&
			       !cs_etm_unit__runs_guest(stream->unit, pkt.context.el);
		if (pkt.type == CS_ETM_PKT_ADDRESS && host && pkt.value >= code->kernel_start) {
			__set_bit(cs_etm_target__bit(pkt.value), lessons->targets);
			segment = fresh;
			segment.start = pkt.value;
			timestamp = packets.state.timestamp;
		}
	} while (pkt.type != CS_ETM_PKT_END &&
		 lessons->bytes + cs_etm_pkt_decoder__offset(&packets) < MAX_BYTES);
	lessons->bytes += cs_etm_pkt_decoder__offset(&packets);
}

static void judge(const struct lessons *lessons, const struct known *known,
		  struct cs_etm_blocks *blocks, struct cs_etm_verdict *verdict)
{
	cs_etm_segment__judge(&known->segment, blocks, &(struct cs_etm_returns) {}, 0,
			      lessons->targets, verdict);
}

/* Open each closed switch that a segment contradicts. Returns true if there was one. */
static bool open_switches(const struct lessons *lessons, struct cs_etm_blocks *blocks)
{
	struct cs_etm_verdict verdict;
	bool opened = false;

	for (size_t i = 0; i < lessons->nr; i++) {
		judge(lessons, &lessons->all[i], blocks, &verdict);
		for (struct cs_etm_form *f = verdict.forms; f < verdict.forms + verdict.nr_forms;
		     f++) {
			if (f->certain && !f->sw->open && f->form != f->sw->form)
				opened = f->sw->open = true;
		}
	}
	return opened;
}

static int count_forms(const struct lessons *lessons, const struct known *known,
		       struct cs_etm_blocks *blocks)
{
	struct cs_etm_verdict verdict;
	int err = 0;

	judge(lessons, known, blocks, &verdict);
	for (struct cs_etm_form *f = verdict.forms; !err && f < verdict.forms + verdict.nr_forms;
	     f++) {
		if (!f->sw->open)
			continue;
		f->sw->likely[f->form] += known->count;
		if (!f->certain)
			continue;
		f->sw->certain[f->form] += known->count;
		err = code_switch__saw(f->sw, f->form, known->first) ?:
		      code_switch__saw(f->sw, f->form, known->last);
	}
	return err;
}

/* Settling changes the code, so each pass has blocks of its own. */
static int make_pass(const struct lessons *lessons, int pass, struct code_site_counts *counts)
{
	struct cs_etm_blocks *blocks = cs_etm_blocks__new(lessons->setup);
	int err = blocks ? 0 : -ENOMEM;

	/* A switch that is opened may explain what did not fit before. */
	for (int round = 1; !err && !pass && round < MAX_ROUNDS && open_switches(lessons, blocks);)
		round++;
	for (size_t i = 0; !err && i < lessons->nr; i++)
		err = count_forms(lessons, &lessons->all[i], blocks);
	cs_etm_blocks__delete(blocks);
	*counts = code_patches__settle(&lessons->setup->code->patches, pass == NR_PASSES - 1);
	return err;
}

int cs_etm_streams__learn(const struct cs_etm_stream **streams, size_t nr,
			  const struct cs_etm_setup *setup, struct code_site_counts *counts)
{
	struct lessons lessons = {
		.setup = setup,
		.all = calloc(MAX_SEGMENTS, sizeof(*lessons.all)),
		.hash = calloc(MAX_SEGMENTS, sizeof(*lessons.hash)),
		.targets = bitmap_zalloc(1 << CS_ETM_TARGET_BITS),
	};
	int err = lessons.all && lessons.hash && lessons.targets ? 0 : -ENOMEM;

	for (size_t i = 0; !err && i < nr && lessons.bytes < MAX_BYTES; i++)
		read_stream(&lessons, streams[i]);
	for (int pass = 0; !err && pass < NR_PASSES; pass++)
		err = make_pass(&lessons, pass, counts);
	free(lessons.all);
	free(lessons.hash);
	free(lessons.targets);
	return err;
}
