// SPDX-License-Identifier: GPL-2.0
/* Write ranges and elements into batches, and reuse the batches. */
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>

#include "cs-etm-element.h"

void cs_etm_batches__init(struct cs_etm_batches *store)
{
	*store = (struct cs_etm_batches) {};
	pthread_mutex_init(&store->lock, NULL);
}

void cs_etm_batches__exit(struct cs_etm_batches *store)
{
	while (store->spare) {
		struct cs_etm_batch *batch = store->spare;

		store->spare = batch->next;
		free(batch);
	}
}

unsigned int cs_etm_batches__used(struct cs_etm_batches *store)
{
	unsigned int nr;

	pthread_mutex_lock(&store->lock);
	nr = store->nr_used;
	pthread_mutex_unlock(&store->lock);
	return nr;
}

void cs_etm_batches__put(struct cs_etm_batches *store, struct cs_etm_batch *batch)
{
	pthread_mutex_lock(&store->lock);
	while (batch) {
		struct cs_etm_batch *next = batch->next;

		batch->next = store->spare;
		store->spare = batch;
		store->nr_used--;
		batch = next;
	}
	pthread_mutex_unlock(&store->lock);
}

static struct cs_etm_batch *empty(struct cs_etm_batch *batch)
{
	batch->next = NULL;
	batch->nr_ranges = 0;
	batch->nr_elems = 0;
	return batch;
}

static struct cs_etm_batch *get_batch(struct cs_etm_batches *store)
{
	struct cs_etm_batch *batch;

	pthread_mutex_lock(&store->lock);
	batch = store->spare;
	if (batch)
		store->spare = batch->next;
	else
		batch = malloc(sizeof(*batch));
	if (batch)
		store->nr_used++;
	pthread_mutex_unlock(&store->lock);
	return batch ? empty(batch) : NULL;
}

int cs_etm_output__init(struct cs_etm_output *out, struct cs_etm_batches *store)
{
	struct cs_etm_batch *batch = get_batch(store);

	*out = (struct cs_etm_output) { .store = store, .head = batch, .tail = batch, .nr = 1 };
	return batch ? 0 : -ENOMEM;
}

void cs_etm_output__clear(struct cs_etm_output *out)
{
	if (out->head->next)
		cs_etm_batches__put(out->store, out->head->next);
	out->tail = empty(out->head);
	out->nr = 1;
}

struct cs_etm_batch *cs_etm_output__grow(struct cs_etm_output *out)
{
	struct cs_etm_batch *batch = get_batch(out->store);

	out->nr++;
	if (!batch) {
		out->failed = true;
		return empty(out->tail);
	}
	out->tail->next = batch;
	out->tail = batch;
	return batch;
}

void cs_etm_output__range(struct cs_etm_output *out, u64 start, u32 nr_insns,
			  struct cs_etm_range_info info)
{
	struct cs_etm_batch *batch = out->tail;

	if (batch->nr_ranges == CS_ETM_BATCH_RANGES)
		batch = cs_etm_output__grow(out);
	batch->ranges[batch->nr_ranges] = (struct cs_etm_range) {
		.start = start,
		.count = cs_etm_batch__count(batch, batch->nr_ranges) + nr_insns,
		.info = info,
	};
	batch->nr_ranges++;
}

void cs_etm_output__loss(struct cs_etm_output *out, enum auxtrace_loss_cause cause,
			 struct cs_etm_loss loss)
{
	cs_etm_output__elem(out, CS_ETM_ELEM_LOSS, cause)->loss = loss;
}

/* By the unit's number for each. An ETMv3 or PTM has numbers of its own. */
static const struct cs_etm_exception_type types[2][CS_ETM_NR_EXCEPTIONS] = {
	{
		[0] = { CS_ETM_EXC_ASYNC, "reset" },
		[1] = { CS_ETM_EXC_ASYNC, "debug halt" },
		[2] = { CS_ETM_EXC_CALL, "system call" },
		[3] = { CS_ETM_EXC_SYNC, "trap" },
		[4] = { CS_ETM_EXC_ASYNC, "system error" },
		[6] = { CS_ETM_EXC_ASYNC, "instruction debug" },
		[7] = { CS_ETM_EXC_ASYNC, "data debug" },
		[10] = { CS_ETM_EXC_SYNC, "alignment fault" },
		[11] = { CS_ETM_EXC_SYNC, "instruction abort" },
		[12] = { CS_ETM_EXC_SYNC, "data abort" },
		[14] = { CS_ETM_EXC_ASYNC, "interrupt" },
		[15] = { CS_ETM_EXC_ASYNC, "fast interrupt" },
		[16 ... 31] = { CS_ETM_EXC_SYNC, "implementation defined" },
	}, {
		[1] = { CS_ETM_EXC_ASYNC, "debug halt" },
		[2] = { CS_ETM_EXC_SYNC, "secure monitor call" },
		[3] = { CS_ETM_EXC_SYNC, "entry to Hyp mode" },
		[4] = { CS_ETM_EXC_ASYNC, "asynchronous data abort" },
		[5] = { CS_ETM_EXC_SYNC, "Jazelle or ThumbEE check" },
		[8] = { CS_ETM_EXC_ASYNC, "reset" },
		[9] = { CS_ETM_EXC_SYNC, "undefined instruction" },
		[10] = { CS_ETM_EXC_SYSCALL, "system call" },
		[11] = { CS_ETM_EXC_SYNC, "prefetch abort" },
		[12] = { CS_ETM_EXC_SYNC, "data abort" },
		[13] = { CS_ETM_EXC_SYNC, "generic exception" },
		[14] = { CS_ETM_EXC_ASYNC, "interrupt" },
		[15] = { CS_ETM_EXC_ASYNC, "fast interrupt" },
	},
};

const struct cs_etm_exception_type *cs_etm_exception__type(bool v3, u32 number)
{
	static const struct cs_etm_exception_type unknown = { CS_ETM_EXC_UNKNOWN,
							      "unknown exception" };

	return number < CS_ETM_NR_EXCEPTIONS && types[v3][number].name ? &types[v3][number] :
	       &unknown;
}

void cs_etm_output__exception(struct cs_etm_output *out, bool v3, u32 number, u64 resume)
{
	const struct cs_etm_exception_type *type = cs_etm_exception__type(v3, number);
	struct cs_etm_elem *elem = cs_etm_output__elem(out, CS_ETM_ELEM_EXCEPTION, type->kind);

	elem->exception.name = type->name;
	elem->exception.resume = resume;
	elem->exception.number = number;
}
