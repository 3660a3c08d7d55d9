// SPDX-License-Identifier: GPL-2.0
/* Find where each binary of a process was loaded, and look an address up in its variables. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "auxtrace-core.h"
#include "machine.h"
#include "map.h"
#include "maps.h"
#include "session.h"
#include "symbol.h"
#include "thread.h"
#include "trace-export/profile.h"
#include "trace-export/variables.h"
#include "util.h"

struct walk {
	struct auxtrace_variables *variables;
	struct auxtrace_process *process;
};

/* Of aliases, the shortest name comes last, and is found. */
static int compare_objects(const void *left, const void *right)
{
	const struct auxtrace_object *a = left, *b = right;

	return auxtrace_compare(a->address, b->address) ?: auxtrace_compare(a->size, b->size) ?:
	       auxtrace_compare(strlen(b->name), strlen(a->name)) ?: strcmp(a->name, b->name);
}

static int compare_loaded(const void *left, const void *right)
{
	const struct auxtrace_loaded *a = left, *b = right;

	return auxtrace_compare(a->start, b->start);
}

/* NULL for want of memory */
static const struct auxtrace_objects *objects_of(struct auxtrace_variables *variables,
						 const struct auxtrace_binary *binary)
{
	struct auxtrace_objects *objects;
	struct int_node *node;

	variables->by_binary = variables->by_binary ?: intlist__new(NULL);
	node = variables->by_binary ? intlist__findnew(variables->by_binary, (uintptr_t)binary) :
	       NULL;
	if (!node || node->priv)
		return node ? node->priv : NULL;
	objects = zalloc(sizeof(*objects));
	node->priv = objects;
	if (!objects)
		return NULL;
	objects->binary = binary;
	if (auxtrace_objects__read(objects, variables->profile->functions->names))
		return NULL;
	if (objects->nr)
		qsort(objects->all, objects->nr, sizeof(*objects->all), compare_objects);
	return objects;
}

static int add_map(struct map *map, void *data)
{
	const struct walk *walk = data;
	struct auxtrace_process *process = walk->process;
	const struct auxtrace_objects *objects;
	const struct auxtrace_binary *binary;
	u64 bias, start = map__start(map);

	if (!dso__kernel(map__dso(map)) && !(map__prot(map) & PROT_EXEC))
		return 0;
	binary = auxtrace_binaries__findnew(&walk->variables->profile->binaries,
					    walk->variables->profile->machine, map);
	if (!binary || binary->why_unusable || binary->module)
		return binary ? 0 : -ENOMEM;
	objects = objects_of(walk->variables, binary);
	if (!objects || realloc_array_as_needed(process->all, process->size, process->nr, NULL))
		return -ENOMEM;

	bias = start - auxtrace_map__offset(map, start) +
	       binary->segments->offset - binary->segments->address;
	if (objects->nr)
		process->all[process->nr++] =
			(struct auxtrace_loaded) { objects->all->address + bias, bias, objects };
	return 0;
}

static int read_process(struct auxtrace_variables *variables, const struct arm_spe_origin *origin,
			struct auxtrace_process *process)
{
	struct thread *thread = machine__findnew_thread(variables->profile->machine, origin->pid,
							origin->tid);
	struct map *kernel = machine__kernel_map(variables->profile->machine);
	struct walk walk = { variables, process };
	int err;

	process->pid = origin->pid;
	process->epoch = origin->epoch;
	process->nr = 0;
	err = thread ? maps__for_each_map(thread__maps(thread), add_map, &walk) : -ENOMEM;
	/* perf loads vmlinux when it first has a sample there. */
	if (!err && kernel && dso__loaded(map__dso(kernel)))
		err = add_map(kernel, &walk);
	if (process->nr)
		qsort(process->all, process->nr, sizeof(*process->all), compare_loaded);
	thread__put(thread);
	return err;
}

static int find_mapping(struct auxtrace_variables *variables, const struct arm_spe_origin *origin,
			u64 addr, struct auxtrace_datum *datum)
{
	struct thread *thread = machine__findnew_thread(variables->profile->machine, origin->pid,
							origin->tid);
	const char *name = addr >> 63 ? "[kernel]" : NULL;
	struct addr_location al;

	addr_location__init(&al);
	if (thread && !name && thread__find_map(thread, PERF_RECORD_MISC_USER, addr, &al))
		name = dso__long_name(map__dso(al.map));
	/* perf takes anonymous memory for the code of a JIT. */
	if (name && strstarts(name, "/tmp/perf-"))
		name = "//anon";
	datum->name = name ? auxtrace__intern(variables->profile->functions->names, name, "") :
		      NULL;
	addr_location__exit(&al);
	thread__put(thread);
	return !thread || (name && !datum->name) ? -ENOMEM : 0;
}

int auxtrace_variables__find(struct auxtrace_variables *variables,
			     const struct arm_spe_origin *origin, u64 addr,
			     struct auxtrace_datum *datum)
{
	struct auxtrace_process *process =
		&variables->processes[(u32)origin->pid % AUXTRACE_NR_PROCESSES];
	int err = process->pid == origin->pid && process->epoch == origin->epoch ? 0 :
		  read_process(variables, origin, process);
	size_t at = auxtrace_bisect(0, process->nr, i, process->all[i].start > addr);

	*datum = (struct auxtrace_datum) {};
	if (!err && at) {
		const struct auxtrace_objects *objects = process->all[at - 1].objects;
		u64 address = addr - process->all[at - 1].bias;
		const struct auxtrace_object *object =
			&objects->all[auxtrace_bisect(1, objects->nr, i,
						      objects->all[i].address > address) - 1];

		if (address - object->address < object->size) {
			*datum = (struct auxtrace_datum) {
				object->name, objects->binary, object->address,
					address - object->address,
			};
			return 0;
		}
	}
	return err ?: find_mapping(variables, origin, addr, datum);
}

void auxtrace_variables__start(struct auxtrace_variables *variables,
			       struct auxtrace_profile *profile)
{
	variables->profile = profile;
	for (int i = 0; i < AUXTRACE_NR_PROCESSES; i++)
		variables->processes[i].epoch = 0;
}

void auxtrace_variables__exit(struct auxtrace_variables *variables)
{
	for (struct int_node *node = variables->by_binary ? intlist__first(variables->by_binary) :
	     NULL; node; node = intlist__next(node)) {
		struct auxtrace_objects *objects = node->priv;

		free(objects ? objects->all : NULL);
		free(objects);
	}
	intlist__delete(variables->by_binary);
	for (int i = 0; i < AUXTRACE_NR_PROCESSES; i++)
		free(variables->processes[i].all);
}
