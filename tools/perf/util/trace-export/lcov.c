// SPDX-License-Identifier: GPL-2.0
/* Write the counts of lines, functions and branches, so that they pass the checks of genhtml 2. */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "strlist.h"
#include "trace-export/lcov.h"

int auxtrace_lcov__init(struct auxtrace_lcov *lcov)
{
	lcov->names = strlist__new(NULL, NULL);
	return !lcov->names ? -ENOMEM : auxtrace_counts__init(&lcov->lines) ?:
	       auxtrace_counts__init(&lcov->functions) ?: auxtrace_counts__init(&lcov->branches) ?:
	       auxtrace_counts__init(&lcov->units);
}

void auxtrace_lcov__exit(struct auxtrace_lcov *lcov)
{
	auxtrace_counts__exit(&lcov->lines);
	auxtrace_counts__exit(&lcov->functions);
	auxtrace_counts__exit(&lcov->branches);
	auxtrace_counts__exit(&lcov->units);
	strlist__delete(lcov->names);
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

int auxtrace_lcov__add_branch(struct auxtrace_lcov *lcov, const char *file, u32 line, u64 taken,
			      u64 untaken)
{
	return auxtrace_counts__insert(&lcov->branches,
				       (uintptr_t)file, line, lcov->branches.nr, taken + 1) ?:
	       auxtrace_counts__insert(&lcov->branches, (uintptr_t)file, line, lcov->branches.nr,
				       untaken + 1);
}

/* The entries of one file, or of one line */
struct part {
	struct auxtrace_count *first, *end;
};

#define for_each_in(part, entry) \
	for (struct auxtrace_count *entry = (part).first; entry < (part).end; entry++)

static struct part lines_of(const struct auxtrace_counts *counts, u64 file, u64 from, u64 to)
{
	return (struct part) { auxtrace_counts__from(counts, file, from),
			       auxtrace_counts__from(counts, file, to) };
}

static bool any_ran(struct part part)
{
	for_each_in(part, entry) {
		if (entry->count > 1)
			return true;
	}
	return false;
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

/*
 * genhtml takes all lines up to the next function, other than a lambda, for a function's own.
 * It refuses one that did not run if some of those did, as they do after a nested function.
 * Such a function gets the count 0 here, and is left out.
 */
static void drop_nested(const struct auxtrace_lcov *lcov, u64 file, struct part functions)
{
	u64 next = ~0ULL;

	while (functions.end > functions.first) {
		struct part same = { functions.end, functions.end };
		u64 line = functions.end[-1].key[1];
		bool nested;

		while (same.first > functions.first && same.first[-1].key[1] == line)
			same.first--;
		nested = !any_ran(same) && any_ran(lines_of(&lcov->lines, file, line, next));
		for_each_in(same, function) {
			if (strstr(name_of(function), "{lambda("))
				continue;
			function->count *= !nested;
			next = nested ? next : line;
		}
		functions.end = same.first;
	}
}

/* Names must differ within a file, so each but the first of a name gets its line too. */
static int write_functions(const struct auxtrace_lcov *lcov, u64 file, FILE *out)
{
	struct part functions = lines_of(&lcov->functions, file, 0, ~0ULL);
	size_t nr = 0, nr_hit = 0;
	struct auxtrace_counts first_lines;
	int err = auxtrace_counts__init(&first_lines);

	qsort(functions.first, functions.end - functions.first, sizeof(*functions.first),
	      compare_functions);
	drop_nested(lcov, file, functions);
	for (int counts = 0; counts < 2; counts++) {
		for_each_in(functions, function) {
			u64 first = err ? 0 :
				    auxtrace_counts__get(&first_lines, function->key[2], 0, 0);

			if (err || !function->count)
				continue;
			if (!first)
				err = auxtrace_counts__insert(&first_lines, function->key[2], 0, 0,
							      function->key[1]);
			fprintf(out, counts ? "FNDA:%" PRIu64 ",%s" : "FN:%" PRIu64 ",%s",
				counts ? function->count - 1 : function->key[1], name_of(function));
			if (first && first != function->key[1])
				fprintf(out, ":%" PRIu64, function->key[1]);
			fputc('\n', out);
			nr += counts;
			nr_hit += counts && function->count > 1;
		}
	}
	fprintf(out, "FNF:%zu\nFNH:%zu\n", nr, nr_hit);
	auxtrace_counts__exit(&first_lines);
	return err;
}

/* genhtml refuses the branches of a line that ran, if none of them did. */
static void write_branches(const struct auxtrace_lcov *lcov, u64 file, struct part lines, FILE *out)
{
	size_t nr = 0, nr_hit = 0;

	for_each_in(lines, line) {
		struct part ways = lines_of(&lcov->branches, file, line->key[1], line->key[1] + 1);

		if (line->count > 1 && !any_ran(ways))
			continue;
		for_each_in(ways, way) {
			struct auxtrace_count *taken = way - (way - ways.first) % 2;

			fprintf(out, "BRDA:%" PRIu64 ",0,%td,", line->key[1], way - ways.first);
			if (any_ran((struct part) { taken, taken + 2 }))
				fprintf(out, "%" PRIu64 "\n", way->count - 1);
			else
				fputs("-\n", out);
			nr++;
			nr_hit += way->count > 1;
		}
	}
	fprintf(out, "BRF:%zu\nBRH:%zu\n", nr, nr_hit);
}

static void write_lines(struct part lines, FILE *out)
{
	size_t nr_hit = 0;

	for_each_in(lines, line) {
		fprintf(out, "DA:%" PRIu64 ",%" PRIu64 "\n", line->key[1], line->count - 1);
		nr_hit += line->count > 1;
	}
	fprintf(out, "LF:%td\nLH:%zu\n", lines.end - lines.first, nr_hit);
}

/* The line on which a function starts may have no instructions. It ran if the function did. */
static int add_headings(struct auxtrace_lcov *lcov)
{
	struct auxtrace_count *function;
	struct auxtrace_counts headings;
	int err = auxtrace_counts__init(&headings);

	auxtrace_counts__for_each(&lcov->functions, function) {
		if (!err &&
		    auxtrace_counts__get(&lcov->lines, function->key[0], function->key[1], 0) <= 1)
			err = add(&headings, (const char *)(uintptr_t)function->key[0],
				  function->key[1], NULL, function->count - 1);
	}
	auxtrace_counts__for_each(&headings, function)
		err = err ?:
		      auxtrace_lcov__add_line(lcov, (const char *)(uintptr_t)function->key[0],
					      function->key[1], function->count - 1);
	auxtrace_counts__exit(&headings);
	return err;
}

int auxtrace_lcov__write(struct auxtrace_lcov *lcov, FILE *out)
{
	const struct auxtrace_count *unit;
	int err = add_headings(lcov);
	struct str_node *name;

	auxtrace_counts__for_each(&lcov->units, unit)
		lcov->has_sources |= !access((const char *)(uintptr_t)unit->key[0], R_OK);
	auxtrace_counts__sort(&lcov->lines);
	auxtrace_counts__sort(&lcov->functions);
	auxtrace_counts__sort(&lcov->branches);

	strlist__for_each_entry(name, lcov->names) {
		u64 file = (uintptr_t)name->s;
		struct part lines = lines_of(&lcov->lines, file, 0, ~0ULL);

		if (err || lines.first == lines.end)
			continue;
		/*
		 * genhtml stops at a file that it cannot read. With none here, it will run
		 * elsewhere.
		 */
		if (access(name->s, R_OK)) {
			lcov->nr_missing++;
			lcov->missing = lcov->missing ?: name->s;
			if (lcov->has_sources)
				continue;
		}
		fprintf(out, "TN:\nSF:%s\n", name->s);
		err = write_functions(lcov, file, out);
		if (lcov->wants_branches)
			write_branches(lcov, file, lines, out);
		write_lines(lines, out);
		fputs("end_of_record\n", out);
	}
	return err;
}
