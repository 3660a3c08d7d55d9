// SPDX-License-Identifier: GPL-2.0
/*
 * llvm-profgen takes the contexts of a build with pseudo-probes only as samples of
 * perf script, each with a count, a call stack and the last branches.
 *
 * Two branches enclose one range. The reader counts each that stays in the binary. So the
 * older is the real one, and the newer leaves the binary, unless it has to be a return.
 */
#include <inttypes.h>

#include "cs-etm/consumer.h"
#include "trace-export/sites.h"

#define ELSEWHERE	1

static u64 address(const struct auxtrace_binary *binary, u64 place, u64 offset)
{
	u64 addr;

	return place && auxtrace_binary__address(binary, place, &addr) ? addr + offset : ELSEWHERE;
}

/* Where the call of @node returns to */
static u64 resume(const struct auxtrace_tree *sites, const struct auxtrace_binary *binary, u32 node)
{
	return node ? address(binary, auxtrace_tree__node(sites, node)->key[1], 4) : ELSEWHERE;
}

static void write_way(const struct auxtrace_tree *sites, const struct auxtrace_binary *binary,
		      const struct auxtrace_count *way, FILE *out)
{
	const struct auxtrace_count *range = auxtrace_tree__node(sites, way->key[0]);
	u64 first = address(binary, auxtrace_site__first(range), 0), to = ELSEWHERE;
	u64 end = first + auxtrace_site__size(range);
	u32 node = range->key[0];

	if (first == ELSEWHERE)
		return;
	if (way->key[2] == CS_ETM_BR_RETURN && node) {
		to = resume(sites, binary, node);
		node = auxtrace_tree__node(sites, node)->key[0];
	}

	/*
	 * The stack is that after the newer branch. A context ends where another binary has
	 * called.
	 */
	fprintf(out, "%" PRIu64 "\n\t%" PRIx64 "\n", way->count - 1, to);
	if (way->key[2] == CS_ETM_BR_CALL || way->key[2] == CS_ETM_BR_IND_CALL)
		fprintf(out, "\t%" PRIx64 "\n", end);
	else if (way->key[2] == CS_ETM_BR_RETURN && to == ELSEWHERE)
		node = 0;
	for (; resume(sites, binary, node) != ELSEWHERE;
	     node = auxtrace_tree__node(sites, node)->key[0])
		fprintf(out, "\t%" PRIx64 "\n", resume(sites, binary, node));
	fprintf(out, " 0x%" PRIx64 "/0x%" PRIx64 "/P/-/-/0  0x%" PRIx64 "/0x%" PRIx64 "/P/-/-/0\n",
		end - 4, to, address(binary, auxtrace_site__first(way), 0), first);
}

void auxtrace_contexts__write(const struct auxtrace_tree *sites,
			      const struct auxtrace_binary *binary, FILE *out)
{
	const struct auxtrace_segment *text = binary->segments;
	const struct auxtrace_count *node;
	u64 slack = text->address % LLVM_PAGE_SIZE;

	fprintf(out, "PERF_RECORD_MMAP2 1/1: [0x%" PRIx64 "(0x%" PRIx64 ") @ 0x%" PRIx64 " 00:00 0 0]: r-xp /%s\n",
		text->address - slack, text->size + slack, text->offset - slack, binary->name);
	auxtrace_counts__for_each(&sites->nodes, node) {
		if (node->key[1] & AUXTRACE_SITE_WAY)
			write_way(sites, binary, node, out);
	}
}
