// SPDX-License-Identifier: GPL-2.0
/*
 * Turn instructions and exceptions into packets.
 *
 * Tracing starts at the first instruction that the filters let through, and
 * stops only after a P0 element: a branch, an ISB or an exception. An
 * instruction takes one cycle.
 */
#include "etm.h"

#define CONFIGR_BROADCAST	BIT(3)
#define CONFIGR_CYCLES		BIT(4)
#define CONFIGR_CID		BIT(6)
#define CONFIGR_VMID		BIT(7)
#define CONFIGR_TIMESTAMPS	BIT(11)
#define CONFIGR_RETURN_STACK	BIT(12)
#define TRFCR_CX		BIT(3)

/* The unit passes its bytes on when it has this many. */
#define FIFO_SIZE		64
/* The driver can ask for a timestamp in each cycle, which no unit could write. */
#define MIN_TIMESTAMP_CYCLES	64

static bool has(const struct etm *etm, u32 option)
{
	return etm->regs[TRCCONFIGR] & option;
}

static void drain(struct etm *etm)
{
	if (etm->enc.out.size)
		etm->output(etm->sink, etm, etm->enc.out.data, etm->enc.out.size);
	etm->enc.out.size = 0;
}

void etm_flush(struct etm *etm)
{
	gen_encode_flush(&etm->enc);
	drain(etm);
}

void etm_start(struct etm *etm)
{
	etm->synced = false;
	etm->counters_at_zero = 0;
	etm->counted_cycle = etm->cycle;
	etm->enc.cc_threshold = has(etm, CONFIGR_CYCLES) ? etm->regs[TRCCCCTLR] & 0xfff : 0;
}

static void timestamp(struct etm *etm)
{
	/* An ETE has the CPU's counter. An ETM has a 50 MHz clock that started earlier. */
	u64 ticks = etm->ete ? etm->time / gt_cntfrq_period_ns(etm->tc->cpu) :
			       etm->time / 20 + BIT_ULL(36);

	if (has(etm, CONFIGR_TIMESTAMPS))
		gen_encode_timestamp(&etm->enc, ticks);
	etm->timestamp_owed = false;
	etm->stamped_cycle = etm->cycle;
}

static void sync_point(struct etm *etm)
{
	gen_encode_async(&etm->enc);
	gen_encode_info(&etm->enc, 0);
	etm->synced = true;
	etm->sync_pos = etm->enc.total;
	etm->address_owed = true;
	etm->timestamp_owed = true;
	etm->nr_returns = 0;
}

static struct gen_context context_of(const struct etm *etm, const struct trace_insn *insn)
{
	return (struct gen_context) {
		.el = insn->el,
		.has_cid = has(etm, CONFIGR_CID),
		.has_vmid = has(etm, CONFIGR_VMID),
		.cid = has(etm, CONFIGR_CID) ? insn->contextidr[1] : 0,
		.vmid = has(etm, CONFIGR_VMID) && (etm->trfcr & TRFCR_CX) ? insn->contextidr[2] : 0,
	};
}

/* Say where the CPU is, unless a decoder knows. Returns false if @insn is not traced. */
static bool begin_block(struct etm *etm, const struct trace_insn *insn, bool viewed)
{
	struct gen_context context = context_of(etm, insn);

	if (!viewed) {
		etm_enter(etm, -1);
		return false;
	}
	if (!etm->synced)
		sync_point(etm);
	if (!etm->on) {
		gen_encode_trace_on(&etm->enc);
		etm->on = true;
		etm->address_owed = true;
		etm->timestamp_owed = true;
		etm->nr_returns = 0;
	}
	if (etm->address_owed || context.el != etm->context.el ||
	    context.cid != etm->context.cid || context.vmid != etm->context.vmid) {
		gen_encode_target(&etm->enc, (struct gen_addr) { .value = insn->pc }, &context);
		etm->context = context;
		etm->address_owed = false;
	}
	etm->in_block = true;
	return true;
}

