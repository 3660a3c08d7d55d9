// SPDX-License-Identifier: GPL-2.0
/*
 * Find the instructions of each line and function in DWARF.
 *
 * A line ran as often as the busiest of its instructions. Inlining, cloning and
 * templates make copies of a function, and what the copies did adds up.
 */
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace/search.h"
#include "trace-export/dwarf-units.h"
#include "trace-export/lcov.h"

/* A stretch of instructions of one line */
struct row {
	u64 start, end;
	const char *file;
	int line;
	u32 copy;		/* of a function; 0 for none */
	Dwarf_Word copy_line;	/* where that function starts, if it is in @file */
};

struct reader {
	struct auxtrace_lcov *lcov;
	struct auxtrace_dwarf dwarf;
	bool found;

	/* Of the current unit */
	const char *directory;
	struct auxtrace_counts files;	/* from libdw's name to ours */
	struct row *rows;
	size_t nr_rows;
	u32 nr_copies;
};

static u64 runs(const struct reader *reader, u64 start, u64 end)
{
	return auxtrace_lcov__runs(reader->lcov, reader->dwarf.binary, start - reader->dwarf.bias,
				   end - reader->dwarf.bias);
}

/* Units reach one header by many paths. Returns NULL for want of memory. */
static const char *file_name(struct reader *reader, const char *given)
{
	uintptr_t known = auxtrace_counts__get(&reader->files, (uintptr_t)given, 0, 0);
	bool relative = *given != '/' && reader->directory;
	char *path, *real;
	const char *name;

	if (known)
		return (const char *)known;
	if (asprintf(&path, "%s%s%s", relative ? reader->directory : "", relative ? "/" : "",
		     given) < 0)
		return NULL;
	real = realpath(path, NULL);
	name = auxtrace_lcov__name(reader->lcov, real ?: path, "");
	free(real);
	free(path);
	return auxtrace_counts__insert(&reader->files, (uintptr_t)given, 0, 0, (uintptr_t)name) ?
		       NULL :
		       name;
}

static int read_rows(struct reader *reader, Dwarf_Lines *lines, size_t nr)
{
	for (size_t i = 0; i + 1 < nr; i++) {
		const char *file = dwarf_linesrc(dwarf_onesrcline(lines, i), NULL, NULL);
		struct row row = {};
		Dwarf_Addr start, end;

		if (!file || !auxtrace_dwarf__row(&reader->dwarf, lines, i, &row.line, &start, &end))
			continue;
		row.start = start;
		row.end = end;
		row.file = file_name(reader, file);
		if (!row.file)
			return -ENOMEM;
		reader->rows[reader->nr_rows++] = row;
	}
	return 0;
}

static struct row *first_row(const struct reader *reader, u64 addr)
{
	return reader->rows + auxtrace_bisect(0, reader->nr_rows, i, reader->rows[i].start >= addr);
}

/* The ranges of an inlined copy are rough, and often hold lines of its caller. */
static void claim_rows(struct reader *reader, u64 start, u64 end, const char *file, Dwarf_Word line,
		       bool inlined)
{
	for (struct row *row = first_row(reader, start), *stop = first_row(reader, end); row < stop;
	     row++) {
		bool within = row->file == file && (Dwarf_Word)row->line >= line;

		if (inlined && (!within || line < row->copy_line))
			continue;
		row->copy = reader->nr_copies;
		row->copy_line = within ? line : 0;
	}
}

