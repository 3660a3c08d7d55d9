/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Worker threads, beside the main thread that made them.
 *
 * Only auxtrace_pool__call() is for workers. The main thread works too whenever
 * it would have to wait.
 */
#ifndef __PERF_AUXTRACE_POOL_H
#define __PERF_AUXTRACE_POOL_H

#include <linux/list.h>
#include <stdbool.h>
#include <stddef.h>

struct auxtrace_pool;

struct auxtrace_work {
	/* @thread is 0 for the main thread, and counts the workers from 1. */
	void (*run)(struct auxtrace_work *work, unsigned int thread);
	struct list_head node;
	bool started, done;
};

/* How many CPUs this process may run on */
unsigned int auxtrace_pool__nr_cpus(void);
/* The threads include the caller. There are fewer if the system has no more. */
struct auxtrace_pool *auxtrace_pool__new(unsigned int nr_threads);
/* All work must have been finished. */
void auxtrace_pool__delete(struct auxtrace_pool *pool);

void auxtrace_pool__submit(struct auxtrace_pool *pool, struct auxtrace_work *work);
/* Wait for @work. If no thread has started it, take it back and return false. */
bool auxtrace_pool__finish(struct auxtrace_pool *pool, struct auxtrace_work *work);
/* Wait for @work, or run it here if no thread has started it. @pool may be NULL. */
void auxtrace_pool__complete(struct auxtrace_pool *pool, struct auxtrace_work *work);
/* Wait until all work that was submitted is done. @pool may be NULL. */
void auxtrace_pool__drain(struct auxtrace_pool *pool);

/* Call @fn for each index below @nr, on all threads, and wait. @pool may be NULL. */
void auxtrace_pool__spread(struct auxtrace_pool *pool, size_t nr,
			   void (*fn)(void *arg, size_t index), void *arg);

/* Have the main thread call @fn, and wait for that. */
void auxtrace_pool__call(struct auxtrace_pool *pool, void (*fn)(void *arg), void *arg);
/* Make the calls that workers are waiting for. */
void auxtrace_pool__serve(struct auxtrace_pool *pool);

#endif /* __PERF_AUXTRACE_POOL_H */
