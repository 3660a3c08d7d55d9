// SPDX-License-Identifier: GPL-2.0
/* A queue of work for the workers, and a queue of calls for the main thread. */
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "auxtrace/pool.h"

#define MAX_CPUS	65536

struct call {
	struct list_head node;
	void (*fn)(void *arg);
	void *arg;
	bool done;
};

struct loop {
	void (*fn)(void *arg, size_t index);
	void *arg;
	size_t next, nr;
};

struct worker {
	struct auxtrace_pool *pool;
	pthread_t thread;
	struct auxtrace_work share;	/* of the pool's loop; any thread may take it */
};

struct auxtrace_pool {
	pthread_mutex_t lock;
	pthread_cond_t submitted, served, for_main;
	struct list_head work, calls;
	struct loop loop;
	pthread_t main;
	bool stop;
	unsigned int nr_workers, nr_running;
	struct worker workers[];
};

/* Both are called with the lock held, and drop it meanwhile. */
static void run_first(struct auxtrace_pool *pool, unsigned int thread)
{
	struct auxtrace_work *work = list_first_entry(&pool->work, struct auxtrace_work, node);

	list_del(&work->node);
	work->started = true;
	pool->nr_running++;
	pthread_mutex_unlock(&pool->lock);
	work->run(work, thread);
	pthread_mutex_lock(&pool->lock);
	work->done = true;
	pool->nr_running--;
}

static void serve(struct auxtrace_pool *pool)
{
	while (!list_empty(&pool->calls)) {
		struct call *call = list_first_entry(&pool->calls, struct call, node);

		list_del(&call->node);
		pthread_mutex_unlock(&pool->lock);
		call->fn(call->arg);
		pthread_mutex_lock(&pool->lock);
		call->done = true;
		pthread_cond_broadcast(&pool->served);
	}
}

static void *worker_main(void *arg)
{
	struct worker *worker = arg;
	struct auxtrace_pool *pool = worker->pool;

	pthread_mutex_lock(&pool->lock);
	while (!pool->stop) {
		if (list_empty(&pool->work)) {
			pthread_cond_wait(&pool->submitted, &pool->lock);
			continue;
		}
		run_first(pool, worker - pool->workers + 1);
		pthread_cond_signal(&pool->for_main);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

unsigned int auxtrace_pool__nr_cpus(void)
{
	cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];

	return sched_getaffinity(0, sizeof(cpus), cpus) ? 1 : CPU_COUNT_S(sizeof(cpus), cpus);
}

struct auxtrace_pool *auxtrace_pool__new(unsigned int nr_threads)
{
	struct auxtrace_pool *pool = zalloc(sizeof(*pool) + nr_threads * sizeof(struct worker));

	if (!pool)
		return NULL;

	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->submitted, NULL);
	pthread_cond_init(&pool->served, NULL);
	pthread_cond_init(&pool->for_main, NULL);
	INIT_LIST_HEAD(&pool->work);
	INIT_LIST_HEAD(&pool->calls);
	pool->main = pthread_self();

	for (; pool->nr_workers + 1 < nr_threads; pool->nr_workers++) {
		struct worker *worker = &pool->workers[pool->nr_workers];

		worker->pool = pool;
		if (pthread_create(&worker->thread, NULL, worker_main, worker))
			break;
	}
	return pool;
}

void auxtrace_pool__delete(struct auxtrace_pool *pool)
{
	if (!pool)
		return;

	pthread_mutex_lock(&pool->lock);
	pool->stop = true;
	pthread_cond_broadcast(&pool->submitted);
	pthread_mutex_unlock(&pool->lock);

	for (unsigned int i = 0; i < pool->nr_workers; i++)
		pthread_join(pool->workers[i].thread, NULL);
	free(pool);
}

void auxtrace_pool__submit(struct auxtrace_pool *pool, struct auxtrace_work *work)
{
	work->started = false;
	work->done = false;

	pthread_mutex_lock(&pool->lock);
	list_add_tail(&work->node, &pool->work);
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_signal(&pool->submitted);
}

/* What the main thread does in place of waiting */
static void help(struct auxtrace_pool *pool)
{
	if (!list_empty(&pool->calls))
		serve(pool);
	else if (!list_empty(&pool->work))
		run_first(pool, 0);
	else
		pthread_cond_wait(&pool->for_main, &pool->lock);
}

bool auxtrace_pool__finish(struct auxtrace_pool *pool, struct auxtrace_work *work)
{
	bool started;

	pthread_mutex_lock(&pool->lock);
	started = work->started;
	if (!started)
		list_del(&work->node);

	while (started && !work->done)
		help(pool);
	pthread_mutex_unlock(&pool->lock);
	return started;
}

void auxtrace_pool__complete(struct auxtrace_pool *pool, struct auxtrace_work *work)
{
	if (!pool || !auxtrace_pool__finish(pool, work))
		work->run(work, 0);
}

void auxtrace_pool__drain(struct auxtrace_pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	while (pool->nr_running || !list_empty(&pool->work))
		help(pool);
	pthread_mutex_unlock(&pool->lock);
}

static void run_loop(struct loop *loop)
{
	size_t index;

	while ((index = __atomic_fetch_add(&loop->next, 1, __ATOMIC_RELAXED)) < loop->nr)
		loop->fn(loop->arg, index);
}

static void run_share(struct auxtrace_work *work, unsigned int thread __maybe_unused)
{
	run_loop(&container_of(work, struct worker, share)->pool->loop);
}

void auxtrace_pool__spread(struct auxtrace_pool *pool, size_t nr,
			   void (*fn)(void *arg, size_t index), void *arg)
{
	struct loop loop = { .fn = fn, .arg = arg, .nr = nr };

	if (!pool || nr < 2) {
		run_loop(&loop);
		return;
	}

	pool->loop = loop;
	for (unsigned int i = 0; i < pool->nr_workers; i++) {
		pool->workers[i].share.run = run_share;
		auxtrace_pool__submit(pool, &pool->workers[i].share);
	}
	run_loop(&pool->loop);
	for (unsigned int i = 0; i < pool->nr_workers; i++)
		auxtrace_pool__finish(pool, &pool->workers[i].share);
}

void auxtrace_pool__call(struct auxtrace_pool *pool, void (*fn)(void *arg), void *arg)
{
	struct call call = { .fn = fn, .arg = arg };

	if (!pool || pthread_equal(pthread_self(), pool->main)) {
		fn(arg);
		return;
	}

	pthread_mutex_lock(&pool->lock);
	list_add_tail(&call.node, &pool->calls);
	pthread_cond_signal(&pool->for_main);
	while (!call.done)
		pthread_cond_wait(&pool->served, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
}

void auxtrace_pool__serve(struct auxtrace_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	serve(pool);
	pthread_mutex_unlock(&pool->lock);
}
