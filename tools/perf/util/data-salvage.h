/* SPDX-License-Identifier: GPL-2.0 */
/* Read what there is of a perf.data file that was never finished, or was cut short. */
#ifndef __PERF_DATA_SALVAGE_H
#define __PERF_DATA_SALVAGE_H

#include <linux/types.h>
#include <sys/types.h>

struct perf_data;
struct perf_record_auxtrace;
struct perf_session;
union perf_event;

/*
 * Make the session's header describe the whole records and features that the
 * file has, and warn if that is a change. Call it before features are read.
 *
 * Returns a negative errno, or 1 for a file without trace that was cut short,
 * or else 0. Trace has gaps at the best of times, and a cut is one more.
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

/* As read(2): up to @size bytes, 0 at the end of the input, or -1 with errno set. */
ssize_t perf_data__read_some(struct perf_data *data, void *buf, size_t size);

#endif /* __PERF_DATA_SALVAGE_H */
