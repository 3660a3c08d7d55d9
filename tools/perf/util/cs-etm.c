// SPDX-License-Identifier: GPL-2.0
/*
 * The auxtrace callbacks for Arm CoreSight.
 *
 * While the input is read, side-band events are held and the trace is only
 * indexed. All decoding happens at the end, in flush_events().
 */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "auxtrace.h"
#include "auxtrace/spool.h"
#include "cs-etm.h"
#include "cs-etm-decoder/cs-etm-traceid.h"
#include "cs-etm/dump.h"
#include "cs-etm/index.h"
#include "cs-etm/log.h"
#include "trace-code/tracker.h"
#include "cs-etm/merge.h"
#include "cs-etm/plan.h"
#include "cs-etm/source.h"
#include "cs-etm/turns.h"
#include "debug.h"
#include "evlist.h"
#include "evsel.h"
#include "sample.h"
#include "session.h"
#include "tool.h"

struct cs_etm {
	struct auxtrace auxtrace;
	struct perf_session *session;
	struct cs_etm_metadata md;
	struct cs_etm_trace_ids ids;
	struct cs_etm_options opts;
	struct auxtrace_spool spool;
	struct auxtrace_sideband sideband;
	struct auxtrace_loss loss;
	struct cs_etm_index index;
	struct cs_etm_turns turns;
	struct code_tracker maps;
	struct cs_etm_synth synth;
	struct cs_etm_dump dump;
	bool holding;
};

static struct cs_etm *cs_etm__of(struct perf_session *session)
{
	return container_of(session->auxtrace, struct cs_etm, auxtrace);
}

static bool cs_etm__decodes(const struct perf_session *session)
{
	return session->itrace_synth_opts && !session->itrace_synth_opts->dont_decode;
}

/* perf must know the kernel's maps before decoding, and may know what was there at the start. */
static bool cs_etm__must_hold(struct cs_etm *etm, union perf_event *event,
			      struct perf_sample *sample)
{
	u32 type = event->header.type;

	if ((type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2) &&
	    (sample->cpumode == PERF_RECORD_MISC_KERNEL ||
	     sample->cpumode == PERF_RECORD_MISC_GUEST_KERNEL))
		return false;
	/* What perf record lists has no time and no ID. With --tail-synthesize it comes last. */
	if ((type == PERF_RECORD_COMM || type == PERF_RECORD_FORK) &&
	    (!sample->time || (sample->time == (u64)-1 && !sample->id)))
		return false;

	etm->holding |= (sample->time && sample->time != (u64)-1) || type == PERF_RECORD_AUX ||
			type == PERF_RECORD_ITRACE_START || type == PERF_RECORD_TEXT_POKE;
	return etm->holding;
}

static int cs_etm__process_event(struct perf_session *session, union perf_event *event,
				 struct perf_sample *sample, const struct perf_tool *tool)
{
	struct cs_etm *etm = cs_etm__of(session);
	u32 nr = etm->sideband.nr + 1;

	if (!cs_etm__decodes(session))
		return 0;
	if (dump_trace)
		return cs_etm_dump__add_event(&etm->dump, event, sample);
	if (!tool->ordered_events) {
		pr_err("CoreSight ETM Trace requires ordered events\n");
		return -EINVAL;
	}

	if (etm->opts.itrace.log_plus_flags & AUXTRACE_LOG_FLG_ALL_PERF_EVTS)
		cs_etm_log__event(event, &session->machines.host);
	return cs_etm_index__add_event(&etm->index, event, sample, nr) ?:
	       cs_etm_turns__add_event(&etm->turns, event, sample, nr) ?:
	       code_tracker__add_event(&etm->maps, event, sample, nr) ?:
	       auxtrace_sideband__add(&etm->sideband, event, sample,
				      cs_etm__must_hold(etm, event, sample));
}

static int cs_etm__process_auxtrace_event(struct perf_session *session, union perf_event *event,
					  const struct perf_tool *tool __maybe_unused)
{
	struct cs_etm *etm = cs_etm__of(session);
	u64 offset;
	int err = auxtrace_spool__add(&etm->spool, &event->auxtrace, &offset);

	if (err)
		return err;
	return dump_trace ? cs_etm_dump__add_buffer(&etm->dump, &event->auxtrace, offset) :
			    cs_etm_index__add_buffer(&etm->index, &event->auxtrace, offset);
}

