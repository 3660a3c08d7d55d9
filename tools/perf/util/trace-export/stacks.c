// SPDX-License-Identifier: GPL-2.0
/* Open and close frames, and give each output its share. */
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "trace-export/calls.h"
#include "trace-export/stacks.h"
#include "trace-export/text.h"
#include "util.h"

int auxtrace_stacks__init(struct auxtrace_stacks *stacks)
{
	stacks->lost.cpu = -1;
	return auxtrace_functions__init(&stacks->functions) ?: auxtrace_tree__init(&stacks->tree) ?:
	       auxtrace_tree__init(&stacks->sites) ?: auxtrace_counts__init(&stacks->durations);
}

void auxtrace_stacks__exit(struct auxtrace_stacks *stacks)
{
	auxtrace_functions__exit(&stacks->functions);
	auxtrace_tree__exit(&stacks->tree);
	auxtrace_tree__exit(&stacks->sites);
	auxtrace_counts__exit(&stacks->durations);
}

static void check(struct auxtrace_stacks *stacks, int err)
{
	stacks->err = stacks->err ?: err;
}

void auxtrace_stacks__choose(struct auxtrace_stacks *stacks, struct auxtrace_thread *thread)
{
	struct auxtrace_thread *old = stacks->current;

	stacks->current = thread;
	if (old == thread || !stacks->wants_calls)
		return;
	for (size_t i = 0; old && i < old->nr; i++)
		old->frames[i].function->nr_open--;
	for (size_t i = 0; thread && i < thread->nr; i++)
		thread->frames[i].function->nr_open++;
}

/* Only time is spent in an exception that is not traced, so only then is it in the tree. */
static void find_node(struct auxtrace_stacks *stacks, struct auxtrace_frame *frame)
{
	struct auxtrace_thread *thread = stacks->current;

	frame->node = frame == thread->frames ? 0 : frame[-1].node;
	if (!frame->inside || stacks->err ||
	    (frame->kind == AUXTRACE_FRAME_EVENT && stacks->weight < AUXTRACE_TICKS))
		return;
	frame->node = auxtrace_tree__child(&thread->tree, frame->node,
					   (uintptr_t)frame->function->name, 0);
	check(stacks, frame->node ? 0 : -ENOMEM);
}

static void move_tree(struct auxtrace_stacks *stacks)
{
	struct auxtrace_thread *thread = stacks->current;
	u32 top;

	if (!thread->tree.nodes.nr || stacks->err)
		return;
	top = auxtrace_tree__child(&stacks->tree, 0, (uintptr_t)thread->comm, 0);
	check(stacks, top ? auxtrace_tree__move(&stacks->tree, top, &thread->tree) : -ENOMEM);
}

void auxtrace_stacks__rename(struct auxtrace_stacks *stacks, const char *comm)
{
	struct auxtrace_thread *thread = stacks->current;

	if (thread->comm && !strcmp(thread->comm, comm))
		return;
	comm = auxtrace__intern(stacks->functions.names, *comm ? comm : "_", "");
	check(stacks, comm ? 0 : -ENOMEM);
	if (!comm || comm == thread->comm)
		return;

	move_tree(stacks);
	thread->comm = comm;
	for (size_t i = 0; stacks->wants_tree && i < thread->nr; i++)
		find_node(stacks, &thread->frames[i]);
	if (thread->track.id)
		check(stacks, auxtrace_timeline__track(&stacks->timeline, &thread->track, comm));
}

void auxtrace_stacks__end_stretch(struct auxtrace_stacks *stacks)
{
	struct auxtrace_thread *thread = stacks->current;

	move_tree(stacks);
	thread->stretch = 0;
	thread->free_from = thread->now.time;
	thread->rooted = false;
	thread->revealing = false;
}

void auxtrace_stacks__forget(struct auxtrace_stacks *stacks, struct auxtrace_thread *thread)
{
	auxtrace_stacks__choose(stacks, thread);
	while (thread->nr)
		auxtrace_stacks__close(stacks, false);
	move_tree(stacks);
	stacks->current = NULL;
	auxtrace_tree__exit(&thread->tree);
	free(thread->frames);
	free(thread);
}

void auxtrace_stacks__reveal(struct auxtrace_stacks *stacks)
{
	if (stacks->wants_tree)
		check(stacks, auxtrace_tree__uproot(&stacks->current->tree));
}

/* A reader keeps the order of slices that begin at one time, so an outer one must begin earlier. */
void auxtrace_stacks__revealed(struct auxtrace_stacks *stacks)
{
	struct auxtrace_thread *thread = stacks->current;
	bool room = thread->free_to - thread->free_from > thread->nr;

	thread->revealing = false;
	if (stacks->err)
		return;
	if (stacks->wants_tree)
		auxtrace_tree__graft(&thread->tree, thread->frames[thread->nr - 1].node);
	for (size_t i = thread->nr; i--;) {
		struct auxtrace_frame *frame = &thread->frames[i];
		struct auxtrace_function *function = frame->function;

		frame->start = thread->stretch_start;
		frame->since = frame->start.time;
		if (room)
			frame->shown_start = --thread->free_to;
		/* Its inner calls of itself will count again, as a part of this one. */
		if (frame->outermost && function->stretch == thread->stretch) {
			function->total.insns -= function->recent.insns;
			function->total.time -= function->recent.time;
			function->stretch = 0;
		}
	}
}

