// SPDX-License-Identifier: GPL-2.0
/* Grow a spool by doubling its area. The earlier areas stay until the end. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "auxtrace/spool.h"
#include "debug.h"

#define MAX_MEMORY	(256 * 1024)
/* A file grows and is released by this much, which is a multiple of any page size. */
#define STEP		(1024 * 1024)
/* The other descriptors are for perf's dsos. */
#define MAX_FD		512

struct auxtrace_spool_area {
	struct auxtrace_spool_area *older;
	void *mapping;		/* of the file, or NULL if the bytes follow */
	size_t size;
	u64 bytes[];
};

static bool in_file(const struct auxtrace_spool *spool)
{
	return spool->area && spool->area->mapping;
}

void auxtrace_spool__exit(struct auxtrace_spool *spool)
{
	if (in_file(spool))
		close(spool->fd);
	while (spool->area) {
		struct auxtrace_spool_area *area = spool->area;

		spool->area = area->older;
		if (area->mapping)
			munmap(area->mapping, area->size);
		free(area);
	}
	*spool = (struct auxtrace_spool) { .max_memory = spool->max_memory };
}

static int create_file(void)
{
	char path[PATH_MAX];
	int fd;

	scnprintf(path, sizeof(path), "%s/perf-trace-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	if (fd < MAX_FD)
		return fd;
	close(fd);
	return -1;
}

/* In memory if @fd is negative */
static int add_area(struct auxtrace_spool *spool, int fd, size_t size)
{
	struct auxtrace_spool_area *area = malloc(sizeof(*area) + (fd < 0 ? size : 0));
	void *data;

	if (!area)
		return -ENOMEM;
	data = fd < 0 ? area->bytes : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (data == MAP_FAILED) {
		free(area);
		return -ENOMEM;
	}
	if (!in_file(spool) && spool->size)
		memcpy(data, spool->data, spool->size);

	*area = (struct auxtrace_spool_area) { spool->area, fd < 0 ? NULL : data, size };
	spool->area = area;
	spool->data = data;
	spool->fd = fd;
	return 0;
}

int auxtrace_spool__reserve(struct auxtrace_spool *spool, u64 size)
{
	u64 need = spool->size + size, room = roundup(need, STEP), from = 0;
	char text[STRERR_BUFSIZE];
	int fd = -1, err;

	if (need <= spool->room)
		return 0;
	if (need > SIZE_MAX / 4)
		return -ENOMEM;

	if (in_file(spool)) {
		fd = spool->fd;
		from = spool->room;
		/* The file keeps what was written, so it need not stay resident. */
		madvise(spool->data + spool->released, from - spool->released, MADV_DONTNEED);
	} else if (need > (spool->max_memory ?: MAX_MEMORY)) {
		fd = create_file();
	}
	if (fd < 0)
		room = max(need, 2 * spool->room);

	/* Without its blocks, a full disk would be a SIGBUS. */
	err = fd < 0 ? 0 : -posix_fallocate(fd, from, room - from);
	if (err)
		pr_err("Cannot write a temporary file in $TMPDIR or /tmp: %s\n",
		       str_error_r(-err, text, sizeof(text)));
	else if (!in_file(spool) || room > spool->area->size)
		err = add_area(spool, fd, fd < 0 ? room : 2 * room);

	if (!err)
		spool->room = room;
	else if (fd >= 0 && !in_file(spool))
		close(fd);
	return err;
}

void auxtrace_spool__release(struct auxtrace_spool *spool, u64 offset)
{
	offset -= offset % STEP;
	if (!in_file(spool) || offset <= spool->released)
		return;
	madvise(spool->data + spool->released, offset - spool->released, MADV_REMOVE);
	spool->released = offset;
}
