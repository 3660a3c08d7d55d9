/* SPDX-License-Identifier: GPL-2.0 */
/* The decoders of a recording, and the reader of one stream. */
#ifndef __PERF_CS_ETM_READER_H
#define __PERF_CS_ETM_READER_H

#include "cs-etm-flow.h"

#define NO_CHECKPOINT	(~(size_t)0)

struct cs_etm_decoders {
	const struct cs_etm_setup *setup;
	struct cs_etm_batches batches;
	unsigned int nr_readers;
	struct cs_etm_blocks blocks;	/* of the main thread */
	struct cs_etm_jobs *jobs;	/* NULL if there is no other */
};

struct cs_etm_reader {
	struct cs_etm_decoders *decoders;
	const struct cs_etm_stream *stream;
	struct cs_etm_piece *piece, *end;	/* those not yet reached */
	enum cs_etm_flow_status status;
	const char *why_opencsd;
	size_t start;
	struct cs_etm_ocsd *ocsd;
	struct cs_etm_flow flow;
};

/* NULL if the native decoder starts on this unit's streams */
const char *cs_etm__why_opencsd(const struct cs_etm_setup *setup, const struct cs_etm_unit *unit);

int cs_etm_reader__open(struct cs_etm_reader *reader, struct cs_etm_decoders *decoders,
			struct cs_etm_piece *pieces, size_t nr_pieces);
void cs_etm_reader__close(struct cs_etm_reader *reader);

/*
 * Get the next list of batches, or NULL at the end, which always comes after a
 * gap. They go back to @reader->decoders->batches.
 */
int cs_etm_reader__read(struct cs_etm_reader *reader, struct cs_etm_batch **batches);

void cs_etm_jobs__start(struct cs_etm_decoders *decoders, unsigned int nr_threads);
void cs_etm_jobs__stop(struct cs_etm_decoders *decoders);
bool cs_etm_jobs__can_share(const struct cs_etm_decoders *decoders, const struct cs_etm_unit *unit);
/* The next batches of @reader, if a job has written them */
struct cs_etm_batch *cs_etm_jobs__take(struct cs_etm_reader *reader);

#endif /* __PERF_CS_ETM_READER_H */
