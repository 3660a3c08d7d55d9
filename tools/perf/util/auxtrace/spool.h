/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An array that only grows. Once it is large, it moves from memory to an
 * unlinked file in $TMPDIR. A pointer into it stays valid when it grows.
 */
#ifndef __PERF_AUXTRACE_SPOOL_H
#define __PERF_AUXTRACE_SPOOL_H

#include <linux/compiler.h>
#include <linux/types.h>
#include <string.h>

/* All zero is an empty spool. */
struct auxtrace_spool {
	void *data;
	u64 size;
	u64 max_memory;		/* 0 for the default */

	/* private: */
	u64 room, released;
	struct auxtrace_spool_area *area;
	int fd;
};

void auxtrace_spool__exit(struct auxtrace_spool *spool);

/* Make room for @size more bytes. Prints every error except -ENOMEM. */
int auxtrace_spool__reserve(struct auxtrace_spool *spool, u64 size);

static inline int auxtrace_spool__add(struct auxtrace_spool *spool, const void *data, u64 size)
{
	int err = size > spool->room - spool->size ? auxtrace_spool__reserve(spool, size) : 0;

	if (unlikely(err))
		return err;
	memcpy(spool->data + spool->size, data, size);
	spool->size += size;
	return 0;
}

/* The bytes before @offset are no longer needed, and may from now on read as zero. */
void auxtrace_spool__release(struct auxtrace_spool *spool, u64 offset);

#define auxtrace_spool__nr(spool, type)	((size_t)((spool)->size / sizeof(type)))

#endif /* __PERF_AUXTRACE_SPOOL_H */
