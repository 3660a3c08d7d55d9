// SPDX-License-Identifier: GPL-2.0
/*
 * A worker goes on with a copy of the decoder, and stops before anything unusual. The main
 * thread then takes the copy over, so the result is the same as without a worker.
 */
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "arm-spe/ahead.h"
#include "arm-spe-decoder/arm-spe-decoder.h"
#include "auxtrace/pool.h"

#define BATCH_SIZE	1024
/* Less trace than this is not worth waking a worker, nor the memory of two batches. */
#define MIN_BYTES	(128 * 1024)

struct arm_spe_batch {
	struct auxtrace_work work;
	struct arm_spe_decoder decoder;
	unsigned int nr;
	struct {
		struct arm_spe_record record;
		u64 offset;
	} all[BATCH_SIZE];
};

static void fill(struct auxtrace_work *work, unsigned int thread __maybe_unused)
{
	struct arm_spe_batch *batch = container_of(work, struct arm_spe_batch, work);
	struct arm_spe_decoder *decoder = &batch->decoder;

	decoder->in_worker = true;
	for (batch->nr = 0; batch->nr < BATCH_SIZE && arm_spe_decode(decoder); batch->nr++) {
		batch->all[batch->nr].record = decoder->record;
		batch->all[batch->nr].offset = decoder->offset;
	}
	decoder->in_worker = false;
}

/* If there is no memory for a @batch, the main thread decodes. */
static void start(struct arm_spe_ahead *ahead, struct arm_spe_batch *batch,
		  const struct arm_spe_decoder *decoder)
{
	ahead->busy = batch ?: malloc(sizeof(*batch));
	if (!ahead->busy)
		return;
	ahead->busy->work.run = fill;
	ahead->busy->decoder = *decoder;
	auxtrace_pool__submit(ahead->pool, &ahead->busy->work);
}

static noinline void next_batch(struct arm_spe_ahead *ahead, struct arm_spe_decoder *decoder)
{
	struct arm_spe_batch *used = ahead->ready;

	ahead->ready = ahead->busy;
	ahead->busy = NULL;
	ahead->taken = 0;
	if (ahead->ready) {
		auxtrace_pool__complete(ahead->pool, &ahead->ready->work);
		*decoder = ahead->ready->decoder;
	}
	if (ahead->ready && ahead->ready->nr == BATCH_SIZE)
		start(ahead, used, decoder);
	else
		free(used);
}

int arm_spe_ahead__decode(struct arm_spe_ahead *ahead, struct arm_spe_decoder *decoder)
{
	int ret;

	while (ahead->ready || ahead->busy) {
		if (ahead->ready && ahead->taken < ahead->ready->nr) {
			decoder->record = ahead->ready->all[ahead->taken].record;
			decoder->offset = ahead->ready->all[ahead->taken++].offset;
			return 1;
		}
		next_batch(ahead, decoder);
	}
	ret = arm_spe_decode(decoder);
	if (ret > 0 && ahead->pool && decoder->end - decoder->pos >= MIN_BYTES)
		start(ahead, NULL, decoder);
	return ret;
}

void arm_spe_ahead__exit(struct arm_spe_ahead *ahead)
{
	if (ahead->busy)
		auxtrace_pool__finish(ahead->pool, &ahead->busy->work);
	zfree(&ahead->busy);
	zfree(&ahead->ready);
}
