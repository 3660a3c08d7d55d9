/* SPDX-License-Identifier: GPL-2.0 */
/* The decoders of a recording, and the reader of one stream. */
#ifndef __PERF_CS_ETM_READER_H
#define __PERF_CS_ETM_READER_H

#include "cs-etm-api.h"

struct cs_etm_decoders {
	const struct cs_etm_setup *setup;
	struct cs_etm_batches batches;
	unsigned int nr_readers;
	struct cs_etm_blocks *blocks;	/* of the main thread */
	struct cs_etm_jobs *jobs;
};

struct cs_etm_reader {
	struct cs_etm_decoders *decoders;
	const struct cs_etm_stream *stream;
	size_t pos;			/* how far it has come, or where OpenCSD is to start */
	const char *why_opencsd;	/* NULL while the native decoder is at work */
	bool midway;			/* that has written all before the first AArch32 code */
	bool ended;
	struct cs_etm_ocsd *ocsd;
	struct cs_etm_native *native;
};

int cs_etm_reader__open(struct cs_etm_reader *reader, struct cs_etm_decoders *decoders,
			struct cs_etm_piece *pieces, size_t nr_pieces);
void cs_etm_reader__close(struct cs_etm_reader *reader);

/*
 * Get the next list of batches, or NULL at the end, which always comes after a
 * gap. They go back to @reader->decoders->batches.
 */
int cs_etm_reader__read(struct cs_etm_reader *reader, struct cs_etm_batch **batches);

#endif /* __PERF_CS_ETM_READER_H */
