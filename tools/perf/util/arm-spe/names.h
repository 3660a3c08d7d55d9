/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_ARM_SPE_NAMES_H
#define __PERF_ARM_SPE_NAMES_H

#include <stdbool.h>

struct evsel;
struct perf_session;

/* Check the names of the events that follow @last_recorded, and with @inject send them. */
int arm_spe_names__finish(struct perf_session *session, struct evsel *last_recorded, bool inject);

#endif /* __PERF_ARM_SPE_NAMES_H */
