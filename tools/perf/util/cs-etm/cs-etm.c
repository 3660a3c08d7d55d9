// SPDX-License-Identifier: GPL-2.0
/* The auxtrace callbacks for Arm CoreSight, and the consumers of each source. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "auxtrace.h"
#include "cs-etm.h"
#include "cs-etm/dump.h"
#include "cs-etm/log.h"
#include "cs-etm/queue.h"
#include "cs-etm/stack.h"
#include "cs-etm/synth.h"
#include "data.h"
#include "debug.h"
#include "env.h"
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
	struct cs_etm_queues queues;
	struct cs_etm_stacks stacks;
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
	struct cs_etm_queues *queues = &etm->queues;
	bool hold;

	if (!cs_etm__decodes(session))
		return 0;
	if (dump_trace)
		return cs_etm_dump__add_event(&etm->dump, event, sample);
	if (!tool->ordered_events) {
		pr_err("CoreSight ETM Trace requires ordered events\n");
		return -EINVAL;
	}

	if (queues->opts.itrace.log_plus_flags & AUXTRACE_LOG_FLG_ALL_PERF_EVTS)
		cs_etm_log__event(event, &session->machines.host);
	hold = cs_etm__must_hold(etm, event, sample);
	return cs_etm_slicer__add_event(&queues->slicer, event, sample) ?:
	       cs_etm_turns__add_event(&queues->turns, event,
				       sample, queues->pipeline.sideband.nr + 1) ?:
	       code_tracker__add_event(&queues->tracker, event, sample, hold) ?:
	       auxtrace_pipeline__event(&queues->pipeline, event, sample, hold);
}

static int cs_etm__process_auxtrace_event(struct perf_session *session, union perf_event *event,
					  const struct perf_tool *tool __maybe_unused)
{
	struct cs_etm *etm = cs_etm__of(session);
	u64 at;

	if (!dump_trace)
		return auxtrace_pipeline__buffer(&etm->queues.pipeline, &event->auxtrace);
	return aux_index__read(&etm->queues.pipeline.index, &event->auxtrace, &at) ?:
	       cs_etm_dump__add_buffer(&etm->dump, &event->auxtrace, at);
}

static int cs_etm__add_consumers(struct cs_etm_queues *queues, struct cs_etm_source *source)
{
	struct cs_etm *etm = container_of(queues, struct cs_etm, queues);
	const struct cs_etm_options *opts = &queues->opts;
	struct auxtrace_consumer *own = opts->itrace.consumer;
	int err = opts->itrace.log ? cs_etm_source__add(source, cs_etm_log__start()) : 0;

	if (!err && own)
		err = cs_etm_source__add(source, own->start(own));
	if (!err && cs_etm_synth__wants_any(&etm->synth))
		err = cs_etm_source__add(source, cs_etm_samples__start(&etm->synth));
	if (!err && (opts->call_stacks || opts->branch_stack_size))
		err = cs_etm_source__add(source, cs_etm_calls__start(&etm->stacks));
	return err;
}

static int cs_etm__notice(void *data, const union perf_event *event, struct perf_sample *sample)
{
	struct cs_etm *etm = data;
	struct auxtrace_consumer *own = etm->queues.opts.itrace.consumer;
	u32 type = event->header.type;
	struct cs_etm_stack *stack;

	if (type != PERF_RECORD_SAMPLE && type != PERF_RECORD_SWITCH &&
	    type != PERF_RECORD_SWITCH_CPU_WIDE)
		return 0;
	stack = cs_etm_stacks__find(&etm->stacks, sample->tid, sample->cpu);
	if (type != PERF_RECORD_SAMPLE && stack && stack->callers.own &&
	    cs_etm_options__synced(&etm->queues.opts))
		own->switched(own, stack->callers.own,
			      event->header.misc & PERF_RECORD_MISC_SWITCH_OUT, sample->time);

	/* A thread that ran on an untraced CPU may return to the same place, under other calls. */
	if (type == PERF_RECORD_SAMPLE)
		cs_etm_synth__amend(&etm->synth, stack, sample);
	else if (type == PERF_RECORD_SWITCH_CPU_WIDE && stack && !stack->running &&
		 sample->cpu != (u32)-1 && !cs_etm_metadata__unit(&etm->md, sample->cpu))
		cs_etm_stack__gap(stack, CS_ETM_GAP_TRACE, NULL, 0);
	return 0;
}

