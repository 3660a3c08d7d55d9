// SPDX-License-Identifier: GPL-2.0
/* Choose the decoder for a stream, and run it. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "cs-etm-ocsd.h"
#include "cs-etm-reader.h"
#include "cs-etm-resolve.h"

struct cs_etm_decoders *cs_etm_decoders__new(const struct cs_etm_setup *setup,
					     unsigned int nr_threads)
{
	struct cs_etm_decoders *decoders = zalloc(sizeof(*decoders));

	if (!decoders)
		return NULL;
	decoders->setup = setup;
	cs_etm_batches__init(&decoders->batches);
	if (cs_etm_blocks__init(&decoders->blocks, setup->code))
		zfree(&decoders);
	if (decoders)
		cs_etm_jobs__start(decoders, nr_threads);
	return decoders;
}

void cs_etm_decoders__delete(struct cs_etm_decoders *decoders)
{
	if (!decoders)
		return;
	cs_etm_jobs__stop(decoders);
	cs_etm_blocks__exit(&decoders->blocks);
	cs_etm_batches__exit(&decoders->batches);
	free(decoders);
}

const char *cs_etm__why_opencsd(const struct cs_etm_setup *setup, const struct cs_etm_unit *unit)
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

static void drop_the_rest(struct cs_etm_reader *reader)
{
	while (reader->piece < reader->end)
		cs_etm_decoders__drop(reader->decoders, reader->piece++);
}

int cs_etm_reader__open(struct cs_etm_reader *reader, struct cs_etm_decoders *decoders,
			struct cs_etm_piece *pieces, size_t nr_pieces)
{
	const struct cs_etm_stream *stream = pieces->stream;

	reader->decoders = decoders;
	reader->stream = stream;
	reader->piece = pieces;
	reader->end = pieces + nr_pieces;
	reader->status = CS_ETM_FLOW_CHECKPOINT;
	reader->why_opencsd = cs_etm__why_opencsd(decoders->setup, stream->unit);
	reader->start = pieces->pos;
	reader->ocsd = NULL;
	decoders->nr_readers++;

	cs_etm_flow__init(&reader->flow, decoders->setup, stream, reader->start);
	if (!cs_etm_jobs__can_share(decoders, stream->unit)) {
		drop_the_rest(reader);
		reader->status = CS_ETM_FLOW_FULL;
	}
	if (reader->why_opencsd || !stream->unit->trcidr8)
		return 0;

	reader->flow.resolver = malloc(sizeof(*reader->flow.resolver));
	if (!reader->flow.resolver)
		return -ENOMEM;
	cs_etm_resolver__init(reader->flow.resolver);
	return 0;
}

void cs_etm_reader__close(struct cs_etm_reader *reader)
{
	drop_the_rest(reader);
	cs_etm_ocsd__delete(reader->ocsd);
	zfree(&reader->flow.resolver);
	reader->decoders->nr_readers--;
}

static void start_opencsd(struct cs_etm_reader *reader, struct cs_etm_output *out)
{
	const struct cs_etm_setup *setup = reader->decoders->setup;
	bool midway = reader->status == CS_ETM_FLOW_AARCH32;
	size_t pos = reader->start;
	struct cs_etm_loss loss = {
		.text = setup->choice == CS_ETM_DECODER_NATIVE ? NULL :
			CS_ETM_HAVE_OPENCSD ? "OpenCSD refuses the trace unit" :
					      "This trace needs a perf built with CORESIGHT=1",
	};

	drop_the_rest(reader);
	/* Past uncommitted packets, the last sync point may lie after the context. */
	if (midway && !reader->flow.resolver)
		pos = reader->flow.packets.state.sync_pos;
	errno = 0;
	if (setup->choice != CS_ETM_DECODER_NATIVE)
		reader->ocsd = cs_etm_ocsd__new(setup, reader->stream, pos, midway);
	if (reader->ocsd)
		return;

	out->failed |= errno == ENOMEM;
	loss.bytes = reader->stream->bytes.to - pos;
	cs_etm_output__loss(out, AUXTRACE_LOSS_UNSUPPORTED, loss);
	cs_etm_output__gap(out, CS_ETM_GAP_TRACE, 0);
	reader->status = CS_ETM_FLOW_END;
}

static void decode(struct cs_etm_reader *reader, struct cs_etm_output *out)
{
	if (reader->status == CS_ETM_FLOW_AARCH32)
		reader->why_opencsd = "AArch32 code";
	if (reader->why_opencsd && !reader->ocsd)
		start_opencsd(reader, out);

	if (reader->ocsd)
		reader->status = cs_etm_ocsd__run(reader->ocsd, out) ? CS_ETM_FLOW_FULL :
								       CS_ETM_FLOW_END;
	else if (!reader->why_opencsd)
		reader->status = cs_etm_flow__run(&reader->flow, &reader->decoders->blocks, out, 1,
						  reader->piece < reader->end ? reader->piece->pos :
										NO_CHECKPOINT);
}

size_t cs_etm_cursor__pos(const struct cs_etm_cursor *cursor)
{
	return cursor->reader->flow.packets.state.pos;
}

const char *cs_etm_cursor__why_opencsd(const struct cs_etm_cursor *cursor)
{
	return cursor->reader->why_opencsd;
}

int cs_etm_reader__read(struct cs_etm_reader *reader, struct cs_etm_batch **batches)
{
	struct cs_etm_decoders *decoders = reader->decoders;
	struct cs_etm_output out = {};

	*batches = NULL;
	if (reader->status == CS_ETM_FLOW_END)
		return 0;

	*batches = cs_etm_jobs__take(reader);
	if (!*batches) {
		if (cs_etm_output__init(&out, &decoders->batches))
			return -ENOMEM;
		decode(reader, &out);
		*batches = out.head;
	}
	/* The batches would blame a file for code that there was no memory for. */
	return out.failed || decoders->setup->code->chunks.no_memory ? -ENOMEM : 0;
}
