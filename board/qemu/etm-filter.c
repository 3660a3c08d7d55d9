// SPDX-License-Identifier: GPL-2.0
/* Decide what a unit traces: exception levels, address comparators and counters. */
#include "etm.h"

#define VICTLR_STARTED		BIT(9)
#define CNTCTLR_SELF_RELOAD	BIT(16)
#define RSCTLR_INVERT		BIT(20)
#define RSCTLR_INVERT_PAIR	BIT(21)
#define RSCTLR_GROUP_COUNTERS	2
#define EVENT_IS_PAIR		BIT(7)
#define TRFCR_USER		BIT(0)
#define TRFCR_KERNEL		BIT(1)

unsigned int etm_allowed_levels(const struct etm *etm)
{
	unsigned int levels = ~extract32(etm->regs[TRCVICTLR], 20, 3) & 7;

	if (etm->ete)
		levels &= (etm->trfcr & TRFCR_USER ? BIT(0) : 0) |
			  (etm->trfcr & TRFCR_KERNEL ? BIT(2) : 0);
	return etm->regs[TRCPRGCTLR] & 1 ? levels : 0;
}

/* Selectors 0 and 1 are false and true. Of the resources, only counters can be selected. */
static bool selected(const struct etm *etm, unsigned int selector)
{
	u32 control = etm->regs[TRCRSCTLR0 + selector];
	bool active = extract32(control, 16, 4) == RSCTLR_GROUP_COUNTERS &&
		      (control & etm->counters_at_zero);

	return selector < 2 ? selector : active != !!(control & RSCTLR_INVERT);
}

bool etm_event(const struct etm *etm, u8 event)
{
	unsigned int first = event % 16 * 2;

	if (!(event & EVENT_IS_PAIR))
		return selected(etm, event % 32);
	return (selected(etm, first) && selected(etm, first + 1)) !=
	       !!(etm->regs[TRCRSCTLR0 + first] & RSCTLR_INVERT_PAIR);
}

/* A counter sees the others as they were in the cycle before. */
void etm_count_cycle(struct etm *etm)
{
	u32 at_zero = 0;

	for (int i = 0; i < ETM_NR_COUNTERS; i++) {
		u32 control = etm->regs[TRCCNTCTLR0 + i];
		u64 *value = &etm->regs[TRCCNTVR0 + i];
		bool counts, expires;

		if (!control)
			continue;
		counts = etm_event(etm, control);
		expires = counts && !*value && (control & CNTCTLR_SELF_RELOAD);
		if (expires || etm_event(etm, control >> 8))
			*value = etm->regs[TRCCNTRLDVR0 + i] & 0xffff;
		else if (counts && *value)
			--*value;
		at_zero |= (control & CNTCTLR_SELF_RELOAD ? expires : !*value) << i;
	}
	etm->counters_at_zero = at_zero;
}

/* Is @insn from the address of comparator @low to that of @high, both included? */
static bool within(const struct etm *etm, const struct trace_insn *insn, int low, int high)
{
	return !extract32(etm->regs[TRCACATR0 + 2 * low], 12 + insn->el, 1) &&
	       insn->pc >= etm->regs[TRCACVR0 + 2 * low] &&
	       insn->pc <= etm->regs[TRCACVR0 + 2 * high];
}

/* @set has a bit for each comparator, if @width is 1, or for each pair, if it is 2. */
static bool any_matches(const struct etm *etm, const struct trace_insn *insn, u32 set, int width)
{
	for (int i = 0; set && i < ETM_NR_COMPARATORS; i += width, set >>= 1) {
		if ((set & 1) && within(etm, insn, i, i + width - 1))
			return true;
	}
	return false;
}

bool etm_views(struct etm *etm, const struct trace_insn *insn, bool retires)
{
	u32 points = retires ? etm->regs[TRCVISSCTLR] : 0, ranges = etm->regs[TRCVIIECTLR];
	u64 *control = &etm->regs[TRCVICTLR];
	bool started = (*control & VICTLR_STARTED) || any_matches(etm, insn, points & 0xffff, 1);

	/* The instruction at a stop point is still traced. */
	if (points)
		*control = deposit64(*control, ctz32(VICTLR_STARTED), 1,
				     started && !any_matches(etm, insn, points >> 16, 1));
	return started && etm_event(etm, *control) &&
	       (!(ranges & 0xff) || any_matches(etm, insn, ranges & 0xff, 2)) &&
	       !any_matches(etm, insn, ranges >> 16, 2);
}
