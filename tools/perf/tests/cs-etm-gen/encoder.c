// SPDX-License-Identifier: GPL-2.0
/* Write ETMv4 and ETE packets, and formatter frames. */
#include <linux/kernel.h>
#include <string.h>

#include "encoder.h"

/* Headers by address form, for instruction set 0. Thumb's are one more. 0 is no such packet. */
static const u8 target_headers[] = { 0x90, 0x95, 0x9a, 0x9d };
static const u8 context_headers[] = { 0, 0, 0x82, 0x85 };
static const u8 source_headers[] = { 0xb0, 0xb4, 0xb6, 0xb8 };
static const u8 q_headers[] = { 0xa0, 0xa5, 0xaa, 0 };

/* Atom formats 5 and 4 have a few patterns each. */
static const struct {
	u8 nr, atoms, header;
} atom_patterns[] = {
	{ 5, 0x1e, 0xf5 }, { 5, 0x00, 0xd5 }, { 5, 0x0a, 0xd6 }, { 5, 0x15, 0xd7 },
	{ 4, 0x0e, 0xdc }, { 4, 0x00, 0xdd }, { 4, 0x0a, 0xde }, { 4, 0x05, 0xdf },
};

static void put(struct gen_encoder *enc, u8 byte)
{
	*gen_bytes__new(&enc->out, u8) = byte;
	enc->total++;
}

static void put_le(struct gen_encoder *enc, u64 value, int size)
{
	for (int i = 0; i < size; i++)
		put(enc, value >> 8 * i);
}

static void put_leb128(struct gen_encoder *enc, u32 value)
{
	for (; value > 0x7f; value >>= 7)
		put(enc, value | 0x80);
	put(enc, value);
}

/* Write the packet that holds most of the waiting atoms, and return how many. */
static int put_atoms(struct gen_encoder *enc)
{
	static const u8 formats_1_to_3[] = { 0, 0xf6, 0xd8, 0xf8 };
	int run = __builtin_ctzll(~enc->atoms), nr = min(enc->nr_atoms, 3);

	/* Format 6 is 3 to 23 E atoms, and one more of either kind. */
	run = min(run, enc->nr_atoms - 1);
	run = min(run, 23);
	if (run >= 3) {
		put(enc, (enc->atoms >> run & 1 ? 0xc0 : 0xe0) + run - 3);
		return run + 1;
	}
	for (size_t i = 0; i < ARRAY_SIZE(atom_patterns); i++) {
		if (atom_patterns[i].nr <= enc->nr_atoms &&
		    atom_patterns[i].atoms == enc->atoms % (1 << atom_patterns[i].nr)) {
			put(enc, atom_patterns[i].header);
			return atom_patterns[i].nr;
		}
	}
	put(enc, formats_1_to_3[nr] + enc->atoms % (1 << nr));
	return nr;
}

static void drain_atoms(struct gen_encoder *enc, int keep)
{
	while (enc->nr_atoms > keep) {
		int nr = put_atoms(enc);

		enc->atoms >>= nr;
		enc->nr_atoms -= nr;
	}
}

void gen_encode_atom(struct gen_encoder *enc, bool taken)
{
	enc->atoms |= (u64)taken << enc->nr_atoms++;
	drain_atoms(enc, 24);
}

void gen_encode_flush(struct gen_encoder *enc)
{
	drain_atoms(enc, 0);
}

void gen_encode_byte(struct gen_encoder *enc, u8 byte)
{
	gen_encode_flush(enc);
	put(enc, byte);
}

void gen_encode_async(struct gen_encoder *enc)
{
	for (int i = 0; i < 11; i++)
		gen_encode_byte(enc, 0x00);
	put(enc, 0x80);
}

void gen_encode_info(struct gen_encoder *enc, u32 spec_depth)
{
	enum { HAS_INFO = 1, HAS_SPEC = 4, HAS_CYCT = 8 };

	gen_encode_byte(enc, 0x01);
	put(enc, HAS_INFO | (spec_depth ? HAS_SPEC : 0) | (enc->cc_threshold ? HAS_CYCT : 0));
	put(enc, !!enc->cc_threshold);
	if (spec_depth)
		put_leb128(enc, spec_depth);
	if (enc->cc_threshold)
		put_leb128(enc, enc->cc_threshold);

	memset(enc->history, 0, sizeof(enc->history));
	enc->has_timestamp = false;
}

