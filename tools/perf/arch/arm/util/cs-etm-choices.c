// SPDX-License-Identifier: GPL-2.0
/* Find the sinks and the system configurations of the cs_etm PMU in sysfs. */
#include <api/fs/fs.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/coresight-pmu.h>
#include <linux/string.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../../util/debug.h"
#include "../../../util/pmu.h"
#include "../../../util/strbuf.h"
#include "../../../util/strlist.h"
#include "../../../util/util.h"
#include "cs-etm-choices.h"

const struct cs_etm_kind cs_etm_kinds[CS_ETM_NR_KINDS] = {
	[CS_ETM_SINK]	= { "sink", "sinkid", "sinks", "" },
	[CS_ETM_CONFIG]	= { "configuration", "configid", "events", "configid=" },
};

struct strlist *cs_etm_kind__names(const struct cs_etm_kind *kind)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/bus/event_source/devices/%s/%s",
		 sysfs__mountpoint(), CORESIGHT_ETM_PMU_NAME, kind->folder);
	return lsdir(path, lsdir_no_dot_filter) ?: strlist__new(NULL, NULL);
}

u32 cs_etm_kind__id(const struct cs_etm_kind *kind, struct perf_pmu *pmu, const char *name)
{
	char path[PATH_MAX], text[64];

	snprintf(path, sizeof(path), "%s/%s", kind->folder, name);
	if (perf_pmu__scan_file(pmu, path, "%63s", text) != 1 || !strstarts(text, kind->prefix))
		return 0;
	return strtoul(text + strlen(kind->prefix), NULL, 16);
}

char *cs_etm_kind__name(const struct cs_etm_kind *kind, struct perf_pmu *pmu, u64 id)
{
	struct strlist *names = cs_etm_kind__names(kind);
	struct str_node *node;
	char *name = NULL;

	if (!names)
		return NULL;
	strlist__for_each_entry(node, names) {
		if (id && cs_etm_kind__id(kind, pmu, node->s) == id) {
			name = strdup(node->s);
			break;
		}
	}
	strlist__delete(names);
	return name;
}

static void add_name(struct strbuf *text, const struct cs_etm_kind *kind,
		     struct perf_pmu *pmu, u64 id)
{
	char *name = cs_etm_kind__name(kind, pmu, id);

	if (name)
		strbuf_addf(text, "\"%s\"", name);
	else
		strbuf_addf(text, "%s=%#" PRIx64, kind->option, id);
	free(name);
}

char *cs_etm_kind__clash(const struct cs_etm_kind *kind, struct perf_pmu *pmu, u64 id1, u64 id2)
{
	struct strbuf text = STRBUF_INIT;

	strbuf_addf(&text, "two %ss are given, ", kind->noun);
	add_name(&text, kind, pmu, id1);
	strbuf_addstr(&text, " and ");
	add_name(&text, kind, pmu, id2);
	strbuf_addstr(&text, "; an event takes only one");
	return strbuf_detach(&text, NULL);
}

char *cs_etm_choices(void)
{
	struct strbuf text = STRBUF_INIT;

	for (int i = 0; i < CS_ETM_NR_KINDS; i++) {
		struct strlist *names = cs_etm_kind__names(&cs_etm_kinds[i]);
		struct str_node *node;

		if (!names)
			break;
		strbuf_addf(&text, "%sAvailable %ss:", i ? "\n" : "", cs_etm_kinds[i].noun);
		strlist__for_each_entry(node, names)
			strbuf_addf(&text, " %s", node->s);
		if (strlist__empty(names))
			strbuf_addstr(&text, " (none)");
		strlist__delete(names);
	}
	return strbuf_detach(&text, NULL);
}

void cs_etm_print_choices(void)
{
	char *text = cs_etm_choices();

	if (text)
		pr_err("%s\n", text);
	free(text);
}
