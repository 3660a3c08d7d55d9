/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The interfaces of a current perf, on top of this one's. The Build files
 * force this header into the trace code that is shared with newer kernels.
 */
#ifndef __PERF_AUXTRACE_COMPAT_H
#define __PERF_AUXTRACE_COMPAT_H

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

/* Accessors */
#define thread__pid(thread)		((thread)->pid_)
#define thread__tid(thread)		((thread)->tid)
#define thread__maps(thread)		((thread)->maps)
#define map__dso(map)			((map)->dso)
#define map__start(map)			((map)->start)
#define map__end(map)			((map)->end)
#define map__pgoff(map)			((map)->pgoff)
#define dso__long_name(dso)		((dso)->long_name)
#define dso__short_name(dso)		((dso)->short_name)
#define dso__bid(dso)			(&(dso)->bid)
#define evlist__stats(evlist)		(&(evlist)->stats)
#define perf_session__env(session)	(&(session)->header.env)

/* Here, map__map_ip() is one of the ways to convert, and not the choice among them. */
#define map__map_ip(map, ip)		((map)->map_ip(map, ip))

/* Samples and locations hold no references. */
#define perf_sample__init(sample, all)	memset(sample, 0, sizeof(struct perf_sample))
#define perf_sample__exit(sample)	((void)(sample))
#define addr_location__init(al)		memset(al, 0, sizeof(struct addr_location))
#define addr_location__exit(al)		((void)(al))

#endif /* __PERF_AUXTRACE_COMPAT_H */
