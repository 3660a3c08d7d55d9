/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Read a session's pipe, and decode its trace while perf record is still running.
 * For a session without a pipeline, these are plain reads.
 */
#ifndef __PERF_AUXTRACE_PIPE_H
#define __PERF_AUXTRACE_PIPE_H

#include <linux/types.h>
#include <stdbool.h>
#include <sys/types.h>

struct perf_session;

struct auxtrace_pipe {
	int available;		/* bytes that can be read without waiting */
	bool fresh;		/* something was read since the last decode */
	bool after_round;	/* the last was the end of a round */
	u64 waited;		/* ns for input, since the last decode */
	u64 deadline;		/* after Ctrl-C: when to stop reading */
};

/* As perf_data__read() and perf_data__read_some() */
ssize_t auxtrace_pipe__read(struct perf_session *session, void *buf, size_t size);
ssize_t auxtrace_pipe__read_some(struct perf_session *session, void *buf, size_t size);

/*
 * As session_done(). But the first Ctrl-C only starts the end of a pipe with
 * trace: perf record got it too, and has yet to write its last buffers.
 */
bool auxtrace_pipe__done(struct perf_session *session);

#endif /* __PERF_AUXTRACE_PIPE_H */
