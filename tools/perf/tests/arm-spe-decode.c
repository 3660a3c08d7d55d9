// SPDX-License-Identifier: GPL-2.0
/* Seeded properties of the SPE decoder, and what it makes of metadata. */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "arm-spe-decoder/arm-spe-decoder.h"
#include "arm-spe-encoder.h"
#include "arm-spe/metadata.h"
#include "debug.h"
#include "tests.h"

#define NR_SEEDS	3000
#define NR_OPS		8
#define NONE		(-1)

/* A few records of one core, in one buffer or two */
struct trace {
	u64 seed;
	struct arm_spe_style style;
	struct arm_spe_operation ops[NR_OPS];
	struct arm_spe_encoded records[NR_OPS];
	int split;		/* the record that the second buffer starts with */

	u8 bytes[NR_OPS * ARM_SPE_ENCODED_MAX];
	int next;
};

static void invent(struct trace *trace, u64 seed)
{
	u32 dice = arm_spe_random(&seed);

	*trace = (struct trace) {
		.style = {
			.pc_last = dice & 1, .extended = dice & 2, .el1 = dice & 4,
			.size = dice & 8 ? 64 : 0,
		},
		.split = NR_OPS,
	};
	for (int i = 0; i < NR_OPS; i++) {
		struct arm_spe_operation *op = &trace->ops[i];

		arm_spe_random_operation(op, &seed, true);
		op->context = dice & 16 ? 1 + arm_spe_random(&seed) % 100000 : 0;
		op->timestamp = dice & 32 ? (1ULL << 36) + arm_spe_random(&seed) : 0;
		arm_spe_encode(op, &trace->style, &trace->records[i]);
	}
	trace->seed = seed;
}

static int get_trace(struct arm_spe_buffer *buffer, void *data)
{
	struct trace *trace = data;
	int end = trace->next < trace->split ? trace->split : NR_OPS;

	buffer->buf = trace->bytes;
	for (; trace->next < end; trace->next++) {
		const struct arm_spe_encoded *record = &trace->records[trace->next];

		memcpy(trace->bytes + buffer->len, record->bytes, record->size);
		buffer->len += record->size;
	}
	return 0;
}

static bool is_record_of(const struct arm_spe_record *record, const struct arm_spe_operation *op)
{
	static const u32 classes[] = { ARM_SPE_OP_OTHER, ARM_SPE_OP_LDST, ARM_SPE_OP_BRANCH_ERET };

	return record->from_ip == op->pc && record->to_ip == op->target &&
	       record->prev_br_tgt == op->prev_target &&
	       record->virt_addr == op->va && record->phys_addr == op->pa &&
	       record->type == op->events && (record->op & classes[op->class]) &&
	       record->latency == op->total && record->issue_latency == op->issue &&
	       record->xlat_latency == op->xlat &&
	       (!(record->op & ARM_SPE_OP_LD) || record->source == op->source) &&
	       record->context_id == (op->context ?: ~0ULL) && record->timestamp == op->timestamp;
}

/* All records come out as they went in, but that there is @error in place of number @lost. */
static bool decodes(struct trace *trace, int lost, int error)
{
	struct arm_spe_params params = { .get_trace = get_trace, .data = trace };
	struct arm_spe_decoder *decoder = arm_spe_decoder_new(&params);
	bool ok = decoder;

	for (int i = 0; ok && i <= NR_OPS; i++) {
		int ret = arm_spe_decode(decoder);

		if (i == NR_OPS)
			ok = !ret;
		else if (i == lost)
			ok = ret == error;
		else
			ok = ret == 1 && is_record_of(&decoder->record, &trace->ops[i]);
		if (!ok)
			pr_debug("record %d gave %d; number %d is damaged\n", i, ret, lost);
	}
	arm_spe_decoder_free(decoder);
	return ok;
}

static int for_all_seeds(bool (*holds)(struct trace *trace))
{
	struct trace trace;

	for (u64 seed = 0; seed < NR_SEEDS; seed++) {
		invent(&trace, seed);
		if (!holds(&trace)) {
			pr_debug("fails with seed %" PRIu64 "\n", seed);
			return TEST_FAIL;
		}
	}
	return TEST_OK;
}

