// SPDX-License-Identifier: GPL-2.0
/* Write an AArch64 ELF file around some code, for a generated recording to map. */
#include <elf.h>
#include <endian.h>
#include <errno.h>
#include <linux/kernel.h>
#include <stdio.h>
#include <string.h>

#include "auxtrace-writer.h"

enum { SEC_NULL, SEC_TEXT, SEC_SYMTAB, SEC_STRTAB, SEC_NOTE, SEC_NR };

/* Sections and symbols share one string table, which starts with this. */
static const char section_names[] = "\0.text\0.symtab\0.strtab\0.note.gnu.build-id";

/* All that comes before the code. */
struct head {
	Elf64_Ehdr ehdr;
	Elf64_Phdr load, note;
	Elf64_Shdr sections[SEC_NR];
	struct {
		Elf64_Nhdr nhdr;
		char owner[4];
		u8 id[AUXTRACE_WRITER_BUILD_ID_SIZE];
	} build_id;
};

static void describe(const struct auxtrace_elf *elf, struct head *head)
{
	u64 text = auxtrace_elf__offset(elf->addr), symtab = roundup(text + elf->size, 8);
	u64 symtab_size = (elf->nr_symbols + 1) * sizeof(Elf64_Sym);
	u64 strtab_size = sizeof(section_names);
	u32 name = 0;

	for (size_t i = 0; i < elf->nr_symbols; i++)
		strtab_size += strlen(elf->symbols[i].name) + 1;

	head->ehdr = (Elf64_Ehdr) {
		.e_ident = {
			ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
			htole16(1) == 1 ? ELFDATA2LSB : ELFDATA2MSB, EV_CURRENT,
		},
		.e_type = elf->relocatable ? ET_REL : elf->shared ? ET_DYN : ET_EXEC,
		.e_machine = EM_AARCH64,
		.e_version = EV_CURRENT,
		.e_entry = elf->addr,
		.e_phoff = offsetof(struct head, load),
		.e_shoff = offsetof(struct head, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = elf->build_id ? 2 : 1,
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = elf->build_id ? SEC_NR : SEC_NOTE,
		.e_shstrndx = SEC_STRTAB,
	};
	head->load = (Elf64_Phdr) {
		.p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_offset = text,
		.p_vaddr = elf->addr, .p_paddr = elf->addr,
		.p_filesz = elf->size, .p_memsz = elf->size, .p_align = 0x1000,
	};
	head->note = (Elf64_Phdr) {
		.p_type = PT_NOTE, .p_flags = PF_R, .p_offset = offsetof(struct head, build_id),
		.p_filesz = sizeof(head->build_id), .p_align = 4,
	};
	head->sections[SEC_TEXT] = (Elf64_Shdr) {
		.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
		.sh_addr = elf->addr, .sh_offset = text, .sh_size = elf->size, .sh_addralign = 1,
	};
	head->sections[SEC_SYMTAB] = (Elf64_Shdr) {
		.sh_type = SHT_SYMTAB, .sh_offset = symtab, .sh_size = symtab_size,
		.sh_link = SEC_STRTAB, .sh_info = 1, .sh_addralign = 8,
		.sh_entsize = sizeof(Elf64_Sym),
	};
	head->sections[SEC_STRTAB] = (Elf64_Shdr) {
		.sh_type = SHT_STRTAB, .sh_offset = symtab + symtab_size, .sh_size = strtab_size,
	};
	head->sections[SEC_NOTE] = (Elf64_Shdr) {
		.sh_type = SHT_NOTE, .sh_offset = head->note.p_offset,
		.sh_size = head->note.p_filesz, .sh_addralign = 4,
	};
	for (int i = 0; i < SEC_NR; i++) {
		head->sections[i].sh_name = name;
		name += strlen(section_names + name) + 1;
	}

	if (elf->build_id) {
		head->build_id.nhdr = (Elf64_Nhdr) {
			sizeof(ELF_NOTE_GNU), AUXTRACE_WRITER_BUILD_ID_SIZE, NT_GNU_BUILD_ID,
		};
		strcpy(head->build_id.owner, ELF_NOTE_GNU);
		memcpy(head->build_id.id, elf->build_id, AUXTRACE_WRITER_BUILD_ID_SIZE);
	}
}

int auxtrace_elf__write(const struct auxtrace_elf *elf, const char *path)
{
	Elf64_Sym sym = { 0 };
	u32 name = sizeof(section_names);
	struct head head = { 0 };
	FILE *file = fopen(path, "w");
	bool failed;

	if (!file)
		return -errno;

	describe(elf, &head);
	fwrite(&head, sizeof(head), 1, file);
	fseek(file, head.load.p_offset, SEEK_SET);
	fwrite(elf->code, 1, elf->size, file);

	fseek(file, head.sections[SEC_SYMTAB].sh_offset, SEEK_SET);
	fwrite(&sym, sizeof(sym), 1, file);
	for (size_t i = 0; i < elf->nr_symbols; i++) {
		sym = (Elf64_Sym) {
			.st_name = name,
			.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
			.st_shndx = SEC_TEXT,
			.st_value = elf->symbols[i].addr,
			.st_size = elf->symbols[i].size,
		};
		fwrite(&sym, sizeof(sym), 1, file);
		name += strlen(elf->symbols[i].name) + 1;
	}

	fwrite(section_names, sizeof(section_names), 1, file);
	for (size_t i = 0; i < elf->nr_symbols; i++)
		fwrite(elf->symbols[i].name, strlen(elf->symbols[i].name) + 1, 1, file);

	failed = ferror(file);
	return fclose(file) || failed ? -errno : 0;
}
