// SPDX-License-Identifier: GPL-2.0
/* Pass the input on to the index and the side-band queue, and have a backlog decoded. */
#include <linux/kernel.h>

#include "auxtrace.h"
#include "auxtrace/pipeline.h"
#include "debug.h"
#include "event.h"
#include "session.h"

/* In bytes of events. Piped trace counts for less, so that threads have enough to share. */
#define BACKLOG		(2 * 1024 * 1024)
#define TRACE_WEIGHT	32

int auxtrace_pipeline__init(struct auxtrace_pipeline *pipeline, struct perf_session *session,
			    const char *name)
{
	if (session->itrace_synth_opts && !session->itrace_synth_opts->dont_decode && !dump_trace)
		session->pipeline = pipeline;
	pipeline->scheduler.sideband = &pipeline->sideband;
	auxtrace_loss__init(&pipeline->loss, session, name);
	return auxtrace_sideband__init(&pipeline->sideband, session) ?:
	       aux_index__init(&pipeline->index, session);
}

void auxtrace_pipeline__exit(struct auxtrace_pipeline *pipeline)
{
	if (pipeline->sideband.session)
		pipeline->sideband.session->pipeline = NULL;
	auxtrace_scheduler__exit(&pipeline->scheduler);
	aux_index__exit(&pipeline->index);
	auxtrace_sideband__exit(&pipeline->sideband);
	auxtrace_loss__exit(&pipeline->loss);
}

int auxtrace_pipeline__advance(struct auxtrace_pipeline *pipeline, enum auxtrace_reason reason)
{
	/* A backlog leaves the newest events alone, as one of them may bear on earlier trace. */
	u32 nr = reason == AUXTRACE_BACKLOG ? pipeline->counted_nr : pipeline->sideband.nr;
	struct auxtrace_marks marks;
	int err = aux_index__settle(&pipeline->index, nr, reason == AUXTRACE_END, &marks);

	if (err || (!marks.whole && reason != AUXTRACE_END))
		return err;
	return pipeline->advance(pipeline, reason, &marks);
}

static int check_backlog(struct auxtrace_pipeline *pipeline)
{
	u64 size = pipeline->sideband.held.size + pipeline->index.piped.size / TRACE_WEIGHT;
	int err;

	if (size - pipeline->counted_size < BACKLOG || pipeline->keeps_backlog ||
	    pipeline->pipe.deadline)
		return 0;
	err = auxtrace_pipeline__advance(pipeline, AUXTRACE_BACKLOG);
	pipeline->counted_size = size;
	pipeline->counted_nr = pipeline->sideband.nr;
	return err;
}

int auxtrace_pipeline__event(struct auxtrace_pipeline *pipeline, const union perf_event *event,
			     const struct perf_sample *sample, bool hold)
{
	int ret = aux_index__add_event(&pipeline->index,
				       event, sample, pipeline->sideband.nr + 1) ?:
		  auxtrace_sideband__add(&pipeline->sideband, event, sample, hold);

	return ret > 0 ? check_backlog(pipeline) ?: ret : ret;
}

int auxtrace_pipeline__buffer(struct auxtrace_pipeline *pipeline,
			      const struct perf_record_auxtrace *event)
{
	u64 at;

	return aux_index__read(&pipeline->index, event, &at) ?:
	       aux_index__add_buffer(&pipeline->index, event, at);
}