static bool round_trip(struct trace *trace)
{
	trace->split = 1 + arm_spe_random(&trace->seed) % NR_OPS;
	return decodes(trace, NONE, 0);
}

static bool bad_header(struct trace *trace)
{
	int lost = arm_spe_random(&trace->seed) % NR_OPS;
	struct arm_spe_encoded *record = &trace->records[lost];

	record->bytes[record->headers[arm_spe_random(&trace->seed) % record->nr_headers]] = 0xff;
	return decodes(trace, lost, -EBADMSG);
}

static bool cut_record(struct trace *trace)
{
	int lost = arm_spe_random(&trace->seed) % NR_OPS;
	struct arm_spe_encoded *record = &trace->records[lost];

	record->size = 1 + arm_spe_random(&trace->seed) % (record->size - 1);
	trace->split = lost + 1;
	return decodes(trace, lost, -ENODATA);
}

static bool unknown_packet(struct trace *trace)
{
	/* Reserved headers for each size of payload, an address index and a counter index */
	static const u8 headers[] = { 0x45, 0x8f, 0x55, 0xd0, 0x6f, 0xa0, 0x7c, 0xb7, 0x9f };
	u8 packet[9] = { headers[arm_spe_random(&trace->seed) % ARRAY_SIZE(headers)] };
	int nr = arm_spe_random(&trace->seed) % NR_OPS;

	for (size_t i = 1; i < sizeof(packet); i++)
		packet[i] = arm_spe_random(&trace->seed);
	trace->style.extra = packet;
	trace->style.extra_size = 1 + (1 << (packet[0] >> 4 & 3));
	arm_spe_encode(&trace->ops[nr], &trace->style, &trace->records[nr]);
	return decodes(trace, NONE, 0);
}

#define PROPERTY(name)								\
static int test__##name(struct test_suite *test __maybe_unused, int subtest __maybe_unused) \
{										\
	return for_all_seeds(name);						\
}

PROPERTY(round_trip)
PROPERTY(bad_header)
PROPERTY(cut_record)
PROPERTY(unknown_packet)

