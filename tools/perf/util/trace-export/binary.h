/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The files whose code ran, over any number of recordings.
 *
 * A place is the number of a binary and an offset in its file, in one word. It
 * is the same in every process, wherever the file was loaded. 0 is no place.
 */
#ifndef __PERF_TRACE_EXPORT_BINARY_H
#define __PERF_TRACE_EXPORT_BINARY_H

#include <linux/compiler.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#include "auxtrace/dsos.h"
#include "trace-export/text.h"

#define AUXTRACE_PLACE_OFFSET_BITS	40
#define AUXTRACE_PLACE_BITS		60
#define AUXTRACE_PLACE_MAX_OFFSET	((1ULL << AUXTRACE_PLACE_OFFSET_BITS) - 1)
/* Binary 0 stands for all code that is in no mapping. */
#define AUXTRACE_PLACE_UNKNOWN		1

/* llvm-profgen assumes this of any system. */
#define LLVM_PAGE_SIZE	4096

struct machine;
struct map;
struct strlist;

struct auxtrace_segment {
	u64 offset, size, address;
};

struct auxtrace_binary {
	u64 place;		/* of the first byte of the file */
	char *name;		/* a base name that is safe to print */
	char *id;		/* the build ID, or else a hash of the recorded path */
	char *path;		/* where the file was found, or NULL */
	char *dwarf_path;
	struct stat file, dwarf_file;	/* when first read; all zero for a temporary copy */
	bool wanted;		/* by --dsos */
	bool module;		/* of the kernel */
	bool a64, has_symbols, has_dwarf;	/* its own file does */
	bool namesake;		/* another binary that ran has this name */
	u64 weight;		/* its instructions, or its samples */

	const char *why_unusable;
	/* The code. A kernel module has no addresses, so its .text is taken to be at 0. */
	struct auxtrace_segment *segments;
	size_t nr_segments, segments_size;
	u64 first_load;		/* the address of the first segment of any kind */
};

struct auxtrace_binaries {
	struct auxtrace_binary **all;	/* by number */
	size_t nr, size;
	struct strlist *keys;
	struct intlist *by_key;
	struct auxtrace_dsos by_dso;
	bool want_dwarf, want_module_dwarf;
};

int auxtrace_binaries__init(struct auxtrace_binaries *binaries);
void auxtrace_binaries__exit(struct auxtrace_binaries *binaries);
/* Fails, with a message, if a file is no longer the one that was first read. */
int auxtrace_binaries__check_files(const struct auxtrace_binaries *binaries);

/* @map may be NULL. Returns NULL for want of memory. */
struct auxtrace_binary *auxtrace_binaries__findnew(struct auxtrace_binaries *binaries,
						   struct machine *machine, struct map *map);

static inline struct auxtrace_binary *
auxtrace_binaries__at(const struct auxtrace_binaries *binaries, u64 place)
{
	return binaries->all[place >> AUXTRACE_PLACE_OFFSET_BITS];
}

/* The ELF address of @place. False if that is not in the code of @binary. */
bool auxtrace_binary__address(const struct auxtrace_binary *binary, u64 place, u64 *address);

/* The other way: the offset in the file of an @address in its code */
u64 auxtrace_binary__offset(const struct auxtrace_binary *binary, u64 address);

/* Fill in the segments, or else why the file is unusable. */
#ifdef HAVE_LIBELF_SUPPORT
int auxtrace_binary__read_elf(struct auxtrace_binary *binary, int fd);
#else
static inline int auxtrace_binary__read_elf(struct auxtrace_binary *binary, int fd __maybe_unused)
{
	binary->why_unusable = "this perf was built without libelf";
	return 0;
}
#endif

#endif /* __PERF_TRACE_EXPORT_BINARY_H */
