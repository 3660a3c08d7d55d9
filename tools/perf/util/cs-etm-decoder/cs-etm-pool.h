/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Worker threads, beside the main thread that made them.
 *
 * Only cs_etm_pool__call() is for workers. The main thread works too whenever
 * it would have to wait.
 */
#ifndef __PERF_CS_ETM_POOL_H
#define __PERF_CS_ETM_POOL_H

#include <linux/list.h>
#include <stdbool.h>
#include <stddef.h>

struct cs_etm_pool;

struct cs_etm_work {
	/* @thread is 0 for the main thread, and counts the workers from 1. */
	void (*run)(struct cs_etm_work *work, unsigned int thread);
	struct list_head node;
	bool started, done;
};

/* The threads include the caller. There are fewer if the system has no more. */
struct cs_etm_pool *cs_etm_pool__new(unsigned int nr_threads);
/* All work must have been finished. */
void cs_etm_pool__delete(struct cs_etm_pool *pool);

void cs_etm_pool__submit(struct cs_etm_pool *pool, struct cs_etm_work *work);
/* Wait for @work. If no thread has started it, take it back and return false. */
bool cs_etm_pool__finish(struct cs_etm_pool *pool, struct cs_etm_work *work);

/* Call @fn for each index below @nr, on all threads, and wait. @pool may be NULL. */
void cs_etm_pool__spread(struct cs_etm_pool *pool, size_t nr, void (*fn)(void *arg, size_t index),
			 void *arg);

/* Have the main thread call @fn, and wait for that. */
void cs_etm_pool__call(struct cs_etm_pool *pool, void (*fn)(void *arg), void *arg);
/* Make the calls that workers are waiting for. */
void cs_etm_pool__serve(struct cs_etm_pool *pool);

#endif /* __PERF_CS_ETM_POOL_H */
