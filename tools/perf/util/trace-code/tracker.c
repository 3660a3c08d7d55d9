// SPDX-License-Identifier: GPL-2.0
/* Follow forks, execs, mappings and patched text, ahead of perf's own threads and maps. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "auxtrace-core.h"
#include "auxtrace.h"
#include "auxtrace/sideband.h"
#include "dso.h"
#include "event.h"
#include "intlist.h"
#include "machine.h"
#include "map.h"
#include "sample.h"
#include "session.h"
#include "thread.h"
#include "trace-code/files.h"
#include "trace-code/tracker.h"
#include "util.h"

#define LAUNCHER	"perf-exec"
/* In place of where an event is held */
#define NOT_HELD	(~0ULL - 1)

int code_tracker__init(struct code_tracker *tracker, struct auxtrace_sideband *sideband)
{
	tracker->sideband = sideband;
	tracker->processes = intlist__new(NULL);
	INIT_LIST_HEAD(&tracker->images);
	tracker->kernel.session = sideband->session;
	tracker->kernel.code = &tracker->code;
	tracker->kernel.images = &tracker->images;
	if (!tracker->processes)
		return -ENOMEM;
	return trace_code__init(&tracker->code) ?: code_kernel__init(&tracker->kernel);
}

void code_tracker__exit(struct code_tracker *tracker)
{
	if (!tracker->sideband)
		return;
	trace_code__exit(&tracker->code);
	code_kernel__exit(&tracker->kernel);
	code_images__delete(&tracker->images);
	intlist__delete(tracker->processes);
	auxtrace_dsos__clear(&tracker->files);
	zfree(&tracker->reuses);
}

static int add_reuse(struct code_commit *commit, u32 nr)
{
	struct code_tracker *tracker = container_of(commit, struct code_tracker, commit);

	if (realloc_array_as_needed(tracker->reuses, tracker->reuses_size, tracker->nr_reuses,
				    NULL))
		return -ENOMEM;
	tracker->reuses[tracker->nr_reuses++] = nr;
	return 0;
}

static const struct code_owner *last_owner(struct code_tracker *tracker, pid_t tid)
{
	u32 next = 0;

	return code_spaces__owner(&tracker->code.spaces, tid, ~0U, &next);
}

static int new_process(struct code_tracker *tracker, pid_t pid, u32 parent, u32 nr)
{
	struct int_node *node = intlist__findnew(tracker->processes, pid);
	int space = node ? code_spaces__add(&tracker->code.spaces, parent, nr) : -ENOMEM;

	if (space >= 0)
		node->priv = (void *)(long)space;
	return space;
}

static int space_of(struct code_tracker *tracker, pid_t pid)
{
	struct int_node *node = intlist__find(tracker->processes, pid);

	return node && tracker->code.spaces.spaces[(long)node->priv] ? (long)node->priv :
									CODE_SPACE_NONE;
}

/* Returns the thread's space. */
static int add_thread(struct code_tracker *tracker, pid_t pid, pid_t tid, u32 nr, bool forked)
{
	int space = space_of(tracker, pid) ?: new_process(tracker, pid, CODE_SPACE_NONE, 0);
	struct code_owner owner = { .pid = pid, .space = space, .event = nr };
	const struct code_owner *last = last_owner(tracker, tid);

	if (space < 0 || (!forked && last && last->space == owner.space))
		return space;
	if (last && add_reuse(&tracker->commit, nr))
		return -ENOMEM;
	return code_spaces__own(&tracker->code.spaces, tid, &owner) ?: space;
}

void code_tracker__forget(struct code_tracker *tracker, pid_t tid, u32 nr)
{
	u32 next = 0;
	const struct code_owner *owner = code_spaces__owner(&tracker->code.spaces, tid, nr, &next);
	struct int_node *process = owner ? intlist__find(tracker->processes, owner->pid) : NULL;

	code_spaces__disown(&tracker->code.spaces, tid, nr);
	if (process && !tracker->code.spaces.spaces[(long)process->priv])
		intlist__remove(tracker->processes, process);
}

/* An event was written in the name of this thread, which it does not change. */
static int see_thread(struct code_tracker *tracker, pid_t pid, pid_t tid, u32 nr)
{
	if (pid <= 0 || tid <= 0 || last_owner(tracker, tid))
		return 0;
	return add_thread(tracker, pid, tid, nr, false);
}

