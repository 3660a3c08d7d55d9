/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tell from the trace which forms the kernel's patched sites had.
 *
 * A segment is the atoms from one address packet up to the next, or to an exception.
 * With a wrong form, an atom is too many or too few, and the path seldom ends where the
 * segment does. So each choice of forms is tried, to see which fit.
 */
#ifndef __PERF_CS_ETM_SEGMENT_H
#define __PERF_CS_ETM_SEGMENT_H

#include <linux/hash.h>

#include "cs-etm-block.h"
#include "cs-etm-pkt-decoder.h"

/* A longer one is taken in parts. */
#define CS_ETM_SEGMENT_ATOMS	512
#define CS_ETM_MAX_CHOICES	64
/* One more than the architecture allows a unit */
#define CS_ETM_RETURN_STACK	16

enum cs_etm_segment_end {
	CS_ETM_SEGMENT_OPEN,		/* the trace does not say where it ends */
	CS_ETM_SEGMENT_ADDRESS,
	CS_ETM_SEGMENT_EXCEPTION,
};

/* It starts all zero, and has no padding. */
struct cs_etm_segment {
	u64 start, end;
	u16 nr_atoms;
	u8 ending;		/* enum cs_etm_segment_end */
	u8 variant;		/* of its blocks */
	struct code_view view;
	u64 atoms[CS_ETM_SEGMENT_ATOMS / 64];
};

/* The addresses that a unit may leave out, the newest last */
struct cs_etm_returns {
	u64 all[CS_ETM_RETURN_STACK];
	unsigned int nr;
};

struct cs_etm_form {
	struct code_switch *sw;
	bool form;
	bool certain;		/* every path that fits passes the switch in this form */
};

/*
 * Of the paths that fit, the likeliest has the fewest conditional branches, and then the
 * fewest flips, unless it ends in a call that is known to run. Then it has the earliest flip:
 * the slots of a security hook fill from the first.
 */
struct cs_etm_verdict {
	unsigned int nr_fits, doubt, nr_forms;
	struct cs_etm_flips flips;
	struct cs_etm_form forms[CS_ETM_MAX_CHOICES];
};

static inline u8 cs_etm_block__variant(const struct cs_etm_pkt_decoder *packets,
				       const struct cs_etm_unit *unit)
{
	return (packets->config.wait_is_waypoint ? CS_ETM_BLOCK_WAIT : 0) |
	       (unit->return_stack ? CS_ETM_BLOCK_RETURNS : 0);
}

/* Add the next packet. Returns false if the segment is complete. */
bool cs_etm_segment__add(struct cs_etm_segment *segment, const struct cs_etm_pkt *pkt);

/* Does it fit the code as the images have it, without an open switch? */
bool cs_etm_segment__fits(const struct cs_etm_segment *segment, struct cs_etm_blocks *blocks,
			  const struct cs_etm_returns *returns);

/* A bitmap of this size has a bit set for each address that the trace gives. */
#define CS_ETM_TARGET_BITS	22
#define cs_etm_target__bit(addr)	hash_64(addr, CS_ETM_TARGET_BITS)

/* Try all forms. @timestamp is the last one before it, or 0. @targets is that bitmap, or NULL. */
void cs_etm_segment__judge(const struct cs_etm_segment *segment, struct cs_etm_blocks *blocks,
			   const struct cs_etm_returns *returns, u64 timestamp,
			   const unsigned long *targets, struct cs_etm_verdict *verdict);

#endif /* __PERF_CS_ETM_SEGMENT_H */
