// SPDX-License-Identifier: GPL-2.0
/*
 * Turn SPE bytes into records, each whole or not at all.
 *
 * SPE has no sync packet, and leaves the order of a record's packets to the
 * core. But a core keeps to one order, so the records that were good tell what
 * the start of the next one looks like after damage.
 */
#include <endian.h>
#include <errno.h>
#include <linux/bitops.h>
#include <linux/compiler.h>
#include <linux/kernel.h>
#include <linux/types.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "../debug.h"
#include "arm-spe-decoder.h"

#define MAX_RECORD_SIZE	2048L	/* the largest PMSIDR_EL1.MaxSize */
#define MAX_SKIPPED	12	/* more packets of no known meaning than this are noise */
#define NR_INDICES	32
#define PREFETCH	2048	/* bytes: rings take turns, which defeats the CPU's own */

/* What a packet says. A record has each of these once at most. ARM_SPE_HAS_* are their bits. */
enum field {
	F_PC, F_TARGET, F_VA, F_PA, F_PREV_TARGET,	/* by address index */
	F_TOTAL, F_ISSUE, F_XLAT,			/* by counter index */
	F_CONTEXT_EL1, F_CONTEXT_EL2,
	F_OP_OTHER, F_OP_LDST, F_OP_BRANCH,		/* by class */
	F_EVENTS, F_SOURCE,
	F_TIMESTAMP, F_END,
	NR_FIELDS,
	/* Headers that are more or less than a field */
	F_PAD = NR_FIELDS, F_EXTENDED, F_ALIGN, F_UNKNOWN, F_BAD,
};

#define CONTEXTS	(BIT(F_CONTEXT_EL1) | BIT(F_CONTEXT_EL2))
#define OPS		(BIT(F_OP_OTHER) | BIT(F_OP_LDST) | BIT(F_OP_BRANCH))
/* The fields that do not come and go with the kind of operation */
#define STEADY		(CONTEXTS | OPS | BIT(F_EVENTS) | BIT(F_TOTAL) | BIT(F_TIMESTAMP))

/* The kinds of packet that are skipped, each with one warning */
enum {
	KIND_ADDRESS	= 0,
	KIND_COUNTER	= KIND_ADDRESS + NR_INDICES,
	KIND_HEADER	= KIND_COUNTER + NR_INDICES,
	KIND_EXTENDED	= KIND_HEADER + 256,		/* by the second byte */
	NR_KINDS	= KIND_EXTENDED + 256,
};

/* HiSilicon's cores put a counter of their own in each record. */
#define KIND_KUNPENG	(KIND_COUNTER + 6)

struct packets {
	u64 payload[NR_FIELDS];
	u32 fields, first;		/* sets of enum field */
	unsigned int nr_skipped, nr_unknown;
	u16 unknown[MAX_SKIPPED];	/* kinds */
	const u8 *end;
};

/* An operation has @flags if its subclass byte @b, under @mask, is @value. */
#define IF(b, mask, value, flags)		(((b) & (mask)) == (value) ? (flags) : 0)
#define IF_BIT(b, nr, mask, value, flags)	IF(b, (mask) | BIT(nr), (value) | BIT(nr), flags)

#define OTHER_FLAGS(b) ( \
	IF(b, 0x00, 0x00, ARM_SPE_OP_OTHER) | \
	IF_BIT(b, 0, 0xf8, 0x00, ARM_SPE_OP_COND) | \
	IF_BIT(b, 1, 0xf8, 0x00, ARM_SPE_OP_FP) | \
	IF_BIT(b, 2, 0xf8, 0x00, ARM_SPE_OP_ASE) | \
	IF(b, 0x89, 0x08, ARM_SPE_OP_SVE | ARM_SPE_OP_DP) | \
	IF_BIT(b, 1, 0x89, 0x08, ARM_SPE_OP_FP) | \
	IF_BIT(b, 2, 0x89, 0x08, ARM_SPE_OP_PRED) | \
	IF(b, 0x89, 0x88, ARM_SPE_OP_SME) | \
	IF_BIT(b, 1, 0x89, 0x88, ARM_SPE_OP_FP))

