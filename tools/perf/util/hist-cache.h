/* SPDX-License-Identifier: GPL-2.0 */
/* Find the histogram entry of a sample that has been seen before, without resolving it. */
#ifndef __PERF_HIST_CACHE_H
#define __PERF_HIST_CACHE_H

#include <linux/perf_event.h>
#include <stdbool.h>

#include "hist.h"
#include "sample-cache.h"
#include "symbol.h"

struct cached_entry {
	struct hist_repeats repeats;	/* that @he has not got yet */
	struct hist_entry *he;
	struct addr_location al;	/* without its thread and map */
};

struct hist_cache {
	struct sample_cache entries;
	bool by_cpu;		/* samples of different CPUs are not equal; the caller may set it */
	bool by_thread, by_time, by_addr, by_weights;
	union perf_mem_data_src by_source;	/* the bits that are compared */
	bool started, usable;
	bool missed;		/* the current sample is to be added */
};

/*
 * If an equal sample was seen, count this one with it and return what it resolved to.
 * @parallelism is that of the machine. Every sample that goes on to the histograms must
 * pass through here.
 */
struct cached_entry *hist_cache__find(struct hist_cache *cache, struct machine *machine,
				      struct evsel *evsel, struct perf_sample *sample,
				      int parallelism);
/* The last sample has gone to @he. */
void hist_cache__add(struct hist_cache *cache, struct hist_entry *he, struct addr_location *al);
/* The histograms are complete only after this. */
void hist_cache__exit(struct hist_cache *cache);

#endif /* __PERF_HIST_CACHE_H */
