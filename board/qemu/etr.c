// SPDX-License-Identifier: GPL-2.0
/* A funnel, and an SoC-600 TMC-ETR that writes formatter frames round a flat buffer. */
#include "sinks.h"

enum {
	FUNNEL_CTRL	= 0x000 / 4,
	TMC_RSZ		= 0x004 / 4,
	TMC_STS		= 0x00c / 4,
	TMC_RRP		= 0x014 / 4,
	TMC_RWP		= 0x018 / 4,
	TMC_CTL		= 0x020 / 4,
	TMC_RRPHI	= 0x038 / 4,
	TMC_RWPHI	= 0x03c / 4,
	TMC_DBALO	= 0x118 / 4,
	TMC_DBAHI	= 0x11c / 4,
	TMC_FFCR	= 0x304 / 4,
};

#define STS_FULL		BIT(0)
#define STS_READY		BIT(2)
#define FFCR_FLUSH		BIT(6)
#define FFCR_STOP_ON_FLUSH	BIT(12)
/* An ETR with a 128-bit bus and no scatter-gather */
#define DEVID			(1 << 6 | 4 << 8 | BIT(24))

/* The formatter waits for this many bytes. */
#define BURST			1024

struct etr {
	u64 funnel[CS_NR_REGS], regs[CS_NR_REGS];
	struct etm *units[FUNNEL_PORTS];
	u8 ids[2 * BURST], data[2 * BURST];
	size_t size;
};

static void write_frame(struct etr *etr, const u8 *frame)
{
	u64 *regs = etr->regs, base = regs[TMC_DBAHI] << 32 | regs[TMC_DBALO];
	u64 pointer = regs[TMC_RWPHI] << 32 | regs[TMC_RWP];

	cpu_physical_memory_write(pointer, frame, GEN_FRAME_SIZE);
	pointer += GEN_FRAME_SIZE;
	if (pointer >= base + 4 * regs[TMC_RSZ]) {
		pointer = base;
		regs[TMC_STS] |= STS_FULL;
	}
	regs[TMC_RWP] = (u32)pointer;
	regs[TMC_RWPHI] = pointer >> 32;
	if (regs[TMC_STS] & STS_FULL) {
		regs[TMC_RRP] = regs[TMC_RWP];
		regs[TMC_RRPHI] = regs[TMC_RWPHI];
	}
}

static void format(struct etr *etr)
{
	struct gen_bytes frames = {};

	gen_encode_frames(&frames, etr->ids, etr->data, etr->size);
	etr->size = 0;
	for (size_t pos = 0; pos < frames.size; pos += GEN_FRAME_SIZE)
		write_frame(etr, frames.data + pos);
}

static void output(void *sink, struct etm *etm, const u8 *data, size_t size)
{
	struct etr *etr = sink;

	if (!(etr->funnel[FUNNEL_CTRL] >> CPU(etm->tc->cpu)->cpu_index & 1) ||
	    (etr->regs[TMC_STS] & STS_READY))
		return;
	assert(size <= BURST);
	memset(etr->ids + etr->size, etm->regs[TRCTRACEIDR], size);
	memcpy(etr->data + etr->size, data, size);
	etr->size += size;
	if (etr->size >= BURST)
		format(etr);
}

static void flush(struct etr *etr)
{
	for (int i = 0; i < FUNNEL_PORTS && etr->units[i]; i++)
		etm_flush(etr->units[i]);
	format(etr);
}

static uint64_t read_reg(void *regs, hwaddr offset, unsigned int size)
{
	return ((u64 *)regs)[offset / 4];
}

static void write_funnel(void *regs, hwaddr offset, uint64_t value, unsigned int size)
{
	coresight_write(regs, offset / 4, value);
}

static void write_etr(void *object, hwaddr offset, uint64_t value, unsigned int size)
{
	u64 *regs = object;
	struct etr *etr = container_of(regs, struct etr, regs[0]);

	coresight_write(regs, offset / 4, value);
	if (offset / 4 == TMC_CTL) {
		etr->size = 0;
		regs[TMC_STS] = value & 1 ? regs[TMC_STS] & ~STS_READY : regs[TMC_STS] | STS_READY;
	} else if (offset / 4 == TMC_FFCR && (value & FFCR_FLUSH)) {
		flush(etr);
		regs[TMC_FFCR] &= ~FFCR_FLUSH;
		if (value & FFCR_STOP_ON_FLUSH)
			regs[TMC_STS] |= STS_READY;
	}
}

struct etr *etr_new(hwaddr funnel_base, hwaddr base)
{
	static const MemoryRegionOps funnel_ops = { .read = read_reg, .write = write_funnel };
	static const MemoryRegionOps etr_ops = { .read = read_reg, .write = write_etr };
	struct etr *etr = g_new0(struct etr, 1);

	coresight_identify(etr->funnel, 0x9eb, 0x12);
	coresight_map(funnel_base, &funnel_ops, etr->funnel);
	coresight_identify(etr->regs, 0x9e8, 0x21);
	coresight_map(base, &etr_ops, etr->regs);
	etr->regs[CS_DEVID] = DEVID;
	etr->regs[TMC_STS] = STS_READY;
	return etr;
}

void etr_connect(struct etr *etr, struct etm *etm)
{
	etr->units[CPU(etm->tc->cpu)->cpu_index] = etm;
	etm->output = output;
	etm->sink = etr;
}
