/* SPDX-License-Identifier: GPL-2.0 */
/* Where the kernel gives no reason for a failed recording, an architecture may know it. */
#ifndef __PERF_RECORD_HINTS_H
#define __PERF_RECORD_HINTS_H

struct evlist;
struct record_opts;

/* Mapping the buffers has failed with ENOMEM. */
void arch_record__hint_no_memory(struct evlist *evlist, const struct record_opts *opts);

/* The recording is over, and nothing came from any AUX area. */
void arch_record__hint_no_trace(struct evlist *evlist, const struct record_opts *opts);

#endif /* __PERF_RECORD_HINTS_H */
