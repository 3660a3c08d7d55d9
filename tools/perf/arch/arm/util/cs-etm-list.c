// SPDX-License-Identifier: GPL-2.0
/* Show the sinks, system configurations and presets of cs_etm in 'perf list'. */
#include <limits.h>
#include <linux/coresight-pmu.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../../util/pmu.h"
#include "../../../util/print-events.h"
#include "../../../util/strlist.h"
#include "cs-etm-choices.h"
#include "cs-etm-presets.h"

struct listing {
	struct perf_pmu *pmu;
	print_choice_fn print;
	void *state;
};

static void list_sink(struct listing *list, const char *name)
{
	char event[NAME_MAX + 32];

	snprintf(event, sizeof(event), "%s/@%s/", list->pmu->name, name);
	list->print(list->state, list->pmu, "coresight sinks", event, "Send the trace to this sink");
}

static void list_config(struct listing *list, const char *name)
{
	static const char topic[] = "coresight configurations";
	/* "@name" would mean the sink, if there is one of that name. */
	const char *at = cs_etm_kind__id(&cs_etm_kinds[CS_ETM_SINK], list->pmu, name) ? "" : "@";
	char *text = cs_etm_config__description(name);
	char event[NAME_MAX + 32];

	snprintf(event, sizeof(event), "%s/%s%s/", list->pmu->name, at, name);
	list->print(list->state, list->pmu, topic, event,
		    text ?: "Mount configfs on /sys/kernel/config to see its description and presets");
	free(text);

	for (int preset = 1; (text = cs_etm_config__preset(name, preset)); preset++) {
		snprintf(event, sizeof(event), "%s/%s%s,preset=%d/", list->pmu->name, at, name, preset);
		list->print(list->state, list->pmu, topic, event, text);
		free(text);
	}
}

static void list_kind(struct listing *list, int kind, void (*show)(struct listing *, const char *))
{
	struct strlist *names = cs_etm_kind__names(&cs_etm_kinds[kind]);
	struct str_node *node;

	if (!names)
		return;
	strlist__for_each_entry(node, names)
		show(list, node->s);
	strlist__delete(names);
}

void arch_pmu__print_choices(struct perf_pmu *pmu, print_choice_fn print, void *state)
{
	struct listing list = { pmu, print, state };

	if (strcmp(pmu->name, CORESIGHT_ETM_PMU_NAME))
		return;
	list_kind(&list, CS_ETM_SINK, list_sink);
	list_kind(&list, CS_ETM_CONFIG, list_config);
}
