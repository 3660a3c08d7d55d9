/* SPDX-License-Identifier: GPL-2.0 */
/* What an architecture adds to perf record: the reasons for a failure, and kernel code. */
#ifndef __PERF_RECORD_HINTS_H
#define __PERF_RECORD_HINTS_H

struct evlist;
struct kernel_watch;
struct record_opts;

/* Mapping the buffers has failed with ENOMEM. */
void arch_record__hint_no_memory(struct evlist *evlist, const struct record_opts *opts);

/* The recording is over, and nothing came from any AUX area. */
void arch_record__hint_no_trace(struct evlist *evlist, const struct record_opts *opts);

/*
 * The events are open, and with --kcore the copy is in the recording @dir. Returns
 * NULL unless a decoder needs more of the kernel's code, which the second call saves.
 */
struct kernel_watch *arch_record__watch_kernel(struct evlist *evlist,
					       const struct record_opts *opts, const char *dir);
void arch_record__unwatch_kernel(struct kernel_watch *watch);

#endif /* __PERF_RECORD_HINTS_H */
