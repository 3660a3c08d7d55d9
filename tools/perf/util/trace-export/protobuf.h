/* SPDX-License-Identifier: GPL-2.0 */
/* Write the fields of a protocol buffer. Each function returns the end of what it wrote. */
#ifndef __PERF_TRACE_EXPORT_PROTOBUF_H
#define __PERF_TRACE_EXPORT_PROTOBUF_H

#include <linux/types.h>
#include <string.h>

/* The most that a tag and a number take */
#define PROTOBUF_FIELD_SIZE	12

static inline u8 *protobuf__varint(u8 *at, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = value | 0x80;
	*at = value;
	return at + 1;
}

static inline u8 *protobuf__number(u8 *at, unsigned int field, u64 value)
{
	return protobuf__varint(protobuf__varint(at, field << 3), value);
}

/* The @size bytes of a string or a message must follow. */
static inline u8 *protobuf__header(u8 *at, unsigned int field, size_t size)
{
	return protobuf__varint(protobuf__varint(at, field << 3 | 2), size);
}

static inline u8 *protobuf__string(u8 *at, unsigned int field, const char *text)
{
	return mempcpy(protobuf__header(at, field, strlen(text)), text, strlen(text));
}

/* Start a message. Its fields follow, and protobuf__close() takes their start and end. */
static inline u8 *protobuf__open(u8 *at, unsigned int field)
{
	return protobuf__header(at, field, 0);
}

static inline u8 *protobuf__close(u8 *start, u8 *end)
{
	size_t size = end - start, more = 0;

	while (size >> 7 * (more + 1))
		more++;
	if (more)
		memmove(start + more, start, size);
	protobuf__varint(start - 1, size);
	return end + more;
}

#endif /* __PERF_TRACE_EXPORT_PROTOBUF_H */
