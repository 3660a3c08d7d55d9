// SPDX-License-Identifier: GPL-2.0
/* Pass a session's events and SPE trace to the merge, or the trace to the dump. */
#include <errno.h>
#include <linux/kernel.h>

#include "arm-spe/reader.h"
#include "debug.h"
#include "session.h"
#include "tool.h"

static struct arm_spe_reader *reader_of(struct perf_session *session)
{
	return container_of(session->auxtrace, struct arm_spe_reader, auxtrace);
}

static int process_event(struct perf_session *session, union perf_event *event,
			 struct perf_sample *sample, const struct perf_tool *tool)
{
	if (dump_trace)
		return 0;
	if (!tool->ordered_events) {
		pr_err("SPE trace requires ordered events\n");
		return -EINVAL;
	}
	return arm_spe_merge__event(&reader_of(session)->merge, event, sample);
}

static int process_auxtrace_event(struct perf_session *session, union perf_event *event,
				  const struct perf_tool *tool __maybe_unused)
{
	struct arm_spe_reader *reader = reader_of(session);
	struct aux_index *index = &reader->merge.pipeline.index;
	u64 offset, size;
	int err;

	if (!dump_trace)
		return arm_spe_merge__auxtrace(&reader->merge, &event->auxtrace);

	err = aux_index__read(index, &event->auxtrace, &offset);
	size = err ? 0 : event->auxtrace.size;
	aux_index__data(index, offset, &size);
	if (size)
		reader->ops->dump(reader->data, event->auxtrace.cpu,
				  (u8 *)aux_index__data(index, offset, NULL), size);
	return err;
}

static int flush_events(struct perf_session *session, const struct perf_tool *tool)
{
	struct arm_spe_reader *reader = reader_of(session);
	int err;

	if (dump_trace)
		return 0;
	err = tool->ordered_events ? arm_spe_merge__flush(&reader->merge) : -EINVAL;
	if (!err)
		reader->ops->finish(reader->data);
	return err;
}

static void free_events(struct perf_session *session)
{
	arm_spe_merge__exit(&reader_of(session)->merge);
}

int arm_spe_reader__init(struct arm_spe_reader *reader, struct perf_session *session,
			 struct perf_tsc_conversion *clock, bool timeless,
			 const struct arm_spe_reader_ops *ops, void *data)
{
	reader->auxtrace.process_event = process_event;
	reader->auxtrace.process_auxtrace_event = process_auxtrace_event;
	reader->auxtrace.flush_events = flush_events;
	reader->auxtrace.free_events = free_events;
	reader->ops = ops;
	reader->data = data;
	return arm_spe_merge__init(&reader->merge, session, clock, timeless, &ops->merge, data);
}
