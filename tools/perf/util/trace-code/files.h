/* SPDX-License-Identifier: GPL-2.0 */
/* Images whose code comes from perf's dsos, or from an event. */
#ifndef __PERF_TRACE_CODE_FILES_H
#define __PERF_TRACE_CODE_FILES_H

#include <linux/list.h>
#include <string.h>

#include "trace-code/image.h"

struct machine;
struct map;

/* Each adds its image to @list, or returns NULL for want of memory. */

/* The dso of a process's map, by file offset */
struct code_image *code_image__new_user(struct list_head *list, struct machine *machine,
					struct map *map);
/* A map of the kernel's, from its start */
struct code_image *code_image__new_kernel(struct list_head *list, struct machine *machine,
					  struct map *map);
/* A copy of @size bytes, which may be none */
struct code_image *code_image__new_bytes(struct list_head *list, const char *name,
					 const void *bytes, size_t size);
/* @size bytes that outlast the image */
struct code_image *code_image__new_memory(struct list_head *list, const char *name, u8 *bytes,
					  size_t size);
/*
 * The file that is open as @fd, by offset. Its bytes can be patched, and the file stays as
 * it is.
 */
struct code_image *code_image__new_file(struct list_head *list, const char *name, int fd);

/* The bytes of an image that is not made from a map. @size may be NULL. */
u8 *code_image__bytes(const struct code_image *image, size_t *size);
/* Open the file of a map's image, if it is the one that ran; else -1. */
int code_image__open(struct code_image *image);

/* The map that an image was made from, or NULL */
struct map *code_image__map(const struct code_image *image);

/* The offset in a program's file from which on there is no code; ~0 if that is not known */
u64 code_image__code_end(struct code_image *image);

/* Is it a file that perf inject --jit wrote? */
static inline bool code_is_jitted(const char *name)
{
	return strstr(name, "/jitted-");
}

void code_images__delete(struct list_head *list);

#endif /* __PERF_TRACE_CODE_FILES_H */
