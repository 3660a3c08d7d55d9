// SPDX-License-Identifier: GPL-2.0
/* Play the cores, the kernel and perf record for one process with several threads. */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "arm-spe-encoder.h"
#include "arm-spe-recording.h"
#include "auxtrace-writer.h"

#define PID		100
#define PMU_TYPE	9
#define AUXTRACE_SPE	4
#define MAX_CPUS	256
#define NS_PER_TICK	40
#define TIME_ZERO	5000000000ULL
#define FIRST_TICK	1000
#define MIDR_N1		0x410fd0c0
#define MIDR_OTHER	0x480fd010	/* its data sources are unknown to perf */

enum fault {
	FAULT_NONE,
	FAULT_BYTE,		/* 0xff in place of a header */
	FAULT_JUNK,		/* 64 of them between two records */
	FAULT_CUT,		/* the hardware stops inside a record; perf record copies the ring */
	FAULT_CUT_INSIDE,	/* the same, but more trace comes before the copy */
	FAULT_AHEAD,		/* a timestamp from far in the future */
	FAULT_BEHIND,		/* and one from the start */
	FAULT_COLLISION,
	FAULT_UNCOPIED,		/* the last of each ring never reaches the file */
	NR_FAULTS,
};

static const char * const fault_names[NR_FAULTS] = {
	"none", "byte", "junk", "cut", "cut_inside", "ahead", "behind", "collision", "uncopied",
};

struct settings {
	int records, cpus, threads, seed;
	int ring;		/* records between copies */
	int slice;		/* records on a CPU between its switches */
	int every;		/* records between faults */
	int metadata;		/* its version */
	int pipe, compress, killed, no_index, no_time_conv, no_context, no_timestamps;
	int per_thread, cpu_wide;
	int times;		/* -T, for per_thread */
	int exec;		/* halfway, of another program at the same address */
	int idle;		/* CPU 0 gets a record in a hundred, so its ring is copied last */
	int mixed;		/* odd CPUs are of another make */
	int snapshot;		/* each copy repeats the later half of the one before */
	int all_features, pc_last, extended, el1;
	int pad;		/* the size of a record */
	int unknown;		/* 1: an address index; 2: one of each kind of unknown packet */
	int fault;
};

#define SETTING(name)	{ #name, offsetof(struct settings, name) }

static const struct {
	const char *name;
	size_t offset;
} names[] = {
	SETTING(records), SETTING(cpus), SETTING(threads), SETTING(seed), SETTING(ring),
	SETTING(every), SETTING(metadata), SETTING(pipe), SETTING(compress), SETTING(killed),
	SETTING(no_index), SETTING(no_time_conv), SETTING(no_context), SETTING(no_timestamps),
	SETTING(per_thread), SETTING(cpu_wide), SETTING(idle), SETTING(mixed), SETTING(snapshot),
	SETTING(all_features), SETTING(pc_last), SETTING(extended), SETTING(el1), SETTING(pad),
	SETTING(unknown), SETTING(slice), SETTING(times), SETTING(exec), SETTING(fault),
};

struct ring {
	u8 *data;
	size_t size, announced;
	u64 offset;
	int nr_records, total;
	int tid;
};

struct recording {
	struct settings set;
	struct auxtrace_writer *w;
	struct arm_spe_style style;
	struct ring rings[MAX_CPUS];
	u64 seed, tick;
	int nr_faults;
};

static int parse_setting(struct settings *set, const char *name, const char *value)
{
	int number = value ? atoi(value) : 1;

	if (!strcmp(name, "fault")) {
		for (number = 0; number < NR_FAULTS; number++) {
			if (value && !strcmp(value, fault_names[number]))
				break;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcmp(name, names[i].name) && number >= 0) {
			memcpy((char *)set + names[i].offset, &number, sizeof(number));
			return 0;
		}
	}
	return -EINVAL;
}

