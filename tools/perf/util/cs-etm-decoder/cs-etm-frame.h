/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Take one trace unit's bytes out of a buffer.
 *
 * A sink that several units share packs their trace into 16-byte formatter
 * frames. One pass over the buffer notes which trace IDs each page of frames
 * holds; any page can then be unpacked for any ID on its own.
 */
#ifndef __PERF_CS_ETM_FRAME_H
#define __PERF_CS_ETM_FRAME_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define CS_ETM_FRAME_SIZE	16
#define CS_ETM_PAGE_SIZE	4096

struct cs_etm_page {
	u64 ids[2];		/* a bit for each trace ID in the page */
	u8 first_id;		/* the one that it starts with */
};

/* The bytes of one unit */
struct cs_etm_bytes {
	const u8 *data;
	size_t from, to;	/* the part of @data that has them */
	const struct cs_etm_page *pages;	/* NULL if @data is not framed */
	u8 trace_id;
};

static inline bool cs_etm_page__has(const struct cs_etm_page *page, u8 id)
{
	return page->ids[id / 64] >> (id % 64) & 1;
}

/*
 * Fill in @pages for the whole frames of @data, which start as those of @id,
 * or 0. Stop at a barrier frame, which a driver puts where trace is missing.
 * Returns the size before it.
 */
size_t cs_etm_frames__scan(const u8 *data, size_t size, u8 id, struct cs_etm_page *pages);

/*
 * Find the first frame from @pos on that changes from one unit to another
 * whose trace ID is not @*id, and update @*id. Returns @size if there is none.
 */
size_t cs_etm_frames__next_id(const u8 *data, size_t size, size_t pos, u8 *id);

/*
 * Copy the unit's bytes from @*pos to the end of that page into @out, which
 * has room for a page, and advance @*pos. Returns their number.
 */
size_t cs_etm_bytes__read(const struct cs_etm_bytes *bytes, size_t *pos, u8 *out);

#endif /* __PERF_CS_ETM_FRAME_H */
