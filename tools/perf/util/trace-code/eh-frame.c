// SPDX-License-Identifier: GPL-2.0
/* Read the entries of .eh_frame, and their tables of call sites in .gcc_except_table. */
#include <errno.h>
#include <gelf.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace-core.h"
#include "symbol.h"
#include "trace-code/eh-frame.h"
#include "util.h"

/* The parts of a pointer's encoding */
#define FORM_MASK	0x07
#define FORM_LEB128	0x01
#define SIGNED		0x08
#define BASE_MASK	0x70
#define PC_RELATIVE	0x10
#define OMITTED		0xff

/* A place in a section. What is read past its end is zero. */
struct cursor {
	const u8 *data;
	u64 addr, size, pos;
};

/* What a common entry says of the entries that point to it */
struct common {
	u8 code, table;		/* the encodings of these two addresses */
	bool augmented;
};

static struct cursor open_section(Elf *elf, GElf_Ehdr *ehdr, const char *name)
{
	GElf_Shdr shdr;
	Elf_Data *data = elf_getdata(elf_section_by_name(elf, ehdr, &shdr, name, NULL), NULL);

	return data && data->d_buf ?
	       (struct cursor) { data->d_buf, shdr.sh_addr, data->d_size, 0 } : (struct cursor) {};
}

static u8 get_byte(struct cursor *at)
{
	return at->pos++ < at->size ? at->data[at->pos - 1] : 0;
}

static u64 get_fixed(struct cursor *at, unsigned int size)
{
	u64 value = 0;

	for (unsigned int i = 0; i < size; i++)
		value |= (u64)get_byte(at) << 8 * i;
	return value;
}

static u64 get_leb128(struct cursor *at)
{
	u64 value = 0;
	u8 byte = 0x80;

	for (unsigned int shift = 0; shift < 64 && (byte & 0x80); shift += 7) {
		byte = get_byte(at);
		value |= (u64)(byte & 0x7f) << shift;
	}
	return value;
}

static u64 get_pointer(struct cursor *at, u8 encoding)
{
	unsigned int form = encoding & FORM_MASK, size = form == 2 ? 2 : form == 3 ? 4 : 8;
	u64 base = (encoding & BASE_MASK) == PC_RELATIVE ? at->addr + at->pos : 0, value;

	if (encoding == OMITTED)
		return 0;
	value = form == FORM_LEB128 ? get_leb128(at) : get_fixed(at, size);
	if (encoding & SIGNED)
		value = (s64)(value << (64 - 8 * size)) >> (64 - 8 * size);
	return value ? base + value : 0;
}

/* @at is at the version. */
static struct common read_common(struct cursor at)
{
	struct common common = { .table = OMITTED };
	struct cursor letters;

	get_byte(&at);
	letters = at;
	while (get_byte(&at))
		;
	common.augmented = get_byte(&letters) == 'z';
	/* Two factors, the register of the return address, and the size of the rest */
	for (int i = 0; i < 4; i++)
		get_leb128(&at);
	for (u8 letter; common.augmented && (letter = get_byte(&letters));) {
		if (letter == 'R')
			common.code = get_byte(&at);
		else if (letter == 'L')
			common.table = get_byte(&at);
		else if (letter == 'P')
			get_pointer(&at, get_byte(&at));
	}
	return common;
}

static int add(struct code_eh_ranges *extents, u64 start, u64 size, u64 landing_pad)
{
	if (realloc_array_as_needed(extents->all, extents->size, extents->nr, NULL))
		return -ENOMEM;
	extents->all[extents->nr++] = (struct code_eh_range) { start, start + size, landing_pad };
	return 0;
}

