// SPDX-License-Identifier: GPL-2.0
/* Read a recording into a profile: CoreSight through a consumer, and SPE as samples. */
#include <errno.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <string.h>

#include "branch.h"
#include "build-id.h"
#include "data.h"
#include "debug.h"
#include "event.h"
#include "header.h"
#include "machine.h"
#include "sample.h"
#include "session.h"
#include "symbol.h"
#include "thread.h"
#include "time-utils.h"
#include "tool.h"
#include "trace-export/profile.h"

struct reader {
	struct perf_tool tool;
	struct auxtrace_profile *profile;
};

/* Returns 0 for want of memory. */
static u64 place_of(struct auxtrace_profile *profile, struct thread *thread, u8 cpumode, u64 addr)
{
	struct auxtrace_binary *binary;
	struct addr_location al;
	struct map *map;
	u64 place = 0;

	addr_location__init(&al);
	map = thread__find_map(thread, cpumode, addr, &al);
	if (al.addr > AUXTRACE_PLACE_MAX_OFFSET)
		map = NULL;
	binary = auxtrace_binaries__findnew(&profile->binaries, &profile->session->machines.host,
					    map);
	if (binary)
		place = map ? binary->place + al.addr : AUXTRACE_PLACE_UNKNOWN;
	addr_location__exit(&al);
	return place;
}

/* The target of the taken branch before this one, if the core tells it */
static u64 previous_target(const struct perf_sample *sample)
{
	struct branch_stack *stack = sample->branch_stack;
	const struct branch_entry *oldest = stack && stack->nr ? &stack->entries[stack->nr - 1] :
								 NULL;

	return oldest && !oldest->from ? oldest->to : 0;
}

static int count_branch(struct auxtrace_profile *profile, struct thread *thread,
			const struct perf_sample *sample)
{
	u64 from = place_of(profile, thread, sample->cpumode, sample->ip), first, to;
	u64 previous = previous_target(sample);
	bool taken = !(sample->flags & PERF_IP_FLAG_NOT_TAKEN);
	int err = 0;

	first = previous ? place_of(profile, thread, sample->cpumode, previous) : from;
	if (!from || !first)
		return -ENOMEM;
	auxtrace_binaries__at(&profile->binaries, from)->weight++;
	profile->sampled = true;

	/* Counted at each of its untaken branches too, the start of a run would weigh more. */
	if (!previous || (taken && previous <= sample->ip && from - first == sample->ip - previous))
		err = auxtrace_counts__add(&profile->runs, taken ? 0 : AUXTRACE_RUN_FALLS, first,
					   from, 1);
	if (err || !taken || !sample->addr ||
	    (sample->flags & (PERF_IP_FLAG_INTERRUPT | PERF_IP_FLAG_SYSCALLRET)))
		return err;

	to = place_of(profile, thread, sample->cpumode, sample->addr);
	if (sample->flags & PERF_IP_FLAG_CALL)
		from |= AUXTRACE_RUN_CALLED;
	if (sample->flags & PERF_IP_FLAG_RETURN)
		from |= AUXTRACE_RUN_RETURNED;
	if (sample->flags & PERF_IP_FLAG_BRANCH_MISS)
		from |= AUXTRACE_RUN_MISSED;
	return to ? auxtrace_counts__add(&profile->runs, from, to, 0, 1) : -ENOMEM;
}

static int process_sample(const struct perf_tool *tool, union perf_event *event __maybe_unused,
			  struct perf_sample *sample, struct machine *machine __maybe_unused)
{
	struct auxtrace_profile *profile = container_of(tool, struct reader, tool)->profile;
	struct thread *thread;
	int ret;

	/* Only a sample that is made from trace has flags. */
	if (!(sample->flags & PERF_IP_FLAG_BRANCH) ||
	    !auxtrace_profile__wants(profile, sample->cpu, sample->pid, sample->tid))
		return 0;
	ret = auxtrace_profile__wants_time(profile, sample->time);
	if (ret <= 0)
		return ret;

	thread = machine__findnew_thread(&profile->session->machines.host, sample->pid,
					 sample->tid);
	ret = thread ? count_branch(profile, thread, sample) : -ENOMEM;
	thread__put(thread);
	return ret;
}

