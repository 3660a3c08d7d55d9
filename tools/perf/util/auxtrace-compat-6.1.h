/* SPDX-License-Identifier: GPL-2.0 */
/* What Linux 6.1 lacks besides that in auxtrace-compat.h */
#ifndef __PERF_AUXTRACE_COMPAT_6_1_H
#define __PERF_AUXTRACE_COMPAT_6_1_H

#include <string.h>

#include "util/auxtrace-compat.h"
#include "util/auxtrace-core.h"
#include "util/symbol.h"
#include "util/thread.h"
#include "util/tool.h"

/* These have the form of the current ones, and another meaning. See auxtrace-core.h. */
#pragma GCC poison map__map_ip maps__find

#define RC_CHK_ACCESS(object)	(object)

static inline pid_t thread__pid(const struct thread *thread)
{
	return thread->pid_;
}

static inline struct maps *thread__maps(const struct thread *thread)
{
	return thread->maps;
}

static inline struct machine *maps__machine(const struct maps *maps)
{
	return maps->machine;
}

static inline u32 map__prot(const struct map *map)
{
	return map->prot;
}

static inline struct dso *map__dso(const struct map *map)
{
	return map->dso;
}

static inline u64 map__start(const struct map *map)
{
	return map->start;
}

static inline u64 map__end(const struct map *map)
{
	return map->end;
}

static inline u64 map__pgoff(const struct map *map)
{
	return map->pgoff;
}

static inline const char *dso__long_name(const struct dso *dso)
{
	return dso->long_name;
}

static inline const char *dso__short_name(const struct dso *dso)
{
	return dso->short_name;
}

static inline const char *dso__symsrc_filename(const struct dso *dso)
{
	return dso->symsrc_filename;
}

static inline const struct build_id *dso__bid(const struct dso *dso)
{
	return &dso->bid;
}

static inline bool dso__has_build_id(const struct dso *dso)
{
	return dso->has_build_id;
}

static inline enum dso_binary_type dso__binary_type(const struct dso *dso)
{
	return dso->binary_type;
}

static inline enum dso_space_type dso__kernel(const struct dso *dso)
{
	return dso->kernel;
}

static inline void dso__set_kernel(struct dso *dso, enum dso_space_type kernel)
{
	dso->kernel = kernel;
}

static inline void dso__set_binary_type(struct dso *dso, enum dso_binary_type type)
{
	dso->binary_type = type;
}

static inline void dso__set_adjust_symbols(struct dso *dso, bool adjust)
{
	dso->adjust_symbols = adjust;
}

static inline void map__set_end(struct map *map, u64 end)
{
	map->end = end;
}

static inline void map__set_pgoff(struct map *map, u64 pgoff)
{
	map->pgoff = pgoff;
}

static inline void perf_sample__init(struct perf_sample *sample, bool all __maybe_unused)
{
	memset(sample, 0, sizeof(*sample));
}

static inline void addr_location__init(struct addr_location *al)
{
	memset(al, 0, sizeof(*al));
}

/* Samples and locations hold no references. */
static inline void perf_sample__exit(struct perf_sample *sample __maybe_unused)
{
}

static inline void addr_location__exit(struct addr_location *al __maybe_unused)
{
}

/* The session fills in the callbacks. */
static inline void perf_tool__init(struct perf_tool *tool, bool ordered_events)
{
	tool->ordered_events = ordered_events;
}

static inline int perf_session__deliver_synth_attr_event(struct perf_session *session,
							 const struct perf_event_attr *attr, u64 id)
{
	union perf_event event = { .attr.header.type = PERF_RECORD_HEADER_ATTR };

	event.attr.header.size = sizeof(event.attr) + sizeof(id);
	event.attr.attr = *attr;
	memcpy((void *)&event + sizeof(event.attr), &id, sizeof(id));
	return perf_session__deliver_synth_event(session, &event, NULL);
}

#define maps__for_each_map maps__visit
static inline int maps__visit(struct maps *maps, int (*fn)(struct map *map, void *data), void *data)
{
	struct map *map;
	int err = 0;

	maps__for_each_entry(maps, map)
		err = err ?: fn(map, data);
	return err;
}

#endif /* __PERF_AUXTRACE_COMPAT_6_1_H */
