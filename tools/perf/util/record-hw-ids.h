/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keep the PERF_RECORD_AUX_OUTPUT_HW_ID records that pass through perf record.
 * The kernel writes each only once, and every file of --switch-output needs it.
 */
#ifndef __PERF_RECORD_HW_IDS_H
#define __PERF_RECORD_HW_IDS_H

#include <linux/kernel.h>
#include <linux/perf_event.h>

#include "strbuf.h"

struct record_hw_ids {
	struct strbuf records;
	size_t left;		/* of the current record, which the end of a ring may split */
	bool keep;
};

/* @data is the next part of a ring. Records are aligned, so no header is split. */
static inline int record_hw_ids__scan(struct record_hw_ids *ids, const void *data, size_t size)
{
	while (size) {
		const struct perf_event_header *header = data;
		size_t nr;

		if (!ids->left) {
			ids->left = max_t(size_t, header->size, sizeof(*header));
			ids->keep = header->type == PERF_RECORD_AUX_OUTPUT_HW_ID;
		}
		nr = min(ids->left, size);
		if (ids->keep && strbuf_add(&ids->records, data, nr))
			return -1;
		ids->left -= nr;
		data += nr;
		size -= nr;
	}
	return 0;
}

#endif /* __PERF_RECORD_HW_IDS_H */
