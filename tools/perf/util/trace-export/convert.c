// SPDX-License-Identifier: GPL-2.0
/* Take the options for profiles, read the recordings, and have the files written. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "auxtrace/loss.h"
#include "debug.h"
#include "perf.h"
#include "string2.h"
#include "symbol.h"
#include "trace-export/calls.h"
#include "trace-export/convert.h"
#include "trace-export/spe-csv.h"
#include "trace-export/spe-hotspots.h"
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

int auxtrace_prefixes__add(const struct option *opt, const char *pair, int unset)
{
	struct auxtrace_prefixes *prefixes = opt->value;

	if (unset || *pair == '=' || !strchr(pair, '=')) {
		pr_err("--source-prefix takes OLD=NEW.\n");
		return -EINVAL;
	}
	if (realloc_array_as_needed(prefixes->all, prefixes->size, prefixes->nr, NULL))
		return -ENOMEM;
	prefixes->all[prefixes->nr++] = pair;
	return 0;
}

static bool wants_runs(const struct auxtrace_convert *convert)
{
	const struct auxtrace_targets *targets = &convert->targets;

	return targets->dirs[AUXTRACE_EDGES_BOLT] || targets->dirs[AUXTRACE_EDGES_LLVM] ||
	       targets->dirs[AUXTRACE_EDGES_AUTOFDO] || targets->files[AUXTRACE_LCOV] ||
	       targets->gcov;
}

static bool wants_frames(const struct auxtrace_convert *convert)
{
	const char * const *files = convert->targets.files;

	return files[AUXTRACE_FOLDED] || files[AUXTRACE_CALLS] || files[AUXTRACE_TIMELINE] ||
	       files[AUXTRACE_PPROF];
}

static bool wants_records(const struct auxtrace_convert *convert)
{
	return convert->targets.files[AUXTRACE_CSV] || convert->targets.files[AUXTRACE_HOTSPOTS];
}

static bool has_target(const struct auxtrace_convert *convert)
{
	return wants_runs(convert) || wants_frames(convert) || wants_records(convert);
}

static bool has_filter(const struct auxtrace_convert *convert)
{
	return symbol_conf.dso_list_str || symbol_conf.comm_list_str || symbol_conf.pid_list_str ||
	       symbol_conf.tid_list_str || convert->input.cpu_list || convert->input.time_str;
}

bool auxtrace_convert__wanted(const struct auxtrace_convert *convert)
{
	return has_target(convert) || has_filter(convert) || convert->targets.with_build_id ||
	       convert->function || convert->inlines || convert->max_stack ||
	       convert->weight || convert->min_duration || convert->targets.contexts ||
	       convert->targets.file_offsets || convert->targets.branch_coverage ||
	       convert->gcc_version || convert->prefixes.nr;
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
	const char * const *files = convert->targets.files;

	if (!has_target(convert))
		return "These options need --to-bolt, --to-llvm or another output that is made from trace.";
	if (others)
		return "A profile cannot go with --to-json, --to-ctf, --all or --tod.";
	if ((files[AUXTRACE_LCOV] || convert->targets.gcov || convert->inlines) &&
	    !AUXTRACE_HAVE_DWARF)
		return "--to-lcov, --to-gcov and --inline need a perf that is built with libdw.";
	for (int i = 0; i < AUXTRACE_NR_FILES; i++) {
		for (int j = 0; files[i] && j < i; j++) {
			if (files[j] && !strcmp(files[i], files[j]))
				return "The outputs need a file each.";
		}
	}
	if (convert->letters && strcmp(convert->letters, "T"))
		return "A profile counts all of the trace, so --itrace takes only T.";
	if (convert->inlines && !wants_frames(convert))
		return "--inline is for --to-folded, --to-calls and --to-timeline.";
	if (convert->max_stack && !files[AUXTRACE_FOLDED] && !files[AUXTRACE_TIMELINE] &&
	    !files[AUXTRACE_PPROF])
		return "--max-stack is for --to-folded, --to-pprof and --to-timeline.";
	if (convert->weight && !files[AUXTRACE_FOLDED] &&
	    (!files[AUXTRACE_PPROF] || !strcmp(convert->weight, "cycles") ||
	     !strcmp(convert->weight, "time")))
		return "--weight is for --to-folded, and with SPE for --to-pprof.";
	if (convert->min_duration && !files[AUXTRACE_TIMELINE])
		return "--min-duration is for --to-timeline.";
	if (convert->targets.contexts && !convert->targets.dirs[AUXTRACE_EDGES_LLVM])
		return "--contexts is for --to-llvm.";
	if (convert->targets.file_offsets && !convert->targets.dirs[AUXTRACE_EDGES_AUTOFDO])
		return "--file-offsets is for --to-autofdo.";
	if (convert->gcc_version && (!convert->targets.gcov || convert->gcc_version < 5))
		return "--gcc-version is for --to-gcov, and takes a number from 5 up.";
	if ((convert->targets.branch_coverage || convert->prefixes.nr) && !files[AUXTRACE_LCOV])
		return "--branch-coverage and --source-prefix are for --to-lcov.";
	return NULL;
}

static bool parse_duration(const char *text, u64 *duration)
{
	static const char * const units[] = { "ns", "us", "ms", "s" };
	char *end;
	double value = strtod(text, &end);

	for (size_t i = 0; end > text && i < ARRAY_SIZE(units) && value >= 0 && value < 1e19; i++) {
		*duration = value + 0.5;
		if (!*end || !strcmp(end, units[i]))
			return true;
		value *= 1000;
	}
	return false;
}

static const char *set_up_stacks(const struct auxtrace_convert *convert,
				 struct auxtrace_stacks *stacks)
{
	const char * const *files = convert->targets.files;
	const char *weight = convert->weight ?: "instructions";
	char *end;

	stacks->wants_tree = files[AUXTRACE_FOLDED];
	stacks->wants_calls = files[AUXTRACE_CALLS];
	stacks->wants_ways = convert->targets.contexts;
	stacks->wants_sites = files[AUXTRACE_PPROF] || stacks->wants_ways;
	stacks->trusts_timestamps = convert->letters;
	stacks->functions.chosen = convert->function;
	stacks->functions.inlines = convert->inlines;
	stacks->timeline.json = files[AUXTRACE_TIMELINE] &&
				strglobmatch(files[AUXTRACE_TIMELINE], "*.json");

	stacks->by_latency = !strcmp(weight, "latency");
	stacks->needs_samples = stacks->by_latency || !strcmp(weight, "samples");
	if (!strcmp(weight, "cycles"))
		stacks->weight = AUXTRACE_CYCLES;
	else if (!strcmp(weight, "time"))
		stacks->weight = AUXTRACE_NANOSECONDS;
	else if (!stacks->needs_samples && strcmp(weight, "instructions"))
		return "--weight takes instructions, cycles or time; for SPE, samples or latency.";
	if (convert->max_stack) {
		long depth = strtol(convert->max_stack, &end, 10);

		if (*end || depth < 1)
			return "--max-stack takes a number from 1 up.";
		stacks->max_stack = min(depth, (long)INT_MAX);
	}
	if (convert->min_duration &&
	    !parse_duration(convert->min_duration, &stacks->timeline.min_duration))
		return "--min-duration takes a time, such as 500ns, 10us, 1.5ms or 1s.";
	return NULL;
}

static const char *refuse_spe(const struct auxtrace_convert *convert,
			      const struct auxtrace_stacks *stacks)
{
	const char * const *files = convert->targets.files;

	if (files[AUXTRACE_LCOV] || files[AUXTRACE_CALLS] || files[AUXTRACE_TIMELINE] ||
	    convert->function || convert->targets.contexts)
		return "Coverage, calls and contexts need CoreSight trace; SPE has only samples.";
	return convert->weight && !stacks->needs_samples ?
	       "For SPE, --weight takes samples or latency." : NULL;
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
	if (!err && convert->targets.gcov)
		err = auxtrace_outputs__mkdir(&outputs, convert->targets.gcov);
	for (int file = 0; !err && file < AUXTRACE_NR_FILES; file++)
		err = try_file(convert, &outputs, convert->targets.files[file]);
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
		if (profile->sampled && profile->traced)
			return refuse("SPE samples and CoreSight counts do not add up. Convert them apart.");
	}
	return 0;
}

/* The timeline and the rows of SPE are written as the trace is read. */
static int read_and_stream(struct auxtrace_convert *convert, struct auxtrace_profile *profile,
			   struct auxtrace_outputs *outputs)
{
	const char * const *files = convert->targets.files;
	struct auxtrace_timeline *timeline = files[AUXTRACE_TIMELINE] ? &profile->stacks->timeline :
					     NULL;
	struct auxtrace_csv *csv = profile->spe.csv;
	int err = 0;

