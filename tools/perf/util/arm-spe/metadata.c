// SPDX-License-Identifier: GPL-2.0
/* Check SPE metadata of versions 1 and 2 against its size, and put it into structs. */
#include <errno.h>
#include <limits.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "arm-spe.h"
#include "arm-spe/metadata.h"
#include "debug.h"

#define CPU_MAGIC	0x1010101010101010ULL
#define CPU_FIXED_WORDS	(ARM_SPE_CPU_NR_PARAMS + 1)

#define invalid(fmt, ...) \
	(pr_err("Failed to parse Arm SPE metadata: " fmt "\n", ##__VA_ARGS__), -EINVAL)

struct label {
	const char *name;
	bool hex;
};

static const struct label v1_labels[] = {
	[ARM_SPE_PMU_TYPE]		= { "  PMU Type" },
	[ARM_SPE_PER_CPU_MMAPS]		= { "  Per CPU mmaps" },
};

static const struct label header_labels[] = {
	[ARM_SPE_HEADER_VERSION]	= { "  Header version" },
	[ARM_SPE_HEADER_SIZE]		= { "  Header size" },
	[ARM_SPE_PMU_TYPE_V2]		= { "  PMU type v2" },
	[ARM_SPE_CPUS_NUM]		= { "  CPU number" },
};

static const struct label cpu_labels[] = {
	[ARM_SPE_MAGIC]			= { "    Magic", true },
	[ARM_SPE_CPU]			= { "    CPU #" },
	[ARM_SPE_CPU_NR_PARAMS]		= { "    Num of params" },
	[ARM_SPE_CPU_MIDR]		= { "    MIDR", true },
	[ARM_SPE_CPU_PMU_TYPE]		= { "    PMU Type" },
	[ARM_SPE_CAP_MIN_IVAL]		= { "    Min Interval" },
	[ARM_SPE_CAP_EVENT_FILTER]	= { "    Event Filter", true },
};

static size_t block_size(const __u64 *block)
{
	return CPU_FIXED_WORDS + block[ARM_SPE_CPU_NR_PARAMS];
}

/* An older perf writes fewer parameters. */
static u64 param(const __u64 *block, size_t index)
{
	return index < block_size(block) ? block[index] : 0;
}

static int compare_cpus(const void *a, const void *b)
{
	return ((const struct arm_spe_cpu *)a)->cpu - ((const struct arm_spe_cpu *)b)->cpu;
}

static int parse_cpus(struct arm_spe_metadata *metadata, const __u64 *block, size_t left)
{
	struct arm_spe_cpu *cpus = metadata->cpus;

	for (size_t i = 0; i < metadata->nr_cpus; i++) {
		if (left < CPU_FIXED_WORDS || block[ARM_SPE_CPU_NR_PARAMS] > left - CPU_FIXED_WORDS)
			return invalid("block %zu is cut short", i);
		if (block[ARM_SPE_MAGIC] != CPU_MAGIC)
			return invalid("block %zu has the unknown magic %#llx", i,
				       (unsigned long long)block[ARM_SPE_MAGIC]);
		if (block[ARM_SPE_CPU] > INT_MAX)
			return invalid("block %zu is for CPU %llu", i,
				       (unsigned long long)block[ARM_SPE_CPU]);

		cpus[i] = (struct arm_spe_cpu) {
			.cpu		= block[ARM_SPE_CPU],
			.midr		= param(block, ARM_SPE_CPU_MIDR),
			.event_filter	= param(block, ARM_SPE_CAP_EVENT_FILTER),
		};
		left -= block_size(block);
		block += block_size(block);
	}

	qsort(cpus, metadata->nr_cpus, sizeof(*cpus), compare_cpus);
	metadata->homogeneous = true;
	for (size_t i = 1; i < metadata->nr_cpus; i++) {
		if (cpus[i].cpu == cpus[i - 1].cpu)
			return invalid("CPU %d has two blocks", cpus[i].cpu);
		if (cpus[i].midr != cpus[0].midr)
			metadata->homogeneous = false;
	}
	return 0;
}

int arm_spe_metadata__parse(struct arm_spe_metadata *metadata, const __u64 *priv, size_t nr)
{
	unsigned long long header_size, nr_cpus;
	int err;

	/* Version 1 has no number, and is known by its size. */
	*metadata = (struct arm_spe_metadata) { .version = 1 };
	if (nr == ARRAY_SIZE(v1_labels)) {
		metadata->pmu_type = priv[ARM_SPE_PMU_TYPE];
		return 0;
	}

	if (nr < ARRAY_SIZE(header_labels))
		return invalid("%zu words are too few for a header", nr);
	if (priv[ARM_SPE_HEADER_VERSION] != ARM_SPE_HEADER_CURRENT_VERSION)
		return invalid("version %llu is not supported; this perf reads 1 and %d",
			       (unsigned long long)priv[ARM_SPE_HEADER_VERSION],
			       ARM_SPE_HEADER_CURRENT_VERSION);

	header_size = priv[ARM_SPE_HEADER_SIZE];
	if (header_size < ARRAY_SIZE(header_labels) || header_size > nr)
		return invalid("a header of %llu words, in %zu", header_size, nr);
	nr_cpus = priv[ARM_SPE_CPUS_NUM];
	if (!nr_cpus || nr_cpus > (nr - header_size) / CPU_FIXED_WORDS)
		return invalid("%llu CPUs, in %zu words", nr_cpus, nr);

	metadata->cpus = calloc(nr_cpus, sizeof(*metadata->cpus));
	if (!metadata->cpus)
		return -ENOMEM;
	metadata->version = ARM_SPE_HEADER_CURRENT_VERSION;
	metadata->pmu_type = priv[ARM_SPE_PMU_TYPE_V2];
	metadata->nr_cpus = nr_cpus;

	err = parse_cpus(metadata, priv + header_size, nr - header_size);
	if (err)
		arm_spe_metadata__exit(metadata);
	return err;
}

void arm_spe_metadata__exit(struct arm_spe_metadata *metadata)
{
	zfree(&metadata->cpus);
	metadata->nr_cpus = 0;
}

static void print_words(const __u64 *words, size_t nr, const struct label *labels,
			size_t nr_labels, FILE *fp)
{
	static const struct label unknown = { "    Unknown", true };

	for (size_t i = 0; i < nr; i++) {
		const struct label *label = i < nr_labels ? &labels[i] : &unknown;

		fprintf(fp, label->hex ? "%-21s:0x%llx\n" : "%-21s:%lld\n", label->name,
			(unsigned long long)words[i]);
	}
}

void arm_spe_metadata__fprintf(const struct arm_spe_metadata *metadata, const __u64 *priv,
			       FILE *fp)
{
	if (metadata->version == 1) {
		print_words(priv, ARRAY_SIZE(v1_labels), v1_labels, ARRAY_SIZE(v1_labels), fp);
		return;
	}

	print_words(priv, priv[ARM_SPE_HEADER_SIZE], header_labels, ARRAY_SIZE(header_labels), fp);
	priv += priv[ARM_SPE_HEADER_SIZE];
	for (size_t i = 0; i < metadata->nr_cpus; i++, priv += block_size(priv))
		print_words(priv, block_size(priv), cpu_labels, ARRAY_SIZE(cpu_labels), fp);
}

const struct arm_spe_cpu *arm_spe_metadata__cpu(const struct arm_spe_metadata *metadata, int cpu)
{
	const struct arm_spe_cpu key = { .cpu = cpu };

	if (!metadata->nr_cpus)
		return NULL;
	if (cpu < 0)
		return metadata->homogeneous ? metadata->cpus : NULL;
	return bsearch(&key, metadata->cpus, metadata->nr_cpus, sizeof(key), compare_cpus);
}
