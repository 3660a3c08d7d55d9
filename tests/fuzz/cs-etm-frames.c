// SPDX-License-Identifier: GPL-2.0
/* Unpacking blocks one by one gives what the formatter's rules give, byte by byte. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "cs-etm-decoder/cs-etm-frame.h"

static size_t by_the_book(const u8 *data, size_t size, u8 wanted, u8 *out)
{
	size_t nr = 0;
	u8 id = 0, next = 0;

	for (size_t pos = 0; pos < size; pos++) {
		size_t i = pos % CS_ETM_FRAME_SIZE;
		bool bit = data[pos - i + 15] >> (i / 2) & 1;

		if (i % 2 == 0 && (data[pos] & 1)) {
			next = data[pos] >> 1;
			id = bit ? id : next;
			continue;
		}
		if (i != 15 && id == wanted)
			out[nr++] = data[pos] | (i % 2 == 0 && bit);
		id = next;
	}
	return nr;
}

/* The first byte is the trace ID. The frames are repeated, to fill several blocks. */
int LLVMFuzzerTestOneInput(const u8 *input, size_t input_size)
{
	enum { NR_BLOCKS = 3, SIZE = NR_BLOCKS * CS_ETM_PAGE_SIZE - 40 };
	static u8 data[SIZE], wanted[SIZE], block[CS_ETM_PAGE_SIZE];
	struct cs_etm_page blocks[NR_BLOCKS];
	struct cs_etm_bytes bytes = { .data = data, .pages = blocks };
	size_t nr, done = 0;
	u8 id = 0;

	if (input_size < 2)
		return -1;
	for (size_t i = 0; i < SIZE; i += input_size - 1)
		memcpy(data + i, input + 1, input_size - 1 < SIZE - i ? input_size - 1 : SIZE - i);

	bytes.trace_id = input[0] % 128;
	bytes.to = cs_etm_frames__scan(data, SIZE, 0, blocks);
	assert(bytes.to % CS_ETM_FRAME_SIZE == 0);
	nr = by_the_book(data, bytes.to, bytes.trace_id, wanted);

	for (size_t pos = 0; pos < bytes.to;) {
		size_t got = cs_etm_bytes__read(&bytes, &pos, block);

		assert(got <= nr - done && !memcmp(block, wanted + done, got));
		done += got;
	}
	assert(done == nr);
	assert(cs_etm_frames__next_id(data, bytes.to, 0, &id) <= bytes.to);
	return 0;
}
