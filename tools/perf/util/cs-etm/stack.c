// SPDX-License-Identifier: GPL-2.0
/*
 * Push and pop as a thread calls, returns, is interrupted, jumps out of calls and switches
 * coroutines.
 */
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "cs-etm/options.h"
#include "cs-etm/stack.h"
#include "event.h"
#include "thread-stack.h"
#include "util.h"

/* Of one entry of an exception vector table */
#define VECTOR_SIZE	128

static const struct cs_etm_landmark *landmark(struct cs_etm_stack *stack, u64 addr)
{
	return cs_etm_landmarks__get(&stack->stacks->landmarks, &stack->who, addr);
}

static bool starts_function(struct cs_etm_stack *stack, u64 addr)
{
	const struct cs_etm_landmark *at = landmark(stack, addr);

	return at->size && at->start == addr;
}

/* The newest call, or one that resumes nowhere */
static const struct cs_etm_call *top(const struct cs_etm_stack *stack)
{
	static const struct cs_etm_call none;

	return stack->callers.depth ? &stack->callers.calls[stack->callers.depth - 1] : &none;
}

static int mirror(struct cs_etm_stack *stack, u32 flags, u64 from, u64 to)
{
	if (!stack->stacks->opts->itrace.thread_stack)
		return 0;
	return thread_stack__event(stack->who.thread, stack->cpu, flags, from, to, /*insn_len=*/0,
				   /*trace_nr=*/1, /*callstack=*/true, /*br_stack_sz=*/0,
				   /*mispred_all=*/false);
}

/* The functions from @level on end, and so do the calls that they made. */
static void unwind(struct cs_etm_stack *stack, size_t depth, size_t level,
		   enum cs_etm_unwinding how)
{
	struct cs_etm_callers *callers = &stack->callers;

	while (callers->depth > depth)
		mirror(stack, PERF_IP_FLAG_RETURN, 1, callers->calls[--callers->depth].resume);
	while (stack->nr_setjmps && stack->setjmps[stack->nr_setjmps - 1].level >= level)
		stack->nr_setjmps--;
	callers->kept = min(callers->kept, level);
	callers->how = max(callers->how, how);
}

static void pop_to(struct cs_etm_stack *stack, size_t depth)
{
	unwind(stack, depth, depth + 1, CS_ETM_RETURNED);
}

static int pop(struct cs_etm_stack *stack)
{
	pop_to(stack, stack->callers.depth - 1);
	return 0;
}

static void lose_from(struct cs_etm_stack *stack, size_t depth)
{
	unwind(stack, depth, depth, CS_ETM_LOST);
}

static int push(struct cs_etm_stack *stack, struct cs_etm_call call);

static void lose_outer(struct cs_etm_stack *stack, size_t nr)
{
	size_t depth = stack->callers.depth;

	lose_from(stack, 0);
	for (; nr < depth; nr++)
		push(stack, stack->callers.calls[nr]);
}

static int push(struct cs_etm_stack *stack, struct cs_etm_call call)
{
	struct cs_etm_callers *callers = &stack->callers;

	if (callers->depth == CS_ETM_MAX_DEPTH)
		lose_outer(stack, CS_ETM_MAX_DEPTH / 2);
	if (realloc_array_as_needed(callers->calls, stack->calls_size, callers->depth, NULL))
		return -ENOMEM;

	callers->calls[callers->depth++] = call;
	/* Any target will do that does not make it look like a call to the next instruction. */
	return mirror(stack, PERF_IP_FLAG_CALL, call.resume, call.resume ^ 1);
}

void cs_etm_stack__forget(struct cs_etm_stack *stack)
{
	lose_from(stack, 0);
	stack->pending.info.taken = false;
	stack->nr_branches = 0;
}

/* The depth of the outermost of the newest calls that the kernel made */
static size_t user_depth(const struct cs_etm_stack *stack)
{
	size_t depth = stack->callers.depth;

	while (depth && cs_etm_stack__in_kernel(stack, stack->callers.calls[depth - 1].resume))
		depth--;
	return depth;
}

