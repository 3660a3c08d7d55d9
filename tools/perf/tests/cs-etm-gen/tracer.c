// SPDX-License-Identifier: GPL-2.0
/* Trace executed instructions. Where the architecture leaves a unit a choice, take any. */
#include <linux/kernel.h>
#include <string.h>

#include "tracer.h"

enum {
	P0		= 1 << 0,	/* gets an atom */
	DIRECT		= 1 << 1,
	INDIRECT	= 1 << 2,
	CONDITIONAL	= 1 << 3,
	LINK		= 1 << 4,
	SYSCALL		= 1 << 5,
};

static const struct {
	u32 mask, value;
	int kind;
} insn_kinds[] = {
	{ 0xfc000000, 0x14000000, P0 | DIRECT },		/* B */
	{ 0xfc000000, 0x94000000, P0 | DIRECT | LINK },		/* BL */
	{ 0xff000000, 0x54000000, P0 | DIRECT | CONDITIONAL },	/* B.cond, BC.cond */
	{ 0x7c000000, 0x34000000, P0 | DIRECT | CONDITIONAL },	/* CBZ, CBNZ, TBZ, TBNZ */
	{ 0x7e000000, 0x74000000, P0 | DIRECT | CONDITIONAL },	/* CB, CBB, CBH */
	{ 0xfeff0000, 0xd63f0000, P0 | INDIRECT | LINK },	/* BLR, BLRAA and so on */
	{ 0xfe1f0000, 0xd61f0000, P0 | INDIRECT },		/* BR, RET and so on */
	{ 0xfffff0ff, 0xd50330df, P0 },				/* ISB */
	{ 0xffe0001f, 0xd4000001, SYSCALL },			/* SVC */
};

static int classify(u32 insn)
{
	/* Branches, exception generation and system instructions are one group. */
	if ((insn & 0x1c000000) != 0x14000000)
		return 0;

	for (size_t i = 0; i < ARRAY_SIZE(insn_kinds); i++) {
		if ((insn & insn_kinds[i].mask) == insn_kinds[i].value)
			return insn_kinds[i].kind;
	}
	return 0;
}

/* Units do not always use the shortest form. */
static struct gen_addr address(u64 value)
{
	return (struct gen_addr) {
		.value = value,
		.min_form = gen_random(64) ? GEN_ADDR_MATCH : gen_random(4),
	};
}

static void commit(struct gen_tracer *t, u32 count)
{
	if (count)
		gen_encode_commit(&t->enc, count);
	t->uncommitted -= count;
}

/* Past the unit's depth, each new element commits the oldest by itself. */
static void count_element(struct gen_tracer *t)
{
	t->uncommitted = min(t->uncommitted + 1, t->config.max_spec);
}

/* Trace some way down a path that is not taken, and take it back. */
static void wrong_path(struct gen_tracer *t, u32 length, bool mispredict)
{
	for (u32 i = 0; i < length; i++) {
		gen_encode_atom(&t->enc, gen_random(4));
		if (!gen_random(8))
			gen_encode_target(&t->enc, address(t->pc + 4 * gen_random(1000)), NULL);
	}
	gen_encode_cancel(&t->enc, length, mispredict);
}

static void atom(struct gen_tracer *t, bool taken, bool may_mispredict)
{
	u32 room = t->config.max_spec - t->uncommitted;
	bool mispredict = may_mispredict && room && !gen_random(8);
	u32 length = mispredict ? gen_random(min(room, 8U)) : 0;

	if (mispredict && gen_random(2))
		gen_encode_flush(&t->enc);
	gen_encode_atom(&t->enc, taken != mispredict);
	count_element(t);
	if (mispredict && gen_random(2))
		gen_encode_flush(&t->enc);
	if (mispredict)
		wrong_path(t, length, true);
}

static void release_not_taken(struct gen_tracer *t)
{
	for (; t->not_taken; t->not_taken--)
		atom(t, false, true);
}

static void timestamp(struct gen_tracer *t)
{
	if (t->config.ts_period)
		gen_encode_timestamp(&t->enc, t->now);
}

static void count_cycles(struct gen_tracer *t)
{
	if (t->enc.cc_threshold && t->cycles >= t->enc.cc_threshold) {
		gen_encode_cycles(&t->enc, t->cycles);
		t->cycles = 0;
	}
}

static void sync_point(struct gen_tracer *t)
{
	commit(t, t->uncommitted);
	gen_encode_async(&t->enc);
	gen_encode_info(&t->enc, 0);
	t->sync_pos = t->enc.total;
	t->synced = true;
	t->address_owed = true;
	t->depth = 0;
}

