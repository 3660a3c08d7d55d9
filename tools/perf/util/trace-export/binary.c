// SPDX-License-Identifier: GPL-2.0
/* Tell which dsos are one binary, and find its file. */
#include <errno.h>
#include <limits.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace-core.h"
#include "build-id.h"
#include "debug.h"
#include "dso.h"
#include "intlist.h"
#include "map.h"
#include "strlist.h"
#include "symbol.h"
#include "trace-export/binary.h"
#include "util.h"
#include "util/hashmap.h"
#include "vdso.h"

#define MAX_BINARIES	(1 << (AUXTRACE_PLACE_BITS - AUXTRACE_PLACE_OFFSET_BITS))
/* A file name must have room for this, an ID and an extension. */
#define MAX_NAME	190

static struct auxtrace_binary *add_binary(struct auxtrace_binaries *binaries, const char *name,
					  const char *id)
{
	struct auxtrace_binary *binary;

	if (binaries->nr == MAX_BINARIES ||
	    realloc_array_as_needed(binaries->all, binaries->size, binaries->nr, NULL))
		return NULL;
	binary = zalloc(sizeof(*binary));
	if (!binary)
		return NULL;

	binary->place = (u64)binaries->nr << AUXTRACE_PLACE_OFFSET_BITS;
	binary->name = strdup(name);
	binary->id = strdup(id);
	binary->why_unusable = "its file was not found";
	binaries->all[binaries->nr++] = binary;
	return binary->name && binary->id ? binary : NULL;
}

int auxtrace_binaries__init(struct auxtrace_binaries *binaries)
{
	struct auxtrace_binary *unknown = add_binary(binaries, "[unknown]", "");

	binaries->keys = strlist__new(NULL, NULL);
	binaries->by_key = intlist__new(NULL);
	if (!unknown || !binaries->keys || !binaries->by_key)
		return -ENOMEM;
	unknown->why_unusable = "it is in no file";
	return 0;
}

void auxtrace_binaries__exit(struct auxtrace_binaries *binaries)
{
	for (size_t i = 0; i < binaries->nr; i++) {
		struct auxtrace_binary *binary = binaries->all[i];

		free(binary->name);
		free(binary->id);
		free(binary->path);
		free(binary->dwarf_path);
		free(binary->segments);
		free(binary);
	}
	zfree(&binaries->all);
	strlist__delete(binaries->keys);
	intlist__delete(binaries->by_key);
}

static int check_file(const char *path, const struct stat *then)
{
	struct stat now;

	if (!then->st_mode ||
	    (!stat(path, &now) && now.st_ino == then->st_ino && now.st_size == then->st_size &&
	     !memcmp(&now.st_mtim, &then->st_mtim, sizeof(now.st_mtim))))
		return 0;
	pr_err("%s changed while it was being read. Convert with the build that was traced.\n",
	       path);
	return -ESTALE;
}

int auxtrace_binaries__check_files(const struct auxtrace_binaries *binaries)
{
	int err = 0;

	for (size_t i = 0; !err && i < binaries->nr; i++) {
		const struct auxtrace_binary *binary = binaries->all[i];

		err = check_file(binary->path, &binary->file) ?:
		      check_file(binary->dwarf_path, &binary->dwarf_file);
	}
	return err;
}

static void name_of(struct dso *dso, char *name)
{
	const char *path = dso__long_name(dso), *slash = strrchr(path, '/');

	/* A kernel takes the name of the file that it is found in. */
	if (dso__kernel(dso) && strstr(path, "/.build-id/"))
		path = "vmlinux";
	else if (dso__is_kcore(dso) && !strstarts(dso__short_name(dso), "[kernel."))
		path = dso__short_name(dso);
	else if (slash && slash[1])
		path = slash + 1;
	scnprintf(name, MAX_NAME, "%s", path);
	auxtrace__tame_name(name, "/");
}

static struct auxtrace_binary *find_by_key(struct auxtrace_binaries *binaries, struct dso *dso,
					   const struct build_id *bid)
{
	char name[MAX_NAME], id[SBUILD_ID_SIZE], key[sizeof(name) + sizeof(id)];
	struct int_node *node;

	name_of(dso, name);
	if (bid->size)
		build_id__snprintf(bid, id, sizeof(id));
	else
		scnprintf(id, sizeof(id), "path-%zx", str_hash(dso__long_name(dso)));
	scnprintf(key, sizeof(key), "%s/%s", name, id);

	if (strlist__add(binaries->keys, key) == -ENOMEM)
		return NULL;
	node = intlist__findnew(binaries->by_key,
				(unsigned long)strlist__find(binaries->keys, key)->s);
	if (node && !node->priv)
		node->priv = add_binary(binaries, name, id);
	return node ? node->priv : NULL;
}

