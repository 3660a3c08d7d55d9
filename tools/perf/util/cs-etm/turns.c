// SPDX-License-Identifier: GPL-2.0
/*
 * List the turns of each CPU, and find those of a stream.
 *
 * When the kernel switches threads, it writes a switch-out record, stops the
 * event, perhaps writes an AUX record, writes ITRACE_START, starts the event,
 * and writes a switch-in record. An event on a whole CPU is not stopped. Nor is
 * one between two threads that inherited it: those only swap their contexts.
 */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "auxtrace/search.h"
#include "cs-etm/split.h"
#include "cs-etm/turns.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "intlist.h"
#include "sample.h"

struct cs_etm_cpu_turns {
	struct auxtrace_spool turns;
	bool vacant;		/* its thread has left, and the event may still be running */
	bool off;		/* the event is known to be stopped */
	bool traced;		/* an AUX record of the last turn had trace */

	/* The AUX records of the current slice with its trace, and of the one before */
	u32 record, earlier_record;
	u32 starts;		/* that the trace of the current slice has shown */
	bool countable;
};

int cs_etm_turns__init(struct cs_etm_turns *turns, struct evlist *evlist, unsigned int nr_cpus)
{
	turns->evlist = evlist;
	turns->cpus = calloc(nr_cpus, sizeof(*turns->cpus));
	turns->nr_cpus = turns->cpus ? nr_cpus : 0;
	turns->running = intlist__new(NULL);
	return turns->cpus && turns->running ? 0 : -ENOMEM;
}

void cs_etm_turns__exit(struct cs_etm_turns *turns)
{
	while (turns->nr_cpus)
		auxtrace_spool__exit(&turns->cpus[--turns->nr_cpus].turns);
	zfree(&turns->cpus);
	intlist__delete(turns->running);
}

static struct cs_etm_turn *last_turn(const struct cs_etm_cpu_turns *cpu)
{
	return cpu->turns.size ? (struct cs_etm_turn *)(cpu->turns.data + cpu->turns.size) - 1 :
				 NULL;
}

static int add_turn(struct cs_etm_cpu_turns *cpu, enum cs_etm_turn_kind kind, pid_t pid, pid_t tid,
		    u32 nr)
{
	struct cs_etm_turn turn = { .event = nr, .pid = pid, .tid = tid, .kind = kind };
	const struct cs_etm_turn *last = last_turn(cpu);

	turn.starts = (last ? last->starts : 0) + (kind == CS_ETM_TURN_START);
	turn.same_pid = last && last->pid == pid ? last->same_pid + 1 : 0;
	turn.same_tid = last && last->tid == tid ? last->same_tid + 1 : 0;
	cpu->off = false;
	cpu->traced = false;
	cpu->vacant = kind == CS_ETM_TURN_OUT || tid == -1;
	return auxtrace_spool__add(&cpu->turns, &turn, sizeof(turn));
}

static int arrive(struct cs_etm_turns *turns, struct cs_etm_cpu_turns *cpu,
		  enum cs_etm_turn_kind kind, pid_t pid, pid_t tid, u32 nr)
{
	struct int_node *node = intlist__findnew(turns->running, tid);

	if (!node)
		return -ENOMEM;
	node->priv = cpu;
	return add_turn(cpu, kind, pid, tid, nr);
}

/* A thread took over an event that was running, on a CPU that its record does not name. */
static int arrive_somewhere(struct cs_etm_turns *turns, pid_t pid, pid_t tid, u32 nr)
{
	struct cs_etm_cpu_turns *cpu, *end = turns->cpus + turns->nr_cpus;
	unsigned int nr_vacant = 0;
	int err = 0;

	for (cpu = turns->cpus; cpu < end; cpu++)
		nr_vacant += cpu->vacant;
	for (cpu = turns->cpus; !err && cpu < end; cpu++) {
		if (cpu->vacant && nr_vacant == 1)
			return arrive(turns, cpu, CS_ETM_TURN_IN, pid, tid, nr);
		if (cpu->vacant)
			err = add_turn(cpu, CS_ETM_TURN_IN, last_turn(cpu)->pid == pid ? pid : -1,
				       -1, nr);
	}
	return err;
}

