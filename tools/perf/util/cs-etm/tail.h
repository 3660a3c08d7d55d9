/* SPDX-License-Identifier: GPL-2.0 */
/* For perf script --last: leave out the trace before the last samples of each thread. */
#ifndef __PERF_CS_ETM_TAIL_H
#define __PERF_CS_ETM_TAIL_H

#include "cs-etm/options.h"
#include "cs-etm/split.h"

/* @first starts the list of all of a source's streams. None has been planned yet. */
int cs_etm_tail__trim(struct cs_etm_queued *first, const struct cs_etm_options *opts,
		      struct cs_etm_decoders *decoders);

#endif /* __PERF_CS_ETM_TAIL_H */
