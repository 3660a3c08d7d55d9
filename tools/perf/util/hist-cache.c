// SPDX-License-Identifier: GPL-2.0
/* Decide which samples are equal under the sort keys in use, and keep their entries. */
#include <linux/kernel.h>
#include <string.h>

#include "debug.h"
#include "hist.h"
#include "hist-cache.h"
#include "machine.h"
#include "sample.h"
#include "sort.h"

/* The sort keys of memory mode that look only at the data source, with what they compare */
static const struct {
	const char *name;
	union perf_mem_data_src bits;
} source_keys[] = {
	{ "Memory access", { .mem_lvl = 0x3fff } },
	{ "TLB access", { .mem_dtlb = 0x7f } },
	{ "Snoop", { .mem_snoop = 0x1f } },
	{ "Locked", { .mem_lock = 0x3 } },
	{ "Blocked", { .mem_blk = 0x7 } },
};

static const char * const weight_keys[] = {
	"Local Weight", "Local INSTR Latency", "Local Translation Latency", "Local Retire Latency",
};

static void release(void *value)
{
	struct cached_entry *entry = value;

	if (entry->repeats.nr)
		hist_entry__add_repeats(entry->he, &entry->al, &entry->repeats);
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
	if (perf_hpp__is_thread_entry(fmt))
		return cache->by_thread = true;
	if (!strcmp(fmt->name, "Data Symbol") || !strcmp(fmt->name, "Data Object"))
		return cache->by_addr = true;
	for (size_t i = 0; i < ARRAY_SIZE(weight_keys); i++) {
		if (!strcmp(fmt->name, weight_keys[i]))
			return cache->by_weights = true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(source_keys); i++) {
		if (!strcmp(fmt->name, source_keys[i].name))
			return cache->by_source.val |= source_keys[i].bits.val;
	}
	return perf_hpp__is_comm_entry(fmt) || perf_hpp__is_dso_entry(fmt) ||
	       perf_hpp__is_sym_entry(fmt) || perf_hpp__is_srcline_entry(fmt) ||
	       perf_hpp__is_srcfile_entry(fmt);
}

static bool start(struct hist_cache *cache)
{
	struct perf_hpp_fmt *fmt;

	if ((sort__mode != SORT_MODE__NORMAL && sort__mode != SORT_MODE__MEMORY) ||
	    symbol_conf.res_sample || symbol_conf.show_branchflag_count || dump_trace)
		return false;

	perf_hpp_list__for_each_sort_list(&perf_hpp_list, fmt) {
		if (!covers(cache, fmt))
			return false;
	}
	return !sample_cache__init(&cache->entries, release);
}

/* All three in one word. The first must fit in 32 bits, and the others have 16. */
static u64 weights_of(const struct perf_sample *sample)
{
	struct hist_repeats one = {};

	hist_repeats__add(&one, sample);
	return one.weight1 << 32 | one.weight2 << 16 | one.weight3;
}

struct cached_entry *hist_cache__find(struct hist_cache *cache, struct machine *machine,
				      struct evsel *evsel, struct perf_sample *sample,
				      int parallelism)
{
	const struct sample_owner *owner;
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
	if (!cache->usable || sample->callchain || sample->branch_stack || sample->weight >> 32 ||
	    !machine__is_host(machine) || sample_cache__rests(&cache->entries))
		return NULL;

	owner = sample_cache__owner(&cache->entries, machine, sample);
	if (!owner)
		return NULL;
	entry = sample_cache__find(&cache->entries, machine, &(struct sample_key) {
		.evsel = evsel,
		.maps = owner->maps,
		.ip = sample->ip,
		.addr = cache->by_addr ? sample->addr : 0,
		.data_src = sample->data_src & cache->by_source.val,
		.weights = cache->by_weights ? weights_of(sample) : 0,
		.period = sample->period,
		.who = cache->by_thread ? sample->tid : (uintptr_t)owner->comm,
		.time_slice = cache->by_time ? sample->time / (symbol_conf.time_quantum ?: 1) : 0,
		.cpu = cache->by_cpu ? sample->cpu : 0,
		.parallelism = parallelism,
		.cpumode = sample->cpumode,
	});
	cache->missed = !entry;
	if (entry)
		hist_repeats__add(&entry->repeats, sample);
	return entry;
}

void hist_cache__add(struct hist_cache *cache, struct hist_entry *he, struct addr_location *al)
{
	struct cached_entry *entry;

	if (!cache->missed)
		return;
	cache->missed = false;

	entry = sample_cache__add(&cache->entries, sizeof(*entry));
	*entry = (struct cached_entry) { .he = he, .al = *al };
	entry->al.thread = NULL;
	entry->al.map = NULL;
}

void hist_cache__exit(struct hist_cache *cache)
{
	sample_cache__exit(&cache->entries);
	memset(cache, 0, sizeof(*cache));
}
