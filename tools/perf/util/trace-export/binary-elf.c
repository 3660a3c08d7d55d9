// SPDX-License-Identifier: GPL-2.0
/* Read where the code of an ELF file is. */
#include <errno.h>
#include <gelf.h>

#include "symbol.h"
#include "trace-export/binary.h"
#include "util.h"

static int add_segment(struct auxtrace_binary *binary, u64 offset, u64 size, u64 address)
{
	if (offset > AUXTRACE_PLACE_MAX_OFFSET || size > AUXTRACE_PLACE_MAX_OFFSET - offset)
		return 0;
	if (realloc_array_as_needed(binary->segments, binary->segments_size, binary->nr_segments,
				    NULL))
		return -ENOMEM;

	binary->segments[binary->nr_segments++] = (struct auxtrace_segment) { offset, size,
									     address };
	binary->why_unusable = NULL;
	return 0;
}

static int read_segments(struct auxtrace_binary *binary, Elf *elf)
{
	bool first = true;
	GElf_Phdr phdr;
	int err = 0;

	for (int i = 0; !err && gelf_getphdr(elf, i, &phdr); i++) {
		if (phdr.p_type != PT_LOAD)
			continue;
		if (first)
			binary->first_load = phdr.p_vaddr;
		first = false;
		if (phdr.p_flags & PF_X)
			err = add_segment(binary, phdr.p_offset, phdr.p_filesz, phdr.p_vaddr);
	}
	return err;
}

int auxtrace_binary__read_elf(struct auxtrace_binary *binary, int fd)
{
	GElf_Ehdr ehdr;
	GElf_Shdr text;
	int err = 0;
	Elf *elf;

	errno = 0;
	elf = elf_begin(fd, PERF_ELF_C_READ_MMAP, NULL);
	binary->why_unusable = "its file has no code";
	if (!gelf_getehdr(elf, &ehdr) || (ehdr.e_machine != EM_AARCH64 && ehdr.e_machine != EM_ARM))
		binary->why_unusable = "its file is not ELF for Arm";
	else if (ehdr.e_type != ET_REL)
		err = read_segments(binary, elf);
	else if (elf_section_by_name(elf, &ehdr, &text, ".text", NULL))
		err = add_segment(binary, text.sh_offset, text.sh_size, 0);
	binary->module = !binary->why_unusable && ehdr.e_type == ET_REL;
	binary->a64 = !binary->why_unusable && ehdr.e_machine == EM_AARCH64;
	binary->has_symbols = !binary->why_unusable &&
			      elf_section_by_name(elf, &ehdr, &text, ".symtab", NULL);
	binary->has_dwarf = !binary->why_unusable &&
			    elf_section_by_name(elf, &ehdr, &text, ".debug_info", NULL);
	if ((!binary->has_symbols || !binary->has_dwarf) && errno == ENOMEM)
		err = -ENOMEM;
	elf_end(elf);
	return err;
}
