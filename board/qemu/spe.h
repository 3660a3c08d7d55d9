/* SPDX-License-Identifier: GPL-2.0 */
/* The Statistical Profiling Extension, version 1.2, for a kernel at EL2. */
#ifndef BOARD_SPE_H
#define BOARD_SPE_H

#include "trace-cpu.h"

struct spe *spe_new(struct trace_cpu *tc, qemu_irq irq);
/* A bit for each exception level that is sampled */
unsigned int spe_levels(const struct spe *spe);
void spe_retire(struct spe *spe, const struct trace_insn *insn);

#endif /* BOARD_SPE_H */