static int parse_settings(struct settings *set, const char *text)
{
	char *copy = strdup(text), *rest = copy, *word;
	int err = copy ? 0 : -ENOMEM;

	*set = (struct settings) {
		.records = 2000, .cpus = 4, .threads = 6, .ring = 50, .every = 97, .metadata = 1,
		.slice = 37, .pad = 64,
	};
	while (!err && (word = strsep(&rest, " "))) {
		const char *name = strsep(&word, "=");

		if (*name)
			err = parse_setting(set, name, word);
	}
	free(copy);

	if (set->per_thread)
		set->cpus = set->threads;
	if (!set->cpus || set->cpus > MAX_CPUS || !set->threads || !set->ring || !set->every ||
	    !set->slice || set->pad > ARM_SPE_ENCODED_MAX || set->fault == NR_FAULTS)
		return -EINVAL;
	return err;
}

static u64 time_of(u64 tick)
{
	return TIME_ZERO + tick * NS_PER_TICK;
}

/* For an event that happens now, and so after all before it */
static struct auxtrace_writer_id now(struct recording *rec, int cpu, int tid)
{
	return (struct auxtrace_writer_id) {
		.pid = PID, .tid = tid, .cpu = rec->set.per_thread ? -1 : cpu,
		.time = time_of(++rec->tick),
	};
}

static void write_metadata(struct recording *rec)
{
	u64 priv[4 + 7 * MAX_CPUS] = { PMU_TYPE, !rec->set.per_thread };
	size_t nr = 2;

	if (rec->set.metadata > 1) {
		const u64 header[] = { rec->set.metadata, 4, PMU_TYPE, rec->set.cpus };

		memcpy(priv, header, sizeof(header));
		nr = ARRAY_SIZE(header);
		for (int cpu = 0; cpu < rec->set.cpus; cpu++) {
			const u64 block[] = {
				0x1010101010101010ULL, cpu, 4,
				rec->set.mixed && cpu % 2 ? MIDR_OTHER : MIDR_N1,
				PMU_TYPE, 1024, cpu % 2 ? 0xffffff : 0xaa,
			};

			memcpy(priv + nr, block, sizeof(block));
			nr += ARRAY_SIZE(block);
		}
	}
	auxtrace_writer__info(rec->w, AUXTRACE_SPE, priv, nr);
}

static void write_exec(struct recording *rec, const char *path)
{
	const struct auxtrace_writer_map map = { .name = path, .start = 0x400000, .len = 0x100000 };

	auxtrace_writer__comm(rec->w, now(rec, 0, PID), strrchr(path, '/') + 1, true);
	auxtrace_writer__mmap(rec->w, now(rec, 0, PID), &map);
}

static void write_start(struct recording *rec)
{
	struct perf_event_attr attr = {
		.type = PMU_TYPE,
		.sample_period = 1024,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER |
			       PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR |
			       (rec->set.per_thread ? 0 : PERF_SAMPLE_TIME | PERF_SAMPLE_CPU) |
			       (rec->set.times ? PERF_SAMPLE_TIME : 0),
		.read_format = PERF_FORMAT_ID,
		.sample_id_all = 1,
	};

	auxtrace_writer__event(rec->w, "arm_spe_0//", &attr);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.mmap = attr.mmap2 = attr.comm = attr.task = 1;
	auxtrace_writer__event(rec->w, "dummy:u", &attr);
	auxtrace_writer__cpuid(rec->w, "0x00000000410fd0c0");

	if (!rec->set.no_time_conv)
		auxtrace_writer__time_conv(rec->w, 4, NS_PER_TICK << 4, TIME_ZERO);
	write_metadata(rec);

	write_exec(rec, "/opt/app");
	for (int thread = 1; thread < rec->set.threads; thread++)
		auxtrace_writer__fork(rec->w, now(rec, 0, PID), PID, PID + thread);
}

static void announce(struct recording *rec, int cpu, u64 flags)
{
	struct ring *ring = &rec->rings[cpu];

	if (!rec->set.snapshot && (flags || ring->size > ring->announced))
		auxtrace_writer__aux(rec->w, now(rec, cpu, ring->tid), ring->offset + ring->announced,
				     ring->size - ring->announced, flags);
	ring->announced = ring->size;
}

