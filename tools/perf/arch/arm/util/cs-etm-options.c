// SPDX-License-Identifier: GPL-2.0
/* Choose and check the trace options of a cs_etm event, and describe them to the decoder. */
#include <errno.h>
#include <limits.h>
#include <linux/bits.h>
#include <linux/coresight-pmu.h>
#include <perf/cpumap.h>
#include <stdio.h>

#include "../../../util/debug.h"
#include "../../../util/evlist.h"
#include "../../../util/evsel.h"
#include "../../../util/evsel_config.h"
#include "../../../util/pmu.h"
#include "../../../util/record.h"
#include "cs-etm-format.h"
#include "cs-etm-options.h"

#define ETMCR_CYCLE_ACCURATE	BIT(12)
#define ETMCR_TIMESTAMP		BIT(28)
#define ETMCR_RETURN_STACK	BIT(29)

#define TRCIDR0_TSSIZE		GENMASK(28, 24)
#define TRCIDR2_CIDSIZE(reg)	(((reg) >> 5) & 0x1f)
#define TRCIDR2_VMIDSIZE(reg)	(((reg) >> 10) & 0x1f)
#define TRCIDR2_VMIDOPT		GENMASK(30, 29)
#define PID_BYTES		4

static bool has_timestamps(struct evsel *evsel)
{
	/* A kernel that has moved the option still obeys its old bit in a raw config=. */
	return cs_etm_get_option(evsel, "timestamp") ||
	       evsel->core.attr.config & BIT(ETM_OPT_TS);
}

static bool has_contextidr_el1(struct evsel *evsel)
{
	/* Before it could stand for either register, "contextid" was this one's name. */
	return cs_etm_get_option(evsel, cs_etm_has_option(evsel, "contextid1") ?
					"contextid1" : "contextid");
}

static bool has_contextidr_el2(struct evsel *evsel)
{
	return cs_etm_get_option(evsel, "contextid2");
}

static int turn_on(struct evsel *evsel, const char *name)
{
	struct evsel_config_term *given = evsel__get_config_term(evsel, CFG_CHG);
	u64 mask = perf_pmu__format_bits(&evsel__find_pmu(evsel)->format, name);

	/* A raw config= covers every bit, and speaks of no option in particular. */
	if (!mask || (given && given->val.cfg_chg != ~0ULL && given->val.cfg_chg & mask))
		return 0;
	return cs_etm_get_option(evsel, name) ? 0 : cs_etm_put_option(evsel, name, 1);
}

static bool read_register(struct evsel *evsel, int cpu, const char *name, u32 *value)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "cpu%d/%s", cpu, name);
	return perf_pmu__scan_file(evsel__find_pmu(evsel), path, "%x", value) == 1;
}

static int lacks(int cpu, const char *what, const char *option)
{
	pr_err("%s: the trace unit of CPU %d cannot trace %s; record with %s/%s=0/\n",
	       CORESIGHT_ETM_PMU_NAME, cpu, what, CORESIGHT_ETM_PMU_NAME, option);
	return -EINVAL;
}

static int check_cpu(struct evsel *evsel, int cpu, bool per_cpu)
{
	u32 idr0, idr2, ccer;

	if (read_register(evsel, cpu, "mgmt/etmccer", &ccer)) {
		if (has_contextidr_el1(evsel) || has_contextidr_el2(evsel))
			return lacks(cpu, "context IDs", "contextid");
		return 0;
	}
	if (!read_register(evsel, cpu, "trcidr/trcidr0", &idr0) ||
	    !read_register(evsel, cpu, "trcidr/trcidr2", &idr2)) {
		/* A thread is still traced while it is on the other CPUs. */
		pr_err("%s: CPU %d has no trace unit; load its driver, or pick other CPUs with -C\n",
		       CORESIGHT_ETM_PMU_NAME, cpu);
		return per_cpu ? -EINVAL : 0;
	}

	if (has_timestamps(evsel) && !(idr0 & TRCIDR0_TSSIZE))
		return lacks(cpu, "timestamps", "timestamp");
	if (has_contextidr_el1(evsel) && TRCIDR2_CIDSIZE(idr2) != PID_BYTES)
		return lacks(cpu, "CONTEXTIDR_EL1", "contextid1");
	if (has_contextidr_el2(evsel) &&
	    (!(idr2 & TRCIDR2_VMIDOPT) || TRCIDR2_VMIDSIZE(idr2) < PID_BYTES))
		return lacks(cpu, "CONTEXTIDR_EL2", "contextid2");
	return 0;
}

int cs_etm_set_options(struct evsel *evsel, const struct record_opts *opts)
{
	struct perf_cpu_map *requested = evsel->evlist->core.user_requested_cpus;
	struct perf_cpu_map *online = perf_cpu_map__new(NULL);
	bool per_cpu = !perf_cpu_map__empty(requested);
	struct perf_cpu cpu;
	int idx, err = 0;

	if (!online)
		return -ENOMEM;

	/* Time puts the CPUs' trace in order, and the context ID says whose it is. */
	if (per_cpu || opts->sample_time_set)
		err = turn_on(evsel, "timestamp");
	if (!err && per_cpu && !has_contextidr_el1(evsel) && !has_contextidr_el2(evsel))
		err = turn_on(evsel, "contextid");

	perf_cpu_map__for_each_cpu(cpu, idx, online) {
		if (!err && (!per_cpu || perf_cpu_map__has(requested, cpu)))
			err = check_cpu(evsel, cpu.cpu, per_cpu);
	}
	perf_cpu_map__put(online);
	return err;
}

u64 cs_etm_etmcr(struct evsel *evsel)
{
	return (cs_etm_get_option(evsel, "cycacc") ? ETMCR_CYCLE_ACCURATE : 0) |
	       (cs_etm_get_option(evsel, "retstack") ? ETMCR_RETURN_STACK : 0) |
	       (has_timestamps(evsel) ? ETMCR_TIMESTAMP : 0);
}

u64 cs_etm_trcconfigr(struct evsel *evsel)
{
	u64 vmid = BIT(ETM4_CFG_BIT_VMID) | BIT(ETM4_CFG_BIT_VMID_OPT);

	return (cs_etm_get_option(evsel, "branch_broadcast") ? BIT(ETM4_CFG_BIT_BB) : 0) |
	       (cs_etm_get_option(evsel, "cycacc") ? BIT(ETM4_CFG_BIT_CYCACC) : 0) |
	       (cs_etm_get_option(evsel, "retstack") ? BIT(ETM4_CFG_BIT_RETSTK) : 0) |
	       (has_timestamps(evsel) ? BIT(ETM4_CFG_BIT_TS) : 0) |
	       (has_contextidr_el1(evsel) ? BIT(ETM4_CFG_BIT_CTXTID) : 0) |
	       (has_contextidr_el2(evsel) ? vmid : 0);
}
