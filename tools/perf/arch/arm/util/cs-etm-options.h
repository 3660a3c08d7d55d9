/* SPDX-License-Identifier: GPL-2.0 */
/* The trace options of a cs_etm event, and the register values that they lead to. */
#ifndef __PERF_CS_ETM_OPTIONS_H
#define __PERF_CS_ETM_OPTIONS_H

#include <linux/types.h>

struct evsel;
struct record_opts;

/*
 * Turn on what decoding needs, unless the user has turned it off, and check
 * that the trace unit of each traced CPU has what is on.
 */
int cs_etm_set_options(struct evsel *evsel, const struct record_opts *opts);

/* What the driver puts in the configuration register of ETMv3, and of ETMv4 and ETE */
u64 cs_etm_etmcr(struct evsel *evsel);
u64 cs_etm_trcconfigr(struct evsel *evsel);

#endif /* __PERF_CS_ETM_OPTIONS_H */
