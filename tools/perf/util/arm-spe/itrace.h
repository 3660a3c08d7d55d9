/* SPDX-License-Identifier: GPL-2.0 */
/* What the --itrace options mean for SPE, and what to say where they cannot apply. */
#ifndef __PERF_ARM_SPE_ITRACE_H
#define __PERF_ARM_SPE_ITRACE_H

#include <linux/types.h>
#include <stdbool.h>

struct arm_spe_merge;
struct itrace_synth_opts;

/* Before decoding: warn of the options that no SPE trace can serve. */
void arm_spe_itrace__check(struct itrace_synth_opts *opts);

bool arm_spe_itrace__wants_samples(const struct itrace_synth_opts *opts);

/* Does a branch with these PERF_IP_FLAG_* pass c and r? */
bool arm_spe_itrace__wants_branch(const struct itrace_synth_opts *opts, u32 flags);

/* After decoding: warn of the options that this trace could not serve, and sum up losses. */
void arm_spe_itrace__summary(const struct itrace_synth_opts *opts,
			     const struct arm_spe_merge *merge, u64 nr_samples);

#endif /* __PERF_ARM_SPE_ITRACE_H */
