/* SPDX-License-Identifier: GPL-2.0 */
/* Show how far a decode has come, also outside the TUI, and whether it can go on. */
#ifndef __PERF_AUXTRACE_PROGRESS_H
#define __PERF_AUXTRACE_PROGRESS_H

#include "ui/progress.h"

/* Between the two, call ui_progress__update() with the bytes that were decoded. */
void auxtrace_progress__start(struct ui_progress *progress, u64 bytes);
void auxtrace_progress__finish(void);

/*
 * perf passes over write errors on stdout, and some failed allocations, so a
 * decoder must ask. Prints every error except -ENOMEM.
 */
int auxtrace__check_failures(void);

#endif /* __PERF_AUXTRACE_PROGRESS_H */
