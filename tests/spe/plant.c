// SPDX-License-Identifier: GPL-2.0
/*
 * plant PERF.DATA: an SPE recording of the operations on stdin. Thread 100 runs on CPU 0,
 * and 101 on CPU 1. Numbers are hexadecimal. A line is one of
 *
 *   code PATH START SIZE OFFSET
 *   data PATH START SIZE OFFSET
 *   kernel NAME START SIZE OFFSET	its build ID is twenty bytes of 0x11
 *   branch CPU PC TARGET SUBCLASS EVENTS PREVIOUS-TARGET
 *   access CPU PC ADDRESS SUBCLASS EVENTS LATENCY SOURCE [ISSUE-LATENCY TRANSLATION-LATENCY]
 *   host ID		context packets have this in place of 100, as in a PID namespace
 */
#include <stdio.h>
#include <string.h>

#include "../../tools/perf/tests/arm-spe-encoder.h"
#include "../../tools/perf/tests/auxtrace-writer.h"

#define AUXTRACE_SPE	4
#define PMU_TYPE	9
#define PID		100
#define NR_RINGS		2

static u64 tick;

static struct auxtrace_writer_id now(int cpu)
{
	return (struct auxtrace_writer_id) { PID, PID + cpu, cpu, ++tick };
}

static void start(struct auxtrace_writer *w)
{
	struct perf_event_attr attr = {
		.type = PMU_TYPE,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_DATA_SRC,
		.sample_id_all = 1,
	};

	auxtrace_writer__event(w, "arm_spe_0//", &attr);
	auxtrace_writer__cpuid(w, "0x00000000410fd0c0");
	auxtrace_writer__time_conv(w, 0, 1, 0);
	auxtrace_writer__info(w, AUXTRACE_SPE, (u64[]) { PMU_TYPE, 1 }, 2);
	auxtrace_writer__comm(w, now(0), "app", true);
	auxtrace_writer__fork(w, now(0), PID, PID + 1);
	for (int cpu = 0; cpu < NR_RINGS; cpu++)
		auxtrace_writer__switch(w, now(cpu), false);
}

int main(int argc, char **argv)
{
	struct auxtrace_writer_opts opts = { .nr_cpus = NR_RINGS, .node_cpus = "0-1" };
	struct auxtrace_writer *w = argc > 1 ? auxtrace_writer__open(argv[1], &opts) : NULL;
	char line[1024], kind[1024], path[1024], *trace[NR_RINGS];
	unsigned long long host = PID;
	size_t size[NR_RINGS];
	FILE *out[NR_RINGS];

	if (!w)
		return 1;
	start(w);
	for (int cpu = 0; cpu < NR_RINGS; cpu++)
		out[cpu] = open_memstream(&trace[cpu], &size[cpu]);
	while (fgets(line, sizeof(line), stdin)) {
		unsigned long long n[9] = {};
		bool branch = *line == 'b';
		struct arm_spe_encoded record;

		if (sscanf(line, "host %llx", &host) == 1)
			continue;
		if (sscanf(line, "%s %s %llx %llx %llx", kind, path, n, n + 1, n + 2) != 5)
			return 1;
		if (!strcmp(kind, "kernel")) {
			auxtrace_writer__mmap(w, now(0), &(struct auxtrace_writer_map) {
				path, n[0], n[1], n[2], PERF_RECORD_MISC_KERNEL,
				.build_id = (u8[20]) { [0 ... 19] = 0x11 } });
			continue;
		}
		if (!strcmp(kind, "code") || !strcmp(kind, "data")) {
			auxtrace_writer__mmap(w, now(0), &(struct auxtrace_writer_map) {
				path, n[0], n[1], n[2], .data = *kind == 'd' });
			continue;
		}
		if (sscanf(line, "%*s %llx %llx %llx %llx %llx %llx %llx %llx %llx", n, n + 1,
			   n + 2, n + 3, n + 4, n + 5, n + 6, n + 7, n + 8) < 7 - branch)
			return 1;
		arm_spe_encode(&(struct arm_spe_operation) {
			.class = branch ? ARM_SPE_CLASS_BRANCH : ARM_SPE_CLASS_LDST,
			.context = host + n[0], .pc = n[1], .subclass = n[3], .events = n[4],
			.target = branch ? n[2] : 0, .prev_target = branch ? n[5] : 0,
			.va = branch ? 0 : n[2], .total = branch ? 1 : n[5],
			.issue = n[7], .xlat = n[8],
			.source = branch ? 0 : n[6], .timestamp = ++tick,
		}, &(struct arm_spe_style) {}, &record);
		fwrite(record.bytes, 1, record.size, out[n[0]]);
	}
	for (int cpu = 0; cpu < NR_RINGS; cpu++) {
		fclose(out[cpu]);
		if (!size[cpu])
			continue;
		auxtrace_writer__aux(w, now(cpu), 0, size[cpu], 0);
		auxtrace_writer__trace(w, now(cpu), cpu, 0, trace[cpu], size[cpu]);
	}
	return !!auxtrace_writer__close(w);
}
