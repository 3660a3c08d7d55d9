// SPDX-License-Identifier: GPL-2.0
/*
 * Write pprof's protocol buffer. Each string, function and location is written when it is
 * first needed.
 */
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef HAVE_ZLIB_SUPPORT
#include <zlib.h>
#endif

#include "trace-export/protobuf.h"
#include "trace-export/sites.h"

/* Far more than the lines of a location, or the locations of a sample, can take */
#define BUFFER_SIZE	(1 << 20)
#define MAX_DEPTH	(BUFFER_SIZE / 16)

/* The numbers of the fields of each message */
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUE };
enum {
	ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILE, MAPPING_BUILD_ID,
	MAPPING_HAS,
};
enum { LOCATION_MAPPING = 2, LOCATION_ADDRESS, LOCATION_LINE, LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_NAME = 2, FUNCTION_SYSTEM_NAME, FUNCTION_FILE, FUNCTION_START_LINE };

struct pprof {
	struct auxtrace_stacks *stacks;
	void *out;
	u8 *buf;
	/* To their numbers */
	struct auxtrace_counts strings, mappings, functions, locations;
	struct auxtrace_counts samples;		/* by the node of the caller, and location */
	int err;
};

#ifdef HAVE_ZLIB_SUPPORT
#define open_stream(file)		gzdopen(dup(fileno(file)), "wb1")
#define write_stream(stream, data, size) gzwrite(stream, data, size)
#define close_stream(stream)		gzclose(stream)
#else
/* pprof and Go read it without compression too. */
#define open_stream(file)		(file)
#define write_stream(stream, data, size) fwrite(data, 1, size, stream)
#define close_stream(stream)		0
#endif

static void emit(struct pprof *pprof, unsigned int field, const void *start, const void *end)
{
	u8 header[PROTOBUF_FIELD_SIZE];

	write_stream(pprof->out, header, protobuf__header(header, field, end - start) - header);
	write_stream(pprof->out, start, end - start);
}

/* Returns true if the key is new, and so is its number. */
static bool number(struct pprof *pprof, struct auxtrace_counts *known, u64 a, u64 b, u64 c, u64 *id)
{
	*id = auxtrace_counts__get(known, a, b, c);
	if (*id)
		return false;
	*id = known->nr + 1;
	pprof->err = pprof->err ?: auxtrace_counts__insert(known, a, b, c, *id);
	return true;
}

/* String 0 is the empty one. */
static u64 string(struct pprof *pprof, const char *text)
{
	char *valid;
	u64 id = 0;

	if (!text || !*text || !number(pprof, &pprof->strings, (uintptr_t)text, 0, 0, &id))
		return id;
	valid = auxtrace__utf8(text);
	if (valid)
		emit(pprof, STRING, valid, valid + strlen(valid));
	else
		pprof->err = -ENOMEM;
	free(valid);
	return id;
}

static u64 mapping(struct pprof *pprof, const struct auxtrace_binary *binary)
{
	const struct auxtrace_segment *text = binary->nr_segments ? binary->segments :
					      &(struct auxtrace_segment) {};
	u8 buf[10 * PROTOBUF_FIELD_SIZE], *at;
	u64 id;

	if (!number(pprof, &pprof->mappings, binary->place, 0, 0, &id))
		return id;
	at = protobuf__number(protobuf__number(buf, ID, id), MAPPING_START, text->address);
	at = protobuf__number(protobuf__number(at, MAPPING_LIMIT, text->address + text->size),
			      MAPPING_OFFSET, text->offset);
	at = protobuf__number(at, MAPPING_FILE, string(pprof, binary->path ?: binary->name));
	at = protobuf__number(at, MAPPING_BUILD_ID,
			      string(pprof, strchr(binary->id, '-') ? NULL : binary->id));
	/* It has functions, files, lines and inlined frames, so no reader need look for them. */
	for (int i = 0; i < 4; i++)
		at = protobuf__number(at, MAPPING_HAS + i, 1);
	emit(pprof, MAPPING, buf, at);
	return id;
}

static u8 *put_line(struct pprof *pprof, u8 *at, const char *name,
		    const struct auxtrace_scope *scope, const char *file, u32 line)
{
	u8 buf[5 * PROTOBUF_FIELD_SIZE], *start;
	u64 id;

	if (number(pprof, &pprof->functions, (uintptr_t)(scope->name ?: name), (uintptr_t)file,
		   scope->first_line, &id)) {
		start = protobuf__number(protobuf__number(buf, ID, id), FUNCTION_NAME,
					 string(pprof, name));
		start = protobuf__number(start, FUNCTION_SYSTEM_NAME,
					 string(pprof, scope->name ?: name));
		start = protobuf__number(start, FUNCTION_FILE, string(pprof, file));
		emit(pprof, FUNCTION, buf,
		     protobuf__number(start, FUNCTION_START_LINE, scope->first_line));
	}
	start = protobuf__open(at, LOCATION_LINE);
	return protobuf__close(start, protobuf__number(protobuf__number(start, LINE_FUNCTION, id),
						       LINE_NUMBER, line));
}

