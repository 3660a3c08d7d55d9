/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The options of a cs_etm event, by their names in the PMU's format folder.
 * Their bits are not the same in every kernel.
 */
#ifndef __PERF_CS_ETM_FORMAT_H
#define __PERF_CS_ETM_FORMAT_H

#include <linux/types.h>
#include <stdbool.h>

struct evlist;
struct evsel;

/* The first cs_etm event, or NULL */
struct evsel *cs_etm_find_event(struct evlist *evlist);

bool cs_etm_has_option(struct evsel *evsel, const char *name);

/* An option that the kernel lacks reads as 0. */
u64 cs_etm_get_option(struct evsel *evsel, const char *name);

/* Says why, and returns -EINVAL, if the kernel lacks the option or @value does not fit. */
int cs_etm_put_option(struct evsel *evsel, const char *name, u64 value);

#endif /* __PERF_CS_ETM_FORMAT_H */
