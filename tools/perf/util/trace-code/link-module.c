// SPDX-License-Identifier: GPL-2.0
/*
 * Give a module the layout, branch targets and PLT that arm64's loader gave it.
 *
 * Its resident code gets the true addresses. The other sections only need to be
 * somewhere, so that the tables of sites can be read. Relocations that change no
 * branch and no table are left out.
 */
#include <errno.h>
#include <gelf.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <stdlib.h>

#include "auxtrace/search.h"
#include "symbol.h"
#include "trace-code/a64.h"
#include "trace-code/link.h"

#define MAX_SIZE	(1ULL << 30)
#define PLT_ALIGN	64
#define PLT_ENTRY_SIZE	12

struct section {
	GElf_Shdr shdr;
	const char *name;
	Elf_Data *data;
	bool text;		/* it is code that stays loaded */
	u64 addr;
	GElf_Rela *relas;	/* in the order in which the loader applies them */
	size_t nr_relas;
};

struct module {
	struct code_object *object;
	struct code_linker *linker;
	Elf *elf;
	struct section *sections;
	size_t nr;
	const struct section *symtab, *plt;
	const char *depends;
	u64 plt_size, plt_target;	/* so far; and that of the last entry */
};

static struct section *named(const struct module *module, const char *name)
{
	for (size_t i = 1; i < module->nr; i++) {
		if (!strcmp(module->sections[i].name, name))
			return &module->sections[i];
	}
	return NULL;
}

static GElf_Sym symbol_of(const struct module *module, const GElf_Rela *rela)
{
	GElf_Sym sym = {};

	gelf_getsym(module->symtab->data, GELF_R_SYM(rela->r_info), &sym);
	return sym;
}

static bool is_branch(const GElf_Rela *rela)
{
	return GELF_R_TYPE(rela->r_info) == R_AARCH64_CALL26 ||
	       GELF_R_TYPE(rela->r_info) == R_AARCH64_JUMP26;
}

static bool leaves(const struct module *module, const struct section *relocs, size_t i)
{
	return is_branch(&relocs->relas[i]) &&
	       symbol_of(module, &relocs->relas[i]).st_shndx != relocs->shdr.sh_info;
}

static int compare_targets(const void *left, const void *right)
{
	const GElf_Rela *a = left, *b = right;

	return auxtrace_compare(GELF_R_TYPE(a->r_info), GELF_R_TYPE(b->r_info)) ?:
	       auxtrace_compare(GELF_R_SYM(a->r_info), GELF_R_SYM(b->r_info)) ?:
	       auxtrace_compare(a->r_addend, b->r_addend);
}

/*
 * The order of the relocations is that of the PLT. The loader fills the front with
 * the branches that leave the section, taking them from the back, and sorts those.
 * It never looks at the one on which the two ends meet. Returns the room it reserves.
 */
static size_t order_branches(const struct module *module, struct section *relocs)
{
	GElf_Rela *relas = relocs->relas;
	size_t front = 0, room = 0;

	for (size_t back = relocs->nr_relas - 1; front < back;) {
		GElf_Rela other = relas[front];

		if (leaves(module, relocs, front)) {
			front++;
		} else if (leaves(module, relocs, back)) {
			relas[front] = relas[back];
			relas[back] = other;
		} else {
			back--;
		}
	}
	qsort(relas, front, sizeof(*relas), compare_targets);

	for (size_t i = 0; i < relocs->nr_relas; i++)
		room += leaves(module, relocs, i) &&
			(!i || relas[i].r_addend || compare_targets(&relas[i], &relas[i - 1]));
	return room;
}

static struct section *target_of(const struct module *module, const struct section *relocs)
{
	struct section *target = &module->sections[relocs->shdr.sh_info < module->nr ?
						   relocs->shdr.sh_info : 0];

	return relocs->shdr.sh_type == SHT_RELA && relocs->data &&
	       (target->shdr.sh_flags & SHF_ALLOC) ? target : NULL;
}

/* Returns the number of entries that the PLT has room for. */
static ssize_t read_relocations(struct module *module)
{
	size_t room = 1;

	for (struct section *s = module->sections; s < module->sections + module->nr; s++) {
		if (!target_of(module, s))
			continue;
		s->relas = calloc(s->data->d_size / sizeof(Elf64_Rela) + 1, sizeof(*s->relas));
		if (!s->relas)
			return -ENOMEM;
		while (gelf_getrela(s->data, s->nr_relas, &s->relas[s->nr_relas]))
			s->nr_relas++;
		if (s->nr_relas && target_of(module, s)->text)
			room += order_branches(module, s);
	}
	return room;
}

