// SPDX-License-Identifier: GPL-2.0
/* Losses of trace, as error events or as one summary at the end of the run. */
#include <errno.h>
#include <inttypes.h>
#include <linux/ctype.h>
#include <linux/kernel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace.h"
#include "auxtrace/loss.h"
#include "debug.h"
#include "event.h"
#include "session.h"
#include "strbuf.h"
#include "strlist.h"

#define MAX_FILES_SHOWN	5

static const struct {
	const char *text, *cure;
	unsigned int flag;
	const char *cure_with_kcore;
} causes[AUXTRACE_LOSS_NR] = {
	[AUXTRACE_LOSS_OVERFLOW] = {
		"Overflow in the trace unit",
		"Trace less: use address filters, or drop timestamp and cycacc.",
		AUXTRACE_ERR_FLG_OVERFLOW,
	},
	[AUXTRACE_LOSS_DATA] = {
		"Lost trace data",
		"Record with a larger buffer (-m ,SIZE), and let perf record finish.",
		AUXTRACE_ERR_FLG_DATA_LOST,
	},
	[AUXTRACE_LOSS_BAD_PACKET] = {
		"Bad packet",
		"The trace is damaged; perf report -D shows its packets.",
	},
	[AUXTRACE_LOSS_BAD_FRAME] = {
		"Bad frame",
		"The trace is damaged, or another source wrote to the same sink.",
	},
	[AUXTRACE_LOSS_NO_SYNC] = {
		"No sync point",
		"A buffer wrapped; record with a larger one (-m ,SIZE).",
	},
	[AUXTRACE_LOSS_NO_CODE] = {
		"Cannot read the code",
		"Supply the traced files with --symfs, --vmlinux or perf archive.",
	},
	[AUXTRACE_LOSS_BUILD_ID] = {
		"Build ID mismatch",
		"Supply the build that was traced, with --symfs or perf buildid-cache.",
	},
	[AUXTRACE_LOSS_AMBIGUOUS] = {
		"Ambiguous code",
		"A mapping changed within a buffer. Record with timestamps; see --itrace=T.",
	},
	[AUXTRACE_LOSS_MISMATCH] = {
		"Trace contradicts the code",
		"The code changed, or is another build; record the kernel with --kcore.",
		.cure_with_kcore =
			"A program changed its code as it ran, or its file is another build.",
	},
	[AUXTRACE_LOSS_NO_PATH] = {
		"Instructions ran that the trace does not locate",
		"Record without Q elements.",
	},
	[AUXTRACE_LOSS_UNSUPPORTED] = {
		"Unsupported by the chosen decoder",
		"Run: perf config cs-etm.decoder=auto",
	},
	[AUXTRACE_LOSS_COLLISION] = {
		"Sample collision",
		"Record with a longer period (-c).",
	},
	[AUXTRACE_LOSS_CUT_RECORD] = {
		"Record cut short by the end of its buffer",
		"Record with a larger buffer (-m ,SIZE).",
	},
	[AUXTRACE_LOSS_NO_THREAD] = {
		"Cannot tell which thread ran",
		"The trace has no context IDs, as in a PID namespace. Use --per-thread.",
	},
	[AUXTRACE_LOSS_TRAMPOLINE] = {
		"Cannot read the KPTI trampoline",
		"Give --vmlinux, or record with this perf and --kcore.",
		.cure_with_kcore = "Give --vmlinux, or record with this perf and let it finish.",
	},
	[AUXTRACE_LOSS_BPF] = {
		"Cannot read a BPF program",
		"Record with --kcore.",
		.cure_with_kcore = "It was not saved in time. Load it before perf record starts.",
	},
	[AUXTRACE_LOSS_MODULE] = {
		"Cannot read a module or other loaded code",
		"Record with --kcore, or supply vmlinux and the modules with --symfs.",
		.cure_with_kcore =
			"Init code is freed at once. Load modules before perf record starts.",
	},
	[AUXTRACE_LOSS_PATCHED] = {
		"Cannot tell the form of a patched site",
		"Record with --kcore.",
		.cure_with_kcore =
			"Give --vmlinux, or switch no static key or tracer during the recording.",
	},
};

const char *auxtrace_loss__text(enum auxtrace_loss_cause cause)
{
	return causes[cause].text;
}

void auxtrace_loss__init(struct auxtrace_loss *loss, struct perf_session *session,
			 const char *name)
{
	const struct itrace_synth_opts *opts = session->itrace_synth_opts;

	*loss = (struct auxtrace_loss) { .session = session, .name = name };

	/* Error events go to stdout, where nobody expects them without --itrace. */
	if (opts && opts->set) {
		loss->events = opts->errors;
		loss->hidden = opts->error_minus_flags;
		loss->total = opts->losses;
	}
}

