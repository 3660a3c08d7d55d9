// SPDX-License-Identifier: GPL-2.0
/* Find the sources of the kernel's code, and map each in its layer. */
#include <errno.h>
#include <limits.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "auxtrace-core.h"
#include "auxtrace.h"
#include "data.h"
#include "env.h"
#include "session.h"
#include "symbol.h"
#include "trace-code/files.h"
#include "trace-code/kernel.h"
#include "util.h"

/* A module's file is read when the trace first gets there, or another module needs it. */
struct module {
	struct code_image image;
	struct list_head node;
	struct code_kernel *kernel;
	struct code_image *file;
	struct code_object linked, exported;
	bool is_linked, is_exported;
};

/* The maps of one machine, in the order of their addresses */
struct walk {
	struct code_kernel *kernel;
	struct machine *machine;
	u32 space;
	bool low;		/* the kernel is a 32-bit one, and starts below the usual line */
	struct map *last;
};

static int add(struct code_kernel *kernel, u32 space, u32 nr, u64 start, u64 size, u64 offset,
	       struct code_image *image)
{
	struct code_mapping mapping = code_mapping__of(nr, start, size, offset, image);

	if (!image)
		return -ENOMEM;
	/* A BPF program that is loaded later fills a hole in the copy. */
	mapping.yields = kernel->adding_copy;
	return size && ~start ? code_spaces__map(&kernel->code->spaces, space, &mapping) : 0;
}

static int add_change(struct code_kernel *kernel, u32 nr, const struct code_change *change)
{
	return add(kernel, CODE_SPACE_KERNEL, nr, change->addr, change->size, change->offset,
		   kernel->kcore.changed);
}

int code_kernel__add_ksymbol(struct code_kernel *kernel, const struct perf_record_ksymbol *event,
			     u32 nr)
{
	const struct code_kcore *kcore = &kernel->kcore;
	const struct code_change *saved = code_kcore__from(kcore, KCORE_CHANGE_KSYMBOL,
							   event->addr);
	const struct code_change *end = code_kcore__from(kcore, KCORE_CHANGE_KSYMBOL,
							 event->addr + 1);
	struct code_image *image;

	if (event->header.size <= offsetof(typeof(*event), name) ||
	    !memchr(event->name, 0, event->header.size - offsetof(typeof(*event), name)) ||
	    event->ksym_type != PERF_RECORD_KSYMBOL_TYPE_BPF)
		return 0;
	if (event->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) {
		kernel->unloaded = nr;
		return 0;
	}

	/* Timestamps are sparse, so a program counts from when its addresses were surely free. */
	for (; saved < end; saved++) {
		if (!strcmp(saved->name, event->name))
			return add_change(kernel, kernel->unloaded, saved);
	}
	image = code_image__new_bytes(kernel->images, event->name, NULL, 0);
	if (image)
		image->lacks = AUXTRACE_LOSS_BPF;
	return add(kernel, CODE_SPACE_KERNEL, kcore->copy ? kernel->unloaded : nr, event->addr,
		   event->len, 0, image);
}

static int read_module(struct module *module, struct code_object *object,
		       struct code_linker *linker)
{
	int fd = code_image__open(module->file), err;

	if (fd < 0)
		return 0;
	err = code_object__read_module(object, fd, map__start(code_image__map(module->file)),
				       linker);
	close(fd);
	return err;
}

/* perf has "[name]" for a module, and like the kernel takes a dash for an underscore. */
static bool is_called(const struct module *module, const char *name)
{
	const char *own = dso__short_name(map__dso(code_image__map(module->file))) + 1;

	for (; *name && (*own == *name || (*own == '_' && *name == '-')); own++)
		name++;
	return !*name && *own == ']';
}

static const struct code_object *find_module(struct code_linker *linker, const char *name)
{
	struct code_kernel *kernel = container_of(linker, struct code_kernel, linker);
	struct module *module;

	list_for_each_entry(module, &kernel->modules, node) {
		if (!is_called(module, name))
			continue;
		if (!module->is_exported &&
		    read_module(module, &module->exported,
				&(struct code_linker) { linker->vmlinux, NULL }))
			out_of_memory = true;
		module->is_exported = true;
		return &module->exported;
	}
	return NULL;
}