#define LDST_FLAGS(b) ( \
	IF(b, 0x01, 0x00, ARM_SPE_OP_LDST | ARM_SPE_OP_LD) | \
	IF(b, 0x01, 0x01, ARM_SPE_OP_LDST | ARM_SPE_OP_ST) | \
	IF(b, 0xfe, 0x00, ARM_SPE_OP_GP_REG) | \
	IF(b, 0xfe, 0x04, ARM_SPE_OP_SIMD_FP) | \
	IF(b, 0xfe, 0x10, ARM_SPE_OP_UNSPEC_REG) | \
	IF(b, 0xfe, 0x14, ARM_SPE_OP_MTE_TAG) | \
	IF(b, 0xfe, 0x20, ARM_SPE_OP_MEMCPY) | \
	IF(b, 0xff, 0x25, ARM_SPE_OP_MEMSET) | \
	IF(b, 0xfe, 0x30, ARM_SPE_OP_NV_SYSREG) | \
	IF_BIT(b, 2, 0xe2, 0x02, ARM_SPE_OP_ATOMIC) | \
	IF_BIT(b, 3, 0xe2, 0x02, ARM_SPE_OP_EXCL) | \
	IF_BIT(b, 4, 0xe2, 0x02, ARM_SPE_OP_AR) | \
	IF(b, 0x0a, 0x08, ARM_SPE_OP_SVE) | \
	IF_BIT(b, 2, 0x0a, 0x08, ARM_SPE_OP_PRED) | \
	IF_BIT(b, 7, 0x0a, 0x08, ARM_SPE_OP_SG) | \
	IF(b, 0xfa, 0x40, ARM_SPE_OP_GCS) | \
	IF_BIT(b, 2, 0xfa, 0x40, ARM_SPE_OP_COMM))

#define BRANCH_FLAGS(b) ( \
	IF(b, 0x00, 0x00, ARM_SPE_OP_BRANCH_ERET) | \
	IF(b, 0x01, 0x01, ARM_SPE_OP_BR_COND) | \
	IF(b, 0x02, 0x02, ARM_SPE_OP_BR_INDIRECT) | \
	IF(b, 0x04, 0x04, ARM_SPE_OP_BR_GCS) | \
	IF(b, 0x18, 0x08, ARM_SPE_OP_BR_CR_BL) | \
	IF(b, 0x18, 0x10, ARM_SPE_OP_BR_CR_RET) | \
	IF(b, 0x18, 0x18, ARM_SPE_OP_BR_CR_NON_BL_RET))

/* Consecutive headers from @header stand for the fields from @first to @last. */
#define INDEXED(b, header, first, last, otherwise) \
	((b) >= (header) && (b) - (header) <= (last) - (first) ? \
	 (first) + (b) - (header) : (otherwise))

/* 0xff has the form of a header, but is what failed memory reads as. */
#define FIELD(b) ( \
	(b) == SPE_HEADER0_PAD ? F_PAD : \
	(b) == SPE_HEADER0_END ? F_END : \
	(b) == SPE_HEADER0_TIMESTAMP ? F_TIMESTAMP : \
	(b) == 0xff ? F_BAD : \
	((b) & 0xe0) == SPE_HEADER0_EXTENDED ? F_EXTENDED : \
	((b) & SPE_HEADER0_MASK1) == SPE_HEADER0_EVENTS ? F_EVENTS : \
	((b) & SPE_HEADER0_MASK1) == SPE_HEADER0_SOURCE ? F_SOURCE : \
	INDEXED(b, SPE_HEADER0_ADDRESS, F_PC, F_PREV_TARGET, \
	INDEXED(b, SPE_HEADER0_COUNTER, F_TOTAL, F_XLAT, \
	INDEXED(b, SPE_HEADER0_CONTEXT, F_CONTEXT_EL1, F_CONTEXT_EL2, \
	INDEXED(b, SPE_HEADER0_OP_TYPE, F_OP_OTHER, F_OP_BRANCH, F_UNKNOWN)))))