static void init_tool(struct perf_tool *tool)
{
	perf_tool__init(tool, /*ordered_events=*/true);
	tool->ordering_requires_timestamps = true;
	tool->sample		= process_sample;
	tool->mmap		= perf_event__process_mmap;
	tool->mmap2		= perf_event__process_mmap2;
	tool->comm		= perf_event__process_comm;
	tool->namespaces	= perf_event__process_namespaces;
	tool->exit		= perf_event__process_exit;
	tool->fork		= perf_event__process_fork;
	tool->attr		= perf_event__process_attr;
	tool->event_update	= perf_event__process_event_update;
	tool->feature		= perf_event__process_feature;
	tool->build_id		= perf_event__process_build_id;
	tool->id_index		= perf_event__process_id_index;
	tool->auxtrace_info	= perf_event__process_auxtrace_info;
	tool->auxtrace		= perf_event__process_auxtrace;
	tool->auxtrace_error	= perf_event__process_auxtrace_error;
#ifdef HAVE_LIBTRACEEVENT
	tool->tracing_data	= perf_event__process_tracing_data;
#endif
}

static int set_options(struct auxtrace_profile *profile, const struct auxtrace_profile_input *input)
{
	struct itrace_synth_opts *itrace = &profile->itrace;
	struct perf_session *session = profile->session;
	int size;

	/* Each SPE record is to be a sample, with the branch before it. */
	*itrace = (struct itrace_synth_opts) {
		.set = true,
		.instructions = true,
		.period = 1,
		.period_type = PERF_ITRACE_PERIOD_INSTRUCTIONS,
		.last_branch = true,
		.last_branch_sz = 2,
		.use_timestamp = input->use_timestamp,
		.cpu_bitmap = input->cpu_list ? profile->cpus : NULL,
		.consumer = &profile->consumer,
		.losses = &profile->loss,
	};
	profile->consumer.start = auxtrace_profile__start_source;
	profile->consumer.call_stacks = profile->folded;
	profile->consumer.link_addresses = profile->wants_runs;
	profile->counter.add = auxtrace_profile__add_run;
	if (!profile->folded && !input->cpu_list && !input->time_str && !symbol_conf.pid_list_str &&
	    !symbol_conf.tid_list_str && !symbol_conf.comm_list_str)
		profile->consumer.counter = &profile->counter;
	session->itrace_synth_opts = itrace;

	if (symbol__init(perf_session__env(session)) < 0 ||
	    (input->cpu_list &&
	     perf_session__cpu_bitmap(session, input->cpu_list, profile->cpus)) ||
	    (input->time_str &&
	     perf_time__parse_for_ranges(input->time_str, session, &itrace->ptime_range, &size,
					 &itrace->range_num)))
		return -EINVAL;
	return 0;
}

static int process(struct auxtrace_profile *profile, const char *path)
{
	int err = perf_session__process_events(profile->session);

	if (err == -ENOMEM || (!err && profile->session->auxtrace))
		return err;

	if (err)
		pr_err("Cannot convert %s\n", path);
	else
		pr_err("%s has no trace. Record with -e cs_etm// or -e arm_spe//, and do not inject.\n",
		       path);
	return -EINVAL;
}

int auxtrace_profile__read(struct auxtrace_profile *profile,
			   const struct auxtrace_profile_input *input)
{
	struct perf_data data = {
		.path = input->path,
		.mode = PERF_DATA_MODE_READ,
		.force = input->force,
	};
	struct reader reader = { .profile = profile };
	const char *kallsyms = symbol_conf.kallsyms_name, *vmlinux = symbol_conf.vmlinux_name;
	int err;

	init_tool(&reader.tool);
	profile->session = perf_session__new(&data, &reader.tool);
	if (IS_ERR(profile->session)) {
		pr_err("Cannot read %s\n", input->path);
		return -EINVAL;
	}

	err = zstd_init(&profile->session->zstd_data, 0) < 0 ? -ENOMEM :
	      set_options(profile, input) ?: process(profile, input->path);
	auxtrace_dsos__clear(&profile->binaries.by_dso);
	zstd_fini(&profile->session->zstd_data);
	perf_session__delete(profile->session);
	zfree(&profile->itrace.ptime_range);
	/* The kernel's symbols of one recording do not serve the next. */
	symbol_conf.kallsyms_name = kallsyms;
	symbol_conf.vmlinux_name = vmlinux;
	return err;
}
