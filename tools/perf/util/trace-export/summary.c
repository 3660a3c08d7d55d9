// SPDX-License-Identifier: GPL-2.0
/* Name the file of each binary, list them, and give the command that reads each format. */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "debug.h"
#include "trace-export/profile.h"
#include "trace-export/summary.h"
#include "util.h"

#define MAX_ROWS	12

/* In a command, %p is the profile, %b the binary, %n its name and %u the unit of weights. */
static const struct {
	const char *extension, *command;
} formats[AUXTRACE_EDGES_NR] = {
	[AUXTRACE_EDGES_BOLT] = {
		"bolt", "perf2bolt --pa -p %p -o %n.fdata %b",
	},
	[AUXTRACE_EDGES_LLVM] = {
		"llvm", "llvm-profgen --unsymbolized-profile=%p --binary=%b --output=%n.prof",
	},
	[AUXTRACE_EDGES_AUTOFDO] = {
		"autofdo", "create_gcov --profiler=text --profile=%p --binary=%b --gcov=%n.afdo",
	},
};

static const char * const readers[AUXTRACE_NR_FILES] = {
	[AUXTRACE_LCOV] = "genhtml -o coverage %p",
	[AUXTRACE_FOLDED] = "flamegraph.pl --countname %u %p >flame.svg",
	[AUXTRACE_PPROF] = "go tool pprof -top %p",
	[AUXTRACE_TIMELINE] = "# Open %p in ui.perfetto.dev",
};

static char *path_in(const struct auxtrace_targets *targets, const char *dir, const char *extension,
		     const struct auxtrace_binary *binary)
{
	bool with_id = targets->with_build_id || binary->namesake;
	char *path;

	if (asprintf(&path, "%s%s%s%s%s.%s", dir, *dir && dir[strlen(dir) - 1] == '/' ? "" : "/",
		     binary->name, with_id ? "." : "", with_id ? binary->id : "", extension) < 0) {
		out_of_memory = true;
		return NULL;
	}
	return path;
}

char *auxtrace_targets__path(const struct auxtrace_targets *targets,
			     enum auxtrace_edges_format format,
			     const struct auxtrace_binary *binary)
{
	return path_in(targets, targets->dirs[format], formats[format].extension, binary);
}

char *auxtrace_targets__clang_path(const struct auxtrace_targets *targets,
				   const struct auxtrace_binary *binary)
{
	return path_in(targets, targets->dirs[AUXTRACE_EDGES_LLVM], "prof", binary);
}

char *auxtrace_targets__gcov_path(const struct auxtrace_targets *targets,
				  const struct auxtrace_binary *binary)
{
	return path_in(targets, targets->gcov, "gcov", binary);
}

static int by_name(const void *left, const void *right)
{
	const struct auxtrace_summary_row *a = left, *b = right;

	return strcmp(a->binary->name, b->binary->name) ?: strcmp(a->binary->id, b->binary->id);
}

static int by_weight(const void *left, const void *right)
{
	const struct auxtrace_summary_row *a = left, *b = right;

	if (a->binary->weight != b->binary->weight)
		return a->binary->weight > b->binary->weight ? -1 : 1;
	return by_name(a, b);
}

int auxtrace_summary__init(struct auxtrace_summary *summary, const struct auxtrace_profile *profile,
			   const struct auxtrace_targets *targets)
{
	const struct auxtrace_binaries *binaries = &profile->binaries;
	struct auxtrace_summary_row *rows = calloc(binaries->nr, sizeof(*rows));

	*summary = (struct auxtrace_summary) { .profile = profile,
					      .targets = targets,
					      .rows = rows };
	if (!rows)
		return -ENOMEM;

	for (size_t i = 0; i < binaries->nr; i++) {
		struct auxtrace_binary *binary = binaries->all[i];

		if (!binary->wanted || !binary->weight)
			continue;
		rows[summary->nr_rows++].binary = binary;
		summary->total += binary->weight;
	}

	qsort(rows, summary->nr_rows, sizeof(*rows), by_name);
	for (size_t i = 1; i < summary->nr_rows; i++) {
		if (!strcmp(rows[i - 1].binary->name, rows[i].binary->name))
			rows[i - 1].binary->namesake = rows[i].binary->namesake = true;
	}
	qsort(rows, summary->nr_rows, sizeof(*rows), by_weight);
	return 0;
}

