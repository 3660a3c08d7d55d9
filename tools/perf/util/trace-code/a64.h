/* SPDX-License-Identifier: GPL-2.0 */
/* Read and write the A64 instructions that branch, or that a kernel patches or links. */
#ifndef __PERF_TRACE_CODE_A64_H
#define __PERF_TRACE_CODE_A64_H

#include <endian.h>
#include <linux/types.h>
#include <stdbool.h>
#include <string.h>

#define A64_NOP		0xd503201f
#define A64_B		0x14000000
#define A64_BL		0x94000000
#define A64_BTI_C	0xd503245f

static inline u32 a64_get(const void *at)
{
	u32 word;

	memcpy(&word, at, sizeof(word));
	return le32toh(word);
}

static inline void a64_put(void *at, u32 word)
{
	word = htole32(word);
	memcpy(at, &word, sizeof(word));
}

static inline bool a64_is_indirect(u32 insn)
{
	return (insn & 0xfe000000) == 0xd6000000;
}

static inline bool a64_is_call(u32 insn)
{
	return (insn & 0xfc000000) == A64_BL || (insn & 0xfee00000) == 0xd6200000;
}

static inline bool a64_is_return(u32 insn)
{
	return (insn & 0xffe00000) == 0xd6400000;
}

static inline bool a64_is_eret(u32 insn)
{
	return (insn & 0xffe00000) == 0xd6800000;
}

/* How many bits a direct branch has for its offset; 0 for other instructions */
static inline unsigned int a64_offset_bits(u32 insn)
{
	if ((insn & 0x7c000000) == A64_B)
		return 26;
	if ((insn & 0xff000000) == 0x54000000 || (insn & 0x7e000000) == 0x34000000)
		return 19;
	return (insn & 0x7e000000) == 0x36000000 ? 14 : 0;
}

static inline s64 a64_offset(u32 branch)
{
	unsigned int bits = a64_offset_bits(branch);
	s64 sign = 1 << bits >> 1, field = (branch >> (bits == 26 ? 0 : 5)) & ((1 << bits) - 1);

	return ((field ^ sign) - sign) * 4;
}

static inline u32 a64_with_offset(u32 branch, s64 offset)
{
	unsigned int bits = a64_offset_bits(branch), shift = bits == 26 ? 0 : 5;
	u32 mask = ((1U << bits) - 1) << shift;

	return (branch & ~mask) | ((u64)offset >> 2 << shift & mask);
}

/* Can B and BL go so far? */
static inline bool a64_reaches(u64 from, u64 to)
{
	return to - from + (1 << 27) < 1 << 28;
}

#endif /* __PERF_TRACE_CODE_A64_H */
