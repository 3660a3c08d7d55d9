/* SPDX-License-Identifier: GPL-2.0 */
/* What configfs, if it is mounted, tells of a CoreSight system configuration. */
#ifndef __PERF_CS_ETM_PRESETS_H
#define __PERF_CS_ETM_PRESETS_H

/* Each returns one line of text, to be freed, or NULL. Presets count from 1. */
char *cs_etm_config__description(const char *config);
char *cs_etm_config__preset(const char *config, int preset);

/* -1 if that cannot be known */
int cs_etm_config__nr_presets(const char *config);

#endif /* __PERF_CS_ETM_PRESETS_H */
