// SPDX-License-Identifier: GPL-2.0
/* For as long as trace is sound, the native decoder and OpenCSD find the same ranges. */
#include <inttypes.h>
#include <opencsd/ocsd_if_version.h>
#include <sanitizer/lsan_interface.h>
#include <stdio.h>
#include <stdlib.h>

#include "cs-etm-decoder/cs-etm-pkt-decoder.h"
#include "cs-etm-harness.h"

/* Where OpenCSD is known to depart from the architecture, or the architecture leaves it open */
static bool comparable(const struct harness *harness, const struct cs_etm_pkt_decoder *dec,
		       const struct cs_etm_pkt *pkt, bool pending, u8 last)
{
	bool speculates = dec->config.max_speculation;

	/* It wants the address of an exception next, and a 64-bit context before a short one. */
	if (pending && pkt->type != CS_ETM_PKT_EXCEPTION)
		return false;
	if (pkt->has_context && !pkt->context.aarch64)
		return false;

	switch (pkt->type) {
	case CS_ETM_PKT_NONE:
		return dec->state.pending != CS_ETM_PKT_Q;
	case CS_ETM_PKT_SYNC:
		/* It forgets a predicted return that comes just before a sync point. */
		return !pkt->count && (!harness->unit.return_stack || last == CS_ETM_PKT_END);
	case CS_ETM_PKT_CYCLES:
		return !speculates || !pkt->count;
	case CS_ETM_PKT_COMMIT:
	case CS_ETM_PKT_CANCEL:
		return speculates;
	case CS_ETM_PKT_EXCEPTION:
		return pkt->value % 4 == 0 && (!pkt->at_target || !harness->unit.return_stack);
	case CS_ETM_PKT_SOURCE:
		/*
		 * It adds one to the depth of speculation, but does not count it when it
		 * cancels.
		 */
		return !harness->unit.return_stack && !speculates;
	case CS_ETM_PKT_TRACE_ON ... CS_ETM_PKT_TIMESTAMP:
	case CS_ETM_PKT_CONTEXT ... CS_ETM_PKT_ERET:
	case CS_ETM_PKT_ATOMS:
		return true;
	default:
		return false;
	}
}

/*
 * OpenCSD 1.3 knows no instrumentation packet, and may crash on a mispredict
 * that has an address between it and its atom.
 */
static bool beyond_library(u8 header, const struct cs_etm_pkt *pkt, u8 last)
{
	if (OCSD_VER_NUM >= 0x010400)
		return false;
	if (pkt->type == CS_ETM_PKT_CANCEL && pkt->mispredict)
		return pkt->count || last != CS_ETM_PKT_ATOMS;
	/* The first @header is that of the A-sync. */
	return last == CS_ETM_PKT_END ? pkt->type != CS_ETM_PKT_SYNC : header == 0x09;
}

static size_t comparable_size(const struct harness *harness)
{
	struct cs_etm_pkt_decoder dec;
	struct cs_etm_pkt pkt = {};
	size_t size = 0;
	bool pending;
	u8 last;

	cs_etm_pkt_decoder__init(&dec, &harness->unit, &harness->stream.bytes, 0);
	do {
		pending = dec.state.pending;
		if (!pending)
			size = cs_etm_pkt_decoder__offset(&dec);
		last = pkt.type;
		cs_etm_pkt_decoder__next(&dec, &pkt);
	} while (comparable(harness, &dec, &pkt, pending, last) &&
		 !beyond_library(harness->stream.bytes.data[size], &pkt, last));
	return size;
}

/* The next range, or NULL at the end or at a loss after which the two may part */
static const struct item *next_range(const struct items *all, size_t *pos)
{
	while (*pos < all->nr) {
		const struct item *item = &all->items[(*pos)++];

		if (item->type == ITEM_RANGE)
			return item;
		if (item->type == CS_ETM_ELEM_GAP && item->code != CS_ETM_GAP_OFF) {
			*pos = all->nr + 1;
			break;
		}
	}
	return NULL;
}

static void show(const char *name, const struct items *all, size_t end)
{
	fprintf(stderr, "%s:", name);
	for (size_t i = end > 8 ? end - 8 : 0; i < end; i++)
		fprintf(stderr, " %u.%u/%" PRIx64 "+%u", all->items[i].type, all->items[i].code,
			all->items[i].address, all->items[i].count);
	fprintf(stderr, "\n");
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct item *ours, *theirs;
	struct items native, opencsd;
	struct harness harness;
	size_t i = 0, j = 0;

	if (!harness__init(&harness, data, size) || harness.setup.quick ||
	    harness.setup.event_times)
		return -1;
	harness.stream.bytes.to = comparable_size(&harness);
	if (!harness.stream.bytes.to)
		return -1;

	harness__decode(&harness, 1, &native);
	harness.setup.choice = CS_ETM_DECODER_OPENCSD;
	/* It leaks the elements that are uncommitted at the end. */
	__lsan_disable();
	harness__decode(&harness, 1, &opencsd);
	__lsan_enable();

	do {
		ours = next_range(&native, &i);
		theirs = next_range(&opencsd, &j);
	} while (ours && theirs && ours->address == theirs->address &&
		 ours->count == theirs->count);

	/* One may end sooner only at a loss. */
	if ((theirs && i <= native.nr) || (ours && j <= opencsd.nr)) {
		show("native", &native, i);
		show("OpenCSD", &opencsd, j);
		abort();
	}

	free(native.items);
	free(opencsd.items);
	return 0;
}
