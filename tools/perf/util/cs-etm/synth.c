// SPDX-License-Identifier: GPL-2.0
/* Describe the synthesized events to the session, and deliver their samples. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace-core.h"
#include "branch.h"
#include "cs-etm/options.h"
#include "cs-etm/stack.h"
#include "cs-etm/synth.h"
#include "debug.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "machine.h"
#include "sample.h"
#include "session.h"
#include "thread.h"

/* The type of control flow event that perf script knows from Intel PT */
#define CFE_INTR	1

static int add_event(struct cs_etm_synth *synth, enum cs_etm_event event,
		     const struct perf_event_attr *attr, u64 *id)
{
	synth->events[event].id = (*id)++;
	synth->events[event].sample_type = attr->sample_type;
	synth->events[event].branch_sample_type = attr->branch_sample_type;
	return perf_session__deliver_synth_attr_event(synth->session, attr,
						      synth->events[event].id);
}

static struct perf_event_attr common_attr(const struct cs_etm_options *opts,
					  const struct perf_event_attr *like)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.sample_type = (like->sample_type & PERF_SAMPLE_MASK) |
			       PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD,
		.read_format = like->read_format,
		.exclude_user = like->exclude_user,
		.exclude_kernel = like->exclude_kernel,
		.exclude_hv = like->exclude_hv,
		.exclude_host = like->exclude_host,
		.exclude_guest = like->exclude_guest,
		.sample_id_all = like->sample_id_all,
	};

	/* In a file, a sample without a time would be read before the mappings that have one. */
	if (opts->timestamps)
		attr.sample_type |= PERF_SAMPLE_TIME;
	else if (!opts->itrace.inject)
		attr.sample_type &= ~(u64)PERF_SAMPLE_TIME;
	return attr;
}

static int add_exceptions(struct cs_etm_synth *synth, struct perf_event_attr attr, u64 *id)
{
	struct evsel *evsel;
	int err;

	attr.type = PERF_TYPE_SYNTH;
	attr.config = PERF_SYNTH_INTEL_EVT;
	attr.sample_period = 1;
	attr.sample_type |= PERF_SAMPLE_RAW;
	err = add_event(synth, CS_ETM_EVENT_EXCEPTIONS, &attr, id);

	evsel = evlist__id2evsel_strict(synth->session->evlist, *id - 1);
	if (evsel) {
		free(evsel->name);
		evsel->name = strdup("evt");
	}
	return err;
}

static int add_events(struct cs_etm_synth *synth, struct evsel *evsel)
{
	const struct itrace_synth_opts *itrace = &synth->opts->itrace;
	struct perf_event_attr attr = common_attr(synth->opts, &evsel->core.attr);
	u64 id = auxtrace_synth_id_range_start(evsel);
	int err = 0;

	if (itrace->branches) {
		struct perf_event_attr branches = attr;

		branches.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
		branches.sample_period = 1;
		/* A sample has no field for its flags, so in a file they are its raw data. */
		branches.sample_type |= PERF_SAMPLE_ADDR | (itrace->inject ? PERF_SAMPLE_RAW : 0);
		err = add_event(synth, CS_ETM_EVENT_BRANCHES, &branches, &id);
	}

	if (itrace->last_branch) {
		attr.sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_HW_INDEX;
	}
	if (itrace->callchain)
		attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr.sample_period = itrace->period;

	attr.config = PERF_COUNT_HW_INSTRUCTIONS;
	if (!err && itrace->instructions)
		err = add_event(synth, CS_ETM_EVENT_INSTRUCTIONS, &attr, &id);
	attr.config = PERF_COUNT_HW_CPU_CYCLES;
	if (!err && itrace->cycles)
		err = add_event(synth, CS_ETM_EVENT_CYCLES, &attr, &id);
	if (!err && itrace->intr_events)
		err = add_exceptions(synth, attr, &id);
	return err;
}

int cs_etm_synth__init(struct cs_etm_synth *synth, struct perf_session *session,
		       const struct cs_etm_options *opts, struct trace_code *code,
		       struct evsel *evsel)
{
	const struct itrace_synth_opts *itrace = &opts->itrace;
	struct evsel *other;

	*synth = (struct cs_etm_synth) {
		.session = session,
		.opts = opts,
		.window.code = code,
		.event = malloc(PERF_SAMPLE_MAX_SIZE),
		.chain = calloc(itrace->callchain_sz + 2, sizeof(u64)),
		.branches = zalloc(sizeof(struct branch_stack) +
				   (opts->branch_stack_size + 1) * sizeof(struct branch_entry)),
	};
	if (!synth->event || !synth->chain || !synth->branches)
		return -ENOMEM;
	if (!evsel || !evsel->core.ids) {
		pr_debug("No selected events with CoreSight Trace data\n");
		return 0;
	}

	if (itrace->calls)
		synth->branch_filter |= PERF_IP_FLAG_CALL;
	if (itrace->returns)
		synth->branch_filter |= PERF_IP_FLAG_RETURN;
	if (synth->branch_filter)
		synth->branch_filter |= PERF_IP_FLAG_TRACE_BEGIN | PERF_IP_FLAG_TRACE_END;
	if (!synth->branch_filter || !itrace->branches)
		synth->branch_filter = itrace->branches ? ~0U : 0;

	evlist__for_each_entry(session->evlist, other) {
		u64 lacking = ~other->core.attr.sample_type;

		if (itrace->add_callchain)
			other->synth_sample_type |= PERF_SAMPLE_CALLCHAIN & lacking;
		if (itrace->add_last_branch)
			other->synth_sample_type |= PERF_SAMPLE_BRANCH_STACK & lacking;
	}
	return add_events(synth, evsel);
}

