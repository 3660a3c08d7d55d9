/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_CS_ETM_PIDNS_H
#define __PERF_CS_ETM_PIDNS_H

struct evsel;
struct perf_thread_map;

/* If perf or one of @threads is in a PID namespace, have each switch restart the trace unit. */
void cs_etm_restart_at_switches(struct evsel *tracking, struct perf_thread_map *threads);

#endif /* __PERF_CS_ETM_PIDNS_H */
