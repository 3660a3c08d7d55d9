// SPDX-License-Identifier: GPL-2.0
/*
 * Unpack formatter frames.
 *
 * An even byte of a frame is a new trace ID if its bit 0 is set, and otherwise
 * data whose bit 0 is in the last byte of the frame. For an ID, that bit says
 * that the odd byte after it still belongs to the old ID.
 */
#include <endian.h>
#include <linux/kernel.h>
#include <string.h>

#include "cs-etm-frame.h"

#define FRAME_DATA	(CS_ETM_FRAME_SIZE - 1)
#define ID_BITS		0x0001000100010001ULL
#define TWO_FSYNCS	0x7fffffff7fffffffULL

static u64 half(const u8 *frame, int which)
{
	u64 value;

	memcpy(&value, frame + 8 * which, sizeof(value));
	return le64toh(value);
}

static bool has_id(const u8 *frame)
{
	return (half(frame, 0) | half(frame, 1)) & ID_BITS;
}

static void note(struct cs_etm_page *page, u8 id)
{
	page->ids[id / 64] |= 1ULL << (id % 64);
}

size_t cs_etm_frames__scan(const u8 *data, size_t size, u8 id, struct cs_etm_page *pages)
{
	size_t pos = 0;

	size -= size % CS_ETM_FRAME_SIZE;
	for (struct cs_etm_page *page = pages; pos < size; page++) {
		size_t end = min(size, pos + CS_ETM_PAGE_SIZE);

		*page = (struct cs_etm_page) { .first_id = id };
		note(page, id);
		for (; pos < end; pos += CS_ETM_FRAME_SIZE) {
			const u8 *frame = data + pos;

			if (!has_id(frame))
				continue;
			if (half(frame, 0) == TWO_FSYNCS && half(frame, 1) == TWO_FSYNCS)
				return pos;
			for (int which = 0; which < 2; which++) {
				u64 bytes = half(frame, which);

				for (u64 ids = bytes & ID_BITS; ids; ids &= ids - 1) {
					id = (u8)(bytes >> __builtin_ctzll(ids)) >> 1;
					note(page, id);
				}
			}
		}
	}
	return size;
}

size_t cs_etm_frames__next_id(const u8 *data, size_t size, size_t pos, u8 *id)
{
	for (; pos < size; pos += CS_ETM_FRAME_SIZE) {
		u8 last = 0;

		if (!has_id(data + pos))
			continue;
		for (int i = 0; i < FRAME_DATA; i += 2) {
			if (data[pos + i] & 1)
				last = data[pos + i] >> 1 ?: last;
		}
		if (last && last != *id) {
			*id = last;
			break;
		}
	}
	return pos;
}

/* Four bits, moved to bit 0 of the even bytes of a half frame */
static u64 spread(u8 bits)
{
	return ((bits & 0xf) * 0x0000200040008001ULL) & ID_BITS;
}

/* Writes a whole frame's worth, of which the last byte is of no use. */
static u8 *unpack_plain(const u8 *frame, u8 *out)
{
	u64 halves[] = {
		htole64(half(frame, 0) | spread(frame[FRAME_DATA])),
		htole64(half(frame, 1) | spread(frame[FRAME_DATA] >> 4)),
	};

	memcpy(out, halves, sizeof(halves));
	return out + FRAME_DATA;
}

static u8 *unpack_mixed(const u8 *frame, u8 wanted, u8 *id, u8 *out)
{
	for (int i = 0; i < FRAME_DATA; i += 2) {
		bool bit = frame[FRAME_DATA] >> (i / 2) & 1;
		u8 odd_id = *id;

		if (frame[i] & 1) {
			*id = frame[i] >> 1;
			odd_id = bit ? odd_id : *id;
		} else if (*id == wanted) {
			*out++ = frame[i] | bit;
		}
		if (odd_id == wanted && i + 1 < FRAME_DATA)
			*out++ = frame[i + 1];
	}
	return out;
}

size_t cs_etm_bytes__read(const struct cs_etm_bytes *bytes, size_t *pos, u8 *out)
{
	size_t start = *pos, index = start / CS_ETM_PAGE_SIZE;
	size_t end = min(bytes->to, (index + 1) * CS_ETM_PAGE_SIZE);
	const u8 *data = bytes->data;
	u8 id, wanted = bytes->trace_id, *to = out;

	/* Have the next page come from memory while this one is decoded. */
	for (size_t next = end; next < min(bytes->to, end + CS_ETM_PAGE_SIZE); next += 64)
		__builtin_prefetch(data + next, 0, 1);

	*pos = end;
	if (!bytes->pages) {
		memcpy(out, data + start, end - start);
		return end - start;
	}
	if (!cs_etm_page__has(&bytes->pages[index], wanted))
		return 0;

	/* Bytes that start inside a page start with their ID. */
	id = start % CS_ETM_PAGE_SIZE ? 0 : bytes->pages[index].first_id;
	for (const u8 *frame = data + start; frame < data + end; frame += CS_ETM_FRAME_SIZE) {
		if (has_id(frame))
			to = unpack_mixed(frame, wanted, &id, to);
		else if (id == wanted)
			to = unpack_plain(frame, to);
	}
	return to - out;
}
