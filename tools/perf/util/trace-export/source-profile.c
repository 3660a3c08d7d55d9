// SPDX-License-Identifier: GPL-2.0
/*
 * Add up the rows of a source map. A spot ran as often as the busiest of its instructions,
 * and what the copies of a function did adds up.
 */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "trace-export/source-profile.h"
#include "util.h"

/* What is known of a scope of the map */
struct copy {
	/* The second is the scope that it is inlined into, or itself */
	u32 instance, function;
	u64 end;			/* of that function's last row */
};

static u64 spot_of(const struct auxtrace_source_profile *profile, u32 line, u32 scope,
		   u32 discriminator)
{
	/* LLVM keeps its own in the low bits of DWARF's, in a short form or a long one. */
	u32 bits = discriminator & 1 ? 0 : discriminator >> 1;

	if (profile->gcc)
		discriminator &= profile->gcc < 13 ? 0 : 0xffff;
	else
		discriminator = (bits & 0x1f) | (bits & 0x20 ? bits >> 1 & 0xfe0 : 0);
	return (u64)((line - profile->map.scopes[scope].first_line) & 0xffff) << 32 | discriminator;
}

static int find_instances(struct auxtrace_source_profile *profile, struct copy *copies)
{
	for (u32 i = 1; i < profile->map.nr_scopes; i++) {
		const struct auxtrace_scope *scope = &profile->map.scopes[i];
		u32 parent = copies[scope->parent].instance;
		u64 spot = parent ? spot_of(profile, scope->call_line, scope->parent,
					    scope->call_discriminator) : 0;
		u32 found = auxtrace_counts__get(&profile->children, parent, spot,
						 (uintptr_t)scope->name);

		copies[i].function = parent ? copies[scope->parent].function : i;
		copies[i].instance = found ?: profile->nr;
		if (found)
			continue;
		if (realloc_array_as_needed(profile->instances, profile->size, profile->nr, NULL) ||
		    auxtrace_counts__insert(&profile->children, parent, spot,
					    (uintptr_t)scope->name, profile->nr))
			return -ENOMEM;
		profile->instances[profile->nr++] =
			(struct auxtrace_instance) { .name = scope->name, .parent = parent };
	}
	return 0;
}

static int count_lines(struct auxtrace_source_profile *profile, const struct auxtrace_ran *ran,
		       const struct auxtrace_binary *binary, struct copy *copies)
{
	const struct auxtrace_source_map *map = &profile->map;
	struct auxtrace_counts most;
	int err = auxtrace_counts__init(&most);

	for (const struct auxtrace_row *row = map->rows; !err && row < map->rows + map->nr_rows;
	     row++) {
		u32 instance = copies[row->scope].instance;
		u64 spot = spot_of(profile, row->line, row->scope, row->discriminator);
		u64 old = auxtrace_counts__get(&most, row->scope, spot, 0);
		u64 more = max(auxtrace_ran__most(ran, binary, row->start, row->end), old) - old;

		copies[copies[row->scope].function].end = row->end;
		if (!row->scope || !row->line)
			continue;
		for (u32 i = instance; i; i = profile->instances[i].parent)
			profile->instances[i].total += more;
		err = auxtrace_counts__add(&most, row->scope, spot, 0, more) ?:
		      auxtrace_counts__add(&profile->lines, instance, spot, 0,
					   more + !auxtrace_counts__get(&profile->lines, instance,
									spot, 0));
	}
	auxtrace_counts__exit(&most);
	return err;
}

static int count_calls(struct auxtrace_source_profile *profile, const struct auxtrace_ran *ran,
		       const struct auxtrace_binary *binary, const struct copy *copies, u32 callee)
{
	const struct auxtrace_source_map *map = &profile->map;
	u64 entry = map->scopes[callee].entry,
		    runs = auxtrace_ran__most(ran, binary, entry, entry + 1);
	const struct auxtrace_count *call = auxtrace_counts__from(&ran->calls, binary->place,
								  entry);
	int err = 0;

	/* A loop can start at the first instruction. */
	profile->instances[copies[callee].instance].entries +=
		runs - min(runs,
			   auxtrace_ran__jumps(ran, binary, entry, copies[callee].end, entry));

	for (; !err && call < auxtrace_counts__from(&ran->calls, binary->place, entry + 1);
	     call++) {
		const struct auxtrace_row *row = auxtrace_source_map__line(map, call->key[2]);

		if (row && row->scope)
			err = auxtrace_counts__add(&profile->targets, copies[row->scope].instance,
						   spot_of(profile, row->line,
							   row->scope, row->discriminator),
						   (uintptr_t)map->scopes[callee].name,
						   call->count);
	}
	return err;
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char * const *)left, *(const char * const *)right);
}

