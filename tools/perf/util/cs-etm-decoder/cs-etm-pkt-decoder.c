// SPDX-License-Identifier: GPL-2.0
/*
 * The packets of the ETMv4 instruction trace protocol, and of ETE.
 *
 * Bytes pass through a window that holds at least one whole packet, or else
 * the last bytes and then zeros. So no field needs a check of its own.
 */
#include <linux/bits.h>
#include <linux/kernel.h>
#include <string.h>

#include "cs-etm-pkt-decoder.h"

#define IDR0_CYCLE_COUNTS	BIT(7)
#define IDR0_Q_SUPPORT		GENMASK(16, 15)
#define IDR0_COMMIT_OPTION	BIT(29)
#define IDR0_COMMIT_TRANS	BIT(30)
#define IDR1_VERSION(idr1)	((idr1) >> 4 & 0xff)
#define IDR2_CID_SIZE(idr2)	((idr2) >> 5 & 0x1f)
#define IDR2_VMID_SIZE(idr2)	((idr2) >> 10 & 0x1f)
#define IDR2_WFX_MODE		BIT(31)
#define CONFIGR_LOAD_STORE	GENMASK(2, 1)
#define CONFIGR_CONDITIONAL	GENMASK(10, 8)

/* The window keeps so much behind it that a misread packet cannot hide an A-sync. */
#define BEHIND			(CS_ETM_ASYNC_SIZE - 1)

#define EXCEPTION_RESET		0x00
#define EXCEPTION_TRANS_FAIL	0x18

enum { NO_SYNC, NO_INFO, SYNCED };

const u8 cs_etm_pkt__async[] = { [CS_ETM_ASYNC_SIZE - 1] = 0x80 };

#define ATOMS(nr, bits)		(1U << (nr) | (bits))
/* Format 6: three or more E, and one more atom */
#define RUN(i, last)		ATOMS((i) + 4, ((8U + 8 * (last)) << (i)) - 1)

const u32 cs_etm_pkt__atoms[] = {
	RUN(0, 1), RUN(1, 1), RUN(2, 1), RUN(3, 1), RUN(4, 1), RUN(5, 1), RUN(6, 1),
	RUN(7, 1), RUN(8, 1), RUN(9, 1), RUN(10, 1), RUN(11, 1), RUN(12, 1), RUN(13, 1),
	RUN(14, 1), RUN(15, 1), RUN(16, 1), RUN(17, 1), RUN(18, 1), RUN(19, 1), RUN(20, 1),
	ATOMS(5, 0x00), ATOMS(5, 0x0a), ATOMS(5, 0x15),			/* format 5 */
	ATOMS(2, 0), ATOMS(2, 1), ATOMS(2, 2), ATOMS(2, 3),		/* format 2 */
	ATOMS(4, 0xe), ATOMS(4, 0x0), ATOMS(4, 0xa), ATOMS(4, 0x5),	/* format 4 */
	RUN(0, 0), RUN(1, 0), RUN(2, 0), RUN(3, 0), RUN(4, 0), RUN(5, 0), RUN(6, 0),
	RUN(7, 0), RUN(8, 0), RUN(9, 0), RUN(10, 0), RUN(11, 0), RUN(12, 0), RUN(13, 0),
	RUN(14, 0), RUN(15, 0), RUN(16, 0), RUN(17, 0), RUN(18, 0), RUN(19, 0), RUN(20, 0),
	ATOMS(5, 0x1e),							/* format 5 */
	ATOMS(1, 0), ATOMS(1, 1),					/* format 1 */
	ATOMS(3, 0), ATOMS(3, 1), ATOMS(3, 2), ATOMS(3, 3),		/* format 3 */
	ATOMS(3, 4), ATOMS(3, 5), ATOMS(3, 6), ATOMS(3, 7),
};