void cs_etm_stack__set_task(struct cs_etm_stack *stack, const struct code_task *task)
{
	u64 program = code_spaces__program(&stack->stacks->code->spaces, task->user);

	stack->who.task = *task;
	if (program == stack->program)
		return;
	if (stack->program && task->pid > 0)
		cs_etm_parking__drop(&stack->stacks->parking, task->pid);
	stack->program = program;
	/* The kernel's calls of an exec live on. */
	lose_outer(stack, user_depth(stack));
}

ssize_t cs_etm_stack__find_call(const struct cs_etm_stack *stack, u64 addr, bool exception)
{
	ssize_t i = stack->callers.depth;

	while (--i >= 0) {
		const struct cs_etm_call *call = &stack->callers.calls[i];

		/* The kernel restarts a system call by going back over it. */
		if (!!call->exception == exception &&
		    (call->resume == addr || (exception && call->resume == addr + 4)))
			break;
	}
	return i;
}

static bool pop_call(struct cs_etm_stack *stack, u64 addr, bool exception)
{
	ssize_t depth = cs_etm_stack__find_call(stack, addr, exception);

	if (depth >= 0)
		pop_to(stack, depth);
	return depth >= 0;
}

static int call(struct cs_etm_stack *stack, u64 resume, u64 target)
{
	size_t level = stack->callers.depth, i = stack->nr_setjmps;

	if (!cs_etm_stack__in_kernel(stack, target) && landmark(stack, target)->setjmp) {
		while (i && stack->setjmps[i - 1].level == level &&
		       stack->setjmps[i - 1].resume != resume)
			i--;
		if (realloc_array_as_needed(stack->setjmps, stack->setjmps_size, stack->nr_setjmps,
					    NULL))
			return -ENOMEM;
		if (!i || stack->setjmps[i - 1].level != level)
			stack->setjmps[stack->nr_setjmps++] = (struct cs_etm_setjmp) { resume,
										       level };
	}
	return push(stack, (struct cs_etm_call) { .resume = resume });
}

/*
 * Is @to the landing pad of a call? It may be a return address too, of a call that never
 * returns.
 */
static bool land_at(struct cs_etm_stack *stack, const struct cs_etm_landmark *to)
{
	for (size_t i = stack->callers.depth; i--;) {
		u64 site = cs_etm_call__site(&stack->callers.calls[i]);

		if (site - to->start < to->size &&
		    cs_etm_landmarks__lands(&stack->stacks->landmarks, &stack->who, site,
					    to->addr)) {
			pop_to(stack, i);
			return true;
		}
	}
	return false;
}

/*
 * Going into the middle of a function that has made a call, and not by its return address,
 * is longjmp() or the like. If the function is recursive, the level is the newest that
 * called setjmp() there, or else just the newest.
 */
static bool unwind_into(struct cs_etm_stack *stack, const struct cs_etm_landmark *to)
{
	for (size_t i = stack->nr_setjmps; i--;) {
		if (stack->setjmps[i].resume == to->addr) {
			pop_to(stack, stack->setjmps[i].level);
			return true;
		}
	}
	for (size_t i = stack->callers.depth; i--;) {
		if (cs_etm_call__site(&stack->callers.calls[i]) - to->start < to->size) {
			pop_to(stack, i);
			return true;
		}
	}
	return false;
}

/* Park the calls, with @nr_more on top, and go on with the first @depth of @calls. */
static int switch_to(struct cs_etm_stack *stack, const struct cs_etm_call *calls, size_t depth,
		     size_t nr_more)
{
	struct cs_etm_callers *callers = &stack->callers;
	int err = 0;

	callers->parked = NULL;
	callers->nr_parked = callers->depth;
	callers->resumed = calls ? calls[depth] : (struct cs_etm_call) {};
	if (callers->depth) {
		callers->parked = cs_etm_parking__add(&stack->stacks->parking, stack->who.task.pid,
						      callers->calls, callers->depth,
						      nr_more ? calls + depth + 1 : NULL, nr_more);
		err = callers->parked ? 0 : -ENOMEM;
	}
	unwind(stack, 0, 0, CS_ETM_SWITCHED);
	for (size_t i = 0; !err && i < depth; i++)
		err = push(stack, calls[i]);
	return err;
}

