/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a current perf has and this one lacks. Makefile.build forces this header
 * into the trace code. It only adds names: a function that this perf has in
 * another form is called through auxtrace-core.h.
 */
#ifndef __PERF_AUXTRACE_COMPAT_H
#define __PERF_AUXTRACE_COMPAT_H

#include <limits.h>
#include <linux/kernel.h>

#include "util/build-id.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/session.h"

static inline struct perf_env *perf_session__env(struct perf_session *session)
{
	return &session->header.env;
}

static inline struct perf_evlist *evlist__core(struct evlist *evlist)
{
	return &evlist->core;
}

static inline struct events_stats *evlist__stats(struct evlist *evlist)
{
	return &evlist->stats;
}

/* The session leaves the CPU of an event as it is. */
#define AUXTRACE_MAX_CPUS		INT_MAX

/* A member of struct perf_event_attr */
#define aux_action			__reserved_3

/* The outcome of a branch. These reach tools and scripts, but are not printed. */
#define PERF_IP_FLAG_BRANCH_MISS	(1U << 15)
#define PERF_IP_FLAG_NOT_TAKEN		(1U << 16)

#ifdef HAVE_DWARF_SUPPORT
#define HAVE_LIBDW_SUPPORT
#endif

static inline u64 auxtrace_synth_id_range_start(struct evsel *evsel)
{
	return evsel->core.id[0] + 1000000000 ?: 1;
}

static inline int build_id__snprintf(const struct build_id *bid, char *buf, size_t size)
{
	char text[SBUILD_ID_SIZE];

	build_id__sprintf(bid, text);
	return scnprintf(buf, size, "%s", text);
}

#endif /* __PERF_AUXTRACE_COMPAT_H */