void gen_encode_trace_on(struct gen_encoder *enc)
{
	gen_encode_byte(enc, 0x04);
}

void gen_encode_overflow(struct gen_encoder *enc)
{
	gen_encode_byte(enc, 0x00);
	put(enc, 0x05);
}

void gen_encode_discard(struct gen_encoder *enc)
{
	gen_encode_byte(enc, 0x00);
	put(enc, 0x03);
}

static void put_context(struct gen_encoder *enc, const struct gen_context *context)
{
	enum { AARCH64 = 0x10, NON_SECURE = 0x20, HAS_VMID = 0x40, HAS_CID = 0x80 };

	put(enc, context->el | NON_SECURE | (context->aarch32 ? 0 : AARCH64) |
		 (context->has_vmid ? HAS_VMID : 0) | (context->has_cid ? HAS_CID : 0));
	if (context->has_vmid)
		put_le(enc, context->vmid, 4);
	if (context->has_cid)
		put_le(enc, context->cid, 4);
}

void gen_encode_context(struct gen_encoder *enc, const struct gen_context *context)
{
	gen_encode_byte(enc, 0x81);
	put_context(enc, context);
}

static int find_in_history(const struct gen_encoder *enc, struct gen_addr addr)
{
	for (size_t i = 0; i < ARRAY_SIZE(enc->history); i++) {
		if (enc->history[i].value == addr.value && enc->history[i].thumb == addr.thumb)
			return i;
	}
	return -1;
}

/* Write the shortest of the packets in @headers that can hold @addr, if any can. */
static bool put_address(struct gen_encoder *enc, const u8 *headers, struct gen_addr addr)
{
	u64 changed = addr.value ^ enc->history[0].value;
	int match = find_in_history(enc, addr), shift = addr.thumb ? 1 : 2;
	bool fits[] = { match >= 0, !(changed >> (shift + 15)), !(changed >> 32), true };
	int form = addr.min_form;
	u8 low = addr.value >> shift & 0x7f;

	while (!fits[form] || !headers[form]) {
		if (form++ == GEN_ADDR_64)
			return false;
	}

	gen_encode_byte(enc, headers[form] + (form == GEN_ADDR_MATCH ? match : addr.thumb));
	if (form == GEN_ADDR_SHORT && changed >> (shift + 7)) {
		put(enc, low | 0x80);
		put(enc, addr.value >> (shift + 7));
	} else if (form == GEN_ADDR_SHORT) {
		put(enc, low);
	} else if (form != GEN_ADDR_MATCH) {
		put(enc, low);
		put(enc, (addr.value & 0xffff) >> (shift + 7));
		put_le(enc, addr.value >> 16, form == GEN_ADDR_32 ? 2 : 6);
	}

	enc->history[2] = enc->history[1];
	enc->history[1] = enc->history[0];
	enc->history[0] = addr;
	return true;
}

void gen_encode_target(struct gen_encoder *enc, struct gen_addr addr,
		       const struct gen_context *context)
{
	/* Decoders disagree on what a 32-bit address keeps when the context is new. */
	if (context && addr.value >> 32)
		addr.min_form = GEN_ADDR_64;

	put_address(enc, context ? context_headers : target_headers, addr);
	if (context)
		put_context(enc, context);
}

void gen_encode_source(struct gen_encoder *enc, struct gen_addr addr)
{
	put_address(enc, source_headers, addr);
}

void gen_encode_q(struct gen_encoder *enc, u32 count, struct gen_addr next)
{
	bool has_address = put_address(enc, q_headers, next);

	if (!has_address)
		gen_encode_byte(enc, 0xac);
	put_leb128(enc, count);
	if (!has_address)
		gen_encode_target(enc, next, NULL);
}

void gen_encode_exception(struct gen_encoder *enc, int type, struct gen_addr addr, bool is_target)
{
	gen_encode_byte(enc, 0x06);
	put(enc, type << 1 | (is_target ? 0x40 : 0x01));
	gen_encode_target(enc, addr, NULL);
}

