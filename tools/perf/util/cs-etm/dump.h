/* SPDX-License-Identifier: GPL-2.0 */
/* What perf report -D shows of a CoreSight recording. */
#ifndef __PERF_CS_ETM_DUMP_H
#define __PERF_CS_ETM_DUMP_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

struct cs_etm_metadata;
struct cs_etm_slicer;
struct perf_record_auxtrace;
struct perf_sample;
struct perf_session;
union perf_event;

struct cs_etm_dump {
	struct cs_etm_slicer *slicer;
	bool sliced;
	size_t nr_listed;
};

/* @words are those that @md was parsed from, with success or not. */
void cs_etm_dump__metadata(const struct cs_etm_metadata *md, const u64 *words, size_t nr_words);

/*
 * Packets are listed with the buffer that holds them if the file can be read
 * ahead, and otherwise at the end.
 */
int cs_etm_dump__start(struct cs_etm_dump *dump, struct perf_session *session,
		       struct cs_etm_slicer *slicer);
int cs_etm_dump__add_event(struct cs_etm_dump *dump, const union perf_event *event,
			   const struct perf_sample *sample);
int cs_etm_dump__add_buffer(struct cs_etm_dump *dump, const struct perf_record_auxtrace *event,
			    u64 offset);
int cs_etm_dump__finish(struct cs_etm_dump *dump);

#endif /* __PERF_CS_ETM_DUMP_H */
