// SPDX-License-Identifier: GPL-2.0
/*
 * Keep the threads of a PID namespace apart, where the trace has no context IDs.
 *
 * Between two threads that inherited the same events, the kernel swaps their
 * contexts and lets the trace unit run on, so nothing marks the switch in the
 * trace. It does not swap contexts with an inherited PERF_SAMPLE_READ event.
 */
#include <limits.h>
#include <perf/threadmap.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../../perf-sys.h"
#include "../../../util/evsel.h"
#include "cs-etm-pidns.h"

#define INITIAL_PID_NS_INODE	0xeffffffc

/* A @tid of -1 stands for a workload, which starts in perf's own namespace. */
static bool is_contained(pid_t tid)
{
	char path[PATH_MAX] = "/proc/self/ns/pid";
	struct stat st;

	if (tid != -1)
		snprintf(path, sizeof(path), "/proc/%d/ns/pid", tid);
	return !stat(path, &st) && st.st_ino != INITIAL_PID_NS_INODE;
}

/* Kernels before 6.12 refuse such an event. */
static bool can_inherit_sample_read(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID,
		.inherit = 1,
		.exclude_kernel = 1,
	};
	int fd = sys_perf_event_open(&attr, /*pid=*/0, /*cpu=*/-1, /*group_fd=*/-1, /*flags=*/0);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

void cs_etm_restart_at_switches(struct evsel *tracking, struct perf_thread_map *threads)
{
	bool contained = false;

	for (int i = 0; !contained && i < perf_thread_map__nr(threads); i++)
		contained = is_contained(perf_thread_map__pid(threads, i));
	if (contained && can_inherit_sample_read())
		evsel__set_sample_bit(tracking, READ);
}
