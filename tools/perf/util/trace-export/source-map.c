// SPDX-License-Identifier: GPL-2.0
/* Read the line tables of DWARF, and give each row the innermost function that holds it. */
#include <errno.h>
#include <linux/kernel.h>
#include <stdio.h>
#include <stdlib.h>

#include "strlist.h"
#include "trace-export/dwarf-units.h"
#include "trace-export/source-map.h"
#include "util.h"

/* DW_AT_GNU_discriminator, which older versions of elfutils do not name */
#define CALL_DISCRIMINATOR	0x2136

struct reader {
	struct auxtrace_dwarf dwarf;
	struct auxtrace_source_map *map;
	/* Of the current unit */
	size_t first_row;
	Dwarf_Files *files;
};

static unsigned int number(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attr;
	Dwarf_Word value = 0;

	dwarf_formudata(dwarf_attr_integrate(die, name, &attr), &value);
	return value;
}

static void claim_rows(struct reader *reader, Dwarf_Die *die, u32 scope)
{
	struct auxtrace_row *rows = reader->map->rows;
	size_t nr = reader->map->nr_rows;
	u64 bias = reader->dwarf.bias;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		size_t at = auxtrace_bisect(reader->first_row, nr, i,
					    rows[i].start + bias >= start);

		for (; at < nr && rows[at].start + bias < end; at++)
			rows[at].scope = scope;
	}
}

/* Returns its number, or 0 if it has no code. */
static int add_scope(struct reader *reader, Dwarf_Die *die, u32 parent)
{
	const char *name = auxtrace_dwarf__function_name(die);
	struct auxtrace_source_map *map = reader->map;
	Dwarf_Addr base, start, end, entry;
	struct auxtrace_scope new = { .parent = parent };

	if (!name || !*name || dwarf_ranges(die, 0, &base, &start, &end) <= 0 ||
	    !auxtrace_dwarf__is_code(&reader->dwarf, start))
		return 0;
	new.name = auxtrace__intern(map->names, name, "");
	new.first_line = number(die, DW_AT_decl_line);
	new.entry = (dwarf_entrypc(die, &entry) || !entry ? start : entry) - reader->dwarf.bias;
	if (parent) {
		name = dwarf_filesrc(reader->files, number(die, DW_AT_call_file), NULL, NULL);
		new.call_file = auxtrace__intern(map->names, name ?: "", "");
		new.call_line = number(die, DW_AT_call_line);
		new.call_discriminator = number(die, CALL_DISCRIMINATOR);
	}
	if (!new.name || (parent && !new.call_file) ||
	    realloc_array_as_needed(map->scopes, map->scopes_size, map->nr_scopes, NULL))
		return -ENOMEM;
	map->scopes[map->nr_scopes] = new;
	claim_rows(reader, die, map->nr_scopes);
	return map->nr_scopes++;
}

/* These DIEs are inside @scope. */
static int read_children(struct reader *reader, Dwarf_Die *parent, u32 scope, int depth)
{
	Dwarf_Die die;
	int ret;

	if (depth == AUXTRACE_DWARF_MAX_DEPTH || dwarf_child(parent, &die))
		return 0;
	do {
		ret = scope;
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			ret = add_scope(reader, &die, 0);
		else if (dwarf_tag(&die) == DW_TAG_inlined_subroutine && scope)
			ret = add_scope(reader, &die, scope);
		ret = ret < 0 ? ret : read_children(reader, &die, ret, depth + 1);
	} while (!ret && !dwarf_siblingof(&die, &die));
	return ret;
}

/* gcc says "GNU C17 12.2.0 -O2". */
static int gcc_version(Dwarf_Die *unit)
{
	Dwarf_Attribute attr;
	const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attr));
	int version = 0;

	return producer && strncmp(producer, "GNU AS ", 7) && sscanf(producer, "GNU %*s %d",
								     &version) == 1 ? version : 0;
}

static int read_unit(struct auxtrace_dwarf *dwarf, Dwarf_Die *unit, Dwarf_Die *tree)
{
	struct reader *reader = container_of(dwarf, struct reader, dwarf);
	struct auxtrace_source_map *map = reader->map;
	const char *given = NULL, *file = NULL;
	Dwarf_Lines *lines;
	size_t nr;

	if (dwarf_getsrclines(unit, &lines, &nr) || dwarf_getsrcfiles(unit, &reader->files, NULL))
		return 0;
	map->gcc = max(map->gcc, gcc_version(tree));
	reader->first_row = map->nr_rows;
	for (size_t i = 0; i + 1 < nr; i++) {
		Dwarf_Line *row = dwarf_onesrcline(lines, i);
		const char *next = dwarf_linesrc(row, NULL, NULL) ?: "";
		unsigned int discriminator = 0;
		Dwarf_Addr start, end;
		int line;

		if (!auxtrace_dwarf__row(dwarf, lines, i, &line, &start, &end))
			continue;
		if (next != given)
			file = auxtrace__intern(map->names, next, "");
		given = next;
		dwarf_linediscriminator(row, &discriminator);
		if (!file || realloc_array_as_needed(map->rows, map->rows_size, map->nr_rows, NULL))
			return -ENOMEM;
		map->rows[map->nr_rows++] = (struct auxtrace_row) {
			start - dwarf->bias, end - dwarf->bias, file, line, discriminator, 0,
		};
	}
	return read_children(reader, tree, 0, 0);
}

static int compare_rows(const void *left, const void *right)
{
	const struct auxtrace_row *a = left, *b = right;

	return auxtrace_compare(a->start, b->start) ?: auxtrace_compare(a->scope, b->scope);
}

int auxtrace_source_map__read(struct auxtrace_source_map *map, const struct auxtrace_binary *binary)
{
	struct reader reader = { .dwarf = { .binary = binary, .take_unit = read_unit },
				 .map = map };
	int err;

	*map = (struct auxtrace_source_map) { .nr_scopes = 1, .names = strlist__new(NULL, NULL) };
	if (!map->names || realloc_array_as_needed(map->scopes, map->scopes_size, 0UL, NULL))
		return -ENOMEM;
	err = binary->dwarf_path ? auxtrace_dwarf__read(&reader.dwarf) : 0;
	if (map->nr_rows)
		qsort(map->rows, map->nr_rows, sizeof(*map->rows), compare_rows);
	return err;
}

void auxtrace_source_map__exit(struct auxtrace_source_map *map)
{
	free(map->scopes);
	free(map->rows);
	strlist__delete(map->names);
}
