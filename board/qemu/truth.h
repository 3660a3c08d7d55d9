/* SPDX-License-Identifier: GPL-2.0 */
/* The list of what each CPU retired. It shares nothing with the trace unit. */
#ifndef BOARD_TRUTH_H
#define BOARD_TRUTH_H

#include "trace-cpu.h"

struct truth *truth_new(const char *path, int kernel_el);
struct truth_run *truth_add_cpu(struct truth *truth, struct trace_cpu *tc);

/* Are the CPUs being listed, now that this one is or is not @traced? */
bool truth_listing(struct truth_run *run, bool traced);

void truth_retire(struct truth_run *run, const struct trace_insn *insn);
/* The next instruction does not follow the last. */
void truth_break(struct truth_run *run, u64 time);

#endif /* BOARD_TRUTH_H */
