// SPDX-License-Identifier: GPL-2.0
/* Follow forks, execs, mappings and patched text, ahead of perf's own threads and maps. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "auxtrace/sideband.h"
#include "auxtrace-core.h"
#include "trace-code/files.h"
#include "trace-code/tracker.h"
#include "dso.h"
#include "event.h"
#include "intlist.h"
#include "machine.h"
#include "map.h"
#include "maps.h"
#include "sample.h"
#include "session.h"
#include "thread.h"
#include "util.h"

#define LAUNCHER	"perf-exec"
/* An exec maps the program and its interpreter. */
#define EXEC_MAPPINGS	2

int code_tracker__init(struct code_tracker *maps, struct perf_session *session)
{
	maps->session = session;
	maps->processes = intlist__new(NULL);
	maps->threads = intlist__new(NULL);
	INIT_LIST_HEAD(&maps->images);
	if (!maps->processes || !maps->threads)
		return -ENOMEM;
	return trace_code__init(&maps->code);
}

void code_tracker__exit(struct code_tracker *maps)
{
	trace_code__exit(&maps->code);
	code_images__delete(&maps->images);
	intlist__delete(maps->processes);
	intlist__delete(maps->threads);
	auxtrace_dsos__clear(&maps->files);
	zfree(&maps->barriers);
}

static int add_barrier(struct code_tracker *maps, u32 nr)
{
	if (realloc_array_as_needed(maps->barriers, maps->barriers_size, maps->nr_barriers, NULL))
		return -ENOMEM;
	maps->barriers[maps->nr_barriers++] = nr;
	return 0;
}

static int new_process(struct code_tracker *maps, pid_t pid, u32 parent, u32 nr)
{
	struct int_node *node = intlist__findnew(maps->processes, pid);
	int space = node ? code_spaces__add(&maps->code.spaces, parent, nr) : -ENOMEM;

	if (space >= 0)
		node->priv = (void *)(long)space;
	return space;
}

static int space_of(struct code_tracker *maps, pid_t pid)
{
	struct int_node *node = intlist__find(maps->processes, pid);

	return node ? (long)node->priv : CODE_SPACE_NONE;
}

/* Returns the thread's space. */
static int add_thread(struct code_tracker *maps, pid_t pid, pid_t tid, u32 nr, bool forked)
{
	struct int_node *node = intlist__findnew(maps->threads, tid);
	int space = space_of(maps, pid) ?: new_process(maps, pid, CODE_SPACE_NONE, 0);
	struct code_owner owner = { .tid = tid, .pid = pid, .space = space, .event = nr };

	if (!node || space < 0)
		return -ENOMEM;
	if (!forked && (long)node->priv == space)
		return space;
	if (node->priv && add_barrier(maps, nr))
		return -ENOMEM;

	node->priv = (void *)(long)space;
	return code_spaces__own(&maps->code.spaces, &owner) ?: space;
}

/* An event was written in the name of this thread, which it does not change. */
static int see_thread(struct code_tracker *maps, pid_t pid, pid_t tid, u32 nr)
{
	if (pid <= 0 || tid <= 0 || intlist__has_entry(maps->threads, tid))
		return 0;
	return add_thread(maps, pid, tid, nr, false);
}

static int add_fork(struct code_tracker *maps, const struct perf_record_fork *fork, u32 nr)
{
	/* perf record makes up such forks for processes whose maps it goes on to list. */
	bool inherits = !(fork->header.misc & PERF_RECORD_MISC_FORK_EXEC);

	if (!inherits && space_of(maps, fork->pid))
		return add_thread(maps, fork->pid, fork->tid, nr, false);
	if (fork->pid != fork->ppid && fork->pid == fork->tid &&
	    new_process(maps, fork->pid, inherits ? space_of(maps, fork->ppid) : 0, nr) < 0)
		return -ENOMEM;
	return add_thread(maps, fork->pid, fork->tid, nr, true);
}

static int add_comm(struct code_tracker *maps, const struct perf_record_comm *comm, u32 nr)
{
	int space = add_thread(maps, comm->pid, comm->tid, nr, false);

	if (space < 0)
		return space;
	if (comm->header.size >= offsetof(typeof(*comm), comm) + sizeof(LAUNCHER) &&
	    !memcmp(comm->comm, LAUNCHER, sizeof(LAUNCHER)))
		maps->launcher = space;
	else if (maps->launcher == (u32)space)
		maps->launcher = CODE_SPACE_NONE;

	if (!(comm->header.misc & PERF_RECORD_MISC_COMM_EXEC))
		return 0;
	return code_spaces__exec(&maps->code.spaces, space, nr);
}

