// SPDX-License-Identifier: GPL-2.0
/*
 * Find the instructions of each line and function in DWARF.
 *
 * A line ran as often as the busiest of its instructions. Inlining, cloning and
 * templates make copies of a function, and what the copies did adds up.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "auxtrace/search.h"
#include "symbol.h"
#include "trace-code/a64.h"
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
	int code;		/* the binary's file, if branches are wanted; or -1 */

	/* Of the current unit */
	const char *directory;
	struct auxtrace_counts files;	/* from libdw's name to ours */
	/* From the DIE that names a function, to its symbol's name */
	struct auxtrace_counts symbols;
	struct row *rows;
	size_t nr_rows;
	u32 nr_copies;
};

static u64 runs(const struct reader *reader, u64 start, u64 end)
{
	return auxtrace_ran__most(reader->lcov->ran, reader->dwarf.binary,
				  start - reader->dwarf.bias, end - reader->dwarf.bias);
}

/* The first prefix that fits whole parts of @path is replaced. Frees @path. */
static char *move_path(const struct auxtrace_prefixes *prefixes, char *path)
{
	for (size_t i = 0; i < prefixes->nr; i++) {
		const char *old = prefixes->all[i], *new = strchr(old, '=');
		size_t len = new - old - (new[-1] == '/');
		char *moved;

		if (strncmp(path, old, len) || (path[len] && path[len] != '/'))
			continue;
		if (asprintf(&moved, "%s%s", new + 1, path + len) < 0)
			moved = NULL;
		free(path);
		return moved;
	}
	return path;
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
	path = move_path(reader->lcov->prefixes, path);
	if (!path)
		return NULL;
	real = realpath(path, NULL);
	name = auxtrace__intern(reader->lcov->names, real ?: path, "");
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

		if (!file || !auxtrace_dwarf__row(&reader->dwarf, lines, i, &row.line, &start,
						  &end) || row.line <= 0)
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

static uintptr_t identity(Dwarf_Die *die)
{
	Dwarf_Attribute attr;

	return dwarf_attr_integrate(die, DW_AT_name, &attr) ? (uintptr_t)attr.valp : 0;
}

/* g++ gives no linkage name to what is local to a unit, but such a function may have a symbol. */
static int find_symbol(Dwarf_Die *die, void *data)
{
	struct reader *reader = data;
	const char *symbol;
	Dwarf_Attribute attr;
	Dwarf_Addr entry;
	char *name, *plain;

	if (dwarf_attr_integrate(die, DW_AT_linkage_name, &attr) || dwarf_entrypc(die, &entry) ||
	    auxtrace_counts__get(&reader->symbols, identity(die), 0, 0))
		return DWARF_CB_OK;
	symbol = auxtrace_dwarf__symbol(&reader->dwarf, entry);
	if (!symbol || strncmp(symbol, "_Z", 2))
		return DWARF_CB_OK;

	/* genhtml knows a lambda only by its demangled name. */
	name = strndup(symbol, strcspn(symbol, "."));
	plain = name ? dso__demangle_sym(NULL, 0, name) : NULL;
	symbol = name ? auxtrace__intern(reader->lcov->names,
					 plain && strstr(plain, "{lambda(") ? plain : name, ",") :
		 NULL;
	free(plain);
	free(name);
	return !symbol || auxtrace_counts__insert(&reader->symbols, identity(die), 0, 0,
						  (uintptr_t)symbol) ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* Returns 0 if the function has no code, and else 1. */
static int read_function(struct reader *reader, Dwarf_Die *die, bool inlined)
{
	const char *given = declared_in(die), *file = given ? file_name(reader, given) : NULL;
	const char *name = (const char *)(uintptr_t)auxtrace_counts__get(&reader->symbols,
									 identity(die), 0, 0) ?:
			   auxtrace_dwarf__function_name(die);
	const struct row *first;
	Dwarf_Addr base, start, end, entry;
	Dwarf_Attribute attr;
	Dwarf_Word line = 0;
	u64 count, loops = 0;
	bool ran = false;

	if (given && !file)
		return -ENOMEM;
	if (dwarf_ranges(die, 0, &base, &start, &end) <= 0 ||
	    !auxtrace_dwarf__is_code(&reader->dwarf, start))
		return 0;
	if (dwarf_entrypc(die, &entry) || !auxtrace_dwarf__is_code(&reader->dwarf, entry))
		entry = start;
	dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_line, &attr), &line);
	/* Go does not always say where a function is declared. */
	first = first_row(reader, entry);
	if (!inlined && first < reader->rows + reader->nr_rows && first->start == entry) {
		file = file ?: first->file;
		line = line ?: (Dwarf_Word)first->line;
	}

	reader->nr_copies++;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		claim_rows(reader, start, end, file, line, inlined);
		ran |= !!runs(reader, start, end);
		/* A loop can start at the first instruction. */
		loops += auxtrace_ran__jumps(reader->lcov->ran, reader->dwarf.binary,
					      start - reader->dwarf.bias, end - reader->dwarf.bias,
					      entry - reader->dwarf.bias);
	}
	if (!file || !line || !name || !*name)
		return 1;

	count = runs(reader, entry, entry + 1);
	name = auxtrace__intern(reader->lcov->names, name, ",");
	if (!name)
		return -ENOMEM;
	/* Whatever ran at all was entered, if only before the trace began. */
	return auxtrace_lcov__add_function(reader->lcov, file, line, name,
					   count > loops ? count - loops : ran) ?: 1;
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

