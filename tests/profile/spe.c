// SPDX-License-Identifier: GPL-2.0
/*
 * An SPE recording of a static program, with a record for every branch.
 *
 *   truth.py order LOG | spe PERF.DATA PROGRAM START SIZE [previous]
 *
 * A branch is mispredicted whenever it is conditional and taken.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../tools/perf/tests/arm-spe-encoder.h"
#include "../../tools/perf/tests/auxtrace-writer.h"

#define AUXTRACE_SPE	4
#define PMU_TYPE	9

enum { RETIRED = 1 << 1, NOT_TAKEN = 1 << 6, MISPREDICTED = 1 << 7 };

int main(int argc, char **argv)
{
	struct auxtrace_writer *w = auxtrace_writer__open(argv[1],
							  &(struct auxtrace_writer_opts) { .nr_cpus = 1 });
	struct auxtrace_writer_id id = { .pid = 100, .tid = 100, .cpu = -1 };
	struct auxtrace_writer_map map = {
		.name = argv[2],
		.start = strtoull(argv[3], NULL, 0),
		.len = strtoull(argv[4], NULL, 0),
	};
	struct perf_event_attr attr = {
		.type = PMU_TYPE,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER,
		.sample_id_all = 1,
	};
	uint64_t pc, to, previous = 0;
	int taken, conditional;
	char *trace;
	size_t size;
	FILE *out = open_memstream(&trace, &size);

	if (!w || !out)
		return 1;
	while (scanf("%" SCNx64 " %" SCNx64 " %d %d", &pc, &to, &taken, &conditional) == 4) {
		struct arm_spe_operation op = {
			.pc = pc,
			.target = to,
			.prev_target = argc > 5 ? previous : 0,
			.class = ARM_SPE_CLASS_BRANCH,
			.subclass = conditional,
			.events = RETIRED | (!taken ? NOT_TAKEN : conditional ? MISPREDICTED : 0),
		};
		struct arm_spe_encoded record;

		arm_spe_encode(&op, &(struct arm_spe_style) {}, &record);
		fwrite(record.bytes, 1, record.size, out);
		previous = taken ? to : previous;
	}
	fclose(out);

	auxtrace_writer__event(w, "arm_spe_0//", &attr);
	auxtrace_writer__info(w, AUXTRACE_SPE, (u64[]) { PMU_TYPE, 0 }, 2);
	auxtrace_writer__comm(w, id, "app", true);
	auxtrace_writer__mmap(w, id, &map);
	auxtrace_writer__aux(w, id, 0, size, 0);
	auxtrace_writer__trace(w, id, 0, 0, trace, size);
	return !!auxtrace_writer__close(w);
}
