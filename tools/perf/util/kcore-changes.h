/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The file kcore_dir/changes: what perf record saw of an arm64 kernel's code that
 * its copy of kcore lacks. A header is followed by records. All is little-endian.
 */
#ifndef __PERF_KCORE_CHANGES_H
#define __PERF_KCORE_CHANGES_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define KCORE_CHANGES_FILE	"kcore_dir/changes"
#define KCORE_CHANGES_MAGIC	"KCHANGE"
#define KCORE_CHANGES_VERSION	1

struct kcore_changes_header {
	char magic[8];
	u64 version;
};

enum kcore_change_kind {
	KCORE_CHANGE_TEXT = 1,		/* code at the end, where the copy differs or has none */
	KCORE_CHANGE_KSYMBOL,		/* named code, read when its KSYMBOL event came */
	KCORE_CHANGE_TRAMPOLINE,	/* KPTI's entry code, at the address where it runs */
	/* A function outside vmlinux, as kallsyms had it at the end */
	KCORE_CHANGE_SYMBOL,
};

/* A name with its terminator follows, and then the code. Each is padded to 8 bytes. */
struct kcore_change {
	u32 kind, name_size;
	u64 addr, size;
};

/* The vectors, which start with so many zeros, and then the page of the exit code */
#define KPTI_TRAMPOLINE_SIZE	0x3000
#define KPTI_VECTORS_UNUSED	0x400
/* The kernel's way to the exit code lies within so many bytes of ret_to_user. */
#define KPTI_RETURN_SIZE	0x200

/* The offset of the exit code */
size_t kpti_trampoline__exit(const u32 *trampoline);
/* The fixmap address at which the trampoline runs, or 0 */
u64 kpti_trampoline__alias(const u32 *trampoline, const u32 *ret_to_user);

/* False for UDF, which zeros are, and for the BRK that fills the kernel's unused text. */
static inline bool a64_is_code(u32 insn)
{
	return insn >> 16 && insn != 0xd4202000;
}

#endif /* __PERF_KCORE_CHANGES_H */
