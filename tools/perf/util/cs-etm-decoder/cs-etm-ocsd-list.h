/* SPDX-License-Identifier: GPL-2.0 */
/* Have OpenCSD list the packets of a buffer. */
#ifndef __PERF_CS_ETM_OCSD_LIST_H
#define __PERF_CS_ETM_OCSD_LIST_H

#include <errno.h>
#include <linux/compiler.h>

#include "cs-etm-traceid.h"

struct cs_etm_listing {
	/* By trace ID. A buffer without frames has one. */
	const struct cs_etm_unit *units[CS_ETM_NR_TRACE_IDS];
	bool framed;
	const u8 *data;
	size_t size;
	u64 offset;		/* what to call the first byte */
	void (*print)(const struct cs_etm_listing *listing, const char *line);
};

#ifdef HAVE_CSTRACE_SUPPORT
int cs_etm_listing__print(const struct cs_etm_listing *listing);
#else
static inline int cs_etm_listing__print(const struct cs_etm_listing *listing __maybe_unused)
{
	return -EOPNOTSUPP;
}
#endif

#endif /* __PERF_CS_ETM_OCSD_LIST_H */
