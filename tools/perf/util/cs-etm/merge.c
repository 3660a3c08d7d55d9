// SPDX-License-Identifier: GPL-2.0
/* Always run the source that is furthest behind, up to where the next one waits. */
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>

#include "auxtrace/progress.h"
#include "cs-etm/log.h"
#include "cs-etm/merge.h"
#include "cs-etm/plan.h"
#include "cs-etm/source.h"
#include "debug.h"
#include "event.h"
#include "sample.h"
#include "session.h"

enum { SAID_NATIVE = 1, SAID_OPENCSD = 2 };

struct merge {
	struct cs_etm_common *common;
	struct cs_etm_source *sources;
	size_t nr_sources;
	struct rb_root_cached waiting;
	struct ui_progress progress;
	u8 said[CS_ETM_MAX_CPUS];
};

static bool before(const struct cs_etm_source *a, const struct cs_etm_source *b)
{
	if (a->part->epoch != b->part->epoch)
		return a->part->epoch < b->part->epoch;
	return a->time != b->time ? a->time < b->time : a->part->order < b->part->order;
}

static void enqueue(struct merge *merge, struct cs_etm_source *source)
{
	struct rb_node **link = &merge->waiting.rb_root.rb_node, *parent = NULL;
	bool first = true;

	while (*link) {
		bool left = before(source, rb_entry(*link, struct cs_etm_source, node));

		parent = *link;
		link = left ? &parent->rb_left : &parent->rb_right;
		first &= left;
	}
	rb_link_node(&source->node, parent, link);
	rb_insert_color_cached(&source->node, &merge->waiting, first);
}

static struct cs_etm_source *first_waiting(struct merge *merge)
{
	return rb_entry_safe(rb_first_cached(&merge->waiting), struct cs_etm_source, node);
}

static void amend(void *data, struct perf_sample *sample)
{
	struct merge *merge = data;
	struct cs_etm_stack *stack = cs_etm_stacks__find(&merge->common->stacks, sample->tid);

	/* Each CPU has an idle task of its own. */
	for (size_t i = 0; !sample->tid && i < merge->nr_sources; i++) {
		struct cs_etm_stack *own = merge->sources[i].own_stack;

		if (own && !own->tid && own->cpu == (int)sample->cpu)
			stack = own;
	}
	cs_etm_synth__amend(merge->common->synth, stack, sample);
}

/* A thread may come back from a CPU that is not traced to the same place, under other calls. */
static void notice_absence(void *data, const union perf_event *event,
			   const struct perf_sample *sample)
{
	struct cs_etm_common *common = ((struct merge *)data)->common;
	struct cs_etm_stack *stack;

	if (event->header.type != PERF_RECORD_SWITCH_CPU_WIDE || sample->cpu == (u32)-1 ||
	    cs_etm_metadata__unit(common->md, sample->cpu))
		return;
	stack = cs_etm_stacks__find(&common->stacks, sample->tid);
	if (stack && !stack->running)
		cs_etm_stack__gap(stack, CS_ETM_GAP_TRACE, NULL, 0);
}

/* Deliver the events that come before @source, and find how far it may go. */
static int make_way(struct merge *merge, struct cs_etm_source *source)
{
	struct auxtrace_sideband *sideband = merge->common->sideband;
	const struct cs_etm_source *next = first_waiting(merge);
	int err = auxtrace_sideband__deliver(sideband, source->part->epoch);

	source->stop = ~0ULL;
	if (next && next->part->epoch == source->part->epoch)
		source->stop = next->time + (source->part->order < next->part->order);
	if (!cs_etm_options__synced(merge->common->opts))
		return err;

	while (!err && sideband->delivered < sideband->nr &&
	       auxtrace_sideband__next_time(sideband) <= source->time)
		err = auxtrace_sideband__deliver(sideband, sideband->delivered + 1);
	source->stop = min(source->stop, auxtrace_sideband__next_time(sideband));
	return err;
}

