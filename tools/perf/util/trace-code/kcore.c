// SPDX-License-Identifier: GPL-2.0
/* Read the copy of kcore and the file of changes, and join the two. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <unistd.h>

#include "auxtrace/search.h"
#include "debug.h"
#include "symbol.h"
#include "trace-code/a64.h"
#include "trace-code/files.h"
#include "trace-code/kcore.h"
#include "trace-code/link.h"
#include "util.h"

/* Words that changed so near to each other changed together. */
#define ONE_CHANGE	8

static int add_segment(u64 start, u64 size, u64 offset, void *data)
{
	struct code_kcore *kcore = data;
	size_t file_size;

	code_image__bytes(kcore->copy, &file_size);
	if (offset >= file_size)
		return 0;
	if (realloc_array_as_needed(kcore->segments, kcore->segments_size, kcore->nr_segments,
				    NULL))
		return -ENOMEM;
	kcore->segments[kcore->nr_segments++] = (struct code_change) {
		.addr = start, .size = min_t(u64, size, file_size - offset), .offset = offset,
	};
	return 0;
}

static int compare_changes(const void *left, const void *right)
{
	const struct code_change *a = left, *b = right;

	return auxtrace_compare(a->kind, b->kind) ?: auxtrace_compare(a->addr, b->addr) ?:
	       auxtrace_compare(a->offset, b->offset);
}

static int read_changes(struct code_kcore *kcore)
{
	size_t size, pos = sizeof(struct kcore_changes_header);
	const void *data = code_image__bytes(kcore->changed, &size);
	const struct kcore_changes_header *header = data;

	if (size < pos || memcmp(header->magic, KCORE_CHANGES_MAGIC, sizeof(header->magic))) {
		pr_err("%s is damaged. Remove it to decode with the copy of kcore alone.\n",
		       kcore->changed->name);
		return -EINVAL;
	}
	if (le64_to_cpu(header->version) > KCORE_CHANGES_VERSION) {
		pr_err("%s has version %" PRIu64 ", which needs a newer perf.\n",
		       kcore->changed->name, (u64)le64_to_cpu(header->version));
		return -EINVAL;
	}

	while (pos + sizeof(struct kcore_change) <= size) {
		const struct kcore_change *record = data + pos;
		u64 name_size = le32_to_cpu(record->name_size);
		struct code_change change = {
			.kind = le32_to_cpu(record->kind),
			.addr = le64_to_cpu(record->addr),
			.size = le64_to_cpu(record->size),
			.offset = pos + sizeof(*record) + round_up(name_size, 8),
			.name = (const char *)(record + 1),
		};

		if (change.offset > size || change.size > size - change.offset || !name_size ||
		    change.name[name_size - 1])
			break;
		if (realloc_array_as_needed(kcore->changes, kcore->changes_size, kcore->nr_changes,
					    NULL))
			return -ENOMEM;
		kcore->changes[kcore->nr_changes++] = change;
		pos = change.offset + round_up(change.size, 8);
	}
	if (pos < size)
		ui__warning("%s is cut short, so some kernel code may be missing.\n",
			    kcore->changed->name);
	if (kcore->nr_changes)
		qsort(kcore->changes, kcore->nr_changes, sizeof(*kcore->changes), compare_changes);
	return 0;
}

int code_kcore__open(struct code_kcore *kcore, const char *dir, struct list_head *list)
{
	char path[PATH_MAX];
	bool is_64_bit = false;
	int fd;

	scnprintf(path, sizeof(path), "%s/kcore_dir/kcore", dir);
	fd = open(path, O_RDONLY);
	if (fd < 0)
		return 0;
	kcore->copy = code_image__new_file(list, path, fd);
	if (!kcore->copy || file__read_maps(fd, true, add_segment, kcore, &is_64_bit) || !is_64_bit)
		code_kcore__exit(kcore);
	close(fd);

	scnprintf(path, sizeof(path), "%s/" KCORE_CHANGES_FILE, dir);
	fd = kcore->copy ? open(path, O_RDONLY) : -1;
	if (fd < 0)
		return 0;
	kcore->changed = code_image__new_file(list, path, fd);
	close(fd);
	return kcore->changed ? read_changes(kcore) : 0;
}

void code_kcore__exit(struct code_kcore *kcore)
{
	free(kcore->segments);
	free(kcore->changes);
	*kcore = (struct code_kcore) {};
}

const struct code_change *code_kcore__from(const struct code_kcore *kcore,
					   enum kcore_change_kind kind, u64 addr)
{
	const struct code_change wanted = { .kind = kind, .addr = addr };

