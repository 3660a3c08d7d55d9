// SPDX-License-Identifier: GPL-2.0
/* From an address to its mapping, and from there to a chunk of its image. */
#include <linux/kernel.h>
#include <string.h>

#include "cs-etm-code.h"

int cs_etm_code__init(struct cs_etm_code *code)
{
	code->kernel_start = 1ULL << 63;
	cs_etm_chunks__init(&code->chunks);
	return cs_etm_spaces__init(&code->spaces);
}

void cs_etm_code__exit(struct cs_etm_code *code)
{
	cs_etm_chunks__exit(&code->chunks);
	cs_etm_spaces__exit(&code->spaces);
}

static bool move(struct cs_etm_window *window, struct cs_etm_view view, u64 addr)
{
	const struct cs_etm_mapping *mapping;
	const struct cs_etm_chunk *chunk;
	bool ambiguous;
	u64 last, offset;

	mapping = cs_etm_spaces__find(&window->code->spaces, view, addr, &last, &ambiguous);
	window->mapping = mapping;
	window->size = 0;
	window->cause = ambiguous ? AUXTRACE_LOSS_AMBIGUOUS : AUXTRACE_LOSS_NO_CODE;
	if (!mapping || ambiguous || !mapping->image->read)
		return false;

	offset = addr - mapping->start + mapping->offset;
	chunk = cs_etm_chunks__get(&window->code->chunks, mapping->image, offset);
	if (!chunk)
		return false;
	window->cause = chunk->cause;
	offset -= chunk->offset;
	if (offset >= chunk->size)
		return false;

	window->view = cs_etm_view__key(view);
	window->start = addr;
	window->size = min_t(u64, chunk->size - offset - 1, last - addr) + 1;
	window->data = chunk->data + offset;
	return true;
}

size_t cs_etm_window__get(struct cs_etm_window *window, struct cs_etm_view view, u64 addr,
			  const u8 **data)
{
	if ((addr - window->start >= window->size || window->view != cs_etm_view__key(view)) &&
	    !move(window, view, addr))
		return 0;

	*data = window->data + (addr - window->start);
	return window->size - (addr - window->start);
}

size_t cs_etm_window__read(struct cs_etm_window *window, const struct cs_etm_scope *scope,
			   u64 addr, void *buf, size_t size)
{
	struct cs_etm_view view = cs_etm_code__view(window->code, scope, addr);
	size_t done = 0;

	while (done < size) {
		const u8 *data;
		size_t nr = cs_etm_window__get(window, view, addr + done, &data);

		if (!nr)
			break;
		nr = min(nr, size - done);
		memcpy(buf + done, data, nr);
		done += nr;
	}
	return done;
}
