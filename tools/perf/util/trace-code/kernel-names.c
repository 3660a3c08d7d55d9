// SPDX-License-Identifier: GPL-2.0
/*
 * With kcore, perf has one map for all modules and BPF programs, and none for what came
 * later or runs at an alias. Give each its own map, with its symbols from kallsyms.
 */
#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <stdlib.h>
#include <symbol/kallsyms.h>

#include "auxtrace-core.h"
#include "auxtrace.h"
#include "auxtrace/search.h"
#include "data.h"
#include "session.h"
#include "symbol.h"
#include "trace-code/a64.h"
#include "trace-code/files.h"
#include "trace-code/kernel.h"

/* The smallest page of arm64 */
#define PAGE	4096

struct namer {
	struct code_kernel *kernel;
	struct machine *machine;
	struct code_window window;
	struct code_task task;
	struct code_object list;	/* names are "function\t[module]" */
	struct dso *kcore;		/* perf's own, if its symbols are those of the copy */
};

static const char *owner_of(const struct code_symbol *symbol)
{
	return strchr(symbol->name, '\t') + 1;
}

/* The other kinds of code have a KSYMBOL event when they come and go. */
static bool is_module(const char *owner)
{
	return strcmp(owner, "[bpf]") && !strstarts(owner, "[__builtin__");
}

static int take_symbol(void *data, const char *name, char type, u64 addr)
{
	struct namer *namer = data;

	if (!kallsyms__is_function(type) || !strstr(name, "\t[") || *name == '$' || !addr)
		return 0;
	return code_object__add_symbol(&namer->list, name, addr);
}

static bool has_code(struct namer *namer, u64 addr)
{
	u8 word[4];

	return code_window__read(&namer->window, &namer->task, addr, word, 4) == 4 &&
	       a64_is_code(a64_get(word));
}

static int add_map(struct namer *namer, const char *name, u64 start, u64 end,
		   struct code_symbol *first, struct code_symbol *stop)
{
	const struct code_kcore *kcore = &namer->kernel->kcore;
	const u8 *bytes = namer->kcore ? code_kcore__at(kcore, start, 1) : NULL;
	u64 offset = bytes ? bytes - code_image__bytes(kcore->copy, NULL) : 0;
	struct dso *dso = dso__new(name);
	struct map *map = NULL;

	if (dso) {
		dso__set_kernel(dso, DSO_SPACE__KERNEL);
		dso__set_loaded(dso);
		map = map__new2(start, dso);
	}
	if (map && bytes) {
		/* perf annotate then reads it as it does the kernel. */
		dso__set_binary_type(dso, DSO_BINARY_TYPE__KCORE);
		dso__set_adjust_symbols(dso, true);
		dso__set_long_name(dso, dso__long_name(namer->kcore), false);
	}
	for (; map && first < stop; first++) {
		u64 next = first + 1 < stop ? first[1].addr : end;
		struct symbol *sym;

		if (next == first->addr)
			continue;
		*strchrnul(first->name, '\t') = 0;
		sym = symbol__new(first->addr - start + offset, next - first->addr, STB_GLOBAL,
				  STT_FUNC, first->name);
		if (!sym)
			break;
		dso__insert_symbol(dso, sym);
	}
	if (map) {
		map__set_end(map, end);
		map__set_pgoff(map, offset);
		maps__insert(machine__kernel_maps(namer->machine), map);
	}
	map__put(map);
	dso__put(dso);
	return first == stop ? 0 : -ENOMEM;
}

/* The symbols from @first up to @stop are of one owner, whose code ends before @limit. */
static int name_owner(struct namer *namer, struct code_symbol *first, struct code_symbol *stop,
		      u64 limit)
{
	bool module = is_module(owner_of(first));
	u64 step = module ? PAGE : 4, start = first->addr - first->addr % step;
	u64 end = stop[-1].addr - stop[-1].addr % step + step;
	struct map *old = auxtrace_map__find_kernel(namer->machine, start);
	bool known = old &&
		     (map__start(old) == start || old == machine__kernel_map(namer->machine));
	char name[KSYM_NAME_LEN];

	while (end < limit - limit % step && has_code(namer, end))
		end += step;
	/* The size of a module includes its data, which may lie elsewhere. */
	if (old && old != machine__kernel_map(namer->machine) && module)
		map__set_end(old, min(map__end(old), known ? end : start));
	known |= old && !module;
	map__put(old);

	scnprintf(name, sizeof(name), "%s", module ? owner_of(first) : first->name);
	*strchrnul(name, '\t') = 0;
	return known ? 0 : add_map(namer, name, start, min(end, limit), first, stop);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct code_symbol *a = left, *b = right;

	return auxtrace_compare(a->addr, b->addr) ?: strcmp(a->name, b->name);
}