/* From 0x40 up, bits 5:4 of any header are the log2 of its payload's size. */
#define PAYLOAD_SIZE(b)	((b) < 0x40 ? 0 : 1 << ((b) >> 4 & 3))
#define PAYLOAD_MASK(b)	((b) < 0x40 ? 0 : ~0ULL >> (64 - (8 << ((b) >> 4 & 3))))
#define HEADER(b)	{ 1 + PAYLOAD_SIZE(b), FIELD(b) }

/* A table of fn(byte). A row has the bytes that start with @hi. */
#define ROW(fn, hi) \
	[hi##0] = \
	fn(hi##0), fn(hi##1), fn(hi##2), fn(hi##3), fn(hi##4), fn(hi##5), fn(hi##6), fn(hi##7), \
	fn(hi##8), fn(hi##9), fn(hi##a), fn(hi##b), fn(hi##c), fn(hi##d), fn(hi##e), fn(hi##f)
#define BY_BYTE(fn) { \
	ROW(fn, 0x0), ROW(fn, 0x1), ROW(fn, 0x2), ROW(fn, 0x3), ROW(fn, 0x4), ROW(fn, 0x5), \
	ROW(fn, 0x6), ROW(fn, 0x7), ROW(fn, 0x8), ROW(fn, 0x9), ROW(fn, 0xa), ROW(fn, 0xb), \
	ROW(fn, 0xc), ROW(fn, 0xd), ROW(fn, 0xe), ROW(fn, 0xf) }

/* Asking arm_spe_get_packet() about every packet would take longer than the rest of decoding. */
static const struct header {
	u8 size;	/* with the header */
	u8 field;
} headers[] = BY_BYTE(HEADER);
static const u64 payload_masks[] = BY_BYTE(PAYLOAD_MASK);
static const u32 op_flags[][256] = {
	BY_BYTE(OTHER_FLAGS), BY_BYTE(LDST_FLAGS), BY_BYTE(BRANCH_FLAGS)
};

static bool warned[NR_KINDS];

/* Workers ask too, but only the main thread warns. */
static bool has_warned(unsigned int kind)
{
	return __atomic_load_n(&warned[kind], __ATOMIC_RELAXED);
}

static bool is_address(u8 header)
{
	return (header & SPE_HEADER0_MASK3) == SPE_HEADER0_ADDRESS;
}

static bool is_counter(u8 header)
{
	return (header & SPE_HEADER0_MASK3) == SPE_HEADER0_COUNTER;
}

/* The eight bytes at @p, with zeroes for those from @end on. */
static inline u64 load(const u8 *p, const u8 *end)
{
	u64 word = 0;

	if (likely(end - p >= (long)sizeof(word))) {
		memcpy(&word, p, sizeof(word));
		return le64toh(word);
	}
	while (end > p)
		word = word << 8 | *--end;
	return word;
}

static inline const u8 *skip_zeroes(const u8 *p, const u8 *end)
{
	for (; end - p >= 8; p += 8) {
		u64 word = load(p, end);

		if (word)
			return p + __builtin_ctzll(word) / 8;
	}
	while (p < end && !*p)
		p++;
	return p;
}

static bool is_alignment(const u8 *p, const u8 *end)
{
	return (p[0] & SPE_HEADER0_MASK2) == SPE_HEADER0_EXTENDED && end - p > 1 &&
	       p[1] == SPE_HEADER1_ALIGNMENT;
}

static const u8 *skip_alignment(const struct arm_spe_decoder *decoder, const u8 *p)
{
	size_t unit = 2 << (p[0] & 0xf);
	size_t size = unit - (decoder->buffer.offset + (p - decoder->buffer.buf)) % unit;

	return p + min(size, (size_t)(decoder->end - p));
}

/* The first packet from @p on that is not padding. */
static inline const u8 *skip_padding(const struct arm_spe_decoder *decoder, const u8 *p)
{
	for (;;) {
		p = skip_zeroes(p, decoder->end);
		if (p == decoder->end || likely(!is_alignment(p, decoder->end)))
			return p;
		p = skip_alignment(decoder, p);
	}
}

/*
 * Sort out a header that is not simply a field's. Returns the field, or an
 * error; leaves *@pos at the byte that has the payload's size.
 */
static noinline int unusual_header(const u8 **pos, const u8 *end, struct packets *found)
{
	const u8 *p = *pos;
	unsigned int kind = KIND_HEADER + p[0], high = 0;
	bool indexed = true;
	int field = F_UNKNOWN;

	if (is_alignment(p, end)) {
		field = F_ALIGN;
	} else if (headers[p[0]].field == F_EXTENDED) {
		if (end - p < 2)
			return -ENODATA;
		indexed = (p[0] & SPE_HEADER0_MASK2) == SPE_HEADER0_EXTENDED;
		high = SPE_HDR_EXTENDED_INDEX(p[0], 0);
		*pos = ++p;
		kind = KIND_EXTENDED + *p;
		if (*p < 0x40)
			return -EBADMSG;
	}
	if (headers[*p].field == F_BAD)
		return -EBADMSG;

	if (indexed && (is_address(*p) || is_counter(*p))) {
		if (!high && headers[*p].field != F_UNKNOWN)
			return headers[*p].field;
		kind = (is_address(*p) ? KIND_ADDRESS : KIND_COUNTER) + high +
		       SPE_HDR_SHORT_INDEX(*p);
	}

	if (found->nr_skipped++ == MAX_SKIPPED)
		return -EBADMSG;
	if (field == F_UNKNOWN)
		found->unknown[found->nr_unknown++] = kind;
	return field;
}

/* Collect the packets from @start to the next Timestamp or End. */
static int parse(const struct arm_spe_decoder *decoder, const u8 *start, struct packets *found)
{
	const u8 *p = start, *end = start + min((long)(decoder->end - start), MAX_RECORD_SIZE);
	u32 fields = 0, first = 0;

	found->nr_skipped = found->nr_unknown = 0;
	while (p < end) {
		int field = headers[*p].field, size = headers[*p].size;

		if (!*p) {
			p = skip_zeroes(p, end);
			continue;
		}
		if (unlikely(field >= NR_FIELDS)) {
			const u8 *last = p;

			field = unusual_header(&last, end, found);
			if (field < 0)
				return field;
			if (field == F_ALIGN) {
				p = skip_alignment(decoder, p);
				continue;
			}
			p = last;
			size = headers[*p].size;
		}
		if (unlikely(size > end - p))
			break;
		/* A field that comes again belongs to the next record. */
		if (unlikely(fields & BIT(field) & ~BIT(F_UNKNOWN)))
			return -EBADMSG;

		fields |= BIT(field);
		first = first ?: fields;
		if (likely(field < NR_FIELDS))
			found->payload[field] = load(p + 1, end) & payload_masks[*p];
		p += size;

		if (field == F_TIMESTAMP || field == F_END) {
			found->fields = fields;
			found->first = first;
			found->end = p;
			return (fields & OPS) & ((fields & OPS) - 1) ? -EBADMSG : 0;
		}
	}
	return end == decoder->end ? -ENODATA : -EBADMSG;
}

static inline u64 payload(const struct packets *found, enum field field)
{
	return found->fields & BIT(field) ? found->payload[field] : 0;
}

/* An operation that did not complete may have no PC. It is no sample, and no damage. */
static bool is_abandoned(const struct packets *found)
{
	u64 outcome = payload(found, F_EVENTS) & (BIT(EV_RETIRED) | BIT(EV_EXCEPTION_GEN));

	return (found->fields & (BIT(F_PC) | BIT(F_EVENTS))) == BIT(F_EVENTS) &&
	       outcome != BIT(EV_RETIRED);
}

/* One operation type is as good as another, and so is one context. */
static inline u32 shape(u32 fields)
{
	return fields | (fields & OPS ? OPS : 0) | (fields & CONTEXTS ? CONTEXTS : 0);
}

static inline void learn(struct arm_spe_decoder *decoder, const struct packets *found)
{
	decoder->usual = shape(found->fields) & (decoder->openers ? decoder->usual : STEADY);
	decoder->openers |= shape(found->first);
}

static inline bool lacks_usual(const struct arm_spe_decoder *decoder, const struct packets *found)
{
	return decoder->usual & ~shape(found->fields);
}

static inline bool has_novelty(const struct packets *found)
{
	for (unsigned int i = 0; i < found->nr_unknown; i++) {
		if (!has_warned(found->unknown[i]))
			return true;
	}
	return false;
}

static inline void warn_of_unknown(const struct packets *found)
{
	for (unsigned int i = 0; i < found->nr_unknown; i++) {
		unsigned int kind = found->unknown[i];

		if (has_warned(kind))
			continue;
		__atomic_store_n(&warned[kind], true, __ATOMIC_RELAXED);

		if (kind >= KIND_EXTENDED)
			pr_warning("ignoring unsupported packet with extended header: 0x%x\n",
				   kind - KIND_EXTENDED);
		else if (kind >= KIND_HEADER)
			pr_warning("ignoring unsupported packet with header: 0x%x\n",
				   kind - KIND_HEADER);
		else if (kind != KIND_KUNPENG)
			pr_warning("ignoring unsupported %s packet index: 0x%x\n",
				   kind >= KIND_COUNTER ? "counter" : "address", kind % NR_INDICES);
	}
}

static bool is_familiar(const struct arm_spe_decoder *decoder, const struct packets *found)
{
	return (found->first & (decoder->openers ?: BIT(F_PC))) &&
	       !lacks_usual(decoder, found) && !has_novelty(found);
}

/* A record that is believed by its own looks. A PC has bits 59:56 clear, and is aligned. */
static bool is_sound(const struct arm_spe_decoder *decoder, const u8 *p, struct packets *found)
{
	return !parse(decoder, p, found) && (found->fields & BIT(F_PC)) &&
	       !(found->payload[F_PC] & (GENMASK_ULL(59, 56) | 3));
}

/*
 * Damage can parse. So a record that is unlike the earlier ones counts only if
 * it ends where the buffer does, or where another record starts.
 */
static bool is_intact(const struct arm_spe_decoder *decoder, const struct packets *found)
{
	bool lacks = lacks_usual(decoder, found), novel = has_novelty(found);
	struct packets next;
	const u8 *p;

	if (unlikely(!(found->fields & BIT(F_PC))))
		return is_abandoned(found) && !novel;
	if (likely(!lacks && !novel))
		return true;
	if (lacks && novel && decoder->openers)
		return false;

	p = skip_padding(decoder, found->end);
	return p == decoder->end || (!parse(decoder, p, &next) && (next.fields & BIT(F_PC)));
}

/* Where the first whole record from @p on starts */
static const u8 *resync(struct arm_spe_decoder *decoder, const u8 *p)
{
	struct packets found, next;
	const u8 *after;

	/* What looks like an Alignment packet here is likelier a payload, and is not followed. */
	for (; (p = skip_zeroes(p, decoder->end)) < decoder->end; p++) {
		if (is_alignment(p, decoder->end) || !is_sound(decoder, p, &found))
			continue;
		if (is_familiar(decoder, &found))
			return p;

		/*
		 * This may be the tail of the damaged record, or a kind of
		 * record not seen yet. One that follows it has a known start.
		 */
		after = skip_padding(decoder, found.end);
		if (!is_sound(decoder, after, &next) || !(next.fields & OPS))
			continue;
		learn(decoder, &next);
		warn_of_unknown(&next);
		if (is_familiar(decoder, &found))
			return p;
	}
	return p;
}

/* An address has 56 bits. The top byte says in which exception level it is. */
static inline u64 code_address(u64 packet)
{
	u64 el = SPE_ADDR_PKT_GET_EL(packet);
	bool kernel = SPE_ADDR_PKT_GET_NS(packet) &&
		      (el == SPE_ADDR_PKT_EL1 || el == SPE_ADDR_PKT_EL2);

	return SPE_ADDR_PKT_ADDR_GET_BYTES_0_6(packet) | (kernel ? GENMASK_ULL(63, 56) : 0);
}

/* Here the top byte is a tag. With 52 bits at most, the kernel's half has bits 55:52 set. */
static inline u64 data_address(u64 packet)
{
	bool kernel = (packet & GENMASK_ULL(55, 52)) == GENMASK_ULL(55, 52);

	return SPE_ADDR_PKT_ADDR_GET_BYTES_0_6(packet) | (kernel ? GENMASK_ULL(63, 56) : 0);
}

static void fill_record(struct arm_spe_record *record, const struct packets *found)
{
	u32 ops = found->fields & OPS, contexts = found->fields & CONTEXTS;
	int op = ops ? __builtin_ctz(ops) : 0;

	BUILD_BUG_ON(ARM_SPE_HAS_TOTAL != BIT(F_TOTAL) || ARM_SPE_HAS_SOURCE != BIT(F_SOURCE));
	*record = (struct arm_spe_record) {
		.type		= payload(found, F_EVENTS),
		.op		= ops ? op_flags[op - F_OP_OTHER][found->payload[op]] : 0,
		.latency	= payload(found, F_TOTAL),
		.issue_latency	= payload(found, F_ISSUE),
		.xlat_latency	= payload(found, F_XLAT),
		.has		= found->fields,
		.el		= SPE_ADDR_PKT_GET_EL(found->payload[F_PC]),
		.from_ip	= code_address(found->payload[F_PC]),
		.to_ip		= code_address(payload(found, F_TARGET)),
		.prev_br_tgt	= code_address(payload(found, F_PREV_TARGET)),
		.virt_addr	= data_address(payload(found, F_VA)),
		.phys_addr	= SPE_ADDR_PKT_ADDR_GET_BYTES_0_6(payload(found, F_PA)),
		.timestamp	= payload(found, F_TIMESTAMP),
		/* Where there are both, that of EL2 is the host's. */
		.context_id	= contexts ? found->payload[31 - __builtin_clz(contexts)] : ~0ULL,
		.source		= payload(found, F_SOURCE),
	};
}

struct arm_spe_decoder *arm_spe_decoder_new(struct arm_spe_params *params)
{
	struct arm_spe_decoder *decoder = zalloc(sizeof(*decoder));

	if (!decoder)
		return NULL;

	decoder->get_trace = params->get_trace;
	decoder->data = params->data;
	decoder->usual = OPS;
	return decoder;
}

void arm_spe_decoder_free(struct arm_spe_decoder *decoder)
{
	free(decoder);
}

/* Move to the start of a record, in this buffer or a later one. Returns 0 if there is none. */
static int seek(struct arm_spe_decoder *decoder)
{
	struct arm_spe_buffer *buffer = &decoder->buffer;

	while ((decoder->pos = skip_padding(decoder, decoder->pos)) == decoder->end) {
		int err;

		if (decoder->in_worker)
			return 0;
		*buffer = (struct arm_spe_buffer) {};
		decoder->pos = decoder->end = NULL;
		err = decoder->get_trace(buffer, decoder->data);
		if (err < 0 || !buffer->len)
			return min(err, 0);
		decoder->pos = buffer->buf;
		decoder->end = buffer->buf + buffer->len;
		if (buffer->headless)
			decoder->pos = resync(decoder, decoder->pos);
	}
	return 1;
}

int arm_spe_decode(struct arm_spe_decoder *decoder)
{
	struct packets found;
	int ret;

	do {
		const u8 *start;

		ret = seek(decoder);
		if (ret <= 0)
			return ret;

		start = decoder->pos;
		__builtin_prefetch(start + PREFETCH);
		decoder->offset = decoder->buffer.offset + (start - decoder->buffer.buf);
		ret = parse(decoder, start, &found);
		if (decoder->in_worker && (ret || has_novelty(&found)))
			return 0;
		if (unlikely(ret || !is_intact(decoder, &found))) {
			if (decoder->in_worker)
				return 0;
			decoder->pos = resync(decoder, start + 1);
			decoder->dropped = decoder->pos - start;
			return ret == -ENODATA && decoder->pos == decoder->end ? ret : -EBADMSG;
		}
		decoder->pos = found.end;
	} while (!(found.fields & BIT(F_PC)));

	learn(decoder, &found);
	warn_of_unknown(&found);
	fill_record(&decoder->record, &found);
	return 1;
}
