/* SPDX-License-Identifier: GPL-2.0 */
/* Keep the data of PERF_RECORD_AUXTRACE events within reach, without keeping it in memory. */
#ifndef __PERF_AUXTRACE_SPOOL_H
#define __PERF_AUXTRACE_SPOOL_H

#include <linux/types.h>
#include <stdio.h>

struct perf_record_auxtrace;
struct perf_session;

struct auxtrace_spool {
	struct perf_session *session;
	FILE *copy;		/* of what came through a pipe */
	const u8 *data;		/* set by auxtrace_spool__map() */
	u64 size;
};

void auxtrace_spool__init(struct auxtrace_spool *spool, struct perf_session *session);
void auxtrace_spool__exit(struct auxtrace_spool *spool);

/* From process_auxtrace_event(): take the event's data, which is then at @offset. */
int auxtrace_spool__add(struct auxtrace_spool *spool, const struct perf_record_auxtrace *event,
			u64 *offset);

/* Call after the last auxtrace_spool__add(). */
int auxtrace_spool__map(struct auxtrace_spool *spool);

/* How many of the @size bytes at @offset are there; fewer if the input was cut short. */
u64 auxtrace_spool__available(const struct auxtrace_spool *spool, u64 offset, u64 size);

#endif /* __PERF_AUXTRACE_SPOOL_H */
