// SPDX-License-Identifier: GPL-2.0
/* Answer questions about a stream or a range without decoding the flow. */
#include <linux/kernel.h>

#include "cs-etm-context.h"
#include "cs-etm-insn-decoder.h"

/* The driver asks for a sync point after so many bytes, and a unit needs a few more or less. */
#define SYNC_PERIOD	4096
#define SYNC_SLACK	64

u64 cs_etm_piece__time(const struct cs_etm_piece *piece, const struct cs_etm_setup *setup)
{
	struct cs_etm_bytes bytes = piece->stream->bytes;
	struct cs_etm_pkt_decoder packets;
	u64 time;

	if (cs_etm_unit__is_v3(piece->stream->unit) || !piece->stream->unit->timestamps)
		return 0;

	bytes.to = piece->end;
	cs_etm_pkt_decoder__init(&packets, piece->stream->unit, &bytes, piece->pos);
	time = cs_etm_ahead__find(setup, &packets).time;
	return time == ~0ULL ? 0 : time;
}

bool cs_etm_stream__syncs_at(const struct cs_etm_stream *stream, size_t pos)
{
	struct cs_etm_bytes bytes = stream->bytes;
	u8 buf[4 * CS_ETM_FRAME_SIZE];
	size_t size = 0;

	bytes.to = min(bytes.to, pos + sizeof(buf));
	while (pos < bytes.to)
		size += cs_etm_bytes__read(&bytes, &pos, buf + size);
	return size >= CS_ETM_ASYNC_SIZE && !memcmp(buf, cs_etm_pkt__async, CS_ETM_ASYNC_SIZE);
}

/* Looking for the bytes of the ID is quicker than decoding. */
bool cs_etm_stream__may_name(const struct cs_etm_stream *stream, pid_t tid)
{
	const struct cs_etm_bytes *bytes = &stream->bytes;
	const u8 id[] = { tid, tid >> 8, tid >> 16, tid >> 24 };
	u8 buf[sizeof(id) + CS_ETM_PAGE_SIZE];
	size_t size = 0;

	for (size_t pos = bytes->from; pos < bytes->to;) {
		size_t keep = min(size, sizeof(id));

		memmove(buf, buf + size - keep, keep);
		size = keep + cs_etm_bytes__read(bytes, &pos, buf + keep);
		if (memmem(buf, size, id, sizeof(id)))
			return true;
	}
	return false;
}

/* A piece's trace is that from its first sync point up to the first of a later piece. */
bool cs_etm_piece__all_threads(const struct cs_etm_piece *piece,
			       bool (*test)(void *data, pid_t tid), void *data)
{
	const struct cs_etm_unit *unit = piece->stream->unit;
	struct cs_etm_pkt_decoder dec;
	bool named = false;
	struct cs_etm_pkt pkt;

	cs_etm_pkt_decoder__init(&dec, unit, &piece->stream->bytes, piece->pos);
	do {
		cs_etm_pkt_decoder__next(&dec, &pkt);
		named &= pkt.type != CS_ETM_PKT_SYNC;
		if (!pkt.has_context)
			continue;
		if (cs_etm_pkt_context__names(&pkt.context, unit) ?
		    !test(data, unit->tid_source == CS_ETM_TID_VMID ? pkt.context.vmid :
			  pkt.context.context_id) : !named)
			return false;
		named = true;
	} while (pkt.type != CS_ETM_PKT_END &&
		 (pkt.type != CS_ETM_PKT_SYNC || dec.stale_pos < piece->end));
	return true;
}

/* The first context after each sync point tells. */
bool cs_etm_stream__lacks_ids(const struct cs_etm_stream *stream)
{
	struct cs_etm_pkt_decoder dec;
	struct cs_etm_pkt pkt;

	cs_etm_pkt_decoder__init(&dec, stream->unit, &stream->bytes, stream->bytes.from);
	do {
		cs_etm_pkt_decoder__next(&dec, &pkt);
		if (pkt.has_context && !cs_etm_pkt_context__names(&pkt.context, stream->unit))
			return true;
		if (pkt.has_context)
			cs_etm_pkt_decoder__resync(&dec);
	} while (pkt.type != CS_ETM_PKT_END);
	return false;
}

bool cs_etm_stream__count_starts(const struct cs_etm_stream *stream, u32 *starts)
{
	struct cs_etm_pkt_decoder dec;
	bool synced = false, periodic = false;
	struct cs_etm_pkt pkt;
	u64 last_sync = 0;

	cs_etm_pkt_decoder__init(&dec, stream->unit, &stream->bytes, stream->bytes.from);
	do {
		bool start;

		cs_etm_pkt_decoder__next(&dec, &pkt);
		start = cs_etm_pkt__shows_start(&pkt, &synced);
		if ((start && periodic) || pkt.type >= CS_ETM_PKT_DISCARD)
			return false;
		*starts += start;

		if (pkt.type == CS_ETM_PKT_SYNC) {
			u64 distance = cs_etm_pkt_decoder__offset(&dec) - last_sync;

			periodic = distance > SYNC_PERIOD - SYNC_SLACK &&
				   distance < SYNC_PERIOD + SYNC_SLACK;
			last_sync += distance;
		}
	} while (pkt.type != CS_ETM_PKT_END);
	return true;
}

u64 cs_etm_range__target(struct code_window *window, const struct code_task *task,
			 const struct cs_etm_range *range)
{
	u64 addr = cs_etm_range__last(range);
	struct cs_etm_waypoint waypoint;
	u8 insn[4];

	if (range->info.insn_set != CS_ETM_A64 || range->info.branch > CS_ETM_BR_CALL ||
	    code_window__read(window, task, addr, insn, sizeof(insn)) != sizeof(insn) ||
	    !cs_etm_insn__a64_waypoint(cs_etm_insn__word(insn), false, &waypoint))
		return 0;
	return addr + waypoint.offset;
}
