// SPDX-License-Identifier: GPL-2.0
/* The lowest layers of the CoreSight decoder, against the generator and an assembler. */
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "cs-etm-gen/encoder.h"
#include "debug.h"
#include "tests.h"
#include "util/cs-etm-decoder/cs-etm-insn-decoder.h"
#include "util/cs-etm-decoder/cs-etm-pkt-decoder.h"

#define NR_SEEDS	50
#define NR_ELEMENTS	5000
#define TRACE_ID	0x6f
#define CC_THRESHOLD	4

/* One unit's bytes in frames, cut up at random by those of other units. */
struct framed {
	struct gen_bytes frames, blocks;
	struct cs_etm_bytes bytes;
};

static void frame(struct framed *framed, const struct gen_bytes *trace, u32 longest_turn)
{
	struct gen_bytes ids = { 0 }, data = { 0 };
	size_t size;

	for (size_t done = 0; done < trace->size; done += size) {
		size = gen_random(longest_turn);
		memset(gen_bytes__grow(&ids, size), 1 + gen_random(TRACE_ID - 1), size);
		memset(gen_bytes__grow(&data, size), gen_random(256), size);

		size = 1 + gen_random(longest_turn);
		size = min(size, trace->size - done);
		memset(gen_bytes__grow(&ids, size), TRACE_ID, size);
		gen_bytes__add(&data, trace->data + done, size);
	}
	gen_encode_frames(&framed->frames, ids.data, data.data, data.size);
	free(ids.data);
	free(data.data);

	size = framed->frames.size;
	gen_bytes__grow(&framed->blocks,
			(size / CS_ETM_PAGE_SIZE + 1) * sizeof(struct cs_etm_page));
	framed->bytes = (struct cs_etm_bytes) {
		.data = framed->frames.data,
		.to = cs_etm_frames__scan(framed->frames.data, size, 0,
					  (void *)framed->blocks.data),
		.pages = (void *)framed->blocks.data,
		.trace_id = TRACE_ID,
	};
}

static void framed__exit(struct framed *framed)
{
	free(framed->frames.data);
	free(framed->blocks.data);
}

static int check_frames(int seed)
{
	struct gen_bytes trace = { 0 }, got = { 0 };
	struct framed framed = { 0 };
	u8 block[CS_ETM_PAGE_SIZE];
	bool same;

	for (int i = 0; i < 30000; i++)
		*gen_bytes__new(&trace, u8) = gen_random(256);
	frame(&framed, &trace, 2 << seed % 14);

	for (size_t pos = 0; pos < framed.bytes.to;)
		gen_bytes__add(&got, block, cs_etm_bytes__read(&framed.bytes, &pos, block));
	same = got.size == trace.size && !memcmp(got.data, trace.data, trace.size);

	framed__exit(&framed);
	free(trace.data);
	free(got.data);
	return same ? TEST_OK : TEST_FAIL;
}

struct element {
	enum cs_etm_pkt_type type;
	u64 value;
	u32 count;
};

/* Change a random number of the low bits, so that every size of packet is needed. */
static u64 vary(u64 value)
{
	u64 bits = (u64)gen_random(1 << 30) << 34 ^ (u64)gen_random(1 << 30) << 15 ^
		   gen_random(1 << 30);

	return value ^ bits >> gen_random(64);
}

static struct element encode_any(struct gen_encoder *enc)
{
	struct gen_addr addr = {
		.value = gen_random(4) ? vary(enc->history[0].value) & ~3ULL :
					 enc->history[gen_random(3)].value,
	};
	struct element e = { .value = addr.value, .count = gen_random(1 << gen_random(20)) };