static void target(struct gen_tracer *t, u64 addr)
{
	gen_encode_target(&t->enc, address(addr), t->address_owed ? &t->context : NULL);
	t->address_owed = false;
}

static void trace_on(struct gen_tracer *t, u64 pc)
{
	if (!t->synced)
		sync_point(t);
	gen_encode_trace_on(&t->enc);
	t->on = true;
	t->address_owed = true;
	t->popped = false;
	t->depth = 0;
	t->block_len = 0;
	target(t, pc);
	timestamp(t);
}

static void exception(struct gen_tracer *t, int type, u64 return_addr)
{
	release_not_taken(t);
	gen_encode_exception(&t->enc, type, address(return_addr), false);
	count_element(t);
	commit(t, t->uncommitted);
	count_cycles(t);
	timestamp(t);
	t->on = false;
}

void gen_tracer__interrupt(struct gen_tracer *t)
{
	if (t->on)
		exception(t, GEN_EXCEPTION_IRQ, t->pc);
}

void gen_tracer__restart(struct gen_tracer *t)
{
	t->synced = false;
	t->on = false;
	t->cycles = 0;
	t->not_taken = 0;
	t->uncommitted = 0;
}

static void push(struct gen_tracer *t, u64 addr)
{
	/* A decoder that starts at the last sync point does not know this address. */
	if (!t->config.return_stack || t->address_owed)
		return;
	if (t->depth == GEN_RETURN_STACK_DEPTH)
		memmove(t->stack, t->stack + 1, --t->depth * sizeof(t->stack[0]));
	t->stack[t->depth++] = addr;
}

static void taken_branch(struct gen_tracer *t, u64 pc, int kind, u64 next)
{
	/* OpenCSD needs the start of the block spelled out before a Q or a Source Address. */
	bool located = !t->popped && !t->address_owed;

	t->popped = false;
	if (t->config.q && located && !t->not_taken && !(kind & LINK) && !gen_random(8)) {
		gen_encode_q(&t->enc, t->block_len, address(next));
		count_element(t);
		t->depth = 0;
		return;
	}

	if (t->not_taken >= 2 && located) {
		gen_encode_source(&t->enc, address(pc));
		count_element(t);
		t->not_taken = 0;
	} else {
		release_not_taken(t);
		atom(t, true, kind & CONDITIONAL);
	}

	if (kind & LINK)
		push(t, pc + 4);
	else if (kind & INDIRECT && t->depth && t->stack[t->depth - 1] == next)
		t->popped = true;

	if (t->popped)
		t->depth--;
	else if (kind & INDIRECT || t->config.broadcast)
		target(t, next);
}

/* What a unit may put between two P0 elements. */
static void between_blocks(struct gen_tracer *t)
{
	u32 room = t->config.max_spec - t->uncommitted;

	if (room && !gen_random(16))
		wrong_path(t, 1 + gen_random(min(room, 8U)), false);
	if (t->uncommitted && !gen_random(8))
		commit(t, 1 + gen_random(t->uncommitted));
	count_cycles(t);

	if (t->enc.total - t->sync_pos >= t->config.sync_period && !t->popped) {
		sync_point(t);
		/* Real units often go on with atoms until they have an address to give. */
		if (gen_random(3))
			target(t, t->pc);
		timestamp(t);
	} else if (t->now - t->enc.timestamp >= t->config.ts_period) {
		timestamp(t);
	}
}

void gen_tracer__execute(struct gen_tracer *t, u64 pc, u32 insn, u64 next)
{
	int kind = classify(insn);

	if (!t->on)
		trace_on(t, pc);
	t->pc = next;
	t->block_len++;
	t->cycles += t->config.cpi;

	if (kind & SYSCALL) {
		exception(t, GEN_EXCEPTION_CALL, pc + 4);
		return;
	}
	if (!(kind & (DIRECT | INDIRECT)) && next != pc + 4)
		gen_die("the instruction at %#llx is no branch, but the next is at %#llx",
			(unsigned long long)pc, (unsigned long long)next);
	if (!kind)
		return;

	if (kind == P0) {
		release_not_taken(t);
		atom(t, true, false);
		t->popped = false;
	} else if (!(kind & CONDITIONAL) || next != pc + 4) {
		taken_branch(t, pc, kind, next);
	} else if (t->config.source && !t->popped) {
		t->not_taken++;
	} else {
		atom(t, false, true);
		t->popped = false;
	}
	t->block_len = 0;
	if (!t->not_taken)
		between_blocks(t);
}