static int add_branches(struct reader *reader, const struct row *row)
{
	const struct auxtrace_binary *binary = reader->dwarf.binary;
	u64 addr = row->start - reader->dwarf.bias, offset = auxtrace_binary__offset(binary, addr);
	u8 code[1024];
	ssize_t size;
	int err = 0;

	for (u64 left = row->end - row->start; !err && left; left -= size, offset += size) {
		size = pread(reader->code, code, min_t(u64, left, sizeof(code)), offset);
		if (size < 4)
			break;
		for (ssize_t i = 0; !err && i + 4 <= size; i += 4, addr += 4) {
			unsigned int bits = a64_offset_bits(a64_get(code + i));
			u64 all, taken;

			if (!bits || bits == 26)
				continue;
			all = auxtrace_ran__most(reader->lcov->ran, binary, addr, addr + 1);
			taken = min(all, auxtrace_counts__get(&reader->lcov->ran->taken,
							      binary->place, addr, 0));
			err = auxtrace_lcov__add_branch(reader->lcov, row->file, row->line, taken,
							all - taken);
		}
	}
	return err;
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

	for (size_t i = 0; !err && reader->code >= 0 && i < reader->nr_rows; i++)
		err = add_branches(reader, &row[i]);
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

static int add_unit(struct reader *reader, Dwarf_Die *tree)
{
	const char *given = dwarf_diename(tree), *file = given ? file_name(reader, given) : NULL;

	/* A unit of Go is a package, and names no file. */
	if (file && reader->nr_rows && access(file, R_OK) && dwarf_srclang(tree) == DW_LANG_Go)
		file = reader->rows->file;
	if ((given && !file) || dwarf_getfuncs(tree, find_symbol, reader, 0) > 0)
		return -ENOMEM;
	return file ? auxtrace_counts__add(&reader->lcov->units, (uintptr_t)file, 0, 0, 1) : 0;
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
	err = auxtrace_counts__init(&reader->files) ?: auxtrace_counts__init(&reader->symbols);
	err = !reader->rows ? -ENOMEM :
	      err ?: read_rows(reader, lines, nr) ?: add_unit(reader, tree) ?:
	      read_children(reader, tree, false, 0) ?: add_lines(reader);
	auxtrace_counts__exit(&reader->files);
	auxtrace_counts__exit(&reader->symbols);
	free(reader->rows);
	return err;
}

int auxtrace_lcov__add_binary(struct auxtrace_lcov *lcov, const struct auxtrace_binary *binary)
{
	struct reader reader = { .lcov = lcov,
				 .dwarf = { .binary = binary, .take_unit = read_unit } };
	int err;

	reader.code = lcov->wants_branches && binary->a64 && binary->file.st_mode ?
		      open(binary->path, O_RDONLY) : -1;
	err = auxtrace_dwarf__read(&reader.dwarf);
	if (reader.code >= 0)
		close(reader.code);
	return err ?: reader.found;
}
