/* SPDX-License-Identifier: GPL-2.0 */
/* Code, read once in chunks that then never change. Any thread may ask for one. */
#ifndef __PERF_TRACE_CODE_IMAGE_H
#define __PERF_TRACE_CODE_IMAGE_H

#include <linux/types.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

#define CODE_CHUNK_SIZE	(64 * 1024)
#define CODE_CHUNK_HASH_BITS	12
#define CODE_IMAGE_EXTENTS	4
#define CODE_IMAGE_NO_MEMORY	(-0x1000)

struct auxtrace_pool;
struct code_sites;

/* Bytes of an image that were mapped in one piece */
struct code_extent {
	u64 offset, size;
	u32 number;
};

/* A file, or whatever else holds code */
struct code_image {
	const char *name;
	/* Branches that leave it may not have been given their targets. */
	bool unlinked;
	int lacks;		/* if not 0, the cause of a loss where it has no code */
	struct code_sites *sites;	/* or NULL; set before any of its code is read */
	struct code_extent extents[CODE_IMAGE_EXTENTS];		/* the first few */
	/*
	 * Called on the main thread alone. Returns the number of bytes read, or
	 * minus an enum auxtrace_loss_cause, or CODE_IMAGE_NO_MEMORY. NULL if
	 * there is nothing to read. It fills @*buf, or points it at bytes that last.
	 */
	ssize_t (*read)(struct code_image *image, u64 offset, u8 **buf, size_t size);
};

struct code_chunk {
	struct code_chunk *next;
	const struct code_image *image;
	u64 offset;
	u32 size;
	int cause;		/* why there is no more than @size */
	const u8 *data;
	u8 copy[];
};

struct code_chunks {
	pthread_mutex_t lock;
	struct auxtrace_pool *pool;	/* NULL while there is one thread */
	bool no_memory;			/* for some chunk; only the main thread may look */
	struct code_chunk *hash[1 << CODE_CHUNK_HASH_BITS];
};

void code_chunks__init(struct code_chunks *chunks);
void code_chunks__exit(struct code_chunks *chunks);

/* The chunk that @offset falls into; NULL for want of memory. */
const struct code_chunk *code_chunks__get(struct code_chunks *chunks, struct code_image *image,
					  u64 offset);

#endif /* __PERF_TRACE_CODE_IMAGE_H */
