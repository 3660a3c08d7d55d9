/* SPDX-License-Identifier: GPL-2.0 */
/* What a CPU tells its trace hardware, and what that hardware may ask of it. */
#ifndef BOARD_TRACE_CPU_H
#define BOARD_TRACE_CPU_H

#include "util.h"
#include "target/arm/cpu.h"
#include "target/arm/cpregs.h"

enum {
	INSN_DIRECT		= 1 << 0,
	INSN_INDIRECT		= 1 << 1,
	INSN_CONDITIONAL	= 1 << 2,
	INSN_LINK		= 1 << 3,
	INSN_ERET		= 1 << 4,
	INSN_ISB		= 1 << 5,
	INSN_WAIT		= 1 << 6,
	INSN_BRANCH		= INSN_DIRECT | INSN_INDIRECT,
};

struct trace_insn {
	u64 pc;
	u64 next;		/* the address that it led to */
	u64 time;		/* in ns; kept only if @kind is not 0 */
	u32 word;
	u32 kind;
	u32 contextidr[3];	/* of EL1 and EL2, as of the last context synchronization */
	int el;
};

struct trace_cpu {
	ARMCPU *cpu;
	struct trace_insn insn;
	bool started;		/* @insn has started, and may yet fault */
	GHashTable *sysregs;	/* by their encodings */
	struct etm *etm;
	struct spe *spe;	/* or NULL */
	struct truth_run *truth;	/* or NULL */
};

/* A system register whose handlers get @object, and @number to tell which it is */
struct trace_sysreg {
	void *object;
	unsigned int number;
	u64 (*read)(void *object, unsigned int number);
	void (*write)(void *object, unsigned int number, u64 value);
};

struct trace_cpu *trace_cpu_new(ARMCPU *cpu);
void trace_cpu_add_sysreg(struct trace_cpu *tc, u32 encoding, struct trace_sysreg reg);

#define SYSREG(op0, op1, crn, crm, op2) \
	((op0) << 14 | (op1) << 11 | (crn) << 7 | (crm) << 3 | (op2))

/* A change to what is traced goes between these two. */
void trace_cpu_settle(struct trace_cpu *tc);
void trace_cpu_watch(struct trace_cpu *tc);

/* The time in ns. Within a translated block, it is that of the block's end. */
u64 trace_now(void);
void trace_set_irq(qemu_irq irq, bool level);

/* Write to a virtual address of the kernel. Returns false on a fault. */
bool trace_cpu_store(struct trace_cpu *tc, u64 addr, const u8 *data, size_t size);
bool trace_cpu_translate(struct trace_cpu *tc, u64 addr, u64 *phys);

static inline bool trace_insn_taken(const struct trace_insn *insn)
{
	return !(insn->kind & INSN_CONDITIONAL) || insn->next != insn->pc + 4;
}

#endif /* BOARD_TRACE_CPU_H */
