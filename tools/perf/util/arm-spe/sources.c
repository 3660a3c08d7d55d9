// SPDX-License-Identifier: GPL-2.0
/* What the number of a data source means, which each maker of cores decides. */
#include <linux/kernel.h>

#include "arm-spe/consumer.h"
#include "arm-spe/metadata.h"

#define NR_SOURCES	32

#define MAKER(midr)	((midr) >> 24 & 0xff)
#define PART(midr)	((midr) >> 4 & 0xfff)

static const struct arm_spe_source arm[NR_SOURCES] = {
	[0x0] = { "l1", ARM_SPE_LEVEL_L1 },
	[0x8] = { "l2", ARM_SPE_LEVEL_L2 },
	[0x9] = { "peer_core", ARM_SPE_LEVEL_PEER },
	[0xa] = { "local_cluster", ARM_SPE_LEVEL_PEER },
	[0xb] = { "system_cache", ARM_SPE_LEVEL_SYSTEM },
	[0xc] = { "peer_cluster", ARM_SPE_LEVEL_PEER },
	[0xd] = { "remote", ARM_SPE_LEVEL_REMOTE },
	[0xe] = { "dram", ARM_SPE_LEVEL_DRAM },
}, ampere_one[NR_SOURCES] = {
	[0x0] = { "peer_core", ARM_SPE_LEVEL_PEER },
	[0x3] = { "system_cache", ARM_SPE_LEVEL_SYSTEM },
	[0x5] = { "remote", ARM_SPE_LEVEL_REMOTE },
	[0x7] = { "dram", ARM_SPE_LEVEL_DRAM },
	[0x8] = { "l1", ARM_SPE_LEVEL_L1 },
	[0x9] = { "l2", ARM_SPE_LEVEL_L2 },
}, hip12[NR_SOURCES] = {
	[0 ... 1] = { "peer_core", ARM_SPE_LEVEL_PEER },
	[2 ... 3] = { "system_cache", ARM_SPE_LEVEL_SYSTEM },
	[4 ... 5] = { "peer_cluster", ARM_SPE_LEVEL_PEER },
	[6 ... 7] = { "remote", ARM_SPE_LEVEL_REMOTE },
	[8] = { "dram", ARM_SPE_LEVEL_DRAM },
	[9] = { "remote_dram", ARM_SPE_LEVEL_REMOTE },
	[13] = { "device", ARM_SPE_LEVEL_UNKNOWN },
	[16 ... 17] = { "l2", ARM_SPE_LEVEL_L2 },
	[18] = { "l1", ARM_SPE_LEVEL_L1 },
};

/* The cores of Microsoft, and NVIDIA's Olympus, follow Arm's. */
static const struct arm_spe_source *sources_of(u64 midr)
{
	switch (MAKER(midr)) {
	case 0x41:
	case 0x6d:
		return arm;
	case 0x4e:
		return PART(midr) == 0x010 ? arm : NULL;
	case 0xc0:
		return PART(midr) == 0xac4 ? ampere_one : NULL;
	case 0x48:
		return PART(midr) == 0xd06 ? hip12 : NULL;
	default:
		return NULL;
	}
}

const struct arm_spe_source *arm_spe_record__source(const struct arm_spe_record *record, u64 midr)
{
	const struct arm_spe_source *all = record->has & ARM_SPE_HAS_SOURCE ? sources_of(midr) :
					   NULL;

	return all && record->source < NR_SOURCES && all[record->source].name ?
	       &all[record->source] : NULL;
}

enum arm_spe_level arm_spe_record__level(const struct arm_spe_record *record, u64 midr)
{
	const struct arm_spe_source *source = arm_spe_record__source(record, midr);

	if (source)
		return source->level;
	if (record->type & BIT(EV_REMOTE_ACCESS))
		return ARM_SPE_LEVEL_REMOTE;
	if (record->type & BIT(EV_LLC_MISS))
		return ARM_SPE_LEVEL_DRAM;
	if (record->type & BIT(EV_LLC_ACCESS))
		return ARM_SPE_LEVEL_SYSTEM;
	if (record->type & BIT(EV_L1D_REFILL))
		return ARM_SPE_LEVEL_L2;
	return record->type & BIT(EV_L1D_ACCESS) ? ARM_SPE_LEVEL_L1 : ARM_SPE_LEVEL_UNKNOWN;
}

u64 arm_spe_consumer__midr(const struct arm_spe_consumer *consumer, int cpu)
{
	const struct arm_spe_cpu *core = arm_spe_metadata__cpu(consumer->metadata, cpu);

	return core ? core->midr : 0;
}
