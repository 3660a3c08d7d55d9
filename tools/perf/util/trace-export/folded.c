// SPDX-License-Identifier: GPL-2.0
/* Write a line for each call stack: "comm;outer;inner weight". */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "trace-export/folded.h"

static void write_name(const char *name, FILE *out)
{
	/* Viewers take a second number at the end of a line for a weight to compare with. */
	const char *blank = strrchr(name, ' ');

	if (blank && blank[1 + strspn(blank + 1, "0123456789.")])
		blank = NULL;
	for (const char *c = name; *c; c++)
		putc_unlocked(*c == ';' || c == blank ? '_' : *c, out);
}

int auxtrace_folded__write(const struct auxtrace_tree *tree, FILE *out)
{
	const char **names = calloc(tree->nodes.nr + 1, sizeof(*names));

	if (!names)
		return -ENOMEM;
	for (u32 leaf = 1; leaf <= tree->nodes.nr; leaf++) {
		u64 weight = auxtrace_tree__node(tree, leaf)->count - 1;
		size_t depth = 0;

		if (!weight)
			continue;
		for (u32 node = leaf; node; node = auxtrace_tree__node(tree, node)->key[0])
			names[depth++] = (const char *)(uintptr_t)auxtrace_tree__node(tree,
										      node)->key[1];
		while (depth--) {
			write_name(names[depth], out);
			putc_unlocked(depth ? ';' : ' ', out);
		}
		fprintf(out, "%" PRIu64 "\n", weight);
	}
	free(names);
	return 0;
}