static struct auxtrace_binary *find_by_file(struct auxtrace_binaries *binaries,
					    struct machine *machine, struct dso *dso)
{
	bool known = dso__has_build_id(dso);
	struct auxtrace_binary *binary;
	struct build_id found = {};
	char link[32], path[PATH_MAX];
	int fd;

	if (!auxtrace_dso__get_fd(dso, machine, &fd))
		return find_by_key(binaries, dso, known ? dso__bid(dso) : &found);

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (filename__read_build_id(link, &found) <= 0)
		found.size = 0;
	/* Some recordings pad an ID with zeroes, so the file's own is preferred. */
	if (known && (!found.size || !dso__build_id_equal(dso, &found))) {
		binary = find_by_key(binaries, dso, dso__bid(dso));
		if (binary && binary->why_unusable)
			binary->why_unusable = "its file is of another build";
	} else {
		binary = find_by_key(binaries, dso, &found);
		if (binary && dso__is_kcore(dso)) {
			binary->why_unusable =
				"kcore has no link addresses, and no vmlinux was found; give --vmlinux";
		} else if (binary && !binary->path) {
			/* What is open of a compressed module is a copy that has no name. */
			binary->path = strdup(realpath(link, path) ?: dso__long_name(dso));
			if (!dso__is_vdso(dso) && !dso__needs_decompress(dso))
				fstat(fd, &binary->file);
			if (!binary->path || auxtrace_binary__read_elf(binary, fd))
				binary = NULL;
		}
	}
	dso__data_put_fd(dso);
	return binary;
}

/* Distributions keep it under the module's path, less any suffix of compression. */
static char *module_dwarf(struct dso *dso)
{
	const char *tail = strstr(dso__long_name(dso), "/lib/modules/");
	const char *end = tail ? strstr(strrchr(tail, '/'), ".ko") : NULL;
	static const char * const suffixes[] = { "", ".debug" };

	for (size_t i = 0; end && i < ARRAY_SIZE(suffixes); i++) {
		struct build_id found = {};
		char path[PATH_MAX];

		scnprintf(path, sizeof(path), "%s/usr/lib/debug%.*s.ko%s", symbol_conf.symfs,
			  (int)(end - tail), tail, suffixes[i]);
		if (filename__read_build_id(path, &found) > 0 && dso__build_id_equal(dso, &found))
			return strdup(path);
	}
	return NULL;
}

struct auxtrace_binary *auxtrace_binaries__findnew(struct auxtrace_binaries *binaries,
						   struct machine *machine, struct map *map)
{
	struct strlist *list = symbol_conf.dso_list;
	struct auxtrace_binary *binary;
	struct int_node *node;
	struct dso *dso;

	if (!map) {
		binaries->all[0]->wanted = !list;
		return binaries->all[0];
	}

	dso = map__dso(map);
	node = auxtrace_dsos__findnew(&binaries->by_dso, dso);
	if (!node || node->priv)
		return node ? node->priv : NULL;

	binary = find_by_file(binaries, machine, dso);
	if (!binary)
		return NULL;
	binary->wanted |= !list || strlist__has_entry(list, dso__short_name(dso)) ||
			  strlist__has_entry(list, dso__long_name(dso)) ||
			  strlist__has_entry(list, binary->name);

	/* In its search for symbols, perf tries each place where debug files are kept. */
	if ((binaries->want_dwarf || (binaries->want_module_dwarf && binary->module)) &&
	    !binary->dwarf_path && !binary->why_unusable) {
		map__load(map);
		binary->dwarf_path = (binary->module ? module_dwarf(dso) : NULL) ?:
				     strdup(dso__symsrc_filename(dso) ?: binary->path);
		if (!binary->dwarf_path)
			return NULL;
		if (binary->file.st_mode)
			stat(binary->dwarf_path, &binary->dwarf_file);
	}
	node->priv = binary;
	return binary;
}

bool auxtrace_binary__address(const struct auxtrace_binary *binary, u64 place, u64 *address)
{
	for (size_t i = 0; i < binary->nr_segments; i++) {
		const struct auxtrace_segment *segment = &binary->segments[i];
		u64 within = place - binary->place - segment->offset;

		if (within < segment->size) {
			*address = segment->address + within;
			return true;
		}
	}
	return false;
}

u64 auxtrace_binary__offset(const struct auxtrace_binary *binary, u64 address)
{
	const struct auxtrace_segment *segment = binary->segments;

	while (address - segment->address >= segment->size &&
	       segment + 1 < binary->segments + binary->nr_segments)
		segment++;
	return address - segment->address + segment->offset;
}
