/* SPDX-License-Identifier: GPL-2.0 */
/* ETMv4 and ETE packets, and formatter frames. The inverse of the decoder, sharing none of it. */
#ifndef __PERF_CS_ETM_GEN_ENCODER_H
#define __PERF_CS_ETM_GEN_ENCODER_H

#include "util.h"

#define GEN_FRAME_SIZE	16

enum gen_addr_form {
	GEN_ADDR_MATCH,
	GEN_ADDR_SHORT,
	GEN_ADDR_32,
	GEN_ADDR_64,
};

struct gen_addr {
	u64 value;
	enum gen_addr_form min_form;	/* the shortest form that may be used */
	bool thumb;
};

struct gen_context {
	int el;
	bool aarch32;
	bool has_vmid, has_cid;
	u32 vmid, cid;
};

enum gen_exception {
	GEN_EXCEPTION_CALL	= 2,
	GEN_EXCEPTION_IRQ	= 14,
};

struct gen_encoder {
	struct gen_bytes out;
	u64 total;			/* bytes ever written */
	u32 cc_threshold;		/* 0 if cycles are not counted */
	u64 atoms;			/* not yet written; the oldest is bit 0 */
	int nr_atoms;
	struct gen_addr history[3];
	u64 timestamp;
	bool has_timestamp;
};

/* Atoms wait to share a packet. Any other packet flushes them. */
void gen_encode_atom(struct gen_encoder *enc, bool taken);
void gen_encode_flush(struct gen_encoder *enc);
void gen_encode_byte(struct gen_encoder *enc, u8 byte);

void gen_encode_async(struct gen_encoder *enc);
void gen_encode_info(struct gen_encoder *enc, u32 spec_depth);
void gen_encode_trace_on(struct gen_encoder *enc);
void gen_encode_overflow(struct gen_encoder *enc);
void gen_encode_discard(struct gen_encoder *enc);

void gen_encode_context(struct gen_encoder *enc, const struct gen_context *context);
/* @context may be NULL. */
void gen_encode_target(struct gen_encoder *enc, struct gen_addr addr,
		       const struct gen_context *context);
void gen_encode_source(struct gen_encoder *enc, struct gen_addr addr);
void gen_encode_q(struct gen_encoder *enc, u32 count, struct gen_addr next);
/* With @is_target, @addr is also where the last branch went. */
void gen_encode_exception(struct gen_encoder *enc, int type, struct gen_addr addr, bool is_target);
void gen_encode_exception_return(struct gen_encoder *enc);

void gen_encode_timestamp(struct gen_encoder *enc, u64 timestamp);
void gen_encode_cycles(struct gen_encoder *enc, u32 cycles);

void gen_encode_commit(struct gen_encoder *enc, u32 count);
/* Cancel @count elements, then invert the newest atom if @mispredict. */
void gen_encode_cancel(struct gen_encoder *enc, u32 count, bool mispredict);

/* Append frames for the bytes of @data, each of which is from the source in @ids. */
void gen_encode_frames(struct gen_bytes *out, const u8 *ids, const u8 *data, size_t size);

#endif /* __PERF_CS_ETM_GEN_ENCODER_H */
