/* SPDX-License-Identifier: GPL-2.0 */
/* A trace unit: an ETMv4.2 or an ETE that does not speculate. */
#ifndef BOARD_ETM_H
#define BOARD_ETM_H

#include "trace-cpu.h"
#include "encoder.h"

#define ETM_NR_COMPARATORS	8
#define ETM_NR_COUNTERS		2
#define ETM_RETURN_STACK	8

/* A register's number is a quarter of its offset. */
enum {
	TRCPRGCTLR	= 0x004 / 4,
	TRCSTATR	= 0x00c / 4,
	TRCCONFIGR	= 0x010 / 4,
	TRCTSCTLR	= 0x030 / 4,
	TRCSYNCPR	= 0x034 / 4,
	TRCCCCTLR	= 0x038 / 4,
	TRCTRACEIDR	= 0x040 / 4,
	TRCVICTLR	= 0x080 / 4,
	TRCVIIECTLR	= 0x084 / 4,
	TRCVISSCTLR	= 0x088 / 4,
	TRCCNTRLDVR0	= 0x140 / 4,
	TRCCNTCTLR0	= 0x150 / 4,
	TRCCNTVR0	= 0x160 / 4,
	TRCIDR0		= 0x1e0 / 4,
	TRCRSCTLR0	= 0x200 / 4,
	TRCACVR0	= 0x400 / 4,	/* these two have 64 bits, and so take two numbers each */
	TRCACATR0	= 0x480 / 4,
};

/* What all CoreSight components have at the end of their page */
enum {
	CS_CLAIMSET	= 0xfa0 / 4,
	CS_CLAIMCLR	= 0xfa4 / 4,
	CS_AUTHSTATUS	= 0xfb8 / 4,
	CS_DEVARCH	= 0xfbc / 4,
	CS_DEVID	= 0xfc8 / 4,
	CS_DEVTYPE	= 0xfcc / 4,
	CS_PIDR0	= 0xfe0 / 4,
	CS_CIDR0	= 0xff0 / 4,
	CS_NR_REGS	= 0x1000 / 4,
};

struct etm {
	struct trace_cpu *tc;
	bool ete;
	u64 regs[CS_NR_REGS];
	u64 trfcr;
	/* Takes the unit's bytes */
	void (*output)(void *sink, struct etm *etm, const u8 *data, size_t size);
	void *sink;

	unsigned int levels;	/* a bit for each exception level that may be traced */
	u32 counters_at_zero;

	struct gen_encoder enc;
	struct gen_context context;	/* as it was last traced */
	bool synced;
	u64 sync_pos;
	bool on;		/* the trace has told, or will tell, where the CPU is */
	bool in_block;		/* instructions were traced since the last P0 element */
	bool address_owed;	/* with the context, before any other P0 element */
	bool timestamp_owed;
	u64 time;		/* of the last P0 element */
	u64 cycle, counted_cycle, stamped_cycle;
	u64 returns[ETM_RETURN_STACK];
	unsigned int nr_returns;
};

/* etm-regs.c */
struct etm *etm_new(struct trace_cpu *tc, bool ete);
void etm_map(struct etm *etm, hwaddr base);
bool etm_in_use(const struct etm *etm);
void coresight_identify(u64 *regs, u32 part, u32 devtype);
void coresight_write(u64 *regs, unsigned int number, u64 value);
void coresight_map(hwaddr base, const MemoryRegionOps *ops, void *device);

/* etm-filter.c */
unsigned int etm_allowed_levels(const struct etm *etm);
bool etm_event(const struct etm *etm, u8 event);
void etm_count_cycle(struct etm *etm);
/* ViewInst. The start and stop points act only on an instruction that @retires. */
bool etm_views(struct etm *etm, const struct trace_insn *insn, bool retires);

/* etm.c */
void etm_retire(struct etm *etm, const struct trace_insn *insn);
/* @at has the preferred return address. @exception is one of QEMU's EXCP_ numbers. */
void etm_exception(struct etm *etm, const struct trace_insn *at, int exception);
/* The CPU is now at level @el, or in AArch32 state if that is -1. */
void etm_enter(struct etm *etm, int el);
void etm_start(struct etm *etm);
void etm_flush(struct etm *etm);

static inline unsigned int etm_levels(const struct etm *etm)
{
	return etm->levels;
}

#endif /* BOARD_ETM_H */