static void end_block(struct etm *etm, u64 time, bool needs_timestamp)
{
	u64 cycles = etm->cycle - etm->counted_cycle;
	unsigned int period = etm->regs[TRCSYNCPR] & 0x1f;

	etm->in_block = false;
	etm->time = MAX(etm->time, time);
	if (etm->enc.cc_threshold && cycles >= etm->enc.cc_threshold) {
		gen_encode_cycles(&etm->enc, MIN(cycles, 1 << 20));
		etm->counted_cycle = etm->cycle;
	}
	if (needs_timestamp ||
	    (etm->timestamp_owed && etm->cycle - etm->stamped_cycle >= MIN_TIMESTAMP_CYCLES))
		timestamp(etm);
	if (period && (etm->enc.total - etm->sync_pos) >> period)
		sync_point(etm);
	if (etm->enc.out.size >= FIFO_SIZE)
		drain(etm);
}

void etm_enter(struct etm *etm, int el)
{
	if (!etm->on || (el >= 0 && (etm->levels >> el & 1)))
		return;
	etm->on = false;
	etm->in_block = false;
}

static void taken_branch(struct etm *etm, const struct trace_insn *insn)
{
	bool stack = has(etm, CONFIGR_RETURN_STACK) && !has(etm, CONFIGR_BROADCAST);

	if (stack && (insn->kind & INSN_LINK)) {
		if (etm->nr_returns == ETM_RETURN_STACK)
			memmove(etm->returns, etm->returns + 1, --etm->nr_returns * sizeof(u64));
		etm->returns[etm->nr_returns++] = insn->pc + 4;
	}

	if (insn->kind == INSN_INDIRECT && etm->nr_returns &&
	    etm->returns[etm->nr_returns - 1] == insn->next)
		etm->nr_returns--;
	else if ((insn->kind & INSN_INDIRECT) || has(etm, CONFIGR_BROADCAST))
		gen_encode_target(&etm->enc, (struct gen_addr) { .value = insn->next }, NULL);
}

void etm_retire(struct etm *etm, const struct trace_insn *insn)
{
	bool viewed;

	if (!(etm->levels >> insn->el & 1))
		return;
	etm->cycle++;
	etm_count_cycle(etm);
	if (etm->counters_at_zero && etm_event(etm, etm->regs[TRCTSCTLR]))
		etm->timestamp_owed = true;

	viewed = etm_views(etm, insn, true);
	if (!etm->in_block && !begin_block(etm, insn, viewed))
		return;
	if (!insn->kind || (insn->kind == INSN_WAIT && !etm->ete))
		return;

	gen_encode_atom(&etm->enc, trace_insn_taken(insn));
	if (insn->kind & INSN_ERET) {
		if (!etm->ete)
			gen_encode_exception_return(&etm->enc);
		etm->address_owed = true;
	} else if ((insn->kind & INSN_BRANCH) && trace_insn_taken(insn)) {
		taken_branch(etm, insn);
	}
	end_block(etm, insn->time, insn->kind & (INSN_ERET | INSN_ISB));
}

static int exception_type(int exception)
{
	switch (exception) {
	case EXCP_SWI:
	case EXCP_HVC:
	case EXCP_SMC:
		return GEN_EXCEPTION_CALL;
	case EXCP_BKPT:
		return 6;
	case EXCP_PREFETCH_ABORT:
		return 11;
	case EXCP_DATA_ABORT:
		return 12;
	case EXCP_IRQ:
		return GEN_EXCEPTION_IRQ;
	case EXCP_FIQ:
		return 15;
	default:
		return 3;	/* a trap */
	}
}

void etm_exception(struct etm *etm, const struct trace_insn *at, int exception)
{
	if (!(etm->levels >> at->el & 1))
		return;
	if (!etm->in_block && !begin_block(etm, at, etm_views(etm, at, false)))
		return;
	gen_encode_exception(&etm->enc, exception_type(exception),
			     (struct gen_addr) { .value = at->pc }, false);
	etm->address_owed = true;
	end_block(etm, at->time, true);
}
