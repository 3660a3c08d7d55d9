/* SPDX-License-Identifier: GPL-2.0 */
/* The log that --itrace=d asks for. */
#ifndef __PERF_CS_ETM_LOG_H
#define __PERF_CS_ETM_LOG_H

#include "cs-etm/consumer.h"

struct itrace_synth_opts;
struct machine;
union perf_event;

/* These two print their errors. */
int cs_etm_log__open(const struct itrace_synth_opts *itrace);
int cs_etm_log__flush(void);
void cs_etm_log__close(void);

/* The consumer that logs a source, or NULL for want of memory */
struct cs_etm_consumer *cs_etm_log__start(void);
void cs_etm_log__event(union perf_event *event, struct machine *machine);

#endif /* __PERF_CS_ETM_LOG_H */
