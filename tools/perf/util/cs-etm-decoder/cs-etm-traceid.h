/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which CPU a trace ID stands for.
 *
 * An ID is unique only within its sink. The kernel says which it gave out in
 * PERF_RECORD_AUX_OUTPUT_HW_ID; a recording without such records has the IDs
 * in its metadata, and they then serve every sink.
 *
 * Those of header version 2 are only the IDs that the kernel prefers. It writes
 * each record once, so a later file of --switch-output may lack any of them.
 */
#ifndef __PERF_CS_ETM_TRACEID_H
#define __PERF_CS_ETM_TRACEID_H

#include "cs-etm-metadata.h"

#define CS_ETM_NR_TRACE_IDS	128
/* The sink of IDs that came with none: they are the same on all sinks. */
#define CS_ETM_ANY_SINK		(1ULL << 32)

struct cs_etm_sink;

struct cs_etm_trace_ids {
	const struct cs_etm_metadata *md;
	struct cs_etm_sink *sinks;
	struct cs_etm_sink **sink_of_cpu;
	u8 *id_of_cpu;
	unsigned int nr_sinks;
	bool from_kernel;
	bool as_preferred;	/* nothing says that a CPU has another ID than the preferred one */
	char error[CS_ETM_MESSAGE_SIZE];	/* why a call failed */
};

int cs_etm_trace_ids__init(struct cs_etm_trace_ids *ids, const struct cs_etm_metadata *md);
void cs_etm_trace_ids__exit(struct cs_etm_trace_ids *ids);

/*
 * Map an ID to a CPU's metadata. A clash or an invalid ID is remembered, and
 * is an error only in cs_etm__unit_of_trace_id(): raw trace needs no ID, and
 * the IDs in the metadata of a large machine repeat.
 */
int cs_etm__map_trace_id(struct cs_etm_trace_ids *ids, u64 sink_id, u8 trace_id,
			 const struct cs_etm_unit *unit);

/* Map the IDs that the metadata has. */
int cs_etm__map_trace_ids_metadata(struct cs_etm_trace_ids *ids);

/* Map what a hardware ID record of @cpu says. The first drops the metadata's IDs. */
int cs_etm__map_trace_id_hw(struct cs_etm_trace_ids *ids, int cpu, u64 hw_id);

/*
 * Find who wrote @trace_id into frames that were collected on @cpu (-1 if that
 * is not known). Returns -ENOENT if nobody has the ID, or -EINVAL with
 * @ids->error set if that cannot be told.
 */
int cs_etm__unit_of_trace_id(struct cs_etm_trace_ids *ids, int cpu, u8 trace_id,
			     const struct cs_etm_unit **unit);

/* Which sink @cpu writes to: from 1 to @ids->nr_sinks, or 0 if that is not known. */
unsigned int cs_etm__sink_number(const struct cs_etm_trace_ids *ids, int cpu);

/* Frames collected on @cpu need it to have a valid ID; -EINVAL if it has none. */
int cs_etm__check_trace_id(struct cs_etm_trace_ids *ids, int cpu);

#endif /* __PERF_CS_ETM_TRACEID_H */
