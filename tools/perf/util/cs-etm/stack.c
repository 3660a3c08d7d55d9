// SPDX-License-Identifier: GPL-2.0
/* Push and pop as a thread calls, returns, is interrupted and jumps out of calls. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "branch.h"
#include "callchain.h"
#include "cs-etm/options.h"
#include "cs-etm/stack.h"
#include "event.h"
#include "intlist.h"
#include "machine.h"
#include "session.h"
#include "symbol.h"
#include "thread.h"
#include "thread-stack.h"
#include "util.h"

/* Of one entry of an exception vector table */
#define VECTOR_SIZE	128

int cs_etm_stacks__init(struct cs_etm_stacks *stacks, struct perf_session *session,
			const struct cs_etm_options *opts, const struct trace_code *code)
{
	*stacks = (struct cs_etm_stacks) {
		.session = session,
		.opts = opts,
		.code = code,
		.by_tid = intlist__new(NULL),
		.idle = intlist__new(NULL),
		.scratch = calloc(opts->branch_stack_size + 1, sizeof(*stacks->scratch)),
	};
	INIT_LIST_HEAD(&stacks->all);
	return stacks->by_tid && stacks->idle && stacks->scratch ? 0 : -ENOMEM;
}

static void free_stack(struct cs_etm_stack *stack)
{
	list_del(&stack->node);
	thread__put(stack->thread);
	free(stack->calls);
	free(stack);
}

void cs_etm_stacks__exit(struct cs_etm_stacks *stacks)
{
	while (stacks->session && !list_empty(&stacks->all))
		free_stack(list_first_entry(&stacks->all, struct cs_etm_stack, node));
	intlist__delete(stacks->by_tid);
	intlist__delete(stacks->idle);
	free(stacks->scratch);
}

void cs_etm_stacks__forget(struct cs_etm_stacks *stacks, pid_t tid)
{
	struct int_node *node = intlist__find(stacks->by_tid, tid);
	struct cs_etm_stack *stack = node ? node->priv : NULL;

	if (stack && !stack->running && !stack->remembered) {
		free_stack(stack);
		intlist__remove(stacks->by_tid, node);
	}
}

static bool in_kernel(const struct cs_etm_stack *stack, u64 addr)
{
	return addr >= stack->stacks->code->kernel_start;
}

static int mirror(struct cs_etm_stack *stack, u32 flags, u64 from, u64 to)
{
	if (!stack->stacks->opts->itrace.thread_stack)
		return 0;
	return thread_stack__event(stack->thread, stack->cpu, flags, from, to, /*insn_len=*/0,
				   /*trace_nr=*/1, /*callstack=*/true, /*br_stack_sz=*/0,
				   /*mispred_all=*/false);
}

static int mirror_push(struct cs_etm_stack *stack, u64 resume)
{
	/* Any target will do that does not make it look like a call to the next instruction. */
	return mirror(stack, PERF_IP_FLAG_CALL, resume, resume ^ 1);
}

static void pop_to(struct cs_etm_stack *stack, size_t depth)
{
	while (stack->depth > depth)
		mirror(stack, PERF_IP_FLAG_RETURN, 1, stack->calls[--stack->depth].resume);
}

static int push(struct cs_etm_stack *stack, struct cs_etm_call call)
{
	if (stack->depth == CS_ETM_MAX_DEPTH) {
		pop_to(stack, 0);
		for (size_t i = CS_ETM_MAX_DEPTH / 2; i < CS_ETM_MAX_DEPTH; i++)
			push(stack, stack->calls[i]);
	}
	if (realloc_array_as_needed(stack->calls, stack->calls_size, stack->depth, NULL))
		return -ENOMEM;

	call.mark = 0;
	stack->calls[stack->depth++] = call;
	return mirror_push(stack, call.resume);
}

static void forget(struct cs_etm_stack *stack)
{
	pop_to(stack, 0);
	stack->pending.info.taken = false;
	stack->nr_branches = 0;
}

