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
#include "symbol.h"
#include "trace-export/convert.h"
#include "trace-export/folded.h"
#include "trace-export/lcov.h"
#include "trace-export/outputs.h"
#include "trace-export/profile.h"
#include "trace-export/summary.h"
#include "util.h"

/* So that a script can tell a recording without the wanted code from a failure */
#define EXIT_NOTHING	2

static struct auxtrace_targets targets;
static struct auxtrace_profile_input input;
static const char **paths, *letters;
static size_t nr_paths, paths_size;

const struct option auxtrace_convert__options[] = {
	OPT_STRING(0, "to-bolt", &targets.dirs[AUXTRACE_EDGES_BOLT], "dir",
		   "Convert trace to profiles for perf2bolt"),
	OPT_STRING(0, "to-llvm", &targets.dirs[AUXTRACE_EDGES_LLVM], "dir",
		   "Convert trace to profiles for llvm-profgen"),
	OPT_STRING(0, "to-autofdo", &targets.dirs[AUXTRACE_EDGES_AUTOFDO], "dir",
		   "Convert trace to profiles for create_gcov"),
	OPT_STRING(0, "to-lcov", &targets.lcov, "file", "Convert trace to coverage for genhtml"),
	OPT_STRING(0, "to-folded", &targets.folded, "file",
		   "Convert trace to call stacks for a flame graph"),
	OPT_BOOLEAN(0, "with-build-id", &targets.with_build_id,
		    "put the build ID in the name of every profile"),
	OPT_CALLBACK(0, "symfs", NULL, "directory",
		     "Look for the traced files relative to this directory", symbol__config_symfs),
	OPT_STRING('k', "vmlinux", &symbol_conf.vmlinux_name, "file", "vmlinux pathname"),
	OPT_STRING('d', "dsos", &symbol_conf.dso_list_str, "dso[,dso...]",
		   "only count the code of these dsos"),
	OPT_STRING('c', "comms", &symbol_conf.comm_list_str, "comm[,comm...]",
		   "only count the trace of these comms"),
	OPT_STRING(0, "pid", &symbol_conf.pid_list_str, "pid[,pid...]",
		   "only count the trace of these pids"),
	OPT_STRING(0, "tid", &symbol_conf.tid_list_str, "tid[,tid...]",
		   "only count the trace of these tids"),
	OPT_STRING('C', "cpu", &input.cpu_list, "cpu", "only count the trace of these CPUs"),
	OPT_STRING(0, "itrace", &letters, "opts",
		   "T: the trace's timestamps are the kernel's time. JSON: the samples to make"),
	OPT_END()
};

int auxtrace_convert__add_input(const struct option *opt, const char *path, int unset)
{
	*(const char **)opt->value = path;
	if (realloc_array_as_needed(paths, paths_size, nr_paths, NULL))
		return -ENOMEM;
	paths[nr_paths] = path;
	nr_paths = unset ? 0 : nr_paths + 1;
	return 0;
}

static bool has_target(void)
{
	return targets.dirs[AUXTRACE_EDGES_BOLT] || targets.dirs[AUXTRACE_EDGES_LLVM] ||
	       targets.dirs[AUXTRACE_EDGES_AUTOFDO] || targets.lcov || targets.folded;
}

static bool has_filter(void)
{
	return symbol_conf.dso_list_str || symbol_conf.comm_list_str || symbol_conf.pid_list_str ||
	       symbol_conf.tid_list_str || input.cpu_list || input.time_str;
}

bool auxtrace_convert__wanted(void)
{
	return has_target() || has_filter() || targets.with_build_id;
}

const char *auxtrace_convert__itrace(void)
{
	return letters;
}

static int refuse(const char *why)
{
	pr_err("%s\n", why);
	return -EINVAL;
}

static void default_input(void)
{
	static const char *usual;
	struct stat in;

	if (nr_paths)
		return;
	usual = !fstat(STDIN_FILENO, &in) && S_ISFIFO(in.st_mode) ? "-" : "perf.data";
	paths = &usual;
	nr_paths = 1;
}

/* "-" stands for @fd. */
static bool is_file(const char *path, int fd, struct stat *st)
{
	return !(strcmp(path, "-") ? stat(path, st) : fstat(fd, st)) && S_ISREG(st->st_mode);
}

int auxtrace_convert__spare_inputs(const char *output)
{
	struct stat out, in;

	default_input();
	for (size_t i = 0; output && i < nr_paths; i++) {
		if (is_file(output, STDOUT_FILENO, &out) && is_file(paths[i], STDIN_FILENO, &in) &&
		    out.st_dev == in.st_dev && out.st_ino == in.st_ino)
			return refuse("The output would replace a recording.");
	}
	return 0;
}

static const char *misuse(bool others)
{
	if (!has_target())
		return "These options need --to-bolt, --to-llvm, --to-autofdo, --to-lcov or --to-folded.";
	if (others)
		return "A profile cannot go with --to-json, --to-ctf, --all or --tod.";
	if (targets.lcov && !AUXTRACE_HAVE_LCOV)
		return "--to-lcov needs a perf that is built with libdw.";
	if (targets.lcov && targets.folded && !strcmp(targets.lcov, targets.folded))
		return "--to-lcov and --to-folded need a file each.";
	if (letters && strcmp(letters, "T"))
		return "A profile counts all of the trace, so --itrace takes only T.";
	return NULL;
}

