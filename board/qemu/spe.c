// SPDX-License-Identifier: GPL-2.0
/*
 * Sample instructions, filter the samples and write their records.
 *
 * Addresses, operations and the outcome of branches are real. Misses,
 * mispredictions and latencies come from the small tables here, and are those
 * of no real core.
 */
#include "spe.h"
#include "sinks.h"

enum {
	PMSCR, PMSNEVFR, PMSICR, PMSIRR, PMSFCR, PMSEVFR, PMSLATFR, PMSIDR,
	PMBLIMITR, PMBPTR, PMBSR = PMBLIMITR + 3, PMBIDR = PMBLIMITR + 7,
	GUEST_PMSCR, NR_REGS
};

enum { SCR_USER = BIT(0), SCR_KERNEL = BIT(1), SCR_CX = BIT(3), SCR_PA = BIT(4), SCR_TS = BIT(5) };
enum { FCR_EVENTS = BIT(0), FCR_TYPE = BIT(1), FCR_LATENCY = BIT(2), FCR_NOT_EVENTS = BIT(3) };
enum { TYPE_BRANCH = BIT(16), TYPE_LOAD = BIT(17), TYPE_STORE = BIT(18) };
enum { LIMITR_ENABLE = BIT(0), LIMITR_DISCARD = BIT(2) };

enum {
	EV_RETIRED = BIT(1), EV_L1D_ACCESS = BIT(2), EV_L1D_REFILL = BIT(3),
	EV_TLB_ACCESS = BIT(4), EV_TLB_WALK = BIT(5), EV_NOT_TAKEN = BIT(6),
	EV_MISPREDICTED = BIT(7), EV_LLC_ACCESS = BIT(8), EV_LLC_MISS = BIT(9),
};

/* All filters, data sources, intervals from 256, records of up to 64 bytes, 12-bit counters */
#define IDR		(0x5f | 6 << 12 | 2 << 16)
#define RECORD_SIZE	64
#define NON_SECURE	BIT_ULL(63)

struct sample {
	u32 type, events;
	u64 data_addr;
	u16 latency, walk_latency;
	u8 source;
};

struct spe {
	struct trace_cpu *tc;
	qemu_irq irq;
	u64 regs[NR_REGS];
	unsigned int levels;
	GRand *jitter;
	u64 time;
	/* Direct-mapped, by virtual address */
	u64 l1[1024], l2[16384], tlb[512];
	bool was_taken[4096];
};

unsigned int spe_levels(const struct spe *spe)
{
	return spe->levels;
}

static void update(struct spe *spe)
{
	bool stopped = spe->regs[PMBSR] & BUFFER_STOPPED;

	spe->levels = (spe->regs[PMSCR] & SCR_USER ? BIT(0) : 0) |
		      (spe->regs[PMSCR] & SCR_KERNEL ? BIT(2) : 0);
	if (stopped || !(spe->regs[PMBLIMITR] & LIMITR_ENABLE))
		spe->levels = 0;
	trace_set_irq(spe->irq, stopped);
}

static bool misses(u64 *table, size_t size, u64 tag)
{
	bool missed = table[tag % size] != tag;

	table[tag % size] = tag;
	return missed;
}

static u32 access_type(u32 word)
{
	if ((word & 0x0a000000) != 0x08000000 || (word & 0xfec00000) == 0xf8800000 ||
	    word >> 24 == 0xd8)
		return 0;	/* no load or store, or only a prefetch */
	if ((word & 0x3b000000) == 0x18000000)
		return TYPE_LOAD;	/* of a literal */
	if ((word & 0x3f200c00) == 0x38200000)
		return TYPE_LOAD | TYPE_STORE;	/* an atomic */
	if ((word & 0x3e000000) == 0x38000000)
		return word & 0x00c00000 ? TYPE_LOAD : TYPE_STORE;
	return word & BIT(22) ? TYPE_LOAD : TYPE_STORE;
}

/* The data sources have the numbers of Neoverse cores. */
static void access_memory(struct spe *spe, const struct trace_insn *insn, struct sample *s)
{
	bool literal = (insn->word & 0x3b000000) == 0x18000000;

	s->data_addr = literal ? insn->pc + 4 * sextract64(insn->word, 5, 19) :
				 spe->tc->cpu->env.trace_data_addr;
	s->events |= EV_L1D_ACCESS | EV_TLB_ACCESS;
	if (misses(spe->tlb, ARRAY_SIZE(spe->tlb), s->data_addr >> 12)) {
		s->events |= EV_TLB_WALK;
		s->walk_latency = 30;
	}
	s->latency += s->walk_latency + 4;
	if (!misses(spe->l1, ARRAY_SIZE(spe->l1), s->data_addr >> 6))
		return;
	s->events |= EV_L1D_REFILL;
	s->latency += 10;
	s->source = 0x8;
	if (!misses(spe->l2, ARRAY_SIZE(spe->l2), s->data_addr >> 6))
		return;
	s->events |= EV_LLC_ACCESS | EV_LLC_MISS;
	s->latency += 200;
	s->source = 0xe;
}

static void predict(struct spe *spe, const struct trace_insn *insn, struct sample *s)
{
	bool *guess = &spe->was_taken[insn->pc / 4 % ARRAY_SIZE(spe->was_taken)];
	bool taken = trace_insn_taken(insn);

	s->events |= (taken ? 0 : EV_NOT_TAKEN) | (*guess == taken ? 0 : EV_MISPREDICTED);
	*guess = taken;
}

