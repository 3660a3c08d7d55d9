/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Find the bytes of each AUX record.
 *
 * The kernel says in PERF_RECORD_AUX which part of a ring it has filled, and
 * perf record saves parts of the ring in PERF_RECORD_AUXTRACE. The two need not
 * line up, and either may be missing.
 */
#ifndef __PERF_CS_ETM_INDEX_H
#define __PERF_CS_ETM_INDEX_H

#include <linux/types.h>
#include <stdbool.h>
#include <sys/types.h>

struct auxtrace_spool;
struct cs_etm_trace_ids;
struct perf_record_auxtrace;
struct perf_sample;
union perf_event;

/* Trace that was written in one go */
struct cs_etm_slice {
	const u8 *data;
	u64 size;
	u64 missing;		/* if this is set, it stands for so many bytes that are not there */
	u64 offset;		/* in its ring */
	u64 buffer;		/* where in the spool the buffer is that it starts in */
	u64 flags;		/* PERF_AUX_FLAG_* */
	u32 first_event, last_event;
	u32 emptied;		/* the ring's last record before it that took trace from the sink */
	u32 handovers;		/* the index's count at its record */
	int ring;		/* its CPU or, if the recording is per thread, its thread */
	int cpu;		/* -1 if not known */
	pid_t tid;		/* -1 if not known */
	bool headless;		/* a snapshot has overwritten its start */
	bool repeated;		/* the driver gave it old bytes in place of its own */
	bool copied;
};

struct cs_etm_index {
	struct auxtrace_spool *spool;
	struct cs_etm_trace_ids *ids;
	struct cs_etm_index_buffer *buffers;
	struct cs_etm_index_record *records;
	struct cs_etm_index_switch *switches;
	size_t nr_buffers, nr_records, nr_switches;
	size_t buffers_size, records_size, switches_size;
	bool per_thread, cpu_wide;
	int started_last;	/* the CPU that started to trace last */
	u32 handovers;		/* how often that has changed */

	/* By their last events, once built */
	struct cs_etm_slice *slices;
	size_t nr_slices, slices_size;
};

void cs_etm_index__init(struct cs_etm_index *index, struct auxtrace_spool *spool,
			struct cs_etm_trace_ids *ids);
/* It is then empty, and can be used again. */
void cs_etm_index__exit(struct cs_etm_index *index);

/* The event's data is at @offset in the spool. */
int cs_etm_index__add_buffer(struct cs_etm_index *index, const struct perf_record_auxtrace *event,
			     u64 offset);
/* Take note of side-band event number @nr. */
int cs_etm_index__add_event(struct cs_etm_index *index, const union perf_event *event,
			    const struct perf_sample *sample, u32 nr);

/* All buffers and events have come. */
int cs_etm_index__build(struct cs_etm_index *index, u32 nr_events);

/* An event before which @cpu wrote none of @slice */
u32 cs_etm_index__first_event(const struct cs_etm_index *index, const struct cs_etm_slice *slice,
			      int cpu);

#endif /* __PERF_CS_ETM_INDEX_H */
