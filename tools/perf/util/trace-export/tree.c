// SPDX-License-Identifier: GPL-2.0
/* Join and shorten trees. A node always comes after its parent. */
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "trace-export/tree.h"
#include "util.h"

void auxtrace_tree__exit(struct auxtrace_tree *tree)
{
	auxtrace_counts__exit(&tree->nodes);
	zfree(&tree->grafts);
}

int auxtrace_tree__uproot(struct auxtrace_tree *tree)
{
	if (realloc_array_as_needed(tree->grafts, tree->grafts_size, tree->nr_grafts, NULL))
		return -ENOMEM;
	tree->grafts[tree->nr_grafts++] = (struct auxtrace_graft) { .first = tree->nodes.nr + 1 };
	return 0;
}

/* Returns 0 for want of memory. */
static u32 copy(struct auxtrace_tree *to, u32 parent, const struct auxtrace_count *from)
{
	u32 node = auxtrace_tree__child(to, parent, from->key[1], from->key[2]);

	if (node)
		auxtrace_tree__node(to, node)->count += from->count - 1;
	return node;
}

int auxtrace_tree__move(struct auxtrace_tree *to, u32 top, struct auxtrace_tree *from)
{
	u32 end = from->nodes.nr + 1, *moved = calloc(end, sizeof(*moved));
	bool failed = !moved;

	/* The newest root is the outermost. */
	for (size_t root = from->nr_grafts + 1; !failed && root--;) {
		u32 first = root ? from->grafts[root - 1].first : 1;

		moved[0] = root == from->nr_grafts ? top : moved[from->grafts[root].node];
		for (u32 node = first; !failed && node < end; node++) {
			const struct auxtrace_count *old = auxtrace_tree__node(from, node);

			moved[node] = copy(to, moved[(u32)old->key[0]], old);
			failed = !moved[node];
		}
		end = first;
	}
	free(moved);
	auxtrace_tree__exit(from);
	return auxtrace_tree__init(from) ?: failed ? -ENOMEM : 0;
}

int auxtrace_tree__prune(struct auxtrace_tree *tree, u32 depth)
{
	struct place { u32 node, depth; } *below = calloc(tree->nodes.nr + 1, sizeof(*below));
	struct auxtrace_tree pruned;
	int err = auxtrace_tree__init(&pruned) ?: below ? 0 : -ENOMEM;

	for (u32 node = 1; !err && node <= tree->nodes.nr; node++) {
		const struct auxtrace_count *old = auxtrace_tree__node(tree, node);
		struct place at = below[old->key[0]];
		u32 new = copy(&pruned, at.node, old);

		below[node] = at.depth + 1 < depth ? (struct place) { new, at.depth + 1 } : at;
		err = new ? 0 : -ENOMEM;
	}
	free(below);
	auxtrace_tree__exit(tree);
	*tree = pruned;
	return err;
}
