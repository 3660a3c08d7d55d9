// SPDX-License-Identifier: GPL-2.0
/* Count by instruction and by datum. At the end, join the instructions of each line, and rank. */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <stdlib.h>

#include "debug.h"
#include "trace-export/profile.h"
#include "trace-export/spe-hotspots.h"
#include "util.h"

#define MAX_ROWS	25
#define CACHE_LINE	64

static void exit_ranking(struct auxtrace_ranking *ranking)
{
	auxtrace_counts__exit(&ranking->keys);
	free(ranking->rows);
}

int auxtrace_hotspots__init(struct auxtrace_hotspots *hotspots)
{
	return auxtrace_counts__init(&hotspots->loads.keys) ?:
	       auxtrace_counts__init(&hotspots->branches.keys) ?:
	       auxtrace_counts__init(&hotspots->data.keys) ?:
	       auxtrace_counts__init(&hotspots->cache_lines.keys);
}

void auxtrace_hotspots__exit(struct auxtrace_hotspots *hotspots)
{
	auxtrace_variables__exit(&hotspots->variables);
	exit_ranking(&hotspots->loads);
	exit_ranking(&hotspots->branches);
	exit_ranking(&hotspots->data);
	exit_ranking(&hotspots->cache_lines);
}

static int add(struct auxtrace_ranking *ranking, u64 a, u64 b, u64 c,
	       const struct auxtrace_hot *more)
{
	size_t number = auxtrace_counts__get(&ranking->keys, a, b, c);
	struct auxtrace_hot *row;

	if (!number) {
		number = ranking->keys.nr + 1;
		if (realloc_array_as_needed(ranking->rows, ranking->size, number - 1, NULL) ||
		    auxtrace_counts__insert(&ranking->keys, a, b, c, number))
			return -ENOMEM;
	}
	row = &ranking->rows[number - 1];
	row->samples += more->samples;
	row->cost += more->cost;
	for (int level = 0; level < ARM_SPE_NR_LEVELS; level++)
		row->levels[level] += more->levels[level];
	row->tlb_misses += more->tlb_misses;
	row->name = row->name ?: more->name;
	return 0;
}

int auxtrace_hotspots__add(struct auxtrace_hotspots *hotspots,
			   const struct arm_spe_record *record, const struct arm_spe_origin *origin,
			   const struct auxtrace_spe_site *site, u64 midr)
{
	struct auxtrace_hot hot = { .samples = 1 };
	struct auxtrace_datum datum;
	int err;

	if (!arm_spe_record__retired(record))
		return 0;
	if (record->op & ARM_SPE_OP_BRANCH_ERET) {
		hot.cost = !!(record->type & BIT(EV_MISPRED));
		return add(&hotspots->branches, site->index, 0, 0, &hot);
	}
	if (!(record->op & ARM_SPE_OP_LD))
		return 0;

	hot.cost = record->latency;
	hot.levels[arm_spe_record__level(record, midr)] = 1;
	hot.tlb_misses = !!(record->type & BIT(EV_TLB_WALK));
	err = add(&hotspots->loads, site->index, 0, 0, &hot);
	if (err || !(record->has & ARM_SPE_HAS_VA))
		return err;
	err = auxtrace_variables__find(&hotspots->variables, origin, record->virt_addr, &datum);
	hot.name = datum.name;
	return err ?: add(&hotspots->data,
			  (uintptr_t)datum.name, (uintptr_t)datum.binary, datum.address, &hot) ?:
	       add(&hotspots->cache_lines, record->virt_addr >> 63 ? 0 : origin->pid,
		   round_down(record->virt_addr, CACHE_LINE), 0, &hot);
}

/*
 * The key of a line is its function, or else its binary; its file; and its number. Without
 * DWARF, its address.
 */
static int join_lines(const struct auxtrace_spe *spe, const struct auxtrace_ranking *sites,
		      struct auxtrace_ranking *lines, bool *has_lines)
{
	struct auxtrace_functions *functions = spe->profile->functions;
	int err = auxtrace_counts__init(&lines->keys);

	for (size_t i = 0; !err && i < sites->keys.nr; i++) {
		const struct auxtrace_spe_site *site = &spe->sites[sites->keys.entries[i].key[0]];
		const struct auxtrace_source_map *map = auxtrace_functions__source(functions,
										   site->binary);
		const struct auxtrace_function *function =
			site->function ?: auxtrace_functions__entered(functions, site->binary, 0);
		const struct auxtrace_row *row = NULL;
		u64 addr;

		if (!map || !function)
			return -ENOMEM;
		if (auxtrace_binary__address(site->binary, site->place, &addr))
			row = auxtrace_source_map__line(map, addr);
		*has_lines |= !!row;
		if (row)
			err = add(lines, (uintptr_t)function, (uintptr_t)row->file, row->line,
				  &sites->rows[i]);
		else
			err = add(lines, (uintptr_t)function, 0,
				  site->binary->place ? site->address : 0, &sites->rows[i]);
	}
	return err;
}

static void print_line(const struct auxtrace_count *key,
		       const struct auxtrace_hot *row __maybe_unused, FILE *out)
{
	const struct auxtrace_function *function = (void *)(uintptr_t)key->key[0];

	if (key->key[1])
		fprintf(out, "%s:%" PRIu64 "  ", (const char *)(uintptr_t)key->key[1], key->key[2]);
	else if (key->key[2])
		fprintf(out, "%#" PRIx64 "  ", key->key[2]);
	fprintf(out, "%s (%s)\n", function->name, function->binary->name);
}

static void print_datum(const struct auxtrace_count *key, const struct auxtrace_hot *row, FILE *out)
{
	const struct auxtrace_binary *binary = (void *)(uintptr_t)key->key[1];

	fprintf(out, "%s (%s)\n", row->name ?: "[unknown]", binary ? binary->name : "mapping");
}

