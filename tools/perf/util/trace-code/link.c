// SPDX-License-Identifier: GPL-2.0
/* The symbols of vmlinux or a module. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace/search.h"
#include "trace-code/link.h"
#include "util.h"

void code_object__exit(struct code_object *object)
{
	while (object->nr_symbols)
		free(object->symbols[--object->nr_symbols].name);
	free(object->symbols);
	free(object->memory.data);
	*object = (struct code_object) {};
}

int code_object__add_symbol(struct code_object *object, const char *name, u64 addr)
{
	char *copy = strdup(name);

	if (!copy || realloc_array_as_needed(object->symbols, object->symbols_size,
					     object->nr_symbols, NULL)) {
		free(copy);
		return -ENOMEM;
	}
	object->symbols[object->nr_symbols++] = (struct code_symbol) { copy, addr };
	return 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct code_symbol *)a)->name, ((const struct code_symbol *)b)->name);
}

void code_object__sort_symbols(struct code_object *object)
{
	if (object->nr_symbols)
		qsort(object->symbols, object->nr_symbols, sizeof(*object->symbols), compare_names);
}

u64 code_object__symbol(const struct code_object *object, const char *name)
{
	const struct code_symbol *all = object->symbols;
	size_t at = auxtrace_bisect(0, object->nr_symbols, i, strcmp(all[i].name, name) >= 0);

	return at < object->nr_symbols && !strcmp(all[at].name, name) ? all[at].addr : 0;
}