static void say_decoder(struct merge *merge, const struct cs_etm_source *source)
{
	const char *why = source->cursor.reader->why_opencsd;
	const struct cs_etm_setup *setup = &merge->common->opts->setup;
	int cpu = source->part->cpu;
	u8 which = why ? SAID_OPENCSD : SAID_NATIVE;

	if (merge->said[cpu] & which)
		return;
	merge->said[cpu] |= which;

	if (!why)
		pr_debug("CoreSight: CPU %d: native decoder\n", cpu);
	else if (setup->choice != CS_ETM_DECODER_NATIVE)
		pr_debug("CoreSight: CPU %d: OpenCSD decoder: %s\n", cpu, why);
}

static size_t position(const struct cs_etm_source *source)
{
	if (!source->cursor.reader)
		return source->part->nr_pieces ? source->part->pieces->pos : 0;
	return cs_etm_reader__pos(source->cursor.reader);
}

/* What fails in the midst of a batch does not stop it. */
static int check_failures(const struct merge *merge)
{
	const struct cs_etm_options *opts = merge->common->opts;

	if (opts->setup.code->chunks.no_memory)
		return -ENOMEM;
	return auxtrace__check_failures() ?: opts->itrace.log ? cs_etm_log__flush() : 0;
}

static int run_first(struct merge *merge)
{
	struct cs_etm_source *source = first_waiting(merge);
	size_t pos = position(source);
	int ret, err;

	rb_erase_cached(&source->node, &merge->waiting);
	ret = make_way(merge, source) ?: cs_etm_source__run(source);
	err = ret < 0 ? ret : check_failures(merge);
	if (err)
		return err;

	if (source->cursor.reader) {
		say_decoder(merge, source);
		ui_progress__update(&merge->progress, position(source) - pos);
	}
	if (ret == CS_ETM_SOURCE_DONE) {
		cs_etm_cursor__close(&source->cursor);
		source->folded = 0;
		source->part++;
	}
	if (source->part < source->end)
		enqueue(merge, source);
	return 0;
}

static int add_sources(struct merge *merge, struct cs_etm_parts *parts)
{
	struct cs_etm_part *all = parts->parts;
	size_t nr = 0;

	for (size_t i = 0; i < parts->nr; i = cs_etm_parts__next_source(parts, i))
		nr++;
	merge->sources = calloc(nr ?: 1, sizeof(*merge->sources));
	if (!merge->sources)
		return -ENOMEM;

	for (size_t first = 0, end; first < parts->nr; first = end) {
		struct cs_etm_source *source = &merge->sources[merge->nr_sources++];

		end = cs_etm_parts__next_source(parts, first);
		cs_etm_source__init(source, merge->common, all + first, all + end);
		enqueue(merge, source);
	}
	return 0;
}

int cs_etm_merge__run(struct cs_etm_common *common, struct cs_etm_parts *parts,
		      const struct cs_etm_plan *plan)
{
	const struct cs_etm_options *opts = common->opts;
	struct auxtrace_sideband *sideband = common->sideband;
	struct merge merge = { .common = common, .waiting = RB_ROOT_CACHED };
	int err;

	err = cs_etm_stacks__init(&common->stacks, sideband->session, opts, opts->setup.code);
	err = err ?: add_sources(&merge, parts);
	common->decoders.plan = plan->shared;
	common->decoders.nr_planned = plan->nr_shared;
	sideband->data = &merge;
	if (opts->itrace.add_callchain || opts->itrace.add_last_branch)
		sideband->amend = amend;
	if (opts->call_stacks)
		sideband->notice = notice_absence;

	auxtrace_progress__start(&merge.progress, plan->bytes);
	while (!err && first_waiting(&merge) && !session_done())
		err = run_first(&merge);
	auxtrace_progress__finish();
	if (!err && !session_done())
		err = auxtrace_sideband__deliver(sideband, sideband->nr);
	sideband->amend = NULL;
	sideband->notice = NULL;

	for (size_t i = 0; i < merge.nr_sources; i++)
		cs_etm_source__exit(&merge.sources[i]);
	for (size_t i = 0; i < plan->nr_shared; i++)
		cs_etm_piece__pass(plan->shared[i], &common->decoders);
	free(merge.sources);
	cs_etm_stacks__exit(&common->stacks);
	return err;
}