const char *cs_etm_pkt_config__init(struct cs_etm_pkt_config *config,
				    const struct cs_etm_unit *unit)
{
	bool ete = unit->arch == CS_ETM_ARCH_ETE;
	unsigned int vmid_size = IDR2_VMID_SIZE(unit->trcidr2);

	*config = (struct cs_etm_pkt_config) {
		.max_speculation = unit->trcidr8,
		.vmid_size = vmid_size == 1 || vmid_size == 2 || vmid_size == 4 ? vmid_size : 0,
		.context_id_size = IDR2_CID_SIZE(unit->trcidr2) == 4 ? 4 : 0,
		.ete = ete,
		.cycles_commit = !(unit->trcidr0 & IDR0_COMMIT_OPTION) ||
				 !(unit->trcidr0 & IDR0_CYCLE_COUNTS),
		.trans_start_is_p0 = !(unit->trcidr0 & IDR0_COMMIT_TRANS),
		.wait_is_waypoint = (unit->trcidr2 & IDR2_WFX_MODE) &&
				    (ete || IDR1_VERSION(unit->trcidr1) >= 0x43),
		.q_elements = unit->trcidr0 & IDR0_Q_SUPPORT,
	};

	if (cs_etm_unit__is_v3(unit))
		return unit->arch == CS_ETM_ARCH_PTM ? "PTM trace" : "ETMv3 trace";
	if (unit->trcconfigr & CONFIGR_LOAD_STORE)
		return "loads and stores are traced";
	if (unit->trcconfigr & CONFIGR_CONDITIONAL)
		return "conditional instructions are traced";
	return NULL;
}

void cs_etm_pkt_decoder__init(struct cs_etm_pkt_decoder *dec, const struct cs_etm_unit *unit,
			      const struct cs_etm_bytes *bytes, size_t pos)
{
	memset(dec, 0, offsetof(struct cs_etm_pkt_decoder, window));
	cs_etm_pkt_config__init(&dec->config, unit);
	dec->bytes = bytes;
	dec->state.pos = pos;
	dec->fresh_pos = pos;
	dec->stale_pos = pos;
	dec->end = BEHIND;
	memset(dec->window, CS_ETM_HDR_IGNORE, BEHIND);
	memset(dec->window + BEHIND, 0, CS_ETM_PKT_MAX);
}

static void refill(struct cs_etm_pkt_decoder *dec)
{
	struct cs_etm_pkt_state *state = &dec->state;
	u32 keep = BEHIND + state->left;
	size_t pos = state->pos;

	if (dec->end - keep >= dec->fresh)
		dec->stale_pos = dec->fresh_pos;
	memmove(dec->window, dec->window + dec->end - keep, keep);
	dec->fresh = keep;
	dec->fresh_pos = pos;

	while (state->left < CS_ETM_PKT_MAX && pos < dec->bytes->to) {
		size_t nr =
			cs_etm_bytes__read(dec->bytes, &pos, dec->window + BEHIND + state->left);

		state->left += nr;
		dec->offset += nr;
	}
	state->pos = pos;
	dec->end = BEHIND + state->left;
	memset(dec->window + dec->end, 0, CS_ETM_PKT_MAX);
}

/* Returns the next byte to decode. */
static const u8 *top_up(struct cs_etm_pkt_decoder *dec)
{
	if (dec->state.left < CS_ETM_PKT_MAX && dec->state.pos < dec->bytes->to)
		refill(dec);
	return dec->window + dec->end - dec->state.left;
}

void cs_etm_pkt_decoder__resync(struct cs_etm_pkt_decoder *dec)
{
	dec->state.sync = NO_SYNC;
	dec->state.pending = 0;
}

/* Move past the next A-sync. Returns how many bytes before it were more than padding. */
static u64 find_sync(struct cs_etm_pkt_decoder *dec)
{
	struct cs_etm_pkt_state *state = &dec->state;
	u64 skipped = 0, padding = 0;

	for (const u8 *p = top_up(dec); state->left; p = top_up(dec)) {
		const u8 *found = memmem(p - BEHIND, BEHIND + state->left, cs_etm_pkt__async,
					 CS_ETM_ASYNC_SIZE);
		const u8 *end = found ?: p + state->left, *last = end;

		while (last > p && (!last[-1] || last[-1] == CS_ETM_HDR_IGNORE))
			last--;
		if (last > p) {
			skipped += padding + (last - p);
			padding = 0;
		}
		padding += end - last;

		if (found) {
			state->left -= found + CS_ETM_ASYNC_SIZE - p;
			state->sync = NO_INFO;
			state->sync_pos = found < dec->window + dec->fresh ? dec->stale_pos :
									     dec->fresh_pos;
			break;
		}
		state->left = 0;
	}
	return skipped;
}

/* Seven bits a byte, in at most @size bytes. Sets @more if the last of them is not the end. */
static u64 number(const u8 **pos, unsigned int size, bool *more)
{
	u64 value = 0;

	for (unsigned int i = 0; i < size; i++) {
		u8 byte = *(*pos)++;

		value |= (u64)(byte & 0x7f) << (7 * i);
		if (!(byte & 0x80))
			return value;
	}
	*more = true;
	return value;
}

