// SPDX-License-Identifier: GPL-2.0
/* Name the likely causes when a cs_etm recording cannot start, or stays empty. */
#include <inttypes.h>
#include <linux/coresight-pmu.h>
#include <linux/string.h>
#include <stdlib.h>

#include "../../../util/debug.h"
#include "../../../util/evlist.h"
#include "../../../util/evsel.h"
#include "../../../util/pmu.h"
#include "../../../util/record.h"
#include "../../../util/record-hints.h"
#include "cs-etm-choices.h"
#include "cs-etm-format.h"
#include "cs-etm-presets.h"

#define hint(fmt, ...) pr_warning("  - " fmt "\n", ##__VA_ARGS__)

/* The name of the event's sink or configuration, to be freed; or NULL */
static char *chosen(struct evsel *evsel, int which)
{
	const struct cs_etm_kind *kind = &cs_etm_kinds[which];

	return cs_etm_kind__name(kind, evsel__find_pmu(evsel),
				 cs_etm_get_option(evsel, kind->option));
}

static void hint_path(const char *sink)
{
	/* The driver names each TRBE after its CPU. */
	if (strstarts(sink, "trbe"))
		hint("sink \"%s\" serves one CPU only; name no sink, and each CPU uses its own",
		     sink);
	else
		hint("sink \"%s\" has no path from a traced CPU; name another sink, or pick CPUs with -C",
		     sink);
}

void arch_record__hint_no_memory(struct evlist *evlist, const struct record_opts *opts)
{
	struct evsel *evsel = cs_etm_find_event(evlist);
	char *sink, *config;

	if (!evsel)
		return;
	sink = chosen(evsel, CS_ETM_SINK);
	config = chosen(evsel, CS_ETM_CONFIG);

	pr_warning("%s: the kernel gives this error for any failure to set up trace. Likely causes:\n",
		   CORESIGHT_ETM_PMU_NAME);
	if (sink)
		hint_path(sink);
	else
		hint("a traced CPU has no path to any sink; load the drivers of the sinks and links, or pick CPUs with -C");
	if (config)
		hint("configuration \"%s\" could not be activated", config);
	hint("there is no room for a trace buffer of %u pages; ask for fewer with -m,PAGES",
	     opts->auxtrace_mmap_pages);
	cs_etm_print_choices();
	free(sink);
	free(config);
}

/* Returns true if the preset is certain to be the cause. */
static bool hint_preset(const char *config, int preset)
{
	int nr = cs_etm_config__nr_presets(config);

	if (nr < 0)
		hint("configuration \"%s\" may have no preset %d; see 'perf list %s'",
		     config, preset, CORESIGHT_ETM_PMU_NAME);
	else if (preset > nr)
		hint("configuration \"%s\" has no preset %d; it has %d", config, preset, nr);
	return nr >= 0 && preset > nr;
}

void arch_record__hint_no_trace(struct evlist *evlist, const struct record_opts *opts)
{
	struct evsel *evsel = cs_etm_find_event(evlist);
	char *sink, *config;
	int preset;

	if (!evsel)
		return;
	sink = chosen(evsel, CS_ETM_SINK);
	config = chosen(evsel, CS_ETM_CONFIG);
	preset = cs_etm_get_option(evsel, "preset");

	pr_warning("Warning: %s recorded no trace. Likely causes:\n", CORESIGHT_ETM_PMU_NAME);
	if (config && preset && hint_preset(config, preset))
		goto out;
	if (opts->auxtrace_snapshot_mode && !opts->auxtrace_snapshot_on_exit)
		hint("no snapshot was taken; send SIGUSR2 to perf, or use -Se for one at exit");
	if (evsel->filter)
		hint("nothing ran that the address filter lets through");
	if (config)
		hint("a trace unit lacks what configuration \"%s\" needs", config);
	if (sink && opts->target.per_thread)
		hint_path(sink);
	hint("the sink is in use by another session, or a trace unit lacks an option that was asked for");
	hint("nothing ran on the traced CPUs");
out:
	free(sink);
	free(config);
}
