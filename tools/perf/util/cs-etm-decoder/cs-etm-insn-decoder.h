/* SPDX-License-Identifier: GPL-2.0 */
/* What the trace needs to know about one instruction. */
#ifndef __PERF_CS_ETM_INSN_DECODER_H
#define __PERF_CS_ETM_INSN_DECODER_H

#include "cs-etm-api.h"
#include "kcore-changes.h"

/* An A64 instruction that the trace has an atom for */
struct cs_etm_waypoint {
	enum cs_etm_branch branch;	/* CS_ETM_BR_NONE for ISB and the like */
	s64 offset;			/* from it to the target, if that is direct */
};

/* A quick test: is it among the branch, exception and system instructions? */
static inline bool cs_etm_insn__a64_may_branch(u32 insn)
{
	return (insn & 0x1c000000) == 0x14000000;
}

/* Is @insn a waypoint? WFI and WFE are, on units that say so. */
bool cs_etm_insn__a64_waypoint(u32 insn, bool wait_is_waypoint, struct cs_etm_waypoint *waypoint);

/* @insn, or an Armv8.0 branch that is traced alike if it is a CB<cc> or a return */
u32 cs_etm_insn__a64_plain(u32 insn);

static inline u32 cs_etm_insn__word(const u8 bytes[4])
{
	return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (u32)bytes[3] << 24;
}

#endif /* __PERF_CS_ETM_INSN_DECODER_H */
