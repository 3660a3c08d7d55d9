// SPDX-License-Identifier: GPL-2.0
/* Read code through perf's dsos, but only from a file that is the one that ran. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/zalloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "auxtrace-core.h"
#include "auxtrace/loss.h"
#include "build-id.h"
#include "dso.h"
#include "env.h"
#include "machine.h"
#include "map.h"
#include "symbol.h"
#include "trace-code/elf-facts.h"
#include "trace-code/files.h"
#include "util.h"
#include "vdso.h"

/* Smaller files are copied: there can be more of them than a process may have mappings. */
#define MIN_MAPPED	(1 << 20)

struct file {
	struct code_image image;
	struct list_head node;
	struct machine *machine;
	struct map *map;
	u64 start;		/* of a kernel map, before loading it moved anything */
	bool checked;
	struct code_elf_facts elf;
	int cause;		/* why it must not be used */
	u8 *data;
	bool mapped;		/* @data is the whole file */
	size_t size;
	u8 bytes[];
};

/* Without a build ID, perf takes its own vDSO for the traced one. */
static bool is_other_kernel(const struct machine *machine)
{
	const char *release = machine->env ? machine->env->os_release : NULL;
	struct utsname uts;

	return release && !uname(&uts) && strcmp(release, uts.release);
}

static void map_file(struct file *file, int fd, int prot)
{
	struct stat st;
	void *data = fstat(fd, &st) ? MAP_FAILED :
				      mmap(NULL, st.st_size, prot, MAP_PRIVATE, fd, 0);

	if (data != MAP_FAILED) {
		file->data = data;
		file->size = st.st_size;
		file->mapped = true;
	}
}

static int check(struct file *file, struct dso *dso)
{
	struct build_id found = {};
	char path[32];
	int fd, cause = 0;

	/* The code of a BPF program is in no file. */
	if (dso__binary_type(dso) == DSO_BINARY_TYPE__BPF_PROG_INFO || dso__is_kcore(dso))
		return 0;
	if ((dso__is_vdso(dso) && !dso__has_build_id(dso) && is_other_kernel(file->machine)) ||
	    !auxtrace_dso__get_fd(dso, file->machine, &fd))
		return AUXTRACE_LOSS_NO_CODE;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (dso__has_build_id(dso) &&
	    (filename__read_build_id(path, &found) <= 0 || !dso__build_id_equal(dso, &found)))
		cause = AUXTRACE_LOSS_BUILD_ID;
	else
		code_elf_facts__read(&file->elf, fd);
	if (file->elf.code_end >= MIN_MAPPED)
		map_file(file, fd, PROT_READ);
	dso__data_put_fd(dso);

	/*
	 * Without a build ID, the host's own file of that name is what perf finds. But
	 * perf inject --jit labels its files with the host's architecture too.
	 */
	if (file->elf.foreign && !dso__has_build_id(dso) && !code_is_jitted(file->image.name))
		return AUXTRACE_LOSS_NO_CODE;
	return cause;
}

static void check_once(struct file *file)
{
	errno = 0;
	if (!file->checked)
		file->cause = check(file, map__dso(file->map));
	file->checked = true;
	if (file->cause)
		note_out_of_memory();
}

static ssize_t read_bytes(struct code_image *image, u64 offset, u8 **buf, size_t size)
{
	struct file *file = container_of(image, struct file, image);

	if (offset >= file->size)
		return 0;
	*buf = file->data + offset;
	return min_t(u64, size, file->size - offset);
}

static ssize_t read_dso(struct code_image *image, u64 offset, u8 **buf, size_t size)
{
	struct file *file = container_of(image, struct file, image);
	struct dso *dso = map__dso(file->map);
	ssize_t ret = 0;

	check_once(file);
	if (!file->cause && file->data)
		return read_bytes(image, offset, buf, size);
	if (!file->cause && offset <= (u64)INT64_MAX - size)
		ret = dso__data_read_offset(dso, file->machine, offset, *buf, size);

	if (ret <= 0)
		note_out_of_memory();
	if (out_of_memory)
		return CODE_IMAGE_NO_MEMORY;
	return file->cause ? -file->cause : max_t(ssize_t, ret, 0);
}

