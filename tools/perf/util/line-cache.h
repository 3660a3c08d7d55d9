/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Print a sample that has been printed before by copying its line.
 *
 * The first time, perf script prints a draft of the line, with holes for what
 * differs between equal samples. Those are filled in each time it is printed.
 * The head of a line, which tells the thread and the CPU, is kept apart from the
 * rest, so that all threads of a process share the rest.
 */
#ifndef __PERF_LINE_CACHE_H
#define __PERF_LINE_CACHE_H

#include <stdbool.h>
#include <stdio.h>

#include "sample-cache.h"

/* In the order in which they come in a line */
enum line_hole {
	LINE_HOLE_TIME,
	LINE_HOLE_INDENT,	/* before the name of a function */
	LINE_HOLE_PADDING,	/* after it */
	LINE_NR_HOLES,
};

struct cached_line {
	bool has_head;
	int holes[LINE_NR_HOLES];	/* offsets in @text, or -1 */
	int size;
	char text[];
};

struct line_cache {
	struct sample_cache heads, lines;
	/* Of the current sample; a part is NULL until it is known */
	const struct sample_owner *owner;
	const struct cached_line *head, *line;
	bool drafting;
	int head_size;			/* in the draft */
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

/*
 * The line of @sample, or NULL. @key has what the line depends on but for the thread; its
 * CPU bears only on the head. Without @cache->owner, no draft must follow.
 */
const struct cached_line *line_cache__find(struct line_cache *cache, struct machine *machine,
					   const struct perf_sample *sample,
					   struct sample_key *key);
/* After a miss: the stream to print the line to */
FILE *line_cache__draft(struct line_cache *cache);
/* If a line is being drafted, its head ends here. */
void line_cache__end_head(struct line_cache *cache);
/* If a line is being drafted, leave a hole here and return true. */
bool line_cache__hole(struct line_cache *cache, enum line_hole hole);
/* End the draft. Returns NULL if the line is too long to keep. */
const struct cached_line *line_cache__add(struct line_cache *cache);

static inline bool cached_line__has(const struct cached_line *line, enum line_hole hole)
{
	return line->holes[hole] >= 0;
}

/* Write @line out. @indent and @padding are numbers of blanks. */
void line_cache__print(struct line_cache *cache, const struct cached_line *line, u64 time,
		       int indent, int padding);

#endif /* __PERF_LINE_CACHE_H */
