// SPDX-License-Identifier: GPL-2.0
/* Validate the words of a CoreSight AUXTRACE_INFO event into typed units. */
#include <errno.h>
#include <inttypes.h>
#include <linux/bits.h>
#include <linux/compiler.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cs-etm-metadata.h"

#define NEWEST_VERSION		2
#define HEADER_WORDS		3	/* version, PMU type and CPU count, snapshot */

#define MAGIC_ETMV3		0x3030303030303030ULL
#define MAGIC_ETMV4		0x4040404040404040ULL
#define MAGIC_ETE		0x5050505050505050ULL

#define TRACE_ID_BITS		GENMASK(6, 0)
#define TS_SOURCE_VIRTUAL	1

#define V3_CR_CYCLE_ACCURATE	BIT(12)
#define V3_CR_CONTEXTID		GENMASK(15, 14)
#define V3_CR_TIMESTAMP		BIT(28)
#define V3_CR_RETURN_STACK	BIT(29)
#define V3_IDR_MAJOR		GENMASK(11, 8)
#define V3_IDR_MAJOR_PTM	(3 << 8)

#define V4_CONFIGR_CCI		BIT(4)
#define V4_CONFIGR_CID		BIT(6)
#define V4_CONFIGR_VMID		BIT(7)
#define V4_CONFIGR_TS		BIT(11)
#define V4_CONFIGR_RS		BIT(12)
#define V4_CONFIGR_VMIDOPT	BIT(15)

/* The parameters of a unit, in the order of the file */
enum { V3_CR, V3_TRACEIDR, V3_CCER, V3_IDR, V3_PARAMS };
enum {
	V4_CONFIGR, V4_TRACEIDR, V4_IDR0, V4_IDR1, V4_IDR2, V4_IDR8, V4_AUTHSTATUS, V4_PARAMS,
	ETE_DEVARCH = V4_PARAMS, ETE_PARAMS
};

static const struct layout {
	u64 magic;
	enum cs_etm_arch arch;
	unsigned int nr_params;		/* the least; all that version 0 has */
} layouts[] = {
	{ MAGIC_ETMV3, CS_ETM_ARCH_ETMV3, V3_PARAMS },
	{ MAGIC_ETMV4, CS_ETM_ARCH_ETMV4, V4_PARAMS },
	{ MAGIC_ETE, CS_ETM_ARCH_ETE, ETE_PARAMS },
};

static int __printf(2, 3) refuse(struct cs_etm_metadata *md, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(md->error, sizeof(md->error), fmt, args);
	va_end(args);
	return -EINVAL;
}

static void read_v3(struct cs_etm_unit *unit, const u64 *params)
{
	unit->etmcr = params[V3_CR];
	unit->trace_id = params[V3_TRACEIDR] & TRACE_ID_BITS;
	unit->etmccer = params[V3_CCER];
	unit->etmidr = params[V3_IDR];

	if ((unit->etmidr & V3_IDR_MAJOR) == V3_IDR_MAJOR_PTM)
		unit->arch = CS_ETM_ARCH_PTM;
	if (unit->etmcr & V3_CR_CONTEXTID)
		unit->tid_source = CS_ETM_TID_CONTEXTID;
	unit->timestamps = unit->etmcr & V3_CR_TIMESTAMP;
	unit->cycle_counts = unit->etmcr & V3_CR_CYCLE_ACCURATE;
	unit->return_stack = unit->etmcr & V3_CR_RETURN_STACK;
}

static void read_v4(struct cs_etm_unit *unit, const u64 *params, u64 nr_params)
{
	/* TS_SOURCE came later, and follows whatever else the architecture has. */
	unsigned int ts_source = unit->arch == CS_ETM_ARCH_ETE ? ETE_PARAMS : V4_PARAMS;

	unit->trcconfigr = params[V4_CONFIGR];
	unit->trace_id = params[V4_TRACEIDR] & TRACE_ID_BITS;
	unit->trcidr0 = params[V4_IDR0];
	unit->trcidr1 = params[V4_IDR1];
	unit->trcidr2 = params[V4_IDR2];
	unit->trcidr8 = params[V4_IDR8];
	if (unit->arch == CS_ETM_ARCH_ETE)
		unit->trcdevarch = params[ETE_DEVARCH];

	/* Without VMIDOPT, the VMID is a virtual machine's number and no thread's. */
	if ((unit->trcconfigr & V4_CONFIGR_VMID) && (unit->trcconfigr & V4_CONFIGR_VMIDOPT))
		unit->tid_source = CS_ETM_TID_VMID;
	else if (unit->trcconfigr & V4_CONFIGR_CID)
		unit->tid_source = CS_ETM_TID_CONTEXTID;
	unit->timestamps = unit->trcconfigr & V4_CONFIGR_TS;
	unit->kernel_clock = nr_params > ts_source && params[ts_source] == TS_SOURCE_VIRTUAL;
	unit->cycle_counts = unit->trcconfigr & V4_CONFIGR_CCI;
	unit->return_stack = unit->trcconfigr & V4_CONFIGR_RS;
}

