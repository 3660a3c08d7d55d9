// SPDX-License-Identifier: GPL-2.0
/* Run the decoder that a stream needs. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "cs-etm-native.h"
#include "cs-etm-ocsd.h"
#include "cs-etm-reader.h"

struct cs_etm_decoders *cs_etm_decoders__new(const struct cs_etm_setup *setup)
{
	struct cs_etm_decoders *decoders = zalloc(sizeof(*decoders));

	if (!decoders)
		return NULL;
	decoders->setup = setup;
	cs_etm_batches__init(&decoders->batches);
	return decoders;
}

void cs_etm_decoders__delete(struct cs_etm_decoders *decoders)
{
	if (!decoders)
		return;
	cs_etm_jobs__stop(decoders);
	cs_etm_blocks__delete(decoders->blocks);
	cs_etm_batches__exit(&decoders->batches);
	free(decoders);
}

int cs_etm_reader__open(struct cs_etm_reader *reader, struct cs_etm_decoders *decoders,
			struct cs_etm_piece *pieces, size_t nr_pieces)
{
	*reader = (struct cs_etm_reader) {
		.decoders = decoders,
		.stream = pieces->stream,
		.pos = pieces->pos,
	};
	decoders->nr_readers++;
	return cs_etm_native__open(reader, pieces, nr_pieces);
}

void cs_etm_reader__close(struct cs_etm_reader *reader)
{
	cs_etm_native__close(reader);
	cs_etm_ocsd__delete(reader->ocsd);
	reader->decoders->nr_readers--;
}

static void run_opencsd(struct cs_etm_reader *reader, struct cs_etm_output *out)
{
	const struct cs_etm_setup *setup = reader->decoders->setup;
	struct cs_etm_loss loss = {
		.text = setup->choice == CS_ETM_DECODER_NATIVE ? NULL :
			CS_ETM_HAVE_OPENCSD ? "OpenCSD refuses the trace unit" :
					      "This trace needs a perf built with CORESIGHT=1",
		.bytes = reader->stream->bytes.to - reader->pos,
	};

	errno = 0;
	if (!reader->ocsd && setup->choice != CS_ETM_DECODER_NATIVE)
		reader->ocsd = cs_etm_ocsd__new(setup, reader->stream, reader->pos, reader->midway);
	reader->ended = !reader->ocsd || !cs_etm_ocsd__run(reader->ocsd, out);
	if (reader->ocsd)
		return;

	out->failed |= errno == ENOMEM;
	cs_etm_output__loss(out, AUXTRACE_LOSS_UNSUPPORTED, loss);
	cs_etm_output__gap(out, CS_ETM_GAP_TRACE, 0);
}

int cs_etm_reader__read(struct cs_etm_reader *reader, struct cs_etm_batch **batches)
{
	struct cs_etm_decoders *decoders = reader->decoders;
	struct cs_etm_output out = {};

	*batches = NULL;
	if (reader->ended)
		return 0;

	if (!reader->why_opencsd)
		cs_etm_native__read(reader, &out);
	else if (!cs_etm_output__init(&out, &decoders->batches))
		run_opencsd(reader, &out);
	*batches = out.head;
	/* The batches would blame a file for code that there was no memory for. */
	return !out.head || out.failed || decoders->setup->code->chunks.no_memory ? -ENOMEM : 0;
}

size_t cs_etm_cursor__pos(const struct cs_etm_cursor *cursor)
{
	return cursor->reader->pos;
}

const char *cs_etm_cursor__why_opencsd(const struct cs_etm_cursor *cursor)
{
	return cursor->reader->why_opencsd;
}