static int test__operations(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static const struct {
		u8 class, subclass;
		u32 flags;
	} cases[] = {
		{ 0, 0x01, ARM_SPE_OP_OTHER | ARM_SPE_OP_COND },
		{ 0, 0x06, ARM_SPE_OP_OTHER | ARM_SPE_OP_ASE | ARM_SPE_OP_FP },
		{ 0, 0x2c, ARM_SPE_OP_OTHER | ARM_SPE_OP_SVE | ARM_SPE_OP_DP | ARM_SPE_OP_PRED },
		{ 0, 0x9e, ARM_SPE_OP_OTHER | ARM_SPE_OP_SME | ARM_SPE_OP_FP },
		{ 1, 0x00, ARM_SPE_OP_LDST | ARM_SPE_OP_LD | ARM_SPE_OP_GP_REG },
		{ 1, 0x05, ARM_SPE_OP_LDST | ARM_SPE_OP_ST | ARM_SPE_OP_SIMD_FP },
		{ 1, 0x1a, ARM_SPE_OP_LDST | ARM_SPE_OP_LD | ARM_SPE_OP_EXCL | ARM_SPE_OP_AR },
		{ 1, 0x25, ARM_SPE_OP_LDST | ARM_SPE_OP_ST | ARM_SPE_OP_MEMSET },
		{ 1, 0x44, ARM_SPE_OP_LDST | ARM_SPE_OP_LD | ARM_SPE_OP_GCS | ARM_SPE_OP_COMM },
		{ 1, 0xa8, ARM_SPE_OP_LDST | ARM_SPE_OP_LD | ARM_SPE_OP_SVE | ARM_SPE_OP_SG },
		{ 2, 0x01, ARM_SPE_OP_BRANCH_ERET | ARM_SPE_OP_BR_COND },
		{ 2, 0x08, ARM_SPE_OP_BRANCH_ERET | ARM_SPE_OP_BR_CR_BL },
		{ 2, 0x12, ARM_SPE_OP_BRANCH_ERET | ARM_SPE_OP_BR_CR_RET | ARM_SPE_OP_BR_INDIRECT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct trace trace = { .split = 1 };
		struct arm_spe_params params = { .get_trace = get_trace, .data = &trace };
		struct arm_spe_decoder *decoder = arm_spe_decoder_new(&params);
		struct arm_spe_operation op = {
			.pc = 0x1000, .class = cases[i].class, .subclass = cases[i].subclass,
		};
		u32 flags;

		TEST_ASSERT_VAL("no memory", decoder);
		arm_spe_encode(&op, &trace.style, &trace.records[0]);
		flags = arm_spe_decode(decoder) == 1 ? decoder->record.op : 0;
		arm_spe_decoder_free(decoder);
		TEST_ASSERT_EQUAL("wrong flags", (int)flags, (int)cases[i].flags);
	}
	return TEST_OK;
}

#define MAGIC	0x1010101010101010ULL

static int test__metadata(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	/* A longer header, CPUs out of order, and blocks from an older and a newer perf */
	static const __u64 good[] = {
		2, 5, 9, 2, 0xabc,
		MAGIC, 70, 3, 0x410fd4f0, 9, 256,
		MAGIC, 3, 5, 0x410fd0c0, 9, 1024, 0xaa, 0xdef,
	};
	static const struct {
		size_t word;
		u64 value;
	} faults[] = {
		{ 0, 3 }, { 1, 3 }, { 1, 1ULL << 61 }, { 3, 0 }, { 3, 3 }, { 3, ~0ULL }, { 5, 0 },
		{ 6, 3 }, { 6, 1ULL << 32 }, { 7, 100 }, { 7, -3ULL }, { 13, 6 },
	};
	struct arm_spe_metadata metadata;
	__u64 bad[ARRAY_SIZE(good)];

	TEST_ASSERT_VAL("refused", !arm_spe_metadata__parse(&metadata, good, ARRAY_SIZE(good)));
	TEST_ASSERT_VAL("wrong header", metadata.pmu_type == 9 && !metadata.homogeneous);
	TEST_ASSERT_VAL("wrong MIDR", arm_spe_metadata__cpu(&metadata, 70)->midr == 0x410fd4f0);
	TEST_ASSERT_VAL("invented filter", !arm_spe_metadata__cpu(&metadata, 70)->event_filter);
	TEST_ASSERT_VAL("wrong filter", arm_spe_metadata__cpu(&metadata, 3)->event_filter == 0xaa);
	TEST_ASSERT_VAL("invented CPU", !arm_spe_metadata__cpu(&metadata, 0));
	TEST_ASSERT_VAL("guessed CPU", !arm_spe_metadata__cpu(&metadata, -1));
	arm_spe_metadata__exit(&metadata);

	/* Any two words are version 1. */
	for (size_t nr = 0; nr < ARRAY_SIZE(good); nr++)
		TEST_ASSERT_VAL("cut, and accepted",
				nr == 2 || arm_spe_metadata__parse(&metadata, good, nr));

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		memcpy(bad, good, sizeof(bad));
		bad[faults[i].word] = faults[i].value;
		TEST_ASSERT_VAL("bad, and accepted",
				arm_spe_metadata__parse(&metadata, bad, ARRAY_SIZE(bad)));
	}
	return TEST_OK;
}

static struct test_case tests__arm_spe_decode[] = {
	TEST_CASE("What was encoded is decoded", round_trip),
	TEST_CASE("A bad header drops its record alone", bad_header),
	TEST_CASE("The end of a buffer drops the cut record alone", cut_record),
	TEST_CASE("An unknown packet drops nothing", unknown_packet),
	TEST_CASE("Operation types", operations),
	TEST_CASE("Metadata is checked", metadata),
	{ .name = NULL, }
};

struct test_suite suite__arm_spe_decode = {
	.desc = "Arm SPE decoder",
	.test_cases = tests__arm_spe_decode,
};
