// SPDX-License-Identifier: GPL-2.0
/* Read a recording into a profile: through the consumer of CoreSight, or that of SPE. */
#include <errno.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <string.h>

#include "build-id.h"
#include "data.h"
#include "debug.h"
#include "event.h"
#include "header.h"
#include "machine.h"
#include "session.h"
#include "symbol.h"
#include "time-utils.h"
#include "tool.h"
#include "trace-export/follow.h"
#include "trace-export/profile.h"

static void init_tool(struct perf_tool *tool)
{
	perf_tool__init(tool, /*ordered_events=*/true);
	tool->ordering_requires_timestamps = true;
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

/* Durations are in the best unit that the recording has. */
static int accept_source(struct auxtrace_consumer *kind, bool kernel_time, bool timestamps,
			 bool cycles)
{
	struct auxtrace_profile *profile = container_of(kind, struct auxtrace_profile, consumer);
	struct auxtrace_stacks *stacks = profile->stacks;
	enum auxtrace_unit unit = kernel_time ? AUXTRACE_NANOSECONDS : timestamps ? AUXTRACE_TICKS :
				  cycles ? AUXTRACE_CYCLES : AUXTRACE_INSTRUCTIONS;
	const char *why = NULL;

	if (profile->spe.csv || profile->spe.hotspots || (stacks && stacks->needs_samples))
		why = "--to-csv, --to-hotspots and --weight samples or latency need SPE. Record with -e arm_spe//.";
	else if (!stacks || !auxtrace_stacks__timed(stacks))
		return 0;
	else if (stacks->weight == AUXTRACE_CYCLES && !cycles)
		why = "--weight cycles needs cycle counts. Record with cs_etm/cycacc/.";
	else if (stacks->weight == AUXTRACE_NANOSECONDS && !timestamps)
		why = "--weight time needs timestamps. Record with cs_etm/timestamp/.";
	else if (profile->traced && unit != stacks->unit)
		why = "These recordings measure time in different units. Convert them apart.";
	if (why)
		pr_err("%s\n", why);
	else
		stacks->unit = unit;
	return why ? -EINVAL : 0;
}

static int set_options(struct auxtrace_profile *profile, const struct auxtrace_profile_input *input)
{
	struct itrace_synth_opts *itrace = &profile->itrace;
	struct perf_session *session = profile->session;
	int size;

	*itrace = (struct itrace_synth_opts) {
		.set = true,
		.period_type = PERF_ITRACE_PERIOD_INSTRUCTIONS,
		.use_timestamp = input->use_timestamp,
		.cpu_bitmap = input->cpu_list ? profile->cpus : NULL,
		.consumer = &profile->consumer,
		.spe_consumer = &profile->spe.consumer,
		.losses = &profile->loss,
	};
	profile->consumer.start = auxtrace_profile__start_source;
	profile->consumer.accept = accept_source;
	profile->consumer.link_addresses = profile->wants_runs || profile->binaries.want_dwarf;
	profile->counter.add = auxtrace_profile__add_run;
	if (!profile->stacks && !input->cpu_list && !input->time_str && !symbol_conf.pid_list_str &&
	    !symbol_conf.tid_list_str && !symbol_conf.comm_list_str)
		profile->consumer.counter = &profile->counter;
	session->itrace_synth_opts = itrace;
	auxtrace_spe__start(&profile->spe);

	if (symbol__init(perf_session__env(session)) < 0 ||
	    (input->cpu_list &&
	     perf_session__cpu_bitmap(session, input->cpu_list, profile->cpus)) ||
	    (input->time_str &&
	     perf_time__parse_for_ranges(input->time_str, session, &itrace->ptime_range, &size,
					 &itrace->range_num)))
		return -EINVAL;
	return profile->stacks ? auxtrace_followers__init(profile) : 0;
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
	struct perf_tool tool = {};
	const char *kallsyms = symbol_conf.kallsyms_name, *vmlinux = symbol_conf.vmlinux_name;
	int err;

	if (profile->stacks)
		profile->stacks->path = input->path;
	init_tool(&tool);
	profile->session = perf_session__new(&data, &tool);
	if (IS_ERR(profile->session)) {
		pr_err("Cannot read %s\n", input->path);
		return -EINVAL;
	}
	profile->machine = &profile->session->machines.host;

	err = zstd_init(&profile->session->zstd_data, 0) < 0 ? -ENOMEM :
	      set_options(profile, input) ?: process(profile, input->path);
	auxtrace_dsos__clear(&profile->binaries.by_dso);
	if (profile->functions)
		auxtrace_functions__drop_dsos(profile->functions);
	zstd_fini(&profile->session->zstd_data);
	perf_session__delete(profile->session);
	zfree(&profile->itrace.ptime_range);
	/* The kernel's symbols of one recording do not serve the next. */
	symbol_conf.kallsyms_name = kallsyms;
	symbol_conf.vmlinux_name = vmlinux;
	return err ?: profile->stacks ? profile->stacks->err : 0;
}
