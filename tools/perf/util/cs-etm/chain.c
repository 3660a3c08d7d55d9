// SPDX-License-Identifier: GPL-2.0
/* Give a sample the call stack and the last branches of its thread. */
#include <linux/kernel.h>
#include <string.h>

#include "branch.h"
#include "callchain.h"
#include "cs-etm/options.h"
#include "cs-etm/stack.h"

void cs_etm_stack__add_branches(struct cs_etm_stack *stack, const struct branch_entry *entries,
				unsigned int nr)
{
	unsigned int size = stack->stacks->opts->branch_stack_size, first;

	stack->newest += stack->newest < nr ? size - nr : -nr;
	stack->nr_branches = min(stack->nr_branches + nr, size);
	first = min(nr, size - stack->newest);
	memcpy(stack->branches + stack->newest, entries, first * sizeof(*entries));
	memcpy(stack->branches, entries + first, (nr - first) * sizeof(*entries));
}

/* The depth at which the thread was when another event's sample at @ip was taken */
static size_t depth_at_sample(const struct cs_etm_stack *stack, u64 ip)
{
	ssize_t depth = cs_etm_stack__find_call(stack, ip, true);

	if (depth >= 0)
		return depth;
	for (depth = stack->callers.depth; depth && !cs_etm_stack__in_kernel(stack, ip); depth--) {
		if (!cs_etm_stack__in_kernel(stack, stack->callers.calls[depth - 1].resume))
			return depth - (depth != (ssize_t)stack->callers.depth &&
					stack->callers.calls[depth - 1].exception);
	}
	return depth;
}

void cs_etm_stack__callchain(const struct cs_etm_stack *stack, u64 kernel_start, u64 ip, bool late,
			     struct ip_callchain *chain, size_t size)
{
	size_t depth = !stack ? 0 : late ? depth_at_sample(stack, ip) : stack->callers.depth;
	u64 last = 0;

	chain->nr = 0;
	for (;;) {
		u64 context = ip < kernel_start ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL;

		if (chain->nr + (context != last) >= size)
			break;
		if (context != last)
			chain->ips[chain->nr++] = context;
		chain->ips[chain->nr++] = ip;
		last = context;
		if (!depth)
			break;
		depth--;
		ip = stack->callers.calls[depth].resume - 4 * stack->callers.calls[depth].at_end;
	}
}

/* How many of the newest branches came after another event's sample at @ip */
static unsigned int branches_after_sample(const struct cs_etm_stack *stack, u64 ip)
{
	unsigned int size = stack->stacks->opts->branch_stack_size;

	if (depth_at_sample(stack, ip) == stack->callers.depth)
		return 0;
	for (unsigned int i = 0; i < stack->nr_branches; i++) {
		const struct branch_entry *entry = &stack->branches[(stack->newest + i) % size];

		if (!cs_etm_stack__in_kernel(stack, ip) &&
		    !cs_etm_stack__in_kernel(stack, entry->to))
			return i;
		if (entry->flags.type == PERF_BR_IRQ && cs_etm_stack__in_kernel(stack, ip) ==
		    cs_etm_stack__in_kernel(stack, entry->from))
			return i + 1;
	}
	return stack->nr_branches;
}

void cs_etm_stack__branches(const struct cs_etm_stack *stack, u64 ip, bool late,
			    struct branch_stack *out)
{
	unsigned int size, skip, first, nr;

	out->nr = 0;
	if (!stack)
		return;

	size = stack->stacks->opts->branch_stack_size;
	skip = late ? branches_after_sample(stack, ip) : 0;
	first = (stack->newest + skip) % size;
	out->nr = stack->nr_branches - skip;
	nr = min_t(unsigned int, out->nr, size - first);
	memcpy(out->entries, stack->branches + first, nr * sizeof(*out->entries));
	memcpy(out->entries + nr, stack->branches, (out->nr - nr) * sizeof(*out->entries));
}
