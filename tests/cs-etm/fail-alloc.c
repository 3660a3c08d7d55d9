// SPDX-License-Identifier: GPL-2.0
/*
 * A library for LD_PRELOAD. It fails allocation number $FAIL_ALLOCATION, and
 * writes the callers to the file "failed". The count starts at the first shared
 * mapping, which is that of the recording, and ends before the destructors of
 * perf's libraries.
 */
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_CALLERS	16

/* The C library has its allocator under these names too. */
__typeof__(malloc) __libc_malloc;
__typeof__(calloc) __libc_calloc;
__typeof__(realloc) __libc_realloc;
__typeof__(aligned_alloc) __libc_memalign;

static long left;
static bool counting;

static bool fails(void)
{
	void *callers[MAX_CALLERS];
	int fd;

	if (!counting || __atomic_sub_fetch(&left, 1, __ATOMIC_RELAXED))
		return false;

	fd = creat("failed", 0666);
	backtrace_symbols_fd(callers, backtrace(callers, MAX_CALLERS), fd);
	close(fd);
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nr, size_t size)
{
	return fails() ? NULL : __libc_calloc(nr, size);
}

void *realloc(void *old, size_t size)
{
	return fails() ? NULL : __libc_realloc(old, size);
}

void *aligned_alloc(size_t align, size_t size)
{
	return fails() ? NULL : __libc_memalign(align, size);
}

static void stop_counting(void)
{
	counting = false;
}

void *mmap64(void *addr, size_t size, int prot, int flags, int fd, off64_t offset)
{
	if (!counting && (flags & MAP_SHARED)) {
		left = atol(getenv("FAIL_ALLOCATION"));
		atexit(stop_counting);
		counting = true;
	}
	return (void *)syscall(SYS_mmap, addr, size, prot, flags, fd, offset);
}