static u32 fixed(const u8 **pos, unsigned int size)
{
	u32 value = 0;

	for (unsigned int i = 0; i < size; i++)
		value |= (u32)*(*pos)++ << (8 * i);
	return value;
}

static u8 trace_info(struct cs_etm_pkt_state *state, const u8 **pos, struct cs_etm_pkt *pkt)
{
	enum { INFO, KEY, SPECULATION, THRESHOLD, WINDOW, NR_SECTIONS };
	u32 present = number(pos, 5, &pkt->overlong), values[NR_SECTIONS] = {};

	for (int i = 0; i < NR_SECTIONS; i++) {
		if (present & BIT(i))
			values[i] = number(pos, 5, &pkt->overlong);
	}
	pkt->count = values[SPECULATION];
	state->threshold = values[THRESHOLD];
	state->timestamp = 0;
	state->sync = SYNCED;
	memset(state->history, 0, sizeof(state->history));
	return CS_ETM_PKT_SYNC;
}

static u8 timestamp(struct cs_etm_pkt_state *state, u8 header, const u8 **pos,
		    struct cs_etm_pkt *pkt)
{
	state->timestamp = cs_etm_pkt__timestamp(pos, state->timestamp);
	pkt->value = state->timestamp;
	/* The cycles since the last count, which the next count includes */
	if (header & 1)
		number(pos, 3, &pkt->overlong);
	return CS_ETM_PKT_TIMESTAMP;
}

static u8 cycles(struct cs_etm_pkt_decoder *dec, u8 header, const u8 **pos, struct cs_etm_pkt *pkt)
{
	bool commits = dec->config.cycles_commit;
	u32 commit;

	pkt->value = dec->state.threshold;
	if (header >= 0x10) {
		commit = (header >> 2 & 3) + 1;
		pkt->value += header & 3;
	} else if (header < 0x0e) {
		u8 byte = *(*pos)++;

		commit = (byte >> 4) + (header & 1 ? dec->config.max_speculation - 15 : 1);
		pkt->value += byte & 0xf;
	} else {
		commit = commits ? number(pos, 5, &pkt->overlong) : 0;
		/* The count may be unknown. */
		pkt->value = header & 1 ? 0 : pkt->value + number(pos, 3, &pkt->overlong);
	}
	pkt->count = commits ? commit : 0;
	return CS_ETM_PKT_CYCLES;
}

static u8 cancel(u8 header, const u8 **pos, struct cs_etm_pkt *pkt)
{
	static const u8 atoms[] = { CS_ETM_NO_ATOMS, ATOMS(1, 1), ATOMS(2, 3), ATOMS(1, 0) };

	pkt->mispredict = header != 0x2e;
	if (header < 0x30) {
		pkt->value = CS_ETM_NO_ATOMS;
		pkt->count = number(pos, 5, &pkt->overlong);
	} else if (header < 0x38) {
		pkt->value = atoms[header & 3];
		pkt->count = header >> 2 & 1;
	} else {
		pkt->value = atoms[header & 1];
		pkt->count = (header >> 1 & 3) + 2;
	}
	return CS_ETM_PKT_CANCEL;
}

static void context(struct cs_etm_pkt_decoder *dec, const u8 **pos, struct cs_etm_pkt *pkt)
{
	struct cs_etm_pkt_context *new = &pkt->context;
	u8 info = *(*pos)++;

	pkt->has_context = true;
	new->el = info & 3;
	new->aarch64 = info & BIT(4);
	new->has_vmid = info & BIT(6);
	new->has_context_id = info & BIT(7);
	new->vmid = fixed(pos, new->has_vmid ? dec->config.vmid_size : 0);
	new->context_id = fixed(pos, new->has_context_id ? dec->config.context_id_size : 0);
	dec->state.aarch32 = !new->aarch64;
}

/* The low bits of the header of a target address or a Q packet */
enum { SHORT_IS0 = 5, SHORT_IS1, WORD_IS0 = 10, WORD_IS1, LONG_IS0 = 13, LONG_IS1 };

