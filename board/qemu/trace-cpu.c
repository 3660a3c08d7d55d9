// SPDX-License-Identifier: GPL-2.0
/*
 * Find which instructions retire, and pass them on with the exceptions.
 *
 * Translated code says when an instruction starts. It has retired once the next
 * one starts. An instruction that faults has not, nor has one that QEMU starts
 * again because it met an I/O access.
 */
#include "trace-cpu.h"
#include "exec/helper-proto.h"
#include "hw/irq.h"
#include "qemu/main-loop.h"
#include "target/arm/internals.h"

#include "etm.h"
#include "spe.h"
#include "truth.h"

static const struct {
	u32 mask, value, kind;
} kinds[] = {
	{ 0xff000000, 0x54000000, INSN_DIRECT | INSN_CONDITIONAL },	/* B.cond */
	{ 0x7c000000, 0x34000000, INSN_DIRECT | INSN_CONDITIONAL },	/* CBZ, TBZ and so on */
	{ 0xfc000000, 0x14000000, INSN_DIRECT },			/* B */
	{ 0xfc000000, 0x94000000, INSN_DIRECT | INSN_LINK },		/* BL */
	{ 0xfeff0000, 0xd63f0000, INSN_INDIRECT | INSN_LINK },		/* BLR */
	{ 0xffff0000, 0xd69f0000, INSN_INDIRECT | INSN_ERET },
	{ 0xfe9f0000, 0xd61f0000, INSN_INDIRECT },			/* BR, RET */
	{ 0xfffff0ff, 0xd50330df, INSN_ISB },
	{ 0xffffffdf, 0xd503205f, INSN_WAIT },				/* WFE, WFI */
};

static u32 classify(u32 word)
{
	if ((word & 0x1c000000) != 0x14000000)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if ((word & kinds[i].mask) == kinds[i].value)
			return kinds[i].kind;
	}
	return 0;
}

/* With -icount, QEMU lets only an I/O instruction read the time or raise an interrupt. */
static u32 allow_io(u32 allowed)
{
	u32 before = current_cpu ? current_cpu->can_do_io : 0;

	if (current_cpu)
		current_cpu->can_do_io = allowed;
	return before;
}

u64 trace_now(void)
{
	u32 before = allow_io(true);
	u64 now = qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL);

	allow_io(before);
	return now;
}

void trace_set_irq(qemu_irq irq, bool level)
{
	bool locked = qemu_mutex_iothread_locked();
	u32 before = allow_io(true);

	if (!locked)
		qemu_mutex_lock_iothread();
	qemu_set_irq(irq, level);
	if (!locked)
		qemu_mutex_unlock_iothread();
	allow_io(before);
}

/* Only the machine whose kernel is at EL2 has hardware that takes virtual addresses. */
bool trace_cpu_translate(struct trace_cpu *tc, u64 addr, u64 *phys)
{
	GetPhysAddrResult result = {};
	ARMMMUFaultInfo fault = {};

	if (get_phys_addr(&tc->cpu->env, addr, MMU_DATA_LOAD, ARMMMUIdx_E20_2, &result, &fault))
		return false;
	*phys = result.f.phys_addr;
	return true;
}

bool trace_cpu_store(struct trace_cpu *tc, u64 addr, const u8 *data, size_t size)
{
	while (size) {
		size_t part = MIN(size, 4096 - addr % 4096);
		u64 phys;

		if (!trace_cpu_translate(tc, addr, &phys))
			return false;
		cpu_physical_memory_write(phys, data, part);
		addr += part;
		data += part;
		size -= part;
	}
	return true;
}

static void read_context(struct trace_cpu *tc)
{
	CPUARMState *env = &tc->cpu->env;

	tc->insn.el = arm_current_el(env);
	tc->insn.contextidr[1] = env->cp15.contextidr_el[1];
	tc->insn.contextidr[2] = env->cp15.contextidr_el[2];
}

static void retire(struct trace_cpu *tc, u64 next)
{
	if (!tc->started)
		return;
	tc->started = false;
	tc->insn.next = next;
	if (tc->truth)
		truth_retire(tc->truth, &tc->insn);
	if (tc->spe)
		spe_retire(tc->spe, &tc->insn);
	etm_retire(tc->etm, &tc->insn);
}

void HELPER(trace_step)(CPUARMState *env, uint64_t pc, uint32_t word)
{
	struct trace_cpu *tc = env->trace_cpu;
	bool synchronized = !tc->started || (tc->insn.kind & INSN_ISB);

	retire(tc, pc);
	if (synchronized)
		read_context(tc);
	tc->started = true;
	tc->insn.pc = pc;
	tc->insn.word = word;
	tc->insn.kind = classify(word);
	/* Each of these ends its translated block, so the time is exact. */
	if (tc->insn.kind)
		tc->insn.time = trace_now();
}

