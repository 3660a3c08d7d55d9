// SPDX-License-Identifier: GPL-2.0
/* Keep the drafts of lines, and fill in their holes without printf(). */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <stdlib.h>
#include <string.h>

#include "line-cache.h"
#include "sample.h"
#include "symbol_conf.h"

#define MAX_LINE	(16 * 1024)

int line_cache__init(struct line_cache *cache, FILE *out)
{
	*cache = (struct line_cache) { .out = out, .new = malloc(sizeof(*cache->new) + MAX_LINE) };
	if (cache->new && !sample_cache__init(&cache->heads, NULL) &&
	    !sample_cache__init(&cache->lines, NULL))
		cache->draft = fmemopen(cache->new->text, MAX_LINE, "w");
	return cache->draft ? 0 : -ENOMEM;
}

void line_cache__exit(struct line_cache *cache)
{
	if (cache->draft)
		fclose(cache->draft);
	free(cache->new);
	sample_cache__exit(&cache->heads);
	sample_cache__exit(&cache->lines);
}

const struct cached_line *line_cache__find(struct line_cache *cache, struct machine *machine,
					   const struct perf_sample *sample, struct sample_key *key)
{
	cache->owner = sample_cache__owner(&cache->heads, machine, sample);
	if (!cache->owner)
		return NULL;
	cache->head = sample_cache__find(&cache->heads, machine, &(struct sample_key) {
		.evsel = key->evsel,
		.who = (u64)sample->pid << 32 | sample->tid,
		.cpu = key->cpu,
		.misc = key->misc,
	});
	key->cpu = 0;
	key->maps = cache->owner->filtered ? NULL : cache->owner->maps;
	cache->line = sample_cache__find(&cache->lines, machine, key);
	return cache->line && (cache->head || !cache->line->has_head) ? cache->line : NULL;
}

FILE *line_cache__draft(struct line_cache *cache)
{
	rewind(cache->draft);
	memset(cache->new->holes, -1, sizeof(cache->new->holes));
	cache->new->has_head = false;
	cache->head_size = 0;
	cache->drafting = true;
	return cache->draft;
}

void line_cache__end_head(struct line_cache *cache)
{
	if (!cache->drafting)
		return;
	cache->new->has_head = true;
	cache->head_size = ftell(cache->draft);
}

bool line_cache__hole(struct line_cache *cache, enum line_hole hole)
{
	if (cache->drafting)
		cache->new->holes[hole] = ftell(cache->draft) - cache->head_size;
	return cache->drafting;
}

static struct cached_line *keep(struct sample_cache *parts, const struct cached_line *new,
				int start, int end)
{
	struct cached_line *part = sample_cache__add(parts, sizeof(*part) + end - start);

	*part = *new;
	part->size = end - start;
	memcpy(part->text, new->text + start, part->size);
	return part;
}

const struct cached_line *line_cache__add(struct line_cache *cache)
{
	long size;

	cache->drafting = false;
	if (fflush(cache->draft) || ferror(cache->draft))
		return NULL;
	/* The stream ends its text with a zero, at the cost of the last byte if it is full. */
	size = ftell(cache->draft);
	if (size < 0 || size >= MAX_LINE)
		return NULL;

	if (!cache->head && cache->new->has_head)
		cache->head = keep(&cache->heads, cache->new, 0, cache->head_size);
	return cache->line ?: keep(&cache->lines, cache->new, cache->head_size, size);
}

static void set_time(struct line_cache *cache, u64 time)
{
	int digits = symbol_conf.nanosecs ? 9 : 6;
	u64 seconds = time / NSEC_PER_SEC;
	u32 fraction = time % NSEC_PER_SEC;
	char *digit;

	if (!cache->time_size || seconds != cache->seconds)
		cache->time_size = scnprintf(cache->time_text, sizeof(cache->time_text),
					     "%5" PRIu64 ".%0*d: ", seconds, digits, 0);
	cache->seconds = seconds;
	cache->time = time;

	if (!symbol_conf.nanosecs)
		fraction /= NSEC_PER_USEC;
	for (digit = cache->time_text + cache->time_size - strlen(": "); digits--; fraction /= 10)
		*--digit = '0' + fraction % 10;
}

static void put(FILE *out, const char *text, int size)
{
	fwrite_unlocked(text, 1, size, out);
}

static void put_blanks(FILE *out, int nr)
{
	static const char blanks[256] = { [0 ... 255] = ' ' };

	for (; nr > 0; nr -= sizeof(blanks))
		put(out, blanks, min_t(int, nr, sizeof(blanks)));
}

void line_cache__print(struct line_cache *cache, const struct cached_line *line, u64 time,
		       int indent, int padding)
{
	int done = 0;

	if (line->has_head)
		put(cache->out, cache->head->text, cache->head->size);
	for (int hole = 0; hole < LINE_NR_HOLES; hole++) {
		if (!cached_line__has(line, hole))
			continue;
		put(cache->out, line->text + done, line->holes[hole] - done);
		done = line->holes[hole];

		if (hole != LINE_HOLE_TIME) {
			put_blanks(cache->out, hole == LINE_HOLE_INDENT ? indent : padding);
			continue;
		}
		if (time != cache->time || !cache->time_size)
			set_time(cache, time);
		put(cache->out, cache->time_text, cache->time_size);
	}
	put(cache->out, line->text + done, line->size - done);
}