static int add_mapping(struct code_tracker *maps, u32 space, u32 nr, u64 start, u64 size, u64 offset,
		       struct code_image *image)
{
	struct code_mapping mapping = {
		.start = start,
		/* The last address is kept for the mark of an exec. */
		.last = start + min(size, ~start) - 1,
		.offset = offset,
		.image = image,
		.space = space,
		.event = nr,
		/* It runs next to nothing, which must not cost the workload its first buffer. */
		.yields = space == maps->launcher,
		.undated = maps->undated,
	};

	if (!image)
		return -ENOMEM;
	mapping.anonymous = !image->read;
	mapping.jitted = code_is_jitted(image->name);
	return size && ~start ? code_spaces__map(&maps->code.spaces, &mapping) : 0;
}

static struct code_image *image_of(struct code_tracker *maps, struct map *map, const char *name,
				     bool anonymous)
{
	struct machine *machine = &maps->session->machines.host;
	struct int_node *node = auxtrace_dsos__findnew(&maps->files, map__dso(map));

	if (node && !node->priv && anonymous)
		node->priv = code_image__new_bytes(&maps->images, name, NULL, 0);
	else if (node && !node->priv)
		node->priv = code_image__new_user(&maps->images, machine, map);
	return node ? node->priv : NULL;
}

static int add_mmap(struct code_tracker *maps, union perf_event *event, u32 nr)
{
	bool second = event->header.type == PERF_RECORD_MMAP2;
	const char *name = second ? event->mmap2.filename : event->mmap.filename;
	const char *end = (const char *)event + event->header.size;
	struct machine *machine = &maps->session->machines.host;
	const struct perf_record_mmap *mmap = &event->mmap;
	struct thread *thread;
	struct map *map;
	bool anonymous;
	int ret;

	if (name >= end || !memchr(name, 0, end - name) ||
	    (event->header.misc & PERF_RECORD_MISC_MMAP_DATA))
		return 0;

	ret = add_thread(maps, mmap->pid, mmap->tid, nr, false);
	if (ret < 0)
		return ret;

	thread = machine__findnew_thread(machine, mmap->pid, mmap->tid);
	map = thread ? auxtrace_map__new(machine, thread, event) : NULL;
	if (!map)
		note_out_of_memory();
	anonymous = is_anon_memory(name) || is_no_dso_memory(name) ||
		    (second && (event->mmap2.flags & MAP_HUGETLB));
	if (map && !anonymous)
		ret = add_mapping(maps, ret, nr, mmap->start, mmap->len, map__pgoff(map),
				  image_of(maps, map, name, false));
	else
		ret = add_mapping(maps, ret, nr, mmap->start, mmap->len, mmap->start,
				  map ? image_of(maps, map, name, true) :
					code_image__new_bytes(&maps->images, name, NULL, 0));
	map__put(map);
	thread__put(thread);
	return ret;
}

static int add_text(struct code_tracker *maps, u32 nr, u64 addr, const u8 *bytes, u16 size)
{
	return add_mapping(maps, CODE_SPACE_KERNEL, nr, addr, size, 0,
			   code_image__new_bytes(&maps->images, "[patched text]", bytes, size));
}

static int add_text_poke(struct code_tracker *maps, const struct perf_record_text_poke_event *poke,
			 u32 nr)
{
	if (poke->header.size < offsetof(typeof(*poke), bytes) + poke->old_len + poke->new_len)
		return 0;

	/* A copy of kcore may have either, so the first old bytes stand from the start. */
	return add_text(maps, 0, poke->addr, poke->bytes, poke->old_len) ?:
	       add_text(maps, nr, poke->addr, poke->bytes + poke->old_len, poke->new_len);
}

static int add_event(struct code_tracker *maps, union perf_event *event,
		     const struct perf_sample *sample, u32 nr)
{
	if (sample->cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    sample->cpumode == PERF_RECORD_MISC_GUEST_USER)
		return 0;

	switch (event->header.type) {
	case PERF_RECORD_FORK:
		return add_fork(maps, &event->fork, nr);
	case PERF_RECORD_COMM:
		return add_comm(maps, &event->comm, nr);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return sample->cpumode == PERF_RECORD_MISC_KERNEL ? 0 : add_mmap(maps, event, nr);
	case PERF_RECORD_TEXT_POKE:
		return add_text_poke(maps, &event->text_poke, nr);
	case PERF_RECORD_ITRACE_START:
		return see_thread(maps, event->itrace_start.pid, event->itrace_start.tid, nr);
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (see_thread(maps, event->context_switch.next_prev_pid,
			       event->context_switch.next_prev_tid, nr) < 0)
			return -ENOMEM;
		break;
	default:
		break;
	}
	return see_thread(maps, sample->pid, sample->tid, nr);
}

