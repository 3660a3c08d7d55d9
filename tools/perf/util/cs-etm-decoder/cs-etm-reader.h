/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The way into the decoders: streams go in, and batches come out in order.
 *
 * All of it is for the main thread. The batches hold the same whichever
 * decoder wrote them, and however many threads took part.
 */
#ifndef __PERF_CS_ETM_READER_H
#define __PERF_CS_ETM_READER_H

#include "cs-etm-flow.h"

/* A multiple of CS_ETM_PAGE_SIZE */
#define CS_ETM_PIECE_SIZE	(32 * 1024)
#define CS_ETM_MAX_THREADS	256

struct cs_etm_job;

/* A part of a stream that a worker may decode ahead of need */
struct cs_etm_piece {
	const struct cs_etm_stream *stream;
	size_t pos, end;
	u64 time;		/* for the caller */
	struct cs_etm_job *job;
	bool passed;
};

struct cs_etm_decoders {
	const struct cs_etm_setup *setup;
	struct cs_etm_batches batches;
	struct auxtrace_pool *pool;
	unsigned int nr_threads, nr_jobs, nr_readers;
	struct cs_etm_blocks *blocks;	/* for each thread */
	/* The caller may list pieces here, in the order in which it expects to read them. */
	struct cs_etm_piece **plan;
	size_t nr_planned;
	size_t nr_taken;		/* pieces whose batches a worker wrote */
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

/* There are fewer threads if memory is short. */
int cs_etm_decoders__init(struct cs_etm_decoders *decoders, const struct cs_etm_setup *setup,
			  unsigned int nr_threads);
/* Every piece of the plan must have been passed, by a reader or by cs_etm_piece__pass(). */
void cs_etm_decoders__exit(struct cs_etm_decoders *decoders);

/* Can several threads share the work on this unit's streams? */
bool cs_etm_decoders__can_share(const struct cs_etm_setup *setup, const struct cs_etm_unit *unit);

/* Nobody will read @piece. */
void cs_etm_piece__pass(struct cs_etm_piece *piece, struct cs_etm_decoders *decoders);

/* The first time in @piece, or 0 if it has none that can be found without decoding */
u64 cs_etm_piece__time(const struct cs_etm_piece *piece, const struct cs_etm_setup *setup);

/* Read a stream from the first of @pieces on, which cover the rest of it. */
int cs_etm_reader__open(struct cs_etm_reader *reader, struct cs_etm_decoders *decoders,
			struct cs_etm_piece *pieces, size_t nr_pieces);
void cs_etm_reader__close(struct cs_etm_reader *reader);

/*
 * Get the next list of batches, or NULL at the end, which always comes after a
 * gap. They go back to @reader->decoders->batches.
 */
int cs_etm_reader__read(struct cs_etm_reader *reader, struct cs_etm_batch **batches);

/* How far into the buffer the reader has come, roughly */
static inline size_t cs_etm_reader__pos(const struct cs_etm_reader *reader)
{
	return reader->flow.packets.state.pos;
}

#endif /* __PERF_CS_ETM_READER_H */