	switch (gen_random(32)) {
	case 0:
		gen_encode_source(enc, addr);
		return (struct element) { CS_ETM_PKT_SOURCE, e.value, 0 };
	case 1:
		gen_encode_q(enc, e.count, addr);
		return (struct element) { CS_ETM_PKT_Q, e.value, e.count };
	case 2:
		gen_encode_exception(enc, GEN_EXCEPTION_IRQ, addr, false);
		return (struct element) { CS_ETM_PKT_EXCEPTION, e.value, GEN_EXCEPTION_IRQ };
	case 3:
		gen_encode_timestamp(enc, vary(enc->timestamp));
		return (struct element) { CS_ETM_PKT_TIMESTAMP, enc->timestamp, 0 };
	case 4:
		gen_encode_cycles(enc, CC_THRESHOLD + e.count);
		return (struct element) { CS_ETM_PKT_CYCLES, CC_THRESHOLD + e.count, 0 };
	case 5 ... 8:
		gen_encode_target(enc, addr, NULL);
		return (struct element) { CS_ETM_PKT_ADDRESS, e.value, 0 };
	default:
		e.value = !!gen_random(4);
		gen_encode_atom(enc, e.value);
		return (struct element) { CS_ETM_PKT_ATOMS, e.value, 0 };
	}
}

/* The next element, with atoms one at a time. @pkt keeps those that are left. */
static struct element decode_next(struct cs_etm_pkt_decoder *dec, struct cs_etm_pkt *pkt)
{
	struct element e = { 0 };

	if (pkt->type != CS_ETM_PKT_ATOMS || pkt->value == CS_ETM_NO_ATOMS) {
		do {
			cs_etm_pkt_decoder__next(dec, pkt);
		} while (pkt->type == CS_ETM_PKT_NONE || pkt->type == CS_ETM_PKT_SYNC);
	}

	e.type = pkt->type;
	e.value = pkt->value;
	if (e.type == CS_ETM_PKT_Q || e.type == CS_ETM_PKT_EXCEPTION)
		e.count = pkt->count;
	if (e.type == CS_ETM_PKT_ATOMS) {
		e.value &= 1;
		pkt->value >>= 1;
	}
	return e;
}

static int check_packets(int seed)
{
	static const struct cs_etm_unit unit = {
		.arch = CS_ETM_ARCH_ETE,
		.trcconfigr = 0x6811, .trcidr0 = 0x28018ea1, .trcidr1 = 0x4100fff0,
		.trcidr2 = 0x10001088, .trcdevarch = 0x47705a13,
		.timestamps = true, .cycle_counts = true,
	};
	static struct element sent[NR_ELEMENTS];
	static struct cs_etm_pkt_decoder dec;
	struct gen_encoder enc = { .cc_threshold = CC_THRESHOLD };
	struct cs_etm_pkt pkt = { .type = CS_ETM_PKT_NONE };
	struct framed framed = { 0 };
	int result = TEST_OK;

	for (int i = 0; i < NR_ELEMENTS; i++) {
		if (i % 1000 == 0) {
			gen_encode_async(&enc);
			gen_encode_info(&enc, 0);
		}
		sent[i] = encode_any(&enc);
	}
	gen_encode_flush(&enc);
	frame(&framed, &enc.out, 2 << seed % 14);

	cs_etm_pkt_decoder__init(&dec, &unit, &framed.bytes, 0);
	for (int i = 0; i < NR_ELEMENTS && result == TEST_OK; i++) {
		struct element got = decode_next(&dec, &pkt);

		if (got.type != sent[i].type || got.value != sent[i].value ||
		    got.count != sent[i].count) {
			pr_debug("element %d, of type %d, came back changed as type %d\n", i,
				 sent[i].type, got.type);
			result = TEST_FAIL;
		}
	}
	if (decode_next(&dec, &pkt).type != CS_ETM_PKT_END)
		result = TEST_FAIL;

	framed__exit(&framed);
	free(enc.out.data);
	return result;
}

static int with_all_seeds(int (*check)(int seed))
{
	for (int seed = 0; seed < NR_SEEDS; seed++) {
		gen_seed(seed);
		if (check(seed) != TEST_OK) {
			pr_debug("failed with seed %d\n", seed);
			return TEST_FAIL;
		}
	}
	return TEST_OK;
}

static int test__frames(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return with_all_seeds(check_frames);
}

static int test__packets(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	return with_all_seeds(check_packets);
}

#define NO_WAYPOINT	(-1)