static int add_fork(struct code_tracker *tracker, const struct perf_record_fork *fork, u32 nr)
{
	/* perf record makes up such forks for processes whose maps it goes on to list. */
	bool inherits = !(fork->header.misc & PERF_RECORD_MISC_FORK_EXEC);

	if (!inherits && space_of(tracker, fork->pid))
		return add_thread(tracker, fork->pid, fork->tid, nr, false);
	if (fork->pid != fork->ppid && fork->pid == fork->tid &&
	    new_process(tracker, fork->pid, inherits ? space_of(tracker, fork->ppid) : 0, nr) < 0)
		return -ENOMEM;
	return add_thread(tracker, fork->pid, fork->tid, nr, true);
}

static int add_comm(struct code_tracker *tracker, const struct perf_record_comm *comm, u32 nr)
{
	int space = add_thread(tracker, comm->pid, comm->tid, nr, false);

	if (space < 0)
		return space;
	if (comm->header.size >= offsetof(typeof(*comm), comm) + sizeof(LAUNCHER) &&
	    !memcmp(comm->comm, LAUNCHER, sizeof(LAUNCHER)))
		tracker->launcher = space;
	else if (tracker->launcher == (u32)space)
		tracker->launcher = CODE_SPACE_NONE;

	if (!(comm->header.misc & PERF_RECORD_MISC_COMM_EXEC))
		return 0;
	return code_spaces__exec(&tracker->code.spaces, space, nr);
}

static int add_mapping(struct code_tracker *tracker, u32 space, u32 nr, u64 start, u64 size,
		       u64 offset, struct code_image *image)
{
	struct code_mapping mapping = code_mapping__of(nr, start, size, offset, image);

	if (!image)
		return -ENOMEM;
	/* It runs next to nothing, which must not cost the workload its first buffer. */
	mapping.yields = space == tracker->launcher;
	mapping.undated = tracker->undated;
	mapping.anonymous = !image->read;
	mapping.jitted = code_is_jitted(image->name);
	return size && ~start ? code_spaces__map(&tracker->code.spaces, space, &mapping) : 0;
}

static struct code_image *image_of(struct code_tracker *tracker, struct map *map, const char *name,
				   bool anonymous)
{
	struct machine *machine = &tracker->sideband->session->machines.host;
	struct int_node *node = auxtrace_dsos__findnew(&tracker->files, map__dso(map));

	if (node && !node->priv && anonymous)
		node->priv = code_image__new_bytes(&tracker->images, name, NULL, 0);
	else if (node && !node->priv)
		node->priv = code_image__new_user(&tracker->images, machine, map);
	return node ? node->priv : NULL;
}

static int add_mmap(struct code_tracker *tracker, union perf_event *event, u32 nr)
{
	bool second = event->header.type == PERF_RECORD_MMAP2;
	const char *name = second ? event->mmap2.filename : event->mmap.filename;
	const char *end = (const char *)event + event->header.size;
	struct machine *machine = &tracker->sideband->session->machines.host;
	const struct perf_record_mmap *mmap = &event->mmap;
	struct thread *thread;
	struct map *map;
	bool anonymous;
	int ret;

	if (name >= end || !memchr(name, 0, end - name) ||
	    (event->header.misc & PERF_RECORD_MISC_MMAP_DATA))
		return 0;

	ret = add_thread(tracker, mmap->pid, mmap->tid, nr, false);
	if (ret < 0)
		return ret;

	thread = machine__findnew_thread(machine, mmap->pid, mmap->tid);
	map = thread ? auxtrace_map__new(machine, thread, event) : NULL;
	if (!map)
		note_out_of_memory();
	anonymous = is_anon_memory(name) || is_no_dso_memory(name) ||
		    (second && (event->mmap2.flags & MAP_HUGETLB));
	if (map && !anonymous)
		ret = add_mapping(tracker, ret, nr, mmap->start, mmap->len, map__pgoff(map),
				  image_of(tracker, map, name, false));
	else
		ret = add_mapping(tracker, ret, nr, mmap->start, mmap->len, mmap->start,
				  map ? image_of(tracker, map, name, true) :
					code_image__new_bytes(&tracker->images, name, NULL, 0));
	map__put(map);
	thread__put(thread);
	return ret;
}