static ssize_t read_linked(struct code_image *image, u64 offset, u8 **buf, size_t size)
{
	struct module *module = container_of(image, struct module, image);
	const struct code_tables *memory = &module->linked.memory;
	struct code_kernel *kernel = module->kernel;

	if (!module->is_linked) {
		module->is_linked = true;
		if (read_module(module, &module->linked, &kernel->linker))
			return CODE_IMAGE_NO_MEMORY;
		image->sites = memory->data ? code_tables__read(memory, &kernel->code->patches) :
			       NULL;
	}
	if (!memory->data)
		return module->file->read(module->file, offset, buf, size);
	if (!image->sites || out_of_memory)
		return CODE_IMAGE_NO_MEMORY;
	if (offset >= memory->text_size)
		return 0;
	*buf = memory->data + offset;
	return min_t(u64, size, memory->text_size - offset);
}

static struct code_image *new_module(struct code_kernel *kernel, struct code_image *file)
{
	struct module *module = zalloc(sizeof(*module));

	if (!module)
		return NULL;
	module->image = (struct code_image) {
		.name = file->name,
		.unlinked = true,
		.lacks = AUXTRACE_LOSS_MODULE,
		.read = read_linked,
	};
	module->kernel = kernel;
	module->file = file;
	list_add(&module->node, &kernel->modules);
	return &module->image;
}

/* The size of a module includes its data, which may lie elsewhere. So each map ends at the next. */
static int add_last_map(struct walk *walk, u64 next)
{
	struct code_kernel *kernel = walk->kernel;
	struct map *map = walk->last;
	struct code_image *image;
	u64 end;

	if (!map)
		return 0;
	end = map__end(map);
	image = code_image__new_kernel(kernel->images, walk->machine, map);
	if (image && image->unlinked) {
		end = next > map__start(map) ? min(end, next) : end;
		image = new_module(kernel, image);
	}
	return add(kernel, walk->space, 0, map__start(map), end - map__start(map), 0, image);
}

static int take_map(struct map *map, void *data)
{
	struct walk *walk = data;
	struct trace_code *code = walk->kernel->code;
	int err;

	/* Without the options for guests, perf takes a guest's kernel for a module. */
	if (machine__is_host(walk->machine) &&
	    strstarts(dso__short_name(map__dso(map)), "[guest.kernel"))
		return 0;
	if (walk->low && map__start(map))
		code->kernel_start = min(code->kernel_start, map__start(map));
	err = add_last_map(walk, map__start(map));
	walk->last = map;
	return err;
}

static int add_maps(struct code_kernel *kernel, struct machine *machine, u32 space)
{
	struct walk walk = { .kernel = kernel, .machine = machine, .space = space };
	struct map *map = machine ? machine__kernel_map(machine) : NULL;

	if (!machine)
		return 0;
	if (map) {
		/* With vmlinux or kcore, this changes what maps there are. */
		map__load(map);
		map = machine__kernel_map(machine);
		walk.low = machine__is_host(machine) && map__start(map) && !(map__start(map) >> 32);
	}
	return maps__for_each_map(machine__kernel_maps(machine), take_map, &walk) ?:
	       add_last_map(&walk, 0);
}

/* perf looks in some of these places itself, but not under --symfs, and not if it has kcore. */
static void find_vmlinux(struct machine *machine, struct dso *dso)
{
	static const char * const places[][2] = {
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};
	const char *release = machine->env ? machine->env->os_release : NULL;

	for (size_t i = 0; release && dso__has_build_id(dso) && i < ARRAY_SIZE(places); i++) {
		struct build_id found = {};
		char path[PATH_MAX];

		scnprintf(path, sizeof(path), "%s%s%s%s", symbol_conf.symfs, places[i][0], release,
			  places[i][1]);
		if (!access(path, R_OK) && filename__read_build_id(path, &found) > 0 &&
		    dso__build_id_equal(dso, &found)) {
			symbol_conf.vmlinux_name = realpath(path, NULL);
			symbol_conf.kallsyms_name = NULL;
			return;
		}
	}
}

static int read_vmlinux(struct code_kernel *kernel, struct machine *machine)
{
	struct map *map = machine__kernel_map(machine);
	const struct ref_reloc_sym *anchor = map__kmap(map) ? map__kmap(map)->ref_reloc_sym : NULL;
	struct dso *dso = map__dso(map);
	int fd, err;

	map__load(map);
	if (dso__binary_type(dso) != DSO_BINARY_TYPE__VMLINUX ||
	    !auxtrace_dso__get_fd(dso, machine, &fd))
		return 0;
	err = code_object__read_vmlinux(&kernel->vmlinux, fd, anchor ? anchor->name : NULL,
					anchor ? anchor->addr : 0);
	dso__data_put_fd(dso);
	return err;
}

