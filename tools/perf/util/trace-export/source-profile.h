/* SPDX-License-Identifier: GPL-2.0 */
/* The sample profile that clang reads, for a binary that llvm-profgen does not take. */
#ifndef __PERF_TRACE_EXPORT_SOURCE_PROFILE_H
#define __PERF_TRACE_EXPORT_SOURCE_PROFILE_H

#include "trace-export/lcov.h"

/* @counts has the instructions' counts. Returns the number of functions that were written. */
#ifdef HAVE_LIBDW_SUPPORT
int auxtrace_source_profile__write(struct auxtrace_lcov *counts, const struct auxtrace_binary *binary,
				   FILE *out);
#else
#define auxtrace_source_profile__write(counts, binary, out)	0
#endif

#endif /* __PERF_TRACE_EXPORT_SOURCE_PROFILE_H */