static int read_unit(struct cs_etm_metadata *md, struct cs_etm_unit *unit,
		     const u64 *words, size_t nr_words)
{
	/* The magic and the CPU, and from version 1 on a count of parameters */
	unsigned int head = md->version ? 3 : 2;
	const struct layout *layout = NULL;
	u64 nr_params;

	if (nr_words < head)
		return refuse(md, "the metadata ends after %u CPUs", md->nr_units);

	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		if (layouts[i].magic == words[0])
			layout = &layouts[i];
	}
	if (!layout)
		return refuse(md, "unknown magic number %#" PRIx64 " in the metadata; a newer perf may have written it",
			      words[0]);
	if (words[1] >= CS_ETM_MAX_CPUS)
		return refuse(md, "CPU number %" PRIu64 " in the metadata is past the limit of %d CPUs",
			      words[1], CS_ETM_MAX_CPUS);

	unit->arch = layout->arch;
	unit->cpu = words[1];
	nr_params = md->version ? words[2] : layout->nr_params;
	if (nr_params < layout->nr_params)
		return refuse(md, "the metadata of CPU %d has %" PRIu64 " parameters, and needs %u",
			      unit->cpu, nr_params, layout->nr_params);
	if (nr_params > nr_words - head)
		return refuse(md, "the metadata ends inside the %" PRIu64 " parameters of CPU %d",
			      nr_params, unit->cpu);

	unit->words = words;
	unit->nr_words = head + nr_params;
	if (cs_etm_unit__is_v3(unit))
		read_v3(unit, words + head);
	else
		read_v4(unit, words + head, nr_params);
	return 0;
}

static int index_by_cpu(struct cs_etm_metadata *md)
{
	md->by_cpu = calloc(md->nr_cpus, sizeof(*md->by_cpu));
	if (!md->by_cpu)
		return refuse(md, "out of memory");

	for (unsigned int i = 0; i < md->nr_units; i++) {
		struct cs_etm_unit *unit = &md->units[i];

		if (md->by_cpu[unit->cpu])
			return refuse(md, "the metadata describes CPU %d twice", unit->cpu);
		md->by_cpu[unit->cpu] = unit;
	}
	return 0;
}

int cs_etm_metadata__parse(struct cs_etm_metadata *md, const u64 *words, size_t nr_words)
{
	size_t pos = HEADER_WORDS;
	u32 nr_units;

	memset(md, 0, sizeof(*md));
	if (nr_words < HEADER_WORDS)
		return refuse(md, "the metadata is too short to have a header");
	if (words[0] > NEWEST_VERSION)
		return refuse(md, "header version %" PRIu64 " is newer than version %d, the newest that this perf reads",
			      words[0], NEWEST_VERSION);

	md->version = words[0];
	md->pmu_type = words[1] >> 32;
	md->snapshot = words[2];
	nr_units = words[1];
	if (!nr_units)
		return refuse(md, "the metadata describes no CPU");
	if (nr_units > CS_ETM_MAX_CPUS)
		return refuse(md, "the metadata claims %u CPUs, which is past the limit of %d",
			      nr_units, CS_ETM_MAX_CPUS);

	md->units = calloc(nr_units, sizeof(*md->units));
	if (!md->units)
		return refuse(md, "out of memory");

	for (; md->nr_units < nr_units; md->nr_units++) {
		struct cs_etm_unit *unit = &md->units[md->nr_units];
		int err = read_unit(md, unit, words + pos, nr_words - pos);

		if (err)
			return err;
		pos += unit->nr_words;
		md->nr_cpus = max(md->nr_cpus, (unsigned int)unit->cpu + 1);
	}
	if (pos != nr_words)
		return refuse(md, "the metadata has %zu words after its last CPU", nr_words - pos);
	return index_by_cpu(md);
}

void cs_etm_metadata__exit(struct cs_etm_metadata *md)
{
	zfree(&md->units);
	zfree(&md->by_cpu);
}

const struct cs_etm_unit *cs_etm_metadata__unit(const struct cs_etm_metadata *md, int cpu)
{
	return cpu >= 0 && (unsigned int)cpu < md->nr_cpus ? md->by_cpu[cpu] : NULL;
}
