/* SPDX-License-Identifier: GPL-2.0 */
/* Turn the bytes of an ETMv4 or ETE unit into packets, with their fields expanded. */
#ifndef __PERF_CS_ETM_PKT_DECODER_H
#define __PERF_CS_ETM_PKT_DECODER_H

#include <endian.h>
#include <linux/compiler.h>
#include <string.h>

#include "cs-etm-frame.h"
#include "cs-etm-metadata.h"

/* No packet is longer. */
#define CS_ETM_PKT_MAX		32
#define CS_ETM_ASYNC_SIZE	12

#define CS_ETM_HDR_TIMESTAMP	0x02	/* with no cycle count */
#define CS_ETM_HDR_IGNORE	0x70
/* Headers from here up are atoms. */
#define CS_ETM_HDR_ATOMS	0xc0

/* Atoms are bits, the oldest lowest and 1 for E, below one more bit that marks their end. */
#define CS_ETM_NO_ATOMS		1

enum cs_etm_pkt_type {
	CS_ETM_PKT_END,		/* of the bytes */
	CS_ETM_PKT_NONE,	/* says nothing about the flow */
	CS_ETM_PKT_SYNC,	/* Trace Info; @count P0 elements before it are not yet committed */
	CS_ETM_PKT_TRACE_ON,
	CS_ETM_PKT_TIMESTAMP,	/* @value */
	CS_ETM_PKT_CYCLES,	/* @value; also commits @count */
	CS_ETM_PKT_CONTEXT,
	CS_ETM_PKT_ADDRESS,	/* @value */
	CS_ETM_PKT_ERET,
	CS_ETM_PKT_COMMIT,	/* @count */
	CS_ETM_PKT_CANCEL,	/* after atoms @value, cancels @count; may mispredict */
	CS_ETM_PKT_TRANS_FAIL,

	/* P0 elements, which can be speculative */
	CS_ETM_PKT_ATOMS,	/* @value */
	CS_ETM_PKT_EXCEPTION,	/* number @count, which returns to @value */
	CS_ETM_PKT_RESET,
	CS_ETM_PKT_Q,		/* @count instructions ran, and @value is next */
	CS_ETM_PKT_SOURCE,	/* the branch at @value was taken */
	CS_ETM_PKT_TRANS_START,

	/* After these, nothing is known until the next sync point. */
	CS_ETM_PKT_DISCARD,
	CS_ETM_PKT_OVERFLOW,
	CS_ETM_PKT_BAD,		/* @value bytes were skipped with it */
	CS_ETM_PKT_CUT,		/* the bytes end inside a packet */
	CS_ETM_PKT_SKIPPED,	/* @value bytes before a sync point; @count if none came */
};

struct cs_etm_pkt_context {
	u32 context_id, vmid;
	u8 el;
	bool aarch64, has_context_id, has_vmid;
};

struct cs_etm_pkt {
	u64 value;
	u32 count;
	u8 type;
	bool has_context;
	bool at_target;		/* an exception came at the target of the last branch */
	bool mispredict;
	bool overlong;		/* a number runs past its field, which makes the packet bad */
	struct cs_etm_pkt_context context;
};

/* What a unit's registers mean for its packets */
struct cs_etm_pkt_config {
	u32 max_speculation;
	u8 vmid_size, context_id_size;
	bool ete;
	bool cycles_commit;	/* cycle counts have a commit field */
	bool trans_start_is_p0;
	bool wait_is_waypoint;
	bool q_elements;
};

/* States are compared with memcmp(), so padding must fail the build. */
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wpadded"
/* All that the next packet depends on. It holds no pointer. */
struct cs_etm_pkt_state {
	u64 history[3];		/* the last addresses, newest first */
	u64 timestamp;
	u64 pos;		/* how much of the buffer has been read into the window */
	u64 sync_pos;		/* reading from here finds the last A-sync */
	u32 threshold;		/* of cycle counts */
	u32 pending_count;
	u8 pending;		/* the type of a packet that waits for its address, or 0 */
	bool pending_at_target;
	u8 sync;
	bool aarch32;
	u32 left;		/* bytes in the window */
};
#pragma GCC diagnostic pop

