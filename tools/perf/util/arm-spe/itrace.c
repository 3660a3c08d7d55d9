// SPDX-License-Identifier: GPL-2.0
/* No --itrace option that was asked for does nothing in silence. */
#include <linux/kernel.h>

#include "arm-spe/itrace.h"
#include "arm-spe/merge.h"
#include "auxtrace.h"
#include "debug.h"
#include "event.h"

#define CALL_TYPES	(ARM_SPE_OP_BR_CR_BL | ARM_SPE_OP_BR_CR_RET | ARM_SPE_OP_BR_CR_NON_BL_RET)
#define MEMORY_OPS	(ARM_SPE_OP_LDST | ARM_SPE_OP_SVE | ARM_SPE_OP_SME | ARM_SPE_OP_ASE)

#define USE_CORESIGHT	"SPE samples single operations. Record with -e cs_etm// instead."
#define USE_INTEL_PT	"only Intel PT has such events. Record with -e intel_pt// on x86."

struct unserved {
	char letter;
	bool applies;
	const char *why;
};

static void warn_of(const struct unserved *option, size_t nr)
{
	for (; nr; nr--, option++) {
		if (option->applies)
			ui__warning("--itrace=%c has no effect on this SPE trace: %s\n",
				    option->letter, option->why);
	}
}

void arm_spe_itrace__check(struct itrace_synth_opts *opts)
{
	/* perf script --call-trace stands for "cewp". */
	bool call_trace = opts->calls && opts->errors && opts->ptwrites && opts->pwr_events;
	const struct unserved options[] = {
		{ 'y', opts->cycles,
		  "latencies are in -F weight. For cycles, record with -e cs_etm/cycacc/." },
		{ 'A', opts->approx_ipc, "for IPC, record with -e cs_etm/cycacc/." },
		{ 'g', opts->callchain, USE_CORESIGHT },
		{ 'G', opts->add_callchain, USE_CORESIGHT },
		{ 'L', opts->add_last_branch, USE_CORESIGHT },
		{ 'I', opts->intr_events, USE_CORESIGHT },
		{ 'x', opts->transactions, USE_INTEL_PT },
		{ 'w', opts->ptwrites && !call_trace, USE_INTEL_PT },
		{ 'p', opts->pwr_events && !call_trace, USE_INTEL_PT },
		{ 'o', opts->other_events, USE_INTEL_PT },
		{ 'd', opts->log, "there is no log, but perf report -D lists every packet." },
		{ 'q', opts->quick, "no code is read. For less trace, record with a longer -c." },
		{ 'Z', opts->timeless_decoding, "to have no times, record with --per-thread." },
		{ 'l', opts->last_branch && !opts->instructions && !opts->branches,
		  "add i or b, whose samples carry the branches." },
	};

	/* Few cores tell calls apart, so perf script's default of calls alone would be empty. */
	if (opts->defaults)
		opts->calls = false;
	else
		warn_of(options, ARRAY_SIZE(options));
}

bool arm_spe_itrace__wants_samples(const struct itrace_synth_opts *opts)
{
	return opts->instructions || opts->branches || opts->flc || opts->llc || opts->tlb ||
	       opts->remote_access || opts->mem;
}

bool arm_spe_itrace__wants_branch(const struct itrace_synth_opts *opts, u32 flags)
{
	u32 wanted = (opts->calls ? PERF_IP_FLAG_CALL : 0) |
		     (opts->returns ? PERF_IP_FLAG_RETURN : 0);

	return !wanted || (flags & wanted);
}

static const char *why_none(const struct itrace_synth_opts *opts,
			    const struct arm_spe_merge *merge, u64 nr_samples)
{
	if (nr_samples > opts->initial_skip || !arm_spe_itrace__wants_samples(opts))
		return NULL;
	if (nr_samples)
		return "--itrace=s skips them all";
	if (!merge->nr_records)
		return "it holds no record. Record for longer, or with a shorter period (-c)";
	return "no record is of a kind that --itrace asks for. --itrace=i1i gives them all";
}

void arm_spe_itrace__summary(const struct itrace_synth_opts *opts,
			     const struct arm_spe_merge *merge, u64 nr_samples)
{
	static const char no_branch[] = "it has no branch. Record with branch_filter=1.";
	static const char no_access[] =
		"it has no load or store. Record with load_filter=1,store_filter=1.";
	bool branches = merge->ops_seen & ARM_SPE_OP_BRANCH_ERET;
	bool accesses = merge->ops_seen & ARM_SPE_OP_LDST;
	const struct unserved options[] = {
		{ opts->calls ? 'c' : opts->returns ? 'r' : 'b', opts->branches && !branches,
		  no_branch },
		{ 'c', opts->calls && branches && !(merge->ops_seen & CALL_TYPES),
		  "it does not tell calls from jumps. Record on a core with FEAT_SPE_CRR." },
		{ 'l', opts->last_branch && opts->instructions && !branches, no_branch },
		{ 'M', opts->mem && !(merge->ops_seen & MEMORY_OPS), no_access },
		{ 'f', opts->flc && !accesses, no_access },
		{ 'm', opts->llc && !accesses, no_access },
		{ 't', opts->tlb && !accesses, no_access },
		{ 'a', opts->remote_access && !accesses, no_access },
	};
	const char *why = why_none(opts, merge, nr_samples);

	if (merge->nr_records && !opts->defaults)
		warn_of(options, ARRAY_SIZE(options));

	auxtrace_loss__summary(&merge->pipeline.loss, why, merge->nr_records);
}
