/* SPDX-License-Identifier: GPL-2.0 */
/* The sink and the system configuration of a trace session. */
#ifndef __PERF_CS_ETM_SESSION_H
#define __PERF_CS_ETM_SESSION_H

struct evsel;
struct perf_pmu;

/*
 * Turn the event's @name terms into its sinkid and configid, and refuse what
 * the kernel would ignore. With no sink named, the kernel picks one.
 */
int cs_etm_set_session_attr(struct perf_pmu *pmu, struct evsel *evsel);

#endif /* __PERF_CS_ETM_SESSION_H */