static bool passes_filters(const struct spe *spe, const struct sample *s)
{
	u64 on = spe->regs[PMSFCR];

	return !((on & FCR_EVENTS) && (spe->regs[PMSEVFR] & ~(u64)s->events)) &&
	       !((on & FCR_NOT_EVENTS) && (spe->regs[PMSNEVFR] & s->events)) &&
	       !((on & FCR_TYPE) && !(on & s->type)) &&
	       !((on & FCR_LATENCY) && s->latency < spe->regs[PMSLATFR]);
}

/* Bits 5 and 4 of a header give the size of its payload. */
static u8 *packet(u8 *pos, u8 header, u64 payload)
{
	int size = 1 << (header >> 4 & 3);

	*pos = header;
	stn_le_p(pos + 1, size, payload);
	return pos + 1 + size;
}

static u64 code_address(u64 addr, int el)
{
	return extract64(addr, 0, 56) | (u64)el << 61 | NON_SECURE;
}

static void encode(struct spe *spe, const struct trace_insn *insn, const struct sample *s, u8 *pos)
{
	u64 options = spe->regs[PMSCR], phys;
	u8 *end = pos + RECORD_SIZE;

	pos = packet(pos, 0xb0, code_address(insn->pc, insn->el));
	if (options & SCR_CX)
		pos = packet(pos, 0x65, insn->contextidr[2]);
	if (s->type == TYPE_BRANCH)
		pos = packet(pos, 0x4a, (insn->kind & INSN_CONDITIONAL ? 1 : 0) |
					(insn->kind & INSN_INDIRECT ? 2 : 0));
	else
		pos = packet(pos, s->type ? 0x49 : 0x48, s->type == TYPE_STORE);
	pos = packet(pos, 0x52, s->events);
	pos = packet(pos, 0x99, 2);
	pos = packet(pos, 0x98, s->latency);

	if (s->type == TYPE_BRANCH) {
		if (trace_insn_taken(insn))
			packet(pos, 0xb1, code_address(insn->next, arm_current_el(&spe->tc->cpu->env)));
	} else if (s->type) {
		pos = packet(pos, 0xb2, s->data_addr);
		pos = packet(pos, 0x9a, s->walk_latency);
		if ((options & SCR_PA) && trace_cpu_translate(spe->tc, s->data_addr, &phys))
			pos = packet(pos, 0xb3, phys | NON_SECURE);
		if (s->type & TYPE_LOAD)
			packet(pos, 0x43, s->source);
	}

	/* Zeros pad the record up to its last packet. */
	spe->time = MAX(spe->time, insn->kind ? insn->time : trace_now());
	if (options & SCR_TS)
		packet(end - 9, 0x71, spe->time / gt_cntfrq_period_ns(spe->tc->cpu));
	else
		end[-1] = 0x01;
}

static void write_record(struct spe *spe, const struct trace_insn *insn, const struct sample *s)
{
	u64 *regs = spe->regs;
	u8 record[RECORD_SIZE] = {};

	encode(spe, insn, s, record);
	if (trace_cpu_store(spe->tc, regs[PMBPTR], record, RECORD_SIZE))
		regs[PMBPTR] += RECORD_SIZE;
	else
		regs[PMBSR] |= BUFFER_STOPPED | BUFFER_FAULT;
	if (regs[PMBPTR] + RECORD_SIZE > (regs[PMBLIMITR] & ~0xfffULL))
		regs[PMBSR] |= BUFFER_STOPPED | BUFFER_FILLED;
	if (regs[PMBSR] & BUFFER_STOPPED)
		update(spe);
}

void spe_retire(struct spe *spe, const struct trace_insn *insn)
{
	struct sample s = { .events = EV_RETIRED, .latency = 3 };
	u64 *count = &spe->regs[PMSICR];

	if (!(spe->levels >> insn->el & 1))
		return;
	s.type = insn->kind & INSN_BRANCH ? TYPE_BRANCH : access_type(insn->word);
	if (s.type == TYPE_BRANCH)
		predict(spe, insn, &s);
	else if (s.type)
		access_memory(spe, insn, &s);

	if (!*count)
		*count = (spe->regs[PMSIRR] & 0xffffff00) +
			 (spe->regs[PMSIRR] & 1 ? g_rand_int_range(spe->jitter, 0, 256) : 0);
	if (!--*count && passes_filters(spe, &s) && !(spe->regs[PMBLIMITR] & LIMITR_DISCARD))
		write_record(spe, insn, &s);
}

static u64 read_reg(void *object, unsigned int number)
{
	return ((struct spe *)object)->regs[number];
}

static void write_reg(void *object, unsigned int number, u64 value)
{
	struct spe *spe = object;

	if (number != PMSIDR && number != PMBIDR)
		spe->regs[number] = value;
	update(spe);
}

struct spe *spe_new(struct trace_cpu *tc, qemu_irq irq)
{
	struct spe *spe = g_new0(struct spe, 1);
	struct trace_sysreg reg = { spe, 0, read_reg, write_reg };

	spe->tc = tc;
	spe->irq = irq;
	spe->jitter = g_rand_new_with_seed(CPU(tc->cpu)->cpu_index);
	spe->regs[PMSIDR] = IDR;
	spe->regs[PMBIDR] = ctz32(RECORD_SIZE);

	/* For a kernel at EL2, PMSCR_EL1 names PMSCR_EL2, and PMSCR_EL12 is a guest's. */
	trace_cpu_add_sysreg(tc, SYSREG(3, 4, 9, 9, 0), reg);
	for (; reg.number < GUEST_PMSCR; reg.number++)
		trace_cpu_add_sysreg(tc, SYSREG(3, 0, 9, 9, 0) + reg.number, reg);
	trace_cpu_add_sysreg(tc, SYSREG(3, 5, 9, 9, 0), reg);
	return spe;
}
