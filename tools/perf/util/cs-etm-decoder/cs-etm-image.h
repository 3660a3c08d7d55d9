/* SPDX-License-Identifier: GPL-2.0 */
/* Code, read once in chunks that then never change. Any thread may ask for one. */
#ifndef __PERF_CS_ETM_IMAGE_H
#define __PERF_CS_ETM_IMAGE_H

#include <linux/types.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

#define CS_ETM_CHUNK_SIZE	(64 * 1024)
#define CS_ETM_CHUNK_HASH_BITS	12
#define CS_ETM_IMAGE_NO_MEMORY	(-0x1000)

struct cs_etm_pool;

/* A file, or whatever else holds code */
struct cs_etm_image {
	const char *name;
	/* Branches that leave it may not have been given their targets. */
	bool unlinked;
	/*
	 * Called on the main thread alone. Returns the number of bytes read, or
	 * minus an enum auxtrace_loss_cause, or CS_ETM_IMAGE_NO_MEMORY. NULL if
	 * there is nothing to read.
	 */
	ssize_t (*read)(struct cs_etm_image *image, u64 offset, u8 *buf, size_t size);
};

struct cs_etm_chunk {
	struct cs_etm_chunk *next;
	const struct cs_etm_image *image;
	u64 offset;
	u32 size;
	int cause;		/* why there is no more than @size */
	u8 data[];
};

struct cs_etm_chunks {
	pthread_mutex_t lock;
	struct cs_etm_pool *pool;	/* NULL while there is one thread */
	bool no_memory;			/* for some chunk; only the main thread may look */
	struct cs_etm_chunk *hash[1 << CS_ETM_CHUNK_HASH_BITS];
};

void cs_etm_chunks__init(struct cs_etm_chunks *chunks);
void cs_etm_chunks__exit(struct cs_etm_chunks *chunks);

/* The chunk that @offset falls into; NULL for want of memory. */
const struct cs_etm_chunk *cs_etm_chunks__get(struct cs_etm_chunks *chunks,
					      struct cs_etm_image *image, u64 offset);

#endif /* __PERF_CS_ETM_IMAGE_H */
