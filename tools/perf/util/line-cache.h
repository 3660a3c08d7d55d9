/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Print a sample that has been printed before by copying its line.
 *
 * The first time, perf script prints a draft of the line, with holes for what
 * differs between equal samples. Those are filled in each time it is printed.
 */
#ifndef __PERF_LINE_CACHE_H
#define __PERF_LINE_CACHE_H

#include <stdbool.h>
#include <stdio.h>

#include "sample-cache.h"

struct thread;

/* In the order in which they come in a line */
enum line_hole {
	LINE_HOLE_TIME,
	LINE_HOLE_INDENT,	/* before the name of a function */
	LINE_HOLE_PADDING,	/* after it */
	LINE_NR_HOLES,
};

struct cached_line {
	struct thread *thread;
	int holes[LINE_NR_HOLES];	/* offsets in @text, or -1 */
	int size;
	char text[];
};

struct line_cache {
	struct sample_cache lines;
	bool drafting;
	FILE *out, *draft;
	struct cached_line *new;	/* where @draft writes to */
	/* The last time printed, and its text */
	u64 time, seconds;
	int time_size;
	char time_text[40];
};

/* line_cache__exit() is due even if this fails, and also takes a cache that is all zeros. */
int line_cache__init(struct line_cache *cache, FILE *out);
void line_cache__exit(struct line_cache *cache);

/* After sample_cache__find() has missed in @cache->lines: the stream to print the line to */
FILE *line_cache__draft(struct line_cache *cache);
/* If a line is being drafted, leave a hole here and return true. */
bool line_cache__hole(struct line_cache *cache, enum line_hole hole);
/* End the draft. Returns NULL if the line is too long to keep. */
struct cached_line *line_cache__add(struct line_cache *cache, struct thread *thread);

static inline bool cached_line__has(const struct cached_line *line, enum line_hole hole)
{
	return line->holes[hole] >= 0;
}

/* Write @line out. @indent and @padding are numbers of blanks. */
void line_cache__print(struct line_cache *cache, const struct cached_line *line, u64 time,
		       int indent, int padding);

#endif /* __PERF_LINE_CACHE_H */
