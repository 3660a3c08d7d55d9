/* SPDX-License-Identifier: GPL-2.0 */
/* Decode with OpenCSD. It has unlocked globals, so this is for the main thread alone. */
#ifndef __PERF_CS_ETM_OCSD_H
#define __PERF_CS_ETM_OCSD_H

#include "cs-etm-context.h"

struct cs_etm_ocsd;

#ifdef HAVE_CSTRACE_SUPPORT

/*
 * Decode @stream from the first sync point after @pos. With @from_aarch32,
 * nothing before the first AArch32 context is written. Returns NULL if OpenCSD
 * refuses the unit.
 */
struct cs_etm_ocsd *cs_etm_ocsd__new(const struct cs_etm_setup *setup,
				     const struct cs_etm_stream *stream, size_t pos,
				     bool from_aarch32);
void cs_etm_ocsd__delete(struct cs_etm_ocsd *ocsd);

/* Write about a batch. Returns false once the stream has ended. */
bool cs_etm_ocsd__run(struct cs_etm_ocsd *ocsd, struct cs_etm_output *out);

#else

static inline struct cs_etm_ocsd *
cs_etm_ocsd__new(const struct cs_etm_setup *setup __maybe_unused,
		 const struct cs_etm_stream *stream __maybe_unused, size_t pos __maybe_unused,
		 bool from_aarch32 __maybe_unused)
{
	return NULL;
}

static inline void cs_etm_ocsd__delete(struct cs_etm_ocsd *ocsd __maybe_unused)
{
}

static inline bool cs_etm_ocsd__run(struct cs_etm_ocsd *ocsd __maybe_unused,
				    struct cs_etm_output *out __maybe_unused)
{
	return false;
}

#endif /* HAVE_CSTRACE_SUPPORT */
#endif /* __PERF_CS_ETM_OCSD_H */