/* Tables do not overlap, so together they have at most @*budget bytes. */
static int read_calls(struct code_eh_frame *frame, struct cursor at, u64 function, u64 *budget)
{
	u64 size, end;
	u8 encoding;
	int err = 0;

	/* No compiler for Arm gives the landing pads another base than the function. */
	if (get_byte(&at) != OMITTED)
		return 0;
	if (get_byte(&at) != OMITTED)
		get_leb128(&at);
	encoding = get_byte(&at);
	size = get_leb128(&at);
	if (size > *budget)
		return 0;
	*budget -= size;

	for (end = at.pos + size; !err && at.pos < end;) {
		u64 start = get_pointer(&at, encoding), length = get_pointer(&at, encoding);
		u64 landing_pad = get_pointer(&at, encoding);

		get_leb128(&at);
		if (landing_pad)
			err = add(&frame->calls, function + start, length, function + landing_pad);
	}
	return err;
}

/* 0 if @addr is not in the file's code */
static u64 offset_of(Elf *elf, u64 addr)
{
	GElf_Phdr phdr;

	for (int i = 0; gelf_getphdr(elf, i, &phdr); i++) {
		if (phdr.p_type == PT_LOAD && (phdr.p_flags & PF_X) &&
		    addr - phdr.p_vaddr < phdr.p_filesz)
			return addr - phdr.p_vaddr + phdr.p_offset;
	}
	return 0;
}

static int read_entries(struct code_eh_frame *frame, Elf *elf, GElf_Ehdr *ehdr)
{
	struct cursor at = open_section(elf, ehdr, ".eh_frame");
	struct cursor tables = open_section(elf, ehdr, ".gcc_except_table");
	u64 budget = tables.size;
	int err = 0;

	for (u64 length; !err && (length = get_fixed(&at, 4));) {
		u64 next = at.pos + length, back = get_fixed(&at, 4), start, size;
		struct cursor first = at;
		struct common common;

		if (back) {
			first.pos += 4 - back;
			common = read_common(first);
			start = offset_of(elf, get_pointer(&at, common.code));
			size = get_pointer(&at, common.code & FORM_MASK);
			if (start && size)
				err = add(&frame->functions, start, size, 0);
			if (common.augmented)
				get_leb128(&at);
			tables.pos = get_pointer(&at, common.table) - tables.addr;
			if (!err && start && tables.pos < tables.size)
				err = read_calls(frame, tables, start, &budget);
		}
		at.pos = next;
	}
	return err;
}

static int compare_extents(const void *left, const void *right)
{
	const struct code_eh_range *a = left, *b = right;

	return auxtrace_compare(a->start, b->start) ?: auxtrace_compare(a->end, b->end);
}

static void sort(struct code_eh_ranges *extents)
{
	if (extents->nr)
		qsort(extents->all, extents->nr, sizeof(*extents->all), compare_extents);
}

const struct code_eh_frame *code_eh_frames__get(struct auxtrace_dsos *known, struct dso *dso,
						struct machine *machine)
{
	struct int_node *node = auxtrace_dsos__findnew(known, dso);
	struct code_eh_frame *frame;
	GElf_Ehdr ehdr;
	int fd, err = 0;
	Elf *elf;

	if (!node || node->priv)
		return node ? node->priv : NULL;
	frame = zalloc(sizeof(*frame));
	node->priv = frame;
	if (!frame || dso__kernel(dso) || !auxtrace_dso__get_fd(dso, machine, &fd))
		return frame;

	elf = elf_begin(fd, PERF_ELF_C_READ_MMAP, NULL);
	if (gelf_getehdr(elf, &ehdr) && ehdr.e_machine == EM_AARCH64)
		err = read_entries(frame, elf, &ehdr);
	elf_end(elf);
	dso__data_put_fd(dso);
	sort(&frame->functions);
	sort(&frame->calls);
	return err ? NULL : frame;
}

void code_eh_frames__clear(struct auxtrace_dsos *known)
{
	for (struct int_node *node = known->nodes ? intlist__first(known->nodes) : NULL; node;
	     node = intlist__next(node)) {
		struct code_eh_frame *frame = node->priv;

		if (frame) {
			free(frame->functions.all);
			free(frame->calls.all);
		}
		free(frame);
	}
	auxtrace_dsos__clear(known);
}
