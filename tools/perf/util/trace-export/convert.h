/* SPDX-License-Identifier: GPL-2.0 */
/* The part of 'perf data convert' that turns trace into profiles. */
#ifndef __PERF_TRACE_EXPORT_CONVERT_H
#define __PERF_TRACE_EXPORT_CONVERT_H

#include <stdbool.h>
#include <subcmd/parse-options.h>

extern const struct option auxtrace_convert__options[];

/* For -i, which can be repeated. It also stores the name as OPT_STRING() does. */
int auxtrace_convert__add_input(const struct option *opt, const char *path, int unset);

/* Was a profile asked for, or an option given that applies to nothing else? */
bool auxtrace_convert__wanted(void);

/* The argument of --itrace, or NULL */
const char *auxtrace_convert__itrace(void);

/* Fails, with a message, if @output is one of the recordings. It may be NULL. */
int auxtrace_convert__spare_inputs(const char *output);

/* @others is set if there are options that do not apply to profiles. */
int auxtrace_convert__run(bool others, bool force, const char *time_str);

#endif /* __PERF_TRACE_EXPORT_CONVERT_H */
