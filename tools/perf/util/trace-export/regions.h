/* SPDX-License-Identifier: GPL-2.0 */
/* From the addresses of a CoreSight source to places. */
#ifndef __PERF_TRACE_EXPORT_REGIONS_H
#define __PERF_TRACE_EXPORT_REGIONS_H

#include "cs-etm/consumer.h"

#define AUXTRACE_NR_REGIONS	16

/* Addresses of one view that lie in a row in one file */
struct auxtrace_region {
	u64 start, size;
	u64 to_place;		/* add this to an address */
	u64 view;
	struct auxtrace_binary *binary;
	struct map *map;	/* a reference, or NULL */
};

/* Those that one source was last in */
struct auxtrace_regions {
	struct auxtrace_profile *profile;
	const struct cs_etm_consumer *consumer;
	struct auxtrace_region all[AUXTRACE_NR_REGIONS];
	unsigned int oldest;
};

struct auxtrace_region *auxtrace_regions__add(struct auxtrace_regions *regions,
					      struct code_view view, u64 addr);
void auxtrace_regions__exit(struct auxtrace_regions *regions);

/* It holds until the next call. NULL for want of memory. */
static inline struct auxtrace_region *auxtrace_regions__at(struct auxtrace_regions *regions,
							   u64 addr)
{
	const struct cs_etm_position *pos = regions->consumer->pos;
	struct code_view view = trace_code__view(pos->code, &pos->task, addr);

	for (int i = 0; i < AUXTRACE_NR_REGIONS; i++) {
		struct auxtrace_region *region = &regions->all[i];

		if (addr - region->start < region->size && region->view == code_view__key(view))
			return region;
	}
	return auxtrace_regions__add(regions, view, addr);
}

/* Returns 0 for want of memory. */
u64 auxtrace_site__place(struct auxtrace_profile *profile, struct cs_etm_site site);

#endif /* __PERF_TRACE_EXPORT_REGIONS_H */
