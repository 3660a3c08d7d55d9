/* SPDX-License-Identifier: GPL-2.0 */
/* Make perf's events and samples out of what the trace says. */
#ifndef __PERF_CS_ETM_SYNTH_H
#define __PERF_CS_ETM_SYNTH_H

#include "cs-etm-decoder/cs-etm-api.h"
#include "sample.h"

struct cs_etm_options;
struct cs_etm_stack;
struct evsel;

enum cs_etm_event {
	CS_ETM_EVENT_BRANCHES,
	CS_ETM_EVENT_INSTRUCTIONS,
	CS_ETM_EVENT_CYCLES,
	CS_ETM_EVENT_EXCEPTIONS,
	CS_ETM_NR_EVENTS,
};

struct cs_etm_sample {
	const struct code_task *task;
	const struct cs_etm_stack *stack;
	enum cs_etm_insn_set insn_set;
	int cpu;
	u32 flags;
	bool between;		/* it is before the instruction at @ip, and so has none */
	u32 exception;		/* its number */
	u64 time, ip, addr, period;
	u64 insn_cnt, cyc_cnt;
};

struct cs_etm_synth {
	struct perf_session *session;
	const struct cs_etm_options *opts;
	struct code_window window;
	struct cs_etm_synth_event {
		u64 id, sample_type, branch_sample_type;
		/*
		 * Used over again: to clear one and look up its evsel takes as long as to
		 * fill it in.
		 */
		struct perf_sample sample;
	} events[CS_ETM_NR_EVENTS];
	u32 branch_filter;
	u64 nr_samples;
	union perf_event *event;
	struct ip_callchain *chain;
	struct branch_stack *branches;
};

/* Add the events that @opts asks for to the session. @evsel is the CoreSight event. */
int cs_etm_synth__init(struct cs_etm_synth *synth, struct perf_session *session,
		       const struct cs_etm_options *opts, struct trace_code *code,
		       struct evsel *evsel);
void cs_etm_synth__exit(struct cs_etm_synth *synth);

static inline bool cs_etm_synth__wants(const struct cs_etm_synth *synth, enum cs_etm_event event)
{
	return synth->events[event].id;
}

static inline bool cs_etm_synth__wants_any(const struct cs_etm_synth *synth)
{
	for (int event = 0; event < CS_ETM_NR_EVENTS; event++) {
		if (cs_etm_synth__wants(synth, event))
			return true;
	}
	return false;
}

/* The consumer that makes a source's samples, or NULL for want of memory */
struct cs_etm_consumer *cs_etm_samples__start(struct cs_etm_synth *synth);

int cs_etm_synth__sample(struct cs_etm_synth *synth, enum cs_etm_event event,
			 const struct cs_etm_sample *from);

/* Give the sample of another event the stacks that it lacks. */
void cs_etm_synth__amend(struct cs_etm_synth *synth, const struct cs_etm_stack *stack,
			 struct perf_sample *sample);

#endif /* __PERF_CS_ETM_SYNTH_H */