static int add_switch(struct cs_etm_turns *turns, struct cs_etm_cpu_turns *cpu, bool out,
		      const struct perf_sample *sample, u32 nr)
{
	struct int_node *node = intlist__find(turns->running, sample->tid);

	cpu = cpu ?: node ? node->priv : NULL;
	if (out && node)
		intlist__remove(turns->running, node);
	if (cpu && cpu->off)
		return 0;
	if (!out)
		return cpu ? arrive(turns, cpu, CS_ETM_TURN_IN, sample->pid, sample->tid, nr) :
			     arrive_somewhere(turns, sample->pid, sample->tid, nr);
	return cpu ? add_turn(cpu, CS_ETM_TURN_OUT, sample->pid, sample->tid, nr) : 0;
}

static int add_aux(struct cs_etm_cpu_turns *cpu, const struct perf_record_aux *aux,
		   const struct perf_sample *sample)
{
	bool failed = !aux->aux_size && (aux->flags & PERF_AUX_FLAG_TRUNCATED);
	struct cs_etm_turn *last = last_turn(cpu);
	pid_t pid = sample->pid, tid = sample->tid;

	cpu->traced |= aux->aux_size;
	if (!last || last->kind == CS_ETM_TURN_IN)
		return 0;
	if (last->kind == CS_ETM_TURN_OUT || failed) {
		/* A start fails if the sink is full or busy, and then it is not a turn. */
		if (last->kind == CS_ETM_TURN_START && !cpu->off && !cpu->traced)
			cpu->turns.size -= sizeof(*last);
		cpu->off = true;
		cpu->vacant = false;
		return 0;
	}

	/* Without switch records, only this one shows that another thread had taken over. */
	if (tid <= 0 || tid == last->tid)
		return 0;
	return add_turn(cpu, CS_ETM_TURN_IN, last->pid == pid ? pid : -1, -1, last->event);
}

/* An older perf asks for no CPU in the switch records of a task, but its event has one. */
static int cpu_of(const struct cs_etm_turns *turns, const struct perf_sample *sample)
{
	struct perf_sample_id *sid;

	if (sample->cpu != (u32)-1)
		return sample->cpu;
	sid = evlist__id2sid(turns->evlist, sample->id);
	/* Until an ID index has come, all of it is zero. */
	return sid && (sid->idx || sid->cpu.cpu || sid->tid) ? sid->cpu.cpu : -1;
}

int cs_etm_turns__add_event(struct cs_etm_turns *turns, const union perf_event *event,
			    const struct perf_sample *sample, u32 nr)
{
	const struct perf_record_switch *other = &event->context_switch;
	bool out = event->header.misc & PERF_RECORD_MISC_SWITCH_OUT;
	u32 type = event->header.type;
	struct cs_etm_cpu_turns *cpu;
	int number;

	if (type == PERF_RECORD_EXIT && intlist__has_entry(turns->running, event->fork.tid))
		intlist__remove(turns->running, intlist__find(turns->running, event->fork.tid));
	if (type != PERF_RECORD_ITRACE_START && type != PERF_RECORD_AUX &&
	    type != PERF_RECORD_SWITCH && type != PERF_RECORD_SWITCH_CPU_WIDE)
		return 0;
	turns->undated |= sample->time == (u64)-1;
	number = cpu_of(turns, sample);
	cpu = (unsigned int)number < turns->nr_cpus ? &turns->cpus[number] : NULL;

	if (type == PERF_RECORD_SWITCH && (cpu || number == -1))
		return add_switch(turns, cpu, out, sample, nr);
	if (!cpu)
		return 0;
	if (type == PERF_RECORD_AUX)
		return add_aux(cpu, &event->aux, sample);
	if (type == PERF_RECORD_ITRACE_START)
		return arrive(turns, cpu, CS_ETM_TURN_START, event->itrace_start.pid,
			      event->itrace_start.tid, nr);
	/* The first record of a CPU is all that tells which thread it had until then. */
	if (out && !last_turn(cpu) && add_turn(cpu, CS_ETM_TURN_IN, sample->pid, sample->tid, 0))
		return -ENOMEM;
	return add_turn(cpu, CS_ETM_TURN_IN, out ? other->next_prev_pid : sample->pid,
			out ? other->next_prev_tid : sample->tid, nr);
}