/*
 * Drop what did not run, and give the names numbers, so that no order depends on an address
 * in memory.
 */
static int sort(struct auxtrace_source_profile *profile)
{
	struct auxtrace_counts *tables[] = { &profile->children, &profile->targets };
	struct auxtrace_count *entry, *kept = profile->children.entries;
	const char **names = calloc(profile->children.nr + profile->targets.nr + 1, sizeof(*names));
	size_t nr = 0;

	profile->names = names;
	if (!names)
		return -ENOMEM;
	auxtrace_counts__for_each(&profile->children, entry) {
		if (profile->instances[entry->count].total)
			*kept++ = *entry;
	}
	profile->children.nr = kept - profile->children.entries;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		auxtrace_counts__for_each(tables[i], entry)
			names[nr++] = (const char *)(uintptr_t)entry->key[2];
	}
	qsort(names, nr, sizeof(*names), compare_names);
	for (size_t i = 0; i < nr; i++) {
		if (!i || names[i] != names[profile->nr_names - 1])
			names[profile->nr_names++] = names[i];
	}
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		auxtrace_counts__for_each(tables[i], entry)
			entry->key[2] =
				auxtrace_bisect(0, profile->nr_names, n,
						strcmp(names[n],
						       (const char *)(uintptr_t)entry->key[2]) >=
						0);
		auxtrace_counts__sort(tables[i]);
	}
	auxtrace_counts__sort(&profile->lines);
	return 0;
}

int auxtrace_source_profile__count(struct auxtrace_source_profile *profile,
				   const struct auxtrace_ran *ran,
				   const struct auxtrace_binary *binary)
{
	struct copy *copies = calloc(profile->map.nr_scopes + 1, sizeof(*copies));
	int err = !copies ? -ENOMEM : auxtrace_counts__init(&profile->children) ?:
		  auxtrace_counts__init(&profile->lines) ?:
		  auxtrace_counts__init(&profile->targets);

	profile->nr = 1;
	err = err ?: find_instances(profile, copies) ?: count_lines(profile, ran, binary, copies);
	for (u32 i = 1; !err && i < profile->map.nr_scopes; i++) {
		if (copies[i].function == i)
			err = count_calls(profile, ran, binary, copies, i);
	}
	free(copies);
	return err ?: sort(profile) ?: !!profile->children.nr;
}

void auxtrace_source_profile__exit(struct auxtrace_source_profile *profile)
{
	auxtrace_source_map__exit(&profile->map);
	auxtrace_counts__exit(&profile->children);
	auxtrace_counts__exit(&profile->lines);
	auxtrace_counts__exit(&profile->targets);
	free(profile->instances);
	free(profile->names);
}

static void write_spot(u64 spot, int depth, FILE *out)
{
	fprintf(out, "%*s%u", depth, "", (u32)(spot >> 32));
	if ((u32)spot)
		fprintf(out, ".%u", (u32)spot);
	fputs(": ", out);
}

static void write_children(const struct auxtrace_source_profile *profile, u32 parent, int depth,
			   FILE *out)
{
	const struct auxtrace_count *child, *line, *target;

	auxtrace_counts__for_each_of(&profile->children, parent, child) {
		const struct auxtrace_instance *instance = &profile->instances[child->count];

		if (parent)
			write_spot(child->key[1], depth, out);
		fprintf(out, "%s:%" PRIu64, instance->name, instance->total);
		if (!parent)
			fprintf(out, ":%" PRIu64, instance->entries);
		fputc('\n', out);

		auxtrace_counts__for_each_of(&profile->lines, child->count, line) {
			write_spot(line->key[1], depth + 1, out);
			fprintf(out, "%" PRIu64, line->count - 1);
			for (target = auxtrace_counts__from(&profile->targets, child->count,
							    line->key[1]);
			     target < auxtrace_counts__from(&profile->targets, child->count,
							    line->key[1] + 1); target++)
				fprintf(out, " %s:%" PRIu64, profile->names[target->key[2]],
					target->count);
			fputc('\n', out);
		}
		write_children(profile, child->count, depth + 1, out);
	}
}

void auxtrace_source_profile__write_llvm(const struct auxtrace_source_profile *profile, FILE *out)
{
	write_children(profile, 0, 0, out);
}
