// SPDX-License-Identifier: GPL-2.0
/*
 * Save the kernel code that the copy of kcore misses. That copy is made once, before
 * the workload, and arm64 sends no event when it patches its text or loads a module.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <symbol/kallsyms.h>
#include <unistd.h>

#include "../../../util/debug.h"
#include "../../../util/event.h"
#include "../../../util/evlist.h"
#include "../../../util/evsel.h"
#include "../../../util/kcore-changes.h"
#include "../../../util/record.h"
#include "../../../util/record-hints.h"
#include "../../../util/symbol.h"
#include "../../../util/target.h"
#include "../../../util/util.h"
#include "cs-etm-format.h"

/* The smallest page of arm64 */
#define PAGE		4096
#define PAGE_WORDS	(PAGE / 4)
/* No module or BPF program has more code. */
#define MAX_CODE	(128 << 20)

struct kcore {
	int fd;
	struct segment {
		u64 start, size, offset;
	} *segments;
	size_t nr, size;
};

struct kernel_watch {
	struct kcore live, copy;
	FILE *out;
	struct evlist *events;
	u64 stext, etext, sinittext, ret_to_user;
	u64 *pages;		/* those of the functions outside vmlinux */
	size_t nr_pages, pages_size;
};

static int add_segment(u64 start, u64 size, u64 offset, void *data)
{
	struct kcore *kcore = data;

	if (realloc_array_as_needed(kcore->segments, kcore->size, kcore->nr, NULL))
		return -ENOMEM;
	kcore->segments[kcore->nr++] = (struct segment) { start, size, offset };
	return 0;
}

static bool open_kcore(struct kcore *kcore, const char *path)
{
	bool is_64_bit = false;

	kcore->fd = open(path, O_RDONLY | O_CLOEXEC);
	return kcore->fd >= 0 &&
	       !file__read_maps(kcore->fd, true, add_segment, kcore, &is_64_bit) && is_64_bit;
}

static void close_kcore(struct kcore *kcore)
{
	if (kcore->fd >= 0)
		close(kcore->fd);
	free(kcore->segments);
}

static bool read_kcore(const struct kcore *kcore, u64 addr, void *buf, size_t size)
{
	for (const struct segment *s = kcore->segments; s < kcore->segments + kcore->nr; s++) {
		if (addr - s->start < s->size && size <= s->size - (addr - s->start))
			return pread(kcore->fd, buf, size, s->offset + addr - s->start) ==
			       (ssize_t)size;
	}
	return false;
}

static void write_change(struct kernel_watch *watch, enum kcore_change_kind kind, u64 addr,
			 const char *name, const void *code, size_t size)
{
	size_t name_size = strlen(name) + 1;
	struct kcore_change change = {
		cpu_to_le32(kind), cpu_to_le32(name_size), cpu_to_le64(addr), cpu_to_le64(size),
	};
	const u64 padding = 0;

	fwrite(&change, sizeof(change), 1, watch->out);
	fwrite(name, 1, name_size, watch->out);
	fwrite(&padding, 1, -name_size % 8, watch->out);
	fwrite(code, 1, size, watch->out);
	fwrite(&padding, 1, -size % 8, watch->out);
}

/* A BPF program may be gone long before the end. */
static int save_ksymbol(union perf_event *event, void *data)
{
	const struct perf_record_ksymbol *ksymbol = &event->ksymbol;
	struct kernel_watch *watch = data;
	u32 *code;

	if (event->header.type != PERF_RECORD_KSYMBOL || ksymbol->len < 4 ||
	    (ksymbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) ||
	    ksymbol->ksym_type != PERF_RECORD_KSYMBOL_TYPE_BPF)
		return 0;
	code = malloc(ksymbol->len);
	if (code && read_kcore(&watch->live, ksymbol->addr, code, ksymbol->len) &&
	    a64_is_code(le32_to_cpu(*code)))
		write_change(watch, KCORE_CHANGE_KSYMBOL, ksymbol->addr, ksymbol->name, code,
			     ksymbol->len);
	free(code);
	return 0;
}

static void watch_ksymbols(struct kernel_watch *watch)
{
	struct target all = { .system_wide = true, .uses_mmap = true };
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_id_all = 1,
		.ksymbol = 1,
		.watermark = 1,
		.wakeup_watermark = 1,
	};
	struct evlist *events = evlist__new();

	/* A start that fails frees the list. */
	if (events && !evlist__add_sb_event(events, &attr, save_ksymbol, watch) &&
	    !evlist__start_sb_thread(events, &all))
		watch->events = events;
	else
		pr_warning("Warning: cannot watch for BPF programs. Those that end early will not decode.\n");
}

static int take_symbol(void *data, const char *name, char type, u64 addr)
{
	struct kernel_watch *watch = data;

	if (!strcmp(name, "_stext"))
		watch->stext = addr;
	else if (!strcmp(name, "_etext"))
		watch->etext = addr;
	else if (!strcmp(name, "_sinittext"))
		watch->sinittext = addr;
	else if (!strcmp(name, "ret_to_user"))
		watch->ret_to_user = addr;
	if (!kallsyms__is_function(type) || !strchr(name, '['))
		return 0;

	write_change(watch, KCORE_CHANGE_SYMBOL, addr, name, "", 0);
	if (realloc_array_as_needed(watch->pages, watch->pages_size, watch->nr_pages, NULL))
		return -ENOMEM;
	watch->pages[watch->nr_pages++] = addr - addr % PAGE;
	return 0;
}

