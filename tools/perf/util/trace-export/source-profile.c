// SPDX-License-Identifier: GPL-2.0
/*
 * Write LLVM's text format. A function has a count for each line, by its distance from the
 * function's first. A function that is inlined on a line nests there, and is counted alike.
 */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <stdlib.h>

#include "auxtrace/search.h"
#include "trace-export/dwarf-units.h"
#include "trace-export/source-profile.h"
#include "util.h"

/* DW_AT_GNU_discriminator, which older versions of elfutils do not name */
#define CALL_DISCRIMINATOR	0x2136

/* A function, or what is inlined of one at one spot of another. Number 0 is above them all. */
struct instance {
	const char *name;
	u32 parent;
	u64 spot;
	u64 entries, total;
};

struct row {
	u64 start, end;
	unsigned int line, discriminator;
	u32 instance, first_line;
};

struct reader {
	struct auxtrace_dwarf dwarf;
	struct auxtrace_lcov *counts;
	struct instance *instances;
	size_t nr, size;
	struct auxtrace_counts children;	/* by parent, spot and name, to an instance */
	struct auxtrace_counts lines;		/* by instance and spot; 1 more than it ran */
	struct row *rows;			/* of the current unit */
	size_t nr_rows;
};

/* LLVM keeps a discriminator in the low bits of DWARF's, in a short form or a long one. */
static u64 spot_of(unsigned int line, unsigned int first_line, unsigned int discriminator)
{
	unsigned int bits = discriminator & 1 ? 0 : discriminator >> 1;

	return (u64)((line - first_line) & 0xffff) << 32 |
	       (bits & 0x1f) | (bits & 0x20 ? bits >> 1 & 0xfe0 : 0);
}

static unsigned int number(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attr;
	Dwarf_Word value = 0;

	dwarf_formudata(dwarf_attr_integrate(die, name, &attr), &value);
	return value;
}

static u64 runs(const struct reader *reader, u64 start, u64 end)
{
	return auxtrace_lcov__runs(reader->counts, reader->dwarf.binary, start - reader->dwarf.bias,
				   end - reader->dwarf.bias);
}

/* Returns 0 for want of memory. */
static u32 find_instance(struct reader *reader, u32 parent, u64 spot, const char *given)
{
	const char *name = auxtrace_lcov__name(reader->counts, given, " ");
	u32 found = auxtrace_counts__get(&reader->children, parent, spot, (uintptr_t)name);

	if (found || !name ||
	    realloc_array_as_needed(reader->instances, reader->size, reader->nr, NULL) ||
	    auxtrace_counts__insert(&reader->children, parent, spot, (uintptr_t)name, reader->nr))
		return found;
	reader->instances[reader->nr] = (struct instance) { .name = name, .parent = parent, .spot = spot };
	return reader->nr++;
}

static void claim_rows(struct reader *reader, Dwarf_Die *die, u32 instance, u32 first_line)
{
	struct row *rows = reader->rows;
	Dwarf_Addr base, start, end, entry = 0;
	u64 loops = 0;

	dwarf_entrypc(die, &entry);
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		size_t at = auxtrace_bisect(0, reader->nr_rows, i, rows[i].start >= start);

		for (; at < reader->nr_rows && rows[at].start < end; at++) {
			rows[at].instance = instance;
			rows[at].first_line = first_line;
		}
		entry = entry ?: start;
		loops += auxtrace_lcov__jumps(reader->counts, reader->dwarf.binary,
					      start - reader->dwarf.bias, end - reader->dwarf.bias,
					      entry - reader->dwarf.bias);
	}
	reader->instances[instance].entries += max(runs(reader, entry, entry + 1), loops) - loops;
}

/* These DIEs are inside @instance, whose function starts on @first_line. */
static int read_children(struct reader *reader, Dwarf_Die *parent, u32 instance, u32 first_line,
			 int depth)
{
	Dwarf_Addr base, start, end;
	Dwarf_Die die;
	int err = 0;

	if (depth == AUXTRACE_DWARF_MAX_DEPTH || dwarf_child(parent, &die))
		return 0;
	do {
		bool inlined = dwarf_tag(&die) == DW_TAG_inlined_subroutine;
		const char *name = auxtrace_dwarf__function_name(&die);
		u32 inner = instance, line = first_line;
		u64 spot = 0;

		if (inlined || dwarf_tag(&die) == DW_TAG_subprogram) {
			if (!name || !*name || (inlined && !instance) ||
			    dwarf_ranges(&die, 0, &base, &start, &end) <= 0 ||
			    !auxtrace_dwarf__is_code(&reader->dwarf, start))
				continue;
			if (inlined)
				spot = spot_of(number(&die, DW_AT_call_line), first_line,
					       number(&die, CALL_DISCRIMINATOR));
			inner = find_instance(reader, inlined ? instance : 0, spot, name);
			if (!inner)
				return -ENOMEM;
			line = number(&die, DW_AT_decl_line);
			claim_rows(reader, &die, inner, line);
		}
		err = read_children(reader, &die, inner, line, depth + 1);
	} while (!err && !dwarf_siblingof(&die, &die));
	return err;
}

