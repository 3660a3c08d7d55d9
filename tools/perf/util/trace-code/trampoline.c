// SPDX-License-Identifier: GPL-2.0
/* Find where an arm64 kernel runs its KPTI trampoline. No symbol has that address. */
#include <linux/kernel.h>

#include "kcore-changes.h"

#define VECTORS_SIZE	0x800

size_t kpti_trampoline__exit(const u32 *trampoline)
{
	size_t offset = 0;

	while (offset < KPTI_TRAMPOLINE_SIZE - VECTORS_SIZE && !trampoline[offset / 4])
		offset += VECTORS_SIZE;
	return offset;
}

static bool is_movn(u32 insn)
{
	return (insn & 0xff800000) == 0x92800000;
}

static bool is_movk(u32 insn)
{
	return (insn & 0xff800000) == 0xf2800000;
}

static bool is_adrp_or_add(u32 insn)
{
	return (insn & 0x9f000000) == 0x90000000 || (insn & 0xff800000) == 0x91000000;
}

/* Put the 16 bits that @insn moves into @value. */
static u64 move(u64 value, u32 insn)
{
	unsigned int shift = 16 * (insn >> 21 & 3);

	return (value & ~(0xffffULL << shift)) | (u64)(insn >> 5 & 0xffff) << shift;
}

u64 kpti_trampoline__alias(const u32 *trampoline, const u32 *ret_to_user)
{
	const u32 *insn = ret_to_user, *last = ret_to_user + KPTI_RETURN_SIZE / 4 - 1;
	u64 addr;

	while (insn < last && !(is_movn(le32_to_cpu(insn[0])) && is_movk(le32_to_cpu(insn[1]))))
		insn++;
	if (insn == last)
		return 0;

	addr = ~move(0, le32_to_cpu(*insn));
	for (insn++; insn < last && is_movk(le32_to_cpu(*insn)); insn++)
		addr = move(addr, le32_to_cpu(*insn));
	/* Older kernels go on to add the offset of the exit code. Newer ones have it included. */
	return is_adrp_or_add(le32_to_cpu(*insn)) ? addr : addr - kpti_trampoline__exit(trampoline);
}
