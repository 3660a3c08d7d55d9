/* SPDX-License-Identifier: GPL-2.0 */
/* The part of 'perf data convert' that turns trace into profiles. */
#ifndef __PERF_TRACE_EXPORT_CONVERT_H
#define __PERF_TRACE_EXPORT_CONVERT_H

#include <stdbool.h>
#include <subcmd/parse-options.h>

#include "symbol.h"
#include "trace-export/lcov.h"
#include "trace-export/outputs.h"
#include "trace-export/profile.h"
#include "trace-export/summary.h"

/* What the options say. It starts all zero. */
struct auxtrace_convert {
	struct auxtrace_targets targets;
	struct auxtrace_profile_input input;
	const char **paths;	/* of the recordings */
	size_t nr_paths, paths_size;
	const char *letters;	/* of --itrace */
	const char *function, *max_stack, *weight, *min_duration;
	bool inlines;
	int gcc_version;
	struct auxtrace_prefixes prefixes;
};

#define AUXTRACE_CONVERT_OPTIONS(convert)							\
	OPT_STRING(0, "to-bolt", &(convert)->targets.dirs[AUXTRACE_EDGES_BOLT], "dir",		\
		   "Convert trace to profiles for perf2bolt"),					\
	OPT_STRING(0, "to-llvm", &(convert)->targets.dirs[AUXTRACE_EDGES_LLVM], "dir",		\
		   "Convert trace to profiles for llvm-profgen"),				\
	OPT_STRING(0, "to-autofdo", &(convert)->targets.dirs[AUXTRACE_EDGES_AUTOFDO], "dir",	\
		   "Convert trace to profiles for create_gcov"),				\
	OPT_STRING(0, "to-gcov", &(convert)->targets.gcov, "dir",				\
		   "Convert trace to profiles for gcc -fauto-profile"),				\
	OPT_STRING(0, "to-pprof", &(convert)->targets.files[AUXTRACE_PPROF], "file",		\
		   "Convert trace to a profile for pprof and go build -pgo"),			\
	OPT_STRING(0, "to-lcov", &(convert)->targets.files[AUXTRACE_LCOV], "file",		\
		   "Convert trace to coverage for genhtml"),					\
	OPT_STRING(0, "to-folded", &(convert)->targets.files[AUXTRACE_FOLDED], "file",		\
		   "Convert trace to call stacks for a flame graph"),				\
	OPT_STRING(0, "to-calls", &(convert)->targets.files[AUXTRACE_CALLS], "file",		\
		   "Convert trace to a table of the calls of each function"),			\
	OPT_STRING(0, "to-timeline", &(convert)->targets.files[AUXTRACE_TIMELINE], "file",	\
		   "Convert trace to a timeline of calls for Perfetto; to JSON for *.json"),	\
	OPT_STRING(0, "to-csv", &(convert)->targets.files[AUXTRACE_CSV], "file",		\
		   "Convert SPE trace to a row for each record"),				\
	OPT_STRING(0, "to-hotspots", &(convert)->targets.files[AUXTRACE_HOTSPOTS], "file",	\
		   "Convert SPE trace to a report of slow lines, data and branches"),		\
	OPT_STRING(0, "function", &(convert)->function, "name[,name...]",			\
		   "only count the calls of these functions, and what they call"),		\
	OPT_BOOLEAN(0, "inline", &(convert)->inlines, "give inlined functions frames"),		\
	OPT_STRING(0, "max-stack", &(convert)->max_stack, "n",					\
		   "the most frames in a flame graph or a timeline"),				\
	OPT_STRING(0, "weight", &(convert)->weight, "unit",					\
		   "of a flame graph: instructions, cycles or time; for SPE, samples or latency"),	\
	OPT_STRING(0, "min-duration", &(convert)->min_duration, "time",				\
		   "leave shorter calls out of the timeline, such as 10us"),			\
	OPT_BOOLEAN(0, "contexts", &(convert)->targets.contexts,				\
		    "make the profiles for LLVM context-sensitive"),				\
	OPT_BOOLEAN(0, "file-offsets", &(convert)->targets.file_offsets,			\
		    "write for an AutoFDO that is newer than 0.19"),				\
	OPT_INTEGER(0, "gcc-version", &(convert)->gcc_version,					\
		    "the major version of the gcc that will read the profile"),			\
	OPT_BOOLEAN(0, "branch-coverage", &(convert)->targets.branch_coverage,			\
		    "add each conditional branch to the coverage"),				\
	OPT_CALLBACK(0, "source-prefix", &(convert)->prefixes, "old=new",			\
		     "say where the sources of the coverage are", auxtrace_prefixes__add),	\
	OPT_BOOLEAN(0, "with-build-id", &(convert)->targets.with_build_id,			\
		    "put the build ID in the name of every profile"),				\
	OPT_CALLBACK(0, "symfs", NULL, "directory",						\
		     "Look for the traced files relative to this directory",			\
		     symbol__config_symfs),							\
	OPT_STRING('k', "vmlinux", &symbol_conf.vmlinux_name, "file", "vmlinux pathname"),	\
	OPT_STRING('d', "dsos", &symbol_conf.dso_list_str, "dso[,dso...]",			\
		   "only count the code of these dsos"),					\
	OPT_STRING('c', "comms", &symbol_conf.comm_list_str, "comm[,comm...]",			\
		   "only count the trace of these comms"),					\
	OPT_STRING(0, "pid", &symbol_conf.pid_list_str, "pid[,pid...]",				\
		   "only count the trace of these pids"),					\
	OPT_STRING(0, "tid", &symbol_conf.tid_list_str, "tid[,tid...]",				\
		   "only count the trace of these tids"),					\
	OPT_STRING('C', "cpu", &(convert)->input.cpu_list, "cpu",				\
		   "only count the trace of these CPUs"),					\
	OPT_STRING(0, "itrace", &(convert)->letters, "opts",					\
		   "T: the trace's timestamps are the kernel's time. JSON: the samples to make")

/* For -i, which can be repeated. The option's value is the struct. It also sets input_name. */
int auxtrace_convert__add_input(const struct option *opt, const char *path, int unset);

int auxtrace_prefixes__add(const struct option *opt, const char *pair, int unset);

/* Was a profile asked for, or an option given that applies to nothing else? */
bool auxtrace_convert__wanted(const struct auxtrace_convert *convert);

/* Fails, with a message, if @output is one of the recordings. It may be NULL. */
int auxtrace_convert__spare_inputs(const struct auxtrace_convert *convert, const char *output);

#define NO_BRANCHES	"SPE has sampled no branch. Record with -e arm_spe/branch_filter=1/"

/* Say that there is nothing to write, and return -ENODATA. */
int auxtrace_convert__nothing(const char *why);
/* All outputs but the streams */
int auxtrace_convert__write(const struct auxtrace_convert *convert,
			    struct auxtrace_summary *summary, struct auxtrace_outputs *outputs);

/* @others is set if there are options that do not apply to profiles. */
int auxtrace_convert__run(struct auxtrace_convert *convert, bool others, bool force,
			  const char *time_str);

#endif /* __PERF_TRACE_EXPORT_CONVERT_H */
