/* SPDX-License-Identifier: GPL-2.0 */
/* What the trace generator's encoder.c needs, when it is built into QEMU. */
#ifndef BOARD_UTIL_H
#define BOARD_UTIL_H

#include "qemu/osdep.h"

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

#define min	MIN
#define gen_die	g_error

/* The users of the encoder empty this long before it is full. */
struct gen_bytes {
	u8 data[4096];
	size_t size;
};

static inline void *gen_bytes__grow(struct gen_bytes *bytes, size_t size)
{
	bytes->size += size;
	assert(bytes->size <= sizeof(bytes->data));
	return memset(bytes->data + bytes->size - size, 0, size);
}

#define gen_bytes__new(bytes, type)	((type *)gen_bytes__grow(bytes, sizeof(type)))

#endif /* BOARD_UTIL_H */
