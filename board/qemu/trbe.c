// SPDX-License-Identifier: GPL-2.0
/*
 * A CPU's trace buffer, in the fill mode that the driver uses.
 *
 * It stops at the limit, in the middle of a packet, and drops trace until it is
 * started again. The unit is not told, so the next buffer starts without a
 * sync point.
 */
#include "sinks.h"

enum { TRBLIMITR, TRBPTR, TRBBASER, TRBSR, TRBMAR, TRBTRG = 6, TRBIDR, NR_REGS };

#define LIMITR_ENABLE	BIT(0)
#define SR_WRAP		BIT(20)
#define SR_IRQ		BIT(22)
#define IDR_ALIGN_64	6
#define IDR_FLAG_UPDATE	BIT(5)

struct trbe {
	struct etm *etm;
	qemu_irq irq;
	u64 regs[NR_REGS];
};

static void stop(struct trbe *trbe, u64 why)
{
	trbe->regs[TRBSR] |= why | BUFFER_STOPPED | SR_IRQ;
	trace_set_irq(trbe->irq, true);
}

static void output(void *sink, struct etm *etm, const u8 *data, size_t size)
{
	struct trbe *trbe = sink;
	u64 *regs = trbe->regs, limit = regs[TRBLIMITR] & ~0xfffULL;

	if (!(regs[TRBLIMITR] & LIMITR_ENABLE) || (regs[TRBSR] & BUFFER_STOPPED))
		return;
	size = MIN(size, limit - regs[TRBPTR]);
	if (!trace_cpu_store(etm->tc, regs[TRBPTR], data, size)) {
		stop(trbe, BUFFER_FAULT);
		return;
	}
	regs[TRBPTR] += size;
	if (regs[TRBPTR] == limit) {
		regs[TRBPTR] = regs[TRBBASER];
		stop(trbe, SR_WRAP | BUFFER_FILLED);
	}
}

static u64 read_reg(void *object, unsigned int number)
{
	return ((struct trbe *)object)->regs[number];
}

static void write_reg(void *object, unsigned int number, u64 value)
{
	struct trbe *trbe = object;

	/* The driver's TSB CSYNC, which QEMU ignores, would have done this. */
	etm_flush(trbe->etm);
	if (number != TRBIDR)
		trbe->regs[number] = value;
	trace_set_irq(trbe->irq, trbe->regs[TRBSR] & SR_IRQ);
}

void trbe_new(struct etm *etm, qemu_irq irq)
{
	struct trbe *trbe = g_new0(struct trbe, 1);

	trbe->etm = etm;
	trbe->irq = irq;
	trbe->regs[TRBIDR] = IDR_ALIGN_64 | IDR_FLAG_UPDATE;
	etm->output = output;
	etm->sink = trbe;
	for (unsigned int n = 0; n < NR_REGS; n++)
		trace_cpu_add_sysreg(etm->tc, SYSREG(3, 0, 9, 11, n),
				     (struct trace_sysreg) { trbe, n, read_reg, write_reg });
}