/* dwarf_decl_file() of older libdw refuses file 0, which DWARF 5 uses. */
static const char *declared_in(Dwarf_Die *die)
{
	Dwarf_Attribute attr;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attr), &index) ||
	    !dwarf_cu_die(attr.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

/* Returns 0 if the function has no code, and else 1. */
static int read_function(struct reader *reader, Dwarf_Die *die, bool inlined)
{
	const char *given = declared_in(die), *file = given ? file_name(reader, given) : NULL;
	const char *name = auxtrace_dwarf__function_name(die);
	Dwarf_Addr base, start, end, entry;
	Dwarf_Attribute attr;
	Dwarf_Word line = 0;
	u64 count, loops = 0;

	if (given && !file)
		return -ENOMEM;
	if (dwarf_ranges(die, 0, &base, &start, &end) <= 0 ||
	    !auxtrace_dwarf__is_code(&reader->dwarf, start))
		return 0;
	if (dwarf_entrypc(die, &entry) || !auxtrace_dwarf__is_code(&reader->dwarf, entry))
		entry = start;
	dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_line, &attr), &line);

	reader->nr_copies++;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		claim_rows(reader, start, end, file, line, inlined);
		/* A loop can start at the first instruction. */
		loops += auxtrace_lcov__jumps(reader->lcov, reader->dwarf.binary,
					      start - reader->dwarf.bias, end - reader->dwarf.bias,
					      entry - reader->dwarf.bias);
	}
	if (!file || !line || !name || !*name)
		return 1;

	count = runs(reader, entry, entry + 1);
	name = auxtrace_lcov__name(reader->lcov, name, ",");
	if (!name)
		return -ENOMEM;
	/* Whatever ran at all was entered, if only before the trace began. */
	return auxtrace_lcov__add_function(reader->lcov, file, line, name,
					   count > loops ? count - loops : !!count) ?: 1;
}

/* Without @live, the function around these DIEs has no code, and nor has what it inlines. */
static int read_children(struct reader *reader, Dwarf_Die *parent, bool live, int depth)
{
	Dwarf_Die die;

	if (depth == AUXTRACE_DWARF_MAX_DEPTH || dwarf_child(parent, &die))
		return 0;
	do {
		int tag = dwarf_tag(&die), ret = live;

		if (tag == DW_TAG_subprogram)
			ret = read_function(reader, &die, false);
		else if (tag == DW_TAG_inlined_subroutine && live)
			ret = read_function(reader, &die, true) < 0 ? -ENOMEM : 1;
		if (ret >= 0)
			ret = read_children(reader, &die, ret, depth + 1);
		if (ret < 0)
			return ret;
	} while (!dwarf_siblingof(&die, &die));
	return 0;
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return auxtrace_compare(a->file, b->file) ?: auxtrace_compare(a->line, b->line) ?:
	       auxtrace_compare(a->copy, b->copy);
}

static int add_lines(struct reader *reader)
{
	struct row *row = reader->rows, *end = row + reader->nr_rows;
	u64 most = 0;
	int err = 0;

	qsort(row, reader->nr_rows, sizeof(*row), compare_rows);
	for (; !err && row < end; row++) {
		most = max(most, runs(reader, row->start, row->end));
		if (row + 1 < end && !compare_rows(row, row + 1))
			continue;
		err = auxtrace_lcov__add_line(reader->lcov, row->file, row->line, most);
		reader->found = true;
		most = 0;
	}
	return err;
}

static int read_unit(struct auxtrace_dwarf *dwarf, Dwarf_Die *unit, Dwarf_Die *tree)
{
	struct reader *reader = container_of(dwarf, struct reader, dwarf);
	Dwarf_Attribute attr;
	Dwarf_Lines *lines;
	size_t nr;
	int err;

	if (dwarf_getsrclines(unit, &lines, &nr) || !nr)
		return 0;

	reader->directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attr));
	reader->rows = calloc(nr, sizeof(*reader->rows));
	reader->nr_rows = 0;
	err = auxtrace_counts__init(&reader->files);
	err = !reader->rows ? -ENOMEM :
	      err ?: read_rows(reader, lines, nr) ?: read_children(reader, tree, false, 0) ?:
	      add_lines(reader);
	auxtrace_counts__exit(&reader->files);
	free(reader->rows);
	return err;
}

int auxtrace_lcov__add_binary(struct auxtrace_lcov *lcov, const struct auxtrace_binary *binary)
{
	struct reader reader = { .lcov = lcov, .dwarf = { .binary = binary, .take_unit = read_unit } };

	return auxtrace_dwarf__read(&reader.dwarf) ?: reader.found;
}
