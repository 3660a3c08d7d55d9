/* SPDX-License-Identifier: GPL-2.0 */
/* What the headers of an ELF file say about its code. */
#ifndef __PERF_TRACE_CODE_ELF_FACTS_H
#define __PERF_TRACE_CODE_ELF_FACTS_H

#include <linux/compiler.h>
#include <linux/types.h>
#include <stdbool.h>

/* All zero for a file that is not ELF, and in a perf without libelf */
struct code_elf_facts {
	bool foreign;		/* it is not for Arm */
	/* The offset at which the last executable segment of a 64-bit file ends */
	u64 code_end;
};

#ifdef HAVE_LIBELF_SUPPORT
void code_elf_facts__read(struct code_elf_facts *facts, int fd);
#else
static inline void code_elf_facts__read(struct code_elf_facts *facts __maybe_unused,
					int fd __maybe_unused)
{
}
#endif

#endif /* __PERF_TRACE_CODE_ELF_FACTS_H */