/* The words are the GNU assembler's. */
static const struct {
	const char *text;
	u32 word;
	int branch;
	s64 offset;
} insns[] = {
	{ "b .+0x7fffffc",	0x15ffffff, CS_ETM_BR_JUMP, 0x7fffffc },
	{ "b .-0x8000000",	0x16000000, CS_ETM_BR_JUMP, -0x8000000 },
	{ "bl .-4",		0x97ffffff, CS_ETM_BR_CALL, -4 },
	{ "b.eq .+0xffffc",	0x547fffe0, CS_ETM_BR_COND, 0xffffc },
	{ "bc.lt .-0x100000",	0x5480001b, CS_ETM_BR_COND, -0x100000 },
	{ "cbz w1, .-8",	0x34ffffc1, CS_ETM_BR_COND, -8 },
	{ "cbnz x30, .+0xffffc", 0xb57ffffe, CS_ETM_BR_COND, 0xffffc },
	{ "tbz w0, 0, .+0x7ffc", 0x3603ffe0, CS_ETM_BR_COND, 0x7ffc },
	{ "tbnz x0, 63, .-0x8000", 0xb7fc0000, CS_ETM_BR_COND, -0x8000 },
	{ "br x30",		0xd61f03c0, CS_ETM_BR_IND_JUMP, 0 },
	{ "braa x1, x2",	0xd71f0822, CS_ETM_BR_IND_JUMP, 0 },
	{ "brabz x1",		0xd61f0c3f, CS_ETM_BR_IND_JUMP, 0 },
	{ "blr x0",		0xd63f0000, CS_ETM_BR_IND_CALL, 0 },
	{ "blrab x1, sp",	0xd73f0c3f, CS_ETM_BR_IND_CALL, 0 },
	{ "blraaz x3",		0xd63f087f, CS_ETM_BR_IND_CALL, 0 },
	{ "ret",		0xd65f03c0, CS_ETM_BR_RETURN, 0 },
	{ "ret x1",		0xd65f0020, CS_ETM_BR_RETURN, 0 },
	{ "retaa",		0xd65f0bff, CS_ETM_BR_RETURN, 0 },
	{ "retab",		0xd65f0fff, CS_ETM_BR_RETURN, 0 },
	{ "eret",		0xd69f03e0, CS_ETM_BR_ERET, 0 },
	{ "eretab",		0xd69f0fff, CS_ETM_BR_ERET, 0 },
	{ "isb",		0xd5033fdf, CS_ETM_BR_NONE, 0 },
	{ "tstart x0",		0xd5233060, CS_ETM_BR_NONE, 0 },
	{ "svc 0",		0xd4000001, NO_WAYPOINT, 0 },
	{ "brk 1",		0xd4200020, NO_WAYPOINT, 0 },
	{ "dsb sy",		0xd5033f9f, NO_WAYPOINT, 0 },
	{ "wfi",		0xd503207f, NO_WAYPOINT, 0 },
	{ "bti c",		0xd503245f, NO_WAYPOINT, 0 },
	{ "autiasp",		0xd50323bf, NO_WAYPOINT, 0 },
	{ "adr x0, .",		0x10000000, NO_WAYPOINT, 0 },
	{ "ldr x0, .",		0x58000000, NO_WAYPOINT, 0 },
	{ "udf 0",		0x00000000, NO_WAYPOINT, 0 },
};

static int test__insns(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	for (size_t i = 0; i < ARRAY_SIZE(insns); i++) {
		struct cs_etm_waypoint got = { 0 };
		bool is_waypoint = cs_etm_insn__a64_waypoint(insns[i].word, false, &got);

		if ((is_waypoint ? (int)got.branch : NO_WAYPOINT) != insns[i].branch ||
		    (insns[i].offset && got.offset != insns[i].offset)) {
			pr_debug("'%s' is taken for something else\n", insns[i].text);
			return TEST_FAIL;
		}
	}
	return TEST_OK;
}

static struct test_case cs_etm_decoder_tests[] = {
	TEST_CASE("Frames give each source its bytes", frames),
	TEST_CASE("Packets decode to what was encoded", packets),
	TEST_CASE("A64 branches are told apart", insns),
	{ .name = NULL, }
};

struct test_suite suite__cs_etm_decoder = {
	.desc = "CoreSight frames, packets and instructions",
	.test_cases = cs_etm_decoder_tests,
};
