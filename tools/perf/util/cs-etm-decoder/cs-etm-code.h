/* SPDX-License-Identifier: GPL-2.0 */
/* Read the code at an address of a view. */
#ifndef __PERF_CS_ETM_CODE_H
#define __PERF_CS_ETM_CODE_H

#include "cs-etm-image.h"
#include "cs-etm-space.h"

/* All the code of a recording; threads share it. */
struct cs_etm_code {
	struct cs_etm_spaces spaces;
	struct cs_etm_chunks chunks;
	u64 kernel_start;
};

/* The bytes around the last address asked for. Each reader has its own. */
struct cs_etm_window {
	struct cs_etm_code *code;
	u64 view, start, size;
	const u8 *data;
	/* Of the last address, whether or not it could be read */
	const struct cs_etm_mapping *mapping;
	enum auxtrace_loss_cause cause;
};

int cs_etm_code__init(struct cs_etm_code *code);
void cs_etm_code__exit(struct cs_etm_code *code);

static inline struct cs_etm_view cs_etm_code__view(const struct cs_etm_code *code,
						   const struct cs_etm_scope *scope, u64 addr)
{
	return addr >= code->kernel_start ? scope->kernel : scope->user;
}

/*
 * Point @*data at the code at @addr. Returns how many bytes there are, which
 * never reach past their mapping, or 0 with @window->cause set.
 */
size_t cs_etm_window__get(struct cs_etm_window *window, struct cs_etm_view view, u64 addr,
			  const u8 **data);

/* Copy up to @size bytes, across mappings too. Returns their number. */
size_t cs_etm_window__read(struct cs_etm_window *window, const struct cs_etm_scope *scope,
			   u64 addr, void *buf, size_t size);

/* The name of the file at the last address, or NULL */
static inline const char *cs_etm_window__file(const struct cs_etm_window *window)
{
	return window->mapping ? window->mapping->image->name : NULL;
}

#endif /* __PERF_CS_ETM_CODE_H */
