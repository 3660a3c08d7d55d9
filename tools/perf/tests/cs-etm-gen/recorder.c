// SPDX-License-Identifier: GPL-2.0
/* Carry trace from units through sinks and ring buffers into perf.data. */
#include <errno.h>
#include <linux/kernel.h>
#include <string.h>
#include <time.h>

#include "recorder.h"

#define PMU_TYPE		8
#define AUXTRACE_TYPE_CS_ETM	3
#define AUX_FLAG_RAW		0x100
#define IGNORE_PACKET		0x70

/* An AUX ring buffer, of a CPU or of a thread. */
struct ring {
	int cpu, pid, tid;
	struct gen_bytes unread;
	u64 head;
};

static void add_word(struct gen_bytes *priv, u64 word)
{
	*gen_bytes__new(priv, u64) = word;
}

static void describe_unit(const struct gen_recorder *rec, const struct gen_unit *unit,
			  struct gen_bytes *priv)
{
	/* With hardware ID records, perf record only guesses, as the old kernels counted. */
	u64 id = rec->hw_id_minor == GEN_NO_HW_ID ? unit->trace_id : 0x10 + 2U * (unit->cpu % 48);
	u64 params[] = {
		unit->configr, id, unit->idr0, unit->idr1, unit->idr2, unit->idr8,
		0xcc /* TRCAUTHSTATUS */,
		unit->protocol == GEN_ETE ? unit->devarch : unit->virtual_ts, unit->virtual_ts,
	};
	static const struct {
		u64 magic;
		int nr_params, nr_params_v0;
	} protocols[] = {
		[GEN_ETM3] = { 0x3030303030303030ULL, 4, 4 },
		[GEN_ETM4] = { 0x4040404040404040ULL, 8, 7 },
		[GEN_ETE]  = { 0x5050505050505050ULL, 9, 8 },
	};
	int nr = rec->header ? protocols[unit->protocol].nr_params :
			       protocols[unit->protocol].nr_params_v0;

	add_word(priv, protocols[unit->protocol].magic);
	add_word(priv, unit->cpu);
	if (rec->header)
		add_word(priv, nr);
	gen_bytes__add(priv, params, nr * sizeof(u64));
}

static bool is_described(const struct gen_recorder *rec, int cpu)
{
	return rec->units[cpu] && !rec->units[cpu]->foreign;
}

static void write_info(struct gen_recorder *rec)
{
	struct gen_bytes priv = { 0 };
	u64 nr_units = 0;

	for (int cpu = 0; cpu < GEN_MAX_CPUS; cpu++)
		nr_units += is_described(rec, cpu);
	add_word(&priv, rec->header);
	add_word(&priv, (u64)PMU_TYPE << 32 | nr_units);
	add_word(&priv, !!rec->snapshot);
	for (int cpu = 0; cpu < GEN_MAX_CPUS; cpu++) {
		if (is_described(rec, cpu))
			describe_unit(rec, rec->units[cpu], &priv);
	}
	auxtrace_writer__info(rec->writer, AUXTRACE_TYPE_CS_ETM, (void *)priv.data,
			      gen_bytes__nr(&priv, u64));
}

static void write_events(struct gen_recorder *rec)
{
	struct perf_event_attr trace = {
		.type = PMU_TYPE,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CPU |
			       PERF_SAMPLE_IDENTIFIER | (rec->sample_time ? PERF_SAMPLE_TIME : 0),
		.sample_id_all = 1,
		.exclude_kernel = !rec->kernel,
		.exclude_hv = !rec->kernel,
		.use_clockid = rec->monotonic,
		.clockid = rec->monotonic ? CLOCK_MONOTONIC : 0,
	};
	struct perf_event_attr dummy = trace, cycles = trace;

	auxtrace_writer__event(rec->writer, rec->kernel ? "cs_etm//" : "cs_etm//u", &trace);

	dummy.type = PERF_TYPE_SOFTWARE;
	dummy.config = PERF_COUNT_SW_DUMMY;
	dummy.mmap = dummy.mmap2 = dummy.comm = dummy.comm_exec = dummy.task = 1;
	dummy.context_switch = !rec->per_thread;
	if (rec->no_switch_cpu)
		dummy.sample_type &= ~PERF_SAMPLE_CPU;
	dummy.text_poke = rec->kernel;
	auxtrace_writer__event(rec->writer, "dummy:u", &dummy);

	cycles.type = PERF_TYPE_HARDWARE;
	cycles.config = PERF_COUNT_HW_CPU_CYCLES;
	cycles.sample_type |= PERF_SAMPLE_PERIOD;
	if (rec->cycles)
		auxtrace_writer__event(rec->writer, "cycles", &cycles);
}

