// SPDX-License-Identifier: GPL-2.0
/* Take the options for profiles, read the recordings, and write the files. */
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "auxtrace/loss.h"
#include "debug.h"
#include "perf.h"
#include "symbol.h"
#include "trace-export/convert.h"
#include "trace-export/folded.h"
#include "trace-export/lcov.h"
#include "trace-export/outputs.h"
#include "trace-export/profile.h"
#include "trace-export/source-profile.h"
#include "trace-export/summary.h"
#include "util.h"

/* So that a script can tell a recording without the wanted code from a failure */
#define EXIT_NOTHING	2

int auxtrace_convert__add_input(const struct option *opt, const char *path, int unset)
{
	struct auxtrace_convert *convert = opt->value;

	input_name = path;
	if (realloc_array_as_needed(convert->paths, convert->paths_size, convert->nr_paths, NULL))
		return -ENOMEM;
	convert->paths[convert->nr_paths] = path;
	convert->nr_paths = unset ? 0 : convert->nr_paths + 1;
	return 0;
}

static bool wants_runs(const struct auxtrace_convert *convert)
{
	const struct auxtrace_targets *targets = &convert->targets;

	return targets->dirs[AUXTRACE_EDGES_BOLT] || targets->dirs[AUXTRACE_EDGES_LLVM] ||
	       targets->dirs[AUXTRACE_EDGES_AUTOFDO] || targets->lcov;
}

static bool has_target(const struct auxtrace_convert *convert)
{
	return wants_runs(convert) || convert->targets.folded;
}

static bool has_filter(const struct auxtrace_convert *convert)
{
	return symbol_conf.dso_list_str || symbol_conf.comm_list_str || symbol_conf.pid_list_str ||
	       symbol_conf.tid_list_str || convert->input.cpu_list || convert->input.time_str;
}

bool auxtrace_convert__wanted(const struct auxtrace_convert *convert)
{
	return has_target(convert) || has_filter(convert) || convert->targets.with_build_id;
}

static int refuse(const char *why)
{
	pr_err("%s\n", why);
	return -EINVAL;
}

/* Recording @index, or NULL after the last */
static const char *path_of(const struct auxtrace_convert *convert, size_t index)
{
	struct stat in;

	if (index || convert->nr_paths)
		return index < convert->nr_paths ? convert->paths[index] : NULL;
	return !fstat(STDIN_FILENO, &in) && S_ISFIFO(in.st_mode) ? "-" : "perf.data";
}

/* "-" stands for @fd. */
static bool is_file(const char *path, int fd, struct stat *st)
{
	return !(strcmp(path, "-") ? stat(path, st) : fstat(fd, st)) && S_ISREG(st->st_mode);
}

int auxtrace_convert__spare_inputs(const struct auxtrace_convert *convert, const char *output)
{
	struct stat out, in;

	for (size_t i = 0; output && path_of(convert, i); i++) {
		if (is_file(output, STDOUT_FILENO, &out) &&
		    is_file(path_of(convert, i), STDIN_FILENO, &in) &&
		    out.st_dev == in.st_dev && out.st_ino == in.st_ino)
			return refuse("The output would replace a recording.");
	}
	return 0;
}

static const char *misuse(const struct auxtrace_convert *convert, bool others)
{
	if (!has_target(convert))
		return "These options need --to-bolt, --to-llvm, --to-autofdo, --to-lcov or --to-folded.";
	if (others)
		return "A profile cannot go with --to-json, --to-ctf, --all or --tod.";
	if (convert->targets.lcov && !AUXTRACE_HAVE_LCOV)
		return "--to-lcov needs a perf that is built with libdw.";
	if (convert->targets.lcov && convert->targets.folded &&
	    !strcmp(convert->targets.lcov, convert->targets.folded))
		return "--to-lcov and --to-folded need a file each.";
	if (convert->letters && strcmp(convert->letters, "T"))
		return "A profile counts all of the trace, so --itrace takes only T.";
	return NULL;
}

static int try_file(const struct auxtrace_convert *convert, struct auxtrace_outputs *outputs,
		    const char *path)
{
	FILE *out;

	if (!path)
		return 0;
	if (auxtrace_convert__spare_inputs(convert, path))
		return -EINVAL;
	out = auxtrace_outputs__open(outputs, path);
	return out ? auxtrace_outputs__close(outputs, out) : -EIO;
}