void cs_etm_stack__check_program(struct cs_etm_stack *stack, const struct code_task *task)
{
	u64 program = code_spaces__program(&stack->stacks->code->spaces, task->user);
	size_t outer = 0, depth = stack->depth;

	if (program == stack->program)
		return;
	stack->program = program;

	/* The kernel's calls of an exec live on. */
	while (outer < depth && !in_kernel(stack, stack->calls[outer].resume))
		outer++;
	pop_to(stack, 0);
	for (; outer < depth; outer++)
		push(stack, stack->calls[outer]);
}

static struct cs_etm_stack *new_stack(struct cs_etm_stacks *stacks)
{
	size_t size = stacks->opts->branch_stack_size * sizeof(struct branch_entry);
	struct cs_etm_stack *stack = zalloc(sizeof(*stack) + size);

	if (stack) {
		stack->stacks = stacks;
		stack->branches = (void *)(stack + 1);
		list_add(&stack->node, &stacks->all);
	}
	return stack;
}

struct cs_etm_stack *cs_etm_stacks__find(struct cs_etm_stacks *stacks, pid_t tid, int cpu)
{
	struct int_node *node = tid ? intlist__find(stacks->by_tid, tid) :
				      intlist__find(stacks->idle, cpu);
	struct cs_etm_stack *stack = node ? node->priv : NULL;

	return stack && (tid || (!stack->tid && stack->cpu == cpu)) ? stack : NULL;
}

struct cs_etm_stack *cs_etm_stacks__enter(struct cs_etm_stacks *stacks,
					  const struct code_task *task, int cpu,
					  struct cs_etm_stack **own)
{
	struct int_node *node = intlist__findnew(stacks->by_tid, task->tid);
	struct cs_etm_stack **slot = node ? (struct cs_etm_stack **)&node->priv : NULL, *stack;

	if (!slot || task->tid <= 0 || (*slot && (*slot)->running))
		slot = own;
	stack = *slot = *slot ?: new_stack(stacks);
	if (!stack)
		return NULL;

	node = task->tid ? NULL : intlist__findnew(stacks->idle, cpu);
	if (node)
		node->priv = stack;
	if (stack->tid != task->tid)
		forget(stack);
	stack->tid = task->tid;
	stack->cpu = cpu;
	stack->running = true;
	if (!stacks->opts->call_stacks)
		return stack;

	cs_etm_stack__check_program(stack, task);
	thread__put(stack->thread);
	stack->thread = machine__findnew_thread(&stacks->session->machines.host, task->pid,
						task->tid);
	return stack->thread ? stack : NULL;
}

static bool is_top_exception(const struct cs_etm_stack *stack)
{
	return stack->depth && stack->calls[stack->depth - 1].exception;
}

/* The depth below the newest call that resumes at @addr, or -1 */
static ssize_t find_call(const struct cs_etm_stack *stack, u64 addr, bool exception)
{
	ssize_t i = stack->depth;

	while (--i >= 0) {
		const struct cs_etm_call *call = &stack->calls[i];

		/* The kernel restarts a system call by going back over it. */
		if (call->exception == exception &&
		    (call->resume == addr || (exception && call->resume == addr + 4)))
			break;
	}
	return i;
}

static bool pop_call(struct cs_etm_stack *stack, u64 addr, bool exception)
{
	ssize_t depth = find_call(stack, addr, exception);

	if (depth >= 0)
		pop_to(stack, depth);
	return depth >= 0;
}

/* Returns the size of the function that holds @addr, and its start; or 0 and @addr. */
static u64 find_function(const struct cs_etm_stack *stack, u64 addr, u64 *start)
{
	u8 cpumode = in_kernel(stack, addr) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	struct addr_location al;
	struct symbol *sym;
	u64 size;

	addr_location__init(&al);
	sym = thread__find_symbol(stack->thread, cpumode, addr, &al);
	*start = sym ? addr - (al.addr - sym->start) : addr;
	size = sym ? sym->end - sym->start : 0;
	addr_location__exit(&al);
	return size;
}

static bool starts_function(const struct cs_etm_stack *stack, u64 addr)
{
	u64 start;

	return find_function(stack, addr, &start) && start == addr;
}