/* Trace IDs count from 1: in each sink if the kernel can tell sinks apart, else in all. */
static void assign_trace_ids(struct gen_recorder *rec)
{
	int nr = 0;

	for (int cpu = 0; cpu < GEN_MAX_CPUS; cpu++) {
		struct gen_unit *unit = rec->units[cpu];
		int in_sink;

		if (!unit)
			continue;
		in_sink = ++rec->sinks[unit->sink_id].nr_units;
		nr++;
		if (unit->trace_id == -1U)
			unit->trace_id = rec->hw_id_minor == 1 ? in_sink : nr;
		rec->opts.nr_cpus = cpu + 1;
	}
}

struct auxtrace_writer *gen_recorder__writer(struct gen_recorder *rec)
{
	if (rec->writer)
		return rec->writer;

	assign_trace_ids(rec);
	rec->writer = auxtrace_writer__open(rec->path, &rec->opts);
	if (!rec->writer)
		gen_die("%s: %s", rec->path, strerror(errno));
	write_events(rec);
	auxtrace_writer__time_conv(rec->writer, 0, rec->tick, rec->time_zero);
	write_info(rec);
	return rec->writer;
}

struct auxtrace_writer_id gen_recorder__id(struct gen_recorder *rec, int cpu, int pid, int tid)
{
	return (struct auxtrace_writer_id) { pid, tid, cpu, rec->now++ };
}

static struct ring *find_ring(struct gen_recorder *rec, const struct gen_unit *unit)
{
	struct ring *ring;

	gen_bytes__for_each(ring, &rec->rings) {
		if (rec->per_thread ? ring->tid == unit->tid : ring->cpu == unit->cpu)
			return ring;
	}
	ring = gen_bytes__new(&rec->rings, struct ring);
	ring->cpu = rec->per_thread ? -1 : unit->cpu;
	ring->pid = unit->pid;
	ring->tid = unit->tid;
	ring->head = rec->offset;
	return ring;
}

void gen_recorder__read_rings(struct gen_recorder *rec)
{
	struct auxtrace_writer *w = gen_recorder__writer(rec);
	struct ring *ring;

	gen_bytes__for_each(ring, &rec->rings) {
		struct auxtrace_writer_id id = { ring->pid, ring->tid, ring->cpu, 0 };
		int idx = rec->per_thread ? ring - (struct ring *)rec->rings.data : 0;

		if (!ring->unread.size)
			continue;
		for (int cpu = 0; cpu < ring->cpu; cpu++)
			idx += is_described(rec, cpu);
		auxtrace_writer__trace(w, id, idx, ring->head - ring->unread.size,
				       ring->unread.data, ring->unread.size);
		if (!rec->snapshot)
			ring->unread.size = 0;
	}
	auxtrace_writer__round(w);
	rec->unread = 0;
}

void gen_recorder__start(struct gen_recorder *rec, struct gen_unit *unit, int pid, int tid,
			 bool contained)
{
	struct auxtrace_writer *w = gen_recorder__writer(rec);

	if (unit->active)
		return;
	unit->active = true;
	unit->pid = pid;
	unit->tid = tid;
	unit->tracer.context.has_cid = unit->has_cid && !contained;
	unit->tracer.context.has_vmid = unit->has_vmid && !contained;
	rec->sinks[unit->sink_id].nr_active++;
	gen_tracer__restart(&unit->tracer);
	if (unit->foreign)
		return;

	auxtrace_writer__itrace_start(w, gen_recorder__id(rec, unit->cpu, pid, tid));
	if (!unit->announced && rec->hw_id_minor != GEN_NO_HW_ID) {
		u64 sink = rec->hw_id_minor ? 0x5100 + unit->sink_id : 0;

		auxtrace_writer__hw_id(w, gen_recorder__id(rec, unit->cpu, pid, tid),
				       (u64)rec->hw_id_minor << 56 | sink << 8 | unit->trace_id);
	}
	unit->announced = true;
}