static void print_cache_line(const struct auxtrace_count *key, const struct auxtrace_hot *row,
			     FILE *out)
{
	fprintf(out, "%#" PRIx64 "  %s (pid %d)\n", key->key[1], row->name ?: "[unknown]",
		(int)key->key[0]);
}

/* Of equal rows, that which was seen first wins. */
static int compare_rows(const void *left, const void *right)
{
	const struct auxtrace_hot * const *a = left, * const *b = right;

	return auxtrace_compare((*b)->cost, (*a)->cost) ?: auxtrace_compare(*a, *b);
}

/* Put the @max costliest rows in @top, which has room for twice as many. Returns their number. */
static size_t rank(const struct auxtrace_ranking *ranking, const struct auxtrace_hot **top,
		   size_t max)
{
	size_t nr = 0;
	u64 least = 0;

	for (size_t i = 0; i <= ranking->keys.nr; i++) {
		if (nr == 2 * max || i == ranking->keys.nr) {
			qsort(top, nr, sizeof(*top), compare_rows);
			nr = min(nr, max);
			least = nr == max ? top[nr - 1]->cost : 0;
		}
		if (i < ranking->keys.nr && ranking->rows[i].cost > least)
			top[nr++] = &ranking->rows[i];
	}
	return nr;
}

static u64 total_cost(const struct auxtrace_ranking *ranking)
{
	u64 total = 0;

	for (size_t i = 0; i < ranking->keys.nr; i++)
		total += ranking->rows[i].cost;
	return total;
}

static int print_ranking(const struct auxtrace_ranking *ranking, bool loads, const char *what,
			 void (*print_name)(const struct auxtrace_count *,
					    const struct auxtrace_hot *, FILE *), FILE *out)
{
	size_t max = verbose > 0 ? ranking->keys.nr + 1 : MAX_ROWS, nr;
	const struct auxtrace_hot **top = calloc(2 * max, sizeof(*top));
	u64 total = total_cost(ranking);

	if (!top)
		return -ENOMEM;
	nr = rank(ranking, top, max);
	fprintf(out, "%7s %12s %10s ", "Share", loads ? "Cycles" : "Mispredicted", "Samples");
	fprintf(out, loads ? "   Mean     L1     L2   Peer System   DRAM Remote    TLB  %s\n" :
		"  Rate  %s\n", what);
	for (size_t i = 0; i < nr; i++) {
		const struct auxtrace_hot *row = top[i];

		fprintf(out, "%6.1f%% %12" PRIu64 " %10" PRIu64 " ", 100.0 * row->cost / total,
			row->cost, row->samples);
		if (loads)
			fprintf(out, "%7.1f ", (double)row->cost / row->samples);
		for (int level = ARM_SPE_LEVEL_L1; loads && level < ARM_SPE_NR_LEVELS; level++)
			fprintf(out, "%5.1f%% ", 100.0 * row->levels[level] / row->samples);
		fprintf(out, "%5.1f%%  ",
			100.0 * (loads ? row->tlb_misses : row->cost) / row->samples);
		print_name(&ranking->keys.entries[row - ranking->rows], row, out);
	}
	if (nr == MAX_ROWS && ranking->keys.nr > nr)
		fprintf(out, "These are the first of %zu, which -v lists.\n", ranking->keys.nr);
	free(top);
	return 0;
}

static int print_lines(const struct auxtrace_spe *spe, const struct auxtrace_ranking *sites,
		       bool loads, FILE *out)
{
	struct auxtrace_ranking lines = {};
	bool has_lines = false;
	int err = join_lines(spe, sites, &lines, &has_lines) ?:
		  print_ranking(&lines, loads, "Line", print_line, out);

	if (!has_lines)
		fputs("These are addresses. For lines, compile with -g, and do not strip.\n", out);
	exit_ranking(&lines);
	return err;
}

static int print_data(const struct auxtrace_hotspots *hotspots, FILE *out)
{
	int err = print_ranking(&hotspots->data, true, "Variable or mapping", print_datum, out);

	if (auxtrace_counts__get(&hotspots->data.keys, 0, 0, 0))
		fputs("Some addresses are in no known mapping. For the heap and the stack, record with -d.\n", out);
	fputc('\n', out);
	return err ?:
	       print_ranking(&hotspots->cache_lines, true, "Cache line", print_cache_line, out);
}

int auxtrace_hotspots__write(const struct auxtrace_spe *spe, FILE *out)
{
	static const char no_loads[] =
		"No load with a latency was sampled. Record with -e arm_spe/load_filter=1/, or with no filter.\n";
	const struct auxtrace_hotspots *hotspots = spe->hotspots;
	int err = 0;

	fputs("Source lines by load latency\n"
	      "L1 to Remote are the shares of the samples that found their data there; TLB is that of TLB misses.\n\n",
	      out);
	if (total_cost(&hotspots->loads))
		err = print_lines(spe, &hotspots->loads, true, out);
	else
		fputs(no_loads, out);

	fputs("\nData by load latency\n\n", out);
	if (total_cost(&hotspots->data))
		err = err ?: print_data(hotspots, out);
	else
		fputs(total_cost(&hotspots->loads) ?
		      "The loads of this recording have no addresses.\n" : no_loads, out);

	fputs("\nBranches by mispredictions\n\n", out);
	if (total_cost(&hotspots->branches))
		err = err ?: print_lines(spe, &hotspots->branches, false, out);
	else if (hotspots->branches.keys.nr)
		fputs("No branch that was sampled was mispredicted. For more samples, record with a shorter period (-c).\n", out);
	else
		fputs("No branch was sampled. Record with -e arm_spe/branch_filter=1/, or with no filter.\n", out);
	return err;
}
