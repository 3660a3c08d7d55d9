// SPDX-License-Identifier: GPL-2.0
/* Read and write the options of a cs_etm event where the running kernel has them. */
#include <errno.h>
#include <inttypes.h>
#include <linux/coresight-pmu.h>
#include <string.h>

#include "../../../util/debug.h"
#include "../../../util/evlist.h"
#include "../../../util/evsel.h"
#include "../../../util/pmu.h"
#include "cs-etm-format.h"

struct evsel *cs_etm_find_event(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		struct perf_pmu *pmu = evsel__find_pmu(evsel);

		if (pmu && !strcmp(pmu->name, CORESIGHT_ETM_PMU_NAME))
			return evsel;
	}
	return NULL;
}

/* The word of the attribute that holds an option, and the option's bits in it */
static __u64 *find_option(struct evsel *evsel, const char *name, u64 *mask)
{
	struct perf_pmu *pmu = evsel__find_pmu(evsel);

	*mask = perf_pmu__format_bits(pmu, name);
	switch (perf_pmu__format_type(pmu, name)) {
	case PERF_PMU_FORMAT_VALUE_CONFIG:
		return &evsel->core.attr.config;
	case PERF_PMU_FORMAT_VALUE_CONFIG1:
		return &evsel->core.attr.config1;
	case PERF_PMU_FORMAT_VALUE_CONFIG2:
		return &evsel->core.attr.config2;
	default:
		return NULL;
	}
}

bool cs_etm_has_option(struct evsel *evsel, const char *name)
{
	u64 mask;

	return find_option(evsel, name, &mask);
}

u64 cs_etm_get_option(struct evsel *evsel, const char *name)
{
	u64 mask, value = 0;
	__u64 *word = find_option(evsel, name, &mask);

	for (u64 bit = 1; word && mask; mask &= mask - 1, bit <<= 1) {
		if (*word & mask & -mask)
			value |= bit;
	}
	return value;
}

int cs_etm_put_option(struct evsel *evsel, const char *name, u64 value)
{
	u64 mask, bits = 0, rest = value;
	__u64 *word = find_option(evsel, name, &mask);

	if (!word) {
		pr_err("%s: this kernel has no '%s' option\n", CORESIGHT_ETM_PMU_NAME, name);
		return -EINVAL;
	}
	for (u64 left = mask; left; left &= left - 1, rest >>= 1) {
		if (rest & 1)
			bits |= left & -left;
	}
	if (rest) {
		pr_err("%s: %#" PRIx64 " is too big for this kernel's '%s' option\n",
		       CORESIGHT_ETM_PMU_NAME, value, name);
		return -EINVAL;
	}
	*word = (*word & ~mask) | bits;
	return 0;
}