static ssize_t read_kernel(struct code_image *image, u64 offset, u8 **buf, size_t size)
{
	struct file *file = container_of(image, struct file, image);

	/* This finds the file, and where in it the map starts. */
	map__load(file->map);
	return read_dso(image, auxtrace_map__offset(file->map, file->start + offset), buf, size);
}

static struct file *new_file(struct list_head *list, const char *name, size_t size)
{
	struct file *file = zalloc(sizeof(*file) + size + strlen(name) + 1);

	if (file) {
		file->image.name = strcpy((char *)file->bytes + size, name);
		file->size = size;
		list_add(&file->node, list);
	}
	return file;
}

struct code_image *code_image__new_user(struct list_head *list, struct machine *machine,
					struct map *map)
{
	struct file *file = new_file(list, dso__long_name(map__dso(map)), 0);

	if (!file)
		return NULL;
	file->image.read = read_dso;
	file->machine = machine;
	file->map = map__get(map);
	file->start = map__start(map);
	return &file->image;
}

struct code_image *code_image__new_kernel(struct list_head *list, struct machine *machine,
					  struct map *map)
{
	struct code_image *image = code_image__new_user(list, machine, map);
	struct dso *dso = map__dso(map);

	if (image) {
		image->read = read_kernel;
		image->unlinked = is_kernel_module(dso__long_name(dso), PERF_RECORD_MISC_KERNEL);
	}
	return image;
}

struct code_image *code_image__new_bytes(struct list_head *list, const char *name,
					 const void *bytes, size_t size)
{
	struct file *file = new_file(list, name, size);

	if (!file)
		return NULL;
	if (size) {
		file->data = memcpy(file->bytes, bytes, size);
		file->image.read = read_bytes;
	}
	return &file->image;
}

struct code_image *code_image__new_memory(struct list_head *list, const char *name, u8 *bytes,
					  size_t size)
{
	struct file *file = new_file(list, name, 0);

	if (!file)
		return NULL;
	file->data = bytes;
	file->size = size;
	file->image.read = read_bytes;
	return &file->image;
}

struct code_image *code_image__new_file(struct list_head *list, const char *name, int fd)
{
	struct file *file = new_file(list, name, 0);

	if (!file)
		return NULL;
	map_file(file, fd, PROT_READ | PROT_WRITE);
	file->image.read = read_bytes;
	return file->data ? &file->image : NULL;
}

u8 *code_image__bytes(const struct code_image *image, size_t *size)
{
	const struct file *file = container_of(image, struct file, image);

	if (size)
		*size = file->size;
	return file->data;
}

int code_image__open(struct code_image *image)
{
	struct file *file = container_of(image, struct file, image);
	int fd;

	/* This finds the file. */
	map__load(file->map);
	check_once(file);
	if (file->cause || !auxtrace_dso__get_fd(map__dso(file->map), file->machine, &fd))
		return -1;
	/* perf lends out one descriptor at a time. */
	fd = dup(fd);
	dso__data_put_fd(map__dso(file->map));
	return fd;
}

u64 code_image__code_end(struct code_image *image)
{
	struct file *file = container_of(image, struct file, image);

	if (image->read == read_dso)
		check_once(file);
	return !file->cause && file->elf.code_end ? file->elf.code_end : ~0ULL;
}

struct map *code_image__map(const struct code_image *image)
{
	return container_of(image, struct file, image)->map;
}

void code_images__delete(struct list_head *list)
{
	struct file *file, *next;

	list_for_each_entry_safe(file, next, list, node) {
		if (file->mapped)
			munmap(file->data, file->size);
		map__put(file->map);
		free(file);
	}
	INIT_LIST_HEAD(list);
}
