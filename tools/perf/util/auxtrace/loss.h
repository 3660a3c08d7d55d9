/* SPDX-License-Identifier: GPL-2.0 */
/* Tell the user about trace that gave no samples. */
#ifndef __PERF_AUXTRACE_LOSS_H
#define __PERF_AUXTRACE_LOSS_H

#include <linux/types.h>
#include <stdbool.h>
#include <sys/types.h>

struct perf_session;
struct strlist;

/* These are the codes of error events, which scripts rely on: only append. */
enum auxtrace_loss_cause {
	AUXTRACE_LOSS_OVERFLOW = 1,
	AUXTRACE_LOSS_DATA,		/* truncated, overwritten or missing from the file */
	AUXTRACE_LOSS_BAD_PACKET,
	AUXTRACE_LOSS_BAD_FRAME,
	AUXTRACE_LOSS_NO_SYNC,
	AUXTRACE_LOSS_NO_CODE,
	AUXTRACE_LOSS_BUILD_ID,
	AUXTRACE_LOSS_AMBIGUOUS,
	AUXTRACE_LOSS_MISMATCH,
	AUXTRACE_LOSS_NO_PATH,
	AUXTRACE_LOSS_UNSUPPORTED,
	AUXTRACE_LOSS_COLLISION,
	AUXTRACE_LOSS_CUT_RECORD,
	AUXTRACE_LOSS_NO_THREAD,
	AUXTRACE_LOSS_TRAMPOLINE,
	AUXTRACE_LOSS_BPF,
	AUXTRACE_LOSS_MODULE,
	AUXTRACE_LOSS_PATCHED,
	AUXTRACE_LOSS_NR,
};

struct auxtrace_loss_event {
	enum auxtrace_loss_cause cause;
	int cpu;
	pid_t pid, tid;
	u64 ip;
	u64 time;
	u64 bytes;		/* of trace; 0 if not known */
	const char *file;	/* the one at fault, or NULL */
	const char *text;	/* says more than the cause does, or NULL */
};

struct auxtrace_loss {
	struct perf_session *session;
	const char *name;
	bool events;		/* --itrace=e was given */
	bool kcore;		/* the recording has a copy of it, so some cures differ */
	unsigned int hidden;	/* its -o and -l */
	/* A command that reads several recordings collects their losses here, and prints them. */
	struct auxtrace_loss *total;
	struct {
		u64 count, bytes;
		struct strlist *files;
	} causes[AUXTRACE_LOSS_NR];
};

/* @name, such as "CoreSight", is what the summary calls the trace. */
void auxtrace_loss__init(struct auxtrace_loss *loss, struct perf_session *session,
			 const char *name);
void auxtrace_loss__exit(struct auxtrace_loss *loss);

/* Deliver an error event if those were asked for; count the loss either way. */
int auxtrace_loss__report(struct auxtrace_loss *loss, const struct auxtrace_loss_event *event);

const char *auxtrace_loss__text(enum auxtrace_loss_cause cause);
bool auxtrace_loss__any(const struct auxtrace_loss *loss);

/*
 * Sum up on stderr what error events have not told. If the trace gave no
 * sample, pass the reason as @why_none. Losses take the blame instead only if
 * nothing at all was @decoded.
 */
void auxtrace_loss__summary(const struct auxtrace_loss *loss, const char *why_none, bool decoded);

#endif /* __PERF_AUXTRACE_LOSS_H */