/* If samples were asked for and there are none, the reason */
static const char *cs_etm__why_no_samples(struct cs_etm *etm, const struct cs_etm_common *common,
					  const struct cs_etm_plan *plan)
{
	const struct cs_etm_options *opts = &etm->opts;
	bool asked = false;

	for (int event = 0; event < CS_ETM_NR_EVENTS; event++)
		asked |= cs_etm_synth__wants(&etm->synth, event);
	if (!asked || etm->synth.nr_samples > opts->itrace.initial_skip || session_done())
		return NULL;

	if (!etm->index.nr_buffers)
		return "the recording holds no trace";
	if (etm->synth.nr_samples)
		return "--itrace=s skips them all";
	if (opts->itrace.cpu_bitmap || opts->some_threads || opts->window_start ||
	    ~opts->window_end)
		return "--cpu, --pid, --tid or --time excludes them all";
	if (!plan->bytes || !common->nr_insns)
		return "it holds no instructions";
	return "it is shorter than the --itrace period, or has no such events";
}

/* No more than there is work for */
static unsigned int cs_etm__nr_threads(const struct cs_etm *etm)
{
	u64 bytes = 0;

	for (size_t i = 0; i < etm->index.nr_slices; i++)
		bytes += etm->index.slices[i].size;
	return min_t(u64, etm->opts.nr_threads, 1 + bytes / CS_ETM_PAGE_SIZE);
}

static int cs_etm__decode(struct cs_etm *etm)
{
	struct cs_etm_options *opts = &etm->opts;
	struct cs_etm_parts parts = {};
	struct cs_etm_plan plan = {};
	struct cs_etm_common common = {
		.opts = opts,
		.md = &etm->md,
		.sideband = &etm->sideband,
		.loss = &etm->loss,
		.synth = &etm->synth,
	};
	struct cs_etm_decoders *decoders = &common.decoders;
	int err = cs_etm_index__build(&etm->index, etm->sideband.nr) ?:
		  code_tracker__seal(&etm->maps, &etm->sideband);

	if (cs_etm_options__synced(opts)) {
		opts->setup.event_times = etm->sideband.times;
		opts->setup.nr_events = etm->sideband.nr;
	}
	if (err)
		return err;

	err = cs_etm_decoders__init(decoders, &opts->setup, cs_etm__nr_threads(etm));
	err = err ?: cs_etm_parts__build(&parts, &etm->index, &etm->turns, opts->timestamps,
					 cs_etm_options__synced(opts), decoders->pool);
	err = err ?: cs_etm_plan__build(&plan, &parts, opts, &etm->maps, &etm->sideband,
					decoders->pool);
	/* A reader of the output forgets a thread at its exit, so exits go after all of the plan. */
	if (!err && opts->itrace.inject && !cs_etm_options__synced(opts))
		err = auxtrace_sideband__postpone(&etm->sideband, PERF_RECORD_EXIT);
	err = err ?: cs_etm_merge__run(&common, &parts, &plan);
	if (!err)
		auxtrace_loss__summary(&etm->loss, cs_etm__why_no_samples(etm, &common, &plan),
				       common.nr_insns);

	cs_etm_decoders__exit(decoders);
	cs_etm_plan__exit(&plan);
	cs_etm_parts__exit(&parts);
	return err;
}

static int cs_etm__flush_events(struct perf_session *session, const struct perf_tool *tool)
{
	struct cs_etm *etm = cs_etm__of(session);

	if (!cs_etm__decodes(session))
		return 0;
	if (dump_trace)
		return cs_etm_dump__finish(&etm->dump);
	return tool->ordered_events ? cs_etm__decode(etm) : -EINVAL;
}

static void cs_etm__free_events(struct perf_session *session)
{
	struct cs_etm *etm = cs_etm__of(session);

	cs_etm_index__exit(&etm->index);
	auxtrace_spool__exit(&etm->spool);
}

