// SPDX-License-Identifier: GPL-2.0
/* Turn runs into a count for each instruction, and write the counts of lines and functions. */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "strlist.h"
#include "trace-export/lcov.h"
#include "trace-export/profile.h"

/* A step is two keys, since a count cannot go down. */
enum { ENDS, STARTS };

static int add_run(struct auxtrace_lcov *lcov, const struct auxtrace_binary *binary,
		   const struct auxtrace_count *run)
{
	u64 first, last, from;
	int err = 0;

	if (!auxtrace_binary__address(binary, run->key[1], &first))
		return 0;
	if (!(run->key[0] & AUXTRACE_RUN_FLAGS) &&
	    auxtrace_binary__address(binary, run->key[0], &from))
		err = auxtrace_counts__add(&lcov->jumps, binary->place, first, from, run->count);
	if (err || !auxtrace_binary__address(binary, run->key[2], &last))
		return err;
	return auxtrace_counts__add(&lcov->steps, binary->place, first, STARTS, run->count) ?:
	       auxtrace_counts__add(&lcov->steps, binary->place, last + 1, ENDS, run->count);
}

int auxtrace_lcov__init(struct auxtrace_lcov *lcov, const struct auxtrace_profile *profile)
{
	struct auxtrace_count *slot;
	u64 level = 0;
	int err;

	*lcov = (struct auxtrace_lcov) { .names = strlist__new(NULL, NULL) };
	err = !lcov->names ? -ENOMEM :
	      auxtrace_counts__init(&lcov->steps) ?: auxtrace_counts__init(&lcov->jumps) ?:
	      auxtrace_counts__init(&lcov->lines) ?: auxtrace_counts__init(&lcov->functions);
	auxtrace_counts__for_each(&profile->runs, slot) {
		if (!err)
			err = add_run(lcov, auxtrace_binaries__at(&profile->binaries, slot->key[1]),
				      slot);
	}
	if (err)
		return err;

	auxtrace_counts__sort(&lcov->jumps);
	auxtrace_counts__sort(&lcov->steps);
	auxtrace_counts__for_each(&lcov->steps, slot) {
		level += slot->key[2] == STARTS ? slot->count : -slot->count;
		slot->count = level;
	}
	return 0;
}

void auxtrace_lcov__exit(struct auxtrace_lcov *lcov)
{
	auxtrace_counts__exit(&lcov->steps);
	auxtrace_counts__exit(&lcov->jumps);
	auxtrace_counts__exit(&lcov->lines);
	auxtrace_counts__exit(&lcov->functions);
	strlist__delete(lcov->names);
}

u64 auxtrace_lcov__runs(const struct auxtrace_lcov *lcov, const struct auxtrace_binary *binary,
			u64 start, u64 end)
{
	const struct auxtrace_count *step = auxtrace_counts__from(&lcov->steps, binary->place,
								  start + 1);
	const struct auxtrace_count *stop = auxtrace_counts__from(&lcov->steps, binary->place, end);
	u64 most = step > lcov->steps.entries ? step[-1].count : 0;

	for (; step < stop; step++)
		most = max(most, step->count);
	return most;
}

u64 auxtrace_lcov__jumps(const struct auxtrace_lcov *lcov, const struct auxtrace_binary *binary,
			 u64 start, u64 end, u64 target)
{
	const struct auxtrace_count *jump = auxtrace_counts__from(&lcov->jumps, binary->place,
								  target);
	const struct auxtrace_count *stop = auxtrace_counts__from(&lcov->jumps, binary->place,
								  target + 1);
	u64 count = 0;

	for (; jump < stop; jump++)
		count += jump->key[2] >= start && jump->key[2] < end ? jump->count : 0;
	return count;
}

const char *auxtrace_lcov__name(struct auxtrace_lcov *lcov, const char *name, const char *banned)
{
	char *tame = auxtrace__tame_name(strdup(name), banned);
	struct str_node *node = NULL;

	if (tame && strlist__add(lcov->names, tame) != -ENOMEM)
		node = strlist__find(lcov->names, tame);
	free(tame);
	return node ? node->s : NULL;
}

/* The table has no room for a count of 0. */
static int add(struct auxtrace_counts *counts, const char *file, u32 line, const char *name,
	       u64 count)
{
	bool first = !auxtrace_counts__get(counts, (uintptr_t)file, line, (uintptr_t)name);

	return auxtrace_counts__add(counts, (uintptr_t)file, line, (uintptr_t)name, count + first);
}

int auxtrace_lcov__add_line(struct auxtrace_lcov *lcov, const char *file, u32 line, u64 count)
{
	return add(&lcov->lines, file, line, NULL, count);
}

int auxtrace_lcov__add_function(struct auxtrace_lcov *lcov, const char *file, u32 line,
				const char *name, u64 count)
{
	return add(&lcov->functions, file, line, name, count);
}

static const char *name_of(const struct auxtrace_count *function)
{
	return (const char *)(uintptr_t)function->key[2];
}

static int compare_functions(const void *left, const void *right)
{
	const struct auxtrace_count *a = left, *b = right;

	return a->key[1] != b->key[1] ? (a->key[1] < b->key[1] ? -1 : 1) :
					strcmp(name_of(a), name_of(b));
}

static void write_functions(struct auxtrace_count *first, struct auxtrace_count *end, FILE *out)
{
	size_t nr_hit = 0;

	qsort(first, end - first, sizeof(*first), compare_functions);
	for (struct auxtrace_count *function = first; function < end; function++)
		fprintf(out, "FN:%" PRIu64 ",%s\n", function->key[1], name_of(function));
	for (struct auxtrace_count *function = first; function < end; function++) {
		fprintf(out, "FNDA:%" PRIu64 ",%s\n", function->count - 1, name_of(function));
		nr_hit += function->count > 1;
	}
	fprintf(out, "FNF:%td\nFNH:%zu\n", end - first, nr_hit);
}

static void write_lines(struct auxtrace_count *first, struct auxtrace_count *end, FILE *out)
{
	size_t nr_hit = 0;

	for (struct auxtrace_count *line = first; line < end; line++) {
		fprintf(out, "DA:%" PRIu64 ",%" PRIu64 "\n", line->key[1], line->count - 1);
		nr_hit += line->count > 1;
	}
	fprintf(out, "LF:%td\nLH:%zu\n", end - first, nr_hit);
}

void auxtrace_lcov__write(struct auxtrace_lcov *lcov, FILE *out)
{
	struct str_node *name;

	auxtrace_counts__sort(&lcov->lines);
	auxtrace_counts__sort(&lcov->functions);
	strlist__for_each_entry(name, lcov->names) {
		u64 file = (uintptr_t)name->s;
		struct auxtrace_count *first = auxtrace_counts__from(&lcov->lines, file, 0);
		struct auxtrace_count *end = auxtrace_counts__from(&lcov->lines, file + 1, 0);

		if (first == end)
			continue;
		fprintf(out, "TN:\nSF:%s\n", name->s);
		write_functions(auxtrace_counts__from(&lcov->functions, file, 0),
				auxtrace_counts__from(&lcov->functions, file + 1, 0), out);
		write_lines(first, end, out);
		fputs("end_of_record\n", out);
	}
}
