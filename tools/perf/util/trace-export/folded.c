// SPDX-License-Identifier: GPL-2.0
/* Count by call stack, and write a line for each: "comm;outer;inner count". */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "map.h"
#include "strlist.h"
#include "symbol.h"
#include "symbol-name.h"
#include "trace-export/binary.h"
#include "trace-export/counts.h"
#include "trace-export/folded.h"
#include "util.h"

#define MAX_COMM	32

struct node {
	const char *name;
	u32 caller;
};

struct auxtrace_folded {
	struct strlist *names;
	struct auxtrace_function *functions;
	struct node *nodes;
	size_t nr_functions, functions_size, nr_nodes, nodes_size;

	struct auxtrace_counts by_place;	/* to the index of a function, plus 1 */
	struct auxtrace_counts by_caller;	/* and name, to a node */
	struct auxtrace_counts counts;		/* by the node of the comm, and that of the stack */

	char comm[MAX_COMM];			/* the last one */
	u32 comm_node;
};

struct auxtrace_folded *auxtrace_folded__new(void)
{
	struct auxtrace_folded *folded = zalloc(sizeof(*folded));

	if (!folded)
		return NULL;
	folded->names = strlist__new(NULL, NULL);
	folded->nr_nodes = 1;
	if (folded->names && !auxtrace_counts__init(&folded->by_place) &&
	    !auxtrace_counts__init(&folded->by_caller) && !auxtrace_counts__init(&folded->counts))
		return folded;
	auxtrace_folded__delete(folded);
	return NULL;
}

void auxtrace_folded__delete(struct auxtrace_folded *folded)
{
	if (!folded)
		return;
	strlist__delete(folded->names);
	auxtrace_counts__exit(&folded->by_place);
	auxtrace_counts__exit(&folded->by_caller);
	auxtrace_counts__exit(&folded->counts);
	free(folded->functions);
	free(folded->nodes);
	free(folded);
}

/* Frees @name. */
static const char *intern(struct auxtrace_folded *folded, char *name)
{
	struct str_node *node = NULL;
	char *blank;

	if (!auxtrace__tame_name(name, ";"))
		return NULL;
	/* Viewers take a second number at the end of a line for a count to compare with. */
	blank = strrchr(name, ' ');
	if (blank && !blank[1 + strspn(blank + 1, "0123456789.")])
		*blank = '_';

	if (strlist__add(folded->names, name) != -ENOMEM)
		node = strlist__find(folded->names, name);
	free(name);
	return node ? node->s : NULL;
}

/* Symbols may overlap, so only the way down their tree tells which offsets get the same answer. */
static void narrow(struct map *map, u64 offset, u64 *first, u64 *last)
{
	struct symbol *sym = dso__first_symbol(map__dso(map));
	struct rb_node *node = sym ? &sym->rb_node : NULL;

	while (node && rb_parent(node))
		node = rb_parent(node);
	while (node) {
		u64 end;

		sym = rb_entry(node, struct symbol, rb_node);
		end = max(sym->end, sym->start + 1);
		if (offset < sym->start) {
			*last = min(*last, sym->start - 1);
			node = node->rb_left;
		} else if (offset >= end) {
			*first = max(*first, end);
			node = node->rb_right;
		} else {
			*first = max(*first, sym->start);
			*last = min(*last, end - 1);
			break;
		}
	}
}

const struct auxtrace_function *auxtrace_folded__function(struct auxtrace_folded *folded,
							  const struct auxtrace_binary *binary,
							  struct map *map, u64 place)
{
	size_t index = auxtrace_counts__get(&folded->by_place, place, 0, 0);
	u64 offset = place - binary->place;
	struct auxtrace_function new = { .end = place + 4, .last = AUXTRACE_PLACE_MAX_OFFSET };
	struct symbol *sym;
	char *name;

	if (index)
		return &folded->functions[index - 1];

	sym = map ? map__find_symbol(map, offset) : NULL;
	if (map)
		narrow(map, offset, &new.first, &new.last);
	new.first += binary->place;
	new.last += binary->place;
	if (sym && sym->end > offset && *sym->name) {
		size_t len;
		const char *start = symbol_name__short(sym->name, &len);

		new.end = binary->place + min_t(u64, sym->end, AUXTRACE_PLACE_MAX_OFFSET);
		name = strndup(start, len);
	} else if (asprintf(&name, *binary->name == '[' ? "%s" : "[%s]", binary->name) < 0) {
		name = NULL;
	}
	new.name = intern(folded, name);

	index = folded->nr_functions;
	if (!new.name ||
	    realloc_array_as_needed(folded->functions, folded->functions_size, index, NULL) ||
	    auxtrace_counts__insert(&folded->by_place, place, 0, 0, index + 1))
		return NULL;
	folded->functions[folded->nr_functions++] = new;
	return &folded->functions[index];
}

static u32 find_node(struct auxtrace_folded *folded, u32 caller, const char *name)
{
	u32 node = auxtrace_counts__get(&folded->by_caller, caller, (uintptr_t)name, 0);

	if (node)
		return node;

	node = folded->nr_nodes;
	if (!name || !node ||
	    realloc_array_as_needed(folded->nodes, folded->nodes_size, node, NULL) ||
	    auxtrace_counts__insert(&folded->by_caller, caller, (uintptr_t)name, 0, node))
		return 0;
	folded->nodes[folded->nr_nodes++] = (struct node) { name, caller };
	return node;
}

u32 auxtrace_folded__call(struct auxtrace_folded *folded, u32 caller,
			  const struct auxtrace_function *function)
{
	return find_node(folded, caller, function->name);
}

/* A thread can change its name under a stack, so that name is not in the tree. */
int auxtrace_folded__add(struct auxtrace_folded *folded, const char *comm, u32 caller,
			 const struct auxtrace_function *function, u64 count)
{
	u32 node = find_node(folded, caller, function->name);

	if (comm && (!folded->comm_node || strcmp(comm, folded->comm))) {
		scnprintf(folded->comm, sizeof(folded->comm), "%s", comm);
		folded->comm_node = find_node(folded, 0,
					      intern(folded, strdup(*comm ? comm : "_")));
	}
	if (!node || !folded->comm_node)
		return -ENOMEM;
	return auxtrace_counts__add(&folded->counts, folded->comm_node, node, 0, count);
}

int auxtrace_folded__write(struct auxtrace_folded *folded, FILE *out)
{
	const char **names = calloc(folded->nr_nodes, sizeof(*names));
	struct auxtrace_count *stack;

	if (!names)
		return -ENOMEM;

	auxtrace_counts__sort(&folded->counts);
	auxtrace_counts__for_each(&folded->counts, stack) {
		size_t depth = 0;

		for (u32 node = stack->key[1]; node; node = folded->nodes[node].caller)
			names[depth++] = folded->nodes[node].name;
		fputs(folded->nodes[stack->key[0]].name, out);
		while (depth--)
			fprintf(out, ";%s", names[depth]);
		fprintf(out, " %" PRIu64 "\n", stack->count);
	}
	free(names);
	return 0;
}
