// SPDX-License-Identifier: GPL-2.0
/* Read the sites of vmlinux or a module from its jump, alternative and ftrace tables. */
#include <errno.h>
#include <linux/kernel.h>

#include "trace-code/a64.h"
#include "trace-code/sites.h"

/* The sizes of struct jump_entry and struct alt_instr, and the flags in their fields */
#define JUMP_SIZE		16
#define JUMP_KEY_FLAGS		3
#define ALTERNATIVE_SIZE	12
#define FEATURE_MASK		0x7fff

struct reader {
	const struct code_tables *tables;
	struct code_patches *patches;
	struct code_sites *sites;
};

static u64 get_u64(const u8 *at)
{
	return a64_get(at) | (u64)a64_get(at + 4) << 32;
}

/* A field that holds an offset from itself */
static u64 relative(const struct reader *reader, const u8 *field)
{
	return reader->tables->addr + (field - reader->tables->data) + (s32)a64_get(field);
}

/* 0, which is no instruction, outside the text */
static u32 word_at(const struct reader *reader, u64 addr)
{
	const u8 *at = code_tables__at(reader->tables, addr, 4);

	return at && !(addr % 4) && addr - reader->tables->addr < reader->tables->text_size ?
	       a64_get(at) : 0;
}

/* Returns the switch in @*sw, or NULL if the trace cannot tell @word from what is there. */
static int add_site(struct reader *reader, u64 addr, u32 word, u64 id, struct code_switch **sw)
{
	u32 old = word_at(reader, addr);

	*sw = NULL;
	if (!old || reader->patches->alike(old, word))
		return 0;
	*sw = code_patches__switch(reader->patches, id);
	return code_sites__add(reader->sites, addr - reader->tables->addr, old, word, *sw);
}

static int read_jump(struct reader *reader, const u8 *entry)
{
	u64 addr = relative(reader, entry), target = relative(reader, entry + 4);
	u64 key = reader->tables->addr + (entry + 8 - reader->tables->data) + get_u64(entry + 8);
	struct code_switch *sw;

	return add_site(reader, addr,
			word_at(reader, addr) == A64_NOP ? a64_with_offset(A64_B, target - addr) :
			A64_NOP, key & ~(u64)JUMP_KEY_FLAGS, &sw);
}

/*
 * An entry without a replacement names a function that does the patching. Where
 * those of arm64 change the flow, they put a NOP in the place of a branch or an ISB.
 */
static int read_alternative(struct reader *reader, const u8 *entry)
{
	u64 addr = relative(reader, entry), source = relative(reader, entry + 4);
	u64 id = (entry[8] | entry[9] << 8) & FEATURE_MASK;
	u8 size = entry[10], source_size = entry[11];
	const u8 *replacement = code_tables__at(reader->tables, source, size);
	int err = 0;

	if (source_size && (source_size != size || !replacement))
		return 0;
	if (!source_size && source != reader->tables->patch_nops)
		id = source;

	for (unsigned int i = 0; !err && i + 4 <= size; i += 4) {
		u32 word = source_size ? a64_get(replacement + i) : A64_NOP;
		struct code_switch *sw;

		/* A branch that leaves the replacement keeps its target. */
		if (a64_offset_bits(word) && (u64)(i + a64_offset(word)) > size)
			word = a64_with_offset(word, source - addr + a64_offset(word));
		err = add_site(reader, addr + i, word, id, &sw);
		if (sw)
			sw->constant = true;
	}
	return err;
}

/* A function starts with two NOPs, and the second becomes the call. It seldom does. */
static int read_function(struct reader *reader, const u8 *entry)
{
	u64 addr = get_u64(entry) + (reader->tables->call_ops ? 8 : 0);
	struct code_switch *sw;
	int err;

	addr += word_at(reader, addr) == A64_BTI_C ? 8 : 4;
	if (word_at(reader, addr) != A64_NOP || !reader->tables->ftrace_caller)
		return 0;
	err = add_site(reader, addr, a64_with_offset(A64_BL, reader->tables->ftrace_caller - addr),
		       addr, &sw);
	if (sw)
		sw->open = false;
	return err;
}

static int read_table(struct reader *reader, struct code_table table, size_t entry_size,
		      int (*read)(struct reader *reader, const u8 *entry))
{
	const u8 *entries = code_tables__at(reader->tables, table.start, table.end - table.start);
	int err = 0;

	for (u64 at = 0; !err && entries && at + entry_size <= table.end - table.start;
	     at += entry_size)
		err = read(reader, entries + at);
	return err;
}

struct code_sites *code_tables__read(const struct code_tables *tables, struct code_patches *patches)
{
	struct reader reader = { tables, patches, code_patches__add_image(patches, tables->data) };

	if (!reader.sites || read_table(&reader, tables->jumps, JUMP_SIZE, read_jump) ||
	    read_table(&reader, tables->alternatives, ALTERNATIVE_SIZE, read_alternative) ||
	    read_table(&reader, tables->functions, sizeof(u64), read_function))
		return NULL;
	code_sites__finish(reader.sites);
	return reader.sites;
}
