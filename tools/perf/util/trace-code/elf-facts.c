// SPDX-License-Identifier: GPL-2.0
/* Read the program headers of a traced file. */
#include <gelf.h>
#include <linux/kernel.h>

#include "symbol.h"
#include "trace-code/elf-facts.h"

void code_elf_facts__read(struct code_elf_facts *facts, int fd)
{
	Elf *elf = elf_begin(fd, PERF_ELF_C_READ_MMAP, NULL);
	GElf_Ehdr ehdr;
	GElf_Phdr phdr;

	if (gelf_getehdr(elf, &ehdr))
		facts->foreign = ehdr.e_machine != EM_AARCH64 && ehdr.e_machine != EM_ARM;
	if (gelf_getclass(elf) == ELFCLASS64 && gelf_getehdr(elf, &ehdr)) {
		for (int i = 0; gelf_getphdr(elf, i, &phdr); i++) {
			if (phdr.p_type == PT_LOAD && (phdr.p_flags & PF_X))
				facts->code_end = max_t(u64, facts->code_end,
							phdr.p_offset + phdr.p_memsz);
		}
	}
	elf_end(elf);
}