/*
 * Give @stream the turns after event @since, up to its AUX record. A sink of
 * one CPU is emptied at each stop, so its trace is from the last start.
 */
static void find_turns(const struct cs_etm_cpu_turns *cpu, struct cs_etm_stream *stream, u32 since)
{
	const struct cs_etm_turn *all = cpu->turns.data;
	size_t nr = auxtrace_spool__nr(&cpu->turns, *all);
	size_t end = auxtrace_bisect(0, nr, i, all[i].event > stream->last_event);
	size_t first = auxtrace_bisect(0, end, i, all[i].event > since);
	u32 before = first ? all[first - 1].starts : 0;
	bool own_sink = !stream->bytes.pages;
	size_t start;

	if (own_sink && end && all[end - 1].starts > before)
		before = all[end - 1].starts - 1;
	start = auxtrace_bisect(first, end, i, all[i].starts > before);

	/* Unless the unit was started anew, it went on with the thread that it had. */
	if (start < end && (own_sink || all[first].kind != CS_ETM_TURN_OUT))
		first = start;
	else if (first && (first == end || all[first].kind != CS_ETM_TURN_OUT))
		first--;

	stream->turns = all + first;
	stream->nr_turns = end - first;
	stream->starts = before;
}

/* A resume starts the unit too, but leaves no record. */
static bool may_pause(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel->core.attr.aux_action)
			return true;
	}
	return false;
}

static bool has_several_threads(const struct cs_etm_stream *stream)
{
	return stream->nr_turns &&
	       stream->turns[stream->nr_turns - 1].same_tid < stream->nr_turns - 1;
}

void cs_etm_turns__assign(struct cs_etm_turns *turns, const struct aux_index *index,
			  struct cs_etm_queued *first, struct cs_etm_queued *end, bool synced)
{
	struct cs_etm_queued *queued;

	/* Nothing orders the records of one thread's ring against those of another. */
	if (index->per_thread && turns->undated)
		return;

	for (queued = first; queued < end; queued++) {
		struct cs_etm_stream *stream = &queued->stream;
		struct cs_etm_cpu_turns *cpu = stream->unit ? &turns->cpus[queued->cpu] : NULL;

		if (!cpu)
			continue;
		if (cpu->record != stream->last_event) {
			cpu->earlier_record = cpu->record;
			cpu->record = stream->last_event;
			cpu->starts = 0;
			cpu->countable = !synced && !cs_etm_unit__is_v3(stream->unit) &&
					 !may_pause(turns->evlist);
		}
		/* A record with trace on a CPU's ring emptied the sink of all its units. */
		find_turns(cpu, stream,
			   max(cpu->earlier_record,
			       index->per_thread ? 0 : queued->slice->emptied));

		cpu->countable &= !stream->headless && has_several_threads(stream) &&
				  cs_etm_stream__lacks_ids(stream);
		stream->starts += cpu->starts;
		cpu->countable = cpu->countable &&
				 cs_etm_stream__count_starts(stream, &cpu->starts);
	}

	for (queued = first; queued < end; queued++) {
		struct cs_etm_stream *stream = &queued->stream;
		const struct cs_etm_turn *turn = stream->turns;
		u32 recorded;

		if (!stream->unit || !turns->cpus[queued->cpu].countable)
			continue;
		recorded = turn[stream->nr_turns - 1].starts - turn->starts +
			   (turn->kind == CS_ETM_TURN_START);
		stream->counted = recorded >= turns->cpus[queued->cpu].starts;
		stream->unseen = recorded - turns->cpus[queued->cpu].starts;
	}
}
