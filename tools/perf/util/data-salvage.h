/* SPDX-License-Identifier: GPL-2.0 */
/* Read what there is of a perf.data file that was never finished, or was cut short. */
#ifndef __PERF_DATA_SALVAGE_H
#define __PERF_DATA_SALVAGE_H

#include <linux/types.h>

struct perf_record_auxtrace;
struct perf_session;
union perf_event;

/*
 * Make the session's header describe the whole records and features that the
 * file has, and warn if that is a change. Call it before features are read.
 */
int perf_session__salvage(struct perf_session *session);

/*
 * Return @event, unless it is a PERF_RECORD_AUXTRACE whose data runs past the
 * last record. Then return @copy, which claims only the data that is there.
 * Both are in the byte order of the file, but for their headers.
 */
union perf_event *perf_session__trim_auxtrace(struct perf_session *session,
					      union perf_event *event, u64 file_offset,
					      struct perf_record_auxtrace *copy);

#endif /* __PERF_DATA_SALVAGE_H */
