// SPDX-License-Identifier: GPL-2.0
/* A dlfilter that keeps the samples whose instruction is a RET. */
#include <perf/perf_dlfilter.h>
#include <string.h>

struct perf_dlfilter_fns perf_dlfilter_fns;

int filter_event(void *data, const struct perf_dlfilter_sample *sample, void *ctx)
{
	__u32 len;
	const __u8 *insn = perf_dlfilter_fns.insn(ctx, &len);

	return !insn || len != 4 || memcmp(insn, "\xc0\x03\x5f\xd6", 4) ||
	       !(sample->flags & PERF_DLFILTER_FLAG_RETURN);
}
