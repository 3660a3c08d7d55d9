// SPDX-License-Identifier: GPL-2.0
/* Tell functions apart by their symbols, by the unwind tables, or by where they were entered. */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "map.h"
#include "strlist.h"
#include "symbol.h"
#include "symbol-name.h"
#include "trace-export/functions.h"
#include "util.h"

int auxtrace_functions__init(struct auxtrace_functions *functions)
{
	functions->names = strlist__new(NULL, NULL);
	functions->maps = intlist__new(NULL);
	return functions->names && functions->maps ? auxtrace_counts__init(&functions->known) :
	       -ENOMEM;
}

void auxtrace_functions__drop_dsos(struct auxtrace_functions *functions)
{
	code_eh_frames__clear(&functions->eh_frames);
}

void auxtrace_functions__exit(struct auxtrace_functions *functions)
{
	for (struct int_node *node = functions->maps ? intlist__first(functions->maps) : NULL; node;
	     node = intlist__next(node)) {
		if (node->priv)
			auxtrace_source_map__exit(node->priv);
		free(node->priv);
	}
	while (functions->nr)
		free(functions->all[--functions->nr]);
	free(functions->all);
	intlist__delete(functions->maps);
	strlist__delete(functions->names);
	auxtrace_counts__exit(&functions->known);
}

static bool is_chosen(const char *list, const char *name)
{
	if (!list || symbol_name__matches(name, list, strlen(list)))
		return true;
	for (size_t len; *list; list += len + !!list[len]) {
		len = strcspn(list, ",");
		if (symbol_name__matches(name, list, len))
			return true;
	}
	return false;
}

static struct auxtrace_function *find(const struct auxtrace_functions *functions,
				      const struct auxtrace_binary *binary, u64 entry,
				      const char *key)
{
	u32 number = auxtrace_counts__get(&functions->known, (uintptr_t)binary, entry,
					  (uintptr_t)key);

	return number ? functions->all[number - 1] : NULL;
}

/* A C++ function is named without its parameters. */
static struct auxtrace_function *add(struct auxtrace_functions *functions,
				     struct auxtrace_binary *binary, u64 entry, const char *key,
				     const char *name)
{
	size_t len;
	const char *start = symbol_name__short(name, &len);
	char *text = strndup(start, len);
	struct auxtrace_function new = {
		.name = text ? auxtrace__intern(functions->names, text, "") : NULL,
		.binary = binary,
		.number = functions->nr + 1,
		.chosen = is_chosen(functions->chosen, name),
	}, *function = new.name ? memdup(&new, sizeof(new)) : NULL;

	free(text);
	if (!function ||
	    realloc_array_as_needed(functions->all, functions->size, functions->nr, NULL) ||
	    auxtrace_counts__insert(&functions->known, (uintptr_t)binary, entry, (uintptr_t)key,
				    new.number)) {
		free(function);
		return NULL;
	}
	functions->all[functions->nr++] = function;
	return function;
}

static struct auxtrace_function *find_nameless(struct auxtrace_functions *functions,
					       struct auxtrace_binary *binary, u64 place)
{
	struct auxtrace_function *function = find(functions, binary, place, NULL);
	int brackets = *binary->name == '[' && !place;
	char name[256], offset[20] = "";
	u64 addr = place - binary->place;

	if (function)
		return function;
	auxtrace_binary__address(binary, place, &addr);
	if (place)
		scnprintf(offset, sizeof(offset), "+%#" PRIx64, addr);
	scnprintf(name, sizeof(name), brackets ? "%s%s" : "[%s%s]", binary->name, offset);
	return add(functions, binary, place, NULL, name);
}

struct auxtrace_function *auxtrace_functions__entered(struct auxtrace_functions *functions,
						      struct auxtrace_binary *binary, u64 place)
{
	struct auxtrace_function *function = find_nameless(functions, binary,
							   binary->place ? place : 0);

	if (function)
		function->unbounded = true;
	return function;
}

struct auxtrace_function *auxtrace_functions__inlined(struct auxtrace_functions *functions,
						      struct auxtrace_binary *binary,
						      const struct auxtrace_scope *scope)
{
	struct auxtrace_function *function = find(functions, binary, 0, scope->name);
	char *plain;

	if (function)
		return function;
	plain = dso__demangle_sym(NULL, 0, scope->name);
	function = add(functions, binary, 0, scope->name, plain ?: scope->name);
	free(plain);
	return function;
}