struct cs_etm_pkt_decoder {
	struct cs_etm_pkt_state state;
	struct cs_etm_pkt_config config;
	const struct cs_etm_bytes *bytes;
	u64 offset;		/* of the end of the window in the unit's bytes */
	u32 end;
	/* The window's bytes from @fresh on came from @fresh_pos, the others from @stale_pos. */
	u32 fresh;
	u64 fresh_pos, stale_pos;
	u8 window[CS_ETM_ASYNC_SIZE + 2 * CS_ETM_PKT_MAX + CS_ETM_PAGE_SIZE];
};

extern const u8 cs_etm_pkt__async[CS_ETM_ASYNC_SIZE];
extern const u32 cs_etm_pkt__atoms[256 - CS_ETM_HDR_ATOMS];

/* Returns NULL, or else why the native decoder cannot decode this unit. */
const char *cs_etm_pkt_config__init(struct cs_etm_pkt_config *config,
				    const struct cs_etm_unit *unit);

/* Start to look for a sync point at @pos, the start of @bytes or of a page. */
void cs_etm_pkt_decoder__init(struct cs_etm_pkt_decoder *dec, const struct cs_etm_unit *unit,
			      const struct cs_etm_bytes *bytes, size_t pos);
void cs_etm_pkt_decoder__next(struct cs_etm_pkt_decoder *dec, struct cs_etm_pkt *pkt);
/* The last packet made no sense: look for a sync point. */
void cs_etm_pkt_decoder__resync(struct cs_etm_pkt_decoder *dec);

/* How many of the unit's bytes have been decoded */
static inline u64 cs_etm_pkt_decoder__offset(const struct cs_etm_pkt_decoder *dec)
{
	return dec->offset - dec->state.left;
}

static __always_inline u64 cs_etm_pkt__remember(u64 history[3], u64 addr)
{
	history[2] = history[1];
	history[1] = history[0];
	history[0] = addr;
	return addr;
}

/* The payloads of address packets. @shift is 2, or 1 for T32. */
static __always_inline u64 cs_etm_pkt__short(const u8 **pos, u64 last, unsigned int shift)
{
	const u8 *p = *pos;
	u32 more = p[0] >> 7;
	u64 mask = (0x80ULL << (8 * more + shift)) - 1;

	*pos = p + 1 + more;
	return (last & ~mask) | (((p[0] & 0x7f) | p[1] << 7) << shift & mask);
}

static __always_inline u64 cs_etm_pkt__long(const u8 **pos, u64 last, unsigned int shift,
					    unsigned int size)
{
	u64 raw, addr;

	memcpy(&raw, *pos, sizeof(raw));
	raw = le64toh(raw);
	*pos += size;

	addr = (raw & 0x7f) << shift | (raw & ~0xffffULL);
	addr |= shift == 2 ? (raw & 0x7f00) << 1 : raw & 0xff00;
	return size == 8 ? addr : (last & ~0xffffffffULL) | (u32)addr;
}

/* It has the low bits that changed: seven in each byte, and eight in a ninth. */
static __always_inline u64 cs_etm_pkt__timestamp(const u8 **pos, u64 last)
{
	u64 value = 0;

	for (unsigned int shift = 0; shift < 56; shift += 7) {
		u8 byte = *(*pos)++;

		value |= (u64)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value | (last & ~0x7fULL << shift);
	}
	return value | (u64)*(*pos)++ << 56;
}

/* If an A64 address packet without a context is at @*pos, take it. */
static __always_inline bool cs_etm_pkt__a64_address(const u8 **pos, u64 history[3], u64 *addr)
{
	const u8 *p = *pos;
	u8 header = *p++;

	if (header == 0x95)
		*addr = cs_etm_pkt__short(&p, history[0], 2);
	else if (header >= 0x90 && header <= 0x92)
		*addr = history[header & 3];
	else if (header == 0x9a)
		*addr = cs_etm_pkt__long(&p, history[0], 2, 4);
	else if (header == 0x9d)
		*addr = cs_etm_pkt__long(&p, history[0], 2, 8);
	else
		return false;

	cs_etm_pkt__remember(history, *addr);
	*pos = p;
	return true;
}

#endif /* __PERF_CS_ETM_PKT_DECODER_H */
