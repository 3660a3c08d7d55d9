/* SPDX-License-Identifier: GPL-2.0 */
/* How often each piece of code ran, as the trace of any number of recordings has it. */
#ifndef __PERF_TRACE_EXPORT_PROFILE_H
#define __PERF_TRACE_EXPORT_PROFILE_H

#include <linux/bitmap.h>
#include <stdio.h>
#include <sys/types.h>

#include "auxtrace.h"
#include "cs-etm/consumer.h"
#include "perf.h"
#include "trace-export/spe.h"
#include "trace-export/stacks.h"

/*
 * A run is code from a branch target up to and including the next taken branch,
 * unless an exception or a gap cuts it short. Its key is made of places:
 *
 *	the branch that led to it, or 0, with these flags
 *	its first instruction
 *	its last instruction, or 0 to count the branch alone
 */
#define AUXTRACE_RUN_CALLED	(1ULL << AUXTRACE_PLACE_BITS)
#define AUXTRACE_RUN_RETURNED	(2ULL << AUXTRACE_PLACE_BITS)
#define AUXTRACE_RUN_MISSED	(4ULL << AUXTRACE_PLACE_BITS)	/* the branch was mispredicted */
#define AUXTRACE_RUN_FALLS	(8ULL << AUXTRACE_PLACE_BITS)	/* it starts after an untaken branch */
#define AUXTRACE_RUN_FLAGS	(15ULL << AUXTRACE_PLACE_BITS)

struct auxtrace_profile {
	struct auxtrace_binaries binaries;
	struct auxtrace_counts runs;
	bool wants_runs;		/* else those of CoreSight are not counted */
	struct auxtrace_stacks *stacks;	/* NULL unless call stacks are wanted */
	struct auxtrace_functions *functions;	/* NULL unless names are wanted */
	struct auxtrace_spe spe;
	bool traced, sampled;		/* some counts are exact; some are of samples */
	struct auxtrace_loss loss;

	/* The recording that is being read, and what is wanted of it */
	struct perf_session *session;
	struct machine *machine;	/* its host */
	struct itrace_synth_opts itrace;
	struct auxtrace_consumer consumer;
	struct cs_etm_counter counter;
	struct auxtrace_spot *spots;
	DECLARE_BITMAP(cpus, MAX_NR_CPUS);
};

struct auxtrace_profile_input {
	const char *path;
	const char *cpu_list, *time_str;
	bool force;
	bool use_timestamp;
};

int auxtrace_profile__init(struct auxtrace_profile *profile);
void auxtrace_profile__exit(struct auxtrace_profile *profile);

/* Add the counts of one recording. Prints every error except -ENOMEM. */
int auxtrace_profile__read(struct auxtrace_profile *profile,
			   const struct auxtrace_profile_input *input);

/* For @consumer.start */
struct cs_etm_consumer *auxtrace_profile__start_source(struct auxtrace_consumer *kind);
/* For @counter.add */
int auxtrace_profile__add_run(struct cs_etm_counter *counter, const struct cs_etm_run *run);

/* The thread's command name; "[unknown]" if there is no thread. */
const char *auxtrace_profile__comm(struct auxtrace_profile *profile, pid_t pid, pid_t tid);
/* Do --cpu, --pid, --tid and --comms let this through? */
bool auxtrace_profile__wants(struct auxtrace_profile *profile, int cpu, pid_t pid, pid_t tid);
/* Does --time? Returns an error if @time is 0. */
int auxtrace_profile__wants_time(struct auxtrace_profile *profile, u64 time);

static inline u64 auxtrace_run__branch(const struct auxtrace_count *run)
{
	return run->key[0] & ~AUXTRACE_RUN_FLAGS;
}

#endif /* __PERF_TRACE_EXPORT_PROFILE_H */
