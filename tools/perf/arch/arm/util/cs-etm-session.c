// SPDX-License-Identifier: GPL-2.0
/* Select the sink and the system configuration of a cs_etm event. */
#include <errno.h>
#include <inttypes.h>
#include <linux/coresight-pmu.h>
#include <linux/list.h>
#include <stdlib.h>

#include "../../../util/debug.h"
#include "../../../util/evsel.h"
#include "../../../util/evsel_config.h"
#include "cs-etm-choices.h"
#include "cs-etm-format.h"
#include "cs-etm-session.h"

#define refuse(fmt, ...) ({						\
	pr_err(CORESIGHT_ETM_PMU_NAME ": " fmt "\n", ##__VA_ARGS__);	\
	-EINVAL;							\
})

static int select_id(struct perf_pmu *pmu, struct evsel *evsel,
		     const struct cs_etm_kind *kind, const char *name, u32 id)
{
	u64 given = cs_etm_get_option(evsel, kind->option);

	if (!cs_etm_has_option(evsel, kind->option))
		return refuse("cannot select %s \"%s\": this kernel has no '%s' option",
			      kind->noun, name, kind->option);
	if (given && given != id) {
		char *clash = cs_etm_kind__clash(kind, pmu, given, id);
		int err = clash ? refuse("%s", clash) : -ENOMEM;

		free(clash);
		return err;
	}
	return cs_etm_put_option(evsel, kind->option, id);
}

static int select_name(struct perf_pmu *pmu, struct evsel *evsel, const char *name)
{
	const char *configid = cs_etm_kinds[CS_ETM_CONFIG].option;

	/* Sinks come first: they had the syntax before configurations existed. */
	for (int i = 0; i < CS_ETM_NR_KINDS; i++) {
		u32 id = cs_etm_kind__id(&cs_etm_kinds[i], pmu, name);

		if (id)
			return select_id(pmu, evsel, &cs_etm_kinds[i], name, id);
	}
	if (!cs_etm_has_option(evsel, configid))
		return refuse("\"%s\" is not a sink, and cannot be a configuration: this kernel has no '%s' option",
			      name, configid);
	return refuse("\"%s\" is neither a sink nor a configuration", name);
}

/* The kernel takes an unknown sink for no sink, and an unknown configuration for ENOMEM. */
static int check_id(struct perf_pmu *pmu, struct evsel *evsel, const struct cs_etm_kind *kind)
{
	u64 id = cs_etm_get_option(evsel, kind->option);
	char *name;

	if (!id)
		return 0;
	name = cs_etm_kind__name(kind, pmu, id);
	if (!name)
		return refuse("no %s has %s=%#" PRIx64, kind->noun, kind->option, id);
	pr_debug("%s: %s %s\n", CORESIGHT_ETM_PMU_NAME, kind->noun, name);
	free(name);
	return 0;
}

static int select_all(struct perf_pmu *pmu, struct evsel *evsel)
{
	u64 preset = cs_etm_get_option(evsel, "preset");
	struct evsel_config_term *term;
	int err;

	list_for_each_entry(term, &evsel->config_terms, list) {
		if (term->type != EVSEL__CONFIG_TERM_DRV_CFG)
			continue;
		err = select_name(pmu, evsel, term->val.str);
		if (err)
			return err;
	}
	for (int i = 0; i < CS_ETM_NR_KINDS; i++) {
		err = check_id(pmu, evsel, &cs_etm_kinds[i]);
		if (err)
			return err;
	}
	if (preset && !cs_etm_get_option(evsel, cs_etm_kinds[CS_ETM_CONFIG].option))
		return refuse("preset=%" PRIu64 " needs a configuration to be a preset of", preset);
	return 0;
}

int cs_etm_set_session_attr(struct perf_pmu *pmu, struct evsel *evsel)
{
	int err = select_all(pmu, evsel);

	if (err)
		cs_etm_print_choices();
	return err;
}
