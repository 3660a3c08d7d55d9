// SPDX-License-Identifier: GPL-2.0
/* Write each output that is made from the counts of all recordings. */
#include <errno.h>
#include <stdlib.h>

#include "debug.h"
#include "trace-export/calls.h"
#include "trace-export/convert.h"
#include "trace-export/folded.h"
#include "trace-export/lcov.h"
#include "trace-export/sites.h"
#include "trace-export/source-profile.h"
#include "trace-export/spe-hotspots.h"

/* For a binary that another compiler has built */
#define DEFAULT_GCC	12
#define NO_DWARF	"no binary that ran has DWARF line numbers. Compile with -g, and do not strip"

int auxtrace_convert__nothing(const char *why)
{
	pr_err("Nothing to write: %s.\n", why);
	return -ENODATA;
}

/* Frees @path. Returns NULL, and sets @*err, if it fails. */
static FILE *open_for_binary(const struct auxtrace_convert *convert,
			     struct auxtrace_outputs *outputs, char *path, int *err)
{
	FILE *out = path && !auxtrace_convert__spare_inputs(convert, path) ?
		    auxtrace_outputs__open(outputs, path) : NULL;

	*err = out ? 0 : path ? -EIO : -ENOMEM;
	free(path);
	return out;
}

static int write_binary(const struct auxtrace_convert *convert,
			const struct auxtrace_summary *summary, struct auxtrace_outputs *outputs,
			const struct auxtrace_edges *edges, const struct auxtrace_binary *binary)
{
	int err;
	FILE *out = open_for_binary(convert, outputs, auxtrace_targets__path(&convert->targets,
									     edges->format, binary),
				    &err);

	if (!out)
		return err;
	if (edges->format == AUXTRACE_EDGES_LLVM && convert->targets.contexts)
		auxtrace_contexts__write(&summary->profile->stacks->sites, binary, out);
	else
		auxtrace_edges__write(edges, binary, out);
	return auxtrace_outputs__close(outputs, out);
}

static int write_edges(const struct auxtrace_convert *convert, struct auxtrace_summary *summary,
		       struct auxtrace_outputs *outputs, enum auxtrace_edges_format format)
{
	struct auxtrace_edges edges;
	bool any = false;
	int err;

	if (!convert->targets.dirs[format])
		return 0;

	err = auxtrace_edges__init(&edges, summary->profile, format) ?:
	      auxtrace_outputs__mkdir(outputs, convert->targets.dirs[format]);
	edges.file_offsets = convert->targets.file_offsets;
	for (size_t i = 0; !err && i < summary->nr_rows; i++) {
		struct auxtrace_summary_row *row = &summary->rows[i];

		row->written[format] = auxtrace_edges__has(&edges, row->binary);
		if (row->written[format])
			err = write_binary(convert, summary, outputs, &edges, row->binary);
		any |= row->written[format];
	}
	auxtrace_edges__exit(&edges);
	return err ?:
	       any ? 0 :
	       auxtrace_convert__nothing(summary->profile->sampled && !summary->profile->runs.nr ?
					 NO_BRANCHES :
					 "none of the code that ran is in a file that can be used");
}

/* For gcc, or else for clang. A binary that ran nothing with DWARF gets no file. */
static int write_source(const struct auxtrace_convert *convert, struct auxtrace_outputs *outputs,
			const struct auxtrace_ran *ran, struct auxtrace_summary_row *row, bool gcc)
{
	const struct auxtrace_targets *targets = &convert->targets;
	struct auxtrace_source_profile profile = {};
	int ret = auxtrace_source_map__read(&profile.map, row->binary);
	FILE *out = NULL;

	profile.gcc = gcc ? convert->gcc_version ?: profile.map.gcc ?: DEFAULT_GCC : 0;
	ret = ret ?: auxtrace_source_profile__count(&profile, ran, row->binary);
	if (ret > 0)
		out = open_for_binary(convert, outputs,
				      gcc ? auxtrace_targets__gcov_path(targets, row->binary) :
				      auxtrace_targets__clang_path(targets, row->binary), &ret);
	if (out && gcc) {
		ret = auxtrace_source_profile__write_gcov(&profile, out);
		row->gcc = profile.gcc;
	} else if (out) {
		auxtrace_source_profile__write_llvm(&profile, out);
		row->for_clang = true;
	}
	auxtrace_source_profile__exit(&profile);
	return (out ? auxtrace_outputs__close(outputs, out) : 0) ?: ret;
}

/* llvm-profgen refuses a file that is not linked. */
static bool needs_clang_profile(const struct auxtrace_summary_row *row)
{
	return row->binary->module && row->written[AUXTRACE_EDGES_LLVM];
}

static int write_sources(const struct auxtrace_convert *convert, struct auxtrace_summary *summary,
			 struct auxtrace_outputs *outputs, const struct auxtrace_ran *ran)
{
	const char *gcov = convert->targets.gcov;
	int err = gcov ? auxtrace_outputs__mkdir(outputs, gcov) : 0;
	bool any = !gcov;

