/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keep what perf script prints for the last few samples of each thread, and print that at
 * the end.
 */
#ifndef __PERF_LAST_LINES_H
#define __PERF_LAST_LINES_H

#include <linux/list.h>
#include <stdio.h>
#include <sys/types.h>

struct last_lines {
	unsigned int limit;	/* 0 to keep nothing */
	FILE *draft;		/* where the current sample is printed to */

	/* private: */
	char *text;
	size_t size;
	pid_t tid;
	struct intlist *threads;
	struct list_head all;
};

/* The caller has set @limit. last_lines__finish() is due even if this fails. */
int last_lines__start(struct last_lines *last);
/* What is printed from now on is a sample of thread @tid. */
int last_lines__next(struct last_lines *last, pid_t tid);
/* Print to stdout what is kept, in the order in which it came. */
int last_lines__finish(struct last_lines *last);

#endif /* __PERF_LAST_LINES_H */