void auxtrace_loss__exit(struct auxtrace_loss *loss)
{
	for (int i = 0; i < AUXTRACE_LOSS_NR; i++) {
		strlist__delete(loss->causes[i].files);
		loss->causes[i].files = NULL;
	}
}

/* A name from a recording must not start a line, or steer the terminal. */
static char *printable(const char *name)
{
	char *copy = strdup(name);

	for (char *c = copy; c && *c; c++) {
		if (iscntrl((unsigned char)*c))
			*c = '?';
	}
	return copy;
}

static int deliver(struct auxtrace_loss *loss, const struct auxtrace_loss_event *what,
		   const char *file)
{
	const char *text = what->text ?: causes[what->cause].text;
	char msg[MAX_AUXTRACE_ERROR_MSG];
	union perf_event event;
	int len = scnprintf(msg, sizeof(msg), "%s%s", text, file ? ": " : "");

	if (file) {
		/* The message is short, and the end of a path says the most. */
		size_t room = sizeof(msg) - len - 1;

		strcpy(msg + len, file + strlen(file) - min(room, strlen(file)));
	}
	auxtrace_synth_error(&event.auxtrace_error, PERF_AUXTRACE_ERROR_ITRACE, what->cause,
			     what->cpu, what->pid, what->tid, what->ip, msg, what->time);
	return perf_session__deliver_synth_event(loss->session, &event, NULL);
}

int auxtrace_loss__report(struct auxtrace_loss *loss, const struct auxtrace_loss_event *event)
{
	struct strlist **files;
	char *file = NULL;
	int err = 0;

	if (loss->total) {
		loss->total->name = loss->name;
		loss->total->kcore = loss->kcore;
		loss = loss->total;
	}
	files = &loss->causes[event->cause].files;
	loss->causes[event->cause].count++;
	loss->causes[event->cause].bytes += event->bytes;

	if (event->file) {
		file = printable(event->file);
		if (!*files)
			*files = strlist__new(NULL, NULL);
		if (!file || !*files || strlist__add(*files, file) == -ENOMEM)
			err = -ENOMEM;
	}
	if (!err && loss->events && !(loss->hidden & causes[event->cause].flag))
		err = deliver(loss, event, file);
	free(file);
	return err;
}

bool auxtrace_loss__any(const struct auxtrace_loss *loss)
{
	for (int i = 0; i < AUXTRACE_LOSS_NR; i++) {
		if (loss->causes[i].count)
			return true;
	}
	return false;
}

static void describe(const struct auxtrace_loss *loss, int cause, struct strbuf *sb)
{
	struct strlist *files = loss->causes[cause].files;
	u64 count = loss->causes[cause].count, bytes = loss->causes[cause].bytes;
	unsigned int nr_files = files ? strlist__nr_entries(files) : 0;

	strbuf_addf(sb, "  %s: %" PRIu64 " %s", causes[cause].text, count,
		    count == 1 ? "time" : "times");
	if (bytes)
		strbuf_addf(sb, ", %" PRIu64 " bytes of trace", bytes);
	strbuf_addch(sb, '\n');

	for (unsigned int i = 0; i < nr_files && i < MAX_FILES_SHOWN; i++)
		strbuf_addf(sb, "      %s\n", strlist__entry(files, i)->s);
	if (nr_files > MAX_FILES_SHOWN)
		strbuf_addf(sb, "      and %u more files\n", nr_files - MAX_FILES_SHOWN);
	strbuf_addf(sb, "    %s\n",
		    (loss->kcore ? causes[cause].cure_with_kcore : NULL) ?: causes[cause].cure);
}

void auxtrace_loss__summary(const struct auxtrace_loss *loss, const char *why_none, bool decoded)
{
	bool lost_all = why_none && !decoded && auxtrace_loss__any(loss);
	struct strbuf sb = STRBUF_INIT;

	if (loss->total)
		return;
	if (why_none && !lost_all)
		ui__warning("No samples from the %s trace: %s.\n", loss->name, why_none);
	if (!auxtrace_loss__any(loss) || (loss->events && !lost_all))
		return;

	if (lost_all)
		strbuf_addf(&sb, "No samples from the %s trace, because trace was lost:\n",
			    loss->name);
	else
		strbuf_addf(&sb, "Some %s trace was lost:\n", loss->name);
	for (int i = 0; i < AUXTRACE_LOSS_NR; i++) {
		if (loss->causes[i].count)
			describe(loss, i, &sb);
	}
	if (!loss->events)
		strbuf_addf(&sb, "  perf script --itrace=e lists each place.\n");

	/* Samples still in stdout's buffer belong before this. */
	fflush(stdout);
	ui__warning("%s", sb.buf);
	strbuf_release(&sb);
}