	return kcore->changes + auxtrace_bisect(0, kcore->nr_changes, i,
						compare_changes(&kcore->changes[i], &wanted) >= 0);
}

u8 *code_kcore__at(const struct code_kcore *kcore, u64 addr, u64 size)
{
	for (size_t i = 0; i < kcore->nr_segments; i++) {
		const struct code_change *segment = &kcore->segments[i];
		u64 offset = addr - segment->addr;

		if (offset < segment->size && size <= segment->size - offset)
			return code_image__bytes(kcore->copy, NULL) + segment->offset + offset;
	}
	return NULL;
}

/* A kprobe's BRK hides an instruction, and the trace has the same exception with either. */
static bool is_real(u32 insn)
{
	return a64_is_code(insn) && (insn & 0xffe0001f) != 0xd4200000;
}

/*
 * Give the copy the sites that vmlinux lists. One may change and change back, which no copy
 * shows.
 */
static int adopt_sites(struct code_kcore *kcore, struct code_patches *patches, u64 addr,
		       const struct code_sites *listed)
{
	struct code_sites *sites = kcore->copy->sites;
	int err = 0;

	for (const struct code_site *site = listed->all; !err && site < listed->all + listed->nr;
	     site++) {
		const u8 *at = code_kcore__at(kcore, addr + site->offset, 4);
		u32 word = at ? a64_get(at) : 0;
		bool form = !patches->alike(word, site->words[0]);
		struct code_switch *sw = site->sw;

		/* The copy may have been made while a key was changing. */
		if (!is_real(word) || (sw->nr_seen && sw->form != form))
			continue;
		sw->form = form;
		sw->open = false;
		err = sw->nr_seen ? 0 : code_switch__saw(sw, form, 0) ?:
		      code_switch__saw(sw, form, ~0ULL);
		if (!err && !sw->constant)
			err = code_sites__add(sites, at - sites->data, form ? site->words[0] : word,
					      form ? word : site->words[1], sw);
	}
	code_sites__finish(sites);
	return err;
}

/* The word at @offset of the copy became @new, along with those from address @first on. */
static int add_change(struct code_patches *patches, struct code_sites *sites,
		      const struct code_site *listed, u64 offset, u32 new, u64 first)
{
	struct code_switch *sw = listed ? listed->sw : NULL;

	if (sw && listed->offset == offset && listed->words[!sw->form] == new) {
		sw->open = true;
		sw->seen[1].form = !sw->form;
		return 0;
	}
	/* The odd number keeps it apart from the switch of an ftrace site. */
	sw = code_patches__switch(patches, first + 1);
	return code_sites__add(sites, offset, a64_get(sites->data + offset), new, sw) ?:
	       sw->nr_seen ? 0 : code_switch__saw(sw, false, 0) ?:
	       code_switch__saw(sw, true, ~0ULL);
}

static int apply_changes(struct code_kcore *kcore, struct code_patches *patches)
{
	struct code_sites *sites = kcore->copy->sites;
	size_t nr_listed = sites->nr;
	u64 first = 0, last = 0;
	int err = 0;

	code_kcore__for_each(kcore, KCORE_CHANGE_TEXT, change) {
		const u8 *end = code_image__bytes(kcore->changed, NULL) + change->offset;
		u8 *start = code_kcore__at(kcore, change->addr, change->size);

		for (u64 i = 0; !err && start && i + 4 <= change->size; i += 4) {
			u32 old = a64_get(start + i), new = a64_get(end + i);
			u64 offset = start + i - sites->data;
			size_t at;

			if (!is_real(old) && a64_is_code(new))
				a64_put(start + i, new);
			if (!is_real(old) || !is_real(new) || old == new)
				continue;
			first = change->addr + i - last > ONE_CHANGE ? change->addr + i : first;
			last = change->addr + i;
			at = auxtrace_bisect(0, nr_listed, n, sites->all[n].offset >= offset);
			if (!patches->alike(old, new))
				err = add_change(patches, sites,
						 at < nr_listed ? &sites->all[at] : NULL, offset,
						 new, first);
		}
	}
	code_sites__finish(sites);
	return err;
}

int code_kcore__patch(struct code_kcore *kcore, struct code_patches *patches,
		      const struct code_object *vmlinux, const struct code_sites *listed)
{
	kcore->copy->sites = code_patches__add_image(patches, code_image__bytes(kcore->copy, NULL));
	if (!kcore->copy->sites)
		return -ENOMEM;
	return (listed ? adopt_sites(kcore, patches, vmlinux->memory.addr, listed) : 0) ?:
	       apply_changes(kcore, patches);
}