/*
 * A location is the part of a row that is in one function. @*size becomes what is left of
 * it at @place.
 */
static u64 location(struct pprof *pprof, u64 place, u32 function_number, u64 *size)
{
	struct auxtrace_functions *functions = &pprof->stacks->functions;
	const struct auxtrace_function *function = functions->all[function_number - 1];
	const struct auxtrace_source_map *map = auxtrace_functions__source(functions,
									   function->binary);
	struct auxtrace_row row = {};
	u64 addr = 0, id = 0;
	u8 *at;

	if (map && auxtrace_binary__address(function->binary, place, &addr)) {
		size_t next = auxtrace_source_map__from(map, addr);

		if (next < map->nr_rows && map->rows[next].start <= addr)
			row = map->rows[next];
		if (next < map->nr_rows)
			*size = min(*size, (row.end ?: map->rows[next].start) - addr);
	}
	pprof->err = pprof->err ?: map ? 0 : -ENOMEM;
	if (!number(pprof, &pprof->locations, function_number, row.start ?: addr, 0, &id))
		return id;

	at = protobuf__number(protobuf__number(pprof->buf, ID, id), LOCATION_MAPPING,
			      mapping(pprof, function->binary));
	at = protobuf__number(at, LOCATION_ADDRESS, row.start ?: addr);
	if (!row.scope)
		at = put_line(pprof, at, function->name, &(struct auxtrace_scope) {}, row.file,
			      row.line);
	for (const struct auxtrace_scope *scope; row.scope; row.scope = scope->parent) {
		scope = &map->scopes[row.scope];
		function = auxtrace_functions__inlined(functions, function->binary, scope);
		if (!function) {
			pprof->err = -ENOMEM;
			break;
		}
		at = put_line(pprof, at, function->name, scope, row.file, row.line);
		row.file = scope->call_file;
		row.line = scope->call_line;
	}
	emit(pprof, LOCATION, pprof->buf, at);
	return id;
}

/* Share the weight of a range among its rows. */
static void add_range(struct pprof *pprof, const struct auxtrace_count *range)
{
	u64 place = auxtrace_site__first(range), left = auxtrace_site__size(range),
							weight = range->count - 1;

	while (left && !pprof->err) {
		u64 size = left, id = location(pprof, place, range->key[2], &size);
		u64 share = weight / left * size + weight % left * size / left;

		pprof->err = pprof->err ?:
			     auxtrace_counts__add(&pprof->samples, range->key[0], id, 0, share);
		weight -= share;
		place += size;
		left -= size;
	}
}

static void write_samples(struct pprof *pprof, u32 *locations)
{
	const struct auxtrace_tree *sites = &pprof->stacks->sites;
	u32 max_depth = min_t(u32, (pprof->stacks->max_stack ?: MAX_DEPTH), MAX_DEPTH);
	const struct auxtrace_count *entry;

	auxtrace_counts__for_each(&sites->nodes, entry) {
		u64 size = 1;

		if (entry->key[1] & AUXTRACE_SITE_RANGE)
			add_range(pprof, entry);
		else if (!(entry->key[1] & AUXTRACE_SITE_WAY))
			locations[entry - sites->nodes.entries] = location(pprof, entry->key[1],
									   entry->key[2], &size);
	}
	auxtrace_counts__for_each(&pprof->samples, entry) {
		u8 *start = protobuf__open(pprof->buf, SAMPLE_LOCATIONS),
			    *at = protobuf__varint(start, entry->key[1]);
		u32 depth = 1;

		for (u32 node = entry->key[0]; node && depth++ < max_depth;
		     node = auxtrace_tree__node(sites, node)->key[0])
			at = protobuf__varint(at, locations[node - 1]);
		emit(pprof, SAMPLE, pprof->buf,
		     protobuf__number(protobuf__close(start, at), SAMPLE_VALUE, entry->count));
	}
}

int auxtrace_pprof__write(struct auxtrace_stacks *stacks, const char *type, const char *unit,
			  FILE *out)
{
	struct pprof pprof = { .stacks = stacks, .out = open_stream(out),
			       .buf = malloc(BUFFER_SIZE) };
	struct auxtrace_counts *tables[] = {
		&pprof.strings, &pprof.mappings, &pprof.functions, &pprof.locations, &pprof.samples,
	};
	u32 *locations = calloc(stacks->sites.nodes.nr + 1, sizeof(*locations));
	u8 *at;

	pprof.err = pprof.out && pprof.buf && locations ? 0 : -ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		pprof.err = pprof.err ?: auxtrace_counts__init(tables[i]);
	if (!pprof.err) {
		emit(&pprof, STRING, type, type);
		at = protobuf__number(pprof.buf, TYPE_NAME, string(&pprof, type));
		emit(&pprof, SAMPLE_TYPE, pprof.buf,
		     protobuf__number(at, TYPE_UNIT, string(&pprof, unit)));
		write_samples(&pprof, locations);
	}
	if (pprof.out && close_stream(pprof.out))
		pprof.err = pprof.err ?: -EIO;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		auxtrace_counts__exit(tables[i]);
	free(pprof.buf);
	free(locations);
	return pprof.err;
}