static bool address(struct cs_etm_pkt_state *state, u8 form, const u8 **pos, struct cs_etm_pkt *pkt)
{
	u64 last = state->aarch32 ? (u32)state->history[0] : state->history[0];

	if (form < ARRAY_SIZE(state->history))
		pkt->value = state->history[form];
	else if (form == SHORT_IS0 || form == SHORT_IS1)
		pkt->value = cs_etm_pkt__short(pos, last, form == SHORT_IS0 ? 2 : 1);
	else if (form == WORD_IS0 || form == WORD_IS1)
		pkt->value = cs_etm_pkt__long(pos, last, form == WORD_IS0 ? 2 : 1, 4);
	else if (form == LONG_IS0 || form == LONG_IS1)
		pkt->value = cs_etm_pkt__long(pos, last, form == LONG_IS0 ? 2 : 1, 8);
	else
		return false;

	cs_etm_pkt__remember(state->history, pkt->value);
	return true;
}

/* An address completes the exception or Q packet that waits for one. */
static u8 target(struct cs_etm_pkt_state *state, struct cs_etm_pkt *pkt)
{
	u8 type = state->pending ?: CS_ETM_PKT_ADDRESS;

	pkt->count = state->pending_count;
	pkt->at_target = state->pending_at_target;
	state->pending = 0;
	state->pending_count = 0;
	state->pending_at_target = false;
	return type;
}

static u8 wait_for_address(struct cs_etm_pkt_state *state, u8 type, u32 count, bool at_target)
{
	if (state->pending)
		return CS_ETM_PKT_BAD;
	state->pending = type;
	state->pending_count = count;
	state->pending_at_target = at_target;
	return CS_ETM_PKT_NONE;
}

static u8 exception(struct cs_etm_pkt_decoder *dec, const u8 **pos)
{
	u8 info = *(*pos)++;
	u32 type = info >> 1 & 0x1f;

	/* In place of an address, these two have one byte that says that it is unknown. */
	if (dec->config.ete && (type == EXCEPTION_RESET || type == EXCEPTION_TRANS_FAIL)) {
		++*pos;
		return type == EXCEPTION_RESET ? CS_ETM_PKT_RESET : CS_ETM_PKT_TRANS_FAIL;
	}
	if (info & 0x80)
		type |= (*(*pos)++ & 0x1f) << 5;
	return wait_for_address(&dec->state, CS_ETM_PKT_EXCEPTION, type, (info & 0x41) == 0x40);
}

static u8 q_element(struct cs_etm_pkt_decoder *dec, u8 form, const u8 **pos, struct cs_etm_pkt *pkt)
{
	enum { COUNT_ONLY = 12, NOTHING = 15 };

	if (!dec->config.q_elements)
		return CS_ETM_PKT_BAD;
	if (form == COUNT_ONLY || form == NOTHING)
		return wait_for_address(&dec->state, CS_ETM_PKT_Q,
					form == NOTHING ? 0 : number(pos, 5, &pkt->overlong),
					false);
	if (form > WORD_IS1 || !address(&dec->state, form, pos, pkt))
		return CS_ETM_PKT_BAD;
	pkt->count = number(pos, 5, &pkt->overlong);
	return CS_ETM_PKT_Q;
}

static u8 ete_only(struct cs_etm_pkt_decoder *dec, u8 header, const u8 **pos,
		   struct cs_etm_pkt *pkt)
{
	static const u8 source_forms[] = {
		0, 1, 2, 3, SHORT_IS0, SHORT_IS1, WORD_IS0, WORD_IS1, LONG_IS0, LONG_IS1,
	};

	if (!dec->config.ete)
		return CS_ETM_PKT_BAD;

	switch (header) {
	case 0x09:	/* instrumentation */
		*pos += 9;
		return CS_ETM_PKT_NONE;
	case 0x0a:
		return dec->config.trans_start_is_p0 ? CS_ETM_PKT_TRANS_START : CS_ETM_PKT_NONE;
	case 0x0b:	/* transaction commit */
		return CS_ETM_PKT_NONE;
	case 0xb0 ... 0xb9:
		return address(&dec->state, source_forms[header & 0xf], pos, pkt) ?
		       CS_ETM_PKT_SOURCE : CS_ETM_PKT_BAD;
	default:
		return CS_ETM_PKT_BAD;
	}
}