static void feed_sink(struct gen_recorder *rec, struct gen_unit *unit, size_t size)
{
	struct gen_sink *sink = &rec->sinks[unit->sink_id];

	memset(gen_bytes__grow(&sink->ids, size), unit->trace_id, size);
	gen_bytes__add(&sink->data, unit->tracer.enc.out.data, size);
	gen_bytes__drop(&unit->tracer.enc.out, size);
}

void gen_recorder__yield(struct gen_recorder *rec, struct gen_unit *unit)
{
	size_t size = unit->tracer.enc.out.size;

	/* A funnel knows nothing of packets. */
	if (size > 4)
		feed_sink(rec, unit, size - gen_random(4));
}

static void apply_damage(struct gen_bytes *bytes, const struct gen_damage *damage)
{
	gen_bytes__drop(bytes, damage->cut);
	if (damage->keep)
		bytes->size = min(bytes->size, damage->keep);

	if (bytes->size < damage->noise_at + damage->noise ||
	    (damage->barrier && bytes->size < GEN_FRAME_SIZE))
		gen_die("the buffer has only %zu bytes", bytes->size);
	for (size_t i = 0; i < damage->noise; i++)
		bytes->data[damage->noise_at + i] = gen_random(256);
	for (int i = 0; damage->barrier && i < GEN_FRAME_SIZE; i++)
		bytes->data[i] = i % 4 == 3 ? 0x7f : 0xff;
}

void gen_recorder__stop(struct gen_recorder *rec, struct gen_unit *unit,
			const struct gen_damage *damage)
{
	static struct gen_bytes bytes;
	struct gen_sink *sink = &rec->sinks[unit->sink_id];
	struct ring *ring = find_ring(rec, unit);
	u64 flags = damage->flags | (unit->raw && !damage->failed ? AUX_FLAG_RAW : 0);

	gen_encode_flush(&unit->tracer.enc);
	feed_sink(rec, unit, unit->tracer.enc.out.size);
	unit->active = false;

	/* Only the last source to stop can empty the sink, and its ring gets it all. */
	bytes.size = 0;
	if (!--sink->nr_active) {
		if (damage->capture)
			gen_bytes__add(&bytes, damage->capture->data, damage->capture->size);
		else if (damage->repeated)
			gen_bytes__add(&bytes, sink->last.data, sink->last.size);
		else if (unit->raw)
			gen_bytes__add(&bytes, sink->data.data, sink->data.size);
		else
			gen_encode_frames(&bytes, sink->ids.data, sink->data.data, sink->data.size);
		sink->ids.size = sink->data.size = sink->last.size = 0;
		gen_bytes__add(&sink->last, bytes.data, bytes.size);
	}
	if (unit->foreign)
		return;
	apply_damage(&bytes, damage);

	if (damage->pad)
		memset(gen_bytes__grow(&ring->unread, damage->pad), IGNORE_PACKET, damage->pad);
	ring->head += damage->pad;
	if (damage->missing)
		gen_recorder__read_rings(rec);
	else
		gen_bytes__add(&ring->unread, bytes.data, bytes.size);
	ring->head += bytes.size;
	if (rec->snapshot && ring->unread.size > rec->snapshot)
		gen_bytes__drop(&ring->unread, ring->unread.size - rec->snapshot);

	/*
	 * The kernel writes no record that has neither bytes nor a loss. In a ring
	 * that is overwritten, the record gives the end of its bytes.
	 */
	if (bytes.size || damage->flags)
		auxtrace_writer__aux(rec->writer,
				     gen_recorder__id(rec, unit->cpu, unit->pid, unit->tid),
				     ring->head - (rec->snapshot ? 0 : bytes.size), bytes.size,
				     flags | (rec->snapshot ? PERF_AUX_FLAG_OVERWRITE : 0));

	if (++rec->unread >= rec->batch && !rec->snapshot)
		gen_recorder__read_rings(rec);
}

void gen_recorder__close(struct gen_recorder *rec)
{
	int err;

	gen_recorder__writer(rec);
	for (int cpu = 0; cpu < GEN_MAX_CPUS; cpu++) {
		struct gen_unit *unit = rec->units[cpu];

		if (unit && unit->active) {
			gen_tracer__interrupt(&unit->tracer);
			gen_recorder__stop(rec, unit, &(struct gen_damage) { 0 });
		}
	}
	if (rec->unread)
		gen_recorder__read_rings(rec);

	err = auxtrace_writer__close(rec->writer);
	if (err)
		gen_die("%s: %s", rec->path, strerror(-err));
}
