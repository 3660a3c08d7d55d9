/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the unwind tables of an ELF file tell without symbols: where each function is,
 * and where an exception lands. All positions are offsets in the file.
 */
#ifndef __PERF_TRACE_CODE_EH_FRAME_H
#define __PERF_TRACE_CODE_EH_FRAME_H

#include <linux/compiler.h>
#include <linux/types.h>
#include <stddef.h>

#include "auxtrace/dsos.h"
#include "auxtrace/search.h"

struct machine;

/* In the order of their starts */
struct code_eh_ranges {
	struct code_eh_range {
		u64 start, end;
		u64 landing_pad;	/* of the calls in it */
	} *all;
	size_t nr, size;
};

struct code_eh_frame {
	struct code_eh_ranges functions, calls;
};

#ifdef HAVE_LIBELF_SUPPORT
/* Those of @dso, which @known keeps. They may be empty. NULL for want of memory. */
const struct code_eh_frame *code_eh_frames__get(struct auxtrace_dsos *known, struct dso *dso,
						struct machine *machine);
void code_eh_frames__clear(struct auxtrace_dsos *known);
#else
static inline const struct code_eh_frame *code_eh_frames__get(struct auxtrace_dsos *known __maybe_unused,
							      struct dso *dso __maybe_unused,
							      struct machine *machine __maybe_unused)
{
	static const struct code_eh_frame none;

	return &none;
}

static inline void code_eh_frames__clear(struct auxtrace_dsos *known __maybe_unused)
{
}
#endif

/* The number of those that start at @offset or before it */
static inline size_t code_eh_ranges__upto(const struct code_eh_ranges *extents, u64 offset)
{
	return auxtrace_bisect(0, extents->nr, i, extents->all[i].start > offset);
}

/* The one that holds @offset, or NULL */
static inline const struct code_eh_range *code_eh_ranges__find(const struct code_eh_ranges *extents,
							   u64 offset)
{
	size_t nr = code_eh_ranges__upto(extents, offset);

	return nr && offset < extents->all[nr - 1].end ? &extents->all[nr - 1] : NULL;
}

#endif /* __PERF_TRACE_CODE_EH_FRAME_H */
