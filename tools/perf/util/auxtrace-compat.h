/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The interfaces of a current perf, on top of this one's. The Build files
 * force this header into the trace code that is shared with newer kernels.
 */
#ifndef __PERF_AUXTRACE_COMPAT_H
#define __PERF_AUXTRACE_COMPAT_H

#include <limits.h>
#include <string.h>

#include "util/auxtrace.h"
#include "util/dso.h"
#include "util/event.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/maps.h"
#include "util/session.h"
#include "util/symbol.h"
#include "util/synthetic-events.h"
#include "util/thread.h"
#include "util/tool.h"

/* What 6.12 has already */
#ifndef AUXTRACE_COMPAT_6_12

/* Accessors */
#define RC_CHK_ACCESS(object)		(object)
#define thread__pid(thread)		((thread)->pid_)
#define map__dso(map)			((map)->dso)
#define map__start(map)			((map)->start)
#define map__end(map)			((map)->end)
#define map__pgoff(map)			((map)->pgoff)
#define dso__long_name(dso)		((dso)->long_name)
#define dso__short_name(dso)		((dso)->short_name)
#define dso__bid(dso)			(&(dso)->bid)
#define dso__has_build_id(dso)		((dso)->has_build_id)
#define dso__binary_type(dso)		((dso)->binary_type)
#define dso__kernel(dso)		((dso)->kernel)
#define dso__symsrc_filename(dso)	((dso)->symsrc_filename)

/* Here, map__map_ip() is one of the ways to convert, and not the choice among them. */
#define map__map_ip(map, ip)		((map)->map_ip(map, ip))

/* Samples and locations hold no references. */
#define perf_sample__init(sample, all)	memset(sample, 0, sizeof(struct perf_sample))
#define perf_sample__exit(sample)	((void)(sample))
#define addr_location__init(al)		memset(al, 0, sizeof(struct addr_location))
#define addr_location__exit(al)		((void)(al))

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

#define maps__find(maps, addr)		map__get(maps__find(maps, addr))

/* The session fills in the other callbacks. */
#define perf_tool__init(tool, ordered)	((tool)->ordered_events = (ordered))

#endif

/* The session leaves the CPU of an event as it is. */
#define AUXTRACE_MAX_CPUS		INT_MAX

#define perf_session__env(session)	(&(session)->header.env)
#define aux_action			__reserved_3
#define evlist__stats(evlist)		(&(evlist)->stats)

/* The outcome of a branch. These reach tools and scripts, but are not printed. */
#define PERF_IP_FLAG_BRANCH_MISS	(1U << 15)
#define PERF_IP_FLAG_NOT_TAKEN		(1U << 16)

#define dso__data_get_fd(dso, machine, fd) ((*(fd) = dso__data_get_fd(dso, machine)) >= 0)

/* These take no branch_sample_type. Upstream's own callers, which give none, still work. */
#define __second(first, second, ...)	second
#define perf_event__sample_event_size(sample, type, format, ...) \
	perf_event__sample_event_size(sample, type, format)
#define perf_event__synthesize_sample(event, type, format, ...) \
	perf_event__synthesize_sample(event, type, format, __second(__VA_ARGS__, __VA_ARGS__))

static inline u64 auxtrace_synth_id_range_start(struct evsel *evsel)
{
	return evsel->core.id[0] + 1000000000 ?: 1;
}

#ifdef HAVE_DWARF_SUPPORT
#define HAVE_LIBDW_SUPPORT
#endif

#define build_id__snprintf(bid, buf, size)	build_id__sprintf(bid, buf)

/* The mark that ends the features of a pipe is no error. */
static inline int perf_event__process_known_feature(struct perf_session *session,
						    union perf_event *event)
{
	return event->feat.feat_id < HEADER_LAST_FEATURE ?
	       perf_event__process_feature(session, event) : 0;
}

#define perf_event__process_feature	perf_event__process_known_feature

/* The build ID is part of what identifies a dso. */
struct dso_id_with_build_id {
	u32 maj, min;
	u64 ino, ino_generation;
	bool mmap2_valid, mmap2_ino_generation_valid;
	struct build_id build_id;
};

static inline struct map *map__new_with_build_id(struct machine *machine, u64 start, u64 len,
						 u64 pgoff, struct dso_id_with_build_id *id,
						 u32 prot, u32 flags, char *filename,
						 struct thread *thread)
{
	struct dso_id inode = { id->maj, id->min, id->ino, id->ino_generation };

	/* In the event, the two share their bytes, and perf reads them as both. */
	if (id->build_id.size) {
		struct perf_record_mmap2 event = { .build_id_size = id->build_id.size };

		memcpy(event.build_id, id->build_id.data, id->build_id.size);
		inode = (struct dso_id) { event.maj, event.min, event.ino, event.ino_generation };
	}
	return map__new(machine, start, len, pgoff, &inode, prot, flags,
			id->build_id.size ? &id->build_id : NULL, filename, thread);
}

#define dso_id		dso_id_with_build_id
#define dso_id_empty	{}
#define map__new	map__new_with_build_id

#endif /* __PERF_AUXTRACE_COMPAT_H */
