/* SPDX-License-Identifier: GPL-2.0 */
/* The native decoder's side of a reader. */
#ifndef __PERF_CS_ETM_NATIVE_H
#define __PERF_CS_ETM_NATIVE_H

#include "cs-etm-flow.h"
#include "cs-etm-reader.h"

#define NO_CHECKPOINT	(~(size_t)0)

struct cs_etm_native {
	struct cs_etm_piece *piece, *end;	/* those that a job may yet deliver */
	enum cs_etm_flow_status status;
	size_t start;
	struct cs_etm_flow flow;
};

/* NULL if the native decoder starts on this unit's streams */
const char *cs_etm_native__refuses(const struct cs_etm_setup *setup,
				   const struct cs_etm_unit *unit);

/* These set @reader->why_opencsd if it is for OpenCSD to go on. */
int cs_etm_native__open(struct cs_etm_reader *reader, struct cs_etm_piece *pieces,
			size_t nr_pieces);
/* @out starts all zero, and stays so for want of memory. */
void cs_etm_native__read(struct cs_etm_reader *reader, struct cs_etm_output *out);
void cs_etm_native__close(struct cs_etm_reader *reader);

void cs_etm_jobs__stop(struct cs_etm_decoders *decoders);
/* Have @reader stop where the jobs for @pieces start, if it may have any. */
void cs_etm_jobs__open(struct cs_etm_reader *reader, struct cs_etm_piece *pieces);
/* The next batches of @reader, if a job has written them */
struct cs_etm_batch *cs_etm_jobs__take(struct cs_etm_reader *reader);
void cs_etm_jobs__close(struct cs_etm_reader *reader);

#endif /* __PERF_CS_ETM_NATIVE_H */