	if (timeline) {
		timeline->out = auxtrace_outputs__open(outputs, files[AUXTRACE_TIMELINE]);
		err = timeline->out ? auxtrace_timeline__start(timeline) : -EIO;
	}
	if (csv && !err) {
		csv->out = auxtrace_outputs__open(outputs, files[AUXTRACE_CSV]);
		err = csv->out ? auxtrace_csv__start(csv) : -EIO;
	}
	err = err ?: read_inputs(convert, profile);
	if (timeline) {
		auxtrace_timeline__finish(timeline);
		err = err ?: auxtrace_outputs__close(outputs, timeline->out);
	}
	if (csv) {
		int failed = auxtrace_csv__finish(csv);

		err = err ?: failed ?: auxtrace_outputs__close(outputs, csv->out);
	}
	return err;
}

static int check_counts(const struct auxtrace_convert *convert,
			const struct auxtrace_summary *summary)
{
	const struct auxtrace_profile *profile = summary->profile;

	if (!summary->nr_rows && convert->function && profile->traced)
		return auxtrace_convert__nothing("no function of that name ran. --to-calls lists those that did, and --inline adds inlined ones");
	if (!summary->nr_rows && has_filter(convert))
		return auxtrace_convert__nothing("no code that was traced passes --dsos, --comms, --pid, --tid, --cpu or --time");
	if (!summary->nr_rows)
		return auxtrace_convert__nothing(auxtrace_loss__any(&profile->loss) ?
						 "all of the trace was lost" : profile->sampled ?
						 NO_BRANCHES : "the trace holds no instructions");
	if (convert->min_duration && !profile->stacks->timeline.nr_slices)
		return auxtrace_convert__nothing("no call took as long as --min-duration");
	return 0;
}