/* A decode can take minutes, so a mistake in a path must show before it. */
static int try_outputs(const struct auxtrace_convert *convert)
{
	struct auxtrace_outputs outputs;
	int err = 0;

	auxtrace_outputs__init(&outputs, /*trial=*/true);
	for (int format = 0; !err && format < AUXTRACE_EDGES_NR; format++) {
		if (convert->targets.dirs[format])
			err = auxtrace_outputs__mkdir(&outputs, convert->targets.dirs[format]);
	}
	err = err ?: try_file(convert, &outputs, convert->targets.lcov) ?:
	      try_file(convert, &outputs, convert->targets.folded);
	auxtrace_outputs__exit(&outputs);
	return err;
}

static int read_inputs(struct auxtrace_convert *convert, struct auxtrace_profile *profile)
{
	for (size_t i = 0; path_of(convert, i); i++) {
		int err;

		convert->input.path = path_of(convert, i);
		err = auxtrace_profile__read(profile, &convert->input);
		if (err)
			return err;
		if (profile->sampled && (convert->targets.lcov || convert->targets.folded))
			return refuse("--to-lcov and --to-folded need CoreSight trace; SPE has only samples.");
		if (profile->sampled && profile->traced)
			return refuse("SPE samples and CoreSight counts do not add up. Convert them apart.");
	}
	return 0;
}

static int nothing(const char *why)
{
	pr_err("Nothing to write: %s.\n", why);
	return -ENODATA;
}

static int write_binary(const struct auxtrace_convert *convert, struct auxtrace_outputs *outputs,
			const struct auxtrace_edges *edges, const struct auxtrace_binary *binary)
{
	char *path = auxtrace_targets__path(&convert->targets, edges->format, binary);
	FILE *out = NULL;

	if (!path)
		return -ENOMEM;
	if (!auxtrace_convert__spare_inputs(convert, path))
		out = auxtrace_outputs__open(outputs, path);
	free(path);
	if (!out)
		return -EIO;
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
	for (size_t i = 0; !err && i < summary->nr_rows; i++) {
		struct auxtrace_summary_row *row = &summary->rows[i];

		row->written[format] = auxtrace_edges__has(&edges, row->binary);
		if (row->written[format])
			err = write_binary(convert, outputs, &edges, row->binary);
		any |= row->written[format];
	}
	auxtrace_edges__exit(&edges);
	return err ?: any ? 0 : nothing("none of the code that ran is in a file that can be used");
}

/* A module that ran nothing with DWARF gets no file. */
static int write_module(struct auxtrace_summary *summary, struct auxtrace_outputs *outputs,
			struct auxtrace_lcov *counts, struct auxtrace_summary_row *row)
{
	char *text = NULL, *path = auxtrace_targets__clang_path(summary->targets, row->binary);
	size_t size;
	FILE *out = path ? open_memstream(&text, &size) : NULL;
	int ret = out ? auxtrace_source_profile__write(counts, row->binary, out) : -ENOMEM;

	if (out && fclose(out))
		ret = -ENOMEM;
	row->for_clang = ret > 0;
	out = row->for_clang ? auxtrace_outputs__open(outputs, path) : NULL;
	if (out)
		fwrite(text, 1, size, out);
	if (row->for_clang)
		ret = out ? auxtrace_outputs__close(outputs, out) : -EIO;
	free(text);
	free(path);
	return ret;
}

/* llvm-profgen refuses a file that is not linked. */
static int write_modules(struct auxtrace_summary *summary, struct auxtrace_outputs *outputs)
{
	struct auxtrace_lcov counts = {};
	int err = 0;

	for (size_t i = 0; !err && i < summary->nr_rows; i++) {
		struct auxtrace_summary_row *row = &summary->rows[i];

		if (!row->binary->module || !row->written[AUXTRACE_EDGES_LLVM])
			continue;
		err = counts.names ? 0 : auxtrace_lcov__init(&counts, summary->profile);
		err = err ?: write_module(summary, outputs, &counts, row);
	}
	auxtrace_lcov__exit(&counts);
	return err;
}