void cs_etm_synth__exit(struct cs_etm_synth *synth)
{
	for (int event = 0; event < CS_ETM_NR_EVENTS; event++)
		perf_sample__exit(&synth->events[event].sample);
	zfree(&synth->event);
	zfree(&synth->chain);
	zfree(&synth->branches);
}

static void add_callchain(struct cs_etm_synth *synth, const struct cs_etm_stack *stack, bool late,
			  struct perf_sample *sample)
{
	/* The context that it starts with does not count. */
	cs_etm_stack__callchain(stack, synth->window.code->kernel_start, sample->ip, late,
				synth->chain, synth->opts->itrace.callchain_sz + 1);
	sample->callchain = synth->chain;
}

static void add_branches(struct cs_etm_synth *synth, const struct cs_etm_stack *stack, bool late,
			 struct perf_sample *sample)
{
	cs_etm_stack__branches(stack, sample->ip, late, synth->branches);
	synth->branches->hw_idx = 0;
	sample->branch_stack = synth->branches;
	sample->no_hw_idx = false;
}

void cs_etm_synth__amend(struct cs_etm_synth *synth, const struct cs_etm_stack *stack,
			 struct perf_sample *sample)
{
	if (synth->opts->itrace.add_callchain && !sample->callchain)
		add_callchain(synth, stack, true, sample);
	if (synth->opts->itrace.add_last_branch && !sample->branch_stack)
		add_branches(synth, stack, true, sample);
}

static void add_insn(struct cs_etm_synth *synth, const struct cs_etm_sample *from,
		     struct perf_sample *sample)
{
	size_t size;

	sample->insn_len = 0;
	memset(sample->insn, 0, sizeof(sample->insn));
	if (!synth->session->itrace_synth_opts->insn_bytes || !from->ip || from->between ||
	    synth->opts->setup.quick)
		return;
	size = code_window__read(&synth->window, from->task, from->ip, sample->insn, 4);
	sample->insn_len =
		min_t(size_t, size, cs_etm_insn__size(from->insn_set, (u8 *)sample->insn));
}

static u8 cpumode_of(const struct cs_etm_synth *synth, const struct cs_etm_sample *from)
{
	bool kernel = from->ip >= synth->window.code->kernel_start;

	if (from->task->guest && from->ip)
		return kernel ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_GUEST_USER;
	return kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
}

static int hand_over(struct cs_etm_synth *synth, enum cs_etm_event which,
		     struct perf_sample *sample)
{
	const struct cs_etm_synth_event *kind = &synth->events[which];
	union perf_event *event = synth->event;
	int err = 0;

	event->header = (struct perf_event_header) {
		.type = PERF_RECORD_SAMPLE,
		.misc = sample->cpumode,
		.size = sizeof(event->header),
	};
	if (synth->opts->itrace.inject)
		err = auxtrace_sample__write(event, sample, kind->sample_type,
					     kind->branch_sample_type);
	err = err ?: perf_session__deliver_synth_event(synth->session, event, sample);
	if (err)
		pr_err("CoreSight: failed to deliver a sample, error %d\n", err);
	return err > 0 ? -EINVAL : err;
}

/* perf finds the maps of a sample by its thread, and all that are not known have the ID -1. */
static void forget_other_process(struct machine *machine, pid_t pid)
{
	struct thread *thread = machine__find_thread(machine, -1, -1);

	if (thread && thread__pid(thread) != pid)
		machine__remove_thread(machine, thread);
	thread__put(thread);
}

int cs_etm_synth__sample(struct cs_etm_synth *synth, enum cs_etm_event event,
			 const struct cs_etm_sample *from)
{
	const struct itrace_synth_opts *itrace = &synth->opts->itrace;
	struct perf_sample *sample = &synth->events[event].sample;
	struct perf_synth_intel_evt raw;
	int err;

	if (synth->nr_samples++ < itrace->initial_skip)
		return 0;

	sample->id = synth->events[event].id;
	sample->stream_id = sample->id;
	sample->pid = from->task->pid;
	sample->tid = from->task->tid;
	if (from->task->unsure)
		forget_other_process(&synth->session->machines.host, sample->pid);
	sample->cpu = from->cpu;
	sample->cpumode = cpumode_of(synth, from);
	sample->time = from->time;
	sample->ip = from->ip;
	sample->addr = from->addr;
	sample->period = from->period;
	sample->flags = from->flags;
	sample->insn_cnt = from->insn_cnt;
	sample->cyc_cnt = from->cyc_cnt;
	sample->callchain = NULL;
	add_insn(synth, from, sample);

	if (event == CS_ETM_EVENT_BRANCHES) {
		if (itrace->inject) {
			sample->raw_data = &sample->flags;
			sample->raw_size = sizeof(sample->flags);
		}
		/* In its branch mode, perf report takes nothing but branch stacks. */
		if (itrace->last_branch) {
			sample->branch_stack = synth->branches;
			synth->branches->nr = 1;
			synth->branches->hw_idx = ~0ULL;
			synth->branches->entries[0] = (struct branch_entry) {
				.from = from->ip,
				.to = from->addr,
			};
		}
	} else {
		if (itrace->callchain)
			add_callchain(synth, from->stack, false, sample);
		if (itrace->last_branch)
			add_branches(synth, from->stack, false, sample);
	}
	if (event == CS_ETM_EVENT_EXCEPTIONS) {
		memset(&raw, 0, sizeof(raw));
		raw.type = CFE_INTR;
		raw.ip = true;
		raw.vector = from->exception;
		sample->raw_data = perf_synth__raw_data(&raw);
		sample->raw_size = perf_synth__raw_size(raw);
	}

	err = hand_over(synth, event, sample);
	sample->raw_data = NULL;
	return err;
}
