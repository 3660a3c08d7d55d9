// SPDX-License-Identifier: GPL-2.0
/* Tell the reader of a pipe the names of the events that are made from SPE records. */
#include <errno.h>
#include <linux/kernel.h>

#include "arm-spe/names.h"
#include "evlist.h"
#include "evsel.h"
#include "session.h"
#include "synthetic-events.h"
#include "tool.h"

struct namer {
	struct perf_tool tool;
	struct perf_session *session;
};

static int deliver(const struct perf_tool *tool, union perf_event *event,
		   struct perf_sample *sample __maybe_unused,
		   struct machine *machine __maybe_unused)
{
	const struct namer *namer = container_of(tool, struct namer, tool);

	return perf_session__deliver_synth_event(namer->session, event, NULL);
}

int arm_spe_names__finish(struct perf_session *session, struct evsel *last_recorded, bool inject)
{
	struct namer namer = { .session = session };
	struct evsel *evsel = last_recorded;
	int err = 0;

	while (!err && evsel != evlist__last(session->evlist)) {
		evsel = evsel__next(evsel);
		if (!evsel->name)
			err = -ENOMEM;
		else if (inject)
			err = perf_event__synthesize_event_update_name(&namer.tool, evsel, deliver);
	}
	return err;
}