void auxtrace_summary__exit(struct auxtrace_summary *summary)
{
	zfree(&summary->rows);
}

static void print_files(const struct auxtrace_targets *targets,
			const struct auxtrace_summary_row *row, bool committed)
{
	bool missing = targets->files[AUXTRACE_LCOV] && !row->covered;

	for (int format = 0; format < AUXTRACE_EDGES_NR; format++) {
		char *path = row->written[format] && committed ?
			     auxtrace_targets__path(targets, format, row->binary) : NULL;

		if (path)
			fprintf(stderr, " %s", path);
		missing |= targets->dirs[format] && !row->written[format];
		free(path);
	}
	if (row->for_clang && committed) {
		char *path = auxtrace_targets__clang_path(targets, row->binary);

		fprintf(stderr, " %s", path ?: "");
		free(path);
	}
	if (row->gcc && committed) {
		char *path = auxtrace_targets__gcov_path(targets, row->binary);

		fprintf(stderr, " %s (for gcc %d)", path ?: "", row->gcc);
		free(path);
	}
	missing |= targets->gcov && !row->gcc;
	for (int file = row->covered ? 0 : AUXTRACE_LCOV + 1; committed && file < AUXTRACE_NR_FILES;
	     file++) {
		if (targets->files[file])
			fprintf(stderr, " %s", targets->files[file]);
	}

	if (missing && row->binary->why_unusable)
		fprintf(stderr, " (%s)", row->binary->why_unusable);
	else if ((targets->files[AUXTRACE_LCOV] && !row->covered) || (targets->gcov && !row->gcc) ||
		 (row->binary->module && row->written[AUXTRACE_EDGES_LLVM] && !row->for_clang))
		fputs(" (no DWARF)", stderr);
	else if (missing)
		fputs(" (what ran is not in the code of its file)", stderr);
}

void auxtrace_summary__print_table(const struct auxtrace_summary *summary, bool committed)
{
	size_t nr = verbose > 0 || summary->nr_rows <= MAX_ROWS + 1 ? summary->nr_rows : MAX_ROWS;
	int width = strlen("Binary");
	u64 rest = summary->total;

	if (!nr)
		return;
	for (size_t i = 0; i < nr; i++)
		width = max(width, (int)strlen(summary->rows[i].binary->name));

	fprintf(stderr, "%-*s  %14s  %7s  Written\n", width, "Binary",
		summary->profile->sampled ? "Samples" : "Instructions", "Share");
	for (size_t i = 0; i < nr; i++) {
		const struct auxtrace_binary *binary = summary->rows[i].binary;

		fprintf(stderr, "%-*s  %14" PRIu64 "  %6.2f%% ", width, binary->name,
			binary->weight, 100.0 * binary->weight / summary->total);
		print_files(summary->targets, &summary->rows[i], committed);
		fputc('\n', stderr);
		rest -= binary->weight;
	}
	if (rest)
		fprintf(stderr, "%-*s  %14" PRIu64 "  %6.2f%%  (%zu more, which -v lists)\n", width,
			"...", rest, 100.0 * rest / summary->total, summary->nr_rows - nr);
}