static void cs_etm__forget(void *data, pid_t tid, u32 nr)
{
	struct cs_etm *etm = data;

	cs_etm_stacks__forget(&etm->stacks, tid);
	code_tracker__forget(&etm->queues.tracker, tid, nr);
}

/* Trace without frames has a sink of its own. */
static unsigned int cs_etm__sink_of(struct aux_index *index, const struct auxtrace_ring *ring)
{
	struct cs_etm *etm = container_of(index, struct cs_etm, queues.pipeline.index);
	const struct auxtrace_aux *aux = ring->auxs.size ? auxtrace_ring__aux(ring, 0) : NULL;
	const struct cs_etm_unit *unit = cs_etm_metadata__unit(&etm->md, ring->id);

	if (index->per_thread || !unit || (aux && aux->start != aux->end ?
	    aux->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW : unit->arch == CS_ETM_ARCH_ETE))
		return 0;
	return 1 + cs_etm__sink_number(&etm->ids, ring->id);
}

/* If samples were asked for and there are none, the reason */
static const char *cs_etm__why_no_samples(struct cs_etm *etm)
{
	const struct cs_etm_options *opts = &etm->queues.opts;

	if (!cs_etm_synth__wants_any(&etm->synth) ||
	    etm->synth.nr_samples > opts->itrace.initial_skip || session_done())
		return NULL;

	if (!etm->queues.pipeline.index.bytes)
		return "the recording holds no trace";
	if (etm->synth.nr_samples)
		return "--itrace=s skips them all";
	if (opts->itrace.cpu_bitmap || opts->some_threads || opts->window_start ||
	    ~opts->window_end)
		return "--cpu, --pid, --tid or --time excludes them all";
	if (!etm->queues.nr_insns)
		return "it holds no instructions";
	return "it is shorter than the --itrace period, or has no such events";
}

static int cs_etm__flush_events(struct perf_session *session, const struct perf_tool *tool)
{
	struct cs_etm *etm = cs_etm__of(session);
	struct cs_etm_queues *queues = &etm->queues;
	int err;

	if (!cs_etm__decodes(session))
		return 0;
	if (dump_trace)
		return cs_etm_dump__finish(&etm->dump);
	err = tool->ordered_events ? auxtrace_pipeline__advance(&queues->pipeline, AUXTRACE_END) :
				     -EINVAL;
	if (!err)
		auxtrace_loss__summary(&queues->pipeline.loss, cs_etm__why_no_samples(etm),
				       queues->nr_insns);
	return err;
}

static void cs_etm__free_events(struct perf_session *session)
{
	struct cs_etm *etm = cs_etm__of(session);

	cs_etm_queues__exit(&etm->queues);
	cs_etm_slicer__exit(&etm->queues.slicer);
	aux_index__exit(&etm->queues.pipeline.index);
}

static void cs_etm__free(struct perf_session *session)
{
	struct cs_etm *etm = cs_etm__of(session);

	cs_etm__free_events(session);
	if (etm->queues.opts.itrace.log)
		cs_etm_log__close();
	cs_etm_synth__exit(&etm->synth);
	cs_etm_stacks__exit(&etm->stacks);
	cs_etm_turns__exit(&etm->queues.turns);
	code_tracker__exit(&etm->queues.tracker);
	auxtrace_pipeline__exit(&etm->queues.pipeline);
	cs_etm_trace_ids__exit(&etm->ids);
	cs_etm_metadata__exit(&etm->md);
	free(etm);
	session->auxtrace = NULL;
}

static bool cs_etm__evsel_is_auxtrace(struct perf_session *session, struct evsel *evsel)
{
	return evsel->core.attr.type == cs_etm__of(session)->md.pmu_type;
}