/*
 * Going into the middle of another function, and not by its return address, is
 * longjmp() or an unwinder at work. That function is the one on top again.
 */
static void unwind_into(struct cs_etm_stack *stack, u64 from, u64 target)
{
	u64 start, size = find_function(stack, target, &start);

	if (start == target || from - start < size)
		return;

	for (size_t i = stack->depth; i--;) {
		if (cs_etm_call__site(&stack->calls[i]) - start < size) {
			pop_to(stack, i);
			return;
		}
	}
}

static void pop_kernel(struct cs_etm_stack *stack)
{
	while (stack->depth && in_kernel(stack, stack->calls[stack->depth - 1].resume))
		pop_to(stack, stack->depth - 1);
}

/*
 * If no call fits, the start of a function is a signal handler, which runs on
 * top of what it interrupted. To get anywhere else, the program ran untraced.
 */
static void return_from_exception(struct cs_etm_stack *stack, u64 target)
{
	if (pop_call(stack, target, true))
		return;

	if (!in_kernel(stack, target))
		pop_kernel(stack);
	/* The kernel steps over an instruction that it has emulated. */
	if (is_top_exception(stack) && stack->calls[stack->depth - 1].resume + 4 == target)
		pop_to(stack, stack->depth - 1);
	else if (is_top_exception(stack) && in_kernel(stack, target))
		unwind_into(stack, 0, target);
	else if (!in_kernel(stack, target) && !starts_function(stack, target))
		pop_to(stack, 0);
}

/*
 * Does this return end the newest call, though it goes elsewhere? A new thread starts so,
 * from the call that switched to it. An exception vector calls on to keep the predictor in step.
 */
static bool returns_elsewhere(const struct cs_etm_stack *stack, u64 from, u64 target)
{
	return in_kernel(stack, from) && stack->depth && !is_top_exception(stack) &&
	       (from / VECTOR_SIZE == stack->calls[stack->depth - 1].resume / VECTOR_SIZE ||
		(stack->depth == 1 && starts_function(stack, target)));
}

int cs_etm_stack__branch(struct cs_etm_stack *stack, const struct cs_etm_range *from, u64 target)
{
	enum cs_etm_branch branch = from->info.branch;

	/* A call of the next instruction only reads the PC. */
	if (branch == CS_ETM_BR_CALL || branch == CS_ETM_BR_IND_CALL)
		return target == cs_etm_range__end(from) ? 0 :
		       push(stack, (struct cs_etm_call) { .resume = cs_etm_range__end(from) });

	if (branch == CS_ETM_BR_ERET)
		return_from_exception(stack, target);
	else if (branch == CS_ETM_BR_RETURN && pop_call(stack, target, false))
		return 0;
	else if (branch == CS_ETM_BR_RETURN && returns_elsewhere(stack, cs_etm_range__last(from), target))
		pop_to(stack, stack->depth - 1);
	else if (branch == CS_ETM_BR_RETURN || branch == CS_ETM_BR_IND_JUMP)
		unwind_into(stack, cs_etm_range__last(from), target);
	return 0;
}

int cs_etm_stack__exception(struct cs_etm_stack *stack, u64 resume, bool called)
{
	struct cs_etm_call call = {
		.resume = resume,
		.exception = true,
		.interrupted = !called,
		.at_end = called && stack->stacks->opts->itrace.callchain && starts_function(stack, resume),
	};

	return resume ? push(stack, call) : 0;
}

void cs_etm_stack__gap(struct cs_etm_stack *stack, enum cs_etm_gap gap,
		       const struct cs_etm_range *pending, u64 expected)
{
	if (gap == CS_ETM_GAP_TRACE)
		forget(stack);
	else if (pending)
		stack->pending = *pending;
	stack->gap = max(stack->gap, gap);
	stack->expected = expected;
}