static u8 parse(struct cs_etm_pkt_decoder *dec, const u8 **pos, struct cs_etm_pkt *pkt)
{
	static const u8 context_forms[] = { [2] = WORD_IS0, WORD_IS1, [5] = LONG_IS0, LONG_IS1 };
	struct cs_etm_pkt_state *state = &dec->state;
	u8 header = *(*pos)++;

	switch (header) {
	case 0x00:
		header = *(*pos)++;
		return header == 3 ? CS_ETM_PKT_DISCARD :
		       header == 5 ? CS_ETM_PKT_OVERFLOW : CS_ETM_PKT_BAD;
	case 0x01:
		return trace_info(state, pos, pkt);
	case 0x02 ... 0x03:
		return timestamp(state, header, pos, pkt);
	case 0x04:
		return CS_ETM_PKT_TRACE_ON;
	case 0x06:
		return exception(dec, pos);
	case 0x07:
		return dec->config.ete ? CS_ETM_PKT_BAD : CS_ETM_PKT_ERET;
	case 0x0c ... 0x1f:
		return cycles(dec, header, pos, pkt);
	case 0x2d:
		pkt->count = number(pos, 5, &pkt->overlong);
		return CS_ETM_PKT_COMMIT;
	case 0x2e ... 0x3f:
		return cancel(header, pos, pkt);
	case 0x70 ... 0x7f:	/* ignore, and events */
	case 0x80:		/* the same context */
	case 0x88:		/* timestamp marker */
		return CS_ETM_PKT_NONE;
	case 0x81:
		context(dec, pos, pkt);
		return CS_ETM_PKT_CONTEXT;
	case 0x82 ... 0x83:
	case 0x85 ... 0x86:
		address(state, context_forms[header & 7], pos, pkt);
		context(dec, pos, pkt);
		return target(state, pkt);
	case 0x90 ... 0x9f:
		return address(state, header & 0xf, pos, pkt) ? target(state, pkt) : CS_ETM_PKT_BAD;
	case 0xa0 ... 0xaf:
		return q_element(dec, header & 0xf, pos, pkt);
	case CS_ETM_HDR_ATOMS ... 0xff:
		pkt->value = cs_etm_pkt__atoms[header - CS_ETM_HDR_ATOMS];
		return CS_ETM_PKT_ATOMS;
	default:
		return ete_only(dec, header, pos, pkt);
	}
}

/* Zeros are an A-sync, which interrupts nothing, or padding if nothing follows them. */
static u8 zeros(struct cs_etm_pkt_decoder *dec, struct cs_etm_pkt *pkt)
{
	u8 was = dec->state.sync;

	pkt->value = find_sync(dec);
	if (pkt->value) {
		dec->state.pending = 0;
		return CS_ETM_PKT_BAD;
	}
	dec->state.sync = was;
	return CS_ETM_PKT_NONE;
}

static u8 next_packet(struct cs_etm_pkt_decoder *dec, struct cs_etm_pkt *pkt)
{
	struct cs_etm_pkt_state *state = &dec->state;
	const u8 *start, *pos;
	u8 type;

	if (unlikely(state->sync == NO_SYNC)) {
		pkt->value = find_sync(dec);
		pkt->count = state->sync == NO_SYNC && pkt->value > CS_ETM_PKT_MAX;
		if (pkt->value)
			return CS_ETM_PKT_SKIPPED;
	}

	start = top_up(dec);
	if (unlikely(!start[0] && !start[1] && state->left))
		return zeros(dec, pkt);

	pos = start;
	type = parse(dec, &pos, pkt);
	if (unlikely(pos > start + state->left)) {
		type = state->left || state->pending ? CS_ETM_PKT_CUT : CS_ETM_PKT_END;
		state->left = 0;
		state->pending = 0;
		return type;
	}

	if (unlikely(type == CS_ETM_PKT_BAD || pkt->overlong ||
		     (state->pending && type >= CS_ETM_PKT_ATOMS && type < CS_ETM_PKT_DISCARD))) {
		state->left--;
		cs_etm_pkt_decoder__resync(dec);
		pkt->value = 1 + find_sync(dec);
		return CS_ETM_PKT_BAD;
	}

	state->left -= pos - start;
	if (unlikely(type >= CS_ETM_PKT_DISCARD)) {
		/* Packets are dropped whole, so their boundaries are still known. */
		state->sync = NO_INFO;
		state->pending = 0;
	} else if (unlikely(state->sync != SYNCED)) {
		pkt->value = 1;
		pkt->count = 0;
		type = type == CS_ETM_PKT_ATOMS ? CS_ETM_PKT_SKIPPED : CS_ETM_PKT_NONE;
		state->pending = 0;
	}
	return type;
}

void cs_etm_pkt_decoder__next(struct cs_etm_pkt_decoder *dec, struct cs_etm_pkt *pkt)
{
	pkt->has_context = false;
	pkt->overlong = false;
	pkt->type = next_packet(dec, pkt);
	if (pkt->type == CS_ETM_PKT_NONE || pkt->type >= CS_ETM_PKT_DISCARD)
		pkt->has_context = false;
}