static int try_file(struct auxtrace_outputs *outputs, const char *path)
{
	FILE *out;

	if (!path)
		return 0;
	if (auxtrace_convert__spare_inputs(path))
		return -EINVAL;
	out = auxtrace_outputs__open(outputs, path);
	return out ? auxtrace_outputs__close(outputs, out) : -EIO;
}

/* A decode can take minutes, so a mistake in a path must show before it. */
static int try_outputs(void)
{
	struct auxtrace_outputs outputs;
	int err = 0;

	auxtrace_outputs__init(&outputs, /*trial=*/true);
	for (int format = 0; !err && format < AUXTRACE_EDGES_NR; format++)
		err = targets.dirs[format] ?
			      auxtrace_outputs__mkdir(&outputs, targets.dirs[format]) :
			      0;
	err = err ?: try_file(&outputs, targets.lcov) ?: try_file(&outputs, targets.folded);
	auxtrace_outputs__exit(&outputs);
	return err;
}

static int read_inputs(struct auxtrace_profile *profile)
{
	for (size_t i = 0; i < nr_paths; i++) {
		int err;

		input.path = paths[i];
		err = auxtrace_profile__read(profile, &input);
		if (err)
			return err;
		if (profile->sampled && (targets.lcov || targets.folded))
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

static int write_binary(struct auxtrace_outputs *outputs, const struct auxtrace_edges *edges,
			const struct auxtrace_binary *binary)
{
	char *path = auxtrace_targets__path(&targets, edges->format, binary);
	FILE *out;

	if (!path)
		return -ENOMEM;
	out = auxtrace_convert__spare_inputs(path) ? NULL : auxtrace_outputs__open(outputs, path);
	free(path);
	if (!out)
		return -EIO;
	auxtrace_edges__write(edges, binary, out);
	return auxtrace_outputs__close(outputs, out);
}

static int write_edges(struct auxtrace_summary *summary, struct auxtrace_outputs *outputs,
		       enum auxtrace_edges_format format)
{
	struct auxtrace_edges edges;
	bool any = false;
	int err;

	if (!targets.dirs[format])
		return 0;

	err = auxtrace_edges__init(&edges, summary->profile, format) ?:
	      auxtrace_outputs__mkdir(outputs, targets.dirs[format]);
	for (size_t i = 0; !err && i < summary->nr_rows; i++) {
		struct auxtrace_summary_row *row = &summary->rows[i];

		row->written[format] = auxtrace_edges__has(&edges, row->binary);
		if (row->written[format])
			err = write_binary(outputs, &edges, row->binary);
		any |= row->written[format];
	}
	auxtrace_edges__exit(&edges);
	return err ?: any ? 0 : nothing("none of the code that ran is in a file that can be used");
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
		FILE *out = auxtrace_outputs__open(outputs, targets.lcov);

		if (out)
			auxtrace_lcov__write(&lcov, out);
		ret = out ? auxtrace_outputs__close(outputs, out) : -EIO;
	}
	auxtrace_lcov__exit(&lcov);
	return ret;
}

static int write_folded(struct auxtrace_folded *folded, struct auxtrace_outputs *outputs)
{
	FILE *out = auxtrace_outputs__open(outputs, targets.folded);
	int err;

	if (!out)
		return -EIO;
	err = auxtrace_folded__write(folded, out);
	return auxtrace_outputs__close(outputs, out) ?: err;
}

static int write_all(struct auxtrace_summary *summary, const struct auxtrace_loss *loss)
{
	const struct auxtrace_binaries *binaries = &summary->profile->binaries;
	struct auxtrace_outputs outputs;
	int err = auxtrace_binaries__check_files(binaries);

	if (err)
		return err;
	if (!summary->nr_rows && has_filter())
		return nothing("no code that was traced passes --dsos, --comms, --pid, --tid, --cpu or --time");
	if (!summary->nr_rows)
		return nothing(auxtrace_loss__any(loss) ? "all of the trace was lost" :
			       "the trace holds no instructions, or from SPE no branches");

	auxtrace_outputs__init(&outputs, /*trial=*/false);
	for (int format = 0; !err && format < AUXTRACE_EDGES_NR; format++)
		err = write_edges(summary, &outputs, format);
	if (!err && targets.lcov)
		err = write_lcov(summary, &outputs);
	if (!err && targets.folded)
		err = write_folded(summary->profile->folded, &outputs);
	err = err ?: auxtrace_binaries__check_files(binaries) ?: auxtrace_outputs__commit(&outputs);
	auxtrace_outputs__exit(&outputs);
	return err;
}

static int convert(struct auxtrace_profile *profile)
{
	struct auxtrace_summary summary = {};
	int err = read_inputs(profile) ?: auxtrace_summary__init(&summary, profile, &targets);

	if (!err) {
		err = write_all(&summary, &profile->loss);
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

int auxtrace_convert__run(bool others, bool force, const char *time_str)
{
	struct auxtrace_profile profile = { .binaries.want_dwarf = targets.lcov };
	const char *why;
	int err;

	default_input();
	input.use_timestamp = letters;
	input.force = force;
	input.time_str = time_str;
	why = misuse(others);
	if (why)
		return refuse(why);
	if (symbol__validate_sym_arguments() || try_outputs())
		return -EINVAL;

	profile.folded = targets.folded ? auxtrace_folded__new() : NULL;
	err = targets.folded && !profile.folded ? -ENOMEM :
	      auxtrace_profile__init(&profile) ?: convert(&profile);
	auxtrace_folded__delete(profile.folded);
	auxtrace_profile__exit(&profile);
	return err == -ENODATA ? EXIT_NOTHING : err && err != -ENOMEM ? -1 : err;
}