static int read_sections(struct module *module)
{
	size_t names;

	if (elf_getshdrnum(module->elf, &module->nr) || elf_getshdrstrndx(module->elf, &names))
		module->nr = 0;
	module->sections = calloc(module->nr + 1, sizeof(*module->sections));
	if (!module->sections)
		return -ENOMEM;

	for (size_t i = 0; i < module->nr; i++) {
		struct section *s = &module->sections[i];
		Elf_Scn *scn = elf_getscn(module->elf, i);

		gelf_getshdr(scn, &s->shdr);
		s->name = elf_strptr(module->elf, names, s->shdr.sh_name) ?: "";
		s->data = strstr(s->name, ".debug") ? NULL : elf_getdata(scn, NULL);
		s->text = (s->shdr.sh_flags & SHF_EXECINSTR) && !strstarts(s->name, ".init");
	}
	module->symtab = named(module, ".symtab");
	return 0;
}

/* The loader gives the sections that it fills a size of its own. */
static void reserve(struct section *section, u64 size, u64 align)
{
	if (!section)
		return;
	section->shdr.sh_flags |= SHF_ALLOC;
	section->shdr.sh_size = size;
	section->shdr.sh_addralign = align;
	section->text = true;
	section->data = NULL;
}

static bool lay_out(struct module *module, bool text)
{
	struct code_tables *memory = &module->object->memory;

	for (struct section *s = module->sections; s < module->sections + module->nr; s++) {
		u64 align = s->shdr.sh_addralign ?: 1;

		if (!(s->shdr.sh_flags & SHF_ALLOC) || s->text != text)
			continue;
		if (align > MAX_SIZE || s->shdr.sh_size > MAX_SIZE || memory->size > MAX_SIZE)
			return false;
		memory->size = roundup(memory->size, align);
		s->addr = memory->addr + memory->size;
		memory->size += s->shdr.sh_size;
	}
	return true;
}

static u64 defined_at(const struct module *module, const GElf_Sym *sym)
{
	return sym->st_shndx < module->nr && module->sections[sym->st_shndx].addr ?
	       module->sections[sym->st_shndx].addr + sym->st_value : 0;
}

static const char *name_of(const struct module *module, const GElf_Sym *sym)
{
	return elf_strptr(module->elf, module->symtab->shdr.sh_link, sym->st_name) ?: "";
}

static int read_symbols(struct module *module)
{
	GElf_Sym sym;
	int err = 0;

	for (int i = 1; !err && gelf_getsym(module->symtab->data, i, &sym); i++) {
		if (GELF_ST_BIND(sym.st_info) != STB_LOCAL && defined_at(module, &sym))
			err = code_object__add_symbol(module->object, name_of(module, &sym),
						      defined_at(module, &sym));
	}
	code_object__sort_symbols(module->object);
	return err;
}

/* The names of the modules that it takes symbols from, with commas between them */
static const char *find_depends(const struct section *modinfo)
{
	static const char key[] = "\0depends=";
	const Elf_Data *data = modinfo ? modinfo->data : NULL;
	const char *text = data ? data->d_buf : NULL, *found;

	if (!text || !data->d_size || text[data->d_size - 1])
		return "";
	found = memmem(text, data->d_size, key, sizeof(key) - 1);
	return found ? found + sizeof(key) - 1 : strstarts(text, key + 1) ? strchr(text, '=') + 1 :
	       "";
}

/* 0 if the symbol's file is missing */
static u64 resolve(const struct module *module, const GElf_Sym *sym)
{
	const char *name = name_of(module, sym), *next = module->depends;
	u64 addr;

	if (sym->st_shndx != SHN_UNDEF)
		return defined_at(module, sym);
	addr = code_object__symbol(module->linker->vmlinux, name);
	while (!addr && *next) {
		size_t len = strcspn(next, ",");
		const struct code_object *other;
		char wanted[64];

		scnprintf(wanted, sizeof(wanted), "%.*s", (int)len, next);
		other = module->linker->find(module->linker, wanted);
		addr = other ? code_object__symbol(other, name) : 0;
		next += len + !!next[len];
	}
	return addr;
}

/* ADRP, ADD and BR, through x16 */
static void write_plt_entry(const struct code_tables *memory, u64 addr, u64 target)
{
	u8 *entry = code_tables__at(memory, addr, PLT_ENTRY_SIZE);
	u64 pages = (target >> 12) - (addr >> 12);

	a64_put(entry, 0x90000010 | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5);
	a64_put(entry + 4, 0x91000210 | (target & 0xfff) << 10);
	a64_put(entry + 8, 0xd61f0200);
}

/* Only the last entry is used again. Returns 0 if there is no room. */
static u64 through_plt(struct module *module, u64 target)
{
	if (target != module->plt_target) {
		if (!module->plt || module->plt_size == module->plt->shdr.sh_size)
			return 0;
		write_plt_entry(&module->object->memory, module->plt->addr + module->plt_size,
				target);
		module->plt_size += PLT_ENTRY_SIZE;
		module->plt_target = target;
	}
	return module->plt->addr + module->plt_size - PLT_ENTRY_SIZE;
}