static int add_kcore(struct code_kernel *kernel, const struct code_sites *listed)
{
	struct code_kcore *kcore = &kernel->kcore;
	int err = code_kcore__patch(kcore, &kernel->code->patches, &kernel->vmlinux, listed);

	kernel->adding_copy = true;
	for (const struct code_change *s = kcore->segments;
	     s < kcore->segments + kcore->nr_segments; s++)
		err = err ?:
		      add(kernel, CODE_SPACE_KERNEL, 0, s->addr, s->size, s->offset, kcore->copy);
	code_kcore__for_each(kcore, KCORE_CHANGE_TEXT, change) {
		if (!code_kcore__at(kcore, change->addr, change->size))
			err = err ?: add_change(kernel, 0, change);
	}
	code_kcore__for_each(kcore, KCORE_CHANGE_TRAMPOLINE, change) {
		kernel->alias = change->addr;
		err = err ?: add_change(kernel, 0, change);
	}
	kernel->adding_copy = false;
	return err;
}

static int add_vmlinux(struct code_kernel *kernel, struct code_image *image)
{
	const struct code_object *vmlinux = &kernel->vmlinux;

	kernel->alias = kernel->alias ?: vmlinux->alias;
	return add(kernel, CODE_SPACE_KERNEL, 0, vmlinux->memory.addr, vmlinux->memory.size,
		   0, image) ?: add(kernel, CODE_SPACE_KERNEL,
				    0, vmlinux->alias, vmlinux->alias ? KPTI_TRAMPOLINE_SIZE : 0,
				    vmlinux->trampoline - vmlinux->memory.addr, image);
}

static int add_host(struct code_kernel *kernel, struct machine *machine)
{
	const struct code_tables *memory = &kernel->vmlinux.memory;
	struct map *map = machine__kernel_map(machine);
	bool has_kcore = kernel->kcore.copy, needs_maps;
	struct code_image *vmlinux = NULL;
	int err;

	if (map && !symbol_conf.vmlinux_name && !symbol_conf.ignore_vmlinux &&
	    (has_kcore ? kernel->wants_vmlinux : !symbol_conf.kallsyms_name))
		find_vmlinux(machine, map__dso(map));
	/* perf inject needs no symbols, and those of the kernel take long to load. */
	needs_maps = !has_kcore || symbol_conf.vmlinux_name ||
		     !kernel->session->itrace_synth_opts->inject;
	err = map && needs_maps ? read_vmlinux(kernel, machine) : 0;
	if (err)
		return err;

	if (memory->data) {
		vmlinux = code_image__new_memory(kernel->images, dso__long_name(map__dso(map)),
						 memory->data, memory->size);
		if (vmlinux)
			vmlinux->sites = code_tables__read(memory, &kernel->code->patches);
		if (!vmlinux || !vmlinux->sites)
			return -ENOMEM;
	}
	if (map && (has_kcore || vmlinux)) {
		kernel->code->text_start = map__start(machine__kernel_map(machine));
		kernel->code->text_end = map__end(machine__kernel_map(machine));
		kernel->code->patched = true;
	}
	err = has_kcore ? add_kcore(kernel, vmlinux ? vmlinux->sites : NULL) : 0;
	if (!err && vmlinux)
		err = add_vmlinux(kernel, vmlinux);
	return err ?: needs_maps ? add_maps(kernel, machine, CODE_SPACE_KERNEL) : 0;
}

int code_kernel__map(struct code_kernel *kernel)
{
	struct machines *machines = &kernel->session->machines;

	return add_host(kernel, &machines->host) ?:
	       add_maps(kernel, machines__find(machines, DEFAULT_GUEST_KERNEL_ID),
			CODE_SPACE_GUEST);
}

int code_kernel__init(struct code_kernel *kernel)
{
	const struct perf_data *data = kernel->session->data;

	INIT_LIST_HEAD(&kernel->modules);
	kernel->linker = (struct code_linker) { &kernel->vmlinux, find_module };
	return data->is_dir ? code_kcore__open(&kernel->kcore, data->path, kernel->images) : 0;
}

void code_kernel__exit(struct code_kernel *kernel)
{
	struct module *module, *next;

	if (!kernel->linker.find)
		return;
	list_for_each_entry_safe(module, next, &kernel->modules, node) {
		code_object__exit(&module->linked);
		code_object__exit(&module->exported);
		free(module);
	}
	code_object__exit(&kernel->vmlinux);
	code_kcore__exit(&kernel->kcore);
}
