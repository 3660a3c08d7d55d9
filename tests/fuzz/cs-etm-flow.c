// SPDX-License-Identifier: GPL-2.0
/* Any trace decodes to an end, and to the same with two threads as with one. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "cs-etm-harness.h"

/* The trace is repeated, to make several pieces. */
#define SIZE	(2 * CS_ETM_PAGE_SIZE + 1000)

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static u8 trace[SIZE];
	struct harness harness;
	struct items one, two;

	if (!harness__init(&harness, data, size))
		return -1;
	for (size_t i = 0; i < SIZE; i++)
		trace[i] = harness.stream.bytes.data[i % harness.stream.bytes.to];
	harness.stream.bytes = (struct cs_etm_bytes) { .data = trace, .to = SIZE };

	harness__decode(&harness, 1, &one);
	harness__decode(&harness, 2, &two);

	assert(one.nr == two.nr && one.items[one.nr - 1].type == CS_ETM_ELEM_GAP);
	for (size_t i = 0; i < one.nr; i++) {
		const struct item *a = &one.items[i], *b = &two.items[i];

		assert(a->type == b->type && a->code == b->code);
		assert(a->address == b->address && a->count == b->count);
	}
	free(one.items);
	free(two.items);
	return 0;
}
