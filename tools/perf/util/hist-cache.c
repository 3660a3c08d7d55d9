// SPDX-License-Identifier: GPL-2.0
/* Decide which samples are equal under the sort keys in use, and keep their entries. */
#include <string.h>

#include "debug.h"
#include "hist.h"
#include "hist-cache.h"
#include "machine.h"
#include "map.h"
#include "sample.h"
#include "sort.h"

static void release(void *value)
{
	struct cached_entry *entry = value;

	map__put(entry->al.map);
}

/* Does the thread and the address of a sample, or else its cache key, settle this sort key? */
static bool covers(struct hist_cache *cache, struct perf_hpp_fmt *fmt)
{
	/* Columns such as the overhead take no part in finding an entry. */
	if (!perf_hpp__is_sort_entry(fmt))
		return !perf_hpp__is_dynamic_entry(fmt);

	if (!strcmp(fmt->name, "CPU"))
		return cache->by_cpu = true;
	if (!strcmp(fmt->name, "Time"))
		return cache->by_time = true;
	return perf_hpp__is_comm_entry(fmt) || perf_hpp__is_thread_entry(fmt) ||
	       perf_hpp__is_dso_entry(fmt) || perf_hpp__is_sym_entry(fmt) ||
	       perf_hpp__is_srcline_entry(fmt) || perf_hpp__is_srcfile_entry(fmt);
}

static bool start(struct hist_cache *cache)
{
	struct perf_hpp_fmt *fmt;

	if (sort__mode != SORT_MODE__NORMAL || symbol_conf.res_sample ||
	    symbol_conf.show_branchflag_count || dump_trace)
		return false;

	perf_hpp_list__for_each_sort_list(&perf_hpp_list, fmt) {
		if (!covers(cache, fmt))
			return false;
	}
	return !sample_cache__init(&cache->entries, release);
}

struct cached_entry *hist_cache__find(struct hist_cache *cache, struct machine *machine,
				      struct evsel *evsel, struct perf_sample *sample,
				      int parallelism)
{
	struct hists *hists = evsel__hists(evsel);
	struct cached_entry *entry;

	if (!cache->started)
		cache->usable = start(cache);
	cache->started = true;
	cache->missed = false;

	/*
	 * With --children, a sample that has no callchain is added to the callers of the
	 * last one.
	 */
	if (sample->callchain && symbol_conf.cumulate_callchain)
		cache->usable = false;
	if (!cache->usable || sample->callchain || sample->branch_stack ||
	    !machine__is_host(machine) || sample_cache__rests(&cache->entries))
		return NULL;

	entry = sample_cache__find(&cache->entries, machine, &(struct sample_key) {
		.evsel = evsel,
		.ip = sample->ip,
		.time_slice = cache->by_time ? sample->time / (symbol_conf.time_quantum ?: 1) : 0,
		.period = sample->period,
		.pid = sample->pid,
		.tid = sample->tid,
		.cpu = cache->by_cpu ? sample->cpu : 0,
		.parallelism = parallelism,
		/*
		 * By symbol but not by dso, addresses without a symbol have no consistent
		 * order. Any new entry can then change which one a search ends at.
		 */
		.nr_entries = hists__has(hists, sym) && !hists__has(hists, dso) ?
			      hists->nr_entries : 0,
		.cpumode = sample->cpumode,
	});
	cache->missed = !entry;
	return entry;
}

void hist_cache__add(struct hist_cache *cache, struct hist_entry *he, struct addr_location *al)
{
	struct cached_entry *entry;

	if (!cache->missed)
		return;
	cache->missed = false;

	entry = sample_cache__add(&cache->entries, sizeof(*entry));
	*entry = (struct cached_entry) { he, *al };
	entry->al.thread = NULL;
	entry->al.map = map__get(al->map);
}

void hist_cache__exit(struct hist_cache *cache)
{
	sample_cache__exit(&cache->entries);
	memset(cache, 0, sizeof(*cache));
}