/* A line ran as often as the busiest of its instructions. */
static int add_row(struct reader *reader, const struct row *row)
{
	u64 spot = spot_of(row->line, row->first_line, row->discriminator);
	u64 old = auxtrace_counts__get(&reader->lines, row->instance, spot, 0);
	u64 new = runs(reader, row->start, row->end) + 1;

	if (!row->instance || new <= old)
		return 0;
	for (u32 i = row->instance; i; i = reader->instances[i].parent)
		reader->instances[i].total += new - (old ?: 1);
	return auxtrace_counts__add(&reader->lines, row->instance, spot, 0, new - old);
}

static int read_unit(struct auxtrace_dwarf *dwarf, Dwarf_Die *unit, Dwarf_Die *tree)
{
	struct reader *reader = container_of(dwarf, struct reader, dwarf);
	Dwarf_Lines *lines;
	size_t nr;
	int err;

	if (dwarf_getsrclines(unit, &lines, &nr) || !nr)
		return 0;
	reader->rows = calloc(nr, sizeof(*reader->rows));
	if (!reader->rows)
		return -ENOMEM;

	reader->nr_rows = 0;
	for (size_t i = 0; i + 1 < nr; i++) {
		Dwarf_Addr start, end;
		struct row row;
		int line;

		if (!auxtrace_dwarf__row(dwarf, lines, i, &line, &start, &end))
			continue;
		row = (struct row) { .start = start, .end = end, .line = line };
		dwarf_linediscriminator(dwarf_onesrcline(lines, i), &row.discriminator);
		reader->rows[reader->nr_rows++] = row;
	}
	err = read_children(reader, tree, 0, 0, 0);
	for (size_t i = 0; !err && i < reader->nr_rows; i++)
		err = add_row(reader, &reader->rows[i]);
	free(reader->rows);
	return err;
}

static void write_spot(u64 spot, int depth, FILE *out)
{
	fprintf(out, "%*s%u", depth, "", (u32)(spot >> 32));
	if ((u32)spot)
		fprintf(out, ".%u", (u32)spot);
	fputs(": ", out);
}

/* Returns the number of those inside @parent that ran. */
static int write_children(const struct reader *reader, u32 parent, int depth, FILE *out)
{
	const struct auxtrace_counts *children = &reader->children, *lines = &reader->lines;
	const struct auxtrace_count *child = auxtrace_counts__from(children, parent, 0), *line;
	int nr = 0;

	for (; child < auxtrace_counts__from(children, parent + 1, 0); child++) {
		const struct instance *instance = &reader->instances[child->count];

		if (!instance->total)
			continue;
		if (parent)
			write_spot(instance->spot, depth, out);
		fprintf(out, "%s:%" PRIu64, instance->name, instance->total);
		if (!parent)
			fprintf(out, ":%" PRIu64, instance->entries);
		fputc('\n', out);

		for (line = auxtrace_counts__from(lines, child->count, 0);
		     line < auxtrace_counts__from(lines, child->count + 1, 0); line++) {
			write_spot(line->key[1], depth + 1, out);
			fprintf(out, "%" PRIu64 "\n", line->count - 1);
		}
		write_children(reader, child->count, depth + 1, out);
		nr++;
	}
	return nr;
}

int auxtrace_source_profile__write(struct auxtrace_lcov *counts, const struct auxtrace_binary *binary,
				   FILE *out)
{
	struct reader reader = {
		.dwarf = { .binary = binary, .take_unit = read_unit },
		.counts = counts,
		.nr = 1,
	};
	int ret = auxtrace_counts__init(&reader.children) ?: auxtrace_counts__init(&reader.lines) ?:
		  auxtrace_dwarf__read(&reader.dwarf);

	if (!ret) {
		struct auxtrace_count *child;

		/* The order of the names' addresses would differ between runs. */
		auxtrace_counts__for_each(&reader.children, child)
			child->key[2] = child->count;
		auxtrace_counts__sort(&reader.children);
		auxtrace_counts__sort(&reader.lines);
		ret = write_children(&reader, 0, 0, out);
	}
	auxtrace_counts__exit(&reader.children);
	auxtrace_counts__exit(&reader.lines);
	free(reader.instances);
	return ret;
}