static void cs_etm__free(struct perf_session *session)
{
	struct cs_etm *etm = cs_etm__of(session);

	cs_etm__free_events(session);
	if (etm->opts.itrace.log)
		cs_etm_log__close();
	cs_etm_synth__exit(&etm->synth);
	cs_etm_turns__exit(&etm->turns);
	code_tracker__exit(&etm->maps);
	auxtrace_loss__exit(&etm->loss);
	auxtrace_sideband__exit(&etm->sideband);
	cs_etm_trace_ids__exit(&etm->ids);
	cs_etm_metadata__exit(&etm->md);
	free(etm);
	session->auxtrace = NULL;
}

static bool cs_etm__evsel_is_auxtrace(struct perf_session *session, struct evsel *evsel)
{
	return evsel->core.attr.type == cs_etm__of(session)->md.pmu_type;
}

static struct evsel *cs_etm__evsel(struct perf_session *session)
{
	struct evsel *evsel;

	evlist__for_each_entry(session->evlist, evsel) {
		if (cs_etm__evsel_is_auxtrace(session, evsel))
			return evsel;
	}
	return NULL;
}

static int cs_etm__read_metadata(struct cs_etm *etm, const struct perf_record_auxtrace_info *info)
{
	size_t size = max_t(size_t, info->header.size, sizeof(*info)) - sizeof(*info);
	const u64 *words = (const u64 *)info->priv;
	int err = cs_etm_metadata__parse(&etm->md, words, size / sizeof(*words));

	if (dump_trace)
		cs_etm_dump__metadata(&etm->md, words, size / sizeof(*words));
	if (err) {
		pr_err("CoreSight: %s\n", etm->md.error);
		return err;
	}

	err = cs_etm_trace_ids__init(&etm->ids, &etm->md) ?:
	      cs_etm__map_trace_ids_metadata(&etm->ids);
	if (err)
		pr_err("CoreSight: %s\n", etm->ids.error);
	return err ?: auxtrace_sideband__check_cpu(etm->md.nr_cpus - 1);
}

static int cs_etm__init(struct cs_etm *etm, const struct perf_record_auxtrace_info *info)
{
	struct perf_session *session = etm->session;
	struct evsel *evsel;
	int err;

	auxtrace_spool__init(&etm->spool, session);
	cs_etm_index__init(&etm->index, &etm->spool, &etm->ids);
	auxtrace_loss__init(&etm->loss, session, "CoreSight");
	etm->opts.setup.code = &etm->maps.code;
	err = code_tracker__init(&etm->maps, session) ?:
	      auxtrace_sideband__init(&etm->sideband, session) ?:
	      cs_etm__read_metadata(etm, info);
	if (err || !cs_etm__decodes(session))
		return err;

	evsel = cs_etm__evsel(session);
	err = cs_etm_turns__init(&etm->turns, session->evlist, etm->md.nr_cpus) ?:
	      cs_etm_options__init(&etm->opts, session, &etm->md, evsel) ?:
	      cs_etm_synth__init(&etm->synth, session, &etm->opts, &etm->maps.code, evsel);
	if (!err && etm->opts.itrace.log)
		err = cs_etm_log__open(&etm->opts.itrace);
	return err ?: dump_trace ? cs_etm_dump__start(&etm->dump, session, &etm->index) : 0;
}

int cs_etm__process_auxtrace_info(union perf_event *event, struct perf_session *session)
{
	struct cs_etm *etm;
	int err;

	if (session->auxtrace) {
		pr_err("CoreSight: the recording describes its trace twice\n");
		return -EINVAL;
	}
	etm = zalloc(sizeof(*etm));
	if (!etm)
		return -ENOMEM;

	etm->session = session;
	etm->auxtrace = (struct auxtrace) {
		.process_event = cs_etm__process_event,
		.process_auxtrace_event = cs_etm__process_auxtrace_event,
		.flush_events = cs_etm__flush_events,
		.free_events = cs_etm__free_events,
		.free = cs_etm__free,
		.evsel_is_auxtrace = cs_etm__evsel_is_auxtrace,
	};
	session->auxtrace = &etm->auxtrace;

	err = cs_etm__init(etm, &event->auxtrace_info);
	if (err)
		cs_etm__free(session);
	return err;
}