/*
 * Coroutines that yield through the same calls look alike until one returns further, which
 * makes the switch show @late. The calls that have returned by then were those of the stack
 * that is found, so the other one gets them back. Returns 1 if a stack was found.
 */
static int resume_parked(struct cs_etm_stack *stack, u64 target, bool deep, bool late)
{
	struct cs_etm_parked found;
	ssize_t at = cs_etm_parking__take(&stack->stacks->parking, stack->who.task.pid, target,
					  deep, &found);
	int err;

	if (at < 0)
		return 0;
	stack->callers.rooted = true;
	err = switch_to(stack, found.calls, at, late ? found.depth - at - 1 : 0);
	free(found.calls);
	return err ?: 1;
}

/*
 * A program leaves a function by a jump that loads the stack pointer, or by an unexpected
 * return.
 */
static int leave_stack(struct cs_etm_stack *stack, const struct cs_etm_landmark *from,
		       const struct cs_etm_landmark *to)
{
	ssize_t interrupted = cs_etm_stack__find_call(stack, to->addr, true);
	int ret = resume_parked(stack, to->addr, false, false);

	if (ret || pop_call(stack, to->addr, false))
		return min(ret, 0);
	/* Go's signal handler makes the thread call a function, which goes back by itself. */
	if (interrupted >= 0 && stack->callers.calls[interrupted].resume == to->addr) {
		pop_to(stack, interrupted);
		return 0;
	}
	if (stack->callers.depth || from->moves_stack)
		ret = resume_parked(stack, to->addr, true, !from->moves_stack);
	if (ret || (to->start != to->addr && unwind_into(stack, to)))
		return min(ret, 0);

	stack->callers.rooted = to->size ? to->start == to->addr : from->moves_stack;
	if (stack->callers.depth || stack->callers.rooted || from->moves_stack)
		return switch_to(stack, NULL, 0, 0);
	unwind(stack, 0, 0, CS_ETM_REVEALED);
	return 0;
}

/*
 * Does this return end the newest call, though it goes elsewhere? A new thread starts so,
 * from the call that switched to it. An exception vector calls on to keep the predictor in step.
 */
static bool returns_elsewhere(struct cs_etm_stack *stack, u64 from, u64 target)
{
	return stack->callers.depth && !top(stack)->exception &&
	       (from / VECTOR_SIZE == top(stack)->resume / VECTOR_SIZE ||
		(stack->callers.depth == 1 && starts_function(stack, target)));
}

/* An indirect branch that is no call */
static int jump(struct cs_etm_stack *stack, const struct cs_etm_range *range, u64 target)
{
	bool kernel = cs_etm_stack__in_kernel(stack, range->start);
	bool returns = range->info.branch == CS_ETM_BR_RETURN;
	bool expected = returns && top(stack)->resume == target && !top(stack)->exception;
	struct cs_etm_landmark from, to;

	if (expected && (kernel || range->info.insn_set != CS_ETM_A64))
		return pop(stack);
	from = *landmark(stack, cs_etm_range__last(range));
	if (expected && !from.moves_stack && !from.adds_to_stack)
		return pop(stack);
	if (!returns && target - from.start < from.size)
		return 0;
	to = *landmark(stack, target);
	if ((from.moves_stack || from.adds_to_stack) && land_at(stack, &to))
		return 0;
	if (expected && !from.moves_stack)
		return pop(stack);

	/* A signal handler returns to code that asks the kernel to go on. */
	if (!kernel && range->info.insn_set == CS_ETM_A64 &&
	    (from.moves_stack || (returns && !top(stack)->exception)))
		return leave_stack(stack, &from, &to);
	if (returns && pop_call(stack, target, false))
		return 0;
	if (returns && kernel && returns_elsewhere(stack, from.addr, target))
		return pop(stack);
	if (returns && !stack->callers.depth && !(to.size && to.start == target))
		unwind(stack, 0, 0, CS_ETM_REVEALED);
	else if (to.start != target && target - from.start >= from.size)
		unwind_into(stack, &to);
	return 0;
}

/*
 * If no call fits, the start of a function is a signal handler, which runs on
 * top of what it interrupted. To get anywhere else, the program ran untraced.
 */
