/* SPDX-License-Identifier: GPL-2.0 */
/* What a decoder keeps of its input, and when it is to decode. */
#ifndef __PERF_AUXTRACE_PIPELINE_H
#define __PERF_AUXTRACE_PIPELINE_H

#include "auxtrace/index.h"
#include "auxtrace/loss.h"
#include "auxtrace/pipe.h"
#include "auxtrace/scheduler.h"
#include "auxtrace/sideband.h"

/* Why it is time to decode */
enum auxtrace_reason {
	AUXTRACE_BACKLOG,	/* much has piled up; the result must be as at the end */
	AUXTRACE_IDLE,		/* the reader of a pipe is waiting for perf record */
	AUXTRACE_END,		/* of the input */
};

struct auxtrace_pipeline {
	struct auxtrace_sideband sideband;
	struct aux_index index;
	struct auxtrace_scheduler scheduler;
	struct auxtrace_loss loss;
	struct auxtrace_pipe pipe;

	/* Decode and deliver all that no outstanding trace can precede. */
	int (*advance)(struct auxtrace_pipeline *pipeline, enum auxtrace_reason reason,
		       const struct auxtrace_marks *marks);
	bool keeps_backlog;	/* never advance for AUXTRACE_BACKLOG */

	/* private: */
	u32 counted_nr;
	u64 counted_size;
};

/* @name is for auxtrace_loss__init(). auxtrace_pipeline__exit() is due even if this fails. */
int auxtrace_pipeline__init(struct auxtrace_pipeline *pipeline, struct perf_session *session,
			    const char *name);
void auxtrace_pipeline__exit(struct auxtrace_pipeline *pipeline);

/* For the callbacks of struct auxtrace. If @hold, the event is delivered later. */
int auxtrace_pipeline__event(struct auxtrace_pipeline *pipeline, const union perf_event *event,
			     const struct perf_sample *sample, bool hold);
int auxtrace_pipeline__buffer(struct auxtrace_pipeline *pipeline,
			      const struct perf_record_auxtrace *event);
int auxtrace_pipeline__advance(struct auxtrace_pipeline *pipeline, enum auxtrace_reason reason);

#endif /* __PERF_AUXTRACE_PIPELINE_H */
