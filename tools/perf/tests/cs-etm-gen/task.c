// SPDX-License-Identifier: GPL-2.0
/* The directives for threads, their mappings, and the other side-band records. */
#include <elf.h>
#include <endian.h>
#include <search.h>
#include <string.h>

#include "scenario.h"

struct gen_mapping {
	const struct gen_mapping *older;
	u64 start, size;
	const u8 *code;
};

static int by_tid(const void *a, const void *b)
{
	const struct gen_thread *x = a, *y = b;

	return (x->tid > y->tid) - (x->tid < y->tid);
}

static struct gen_thread *find_thread(struct gen_scenario *s, int pid, int tid)
{
	struct gen_thread key = { .pid = pid, .tid = tid };
	struct gen_thread **thread = tsearch(&key, &s->threads, by_tid);

	if (!thread)
		gen_die("out of memory");
	if (*thread == &key)
		*thread = memcpy(gen_zalloc(sizeof(key)), &key, sizeof(key));
	return *thread;
}

/* The mappings of a process are kept in its first thread, the newest first. */
static const struct gen_mapping **mappings(struct gen_scenario *s, int pid)
{
	return &find_thread(s, pid, pid)->mappings;
}

struct gen_thread *gen_task__current(struct gen_scenario *s)
{
	if (!s->thread)
		s->thread = find_thread(s, 100, 100);
	return s->thread;
}

const u8 *gen_task__code(struct gen_scenario *s, u64 addr, u64 *size)
{
	for (const struct gen_mapping *map = *mappings(s, s->thread->pid); map; map = map->older) {
		if (addr - map->start < map->size) {
			*size = map->start + map->size - addr;
			return map->code + (addr - map->start);
		}
	}
	gen_die("thread %d has no code at %#llx", s->thread->tid, (unsigned long long)addr);
}

static struct auxtrace_writer *writer(struct gen_scenario *s)
{
	return gen_recorder__writer(&s->rec);
}

static struct auxtrace_writer_id id(struct gen_scenario *s)
{
	struct gen_thread *thread = gen_task__current(s);

	if (s->listing)
		return (struct auxtrace_writer_id) { .pid = thread->pid, .tid = thread->tid };
	return gen_recorder__id(&s->rec, s->unit->cpu, thread->pid, thread->tid);
}

static void do_thread(struct gen_scenario *s, struct gen_line *line)
{
	int tid = gen_take_number(line, "the thread ID");

	s->thread = find_thread(s, gen_take_option(line, "pid", tid), tid);
	s->thread->contained |= gen_take_flag(line, "contained");
}

/* If the unit goes on tracing, its AUX record will be in the name of the current thread. */
static void take_over(struct gen_scenario *s)
{
	if (s->rec.per_thread)
		return;
	s->unit->pid = s->thread->pid;
	s->unit->tid = s->thread->tid;
}

static void do_out(struct gen_scenario *s, struct gen_line *line __maybe_unused)
{
	auxtrace_writer__switch(writer(s), id(s), true);
}

static void do_in(struct gen_scenario *s, struct gen_line *line __maybe_unused)
{
	auxtrace_writer__switch(writer(s), id(s), false);
	take_over(s);
}

static void do_switch(struct gen_scenario *s, struct gen_line *line)
{
	struct gen_thread *prev = gen_task__current(s), *next;
	struct auxtrace_writer_id out = id(s);

	do_thread(s, line);
	next = s->thread;
	auxtrace_writer__switch_cpu_wide(writer(s), out, true, next->pid, next->tid);
	auxtrace_writer__switch_cpu_wide(writer(s), id(s), false, prev->pid, prev->tid);
	take_over(s);
}

static void do_comm(struct gen_scenario *s, struct gen_line *line)
{
	auxtrace_writer__comm(writer(s), id(s), gen_take_word(line, "the name"), false);
}

