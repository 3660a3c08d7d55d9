// SPDX-License-Identifier: GPL-2.0
/* Write a row for each function, and find the call that is worth a look. */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "symbol.h"
#include "time-utils.h"
#include "trace-export/calls.h"
#include "trace-export/text.h"

#define MAX_NAME_WIDTH	48

enum {
	FUNCTION, BINARY, CALLS, INSNS, SELF_INSNS, TIME, SELF_TIME, MIN, MEDIAN, P99, MAX, TID,
	START, NR_COLUMNS,
};

static const char * const titles[NR_COLUMNS] = {
	"function", "binary", "calls", "instructions", "self_instructions", "ns", "self_ns",
		"min_ns",
	"median_ns", "p99_ns", "max_ns", "slowest_tid", "slowest_start",
};

struct row {
	const struct auxtrace_function *function;
	u64 values[NR_COLUMNS];
};

/* The least duration that @percent of the calls do not exceed */
static u64 percentile(const struct auxtrace_stacks *stacks,
		      const struct auxtrace_function *function, unsigned int percent)
{
	const struct auxtrace_count *at = auxtrace_counts__from(&stacks->durations,
								function->number, 0);

	if (!function->nr_timed)
		return function->slowest.time;
	for (u64 left = DIV_ROUND_UP(function->nr_timed * percent, 100); left > at->count; at++)
		left -= at->count;
	return min(max(at->key[1], function->fastest), function->slowest.time);
}

static struct row make_row(const struct auxtrace_stacks *stacks,
			   const struct auxtrace_function *function)
{
	return (struct row) { function, {
		[CALLS] = function->calls,
		[INSNS] = function->total.insns,
		[SELF_INSNS] = function->self.insns,
		[TIME] = function->total.time,
		[SELF_TIME] = function->self.time,
		[MIN] = function->nr_timed ? function->fastest : function->slowest.time,
		[MEDIAN] = percentile(stacks, function, 50),
		[P99] = percentile(stacks, function, 99),
		[MAX] = function->slowest.time,
		[TID] = function->slowest.tid,
		[START] = function->slowest.start,
	} };
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return auxtrace_compare(b->values[TIME], a->values[TIME]) ?:
	       strcmp(a->function->name, b->function->name) ?:
	       auxtrace_compare(a->function->number, b->function->number);
}

/* The cell of @row, or for NULL the title */
static const char *cell(const struct auxtrace_stacks *stacks, const struct row *row, int column,
			char buf[32])
{
	if (!row)
		return titles[column];
	if (column <= BINARY)
		return column == FUNCTION ? row->function->name : row->function->binary->name;
	if (column == START && stacks->unit == AUXTRACE_NANOSECONDS)
		timestamp__scnprintf_nsec(row->values[column], buf, 32);
	else
		scnprintf(buf, 32, column == TID ? "%" PRId64 : "%" PRIu64, row->values[column]);
	return buf;
}

static void write_csv(const struct auxtrace_stacks *stacks, const struct row *row, FILE *out)
{
	char buf[32];

	for (int column = 0; column < NR_COLUMNS; column++) {
		if (column <= BINARY)
			auxtrace__print_field(cell(stacks, row, column, buf), out);
		else
			fputs(cell(stacks, row, column, buf), out);
		fputc(column + 1 < NR_COLUMNS ? ',' : '\n', out);
	}
}

static void write_table(const struct auxtrace_stacks *stacks, const struct row *rows, size_t nr,
			FILE *out)
{
	int widths[NR_COLUMNS] = {};
	char buf[32];

	for (size_t i = 0; i <= nr; i++) {
		for (int column = 0; column < NR_COLUMNS; column++) {
			int len = strlen(cell(stacks, i ? &rows[i - 1] : NULL, column, buf));

			widths[column] = max(widths[column], min(len, MAX_NAME_WIDTH));
		}
	}
	for (size_t i = 0; i <= nr; i++) {
		for (int column = 0; column < NR_COLUMNS; column++)
			fprintf(out, "%*.*s%s", column <= BINARY ? -widths[column] : widths[column],
				widths[column], cell(stacks, i ? &rows[i - 1] : NULL, column, buf),
				column + 1 < NR_COLUMNS ? "  " : "\n");
	}
}

static bool has_row(const struct auxtrace_function *function)
{
	return function->binary && function->binary->wanted && function->slowest.path;
}

/*
 * main() is slowest of all, but the call that people look for is one that took longer than
 * usual.
 */
static const struct auxtrace_function *outlier(const struct auxtrace_stacks *stacks)
{
	const struct auxtrace_function *best = NULL;
	u64 most = 0;

	for (size_t i = 0; i < stacks->functions.nr; i++) {
		const struct auxtrace_function *function = stacks->functions.all[i];
		u64 excess = function->slowest.time - percentile(stacks, function, 50);

		if (has_row(function) && function->chosen &&
		    (!best || excess > most ||
		     (excess == most && function->slowest.time > best->slowest.time))) {
			best = function;
			most = excess;
		}
	}
	return best;
}

static void print_option(const char *option, const char *value)
{
	if (!value || !*value)
		return;
	fprintf(stderr, " %s ", option);
	auxtrace__print_word(value, stderr);
}

void auxtrace_calls__print_slowest(const struct auxtrace_stacks *stacks)
{
	const struct auxtrace_function *function = outlier(stacks);
	const struct auxtrace_slowest *slowest;
	bool ns = stacks->unit == AUXTRACE_NANOSECONDS;
	char from[32], to[32];

	if (!function)
		return;
	slowest = &function->slowest;
	fprintf(stderr, "The slowest call of %s took %" PRIu64 " %s, against a median of %" PRIu64 ". To see it:\n",
		function->name, slowest->time, auxtrace_unit__name(stacks->unit),
		percentile(stacks, function, 50));
	fputs(ns ? "  perf script" : "  perf data convert", stderr);
	print_option("-i", slowest->path);
	print_option("--symfs", symbol_conf.symfs);
	print_option("--vmlinux", symbol_conf.vmlinux_name);
	if (slowest->tid >= 0)
		fprintf(stderr, " --tid %d", slowest->tid);
	if (!ns) {
		print_option("--function", function->name);
		fputs(" --to-timeline slowest.pftrace\n", stderr);
		return;
	}
	timestamp__scnprintf_nsec(slowest->start, from, sizeof(from));
	timestamp__scnprintf_nsec(slowest->end, to, sizeof(to));
	fprintf(stderr, " --call-ret-trace%s --ns --time %s,%s\n",
		stacks->trusts_timestamps ? " --itrace=crT" : "", from, to);
}

int auxtrace_calls__write(struct auxtrace_stacks *stacks, FILE *out)
{
	struct row *rows = calloc(stacks->functions.nr + 1, sizeof(*rows));
	bool terminal = isatty(fileno(out));
	size_t nr = 0;

	if (!rows)
		return -ENOMEM;
	auxtrace_counts__sort(&stacks->durations);
	for (size_t i = 0; i < stacks->functions.nr; i++) {
		const struct auxtrace_function *function = stacks->functions.all[i];

		if (has_row(function))
			rows[nr++] = make_row(stacks, function);
	}
	qsort(rows, nr, sizeof(*rows), compare_rows);

	if (terminal)
		write_table(stacks, rows, nr, out);
	for (size_t i = 0; !terminal && i <= nr; i++)
		write_csv(stacks, i ? &rows[i - 1] : NULL, out);
	free(rows);
	return 0;
}