/* Returns false if the page is empty. */
static bool save_page(struct kernel_watch *watch, u64 addr)
{
	u32 now[PAGE_WORDS], then[PAGE_WORDS];
	size_t first = 0, end = PAGE_WORDS;

	if (!read_kcore(&watch->live, addr, now, PAGE) ||
	    (!now[0] && !memcmp(now, now + 1, PAGE - 4)))
		return false;
	if (!read_kcore(&watch->copy, addr, then, PAGE))
		memset(then, 0, PAGE);
	if (!memcmp(now, then, PAGE))
		return true;

	while (first < end && (now[first] == then[first] || !a64_is_code(le32_to_cpu(now[first]))))
		first++;
	while (first < end &&
	       (now[end - 1] == then[end - 1] || !a64_is_code(le32_to_cpu(now[end - 1]))))
		end--;
	if (first < end)
		write_change(watch, KCORE_CHANGE_TEXT, addr + 4 * first, "", now + first,
			     4 * (end - first));
	return true;
}

static int compare_pages(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

/* No symbol tells where a module's PLT ends, but an unmapped page follows each allocation. */
static void save_text(struct kernel_watch *watch)
{
	u64 addr;

	for (addr = watch->stext - watch->stext % PAGE; addr < watch->etext; addr += PAGE)
		save_page(watch, addr);

	qsort(watch->pages, watch->nr_pages, sizeof(*watch->pages), compare_pages);
	addr = 0;
	for (size_t i = 0; i < watch->nr_pages; i++) {
		addr = max(addr, watch->pages[i]);
		while (addr - watch->pages[i] < MAX_CODE && save_page(watch, addr))
			addr += PAGE;
	}
}

/* It lies among the read-only data, where kallsyms may have no symbol. */
static void save_trampoline(struct kernel_watch *watch)
{
	u32 code[KPTI_TRAMPOLINE_SIZE / 4], back[KPTI_RETURN_SIZE / 4], first;
	const u32 saves_x30 = 0xd51bd07e;
	u64 alias = 0;

	if (!watch->etext || !read_kcore(&watch->live, watch->ret_to_user, back, sizeof(back)))
		return;
	for (u64 addr = watch->etext - watch->etext % PAGE; !alias && addr < watch->sinittext;
	     addr += PAGE) {
		if (read_kcore(&watch->live, addr + KPTI_VECTORS_UNUSED, &first, sizeof(first)) &&
		    le32_to_cpu(first) == saves_x30 &&
		    read_kcore(&watch->live, addr, code, sizeof(code)) && !code[0])
			alias = kpti_trampoline__alias(code, back);
	}
	if (alias)
		write_change(watch, KCORE_CHANGE_TRAMPOLINE, alias, "", code, sizeof(code));
}

static void free_watch(struct kernel_watch *watch)
{
	close_kcore(&watch->live);
	close_kcore(&watch->copy);
	free(watch->pages);
	free(watch);
}

struct kernel_watch *arch_record__watch_kernel(struct evlist *evlist,
					       const struct record_opts *opts, const char *dir)
{
	const struct kcore_changes_header header = {
		KCORE_CHANGES_MAGIC, cpu_to_le64(KCORE_CHANGES_VERSION),
	};
	struct evsel *evsel = cs_etm_find_event(evlist);
	struct kernel_watch *watch;
	char path[PATH_MAX];
	int fd = -1;

	if (!evsel || evsel->core.attr.exclude_kernel)
		return NULL;
	if (!opts->kcore) {
		pr_warning("Warning: the kernel patches its code, and only --kcore saves that. Without it,\n"
			   "decoding needs vmlinux and the modules, and may lose some of the kernel's trace.\n");
		return NULL;
	}

	watch = zalloc(sizeof(*watch));
	if (!watch)
		return NULL;
	watch->copy.fd = -1;
	scnprintf(path, sizeof(path), "%s/kcore_dir/kcore", dir);
	if (open_kcore(&watch->live, "/proc/kcore") && open_kcore(&watch->copy, path)) {
		scnprintf(path, sizeof(path), "%s/" KCORE_CHANGES_FILE, dir);
		fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);
	}
	watch->out = fd < 0 ? NULL : fdopen(fd, "w");
	if (!watch->out) {
		pr_warning("Warning: code that the kernel changes from now on will not be saved.\n");
		free_watch(watch);
		return NULL;
	}
	fwrite(&header, sizeof(header), 1, watch->out);
	fflush(watch->out);
	watch_ksymbols(watch);
	return watch;
}

void arch_record__unwatch_kernel(struct kernel_watch *watch)
{
	bool failed;

	if (!watch)
		return;
	evlist__stop_sb_thread(watch->events);
	failed = kallsyms__parse("/proc/kallsyms", watch, take_symbol);
	save_trampoline(watch);
	save_text(watch);
	failed |= ferror(watch->out);
	if (fclose(watch->out) || failed)
		pr_warning("Warning: cannot save the code that the kernel has changed: %m\n");
	free_watch(watch);
}
