/* SPDX-License-Identifier: GPL-2.0 */
/* The trace units of a recording, as PERF_RECORD_AUXTRACE_INFO describes them. */
#ifndef __PERF_CS_ETM_METADATA_H
#define __PERF_CS_ETM_METADATA_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

/* The most that an arm64 kernel can be configured for is 4096. */
#define CS_ETM_MAX_CPUS		8192
#define CS_ETM_MESSAGE_SIZE	256

enum cs_etm_arch {
	CS_ETM_ARCH_ETMV3,
	CS_ETM_ARCH_PTM,
	CS_ETM_ARCH_ETMV4,
	CS_ETM_ARCH_ETE,
};

/* Where a unit's trace carries the ID of the running thread */
enum cs_etm_tid_source {
	CS_ETM_TID_NONE,
	CS_ETM_TID_CONTEXTID,
	CS_ETM_TID_VMID,	/* CONTEXTIDR_EL2: the host kernel runs at EL2 */
};

/* One CPU's trace unit */
struct cs_etm_unit {
	enum cs_etm_arch arch;
	int cpu;
	u8 trace_id;		/* as the metadata has it; see cs-etm-traceid.h */

	/* ETMv3 and PTM */
	u32 etmcr, etmccer, etmidr;
	/* ETMv4 and ETE */
	u32 trcconfigr, trcidr0, trcidr1, trcidr2, trcidr8, trcdevarch;

	/* What the registers mean for the trace */
	enum cs_etm_tid_source tid_source;
	bool timestamps;
	bool kernel_clock;	/* timestamps count the kernel's own clock */
	bool cycle_counts;
	bool return_stack;

	/* The unit's words in the event, for as long as the event lives */
	const u64 *words;
	unsigned int nr_words;
};

struct cs_etm_metadata {
	unsigned int version;
	u32 pmu_type;
	bool snapshot;
	unsigned int nr_units;
	struct cs_etm_unit *units;	/* in the order of the event */
	unsigned int nr_cpus;		/* the highest CPU number, plus one */
	struct cs_etm_unit **by_cpu;
	char error[CS_ETM_MESSAGE_SIZE];
};

/*
 * Check and convert header versions 0 to 2. On failure, @md->error says why,
 * and @md holds the units that were sound. Call cs_etm_metadata__exit()
 * either way.
 */
int cs_etm_metadata__parse(struct cs_etm_metadata *md, const u64 *words, size_t nr_words);
void cs_etm_metadata__exit(struct cs_etm_metadata *md);

/* NULL for a CPU that the recording does not describe */
const struct cs_etm_unit *cs_etm_metadata__unit(const struct cs_etm_metadata *md, int cpu);

static inline bool cs_etm_unit__is_v3(const struct cs_etm_unit *unit)
{
	return unit->arch == CS_ETM_ARCH_ETMV3 || unit->arch == CS_ETM_ARCH_PTM;
}

#endif /* __PERF_CS_ETM_METADATA_H */