struct auxtrace_frame *auxtrace_stacks__open(struct auxtrace_stacks *stacks,
					     struct auxtrace_function *function,
					     enum auxtrace_frame_kind kind, u32 level, bool counts)
{
	struct auxtrace_thread *thread = stacks->current;
	struct auxtrace_frame *frame;

	if (!function || realloc_array_as_needed(thread->frames, thread->size, thread->nr, NULL)) {
		check(stacks, -ENOMEM);
		return NULL;
	}
	if (unlikely(!thread->stretch)) {
		thread->stretch = ++stacks->nr_stretches;
		thread->stretch_start = thread->now;
		thread->free_to = thread->now.time;
	}

	frame = &thread->frames[thread->nr];
	*frame = (struct auxtrace_frame) {
		.function = function,
		.start = thread->now,
		.since = thread->now.time,
		.shown_start = thread->now.time,
		.level = level,
		.kind = kind,
		.whole = counts,
		.wanted = stacks->wanted,
		.inside = function->chosen || (thread->nr && frame[-1].inside),
		.outermost = stacks->wants_calls && !function->nr_open++,
	};
	thread->nr++;
	function->calls += counts && frame->wanted && frame->inside;
	if (stacks->wants_tree)
		find_node(stacks, frame);
	return frame;
}

static void add_track(struct auxtrace_stacks *stacks, struct auxtrace_track *track,
		      const char *name)
{
	if (!track->id)
		check(stacks, auxtrace_timeline__track(&stacks->timeline, track, name));
}

/* Whether a frame is shown is known at its end. Then those outside it are too. */
static void begin_frames(struct auxtrace_stacks *stacks)
{
	struct auxtrace_thread *thread = stacks->current;

	add_track(stacks, &thread->track, thread->comm);
	for (; thread->nr_offered < thread->nr; thread->nr_offered++) {
		struct auxtrace_frame *frame = &thread->frames[thread->nr_offered];
		const struct auxtrace_binary *binary = frame->function->binary;

		if (!frame->inside || (binary && !binary->wanted) ||
		    thread->nr_shown == (stacks->max_stack ?: ~0U))
			continue;
		check(stacks, auxtrace_timeline__begin(&stacks->timeline, &thread->track,
						       frame->function, &frame->shown_start));
		frame->begun = !stacks->err;
		thread->nr_shown++;
	}
}

static void add_total(struct auxtrace_function *function, u64 stretch, struct auxtrace_cost cost)
{
	if (function->stretch != stretch)
		function->recent = (struct auxtrace_cost) {};
	function->stretch = stretch;
	function->recent.insns += cost.insns;
	function->recent.time += cost.time;
	function->total.insns += cost.insns;
	function->total.time += cost.time;
}

void auxtrace_stacks__close(struct auxtrace_stacks *stacks, bool ended)
{
	struct auxtrace_thread *thread = stacks->current;
	struct auxtrace_frame *frame = &thread->frames[thread->nr - 1];
	struct auxtrace_function *function = frame->function;
	struct auxtrace_cost cost = { thread->now.insns - frame->start.insns,
				      thread->now.time - frame->start.time };
	bool counts = frame->inside && (frame->wanted || cost.insns);
	u64 duration = frame->before + cost.time;

	if (stacks->timeline.out && counts && cost.time >= stacks->timeline.min_duration)
		begin_frames(stacks);
	if (frame->begun) {
		auxtrace_timeline__end(&stacks->timeline, &thread->track, function,
				       frame->shown_start, thread->now.time);
		thread->nr_shown--;
	}
	thread->nr--;
	thread->nr_offered = min(thread->nr_offered, thread->nr);

	function->nr_open -= stacks->wants_calls;
	if (!stacks->wants_calls || !counts)
		return;
	if (frame->outermost)
		add_total(function, thread->stretch, cost);
	if (duration > function->slowest.time || !function->slowest.path)
		function->slowest = (struct auxtrace_slowest) {
			duration, frame->since, thread->now.time, thread->track.tid, stacks->path,
		};
	if (ended && frame->whole)
		check(stacks, auxtrace_calls__add(&stacks->durations, function, duration));
}

void auxtrace_stacks__back(struct auxtrace_stacks *stacks, u64 time)
{
	struct auxtrace_thread *thread = stacks->current;
	u64 since = thread->off_since;

	thread->off_since = 0;
	if (!since || !thread->nr || stacks->unit < AUXTRACE_TICKS ||
	    time <= max(since, thread->now.time))
		return;
	auxtrace_stacks__spend(stacks, 0, 0, since);
	if (!auxtrace_stacks__open(stacks, auxtrace_functions__event(&stacks->functions, "off CPU"),
				   AUXTRACE_FRAME_EVENT, 0, true))
		return;
	auxtrace_stacks__spend(stacks, 0, 0, time);
	auxtrace_stacks__close(stacks, true);
}

void auxtrace_stacks__lose(struct auxtrace_stacks *stacks, struct auxtrace_thread *thread,
			   const char *cause, u64 time)
{
	struct auxtrace_track *track = thread ? &thread->track : &stacks->lost;
	char text[128];

	scnprintf(text, sizeof(text), "Trace lost: %s", cause);
	add_track(stacks, track, thread ? thread->comm : "Lost trace");
	auxtrace_timeline__instant(&stacks->timeline, track, text, time);
}
