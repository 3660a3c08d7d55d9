// SPDX-License-Identifier: GPL-2.0
/* Give each thread a stack, and keep it for as long as the thread lives. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "branch.h"
#include "cs-etm/options.h"
#include "cs-etm/stack.h"
#include "intlist.h"
#include "machine.h"
#include "session.h"
#include "thread.h"
#include "trace-code/eh-frame.h"

int cs_etm_stacks__init(struct cs_etm_stacks *stacks, struct perf_session *session,
			const struct cs_etm_options *opts, struct trace_code *code)
{
	stacks->session = session;
	stacks->opts = opts;
	stacks->code = code;
	stacks->by_tid = intlist__new(NULL);
	stacks->idle = intlist__new(NULL);
	stacks->scratch = calloc(opts->branch_stack_size + 1, sizeof(*stacks->scratch));
	stacks->landmarks.window.code = code;
	INIT_LIST_HEAD(&stacks->all);
	return stacks->by_tid && stacks->idle && stacks->scratch ? 0 : -ENOMEM;
}

static void free_stack(struct cs_etm_stack *stack)
{
	struct auxtrace_consumer *kind = stack->stacks->opts->itrace.consumer;

	if (stack->callers.own)
		kind->forget(kind, stack->callers.own);
	list_del(&stack->node);
	thread__put(stack->who.thread);
	free(stack->callers.calls);
	free(stack->setjmps);
	free(stack);
}

void cs_etm_stacks__exit(struct cs_etm_stacks *stacks)
{
	while (stacks->session && !list_empty(&stacks->all))
		free_stack(list_first_entry(&stacks->all, struct cs_etm_stack, node));
	intlist__delete(stacks->by_tid);
	intlist__delete(stacks->idle);
	free(stacks->scratch);
	code_eh_frames__clear(&stacks->landmarks.eh_frames);
	cs_etm_parking__drop(&stacks->parking, -1);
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
		cs_etm_stack__forget(stack);
	stack->tid = task->tid;
	stack->cpu = cpu;
	stack->running = true;
	if (!stacks->opts->call_stacks)
		return stack;

	cs_etm_stack__set_task(stack, task);
	thread__put(stack->who.thread);
	stack->who.thread = machine__findnew_thread(&stacks->session->machines.host, task->pid,
						    task->tid);
	return stack->who.thread ? stack : NULL;
}
