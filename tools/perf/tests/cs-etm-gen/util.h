/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the parts of the trace generator share. It is a program of its own,
 * run as a workload, so it exits on any error and frees nothing.
 */
#ifndef __PERF_CS_ETM_GEN_UTIL_H
#define __PERF_CS_ETM_GEN_UTIL_H

#include <linux/compiler.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

struct gen_bytes {
	u8 *data;
	size_t size, room;
};

/* The line of the scenario that gen_die() blames. */
extern int gen_line_nr;

void __noreturn __printf(1, 2) gen_die(const char *fmt, ...);

/* Append @size zeros, and return where they start. */
void *gen_bytes__grow(struct gen_bytes *bytes, size_t size);
void gen_bytes__add(struct gen_bytes *bytes, const void *data, size_t size);
void gen_bytes__drop(struct gen_bytes *bytes, size_t size);
struct gen_bytes gen_bytes__read(const char *path);

/* Bytes also serve as an array of structs, which move when it grows. */
#define gen_bytes__new(bytes, type)	((type *)gen_bytes__grow(bytes, sizeof(type)))
#define gen_bytes__nr(bytes, type)	((bytes)->size / sizeof(type))
#define gen_bytes__for_each(item, bytes) \
	for (item = (void *)(bytes)->data; item && (u8 *)item < (bytes)->data + (bytes)->size; item++)

void *gen_zalloc(size_t size);
char *gen_strdup(const char *string);

/* A number below @limit. The same seed gives the same numbers on every host. */
u32 gen_random(u32 limit);
void gen_seed(u64 seed);

#endif /* __PERF_CS_ETM_GEN_UTIL_H */