/* The bytes of a file under the root. Many processes may map one. */
static const struct gen_bytes *contents(const char *name)
{
	static struct gen_bytes files;
	struct {
		const char *name;
		struct gen_bytes bytes;
	} *file;

	gen_bytes__for_each(file, &files) {
		if (!strcmp(file->name, name))
			return &file->bytes;
	}
	file = gen_bytes__grow(&files, sizeof(*file));
	file->name = gen_strdup(name);
	file->bytes = gen_bytes__read(gen_code__path(name));
	return &file->bytes;
}

/* How a loader maps the executable segment of an ELF file. */
static struct auxtrace_writer_map text_of(const char *name, const u8 **code)
{
	const struct gen_bytes *file = contents(name);
	const Elf64_Ehdr *ehdr = (void *)file->data;

	if (file->size < sizeof(*ehdr) || memcmp(ehdr->e_ident, ELFMAG, SELFMAG) ||
	    ehdr->e_phoff + ehdr->e_phnum * sizeof(Elf64_Phdr) > file->size)
		gen_die("%s is no ELF file", name);

	for (int i = 0; i < ehdr->e_phnum; i++) {
		const Elf64_Phdr *phdr = (Elf64_Phdr *)(file->data + ehdr->e_phoff) + i;

		if (phdr->p_type == PT_LOAD && phdr->p_flags & PF_X &&
		    phdr->p_offset + phdr->p_filesz <= file->size) {
			*code = file->data + phdr->p_offset;
			return (struct auxtrace_writer_map) {
				.name = name,
				.start = phdr->p_vaddr,
				.len = phdr->p_filesz,
				.pgoff = phdr->p_offset,
			};
		}
	}
	gen_die("%s has no code", name);
}

static void map_file(struct gen_scenario *s, struct gen_line *line, const char *name)
{
	u64 number = gen_take_option(line, "build-id", 0);
	u8 build_id[AUXTRACE_WRITER_BUILD_ID_SIZE];
	const u8 *code;
	struct auxtrace_writer_map map = text_of(name, &code);
	struct gen_mapping *mapping = gen_zalloc(sizeof(*mapping));
	u64 size = map.len;

	if (gen_take_flag(line, "whole")) {
		code -= map.pgoff;
		size += map.pgoff;
		map.start -= map.pgoff;
		map.pgoff = 0;
	}
	map.start += gen_take_option(line, "bias", 0);
	map.len = gen_take_option(line, "size", size);
	map.name = gen_take_string(line, "as", name);
	if (number) {
		gen_code__build_id(number, build_id);
		map.build_id = build_id;
	}
	auxtrace_writer__mmap(writer(s), id(s), &map);

	*mapping = (struct gen_mapping) { *mappings(s, s->thread->pid), map.start, size, code };
	*mappings(s, s->thread->pid) = mapping;
}

static void do_mmap(struct gen_scenario *s, struct gen_line *line)
{
	map_file(s, line, gen_take_word(line, "the file"));
}

static void do_exec(struct gen_scenario *s, struct gen_line *line)
{
	const char *name = gen_take_word(line, "the file"), *slash = strrchr(name, '/');

	auxtrace_writer__comm(writer(s), id(s), slash ? slash + 1 : name, true);
	map_file(s, line, name);
}

/* As perf record describes a running process, from /proc */
static void do_list(struct gen_scenario *s, struct gen_line *line)
{
	const char *name = gen_take_word(line, "the file"), *slash = strrchr(name, '/');
	struct gen_thread *thread = gen_task__current(s);

	s->listing = true;
	auxtrace_writer__fork(writer(s), (struct auxtrace_writer_id) { .pid = 1, .tid = 1 },
			      thread->pid, thread->tid);
	auxtrace_writer__comm(writer(s), id(s), slash ? slash + 1 : name, false);
	map_file(s, line, name);
	s->listing = false;
}

