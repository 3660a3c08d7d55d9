/* SPDX-License-Identifier: GPL-2.0 */
/* The log that --itrace=d asks for. */
#ifndef __PERF_CS_ETM_LOG_H
#define __PERF_CS_ETM_LOG_H

#include "cs-etm-decoder/cs-etm-element.h"

struct itrace_synth_opts;
struct machine;
union perf_event;

/* These two print their errors. */
int cs_etm_log__open(const struct itrace_synth_opts *itrace);
int cs_etm_log__flush(void);
void cs_etm_log__close(void);

void cs_etm_log__range(int cpu, const struct cs_etm_range *range, u32 nr_insns);
void cs_etm_log__elem(int cpu, const struct cs_etm_elem *elem);
void cs_etm_log__event(union perf_event *event, struct machine *machine);

#endif /* __PERF_CS_ETM_LOG_H */
