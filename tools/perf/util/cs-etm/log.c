// SPDX-License-Identifier: GPL-2.0
/* Write the decoder's ranges and elements as text, through the log that Intel PT has. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "auxtrace.h"
#include "cs-etm/log.h"
#include "debug.h"
#include "event.h"
#include "intel-pt-decoder/intel-pt-log.h"

int cs_etm_log__flush(void)
{
	if (!intel_pt_log_flush())
		return 0;
	pr_err("Cannot write the log of --itrace=d: %m\n");
	return -EIO;
}

int cs_etm_log__open(const struct itrace_synth_opts *itrace)
{
	if (!(itrace->log_plus_flags & AUXTRACE_LOG_FLG_USE_STDOUT))
		intel_pt_log_set_name("cs_etm");
	intel_pt_log_enable(itrace->log_plus_flags & AUXTRACE_LOG_FLG_ON_ERROR,
			    itrace->log_on_error_size);
	return cs_etm_log__flush();
}

void cs_etm_log__close(void)
{
	intel_pt_log_disable();
}

static int log_range(struct cs_etm_consumer *c, const struct cs_etm_range *range,
		     u32 flags __maybe_unused)
{
	static const char * const branches[] = {
		[CS_ETM_BR_NONE] = "no branch",
		[CS_ETM_BR_JUMP] = "jump",
		[CS_ETM_BR_COND] = "conditional",
		[CS_ETM_BR_CALL] = "call",
		[CS_ETM_BR_IND_CALL] = "indirect call",
		[CS_ETM_BR_IND_JUMP] = "indirect jump",
		[CS_ETM_BR_RETURN] = "return",
		[CS_ETM_BR_ERET] = "exception return",
	};
	const struct cs_etm_cursor *cursor = &c->pos->cursor;
	u32 nr_insns = range->count - cs_etm_batch__count(cursor->batch, cursor->range);
	int cpu = c->pos->cpu;

	intel_pt_log("CPU %d: range %#" PRIx64 "-%#" PRIx64 ", %u instructions, %s%s\n", cpu,
		     range->start, cs_etm_range__end(range), nr_insns, branches[range->info.branch],
		     range->info.taken ? ", taken" : "");
	return 0;
}

static int log_elem(struct cs_etm_consumer *c, const struct cs_etm_elem *elem)
{
	static const char * const gaps[] = {
		[CS_ETM_GAP_OFF] = "tracing is off",
		[CS_ETM_GAP_CODE] = "the code cannot be followed",
		[CS_ETM_GAP_TRACE] = "trace is missing",
	};

	intel_pt_log("CPU %d: ", c->pos->cpu);
	switch (elem->type) {
	case CS_ETM_ELEM_TIME:
		intel_pt_log("time %" PRIu64 "\n", elem->time);
		break;
	case CS_ETM_ELEM_CYCLES:
		intel_pt_log("cycles %" PRIu64 "\n", elem->cycles);
		break;
	case CS_ETM_ELEM_TASK:
		intel_pt_log("thread %d/%d%s\n", elem->task.pid, elem->task.tid,
			     elem->task.guest ? ", guest" : "");
		break;
	case CS_ETM_ELEM_EXCEPTION:
		intel_pt_log("exception %u, returns to %#" PRIx64 "\n", elem->exception.number,
			     elem->exception.resume);
		break;
	case CS_ETM_ELEM_ERET:
		intel_pt_log("exception return\n");
		break;
	case CS_ETM_ELEM_GAP:
		intel_pt_log("gap: %s\n", gaps[elem->code]);
		break;
	default:
		intel_pt_log("ERROR: code %u at %#" PRIx64 " %s\n", elem->code, elem->loss.ip,
			     elem->loss.text ?: "");
		intel_pt_log_dump_buf();
	}
	return 0;
}

static void destroy(struct cs_etm_consumer *c)
{
	free(c);
}

struct cs_etm_consumer *cs_etm_log__start(void)
{
	static const struct cs_etm_consumer_ops ops = {
		.range = log_range,
		.before = log_elem,
		.destroy = destroy,
	};
	struct cs_etm_consumer *c = malloc(sizeof(*c));

	if (c)
		*c = (struct cs_etm_consumer) { &ops, .wants = CS_ETM_WANT_RANGES,
					       .due = CS_ETM_NEVER };
	return c;
}

void cs_etm_log__event(union perf_event *event, struct machine *machine)
{
	FILE *file = intel_pt_log_fp();

	if (file)
		perf_event__fprintf(event, machine, file);
}