static void return_from_exception(struct cs_etm_stack *stack, u64 target)
{
	bool kernel = cs_etm_stack__in_kernel(stack, target);
	struct cs_etm_landmark to;

	if (pop_call(stack, target, true))
		return;

	if (!kernel)
		pop_to(stack, user_depth(stack));
	to = *landmark(stack, target);
	/* The kernel steps over an instruction that it has emulated. */
	if (top(stack)->exception && top(stack)->resume + 4 == target)
		pop(stack);
	else if (top(stack)->exception && kernel && to.start != target)
		unwind_into(stack, &to);
	else if (!kernel && (!starts_function(stack, target) || !stack->callers.depth))
		lose_from(stack, 0);
}

int cs_etm_stack__branch(struct cs_etm_stack *stack, const struct cs_etm_range *from, u64 target)
{
	enum cs_etm_branch branch = from->info.branch;

	/* A call of the next instruction only reads the PC. */
	if (branch == CS_ETM_BR_CALL || branch == CS_ETM_BR_IND_CALL)
		return target == cs_etm_range__end(from) ? 0 :
		       call(stack, cs_etm_range__end(from), target);
	if (branch == CS_ETM_BR_ERET) {
		return_from_exception(stack, target);
		return 0;
	}
	return branch >= CS_ETM_BR_IND_JUMP ? jump(stack, from, target) : 0;
}

int cs_etm_stack__exception(struct cs_etm_stack *stack, const struct cs_etm_elem *elem, u64 resume)
{
	bool called = elem->code == CS_ETM_EXC_CALL || elem->code == CS_ETM_EXC_SYSCALL;
	struct cs_etm_call new = {
		.resume = resume,
		.exception = elem->exception.name,
		.interrupted = !called,
		.at_end = called && stack->stacks->opts->itrace.callchain &&
			  starts_function(stack, resume),
	};

	return resume ? push(stack, new) : 0;
}

void cs_etm_stack__gap(struct cs_etm_stack *stack, enum cs_etm_gap gap,
		       const struct cs_etm_range *pending, u64 expected)
{
	/* Any coroutine may run while trace is lost. */
	if (gap == CS_ETM_GAP_TRACE && stack->who.task.pid > 0)
		cs_etm_parking__drop(&stack->stacks->parking, stack->who.task.pid);
	if (gap == CS_ETM_GAP_TRACE)
		cs_etm_stack__forget(stack);
	else if (pending)
		stack->pending = *pending;
	stack->gap = max(stack->gap, gap);
	stack->expected = expected;
}

/* After code that could not be followed, the stack holds only if that code has returned. */
static void resume_after_loss(struct cs_etm_stack *stack, u64 addr)
{
	/* What is lost in the kernel leaves the calls of the program alone. */
	if (top(stack)->resume == addr)
		pop(stack);
	else if (!pop_call(stack, addr, true))
		lose_from(stack,
			  cs_etm_stack__in_kernel(stack, stack->expected) ? user_depth(stack) : 0);
}

/* Could the indirect branch that ends @from have led to @addr? */
static bool may_lead_to(struct cs_etm_stack *stack, const struct cs_etm_range *from, u64 addr)
{
	if (from->info.branch == CS_ETM_BR_RETURN)
		return cs_etm_stack__find_call(stack, addr, false) >= 0;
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

	if (top(stack)->exception && !pending->info.taken && !stack->expected) {
		return_from_exception(stack, addr);
	} else if (top(stack)->resume == addr) {
		pop(stack);	/* a call out of the traced range is over */
	} else {
		/* At a thread switch, the kernel stops and starts tracing in different places. */
		lose_from(stack, user_depth(stack));
		if (!cs_etm_stack__in_kernel(stack, addr) || !top(stack)->exception)
			lose_from(stack, 0);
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
	if (stack->tid == -1 && !cs_etm_stack__in_kernel(stack, addr)) {
		cs_etm_stack__forget(stack);
		return 0;
	}
	if (gap != CS_ETM_GAP_CODE)
		return resume_after_pause(stack, &pending, addr);

	if (pending.info.taken)
		err = cs_etm_stack__branch(stack, &pending, addr);
	resume_after_loss(stack, addr);
	return err;
}
