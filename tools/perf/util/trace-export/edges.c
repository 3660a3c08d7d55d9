// SPDX-License-Identifier: GPL-2.0
/*
 * Write the input of perf2bolt --pa, llvm-profgen --unsymbolized-profile and
 * create_gcov --profiler=text. Each has its own idea of an address.
 */
#include <inttypes.h>
#include <linux/kernel.h>

#include "trace-export/edges.h"
#include "trace-export/profile.h"

/* llvm-profgen has this address for code in other files. */
#define LLVM_EXTERNAL	1

#define ELSEWHERE	(~0ULL)
#define INSN_SIZE	4

enum kind { RANGE, ENTERED_RANGE, BRANCH, NR_KINDS };

static int add_range(struct auxtrace_edges *edges, const struct auxtrace_binary *binary,
		     const struct auxtrace_count *run)
{
	u64 branch = auxtrace_run__branch(run), first, last;
	enum kind kind = RANGE;

	if (!run->key[2] || !auxtrace_binary__address(binary, run->key[1], &first) ||
	    !auxtrace_binary__address(binary, run->key[2], &last))
		return 0;

	if (edges->format == AUXTRACE_EDGES_BOLT) {
		/* At the block after a call, BOLT counts the edge from the call's block. */
		if ((run->key[0] & (AUXTRACE_RUN_CALLED | AUXTRACE_RUN_RETURNED)) ||
		    (branch && branch - binary->place > AUXTRACE_PLACE_MAX_OFFSET))
			kind = ENTERED_RANGE;
		/* It knows an untaken branch only as the inside of a range. */
		if (run->key[0] & AUXTRACE_RUN_FALLS)
			first -= INSN_SIZE;
	}
	return auxtrace_counts__add(&edges->lines, binary->place + kind, first, last, run->count);
}

static int add_branch(struct auxtrace_edges *edges, const struct auxtrace_binary *binary,
		      const struct auxtrace_count *run)
{
	u64 from = ELSEWHERE, to = ELSEWHERE, key = binary->place + BRANCH;
	bool leaves, enters;

	enters = !auxtrace_binary__address(binary, auxtrace_run__branch(run), &from);
	leaves = !auxtrace_binary__address(binary, run->key[1], &to);
	if (enters && leaves)
		return 0;
	/* LLVM needs the calls from other files for a function's count. AutoFDO drops them. */
	if (edges->format == AUXTRACE_EDGES_LLVM &&
	    (leaves || (enters && (run->key[0] & AUXTRACE_RUN_RETURNED))))
		return 0;
	if (edges->format == AUXTRACE_EDGES_AUTOFDO && (leaves || enters))
		return 0;

	return auxtrace_counts__add(&edges->lines, key, from, to, run->count) ?:
	       run->key[0] & AUXTRACE_RUN_MISSED ?
	       auxtrace_counts__add(&edges->mispredicts, key, from, to, run->count) : 0;
}

static int add_run(struct auxtrace_edges *edges, const struct auxtrace_binaries *binaries,
		   const struct auxtrace_count *run)
{
	u64 branch = auxtrace_run__branch(run);
	const struct auxtrace_binary *source = auxtrace_binaries__at(binaries, branch);
	const struct auxtrace_binary *target = auxtrace_binaries__at(binaries, run->key[1]);
	int err = add_range(edges, target, run);

	if (!err && branch)
		err = add_branch(edges, target, run);
	if (!err && branch && source != target)
		err = add_branch(edges, source, run);
	return err;
}

int auxtrace_edges__init(struct auxtrace_edges *edges, const struct auxtrace_profile *profile,
			 enum auxtrace_edges_format format)
{
	const struct auxtrace_count *run;
	int err;

	*edges = (struct auxtrace_edges) { .format = format };
	err = auxtrace_counts__init(&edges->lines) ?: auxtrace_counts__init(&edges->mispredicts);
	auxtrace_counts__for_each(&profile->runs, run)
		err = err ?: add_run(edges, &profile->binaries, run);
	if (!err)
		auxtrace_counts__sort(&edges->lines);
	return err;
}

void auxtrace_edges__exit(struct auxtrace_edges *edges)
{
	auxtrace_counts__exit(&edges->lines);
	auxtrace_counts__exit(&edges->mispredicts);
}

static const struct auxtrace_count *first_line(const struct auxtrace_edges *edges,
					       const struct auxtrace_binary *binary, enum kind kind)
{
	return auxtrace_counts__from(&edges->lines, binary->place + kind, 0);
}

bool auxtrace_edges__has(const struct auxtrace_edges *edges, const struct auxtrace_binary *binary)
{
	return first_line(edges, binary, RANGE) != first_line(edges, binary, NR_KINDS);
}

static void write_bolt(const struct auxtrace_edges *edges, const struct auxtrace_binary *binary,
		       FILE *out)
{
	static const char letters[] = { [RANGE] = 'F', [ENTERED_RANGE] = 'f', [BRANCH] = 'B' };
	const struct auxtrace_count *line, *end = first_line(edges, binary, NR_KINDS);

	for (line = first_line(edges, binary, RANGE); line < end; line++) {
		const u64 *key = line->key;
		enum kind kind = key[0] - binary->place;

		fputc(letters[kind], out);
		for (int i = 1; i <= 2; i++) {
			if (key[i] == ELSEWHERE)
				fputs(" X:0", out);
			else
				fprintf(out, " %" PRIx64, key[i]);
		}
		fprintf(out, " %" PRIu64, line->count);
		if (kind == BRANCH)
			fprintf(out, " %" PRIu64,
				auxtrace_counts__get(&edges->mispredicts, key[0], key[1], key[2]));
		fputc('\n', out);
	}
}

static void write_list(const struct auxtrace_count *line, const struct auxtrace_count *end,
		       const char *between, u64 base, FILE *out)
{
	fprintf(out, "%td\n", end - line);
	for (; line < end; line++)
		fprintf(out, "%" PRIx64 "%s%" PRIx64 ":%" PRIu64 "\n",
			(line->key[1] == ELSEWHERE ? LLVM_EXTERNAL : line->key[1]) - base, between,
			line->key[2] - base, line->count);
}

void auxtrace_edges__write(const struct auxtrace_edges *edges, const struct auxtrace_binary *binary,
			   FILE *out)
{
	const struct auxtrace_count *branches = first_line(edges, binary, BRANCH);
	u64 base = binary->first_load;

	if (edges->format == AUXTRACE_EDGES_BOLT) {
		write_bolt(edges, binary, out);
		return;
	}

	if (edges->file_offsets)
		base = binary->segments->address - binary->segments->offset;
	if (edges->format == AUXTRACE_EDGES_LLVM)
		base = binary->segments->address - binary->segments->address % LLVM_PAGE_SIZE;
	write_list(first_line(edges, binary, RANGE), branches, "-", base, out);
	/* The counts of single addresses, which are of use only where there are no ranges */
	if (edges->format == AUXTRACE_EDGES_AUTOFDO)
		fputs("0\n", out);
	write_list(branches, first_line(edges, binary, NR_KINDS), "->", base, out);
}
