// SPDX-License-Identifier: GPL-2.0
/* Assemble a scenario's code into ELF files. Only the flow of control matters. */
#include <endian.h>
#include <limits.h>
#include <linux/kernel.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "scenario.h"

static const struct mnemonic {
	const char *name;
	u32 opcode;
	int shift, bits;	/* of the offset to a label */
} mnemonics[] = {
	{ "b",		0x14000000, 0, 26 },
	{ "bl",		0x94000000, 0, 26 },
	{ "b.ne",	0x54000001, 5, 19 },
	{ "bc.ne",	0x54000011, 5, 19 },
	{ "cbz",	0xb4000000, 5, 19 },
	{ "tbz",	0x36000000, 5, 14 },
	{ "cbeq",	0xf5c00000, 5, 9 },
	{ "cbbne",	0x74e18000, 5, 9 },
	{ "cbhgt",	0x7401c000, 5, 9 },
	{ "br",		0xd61f0200, 0, 0 },
	{ "blr",	0xd63f0200, 0, 0 },
	{ "ret",	0xd65f03c0, 0, 0 },
	{ "braa",	0xd71f0a11, 0, 0 },
	{ "blraa",	0xd73f0a11, 0, 0 },
	{ "retaa",	0xd65f0bff, 0, 0 },
	{ "retab",	0xd65f0fff, 0, 0 },
	{ "retaasppc",	0x5500001f, 0, 0 },
	{ "eret",	0xd69f03e0, 0, 0 },
	{ "svc",	0xd4000001, 0, 0 },
	{ "isb",	0xd5033fdf, 0, 0 },
	{ "wfi",	0xd503207f, 0, 0 },
	{ "nop",	0xd503201f, 0, 0 },
};

struct fixup {
	const struct mnemonic *mnemonic;
	const char *target;
	size_t offset;
	int line_nr;
};

static struct gen_bytes labels;	/* of all files: struct auxtrace_elf_symbol */

/* The file that is being assembled, if it has a name. */
static struct {
	const char *name;
	struct auxtrace_elf elf;
	u8 build_id[AUXTRACE_WRITER_BUILD_ID_SIZE];
	struct gen_bytes code, symbols, fixups;
} file;

const char *gen_code__path(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), GEN_ROOT "/%s", name);
	return path;
}

void gen_code__build_id(u64 number, u8 *build_id)
{
	memset(build_id, number, AUXTRACE_WRITER_BUILD_ID_SIZE);
}

bool gen_code__find_label(const char *name, size_t len, u64 *addr)
{
	const struct auxtrace_elf_symbol *label;
	bool found = false;

	gen_bytes__for_each(label, &labels) {
		if (!strncmp(label->name, name, len) && !label->name[len]) {
			*addr = label->addr;
			found = true;
		}
	}
	return found;
}

static void add_label(const char *name, size_t len)
{
	char *copy = gen_strdup(name);
	struct auxtrace_elf_symbol label = { copy, file.elf.addr + file.code.size, 0 };

	copy[len] = '\0';
	gen_bytes__add(&labels, &label, sizeof(label));
	if (*name != '.')
		gen_bytes__add(&file.symbols, &label, sizeof(label));
}

static void add_insn(u32 opcode)
{
	opcode = htole32(opcode);
	gen_bytes__add(&file.code, &opcode, sizeof(opcode));
}

static void add_file(struct gen_line *line)
{
	struct gen_bytes bytes = gen_bytes__read(gen_take_word(line, "the file"));
	size_t size = gen_take_option(line, "size", -1);

	gen_bytes__drop(&bytes, gen_take_option(line, "offset", 0));
	gen_bytes__add(&file.code, bytes.data, min(bytes.size, size));
}

