/* SPDX-License-Identifier: GPL-2.0 */
/* What the user asked for, as far as the recording allows it. */
#ifndef __PERF_CS_ETM_OPTIONS_H
#define __PERF_CS_ETM_OPTIONS_H

#include "auxtrace.h"
#include "cs-etm-decoder/cs-etm-api.h"
#include "tsc.h"

struct cs_etm_options {
	/* Whatever cannot apply is turned off. */
	struct itrace_synth_opts itrace;
	struct cs_etm_setup setup;
	unsigned int nr_threads;

	bool timestamps;	/* they order the trace */
	bool clock;		/* and are the kernel's time */
	bool other_clock;	/* the events are on that of perf record -k */
	bool cycle_counts;
	bool timed_events;	/* side-band events have times too */
	struct perf_tsc_conversion tc;
	u64 period;
	bool period_in_time;	/* else it is in instructions */
	u64 window_start, window_end;	/* trace outside may be skipped */
	bool some_threads;	/* and so may that of threads that are not wanted */
	unsigned int last;	/* and all but so many samples of each thread, unless this is 0 */

	bool pair_calls;	/* a call or a return does not share its sample with an exception */
	bool call_stacks;
	unsigned int branch_stack_size;
};

/* @evsel is the CoreSight event, or NULL. */
int cs_etm_options__init(struct cs_etm_options *opts, struct perf_session *session,
			 const struct cs_etm_metadata *md, struct evsel *evsel);

/* Do --pid and --tid let the samples of this thread through? */
bool cs_etm_options__want_thread(pid_t pid, pid_t tid);

/* Are the trace and the side-band events on one clock? */
static inline bool cs_etm_options__synced(const struct cs_etm_options *opts)
{
	return opts->clock && opts->timed_events;
}

#endif /* __PERF_CS_ETM_OPTIONS_H */
