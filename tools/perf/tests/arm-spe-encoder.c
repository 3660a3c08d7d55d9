// SPDX-License-Identifier: GPL-2.0
/* SPE packets from operations, and operations from a seed. */
#include <linux/kernel.h>
#include <string.h>

#include "arm-spe-encoder.h"

enum {
	END = 0x01, EXTENDED = 0x20, EVENTS = 0x42, SOURCE = 0x53, OPERATION = 0x48,
	CONTEXT = 0x64, TIMESTAMP = 0x71, COUNTER = 0x98, ADDRESS = 0xb0,
};

enum { PC, TARGET, VIRTUAL, PHYSICAL, PREV_TARGET };
enum { TOTAL, ISSUE, XLAT };

#define LOW_56		((1ULL << 56) - 1)
#define NON_SECURE	(1ULL << 63)

#define EVENT_RETIRED	0x000002
#define EVENT_NOT_TAKEN	0x000040
#define EVENT_MISPRED	0x000080
#define EVENTS_MEMORY	0x00073c	/* caches, TLB, remote */
#define EVENTS_NEWER	0x3ff0800	/* alignment, transactions, predicates, L2, snoops, SME */

static void put(struct arm_spe_encoded *out, u8 header, u64 payload, bool extended)
{
	unsigned int size = header == END ? 0 : 1 << (header >> 4 & 3);

	if (extended)
		out->bytes[out->size++] = EXTENDED;
	out->headers[out->nr_headers++] = out->size;
	out->bytes[out->size++] = header;
	for (; size; size--, payload >>= 8)
		out->bytes[out->size++] = payload;
}

static void put_code(struct arm_spe_encoded *out, const struct arm_spe_style *style, int index,
		     u64 address)
{
	u64 el = !(address >> 63) ? 0 : style->el1 ? 1 : 2;

	if (address)
		put(out, ADDRESS + index, (address & LOW_56) | el << 61 | NON_SECURE,
		    style->extended);
}

void arm_spe_encode(const struct arm_spe_operation *op, const struct arm_spe_style *style,
		    struct arm_spe_encoded *out)
{
	unsigned int events_log2 = op->events >> 32 ? 3 : op->events >> 16 ? 2 : !style->pc_last ||
				   op->events >> 8;
	size_t end_size = op->timestamp ? 9 : 1;

	memset(out, 0, sizeof(*out));
	if (!style->pc_last) {
		put_code(out, style, PC, op->pc);
		if (op->context)
			put(out, CONTEXT + !style->el1, op->context, false);
	}
	put(out, OPERATION + op->class, op->subclass, false);
	put(out, EVENTS | events_log2 << 4, op->events, false);
	put(out, COUNTER + ISSUE, op->issue, style->extended);
	put(out, COUNTER + TOTAL, op->total, style->extended);

	for (size_t i = 0; i < style->extra_size; i++)
		out->bytes[out->size++] = style->extra[i];

	if (op->va) {
		put(out, ADDRESS + VIRTUAL, (op->va & LOW_56) | (u64)op->tag << 56, style->extended);
		put(out, COUNTER + XLAT, op->xlat, style->extended);
	}
	/* With the checked bit and the physical tag */
	if (op->pa)
		put(out, ADDRESS + PHYSICAL, op->pa | NON_SECURE | (u64)(op->tag & 0x4f) << 56,
		    style->extended);
	if (op->class == ARM_SPE_CLASS_LDST && !(op->subclass & 1))
		put(out, SOURCE, op->source, false);
	put_code(out, style, TARGET, op->target);
	put_code(out, style, PREV_TARGET, op->prev_target);
	if (style->pc_last) {
		put_code(out, style, PC, op->pc);
		if (op->context)
			put(out, CONTEXT + !style->el1, op->context, false);
	}

	if (out->size + end_size < style->size)
		out->size = style->size - end_size;
	put(out, op->timestamp ? TIMESTAMP : END, op->timestamp, false);
}

u32 arm_spe_random(u64 *seed)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return *seed >> 33;
}

static u64 random_code(u64 *seed, bool kernel)
{
	return (kernel ? 0xffff800008000000ULL : 0x400000) + 4 * (arm_spe_random(seed) % 0x800);
}

void arm_spe_random_operation(struct arm_spe_operation *op, u64 *seed, bool all_features)
{
	static const u8 sources[] = { 0x0, 0x0, 0x8, 0x9, 0xa, 0xb, 0xc, 0xd, 0xe };
	bool kernel = all_features && !(arm_spe_random(seed) % 4);
	u32 dice = arm_spe_random(seed);

	*op = (struct arm_spe_operation) { .events = EVENT_RETIRED };
	op->pc = random_code(seed, kernel);
	op->class = arm_spe_random(seed) % 3;
	op->issue = arm_spe_random(seed) % 40;
	op->total = op->issue + 1 + arm_spe_random(seed) % 400;
	op->subclass = dice & 1;

	if (op->class == ARM_SPE_CLASS_LDST) {
		op->events |= arm_spe_random(seed) & EVENTS_MEMORY;
		op->va = (kernel ? 0xffff000000000000ULL : 0xffff00000000ULL) + arm_spe_random(seed);
		op->xlat = 1 + arm_spe_random(seed) % 30;
		op->source = sources[arm_spe_random(seed) % ARRAY_SIZE(sources)];
		if (all_features) {
			op->pa = 0x80000000ULL + arm_spe_random(seed);
			op->tag = arm_spe_random(seed);
		}
	} else if (op->class == ARM_SPE_CLASS_BRANCH) {
		op->subclass = dice % 3;
		op->events |= arm_spe_random(seed) &
			      (EVENT_MISPRED | (op->subclass & 1 ? EVENT_NOT_TAKEN : 0));
		op->target = op->events & EVENT_NOT_TAKEN ? op->pc + 4 : random_code(seed, kernel);
	}

	if (!all_features)
		return;
	op->subclass = op->class == ARM_SPE_CLASS_BRANCH ? op->subclass | (dice >> 8 & 0x1c) :
		       dice >> 8;
	op->events |= arm_spe_random(seed) & EVENTS_NEWER;
	if (dice & 2)
		op->prev_target = random_code(seed, kernel);
}