static void relocate(struct module *module, const struct section *section, const GElf_Rela *rela)
{
	u32 type = GELF_R_TYPE(rela->r_info);
	bool wide = type == R_AARCH64_ABS64 || type == R_AARCH64_PREL64;
	bool steers = is_branch(rela) || type == R_AARCH64_CONDBR19 || type == R_AARCH64_TSTBR14;
	u64 addr = section->addr + rela->r_offset, value;
	u8 *at = code_tables__at(&module->object->memory, addr, wide ? 8 : 4);
	GElf_Sym sym = symbol_of(module, rela);

	if (!at || (steers ? !section->text : !wide && type != R_AARCH64_PREL32))
		return;
	value = resolve(module, &sym);
	if (!value)
		return;
	value += rela->r_addend;

	if (steers) {
		value = a64_reaches(addr, value) ? value : through_plt(module, value) ?: addr;
		a64_put(at, a64_with_offset(a64_get(at), value - addr));
		return;
	}
	value -= type == R_AARCH64_ABS64 ? 0 : addr;
	a64_put(at, value);
	if (wide)
		a64_put(at + 4, value >> 32);
}

static struct code_table table(const struct module *module, const char *name)
{
	const struct section *s = named(module, name);

	return s ? (struct code_table) { s->addr, s->addr + s->shdr.sh_size } :
	       (struct code_table) {};
}

static int link_sections(struct module *module, const struct section *ftrace_plt)
{
	const struct code_tables *kernel = &module->linker->vmlinux->memory;
	struct code_tables *memory = &module->object->memory;
	struct section *s, *end = module->sections + module->nr;

	memory->data = calloc(1, memory->size + 1);
	if (!memory->data)
		return -ENOMEM;
	for (s = module->sections; s < end; s++) {
		if (s->addr && s->data && s->data->d_buf)
			memcpy(code_tables__at(memory, s->addr, 0), s->data->d_buf,
			       min_t(u64, s->data->d_size, s->shdr.sh_size));
	}
	module->depends = find_depends(named(module, ".modinfo"));
	for (s = module->sections; s < end; s++) {
		for (size_t i = 0; i < s->nr_relas; i++)
			relocate(module, &module->sections[s->shdr.sh_info], &s->relas[i]);
	}

	memory->jumps = table(module, "__jump_table");
	memory->alternatives = table(module, ".altinstructions");
	memory->functions = table(module, "__patchable_function_entries");
	memory->patch_nops = kernel->patch_nops;
	memory->call_ops = kernel->call_ops;
	memory->ftrace_caller = kernel->ftrace_caller;
	if (ftrace_plt && kernel->ftrace_caller &&
	    !a64_reaches(memory->addr, kernel->ftrace_caller)) {
		write_plt_entry(memory, ftrace_plt->addr, kernel->ftrace_caller);
		memory->ftrace_caller = ftrace_plt->addr;
	}
	return 0;
}

static int load(struct module *module)
{
	struct section *plt = named(module, ".plt");
	struct section *ftrace_plt = named(module, ".text.ftrace_trampoline");
	struct code_tables *memory = &module->object->memory;
	ssize_t room = read_relocations(module);

	if (room < 0)
		return room;
	reserve(plt, room * PLT_ENTRY_SIZE, PLT_ALIGN);
	/* A kernel that has a second way into ftrace reserves an entry for that too. */
	reserve(ftrace_plt, PLT_ENTRY_SIZE << !!code_object__symbol(module->linker->vmlinux,
								    "ftrace_regs_caller"), 4);
	module->plt = plt;

	if (!lay_out(module, true))
		return 0;
	memory->text_size = memory->size;
	if (!lay_out(module, false))
		return 0;
	return read_symbols(module) ?: module->linker->find ? link_sections(module, ftrace_plt) : 0;
}

int code_object__read_module(struct code_object *object, int fd, u64 addr,
			     struct code_linker *linker)
{
	struct module module = {
		.object = object,
		.linker = linker,
		.elf = elf_begin(fd, PERF_ELF_C_READ_MMAP, NULL),
	};
	GElf_Ehdr ehdr;
	int err = 0;

	object->memory.addr = addr;
	if (gelf_getehdr(module.elf, &ehdr) && ehdr.e_machine == EM_AARCH64 &&
	    ehdr.e_type == ET_REL)
		err = read_sections(&module);
	if (!err && module.symtab)
		err = load(&module);
	for (size_t i = 0; module.sections && i < module.nr; i++)
		free(module.sections[i].relas);
	free(module.sections);
	elf_end(module.elf);
	return err;
}
