/* SPDX-License-Identifier: GPL-2.0 */
/* Show how far a decode has come, also outside the TUI, and whether it can go on. */
#ifndef __PERF_AUXTRACE_PROGRESS_H
#define __PERF_AUXTRACE_PROGRESS_H

#include <stdbool.h>

#include "ui/progress.h"

struct auxtrace_progress {
	struct ui_progress bar;
	struct ui_progress_ops ops, *usual_ops;
	bool drawn;
};

/* Between the two, call ui_progress__update() on @bar with the bytes that were decoded. */
void auxtrace_progress__start(struct auxtrace_progress *progress, u64 bytes);
void auxtrace_progress__finish(struct auxtrace_progress *progress);

/*
 * perf passes over write errors on stdout, and some failed allocations, so a
 * decoder must ask. Prints every error except -ENOMEM.
 */
int auxtrace__check_failures(void);

#endif /* __PERF_AUXTRACE_PROGRESS_H */
