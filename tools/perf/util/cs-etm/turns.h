/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which threads took turns on each CPU, by the side-band events.
 *
 * This is for trace without context IDs. The driver leaves those off whenever
 * it starts a unit while a task of a PID namespace is current, and the metadata
 * does not show that.
 */
#ifndef __PERF_CS_ETM_TURNS_H
#define __PERF_CS_ETM_TURNS_H

#include <linux/types.h>
#include <stdbool.h>

struct aux_index;
struct cs_etm_queued;
struct evlist;
struct intlist;
struct perf_sample;
union perf_event;

struct cs_etm_turns {
	struct evlist *evlist;
	struct cs_etm_cpu_turns *cpus;
	unsigned int nr_cpus;
	struct intlist *running;	/* the CPU of each thread that is on one */
	bool undated;
};

int cs_etm_turns__init(struct cs_etm_turns *turns, struct evlist *evlist, unsigned int nr_cpus);
void cs_etm_turns__exit(struct cs_etm_turns *turns);

/* Take note of side-band event number @nr. */
int cs_etm_turns__add_event(struct cs_etm_turns *turns, const union perf_event *event,
			    const struct perf_sample *sample, u32 nr);

/*
 * Give the streams from @first to @end, which are all those of one slice, their
 * turns. Slices must come in order. With @synced, time will tell the turns apart.
 */
void cs_etm_turns__assign(struct cs_etm_turns *turns, const struct aux_index *index,
			  struct cs_etm_queued *first, struct cs_etm_queued *end, bool synced);

#endif /* __PERF_CS_ETM_TURNS_H */
