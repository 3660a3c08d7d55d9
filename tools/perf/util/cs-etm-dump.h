/* SPDX-License-Identifier: GPL-2.0 */
/* What perf report -D shows of a CoreSight recording. */
#ifndef __PERF_CS_ETM_DUMP_H
#define __PERF_CS_ETM_DUMP_H

#include <linux/types.h>
#include <stddef.h>

struct cs_etm_metadata;
struct cs_etm_slice;
struct cs_etm_trace_ids;

/* @words are those that @md was parsed from, with success or not. */
void cs_etm_dump__metadata(const struct cs_etm_metadata *md, const u64 *words, size_t nr_words);

int cs_etm_dump__slice(const struct cs_etm_slice *slice, unsigned int queue,
		       struct cs_etm_trace_ids *ids);

#endif /* __PERF_CS_ETM_DUMP_H */