static void print_command(struct auxtrace_summary *summary, const char *command,
			  const char *profile, const struct auxtrace_binary *binary)
{
	const struct auxtrace_stacks *stacks = summary->profile->stacks;

	fputs(summary->said_next ? "" : "Next:\n", stderr);
	summary->said_next = true;
	fputs("  ", stderr);
	for (; *command; command++) {
		if (*command != '%')
			fputc(*command, stderr);
		else if (*++command == 'p')
			auxtrace__print_word(profile, stderr);
		else if (*command == 'u')
			fputs(summary->profile->sampled ? stacks->by_latency ? "cycles" :
			      "samples" : auxtrace_unit__name(stacks->weight < AUXTRACE_TICKS ?
							      stacks->weight : stacks->unit),
			      stderr);
		else
			auxtrace__print_word(*command == 'b' ? binary->path : binary->name, stderr);
	}
	fputc('\n', stderr);
}

static bool is_readable(const struct auxtrace_binary *binary, int format)
{
	return format == AUXTRACE_EDGES_BOLT ? binary->has_symbols : binary->has_dwarf;
}

/* The busiest that the format's reader takes, unless that did next to nothing; else the busiest */
static const struct auxtrace_binary *example(const struct auxtrace_summary *summary, int format)
{
	const struct auxtrace_binary *busiest = NULL;

	for (size_t i = 0; i < summary->nr_rows; i++) {
		const struct auxtrace_binary *binary = summary->rows[i].binary;

		if (!summary->rows[i].written[format] || binary->module)
			continue;
		busiest = busiest ?: binary;
		if (is_readable(binary, format) && binary->weight >= busiest->weight / 100)
			return binary;
	}
	return busiest;
}

static void print_reader(struct auxtrace_summary *summary, int format)
{
	const struct auxtrace_targets *targets = summary->targets;
	const struct auxtrace_binary *binary = example(summary, format);
	char *path = binary ? auxtrace_targets__path(targets, format, binary) : NULL;
	const char *command = formats[format].command;

	if (!path)
		return;
	if (!is_readable(binary, format))
		command = format == AUXTRACE_EDGES_BOLT ?
			  "perf2bolt --pa --allow-stripped -p %p -o %n.fdata %b" :
			  "# %n did the work, but has no DWARF. Compile it with -g, and do not strip it.";
	else if (format == AUXTRACE_EDGES_LLVM && targets->contexts)
		command = "llvm-profgen --perfscript=%p --binary=%b --output=%n.prof";
	print_command(summary, command, path, binary);
	if (format == AUXTRACE_EDGES_AUTOFDO && !targets->file_offsets &&
	    binary->first_load != binary->segments->address - binary->segments->offset)
		print_command(summary,
			      "# That is for AutoFDO 0.19. For a newer one, convert with --file-offsets.",
			      NULL, NULL);
	free(path);
}

void auxtrace_summary__print_next(struct auxtrace_summary *summary)
{
	const struct auxtrace_targets *targets = summary->targets;

	for (int format = 0; format < AUXTRACE_EDGES_NR; format++)
		print_reader(summary, format);
	for (size_t i = 0; i < summary->nr_rows; i++) {
		char *path = summary->rows[i].gcc ?
			     auxtrace_targets__gcov_path(targets, summary->rows[i].binary) : NULL;

		if (!path)
			continue;
		print_command(summary, "# Compile %n again, with -fauto-profile=%p", path,
			      summary->rows[i].binary);
		free(path);
		break;
	}
	for (size_t i = 0; i < summary->nr_rows; i++) {
		char *path = summary->rows[i].for_clang ?
			     auxtrace_targets__clang_path(targets, summary->rows[i].binary) : NULL;

		if (!path)
			continue;
		print_command(summary, "make LLVM=1 CLANG_AUTOFDO_PROFILE=$(realpath %p) modules",
			      path, NULL);
		free(path);
		break;
	}
	for (int file = 0; file < AUXTRACE_NR_FILES; file++) {
		const char *command = readers[file];

		if (file == AUXTRACE_LCOV && summary->lacks_sources)
			command =
				"# genhtml needs the sources. Run it where they are, or convert with --source-prefix.";
		else if (file == AUXTRACE_LCOV && targets->branch_coverage)
			command = "genhtml --branch-coverage -o coverage %p";
		if (targets->files[file] && command)
			print_command(summary, command, targets->files[file], NULL);
	}
}