void trace_cpu_cancel(struct trace_cpu *tc)
{
	if (tc)
		tc->started = false;
}

void trace_cpu_settle(struct trace_cpu *tc)
{
	/* A CPU that runs is in the instruction that makes the change. */
	retire(tc, CPU(tc->cpu)->running ? tc->insn.pc + 4 : tc->cpu->env.pc);
}

void trace_cpu_watch(struct trace_cpu *tc)
{
	CPUARMState *env = &tc->cpu->env;
	unsigned int els = etm_levels(tc->etm) | (tc->spe ? spe_levels(tc->spe) : 0);

	if (tc->truth && truth_listing(tc->truth, etm_in_use(tc->etm) || els))
		els = ~0;
	if (els == env->traced_els)
		return;
	env->traced_els = els;
	arm_rebuild_hflags(env);
	/* The block that is chained to this one was translated for the old state. */
	cpu_exit(CPU(tc->cpu));
}

static void before_exception(ARMCPU *cpu, void *opaque)
{
	int exception = CPU(cpu)->exception_index;
	struct trace_cpu *tc = opaque;
	u64 pc = cpu->env.pc;

	/* An exception return comes here too. */
	if (exception < 0 || !is_a64(&cpu->env) ||
	    !(cpu->env.traced_els >> arm_current_el(&cpu->env) & 1))
		return;

	if (pc == tc->insn.pc && exception != EXCP_IRQ && exception != EXCP_FIQ)
		tc->started = false;
	retire(tc, pc);
	read_context(tc);
	tc->insn.pc = pc;
	tc->insn.time = trace_now();
	if (tc->truth)
		truth_break(tc->truth, tc->insn.time);
	etm_exception(tc->etm, &tc->insn, exception);
}

static void after_level_change(ARMCPU *cpu, void *opaque)
{
	struct trace_cpu *tc = opaque;

	retire(tc, cpu->env.pc);
	etm_enter(tc->etm, is_a64(&cpu->env) ? arm_current_el(&cpu->env) : -1);
}

struct trace_cpu *trace_cpu_new(ARMCPU *cpu)
{
	struct trace_cpu *tc = g_new0(struct trace_cpu, 1);

	tc->cpu = cpu;
	tc->sysregs = g_hash_table_new(NULL, NULL);
	cpu->env.trace_cpu = tc;
	arm_register_pre_el_change_hook(cpu, before_exception, tc);
	arm_register_el_change_hook(cpu, after_level_change, tc);
	return tc;
}

/* The CPUs share translated code, so @info may be that of another. */
static const struct trace_sysreg *find_sysreg(CPUARMState *env, const ARMCPRegInfo *info)
{
	return g_hash_table_lookup(env->trace_cpu->sysregs, info->opaque);
}

static uint64_t read_sysreg(CPUARMState *env, const ARMCPRegInfo *info)
{
	const struct trace_sysreg *reg = find_sysreg(env, info);

	return reg->read(reg->object, reg->number);
}

static void write_sysreg(CPUARMState *env, const ARMCPRegInfo *info, uint64_t value)
{
	const struct trace_sysreg *reg = find_sysreg(env, info);

	trace_cpu_settle(env->trace_cpu);
	reg->write(reg->object, reg->number, value);
	trace_cpu_watch(env->trace_cpu);
}

void trace_cpu_add_sysreg(struct trace_cpu *tc, u32 encoding, struct trace_sysreg reg)
{
	g_autofree char *name = g_strdup_printf("TRACE_%04x", encoding);
	ARMCPRegInfo info = {
		.name = name,
		.state = ARM_CP_STATE_AA64,
		.opc0 = extract32(encoding, 14, 2),
		.opc1 = extract32(encoding, 11, 3),
		.crn = extract32(encoding, 7, 4),
		.crm = extract32(encoding, 3, 4),
		.opc2 = extract32(encoding, 0, 3),
		.access = PL2_RW,
		.type = ARM_CP_NO_RAW | ARM_CP_IO,
		.readfn = read_sysreg,
		.writefn = write_sysreg,
	};

	g_hash_table_insert(tc->sysregs, GUINT_TO_POINTER(encoding), g_memdup2(&reg, sizeof(reg)));
	define_one_arm_cp_reg_with_opaque(tc->cpu, &info, GUINT_TO_POINTER(encoding));
}
