// SPDX-License-Identifier: GPL-2.0
/* Wait for a pipe in poll(), which can time out and which Ctrl-C interrupts. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "auxtrace.h"
#include "auxtrace/pipeline.h"
#include "data.h"
#include "data-salvage.h"
#include "debug.h"
#include "event.h"
#include "session.h"
#include "time-utils.h"

/* All in milliseconds. Decode after so much waiting, which a file through cat does not cause. */
#define IDLE		100
/* perf record reads its rings until all are empty. So much silence after a round says they were. */
#define DRAINED		400
/* After Ctrl-C, read until the pipe is quiet for this long, and in all for no longer than that. */
#define QUIET		2000
#define LAST_READS	5000

static u64 now_ms(void)
{
	return rdclock() / NSEC_PER_MSEC;
}

bool auxtrace_pipe__done(struct perf_session *session)
{
	struct auxtrace_pipeline *pipeline = session->pipeline;
	struct stat st;

	if (!session_done())
		return false;
	if (!pipeline || pipeline->pipe.deadline || fstat(perf_data__fd(session->data), &st) ||
	    S_ISREG(st.st_mode))
		return true;

	pipeline->pipe.deadline = now_ms() + LAST_READS;
	session_done = 0;
	fflush(stdout);
	pr_warning("Interrupted. Decoding the trace that has arrived; press Ctrl-C again to stop.\n");
	return false;
}

/* Deliver what can be, after @silence without input. */
static int use_pause(struct perf_session *session, u64 silence)
{
	struct auxtrace_pipe *pipe = &session->pipeline->pipe;
	int err = 0;

	if (pipe->after_round && silence >= DRAINED) {
		pipe->after_round = false;
		err = ordered_events__flush(&session->ordered_events, OE_FLUSH__ROUND);
	} else if (pipe->waited < IDLE * NSEC_PER_MSEC) {
		return 0;
	}
	pipe->waited = 0;
	pipe->fresh = false;
	err = err ?: auxtrace_pipeline__advance(session->pipeline, AUXTRACE_IDLE);
	fflush(stdout);
	return err;
}

/* Returns 1 when it is time to read, 0 if the input is to end here, or an error. */
static int await(struct perf_session *session)
{
	struct pollfd input = { .fd = perf_data__fd(session->data), .events = POLLIN };
	struct auxtrace_pipe *pipe = &session->pipeline->pipe;
	u64 since = now_ms();
	int ret;

	do {
		u64 start;

		if (auxtrace_pipe__done(session) || (pipe->deadline && now_ms() > pipe->deadline))
			return 0;
		/* perf inject reads through stdio, whose buffer poll() cannot see. */
		if (session->itrace_synth_opts->inject)
			return 1;
		ret = pipe->deadline ? 0 : use_pause(session, now_ms() - since);
		if (ret)
			return ret;

		start = rdclock();
		ret = poll(&input, 1, pipe->deadline ? QUIET : IDLE);
		pipe->waited += pipe->fresh ? rdclock() - start : 0;
		if (!ret && pipe->deadline)
			return 0;
	} while (!ret || (ret < 0 && errno == EINTR));

	if (ioctl(input.fd, FIONREAD, &pipe->available))
		pipe->available = 0;
	return 1;
}

ssize_t auxtrace_pipe__read_some(struct perf_session *session, void *buf, size_t size)
{
	struct auxtrace_pipeline *pipeline = session->pipeline;
	ssize_t ret = pipeline && pipeline->pipe.available <= 0 ? await(session) : 1;

	if (ret < 0)
		errno = -ret;
	if (ret <= 0)
		return ret ? -1 : 0;

	ret = perf_data__read_some(session->data, buf, size);
	if (pipeline && ret > 0) {
		pipeline->pipe.available = max_t(ssize_t, pipeline->pipe.available - ret, 0);
		pipeline->pipe.fresh = true;
		pipeline->pipe.after_round = false;
	} else if (!ret) {
		/* Ctrl-C may be what closed the pipe. */
		auxtrace_pipe__done(session);
	}
	return ret;
}

ssize_t auxtrace_pipe__read(struct perf_session *session, void *buf, size_t size)
{
	static const struct perf_event_header round = { PERF_RECORD_FINISHED_ROUND, 0,
							sizeof(round) };

	for (size_t done = 0; done < size;) {
		ssize_t ret = auxtrace_pipe__read_some(session, buf + done, size - done);

		if (ret <= 0)
			return ret;
		done += ret;
	}
	if (session->pipeline && size == sizeof(round))
		session->pipeline->pipe.after_round = !memcmp(buf, &round, size);
	return size;
}