/* After code that could not be followed, the stack holds only if that code has returned. */
static void resume_after_loss(struct cs_etm_stack *stack, u64 addr)
{
	size_t depth = stack->depth;

	if (depth && stack->calls[depth - 1].resume == addr) {
		pop_to(stack, depth - 1);
	} else if (!pop_call(stack, addr, true)) {
		/* What is lost in the kernel leaves the calls of the program alone. */
		bool kernel = in_kernel(stack, stack->expected);

		while (depth && (!kernel || in_kernel(stack, stack->calls[depth - 1].resume)))
			depth--;
		pop_to(stack, depth);
	}
}

/* Could the indirect branch that ends @from have led to @addr? */
static bool may_lead_to(const struct cs_etm_stack *stack, const struct cs_etm_range *from, u64 addr)
{
	if (from->info.branch == CS_ETM_BR_RETURN)
		return find_call(stack, addr, false) >= 0;
	return from->info.branch == CS_ETM_BR_ERET || addr == cs_etm_range__end(from) ||
	       starts_function(stack, addr);
}

/* Tracing was off. The stack holds only if @addr follows from where it stopped. */
static int resume_after_pause(struct cs_etm_stack *stack, const struct cs_etm_range *pending,
			      u64 addr)
{
	if (pending->info.taken && may_lead_to(stack, pending, addr))
		return cs_etm_stack__branch(stack, pending, addr);
	if (addr == stack->expected)
		return 0;

	if (is_top_exception(stack) && !pending->info.taken && !stack->expected) {
		return_from_exception(stack, addr);
	} else if (stack->depth && stack->calls[stack->depth - 1].resume == addr) {
		pop_to(stack, stack->depth - 1);	/* a call out of the traced range is over */
	} else {
		/* At a thread switch, the kernel stops and starts tracing in different places. */
		pop_kernel(stack);
		if (!in_kernel(stack, addr) || !is_top_exception(stack))
			pop_to(stack, 0);
	}
	return 0;
}

int cs_etm_stack__resume(struct cs_etm_stack *stack, u64 addr)
{
	struct cs_etm_range pending = stack->pending;
	enum cs_etm_gap gap = stack->gap;
	int err = 0;

	stack->pending.info.taken = false;
	stack->gap = CS_ETM_GAP_OFF;
	stack->nr_branches = 0;
	if (!stack->stacks->opts->call_stacks)
		return 0;

	/* Another thread of the process may have stopped at the same address. */
	if (stack->tid == -1 && !in_kernel(stack, addr)) {
		forget(stack);
		return 0;
	}
	if (gap != CS_ETM_GAP_CODE)
		return resume_after_pause(stack, &pending, addr);

	if (pending.info.taken)
		err = cs_etm_stack__branch(stack, &pending, addr);
	resume_after_loss(stack, addr);
	return err;
}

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
	ssize_t depth = find_call(stack, ip, true);

	if (depth >= 0)
		return depth;
	for (depth = stack->depth; depth && !in_kernel(stack, ip); depth--) {
		if (!in_kernel(stack, stack->calls[depth - 1].resume))
			return depth - (depth != (ssize_t)stack->depth &&
					stack->calls[depth - 1].exception);
	}
	return depth;
}

void cs_etm_stack__callchain(const struct cs_etm_stack *stack, u64 kernel_start, u64 ip, bool late,
			     struct ip_callchain *chain, size_t size)
{
	size_t depth = !stack ? 0 : late ? depth_at_sample(stack, ip) : stack->depth;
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
		ip = stack->calls[depth].resume - 4 * stack->calls[depth].at_end;
	}
}

/* How many of the newest branches came after another event's sample at @ip */
static unsigned int branches_after_sample(const struct cs_etm_stack *stack, u64 ip)
{
	unsigned int size = stack->stacks->opts->branch_stack_size;

	if (depth_at_sample(stack, ip) == stack->depth)
		return 0;
	for (unsigned int i = 0; i < stack->nr_branches; i++) {
		const struct branch_entry *entry = &stack->branches[(stack->newest + i) % size];

		if (!in_kernel(stack, ip) && !in_kernel(stack, entry->to))
			return i;
		if (entry->flags.type == PERF_BR_IRQ &&
		    in_kernel(stack, ip) == in_kernel(stack, entry->from))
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