static void copy_ring(struct recording *rec, int cpu)
{
	struct ring *ring = &rec->rings[cpu];
	size_t kept = 0;

	announce(rec, cpu, 0);
	if (ring->size)
		auxtrace_writer__trace(rec->w, now(rec, cpu, rec->set.per_thread ? ring->tid : -1),
				       cpu, ring->offset, ring->data, ring->size);
	auxtrace_writer__round(rec->w);

	if (rec->set.snapshot && rec->set.pad && ring->nr_records)
		kept = (size_t)(ring->nr_records / 2) * rec->set.pad;
	memmove(ring->data, ring->data + ring->size - kept, kept);
	/* The offsets of snapshots say nothing of what they share. */
	ring->offset += ring->size + (rec->set.snapshot ? 4096 : 0);
	ring->announced = ring->size = kept;
	ring->nr_records = 0;
}

static void switch_thread(struct recording *rec, int cpu)
{
	struct ring *ring = &rec->rings[cpu];
	int prev = ring->tid, next = PID + arm_spe_random(&rec->seed) % rec->set.threads;

	if (rec->set.cpu_wide) {
		auxtrace_writer__switch_cpu_wide(rec->w, now(rec, cpu, prev), true, PID, next);
		auxtrace_writer__switch_cpu_wide(rec->w, now(rec, cpu, next), false, PID, prev);
	} else {
		/* The event follows its thread, and closes the buffer when that leaves. */
		if (ring->total)
			auxtrace_writer__switch(rec->w, now(rec, cpu, prev), true);
		announce(rec, cpu, 0);
		auxtrace_writer__switch(rec->w, now(rec, cpu, next), false);
	}
	ring->tid = next;
}

static void append(struct ring *ring, const void *data, size_t size)
{
	memcpy(ring->data + ring->size, data, size);
	ring->size += size;
}

/* Returns whether the record is whole. */
static bool write_record(struct recording *rec, int cpu, const struct arm_spe_operation *op,
			 enum fault fault)
{
	struct ring *ring = &rec->rings[cpu];
	bool cut = fault == FAULT_CUT || fault == FAULT_CUT_INSIDE;
	struct arm_spe_encoded record;

	arm_spe_encode(op, &rec->style, &record);
	if (fault == FAULT_BYTE)
		record.bytes[record.headers[arm_spe_random(&rec->seed) % record.nr_headers]] = 0xff;
	if (cut)
		record.size = 1 + arm_spe_random(&rec->seed) % (record.size - 1);
	append(ring, record.bytes, record.size);

	if (fault == FAULT_JUNK)
		append(ring, memset(record.bytes, 0xff, 64), 64);
	if (fault == FAULT_COLLISION)
		announce(rec, cpu, PERF_AUX_FLAG_COLLISION);
	if (cut)
		announce(rec, cpu, PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL);
	/* The driver pads to the hardware's alignment before it starts again. */
	if (fault == FAULT_CUT_INSIDE)
		append(ring, memset(record.bytes, 0, 64), -ring->size % 64);

	ring->total++;
	if (++ring->nr_records == rec->set.ring || fault == FAULT_CUT)
		copy_ring(rec, cpu);
	return !cut && fault != FAULT_BYTE;
}

static void tell(const struct recording *rec, int cpu, int tid, const struct arm_spe_operation *op,
		 FILE *truth)
{
	u64 time = time_of(op->timestamp);

	fprintf(truth, "%d/%d ", PID, tid);
	if (!rec->set.per_thread)
		fprintf(truth, "[%03d] %" PRIu64 ".%09" PRIu64 ": ", cpu, time / 1000000000,
			time % 1000000000);
	fprintf(truth, "%u %u %u %" PRIx64 "\n", op->total, op->issue, op->xlat, op->pc);
}

