/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The calls from the Arm trace code into perf's core whose form depends on the
 * kernel version. Keeping them here lets that code build on older kernels.
 */
#ifndef __PERF_AUXTRACE_CORE_H
#define __PERF_AUXTRACE_CORE_H

#include <linux/kernel.h>
#include <sys/mman.h>

#include "build-id.h"
#include "dso.h"
#include "event.h"
#include "machine.h"
#include "map.h"
#include "maps.h"
#include "synthetic-events.h"

/* Open the file of @dso. If that succeeds, the caller must call dso__data_put_fd(). */
static inline bool auxtrace_dso__get_fd(struct dso *dso, struct machine *machine, int *fd)
{
	return dso__data_get_fd(dso, machine, fd);
}

/* The caller must put the map. */
static inline struct map *auxtrace_map__find_kernel(struct machine *machine, u64 addr)
{
	return maps__find(machine__kernel_maps(machine), addr);
}

/* Where @addr is in the dso of @map */
static inline u64 auxtrace_map__offset(const struct map *map, u64 addr)
{
	return map__map_ip(map, addr);
}

/* A map for an MMAP or MMAP2 event, with the dso that perf will find for the event itself */
static inline struct map *auxtrace_map__new(struct machine *machine, struct thread *thread,
					    union perf_event *event)
{
	struct perf_record_mmap2 *mmap2 = &event->mmap2;
	struct perf_record_mmap *mmap = &event->mmap;
	struct dso_id id = {};
	struct build_id *bid = &id.build_id;

	if (event->header.type == PERF_RECORD_MMAP)
		return map__new(machine, mmap->start, mmap->len, mmap->pgoff, &id, PROT_EXEC, 0,
				mmap->filename, thread);

	if (event->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		build_id__init(bid, mmap2->build_id,
			       min_t(size_t, mmap2->build_id_size, sizeof(mmap2->build_id)));
	} else {
		id.mmap2_valid = id.mmap2_ino_generation_valid = true;
		id.maj = mmap2->maj;
		id.min = mmap2->min;
		id.ino = mmap2->ino;
		id.ino_generation = mmap2->ino_generation;
	}
	return map__new(machine, mmap2->start, mmap2->len, mmap2->pgoff, &id, mmap2->prot,
			mmap2->flags, mmap2->filename, thread);
}

/* Write @sample into @event, and set the size in its header. */
static inline int auxtrace_sample__write(union perf_event *event, const struct perf_sample *sample,
					 u64 type, u64 branch_type)
{
	event->header.size = perf_event__sample_event_size(sample, type, 0, branch_type);
	return perf_event__synthesize_sample(event, type, 0, branch_type, sample);
}

#endif /* __PERF_AUXTRACE_CORE_H */
