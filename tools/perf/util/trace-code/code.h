/* SPDX-License-Identifier: GPL-2.0 */
/* Read the code at an address of a view. */
#ifndef __PERF_TRACE_CODE_CODE_H
#define __PERF_TRACE_CODE_CODE_H

#include "auxtrace/loss.h"
#include "trace-code/image.h"
#include "trace-code/sites.h"
#include "trace-code/space.h"

/* All the code of a recording; threads share it. */
struct trace_code {
	struct code_spaces spaces;
	struct code_chunks chunks;
	u64 kernel_start;
	/*
	 * The host's kernel is a whole one that patches itself, with its text at these
	 * addresses.
	 */
	bool patched;
	u64 text_start, text_end;
	struct code_patches patches;
};

/* The bytes around the last address asked for. Each reader has its own. */
struct code_window {
	struct trace_code *code;
	u64 view, start, size;
	const u8 *data;
	u32 generation;		/* of the spaces */
	/* Of the last address, whether or not it could be read */
	const struct code_mapping *mapping;
	enum auxtrace_loss_cause cause;
};

int trace_code__init(struct trace_code *code);
void trace_code__exit(struct trace_code *code);

static inline struct code_view trace_code__view(const struct trace_code *code,
						const struct code_task *task, u64 addr)
{
	return addr >= code->kernel_start ? task->kernel : task->user;
}

/*
 * Point @*data at the code at @addr. Returns how many bytes there are, which
 * never reach past their mapping, or 0 with @window->cause set.
 */
size_t code_window__get(struct code_window *window, struct code_view view, u64 addr,
			const u8 **data);

/* Copy up to @size bytes, across mappings too. Returns their number. */
size_t code_window__read(struct code_window *window, const struct code_task *task, u64 addr,
			 void *buf, size_t size);

/* Why there is no code at @addr, which is in the mapping of the last address */
enum auxtrace_loss_cause code_window__blame(const struct code_window *window, struct code_view view,
					    u64 addr);

/* The name of the file at the last address, or NULL */
static inline const char *code_window__file(const struct code_window *window)
{
	return window->mapping ? window->mapping->image->name : NULL;
}

#endif /* __PERF_TRACE_CODE_CODE_H */