static void warn(const struct auxtrace_stacks *stacks)
{
	if (auxtrace_stacks__timed(stacks) && stacks->unit != AUXTRACE_NANOSECONDS &&
	    (stacks->weight != AUXTRACE_CYCLES || stacks->wants_calls || stacks->timeline.out))
		pr_warning("This trace lacks the kernel's time, so what is given as nanoseconds is %s.\n"
			   "  %s\n", auxtrace_unit__name(stacks->unit),
			   stacks->unit == AUXTRACE_TICKS ?
			   "If the timestamps are the kernel's, add --itrace=T." :
			   "For time, record per CPU or with -T.");
	if (auxtrace_timeline__too_large(&stacks->timeline))
		pr_warning("The timeline has %" PRIu64 " slices in %" PRIu64 " MB, which is too large for a browser.\n"
			   "  Make it smaller with --min-duration, --function, --time or --max-stack.\n",
			   stacks->timeline.nr_slices, stacks->timeline.size >> 20);
}

static int run(struct auxtrace_convert *convert, struct auxtrace_profile *profile)
{
	struct auxtrace_summary summary = {};
	struct auxtrace_outputs outputs;
	int err;

	auxtrace_outputs__init(&outputs, /*trial=*/false);
	err = read_and_stream(convert, profile, &outputs) ?:
	      auxtrace_summary__init(&summary, profile, &convert->targets) ?:
	      auxtrace_binaries__check_files(&profile->binaries) ?:
	      check_counts(convert, &summary) ?:
	      auxtrace_convert__write(convert, &summary, &outputs) ?:
	      auxtrace_binaries__check_files(&profile->binaries) ?:
	      auxtrace_outputs__commit(&outputs);
	auxtrace_outputs__exit(&outputs);

	if (!err || err == -ENODATA) {
		auxtrace_summary__print_table(&summary, !err);
		auxtrace_loss__summary(&profile->loss, NULL, true);
	}
	if (!err && profile->stacks)
		warn(profile->stacks);
	if (!err)
		auxtrace_summary__print_next(&summary);
	if (!err && profile->stacks && profile->stacks->wants_calls)
		auxtrace_calls__print_slowest(profile->stacks);
	auxtrace_summary__exit(&summary);
	return err;
}

int auxtrace_convert__run(struct auxtrace_convert *convert, bool others, bool force,
			  const char *time_str)
{
	const char * const *files = convert->targets.files;
	struct auxtrace_hotspots hotspots = {};
	struct auxtrace_stacks stacks = {};
	struct auxtrace_csv csv = {};
	struct auxtrace_profile profile = {
		.binaries.want_dwarf = files[AUXTRACE_LCOV] || files[AUXTRACE_PPROF] ||
				       files[AUXTRACE_HOTSPOTS] || convert->targets.gcov ||
				       convert->inlines,
		.binaries.want_module_dwarf = convert->targets.dirs[AUXTRACE_EDGES_LLVM],
		.wants_runs = wants_runs(convert),
		.stacks = wants_frames(convert) || convert->function || convert->targets.contexts ?
			  &stacks : NULL,
		.spe.csv = files[AUXTRACE_CSV] ? &csv : NULL,
		.spe.hotspots = files[AUXTRACE_HOTSPOTS] ? &hotspots : NULL,
	};
	const char *why;
	int err;

	convert->input.use_timestamp = convert->letters;
	convert->input.force = force;
	convert->input.time_str = time_str;
	why = misuse(convert, others) ?: set_up_stacks(convert, &stacks);
	if (why)
		return refuse(why);
	if (symbol__validate_sym_arguments() || try_outputs(convert))
		return -EINVAL;

	profile.functions = profile.stacks || wants_records(convert) ? &stacks.functions : NULL;
	profile.spe.refusal = refuse_spe(convert, &stacks);
	err = auxtrace_stacks__init(&stacks) ?: auxtrace_hotspots__init(&hotspots) ?:
	      auxtrace_profile__init(&profile) ?: auxtrace_spe__init(&profile.spe, &profile) ?:
	      run(convert, &profile);
	auxtrace_spe__exit(&profile.spe);
	auxtrace_hotspots__exit(&hotspots);
	auxtrace_stacks__exit(&stacks);
	auxtrace_profile__exit(&profile);
	return err == -ENODATA ? EXIT_NOTHING : err && err != -ENOMEM ? -1 : err;
}