	for (size_t i = 0; !err && i < summary->nr_rows; i++) {
		struct auxtrace_summary_row *row = &summary->rows[i];

		if (needs_clang_profile(row))
			err = write_source(convert, outputs, ran, row, false);
		if (!err && gcov && !row->binary->why_unusable)
			err = write_source(convert, outputs, ran, row, true);
		any |= !!row->gcc;
	}
	return err ?: any ? 0 : auxtrace_convert__nothing(NO_DWARF);
}

static int write_lcov(const struct auxtrace_convert *convert, struct auxtrace_summary *summary,
		      struct auxtrace_outputs *outputs, const struct auxtrace_ran *ran)
{
	struct auxtrace_lcov lcov = {
		.ran = ran,
		.prefixes = &convert->prefixes,
		.wants_branches = convert->targets.branch_coverage,
	};
	int ret = auxtrace_lcov__init(&lcov);
	bool any = false;

	for (size_t i = 0; ret >= 0 && i < summary->nr_rows; i++) {
		struct auxtrace_summary_row *row = &summary->rows[i];

		ret = row->binary->why_unusable ? 0 : auxtrace_lcov__add_binary(&lcov, row->binary);
		row->covered = ret > 0;
		any |= row->covered;
	}

	if (ret >= 0 && !any) {
		ret = auxtrace_convert__nothing(NO_DWARF);
	} else if (ret >= 0) {
		FILE *out = auxtrace_outputs__open(outputs, convert->targets.files[AUXTRACE_LCOV]);

		ret = out ? auxtrace_lcov__write(&lcov, out) ?:
		      auxtrace_outputs__close(outputs, out) : -EIO;
	}
	summary->lacks_sources = !lcov.has_sources && lcov.nr_missing;
	if (!ret && lcov.has_sources && lcov.nr_missing)
		pr_warning("The coverage leaves out %zu source files that are not here, such as %s.\n"
			   "  --source-prefix OLD=NEW says where they are.\n", lcov.nr_missing,
			   lcov.missing);
	auxtrace_lcov__exit(&lcov);
	return ret;
}

static int write_by_lines(const struct auxtrace_convert *convert, struct auxtrace_summary *summary,
			  struct auxtrace_outputs *outputs)
{
	bool lcov = convert->targets.files[AUXTRACE_LCOV], needed = lcov || convert->targets.gcov;
	struct auxtrace_ran ran;
	int err;

	for (size_t i = 0; i < summary->nr_rows; i++)
		needed |= needs_clang_profile(&summary->rows[i]);
	if (!needed)
		return 0;
	err = auxtrace_ran__init(&ran, summary->profile) ?:
	      write_sources(convert, summary, outputs, &ran) ?:
	      lcov ? write_lcov(convert, summary, outputs, &ran) : 0;
	auxtrace_ran__exit(&ran);
	return err;
}

static int write_file(struct auxtrace_summary *summary, struct auxtrace_outputs *outputs,
			enum auxtrace_file file)
{
	struct auxtrace_stacks *stacks = summary->profile->stacks;
	const char *path = summary->targets->files[file];
	FILE *out = path ? auxtrace_outputs__open(outputs, path) : NULL;
	int err;

	if (!out)
		return path ? -EIO : 0;
	/* The name of the thread is not a frame. */
	if (file == AUXTRACE_FOLDED)
		err = (stacks->max_stack ?
		       auxtrace_tree__prune(&stacks->tree, stacks->max_stack + 1) : 0) ?:
		      auxtrace_folded__write(&stacks->tree, out);
	else if (file == AUXTRACE_PPROF)
		err = stacks->by_latency ? auxtrace_pprof__write(stacks, "latency", "cycles", out) :
					   auxtrace_pprof__write(stacks, "samples", "count", out);
	else if (file == AUXTRACE_HOTSPOTS)
		err = auxtrace_hotspots__write(&summary->profile->spe, out);
	else
		err = auxtrace_calls__write(stacks, out);
	if (err == -EIO)
		pr_err("Cannot write %s\n", path);
	return auxtrace_outputs__close(outputs, out) ?: err;
}

int auxtrace_convert__write(const struct auxtrace_convert *convert,
			    struct auxtrace_summary *summary, struct auxtrace_outputs *outputs)
{
	int err = 0;

	for (int format = 0; !err && format < AUXTRACE_EDGES_NR; format++)
		err = write_edges(convert, summary, outputs, format);
	return err ?: write_by_lines(convert, summary, outputs) ?:
	       write_file(summary, outputs, AUXTRACE_FOLDED) ?:
	       write_file(summary, outputs, AUXTRACE_PPROF) ?:
	       write_file(summary, outputs, AUXTRACE_CALLS) ?:
	       write_file(summary, outputs, AUXTRACE_HOTSPOTS);
}
