// SPDX-License-Identifier: GPL-2.0
/* The counts, and the options that leave trace out of them. */
#include <errno.h>
#include <linux/bitops.h>
#include <stdlib.h>

#include "debug.h"
#include "intlist.h"
#include "machine.h"
#include "session.h"
#include "strlist.h"
#include "symbol.h"
#include "thread.h"
#include "time-utils.h"
#include "trace-export/profile.h"

int auxtrace_profile__init(struct auxtrace_profile *profile)
{
	return auxtrace_binaries__init(&profile->binaries) ?: auxtrace_counts__init(&profile->runs);
}

void auxtrace_profile__exit(struct auxtrace_profile *profile)
{
	auxtrace_binaries__exit(&profile->binaries);
	auxtrace_counts__exit(&profile->runs);
	auxtrace_loss__exit(&profile->loss);
	free(profile->spots);
}

const char *auxtrace_profile__comm(struct auxtrace_profile *profile, pid_t pid, pid_t tid)
{
	struct thread *thread = machine__findnew_thread(profile->machine, pid, tid);
	const char *comm = thread && tid >= 0 ? thread__comm_str(thread) : NULL;

	/* The machine keeps the thread until the next event. */
	thread__put(thread);
	return comm ?: "[unknown]";
}

bool auxtrace_profile__wants(struct auxtrace_profile *profile, int cpu, pid_t pid, pid_t tid)
{
	const unsigned long *cpus = profile->itrace.cpu_bitmap;

	return (!cpus || (cpu >= 0 && cpu < MAX_NR_CPUS && test_bit(cpu, cpus))) &&
	       (!symbol_conf.pid_list || intlist__has_entry(symbol_conf.pid_list, pid)) &&
	       (!symbol_conf.tid_list || intlist__has_entry(symbol_conf.tid_list, tid)) &&
	       (!symbol_conf.comm_list ||
		strlist__has_entry(symbol_conf.comm_list,
				   auxtrace_profile__comm(profile, pid, tid)));
}

int auxtrace_profile__wants_time(struct auxtrace_profile *profile, u64 time)
{
	struct itrace_synth_opts *itrace = &profile->itrace;

	if (!itrace->range_num)
		return true;
	if (!time || time == (u64)-1) {
		pr_err("--time cannot apply to a trace that has no time. Record per CPU, or with -T.\n");
		return -EINVAL;
	}
	return !perf_time__ranges_skip_sample(itrace->ptime_range, itrace->range_num, time);
}
