// SPDX-License-Identifier: GPL-2.0
/* Classify instructions by the encodings of the Arm Architecture Reference Manual. */
#include <linux/kernel.h>

#include "cs-etm-insn-decoder.h"

static const struct encoding {
	u32 mask, value;
	u8 branch;
	u8 offset_shift, offset_bits;
} waypoints[] = {
	{ 0xff000000, 0x54000000, CS_ETM_BR_COND, 5, 19 },	/* B.cond, BC.cond */
	{ 0xfc000000, 0x94000000, CS_ETM_BR_CALL, 0, 26 },	/* BL */
	{ 0xfc000000, 0x14000000, CS_ETM_BR_JUMP, 0, 26 },	/* B */
	{ 0x7e000000, 0x34000000, CS_ETM_BR_COND, 5, 19 },	/* CBZ, CBNZ */
	{ 0x7e000000, 0x36000000, CS_ETM_BR_COND, 5, 14 },	/* TBZ, TBNZ */
	{ 0x7e004000, 0x74000000, CS_ETM_BR_COND, 5, 9 },	/* CB<cc>, CBB<cc> */
	{ 0xff00c000, 0x7400c000, CS_ETM_BR_COND, 5, 9 },	/* CBH<cc> */
	{ 0xfffffc1f, 0xd65f0000, CS_ETM_BR_RETURN, 0, 0 },	/* RET */
	{ 0xfffffbe0, 0xd65f0be0, CS_ETM_BR_RETURN, 0, 0 },	/* RETAA, RETAASPPCR */
	{ 0xffc0001f, 0x5500001f, CS_ETM_BR_RETURN, 0, 0 },	/* RETAASPPC */
	{ 0xfffffc1f, 0xd63f0000, CS_ETM_BR_IND_CALL, 0, 0 },	/* BLR */
	{ 0xfffff81f, 0xd63f081f, CS_ETM_BR_IND_CALL, 0, 0 },	/* BLRAAZ */
	{ 0xfffff800, 0xd73f0800, CS_ETM_BR_IND_CALL, 0, 0 },	/* BLRAA */
	{ 0xfffffc1f, 0xd61f0000, CS_ETM_BR_IND_JUMP, 0, 0 },	/* BR */
	{ 0xfffff81f, 0xd61f081f, CS_ETM_BR_IND_JUMP, 0, 0 },	/* BRAAZ */
	{ 0xfffff800, 0xd71f0800, CS_ETM_BR_IND_JUMP, 0, 0 },	/* BRAA */
	{ 0xffffffff, 0xd69f03e0, CS_ETM_BR_ERET, 0, 0 },	/* ERET */
	{ 0xfffffbff, 0xd69f0bff, CS_ETM_BR_ERET, 0, 0 },	/* ERETAA */
	{ 0xfffff0ff, 0xd50330df, CS_ETM_BR_NONE, 0, 0 },	/* ISB */
	{ 0xffffffe0, 0xd5233060, CS_ETM_BR_NONE, 0, 0 },	/* TSTART */
};

/* WFE and WFI, and WFET and WFIT */
static bool is_wait(u32 insn)
{
	return (insn & 0xffffffdf) == 0xd503205f || (insn & 0xffffffc0) == 0xd5031000;
}

static s64 branch_offset(u32 insn, const struct encoding *encoding)
{
	s64 sign = 1LL << encoding->offset_bits >> 1;
	s64 field = (insn >> encoding->offset_shift) & ((1LL << encoding->offset_bits) - 1);

	return ((field ^ sign) - sign) * 4;
}

bool cs_etm_insn__a64_waypoint(u32 insn, bool wait_is_waypoint, struct cs_etm_waypoint *waypoint)
{
	for (size_t i = 0; i < ARRAY_SIZE(waypoints); i++) {
		const struct encoding *encoding = &waypoints[i];

		if ((insn & encoding->mask) == encoding->value) {
			waypoint->branch = encoding->branch;
			waypoint->offset = branch_offset(insn, encoding);
			return true;
		}
	}

	*waypoint = (struct cs_etm_waypoint) { .branch = CS_ETM_BR_NONE };
	return wait_is_waypoint && is_wait(insn);
}

bool cs_etm_insn__a64_alike(u32 a, u32 b)
{
	struct cs_etm_waypoint first, second;

	return cs_etm_insn__a64_waypoint(a, true, &first) == cs_etm_insn__a64_waypoint(b, true,
										       &second) &&
	       first.branch == second.branch && first.offset == second.offset;
}

u32 cs_etm_insn__a64_plain(u32 insn)
{
	const u32 cbz = 0x34000000, ret = 0xd65f03c0;
	struct cs_etm_waypoint waypoint;

	if (!cs_etm_insn__a64_may_branch(insn) ||
	    !cs_etm_insn__a64_waypoint(insn, false, &waypoint))
		return insn;
	if ((insn & 0x7e000000) == 0x74000000)
		return cbz | (waypoint.offset / 4 & 0x7ffff) << 5;
	return waypoint.branch == CS_ETM_BR_RETURN ? ret : insn;
}

unsigned int cs_etm_insn__size(enum cs_etm_insn_set set, const u8 bytes[2])
{
	/* The first half of a wide T32 instruction starts with 0b11101 or more. */
	return set == CS_ETM_T32 && bytes[1] >> 3 < 0x1d ? 2 : 4;
}

bool cs_etm_insn__ends_in_svc(enum cs_etm_insn_set set, const u8 bytes[4])
{
	if (set == CS_ETM_A64)
		return (cs_etm_insn__word(bytes) & 0xffe0001f) == 0xd4000001;
	/* In A32, a condition of 0b1111 selects other instructions. */
	if (set == CS_ETM_A32)
		return (bytes[3] & 0xf) == 0xf && bytes[3] != 0xff;
	return bytes[3] == 0xdf;
}