static int write_lcov(struct auxtrace_summary *summary, struct auxtrace_outputs *outputs)
{
	struct auxtrace_lcov lcov;
	bool any = false;
	int ret = auxtrace_lcov__init(&lcov, summary->profile);

	for (size_t i = 0; ret >= 0 && i < summary->nr_rows; i++) {
		struct auxtrace_summary_row *row = &summary->rows[i];

		ret = row->binary->why_unusable ? 0 : auxtrace_lcov__add_binary(&lcov, row->binary);
		row->covered = ret > 0;
		any |= row->covered;
	}

	if (ret >= 0 && !any) {
		ret = nothing("no binary that ran has DWARF line numbers. Compile with -g");
	} else if (ret >= 0) {
		FILE *out = auxtrace_outputs__open(outputs, summary->targets->lcov);

		if (out)
			auxtrace_lcov__write(&lcov, out);
		ret = out ? auxtrace_outputs__close(outputs, out) : -EIO;
	}
	auxtrace_lcov__exit(&lcov);
	return ret;
}

static int write_folded(struct auxtrace_summary *summary, struct auxtrace_outputs *outputs)
{
	FILE *out = auxtrace_outputs__open(outputs, summary->targets->folded);
	int err;

	if (!out)
		return -EIO;
	err = auxtrace_folded__write(summary->profile->folded, out);
	return auxtrace_outputs__close(outputs, out) ?: err;
}

static int write_all(const struct auxtrace_convert *convert, struct auxtrace_summary *summary,
		     const struct auxtrace_loss *loss)
{
	const struct auxtrace_binaries *binaries = &summary->profile->binaries;
	struct auxtrace_outputs outputs;
	int err = auxtrace_binaries__check_files(binaries);

	if (err)
		return err;
	if (!summary->nr_rows && has_filter(convert))
		return nothing("no code that was traced passes --dsos, --comms, --pid, --tid, --cpu or --time");
	if (!summary->nr_rows)
		return nothing(auxtrace_loss__any(loss) ? "all of the trace was lost" :
			       "the trace holds no instructions, or from SPE no branches");

	auxtrace_outputs__init(&outputs, /*trial=*/false);
	for (int format = 0; !err && format < AUXTRACE_EDGES_NR; format++)
		err = write_edges(convert, summary, &outputs, format);
	err = err ?: write_modules(summary, &outputs);
	if (!err && convert->targets.lcov)
		err = write_lcov(summary, &outputs);
	if (!err && convert->targets.folded)
		err = write_folded(summary, &outputs);
	err = err ?: auxtrace_binaries__check_files(binaries) ?: auxtrace_outputs__commit(&outputs);
	auxtrace_outputs__exit(&outputs);
	return err;
}

static int run(struct auxtrace_convert *convert, struct auxtrace_profile *profile)
{
	struct auxtrace_summary summary = {};
	int err = read_inputs(convert, profile) ?:
		  auxtrace_summary__init(&summary, profile, &convert->targets);

	if (!err) {
		err = write_all(convert, &summary, &profile->loss);
		if (!err || err == -ENODATA) {
			auxtrace_summary__print_table(&summary, !err);
			auxtrace_loss__summary(&profile->loss, NULL, true);
		}
		if (!err)
			auxtrace_summary__print_next(&summary);
	}
	auxtrace_summary__exit(&summary);
	return err;
}

int auxtrace_convert__run(struct auxtrace_convert *convert, bool others, bool force,
			  const char *time_str)
{
	struct auxtrace_profile profile = {
		.binaries.want_dwarf = convert->targets.lcov,
		.binaries.want_module_dwarf = convert->targets.dirs[AUXTRACE_EDGES_LLVM],
		.wants_runs = wants_runs(convert),
	};
	const char *why;
	int err;

	convert->input.use_timestamp = convert->letters;
	convert->input.force = force;
	convert->input.time_str = time_str;
	why = misuse(convert, others);
	if (why)
		return refuse(why);
	if (symbol__validate_sym_arguments() || try_outputs(convert))
		return -EINVAL;

	profile.folded = convert->targets.folded ? auxtrace_folded__new() : NULL;
	err = convert->targets.folded && !profile.folded ? -ENOMEM :
	      auxtrace_profile__init(&profile) ?: run(convert, &profile);
	auxtrace_folded__delete(profile.folded);
	auxtrace_profile__exit(&profile);
	return err == -ENODATA ? EXIT_NOTHING : err && err != -ENOMEM ? -1 : err;
}
