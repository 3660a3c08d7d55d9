// SPDX-License-Identifier: GPL-2.0
/* Draw ui_progress as one line of a terminal, where no other UI draws it. */
#include <errno.h>
#include <linux/kernel.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <unistd.h>

#include "auxtrace/progress.h"
#include "debug.h"
#include "ui/ui.h"
#include "util.h"

/* Less than this is over before anyone looks. */
#define MIN_BYTES	(256 * 1024)
#define ERASE_LINE	"\033[K"

static void draw(struct ui_progress *p)
{
	static const char bar[] = "################################";
	struct auxtrace_progress *progress = container_of(ui_progress__ops, typeof(*progress), ops);
	int width = sizeof(bar) - 1;
	double done = (double)min(p->curr, p->total) / p->total;

	/* Draw no bar if samples go to the terminal, or if perf has a bar of its own. */
	if (p != &progress->bar || (__fbufsize(stdout) && isatty(STDOUT_FILENO)))
		return;

	/* The cursor goes back, for any message to overwrite the line. */
	fprintf(stderr, "%s [%-*.*s] %3d%%\r", p->title, width, (int)(done * width), bar,
		(int)(done * 100));
	progress->drawn = true;
}

void auxtrace_progress__start(struct auxtrace_progress *progress, u64 bytes)
{
	*progress = (struct auxtrace_progress) { .ops.update = draw,
						 .usual_ops = ui_progress__ops };
	if (use_browser <= 0 && !verbose && bytes >= MIN_BYTES && isatty(STDERR_FILENO))
		ui_progress__ops = &progress->ops;
	ui_progress__init_size(&progress->bar, bytes, "Decoding trace...");
}

void auxtrace_progress__finish(struct auxtrace_progress *progress)
{
	if (!progress->usual_ops)
		return;
	if (progress->drawn)
		fputs(ERASE_LINE, stderr);
	ui_progress__finish();
	ui_progress__ops = progress->usual_ops;
	progress->usual_ops = NULL;
}

int auxtrace__check_failures(void)
{
	if (out_of_memory)
		return -ENOMEM;
	if (!ferror_unlocked(stdout))
		return 0;
	pr_err("Cannot write to standard output\n");
	return -EIO;
}