static void map_kernel(struct gen_scenario *s, struct auxtrace_writer_map *map, bool guest)
{
	struct auxtrace_writer_id machine = { .pid = guest ? 0 : -1 };

	map->cpumode = guest ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_KERNEL;
	auxtrace_writer__mmap(writer(s), machine, map);
}

static void do_kernel(struct gen_scenario *s, struct gen_line *line)
{
	bool guest = gen_take_flag(line, "guest");
	const u8 *code;
	struct auxtrace_writer_map map = text_of(gen_take_word(line, "the file"), &code);

	map.name = guest ? "[guest.kernel.kallsyms]_text" : "[kernel.kallsyms]_text";
	map.start += gen_take_option(line, "bias", 0);
	map.pgoff = map.start;
	map_kernel(s, &map, guest);
}

static void do_module(struct gen_scenario *s, struct gen_line *line)
{
	const u8 *code;
	struct auxtrace_writer_map map = text_of(gen_take_word(line, "the file"), &code);

	map.start = gen_take_number(line, "the address");
	map.pgoff = 0;
	map_kernel(s, &map, false);
}

static void do_build_id(struct gen_scenario *s, struct gen_line *line)
{
	const char *name = gen_take_word(line, "the file");
	u16 cpumode = strcmp(name, "[kernel.kallsyms]") ? 0 : PERF_RECORD_MISC_KERNEL;
	u8 build_id[AUXTRACE_WRITER_BUILD_ID_SIZE];

	gen_code__build_id(gen_take_number(line, "the build ID"), build_id);
	auxtrace_writer__build_id(writer(s), name, build_id, cpumode);
}

static void do_fork(struct gen_scenario *s, struct gen_line *line)
{
	int tid = gen_take_number(line, "the new thread's ID");
	struct auxtrace_writer_id parent = id(s);
	int pid = gen_take_flag(line, "thread") ? parent.pid : tid;
	struct gen_thread *child = find_thread(s, pid, tid);

	*child = *s->thread;
	child->pid = pid;
	child->tid = tid;
	auxtrace_writer__fork(writer(s), parent, pid, tid);
	child->mappings = *mappings(s, parent.pid);
}

static void do_exit(struct gen_scenario *s, struct gen_line *line __maybe_unused)
{
	auxtrace_writer__exit(writer(s), id(s));
}

static void do_poke(struct gen_scenario *s, struct gen_line *line)
{
	u64 addr = gen_take_number(line, "the address");
	u32 old = htole32(gen_take_number(line, "the old instruction"));
	u32 new = htole32(gen_take_number(line, "the new instruction"));

	auxtrace_writer__text_poke(writer(s), id(s), addr, &old, &new, sizeof(new));
}

static void do_sample(struct gen_scenario *s, struct gen_line *line)
{
	struct auxtrace_writer_sample sample = { .event = GEN_EVENT_CYCLES, .period = 1 };
	struct auxtrace_writer *w = writer(s);

	if (!s->rec.cycles)
		gen_die("a sample needs 'record cycles'");
	sample.ip = line->nr ? gen_take_number(line, "the address") : s->unit->tracer.pc;
	auxtrace_writer__sample(w, id(s), &sample);
}

static void do_time(struct gen_scenario *s, struct gen_line *line)
{
	const char *time = gen_take_word(line, "the time");

	s->rec.now = gen_evaluate(time) + (*time == '+' ? s->rec.now : 0);
}

const struct gen_directive gen_task_directives[] = {
	{ "thread", do_thread },
	{ "switch", do_switch },
	{ "out", do_out },
	{ "in", do_in },
	{ "comm", do_comm },
	{ "exec", do_exec },
	{ "list", do_list },
	{ "fork", do_fork },
	{ "exit", do_exit },
	{ "mmap", do_mmap },
	{ "kernel", do_kernel },
	{ "module", do_module },
	{ "build-id", do_build_id },
	{ "poke", do_poke },
	{ "sample", do_sample },
	{ "time", do_time },
	{ NULL, NULL },
};
