// SPDX-License-Identifier: GPL-2.0
/* From an address to its mapping, and from there to a chunk of its image. */
#include <linux/kernel.h>
#include <string.h>

#include "trace-code/code.h"

/* Modules and BPF programs lie nearer to the kernel's text than this, and the fixmap further. */
#define FIXMAP_DISTANCE	(1ULL << 36)

int trace_code__init(struct trace_code *code)
{
	code->kernel_start = 1ULL << 63;
	code_chunks__init(&code->chunks);
	return code_spaces__init(&code->spaces) ?: code_patches__init(&code->patches);
}

void trace_code__exit(struct trace_code *code)
{
	code_chunks__exit(&code->chunks);
	code_spaces__exit(&code->spaces);
	code_patches__exit(&code->patches);
}

enum auxtrace_loss_cause code_window__blame(const struct code_window *window, struct code_view view,
					    u64 addr)
{
	const struct trace_code *code = window->code;

	if (window->mapping && window->mapping->image->lacks)
		return window->mapping->image->lacks;
	if (!code->patched || view.space != CODE_SPACE_KERNEL ||
	    (addr >= code->text_start && addr < code->text_end))
		return AUXTRACE_LOSS_NO_CODE;
	return addr > code->text_start && addr - code->text_start > FIXMAP_DISTANCE ?
	       AUXTRACE_LOSS_TRAMPOLINE : AUXTRACE_LOSS_MODULE;
}

static bool move(struct code_window *window, struct code_view view, u64 addr)
{
	const struct code_mapping *mapping;
	const struct code_chunk *chunk;
	bool ambiguous;
	u64 last, offset;

	mapping = code_spaces__find(&window->code->spaces, view, addr, &last, &ambiguous);
	window->mapping = mapping;
	window->size = 0;
	window->cause = ambiguous ? AUXTRACE_LOSS_AMBIGUOUS : AUXTRACE_LOSS_NO_CODE;
	if (!mapping || ambiguous || !mapping->image->read)
		return false;

	offset = addr - mapping->start + mapping->offset;
	chunk = code_chunks__get(&window->code->chunks, mapping->image, offset);
	if (!chunk)
		return false;
	window->cause = chunk->cause;
	offset -= chunk->offset;
	if (offset >= chunk->size)
		return false;

	window->view = code_view__key(view);
	window->generation = window->code->spaces.generation;
	window->start = addr;
	window->size = min_t(u64, chunk->size - offset - 1, last - addr) + 1;
	window->data = chunk->data + offset;
	return true;
}

size_t code_window__get(struct code_window *window, struct code_view view, u64 addr,
			const u8 **data)
{
	if ((addr - window->start >= window->size || window->view != code_view__key(view) ||
	     window->generation != window->code->spaces.generation) && !move(window, view, addr)) {
		if (window->cause == AUXTRACE_LOSS_NO_CODE)
			window->cause = code_window__blame(window, view, addr);
		return 0;
	}

	*data = window->data + (addr - window->start);
	return window->size - (addr - window->start);
}

size_t code_window__read(struct code_window *window, const struct code_task *task, u64 addr,
			 void *buf, size_t size)
{
	struct code_view view = trace_code__view(window->code, task, addr);
	size_t done = 0;

	while (done < size) {
		const u8 *data;
		size_t nr = code_window__get(window, view, addr + done, &data);

		if (!nr)
			break;
		nr = min(nr, size - done);
		memcpy(buf + done, data, nr);
		done += nr;
	}
	return done;
}
