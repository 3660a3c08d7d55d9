/* SPDX-License-Identifier: GPL-2.0 */
/* Where the bytes of a trace unit go. */
#ifndef BOARD_SINKS_H
#define BOARD_SINKS_H

#include "etm.h"

#define FUNNEL_PORTS	8

/* TRBSR_EL1 and SPE's PMBSR_EL1 have these in common. */
#define BUFFER_STOPPED	BIT(17)
#define BUFFER_FILLED	1
#define BUFFER_FAULT	(0x24U << 26)

void trbe_new(struct etm *etm, qemu_irq irq);

/* A funnel, and the TMC-ETR behind it. A unit's port is the number of its CPU. */
struct etr *etr_new(hwaddr funnel_base, hwaddr base);
void etr_connect(struct etr *etr, struct etm *etm);

#endif /* BOARD_SINKS_H */
