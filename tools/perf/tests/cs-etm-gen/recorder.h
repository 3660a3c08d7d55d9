/* SPDX-License-Identifier: GPL-2.0 */
/* A model of the sinks, the kernel's driver and perf record: packets in, perf.data out. */
#ifndef __PERF_CS_ETM_GEN_RECORDER_H
#define __PERF_CS_ETM_GEN_RECORDER_H

#include "../auxtrace-writer.h"
#include "tracer.h"

#define GEN_MAX_CPUS	8192
#define GEN_NO_HW_ID	(-1)

enum gen_protocol { GEN_ETM3, GEN_ETM4, GEN_ETE };

/* What passed the formatter: a trace ID for each byte. */
struct gen_sink {
	struct gen_bytes ids, data;
	struct gen_bytes last;	/* what was last taken from it */
	int nr_units, nr_active;
};

struct gen_unit {
	int cpu;
	enum gen_protocol protocol;
	u32 configr, idr0, idr1, idr2, idr8, devarch;	/* ETMCR, ETMCCER, ETMIDR for ETMv3 */
	u32 trace_id, sink_id;
	bool raw, virtual_ts;
	bool foreign;		/* it only writes to the sink: the file does not know it */
	struct gen_tracer tracer;

	bool has_cid, has_vmid;	/* as perf asked; the driver may leave them off */
	bool active, announced;
	int pid, tid;		/* whose AUX record is open */
};

/* What goes wrong with one AUX record. */
struct gen_damage {
	u64 flags;			/* PERF_AUX_FLAG_* */
	size_t cut, keep;		/* lose the first @cut bytes, and all after @keep more */
	size_t noise_at, noise;		/* random bytes */
	bool barrier;			/* the driver's mark of a wrapped buffer */
	bool failed;			/* the sink did not start, and gave no format */
	bool repeated;			/* the sink stood still, and has its last bytes again */
	size_t pad;			/* Ignore packets before the record, as TRBE skips them */
	bool missing;			/* the bytes never reach the file */
	const struct gen_bytes *capture; /* these bytes instead of the sink's */
};

struct gen_recorder {
	struct auxtrace_writer_opts opts;
	const char *path;
	int header, hw_id_minor;
	bool per_thread, sample_time, kernel, monotonic;
	bool no_switch_cpu;		/* the tracking event has no CPU field */
	bool cycles;			/* has an ordinary event too */
	size_t snapshot;		/* the size of a ring that is overwritten; else 0 */
	u64 offset;			/* where each ring stands when the file starts */
	u32 batch;			/* AUX records for each time that the rings are read */
	u32 tick;			/* nanoseconds for each count of the timestamp */
	u64 time_zero;
	struct gen_unit *units[GEN_MAX_CPUS];

	struct auxtrace_writer *writer;
	u64 now;
	u32 unread;
	struct gen_sink sinks[GEN_MAX_CPUS];
	struct gen_bytes rings;
};

#define GEN_EVENT_CYCLES	2

/* The first call writes the header, from the options and units as they then are. */
struct auxtrace_writer *gen_recorder__writer(struct gen_recorder *rec);
void gen_recorder__close(struct gen_recorder *rec);

/* Whom a record is about. It takes a nanosecond, so that no two have the same time. */
struct auxtrace_writer_id gen_recorder__id(struct gen_recorder *rec, int cpu, int pid, int tid);

/* For a thread that is @contained in a PID namespace, the driver leaves context IDs off. */
void gen_recorder__start(struct gen_recorder *rec, struct gen_unit *unit, int pid, int tid,
			 bool contained);
/* Pass on most of what @unit has written, for another source of its sink to follow. */
void gen_recorder__yield(struct gen_recorder *rec, struct gen_unit *unit);
void gen_recorder__stop(struct gen_recorder *rec, struct gen_unit *unit,
			const struct gen_damage *damage);
/* Copy the rings to the file: what is new, or all that they hold in snapshot mode. */
void gen_recorder__read_rings(struct gen_recorder *rec);

#endif /* __PERF_CS_ETM_GEN_RECORDER_H */