void gen_encode_exception_return(struct gen_encoder *enc)
{
	gen_encode_byte(enc, 0x07);
}

void gen_encode_timestamp(struct gen_encoder *enc, u64 timestamp)
{
	u64 needed = timestamp ^ (enc->has_timestamp ? enc->timestamp : 0);
	int shift = 0;

	/* The ninth byte has no continuation bit. */
	gen_encode_byte(enc, 0x02);
	for (; shift < 56 && needed >> (shift + 7); shift += 7)
		put(enc, timestamp >> shift | 0x80);
	put(enc, timestamp >> shift & (shift < 56 ? 0x7f : 0xff));

	enc->timestamp = timestamp;
	enc->has_timestamp = true;
}

/* These are the forms for TRCIDR0.COMMOPT = 1, in which a count commits nothing. */
void gen_encode_cycles(struct gen_encoder *enc, u32 cycles)
{
	u32 excess = cycles - enc->cc_threshold;

	if (!enc->cc_threshold || cycles < enc->cc_threshold)
		gen_die("a cycle count needs a unit with cc=N, and N at most %u", cycles);

	if (excess < 4) {
		gen_encode_byte(enc, 0x10 | excess);
	} else if (excess < 16) {
		gen_encode_byte(enc, 0x0d);
		put(enc, 0xf0 | excess);
	} else {
		gen_encode_byte(enc, 0x0e);
		put_leb128(enc, excess);
	}
}

void gen_encode_commit(struct gen_encoder *enc, u32 count)
{
	gen_encode_byte(enc, 0x2d);
	put_leb128(enc, count);
}

/* The short forms can carry the atoms that come just before them. */
static u8 take_atoms(struct gen_encoder *enc, bool only_e)
{
	u8 field = 0;

	if (enc->nr_atoms == 1 && enc->atoms)
		field = 1;
	else if (!only_e && enc->nr_atoms == 2 && enc->atoms == 3)
		field = 2;
	else if (!only_e && enc->nr_atoms == 1)
		field = 3;
	if (field)
		enc->atoms = enc->nr_atoms = 0;
	return field;
}

void gen_encode_cancel(struct gen_encoder *enc, u32 count, bool mispredict)
{
	if (!mispredict || count > 5) {
		gen_encode_byte(enc, 0x2e | mispredict);
		put_leb128(enc, count);
	} else if (count >= 2) {
		gen_encode_byte(enc, 0x38 | (count - 2) << 1 | take_atoms(enc, true));
	} else {
		gen_encode_byte(enc, (count ? 0x34 : 0x30) | take_atoms(enc, false));
	}
}

void gen_encode_frames(struct gen_bytes *out, const u8 *ids, const u8 *data, size_t size)
{
	int id = -1;

/* After the last byte, the null source pads the frame. */
#define ID(i)	((i) < size ? ids[i] : 0)
#define DATA(i)	((i) < size ? data[i] : 0)

	for (size_t pos = 0, nr = 0; pos < size; nr++) {
		u8 *frame = gen_bytes__grow(out, GEN_FRAME_SIZE);
		u8 *flags = &frame[GEN_FRAME_SIZE - 1];

		/* A formatter repeats the ID now and then, for readers of a wrapped buffer. */
		if (nr % 8 == 0)
			id = -1;

		for (int i = 0; i < GEN_FRAME_SIZE; i += 2) {
			bool has_pair = &frame[i + 1] != flags;

			if (ID(pos) != id) {
				id = ID(pos);
				frame[i] = id << 1 | 1;
			} else if (has_pair && ID(pos + 1) != id) {
				/* The flag delays the new ID until after the next byte. */
				id = ID(pos + 1);
				frame[i] = id << 1 | 1;
				*flags |= 1 << i / 2;
			} else {
				frame[i] = DATA(pos) & ~1;
				*flags |= (DATA(pos) & 1) << i / 2;
				pos++;
			}
			if (has_pair) {
				frame[i + 1] = DATA(pos);
				pos++;
			}
		}
	}
}