static int add_text(struct code_tracker *tracker, u32 nr, u64 addr, const u8 *bytes, u16 size)
{
	return add_mapping(tracker, CODE_SPACE_KERNEL, nr, addr, size, 0,
			   code_image__new_bytes(&tracker->images, "[patched text]", bytes, size));
}

static int add_text_poke(struct code_tracker *tracker,
			 const struct perf_record_text_poke_event *poke, u32 nr)
{
	if (poke->header.size < offsetof(typeof(*poke), bytes) + poke->old_len + poke->new_len)
		return 0;

	/* A copy of kcore may have either, so the first old bytes stand from the start. */
	return add_text(tracker, 0, poke->addr, poke->bytes, poke->old_len) ?:
	       add_text(tracker, nr, poke->addr, poke->bytes + poke->old_len, poke->new_len);
}

static int add_event(struct code_tracker *tracker, union perf_event *event,
		     const struct perf_sample *sample, u32 nr)
{
	if (sample->cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    sample->cpumode == PERF_RECORD_MISC_GUEST_USER)
		return 0;

	switch (event->header.type) {
	case PERF_RECORD_FORK:
		return add_fork(tracker, &event->fork, nr);
	case PERF_RECORD_COMM:
		return add_comm(tracker, &event->comm, nr);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return sample->cpumode == PERF_RECORD_MISC_KERNEL ? 0 :
								    add_mmap(tracker, event, nr);
	case PERF_RECORD_TEXT_POKE:
		return add_text_poke(tracker, &event->text_poke, nr);
	case PERF_RECORD_KSYMBOL:
		/* perf has maps for the programs that were there at the start. */
		if (!tracker->undated &&
		    code_kernel__add_ksymbol(&tracker->kernel, &event->ksymbol, nr))
			return -ENOMEM;
		break;
	case PERF_RECORD_ITRACE_START:
		return see_thread(tracker, event->itrace_start.pid, event->itrace_start.tid, nr);
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (see_thread(tracker, event->context_switch.next_prev_pid,
			       event->context_switch.next_prev_tid, nr) < 0)
			return -ENOMEM;
		break;
	default:
		break;
	}
	return see_thread(tracker, sample->pid, sample->tid, nr);
}

int code_tracker__add_event(struct code_tracker *tracker, union perf_event *event,
			    const struct perf_sample *sample, bool held)
{
	const struct auxtrace_sideband *sideband = tracker->sideband;
	int ret;

	tracker->undated = 0;
	if (!sample->time || sample->time == (u64)-1)
		tracker->undated = 1 + (held ? sideband->held.size : NOT_HELD);
	ret = add_event(tracker, event, sample, sideband->nr + 1);
	return min(ret, 0);
}

static int hasten(struct code_commit *commit, u64 at, u32 after)
{
	struct code_tracker *tracker = container_of(commit, struct code_tracker, commit);

	return at == NOT_HELD ? 0 : auxtrace_sideband__hasten(tracker->sideband, at, after);
}

static int compare_events(const void *a, const void *b)
{
	return *(const u32 *)a - *(const u32 *)b;
}

int code_tracker__commit(struct code_tracker *tracker, u32 oldest)
{
	bool first = !tracker->has_kernel;
	int err = first ? code_kernel__map(&tracker->kernel) : 0;
	size_t old = 0;

	tracker->has_kernel = true;
	tracker->commit = (struct code_commit) { hasten, add_reuse, code_image__code_end, oldest };
	err = err ?: code_spaces__commit(&tracker->code.spaces, &tracker->commit);
	if (!err && first)
		err = code_kernel__name(&tracker->kernel);
	if (err || !tracker->nr_reuses)
		return err;

	qsort(tracker->reuses, tracker->nr_reuses, sizeof(*tracker->reuses), compare_events);
	while (old < tracker->nr_reuses && tracker->reuses[old] <= tracker->sideband->delivered)
		old++;
	tracker->nr_reuses -= old;
	memmove(tracker->reuses, tracker->reuses + old,
		tracker->nr_reuses * sizeof(*tracker->reuses));
	return 0;
}
