// SPDX-License-Identifier: GPL-2.0
/* Open the DWARF of a program, a library or a kernel module. */
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <linux/kernel.h>

#include "symbol.h"
#include "trace-export/dwarf-units.h"

bool auxtrace_dwarf__is_code(const struct auxtrace_dwarf *dwarf, u64 addr)
{
	const struct auxtrace_binary *binary = dwarf->binary;

	for (size_t i = 0; addr >= dwarf->text_start && i < binary->nr_segments; i++) {
		if (addr - dwarf->bias - binary->segments[i].address < binary->segments[i].size)
			return true;
	}
	return false;
}

/* libdw sorts them by address. Of the rows at one address, the last has the instructions. */
bool auxtrace_dwarf__row(const struct auxtrace_dwarf *dwarf, Dwarf_Lines *lines, size_t index,
			 int *line, Dwarf_Addr *start, Dwarf_Addr *end)
{
	Dwarf_Line *row = dwarf_onesrcline(lines, index);
	bool over;

	return !dwarf_lineendsequence(row, &over) &&
	       !over && !dwarf_lineno(row, line) && !dwarf_lineaddr(row, start) &&
	       !dwarf_lineaddr(dwarf_onesrcline(lines, index + 1), end) && *end > *start &&
	       auxtrace_dwarf__is_code(dwarf, *start);
}

const char *auxtrace_dwarf__symbol(const struct auxtrace_dwarf *dwarf, u64 addr)
{
	return dwfl_module_addrname(dwarf->module, addr + dwarf->module_bias);
}

const char *auxtrace_dwarf__function_name(Dwarf_Die *die)
{
	Dwarf_Attribute attr;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attr) ?:
				dwarf_attr_integrate(die, DW_AT_name, &attr));
}

/* libdwfl has given the sections of a kernel module addresses, in order to relocate its DWARF. */
static void find_text(struct auxtrace_dwarf *dwarf, Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Ehdr ehdr;
	GElf_Shdr shdr;

	dwarf->text_start = ~0ULL;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &shdr)) {
		if (shdr.sh_flags & SHF_EXECINSTR)
			dwarf->text_start = min_t(u64, dwarf->text_start, shdr.sh_addr);
	}
	if (gelf_getehdr(elf, &ehdr) && ehdr.e_type == ET_REL &&
	    elf_section_by_name(elf, &ehdr, &shdr, ".text", NULL))
		dwarf->bias = shdr.sh_addr;
}

static int read_units(struct auxtrace_dwarf *dwarf, Dwarf *file)
{
	Dwarf_Die unit, split;
	Dwarf_CU *cu = NULL;
	int err = 0;
	u8 type;

	find_text(dwarf, dwarf_getelf(file));
	while (!err && !dwarf_get_units(file, cu, &cu, NULL, &type, &unit, &split)) {
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			err = dwarf->take_unit(dwarf, &unit, type == DW_UT_skeleton && split.addr ?
					       &split : &unit);
	}
	return err;
}

int auxtrace_dwarf__read(struct auxtrace_dwarf *dwarf)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = dwfl_standard_find_debuginfo,
		.section_address = dwfl_offline_section_address,
	};
	Dwfl *dwfl = dwfl_begin(&callbacks);
	Dwfl_Module *module;
	Dwarf_Addr bias = 0;
	Dwarf *file;
	int ret;

	if (!dwfl)
		return -ENOMEM;
	module = dwfl_report_offline(dwfl, dwarf->binary->name, dwarf->binary->dwarf_path, -1);
	dwfl_report_end(dwfl, NULL, NULL);
	file = dwfl_module_getdwarf(module, &bias);
	dwarf->module = module;
	dwarf->module_bias = bias;
	ret = file ? read_units(dwarf, file) : 0;
	dwfl_end(dwfl);
	return ret;
}
