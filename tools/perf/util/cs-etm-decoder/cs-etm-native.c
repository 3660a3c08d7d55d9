// SPDX-License-Identifier: GPL-2.0
/* Run a flow for a reader, for as long as the trace is of a kind that it knows. */
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "cs-etm-native.h"
#include "cs-etm-resolve.h"

const char *cs_etm_native__refuses(const struct cs_etm_setup *setup, const struct cs_etm_unit *unit)
{
	struct cs_etm_pkt_config config;
	const char *why = cs_etm_pkt_config__init(&config, unit);

	if (!why && config.max_speculation > CS_ETM_MAX_SPECULATION)
		why = "the unit speculates too far";
	/* OpenCSD has no way to leave the code unread. */
	if (!why && setup->choice == CS_ETM_DECODER_OPENCSD && !setup->quick)
		why = "cs-etm.decoder says so";
	return why;
}

int cs_etm_native__open(struct cs_etm_reader *reader, struct cs_etm_piece *pieces, size_t nr_pieces)
{
	struct cs_etm_decoders *decoders = reader->decoders;
	struct cs_etm_native *native;

	reader->why_opencsd = cs_etm_native__refuses(decoders->setup, reader->stream->unit);
	if (reader->why_opencsd)
		return 0;

	decoders->blocks = decoders->blocks ?: cs_etm_blocks__new(decoders->setup);
	native = decoders->blocks ? malloc(sizeof(*native)) : NULL;
	if (!native)
		return -ENOMEM;
	reader->native = native;
	native->piece = pieces + nr_pieces;
	native->end = pieces + nr_pieces;
	native->status = CS_ETM_FLOW_FULL;
	cs_etm_flow__init(&native->flow, decoders->setup, reader->stream, reader->pos);
	cs_etm_jobs__open(reader, pieces);
	if (!reader->stream->unit->trcidr8)
		return 0;

	native->flow.resolver = malloc(sizeof(*native->flow.resolver));
	if (!native->flow.resolver)
		return -ENOMEM;
	cs_etm_resolver__init(native->flow.resolver);
	native->start = reader->pos;
	return 0;
}

void cs_etm_native__close(struct cs_etm_reader *reader)
{
	if (!reader->native)
		return;
	cs_etm_jobs__close(reader);
	free(reader->native->flow.resolver);
	zfree(&reader->native);
}

void cs_etm_native__read(struct cs_etm_reader *reader, struct cs_etm_output *out)
{
	struct cs_etm_native *native = reader->native;

	out->head = cs_etm_jobs__take(reader);
	if (!out->head && !cs_etm_output__init(out, &reader->decoders->batches))
		native->status = cs_etm_flow__run(&native->flow, reader->decoders->blocks, out, 1,
						  native->piece < native->end ? native->piece->pos :
										NO_CHECKPOINT);
	reader->ended = native->status == CS_ETM_FLOW_END;
	reader->pos = native->flow.packets.state.pos;
	if (native->status != CS_ETM_FLOW_AARCH32)
		return;

	/* Past uncommitted packets, the last sync point may lie after the context. */
	reader->pos = native->flow.resolver ? native->start : native->flow.packets.state.sync_pos;
	reader->why_opencsd = "AArch32 code";
	reader->midway = true;
	cs_etm_native__close(reader);
}