int code_tracker__add_event(struct code_tracker *maps, union perf_event *event,
			   const struct perf_sample *sample, u32 nr)
{
	int ret;

	maps->undated = !sample->time || sample->time == (u64)-1;
	ret = add_event(maps, event, sample, nr);
	return min(ret, 0);
}

struct kernel {
	struct code_tracker *maps;
	struct machine *machine;
	u32 space;
	bool low;		/* it is a 32-bit one, and starts below the usual line */
};

static int add_kernel_map(struct map *map, void *data)
{
	struct kernel *kernel = data;
	struct code_tracker *maps = kernel->maps;
	u64 start = map__start(map);

	/* Without the options for guests, perf takes a guest's kernel for a module. */
	if (machine__is_host(kernel->machine) &&
	    strstarts(dso__short_name(map__dso(map)), "[guest.kernel"))
		return 0;
	if (kernel->low && start)
		maps->code.kernel_start = min(maps->code.kernel_start, start);
	return add_mapping(maps, kernel->space, 0, start, map__end(map) - start, 0,
			   code_image__new_kernel(&maps->images, kernel->machine, map));
}

static int add_kernel(struct code_tracker *maps, struct machine *machine, u32 space)
{
	struct kernel kernel = { .maps = maps, .machine = machine, .space = space };
	struct map *map = machine ? machine__kernel_map(machine) : NULL;

	if (!machine)
		return 0;
	if (map) {
		/* With vmlinux or kcore, this changes what maps there are. */
		map__load(map);
		map = machine__kernel_map(machine);
		kernel.low = machine__is_host(machine) && map__start(map) &&
			     !(map__start(map) >> 32);
	}
	return maps__for_each_map(machine__kernel_maps(machine), add_kernel_map, &kernel);
}

static int compare_events(const void *a, const void *b)
{
	return *(const u32 *)a - *(const u32 *)b;
}

/*
 * The kernel's record of a program or an interpreter spans all of its segments.
 * The holes between them are then unmapped without a record, and used again.
 */
static void trim_to_code(struct code_mapping *mapping)
{
	u64 end = code_image__code_end(mapping->image);

	if (end > mapping->offset && end - mapping->offset <= mapping->last - mapping->start)
		mapping->last = mapping->start + (end - mapping->offset) - 1;
}

static int trim_mappings(struct code_spaces *all)
{
	u32 left = 0;

	for (u32 i = 0; i < all->nr_mappings; i++) {
		struct code_mapping *mapping = &all->mappings[i];

		if (!mapping->image) {
			left = mapping->last ? EXEC_MAPPINGS : 0;
		} else if (left) {
			trim_to_code(mapping);
			left--;
		}
	}
	return code_spaces__seal(all);
}

/*
 * A record without a time can come later than the trace that needs it: from
 * another thread's ring, or from --tail-synthesize. If nothing else had its
 * addresses, the mapping may as well have been there since its program started.
 */
static int backdate_mappings(struct code_spaces *all, struct auxtrace_sideband *sideband)
{
	u32 start = 0;
	int err = 0;

	for (u32 i = 0; !err && i < all->nr_mappings; i++) {
		struct code_mapping *mapping = &all->mappings[i];

		if (!mapping->image) {
			start = mapping->event;
		} else if (mapping->undated && mapping->space >= CODE_FIXED_SPACES &&
			   !code_spaces__overlaps(all, i)) {
			err = auxtrace_sideband__hasten(sideband, mapping->event, start);
			code_mapping__backdate(mapping, start);
		}
	}
	return err ?: code_spaces__seal(all);
}

int code_tracker__seal(struct code_tracker *maps, struct auxtrace_sideband *sideband)
{
	struct machines *machines = &maps->session->machines;
	struct code_spaces *all = &maps->code.spaces;
	int err = add_kernel(maps, &machines->host, CODE_SPACE_KERNEL) ?:
		  add_kernel(maps, machines__find(machines, DEFAULT_GUEST_KERNEL_ID),
			     CODE_SPACE_GUEST) ?:
		  code_spaces__seal(all) ?: trim_mappings(all) ?: backdate_mappings(all, sideband);

	for (u32 i = 0; !err && i < all->nr_mappings; i++) {
		if (all->mappings[i].space >= CODE_FIXED_SPACES &&
		    code_spaces__replaces(all, i))
			err = add_barrier(maps, all->mappings[i].event);
	}
	if (maps->nr_barriers)
		qsort(maps->barriers, maps->nr_barriers, sizeof(*maps->barriers), compare_events);
	return err;
}