struct auxtrace_function *auxtrace_functions__event(struct auxtrace_functions *functions,
						    const char *name)
{
	struct auxtrace_function *function = find(functions, NULL, 0, name);
	char text[64];

	if (function)
		return function;
	scnprintf(text, sizeof(text), "[%s]", name);
	return add(functions, NULL, 0, name, text);
}

const struct auxtrace_source_map *auxtrace_functions__source(struct auxtrace_functions *functions,
							     const struct auxtrace_binary *binary)
{
	struct int_node *node = intlist__findnew(functions->maps, (uintptr_t)binary);

	if (!node || node->priv)
		return node ? node->priv : NULL;
	node->priv = zalloc(sizeof(struct auxtrace_source_map));
	return !node->priv || auxtrace_source_map__read(node->priv, binary) ? NULL : node->priv;
}

/* Leave in @span the offsets on the same side of @start and of @end as @offset is. */
static void narrow(struct auxtrace_span *span, u64 offset, u64 start, u64 end)
{
	if (offset >= start)
		span->first = max(span->first, offset >= end ? end : start);
	if (offset < end)
		span->last = min(span->last, (offset < start ? start : end) - 1);
}

/* Symbols may overlap, so only the way down their tree tells which offsets get the same answer. */
static struct symbol *find_symbol(struct map *map, u64 offset, struct auxtrace_span *span)
{
	struct symbol *found = map__find_symbol(map, offset),
			       *sym = dso__first_symbol(map__dso(map));
	struct rb_node *node = sym ? &sym->rb_node : NULL;

	while (node && rb_parent(node))
		node = rb_parent(node);
	while (node) {
		u64 end;

		sym = rb_entry(node, struct symbol, rb_node);
		end = max(sym->end, sym->start + 1);
		narrow(span, offset, sym->start, end);
		node = offset < sym->start ? node->rb_left : offset >= end ? node->rb_right : NULL;
	}
	return found && found->end > offset && *found->name ? found : NULL;
}

static int find_function(struct auxtrace_functions *functions, struct machine *machine,
			 struct auxtrace_binary *binary, struct map *map, u64 offset,
			 struct auxtrace_span *span)
{
	struct symbol *sym = find_symbol(map, offset, span);
	const struct code_eh_frame *frame;
	const struct code_eh_range *all;
	size_t nr;

	if (sym) {
		span->entry = binary->place + sym->start;
		span->function = find(functions, binary, span->entry, binary->name) ?:
				 add(functions, binary, span->entry, binary->name, sym->name);
		return span->function ? 0 : -ENOMEM;
	}

	frame = code_eh_frames__get(&functions->eh_frames, map__dso(map), machine);
	if (!frame)
		return -ENOMEM;
	all = frame->functions.all;
	nr = code_eh_ranges__upto(&frame->functions, offset);
	for (size_t i = nr - !!nr; i <= nr && i < frame->functions.nr; i++)
		narrow(span, offset, all[i].start, all[i].end);
	if (!nr || offset >= all[nr - 1].end)
		return 0;
	span->entry = binary->place + all[nr - 1].start;
	span->function = find_nameless(functions, binary, span->entry);
	return span->function ? 0 : -ENOMEM;
}

static int find_scope(struct auxtrace_functions *functions, const struct auxtrace_binary *binary,
		      u64 offset, struct auxtrace_span *span)
{
	const struct auxtrace_source_map *map = auxtrace_functions__source(functions, binary);
	const struct auxtrace_row *row;
	size_t at;
	u64 addr;

	if (!map || !auxtrace_binary__address(binary, binary->place + offset, &addr))
		return map ? 0 : -ENOMEM;
	at = auxtrace_source_map__from(map, addr);
	for (size_t i = at - !!at; i <= at && i < map->nr_rows; i++) {
		row = &map->rows[i];
		narrow(span, offset, row->start - addr + offset, row->end - addr + offset);
		span->scope = row->start <= addr && addr < row->end ? row->scope : 0;
	}
	return 0;
}

int auxtrace_functions__span(struct auxtrace_functions *functions, struct machine *machine,
			     struct auxtrace_binary *binary, struct map *map, u64 place,
			     struct auxtrace_span *span)
{
	u64 offset = place - binary->place;
	int err;

	*span = (struct auxtrace_span) { .last = AUXTRACE_PLACE_MAX_OFFSET };
	err = map ? find_function(functions, machine, binary, map, offset, span) : 0;
	if (!err && functions->inlines)
		err = find_scope(functions, binary, offset, span);
	span->first += binary->place;
	span->last += binary->place;
	return err;
}
