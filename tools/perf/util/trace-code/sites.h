/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The instructions that a kernel patches, and what is known of their forms.
 *
 * A site is an instruction with two forms. A switch, such as a static key or a CPU
 * feature, chooses between them for all of its sites. A site is added before any
 * thread can read its code, and switches are settled before any is decoded.
 */
#ifndef __PERF_TRACE_CODE_SITES_H
#define __PERF_TRACE_CODE_SITES_H

#include <linux/list.h>
#include <linux/types.h>
#include <stdbool.h>

struct intlist;

struct code_switch {
	bool form;		/* the one that the images hold */
	bool open;		/* the trace must tell the form each time */
	bool constant;		/* it does not change after boot */
	/* How often the trace showed each form, or made it likely */
	u64 certain[2], likely[2];
	/* When it had which form; by timestamp, once it is settled */
	struct code_sighting {
		u64 timestamp;
		bool form;
	} *seen;
	size_t nr_seen, seen_size;
};

/* Of the switches that the trace has met */
struct code_site_counts {
	size_t inferred, guessed, changing;
};

struct code_site {
	u64 offset;
	u32 words[2];
	struct code_switch *sw;
};

/* Those of one image, whose bytes are at @data */
struct code_sites {
	struct list_head node;
	u8 *data;
	struct code_site *all;
	size_t nr, size;
};

struct code_patches {
	struct intlist *switches;
	struct list_head images;
	/* Does the trace of these two instructions look alike? The decoder sets this. */
	bool (*alike)(u32 a, u32 b);
};

/* Memory that is laid out as the kernel has it, with the tables that list its sites */
struct code_tables {
	u8 *data;
	u64 addr, size;
	u64 text_size;		/* there are no sites past it */
	struct code_table {
		u64 start, end;
	} jumps, alternatives, functions;
	u64 patch_nops, ftrace_caller;
	bool call_ops;		/* the ftrace table points at a literal before each function */
};

int code_patches__init(struct code_patches *patches);
void code_patches__exit(struct code_patches *patches);

/* Both return NULL for want of memory. A switch that is new is open. */
struct code_switch *code_patches__switch(struct code_patches *patches, u64 id);
struct code_sites *code_patches__add_image(struct code_patches *patches, u8 *data);

bool code_patches__any(const struct code_patches *patches);

/*
 * Close each switch that was seen in one form alone, and write that form into the images.
 * One that was met but never seen for certain gets its likelier form if @guess.
 */
struct code_site_counts code_patches__settle(struct code_patches *patches, bool guess);

/* A copy of kcore shows the forms at timestamps 0 and ~0. */
int code_switch__saw(struct code_switch *sw, bool form, u64 timestamp);
/* The form that it is expected to have at @timestamp, or -1 */
int code_switch__expected(const struct code_switch *sw, u64 timestamp);

int code_sites__add(struct code_sites *sites, u64 offset, u32 first, u32 second,
		    struct code_switch *sw);
/* Put them in order, and give each the form of its switch. Of two at one offset, one is kept. */
void code_sites__finish(struct code_sites *sites);
/* The first site from @offset on, or the end */
const struct code_site *code_sites__from(const struct code_sites *sites, u64 offset);

/* The sites that @tables list, finished; NULL for want of memory */
struct code_sites *code_tables__read(const struct code_tables *tables,
				     struct code_patches *patches);

/* @size bytes at @addr, or NULL */
static inline void *code_tables__at(const struct code_tables *tables, u64 addr, u64 size)
{
	u64 offset = addr - tables->addr;

	return offset <= tables->size && size <= tables->size - offset ? tables->data + offset :
	       NULL;
}

#endif /* __PERF_TRACE_CODE_SITES_H */
