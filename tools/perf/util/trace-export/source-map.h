/* SPDX-License-Identifier: GPL-2.0 */
/* The line of each instruction of a binary, and the functions that it is inlined into. */
#ifndef __PERF_TRACE_EXPORT_SOURCE_MAP_H
#define __PERF_TRACE_EXPORT_SOURCE_MAP_H

#include "auxtrace/search.h"
#include "trace-export/binary.h"

/* Addresses are those of the binary. Each name and file is held once. */
struct auxtrace_source_map {
	/* A function, or a copy of one that is inlined into its @parent. Number 0 is none. */
	struct auxtrace_scope {
		const char *name;	/* the linker's, if DWARF has it */
		u32 parent;
		u32 first_line;
		u32 call_line, call_discriminator;
		const char *call_file;
		u64 entry;
	} *scopes;
	/* In the order of their addresses. A @line of 0 is none. */
	struct auxtrace_row {
		u64 start, end;
		const char *file;
		u32 line, discriminator;
		u32 scope;
	} *rows;
	size_t nr_scopes, scopes_size, nr_rows, rows_size;
	struct strlist *names;
	int gcc;		/* the major version of the newest gcc that compiled a unit, or 0 */
};

/* Without DWARF it is empty. Exit it even if this fails. */
#ifdef HAVE_LIBDW_SUPPORT
int auxtrace_source_map__read(struct auxtrace_source_map *map,
			      const struct auxtrace_binary *binary);
void auxtrace_source_map__exit(struct auxtrace_source_map *map);
#else
static inline int auxtrace_source_map__read(struct auxtrace_source_map *map,
					    const struct auxtrace_binary *binary __maybe_unused)
{
	*map = (struct auxtrace_source_map) {};
	return 0;
}

static inline void auxtrace_source_map__exit(struct auxtrace_source_map *map __maybe_unused)
{
}
#endif

/* The index of the first row that ends after @addr */
static inline size_t auxtrace_source_map__from(const struct auxtrace_source_map *map, u64 addr)
{
	size_t at = auxtrace_bisect(0, map->nr_rows, i, map->rows[i].start > addr);

	return at - (at && map->rows[at - 1].end > addr);
}

/* The row that holds @addr, or NULL if none does or it has no line */
static inline const struct auxtrace_row *
auxtrace_source_map__line(const struct auxtrace_source_map *map, u64 addr)
{
	size_t at = auxtrace_source_map__from(map, addr);

	if (at == map->nr_rows || map->rows[at].start > addr || !map->rows[at].line)
		return NULL;
	return &map->rows[at];
}

#endif /* __PERF_TRACE_EXPORT_SOURCE_MAP_H */
