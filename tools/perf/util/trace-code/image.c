// SPDX-License-Identifier: GPL-2.0
/* Keep the chunks of code that were read, and have the main thread read the others. */
#include <linux/hash.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace/loss.h"
#include "auxtrace/pool.h"
#include "trace-code/image.h"

struct request {
	struct code_chunks *chunks;
	struct code_image *image;
	u64 offset;
	struct code_chunk *chunk;
};

void code_chunks__init(struct code_chunks *chunks)
{
	memset(chunks, 0, sizeof(*chunks));
	pthread_mutex_init(&chunks->lock, NULL);
}

void code_chunks__exit(struct code_chunks *chunks)
{
	for (size_t i = 0; i < ARRAY_SIZE(chunks->hash); i++) {
		while (chunks->hash[i]) {
			struct code_chunk *chunk = chunks->hash[i];

			chunks->hash[i] = chunk->next;
			free(chunk);
		}
	}
}

static struct code_chunk **bucket(const struct request *req)
{
	return &req->chunks->hash[hash_64((uintptr_t)req->image + req->offset,
					  CODE_CHUNK_HASH_BITS)];
}

static bool find(struct request *req)
{
	struct code_chunk *chunk;

	pthread_mutex_lock(&req->chunks->lock);
	chunk = *bucket(req);
	while (chunk && (chunk->image != req->image || chunk->offset != req->offset))
		chunk = chunk->next;
	pthread_mutex_unlock(&req->chunks->lock);

	req->chunk = chunk;
	return chunk;
}

static void load(void *arg)
{
	struct request *req = arg;
	struct code_chunk *chunk;
	u8 buf[CODE_CHUNK_SIZE], *data = buf;
	ssize_t ret;
	size_t size, copied;

	/* Another worker may have asked first. */
	if (find(req))
		return;

	ret = req->image->read(req->image, req->offset, &data, sizeof(buf));
	size = max_t(ssize_t, ret, 0);
	copied = data == buf ? size : 0;
	chunk = ret == CODE_IMAGE_NO_MEMORY ? NULL : malloc(sizeof(*chunk) + copied);
	if (!chunk) {
		req->chunks->no_memory = true;
		return;
	}
	chunk->image = req->image;
	chunk->offset = req->offset;
	chunk->size = size;
	chunk->cause = ret < 0 ? -ret : AUXTRACE_LOSS_NO_CODE;
	chunk->data = data == buf ? memcpy(chunk->copy, buf, copied) : data;

	pthread_mutex_lock(&req->chunks->lock);
	chunk->next = *bucket(req);
	*bucket(req) = chunk;
	pthread_mutex_unlock(&req->chunks->lock);
	req->chunk = chunk;
}

const struct code_chunk *code_chunks__get(struct code_chunks *chunks, struct code_image *image,
					  u64 offset)
{
	struct request req = {
		.chunks = chunks,
		.image = image,
		.offset = offset - offset % CODE_CHUNK_SIZE,
	};

	if (!find(&req))
		auxtrace_pool__call(chunks->pool, load, &req);
	return req.chunk;
}