static bool add_mnemonic(const char *word, struct gen_line *line)
{
	for (const struct mnemonic *m = mnemonics; m < mnemonics + ARRAY_SIZE(mnemonics); m++) {
		struct fixup fixup = { .mnemonic = m, .line_nr = gen_line_nr };

		if (strcmp(m->name, word))
			continue;
		if (m->bits)
			fixup.target = gen_strdup(gen_take_word(line, "the target"));
		for (u64 n = line->nr ? gen_take_number(line, "the count") : 1; n; n--) {
			fixup.offset = file.code.size;
			if (m->bits)
				gen_bytes__add(&file.fixups, &fixup, sizeof(fixup));
			add_insn(m->opcode);
		}
		return true;
	}
	return false;
}

bool gen_code__assemble(const char *word, struct gen_line *line)
{
	size_t len = strlen(word);

	if (!file.name)
		return false;

	if (word[len - 1] == ':') {
		add_label(word, len - 1);
		if (line->nr && !gen_code__assemble(gen_take_word(line, "code"), line))
			gen_die("no instruction follows %s", word);
	} else if (!strcmp(word, ".word")) {
		while (line->nr)
			add_insn(gen_take_number(line, "the word"));
	} else if (!strcmp(word, ".incbin")) {
		add_file(line);
	} else if (!strcmp(word, ".symbol")) {
		struct auxtrace_elf_symbol *symbol =
			gen_bytes__new(&file.symbols, struct auxtrace_elf_symbol);

		symbol->name = gen_strdup(gen_take_word(line, "the name"));
		symbol->addr = gen_take_number(line, "the address");
	} else {
		return add_mnemonic(word, line);
	}
	return true;
}

static void resolve(const struct fixup *fixup)
{
	const struct mnemonic *m = fixup->mnemonic;
	int line_nr = gen_line_nr;
	s64 words;
	u32 insn;

	gen_line_nr = fixup->line_nr;
	words = (s64)(gen_evaluate(fixup->target) - file.elf.addr - fixup->offset) / 4;
	if (words >= 1 << (m->bits - 1) || words < -(1 << (m->bits - 1)))
		gen_die("%s is too far for %s", fixup->target, m->name);
	insn = htole32(m->opcode | (words & ((1 << m->bits) - 1)) << m->shift);
	memcpy(file.code.data + fixup->offset, &insn, sizeof(insn));
	gen_line_nr = line_nr;
}

void gen_code__end(void)
{
	struct auxtrace_elf_symbol *symbols = (void *)file.symbols.data;
	size_t nr = gen_bytes__nr(&file.symbols, *symbols);
	const struct fixup *fixup;
	char *path;
	int err;

	if (!file.name)
		return;

	gen_bytes__for_each(fixup, &file.fixups)
		resolve(fixup);
	/* Each symbol lasts until the next. */
	for (size_t i = 0; i < nr; i++) {
		u64 end = i + 1 < nr ? symbols[i + 1].addr : file.elf.addr + file.code.size;

		symbols[i].size = end - symbols[i].addr;
	}
	file.elf.code = file.code.data;
	file.elf.size = file.code.size;
	file.elf.symbols = symbols;
	file.elf.nr_symbols = nr;

	path = gen_strdup(gen_code__path(file.name));
	for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0777);
		*slash = '/';
	}
	err = auxtrace_elf__write(&file.elf, path);
	if (err)
		gen_die("%s: %s", path, strerror(-err));
	memset(&file, 0, sizeof(file));
}

static void do_elf(struct gen_scenario *s __maybe_unused, struct gen_line *line)
{
	u64 build_id = gen_take_option(line, "build-id", 0);

	file.elf.shared = gen_take_flag(line, "shared");
	file.elf.relocatable = gen_take_flag(line, "relocatable");
	file.name = gen_strdup(gen_take_word(line, "the name"));
	file.elf.addr = gen_take_number(line, "the address");
	if (build_id) {
		gen_code__build_id(build_id, file.build_id);
		file.elf.build_id = file.build_id;
	}
}

const struct gen_directive gen_code_directives[] = {
	{ "elf", do_elf },
	{ NULL, NULL },
};