static const char *cs_etm__exception_name(struct perf_session *session, struct perf_sample *sample)
{
	const struct cs_etm_metadata *md = &cs_etm__of(session)->md;
	const struct cs_etm_unit *unit = cs_etm_metadata__unit(md, sample->cpu) ?: md->units;
	const struct perf_synth_intel_evt *raw = perf_sample__synth_ptr(sample);

	return perf_sample__bad_synth_size(sample, *raw) ? NULL :
	       cs_etm_exception__type(cs_etm_unit__is_v3(unit), raw->vector)->name;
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

/*
 * Does the end of a file bear on its start? perf record may list the mappings
 * last, and the first patch of kernel text tells what was there before.
 */
static bool cs_etm__needs_end(struct perf_session *session)
{
	const struct perf_env *env = perf_session__env(session);
	struct evsel *evsel;
	bool needs = false;

	for (int i = 0; i < env->nr_cmdline; i++)
		needs |= strstarts(env->cmdline_argv[i], "--tail") ||
			 strstarts(env->cmdline_argv[i], "--overw");
	evlist__for_each_entry(session->evlist, evsel)
		needs |= evsel->core.attr.text_poke;
	return needs;
}

static int cs_etm__init(struct cs_etm *etm, const struct perf_record_auxtrace_info *info)
{
	struct perf_session *session = etm->session;
	struct cs_etm_queues *queues = &etm->queues;
	struct auxtrace_pipeline *pipeline = &queues->pipeline;
	struct cs_etm_options *opts = &queues->opts;
	struct evsel *evsel;
	int err;

	opts->setup.code = &queues->tracker.code;
	err = auxtrace_pipeline__init(pipeline, session, "CoreSight") ?:
	      code_tracker__init(&queues->tracker, &pipeline->sideband) ?:
	      cs_etm_slicer__init(&queues->slicer, &pipeline->index, &etm->ids) ?:
	      cs_etm__read_metadata(etm, info);
	if (err || !cs_etm__decodes(session))
		return err;

	evsel = cs_etm__evsel(session);
	err = cs_etm_turns__init(&queues->turns, session->evlist, etm->md.nr_cpus) ?:
	      cs_etm_options__init(opts, session, &etm->md, evsel) ?:
	      cs_etm_synth__init(&etm->synth, session, opts, opts->setup.code, evsel) ?:
	      cs_etm_stacks__init(&etm->stacks, session, opts, opts->setup.code);
	if (!err && opts->itrace.log)
		err = cs_etm_log__open(&opts->itrace);
	if (err || dump_trace)
		return err ?: cs_etm_dump__start(&etm->dump, session, &queues->slicer);

	opts->setup.code->patches.alike = cs_etm_insn__a64_alike;
	queues->tracker.kernel.wants_vmlinux = opts->itrace.consumer &&
					       opts->itrace.consumer->link_addresses;
	pipeline->loss.kcore = queues->tracker.kernel.kcore.copy;
	queues->add_consumers = cs_etm__add_consumers;
	pipeline->advance = cs_etm_queues__advance;
	/* In a file from perf inject, the rounds of the input come before all samples. */
	pipeline->keeps_backlog = cs_etm__needs_end(session) || opts->last ||
				  (opts->itrace.inject && !perf_data__is_pipe(session->data));
	pipeline->index.sink_of = cs_etm__sink_of;
	pipeline->sideband.notice = opts->call_stacks ? cs_etm__notice : NULL;
	pipeline->sideband.data = etm;
	pipeline->sideband.exits.forget = cs_etm__forget;
	pipeline->sideband.exits.data = etm;
	return 0;
}

int cs_etm__open(union perf_event *event, struct perf_session *session)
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
		.exception_name = cs_etm__exception_name,
		.evsel_is_auxtrace = cs_etm__evsel_is_auxtrace,
	};
	session->auxtrace = &etm->auxtrace;

	err = cs_etm__init(etm, &event->auxtrace_info);
	if (err)
		cs_etm__free(session);
	return err;
}