static void sample(struct recording *rec, int nr, FILE *truth)
{
	const struct settings *set = &rec->set;
	int cpu = arm_spe_random(&rec->seed) % set->cpus;
	enum fault fault = nr % set->every == set->every / 2 ? set->fault : FAULT_NONE;
	struct arm_spe_operation op;
	struct ring *ring;

	if (set->idle)
		cpu = nr % 100 && set->cpus > 1 ? cpu ?: 1 : 0;
	ring = &rec->rings[cpu];
	if (!set->per_thread && ring->total % set->slice == 0)
		switch_thread(rec, cpu);

	arm_spe_random_operation(&op, &rec->seed, set->all_features);
	op.context = set->no_context ? 0 : ring->tid;
	rec->tick += 1 + arm_spe_random(&rec->seed) % 50;
	if (!set->per_thread && !set->no_timestamps)
		op.timestamp = fault == FAULT_AHEAD ? 1ULL << 50 :
			       fault == FAULT_BEHIND ? 1 : rec->tick;

	if (fault != FAULT_NONE && fault != FAULT_UNCOPIED)
		rec->nr_faults++;
	if (write_record(rec, cpu, &op, fault) && truth)
		tell(rec, cpu, ring->tid, &op, truth);
}

static void write_end(struct recording *rec)
{
	for (int cpu = 0; cpu < rec->set.cpus; cpu++) {
		struct ring *ring = &rec->rings[cpu];

		if (ring->nr_records)
			copy_ring(rec, cpu);
		if (rec->set.fault == FAULT_UNCOPIED) {
			ring->size += 640;
			announce(rec, cpu, 0);
			rec->nr_faults++;
		}
	}
	for (int thread = rec->set.threads - 1; thread >= 0; thread--)
		auxtrace_writer__exit(rec->w, now(rec, 0, PID + thread));
}

static int record(struct recording *rec, const char *path, FILE *truth)
{
	static const u8 unknown[] = {
		0xb6, 1, 2, 3, 4, 5, 6, 7, 8,		/* address 6 */
		0x22, 0xb1, 1, 2, 3, 4, 5, 6, 7, 8,	/* address 17 */
		0x9e, 0x71, 0xb0,			/* counter 6, which Kunpeng has */
		0x9f, 0x71, 0xb0,			/* counter 7 */
		0x55, 0x01, 0xff,
		0x4b, 0x00,				/* operation class 3 */
		0x24, 0x45, 0x01,
	};
	const struct settings *set = &rec->set;
	const struct auxtrace_writer_opts opts = {
		.nr_cpus = set->cpus, .compress = set->compress, .pipe = set->pipe,
		.killed = set->killed, .no_index = set->no_index,
	};

	rec->seed = set->seed;
	rec->tick = FIRST_TICK;
	rec->style = (struct arm_spe_style) {
		.pc_last = set->pc_last, .extended = set->extended, .el1 = set->el1,
		.size = set->pad, .extra = unknown,
		.extra_size = set->unknown > 1 ? sizeof(unknown) : set->unknown ? 9 : 0,
	};
	for (int cpu = 0; cpu < set->cpus; cpu++) {
		rec->rings[cpu].tid = PID + cpu % set->threads;
		rec->rings[cpu].data = calloc(2UL * set->ring, ARM_SPE_ENCODED_MAX + 64);
		if (!rec->rings[cpu].data)
			return -ENOMEM;
	}

	rec->w = auxtrace_writer__open(path, &opts);
	if (!rec->w)
		return -errno;
	write_start(rec);
	for (int nr = 0; nr < set->records; nr++) {
		if (set->exec && nr == set->records / 2) {
			announce(rec, 0, 0);
			write_exec(rec, "/opt/other");
		}
		sample(rec, nr, truth);
	}
	write_end(rec);
	return auxtrace_writer__close(rec->w) ?: rec->nr_faults;
}

int arm_spe_recording__write(const char *path, const char *settings, FILE *truth)
{
	struct recording rec = {};
	int ret = parse_settings(&rec.set, settings) ?: record(&rec, path, truth);

	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		free(rec.rings[cpu].data);
	return ret;
}
