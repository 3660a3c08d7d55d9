// SPDX-License-Identifier: GPL-2.0
/* Errors, growing buffers and random numbers for the trace generator. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"

int gen_line_nr;

static u64 random_state;

void gen_die(const char *fmt, ...)
{
	va_list args;

	fprintf(stderr, "scenario, line %d: ", gen_line_nr);
	va_start(args, fmt);
	vfprintf(stderr, fmt, args);
	va_end(args);
	fputc('\n', stderr);
	exit(1);
}

static void *checked(void *memory)
{
	if (!memory)
		gen_die("out of memory");
	return memory;
}

void *gen_zalloc(size_t size)
{
	return checked(calloc(1, size));
}

char *gen_strdup(const char *string)
{
	return checked(strdup(string));
}

void *gen_bytes__grow(struct gen_bytes *bytes, size_t size)
{
	if (bytes->size + size >= bytes->room) {
		bytes->room = 2 * (bytes->size + size) + 1;
		bytes->data = checked(realloc(bytes->data, bytes->room));
	}
	bytes->size += size;
	return memset(bytes->data + bytes->size - size, 0, size);
}

void gen_bytes__add(struct gen_bytes *bytes, const void *data, size_t size)
{
	if (size)
		memcpy(gen_bytes__grow(bytes, size), data, size);
}

void gen_bytes__drop(struct gen_bytes *bytes, size_t size)
{
	if (size > bytes->size)
		gen_die("cannot drop %zu bytes of %zu", size, bytes->size);
	bytes->size -= size;
	if (size)
		memmove(bytes->data, bytes->data + size, bytes->size);
}

struct gen_bytes gen_bytes__read(const char *path)
{
	struct gen_bytes bytes = { 0 };
	FILE *file = fopen(path, "r");
	char chunk[BUFSIZ];

	while (file && !feof(file) && !ferror(file))
		gen_bytes__add(&bytes, chunk, fread(chunk, 1, sizeof(chunk), file));
	if (!file || ferror(file))
		gen_die("%s: %s", path, strerror(errno));
	fclose(file);
	return bytes;
}

void gen_seed(u64 seed)
{
	random_state = seed;
}

u32 gen_random(u32 limit)
{
	random_state = random_state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (random_state >> 33) % limit;
}
