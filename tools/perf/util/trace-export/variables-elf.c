// SPDX-License-Identifier: GPL-2.0
/*
 * Read the data symbols of a binary, by their addresses. perf has them by offsets in the
 * file, which .bss lacks.
 */
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbol.h"
#include "trace-export/variables.h"
#include "util.h"

static int add(struct auxtrace_objects *objects, struct strlist *names, const GElf_Sym *sym,
	       const char *name)
{
	char *plain = dso__demangle_sym(NULL, 0, name);

	name = auxtrace__intern(names, plain ?: name, "");
	free(plain);
	if (!name || realloc_array_as_needed(objects->all, objects->size, objects->nr, NULL))
		return -ENOMEM;
	objects->all[objects->nr++] = (struct auxtrace_object) { sym->st_value, sym->st_size,
								 name };
	return 0;
}

int auxtrace_objects__read(struct auxtrace_objects *objects, struct strlist *names)
{
	int fd = open(objects->binary->dwarf_path ?: objects->binary->path, O_RDONLY), err = 0;
	Elf *elf = elf_begin(fd, PERF_ELF_C_READ_MMAP, NULL);
	Elf_Data *data = NULL;
	GElf_Ehdr ehdr;
	GElf_Shdr shdr;
	GElf_Sym sym;

	if (gelf_getehdr(elf, &ehdr))
		data = elf_getdata(elf_section_by_name(elf, &ehdr, &shdr, ".symtab", NULL) ?:
				   elf_section_by_name(elf, &ehdr, &shdr, ".dynsym", NULL), NULL);
	for (int i = 1; !err && gelf_getsym(data, i, &sym); i++) {
		const char *name = elf_strptr(elf, shdr.sh_link, sym.st_name);

		if (GELF_ST_TYPE(sym.st_info) == STT_OBJECT && sym.st_size &&
		    sym.st_shndx != SHN_UNDEF && sym.st_shndx != SHN_ABS && name && *name)
			err = add(objects, names, &sym, name);
	}
	elf_end(elf);
	if (fd >= 0)
		close(fd);
	return err;
}
