/* SPDX-License-Identifier: GPL-2.0 */
/* The sinks and the system configurations that a cs_etm event can name. */
#ifndef __PERF_CS_ETM_CHOICES_H
#define __PERF_CS_ETM_CHOICES_H

#include <linux/types.h>

struct perf_pmu;
struct strlist;

/* An event takes at most one of each kind. The kernel knows it by a hash of its name. */
struct cs_etm_kind {
	const char *noun;
	const char *option;	/* the format attribute that takes the hash */
	const char *folder;	/* of the PMU, with a file for each name */
	const char *prefix;	/* what such a file has before the hash */
};

enum { CS_ETM_SINK, CS_ETM_CONFIG, CS_ETM_NR_KINDS };

extern const struct cs_etm_kind cs_etm_kinds[CS_ETM_NR_KINDS];

/* Sorted, and never NULL unless memory has run out. For strlist__delete(). */
struct strlist *cs_etm_kind__names(const struct cs_etm_kind *kind);

/* The hash of @name, or 0 if there is no such name */
u32 cs_etm_kind__id(const struct cs_etm_kind *kind, struct perf_pmu *pmu, const char *name);

/* The name that has @id, to be freed; or NULL */
char *cs_etm_kind__name(const struct cs_etm_kind *kind, struct perf_pmu *pmu, u64 id);

/* The text of the error for an event that asks for two of a kind, to be freed */
char *cs_etm_kind__clash(const struct cs_etm_kind *kind, struct perf_pmu *pmu, u64 id1, u64 id2);

/* A line for each kind, with the names that exist, to be freed */
char *cs_etm_choices(void);
void cs_etm_print_choices(void);

#endif /* __PERF_CS_ETM_CHOICES_H */
