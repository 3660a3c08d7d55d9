// SPDX-License-Identifier: GPL-2.0
/*
 * Find the instructions of each line and function in DWARF.
 *
 * A line ran as often as the busiest of its instructions. Inlining, cloning and
 * templates make copies of a function, and what the copies did adds up.
 */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace/search.h"
#include "symbol.h"
#include "trace-export/binary.h"
#include "trace-export/lcov.h"

/* Of DIEs. No compiler comes near it, and the stack can take it. */
#define MAX_DEPTH	1000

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
	const struct auxtrace_binary *binary;
	u64 bias;		/* from the binary's addresses to DWARF's */
	u64 text_start;		/* what is below was discarded by the linker */
	bool found;

	/* Of the current unit */
	const char *directory;
	struct auxtrace_counts files;	/* from libdw's name to ours */
	struct row *rows;
	size_t nr_rows;
	u32 nr_copies;
};

static bool is_code(const struct reader *reader, u64 addr)
{
	const struct auxtrace_binary *binary = reader->binary;

	for (size_t i = 0; addr >= reader->text_start && i < binary->nr_segments; i++) {
		if (addr - reader->bias - binary->segments[i].address < binary->segments[i].size)
			return true;
	}
	return false;
}

static u64 runs(const struct reader *reader, u64 start, u64 end)
{
	return auxtrace_lcov__runs(reader->lcov, reader->binary, start - reader->bias,
				   end - reader->bias);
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

/* libdw sorts them by address. Of the rows at one address, the last has the instructions. */
static int read_rows(struct reader *reader, Dwarf_Lines *lines, size_t nr)
{
	for (size_t i = 0; i + 1 < nr; i++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		const char *file = dwarf_linesrc(line, NULL, NULL);
		struct row row = {};
		Dwarf_Addr start, end;
		bool over;

		if (!file || dwarf_lineendsequence(line, &over) || over ||
		    dwarf_lineno(line, &row.line) || row.line <= 0 ||
		    dwarf_lineaddr(line, &start) ||
		    dwarf_lineaddr(dwarf_onesrcline(lines, i + 1), &end) || end <= start ||
		    !is_code(reader, start))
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

static const char *function_name(Dwarf_Die *die)
{
	Dwarf_Attribute attr;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attr) ?:
				dwarf_attr_integrate(die, DW_AT_name, &attr));
}

/* Returns 0 if the function has no code, and else 1. */
static int read_function(struct reader *reader, Dwarf_Die *die, bool inlined)
{
	const char *given = declared_in(die), *file = given ? file_name(reader, given) : NULL;
	const char *name = function_name(die);
	Dwarf_Addr base, start, end, entry;
	Dwarf_Attribute attr;
	Dwarf_Word line = 0;
	u64 count, loops = 0;

	if (given && !file)
		return -ENOMEM;
	if (dwarf_ranges(die, 0, &base, &start, &end) <= 0 || !is_code(reader, start))
		return 0;
	if (dwarf_entrypc(die, &entry) || !is_code(reader, entry))
		entry = start;
	dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_line, &attr), &line);

	reader->nr_copies++;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		claim_rows(reader, start, end, file, line, inlined);
		/* A loop can start at the first instruction. */
		loops += auxtrace_lcov__jumps(reader->lcov, reader->binary, start - reader->bias,
					      end - reader->bias, entry - reader->bias);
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

	if (depth == MAX_DEPTH || dwarf_child(parent, &die))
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

/* With split DWARF, the lines are in @unit and the functions in @tree. */
static int read_unit(struct reader *reader, Dwarf_Die *unit, Dwarf_Die *tree)
{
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

/* libdwfl has given the sections of a kernel module addresses, in order to relocate its DWARF. */
static void find_text(struct reader *reader, Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Ehdr ehdr;
	GElf_Shdr shdr;

	reader->text_start = ~0ULL;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &shdr)) {
		if (shdr.sh_flags & SHF_EXECINSTR)
			reader->text_start = min_t(u64, reader->text_start, shdr.sh_addr);
	}
	if (gelf_getehdr(elf, &ehdr) && ehdr.e_type == ET_REL &&
	    elf_section_by_name(elf, &ehdr, &shdr, ".text", NULL))
		reader->bias = shdr.sh_addr;
}

static int read_dwarf(struct reader *reader, Dwarf *dwarf)
{
	Dwarf_Die unit, split;
	Dwarf_CU *cu = NULL;
	int err = 0;
	u8 type;

	find_text(reader, dwarf_getelf(dwarf));
	while (!err && !dwarf_get_units(dwarf, cu, &cu, NULL, &type, &unit, &split)) {
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			err = read_unit(reader, &unit,
					type == DW_UT_skeleton && split.addr ? &split : &unit);
	}
	return err ?: reader->found;
}

int auxtrace_lcov__add_binary(struct auxtrace_lcov *lcov, const struct auxtrace_binary *binary)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = dwfl_standard_find_debuginfo,
		.section_address = dwfl_offline_section_address,
	};
	struct reader reader = { .lcov = lcov, .binary = binary };
	Dwfl *dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *module;
	Dwarf_Addr bias;
	Dwarf *dwarf;
	int ret;

	if (!dwfl)
		return -ENOMEM;
	module = dwfl_report_offline(dwfl, binary->name, binary->dwarf_path, -1);
	dwfl_report_end(dwfl, NULL, NULL);
	dwarf = dwfl_module_getdwarf(module, &bias);
	ret = dwarf ? read_dwarf(&reader, dwarf) : 0;
	dwfl_end(dwfl);
	return ret;
}