static int name_list(struct namer *namer)
{
	struct code_symbol *first = namer->list.symbols, *end = first + namer->list.nr_symbols,
								*stop;
	int err = 0;

	if (first)
		qsort(first, end - first, sizeof(*first), compare_addresses);
	for (; !err && first < end; first = stop) {
		stop = first + 1;
		while (stop < end && is_module(owner_of(first)) &&
		       !strcmp(owner_of(first), owner_of(stop)))
			stop++;
		err = name_owner(namer, first, stop, stop < end ? stop->addr : ~0ULL);
	}
	code_object__exit(&namer->list);
	return err;
}

/* Drop perf's maps of the copy, but for that of the kernel itself. */
static void drop_kcore_maps(struct namer *namer)
{
	const struct code_kcore *kcore = &namer->kernel->kcore;
	struct map *text = machine__kernel_map(namer->machine);

	for (const struct code_change *s = kcore->segments;
	     s < kcore->segments + kcore->nr_segments; s++) {
		for (u64 addr = s->addr; addr - s->addr < s->size;) {
			struct map *map = auxtrace_map__find_kernel(namer->machine, addr);

			addr = map && map__end(map) > addr ? map__end(map) : s->addr + s->size;
			if (map && map__start(map) != map__start(text) &&
			    dso__is_kcore(map__dso(map)))
				maps__remove(machine__kernel_maps(namer->machine), map);
			map__put(map);
		}
	}
}

static int name_modules(struct namer *namer)
{
	char path[PATH_MAX];
	int err;

	if (dso__is_kcore(map__dso(machine__kernel_map(namer->machine)))) {
		namer->kcore = map__dso(machine__kernel_map(namer->machine));
		drop_kcore_maps(namer);
	}
	scnprintf(path, sizeof(path), "%s/kcore_dir/kallsyms", namer->kernel->session->data->path);
	err = kallsyms__parse(path, namer, take_symbol) == -ENOMEM ? -ENOMEM : name_list(namer);

	namer->kcore = NULL;
	code_kcore__for_each(&namer->kernel->kcore, KCORE_CHANGE_SYMBOL, change) {
		if (!err && strchr(change->name, '\t') && is_module(strchr(change->name, '\t') + 1))
			err = take_symbol(namer, change->name, 't', change->addr);
	}
	return err ?: name_list(namer);
}

static int name_trampoline(struct namer *namer, u64 alias)
{
	char vectors[] = "tramp_vectors", leave[] = "tramp_exit";
	struct code_symbol symbols[] = { { vectors, alias }, { leave, alias } };
	u32 code[KPTI_TRAMPOLINE_SIZE / 4] = {};

	code_window__read(&namer->window, &namer->task, alias, code, sizeof(code));
	symbols[1].addr += kpti_trampoline__exit(code);
	return add_map(namer, "[kernel.trampoline]", alias, alias + sizeof(code), symbols,
		       symbols + ARRAY_SIZE(symbols));
}

int code_kernel__name(struct code_kernel *kernel)
{
	struct namer namer = {
		.kernel = kernel,
		.machine = &kernel->session->machines.host,
		.window.code = kernel->code,
		.task.kernel.space = CODE_SPACE_KERNEL,
	};
	int err;

	if (!kernel->code->patched || kernel->session->itrace_synth_opts->inject)
		return 0;
	err = kernel->kcore.copy ? name_modules(&namer) : 0;
	code_object__exit(&namer.list);
	return err ?: kernel->alias ? name_trampoline(&namer, kernel->alias) : 0;
}
