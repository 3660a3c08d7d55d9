// SPDX-License-Identifier: GPL-2.0
/* Load an arm64 vmlinux, and find its tables and its KPTI trampoline. */
#include <errno.h>
#include <gelf.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kcore-changes.h"
#include "symbol.h"
#include "trace-code/link.h"

/* A kernel's own branches must reach across it. */
#define MAX_SIZE	(1ULL << 30)

static int read_symbols(struct code_object *object, Elf *elf, GElf_Ehdr *ehdr)
{
	GElf_Shdr shdr;
	Elf_Data *data = elf_getdata(elf_section_by_name(elf, ehdr, &shdr, ".symtab", NULL), NULL);
	GElf_Sym sym;
	int err = 0;

	for (int i = 1; !err && gelf_getsym(data, i, &sym); i++) {
		const char *name = elf_strptr(elf, shdr.sh_link, sym.st_name);

		if (name &&
		    (GELF_ST_BIND(sym.st_info) != STB_LOCAL || !strcmp(name, "ret_to_user")))
			err = code_object__add_symbol(object, name, sym.st_value);
	}
	code_object__sort_symbols(object);
	return err;
}

static int read_segments(struct code_tables *memory, Elf *elf, int fd)
{
	u64 end = 0;
	GElf_Phdr phdr;

	memory->addr = ~0ULL;
	for (int i = 0; gelf_getphdr(elf, i, &phdr); i++) {
		if (phdr.p_type == PT_LOAD) {
			memory->addr = min_t(u64, memory->addr, phdr.p_vaddr);
			end = max_t(u64, end, phdr.p_vaddr + phdr.p_filesz);
		}
	}
	if (end <= memory->addr || end - memory->addr > MAX_SIZE)
		return 0;
	memory->size = end - memory->addr;
	memory->text_size = memory->size;
	memory->data = calloc(1, memory->size);
	if (!memory->data)
		return -ENOMEM;

	for (int i = 0; gelf_getphdr(elf, i, &phdr); i++) {
		void *at = code_tables__at(memory, phdr.p_vaddr, phdr.p_filesz);

		/* What a file that is cut short lacks stays zero, which is not code. */
		if (phdr.p_type == PT_LOAD && at && pread(fd, at, phdr.p_filesz, phdr.p_offset) < 0)
			return -errno;
	}
	return 0;
}

/* The ftrace table holds addresses, which the file may leave to relocations. */
static void relocate_functions(struct code_tables *memory, Elf *elf, GElf_Ehdr *ehdr, u64 slide)
{
	GElf_Shdr shdr;
	Elf_Data *data = elf_getdata(elf_section_by_name(elf, ehdr, &shdr, ".rela.dyn", NULL),
				     NULL);
	u64 size = memory->functions.end - memory->functions.start;
	u64 *table = code_tables__at(memory, memory->functions.start, size);
	GElf_Rela rela;

	if (!table || (uintptr_t)table % sizeof(*table))
		return;
	for (int i = 0; gelf_getrela(data, i, &rela); i++) {
		u64 index = (rela.r_offset + slide - memory->functions.start) / sizeof(*table);

		if (index < size / sizeof(*table) && GELF_R_TYPE(rela.r_info) == R_AARCH64_RELATIVE)
			table[index] = htole64(rela.r_addend);
	}
	for (u64 i = 0; i < size / sizeof(*table); i++)
		table[i] = htole64(le64toh(table[i]) + slide);
}

static struct code_table table(const struct code_object *object, const char *start, const char *end)
{
	return (struct code_table) { code_object__symbol(object, start),
				     code_object__symbol(object, end) };
}

static void find_parts(struct code_object *object)
{
	struct code_tables *memory = &object->memory;
	u64 back = code_object__symbol(object, "ret_to_user");
	const u32 *trampoline, *ret_to_user = code_tables__at(memory, back, KPTI_RETURN_SIZE);

	memory->jumps = table(object, "__start___jump_table", "__stop___jump_table");
	memory->alternatives = table(object, "__alt_instructions", "__alt_instructions_end");
	memory->functions = table(object, "__start_mcount_loc", "__stop_mcount_loc");
	memory->patch_nops = code_object__symbol(object, "alt_cb_patch_nops");
	memory->ftrace_caller = code_object__symbol(object, "ftrace_caller");
	memory->call_ops = !code_object__symbol(object, "ftrace_call");

	object->trampoline = code_object__symbol(object, "__entry_tramp_text_start");
	trampoline = code_tables__at(memory, object->trampoline, KPTI_TRAMPOLINE_SIZE);
	if (trampoline && ret_to_user && !((object->trampoline | back | memory->addr) % 4))
		object->alias = kpti_trampoline__alias(trampoline, ret_to_user);
}

int code_object__read_vmlinux(struct code_object *object, int fd, const char *anchor, u64 addr)
{
	Elf *elf = elf_begin(fd, PERF_ELF_C_READ_MMAP, NULL);
	u64 linked, slide;
	GElf_Ehdr ehdr;
	int err = 0;

	if (gelf_getehdr(elf, &ehdr) && ehdr.e_machine == EM_AARCH64)
		err = read_symbols(object, elf, &ehdr);
	/* Every arm64 kernel has this table. */
	if (!err && code_object__symbol(object, "__alt_instructions"))
		err = read_segments(&object->memory, elf, fd);
	if (!err && object->memory.data) {
		linked = anchor ? code_object__symbol(object, anchor) : 0;
		slide = linked && addr ? addr - linked : 0;
		object->memory.addr += slide;
		for (size_t i = 0; i < object->nr_symbols; i++)
			object->symbols[i].addr += slide;
		find_parts(object);
		relocate_functions(&object->memory, elf, &ehdr, slide);
	}
	elf_end(elf);
	return err;
}
