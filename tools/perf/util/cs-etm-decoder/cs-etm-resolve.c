// SPDX-License-Identifier: GPL-2.0
/* Commit the oldest P0 elements, and cancel or flip the newest. */
#include <linux/kernel.h>

#include "cs-etm-resolve.h"

/* One packet adds no more to the queue: an atom takes a place of its own. */
#define MAX_GROWTH	32

void cs_etm_resolver__init(struct cs_etm_resolver *res)
{
	memset(res, 0, offsetof(struct cs_etm_resolver, queue));
}

static struct cs_etm_pkt *at(struct cs_etm_resolver *res, u32 index)
{
	return &res->queue[index % CS_ETM_MAX_WAITING];
}

static bool is_p0(const struct cs_etm_pkt *pkt)
{
	return pkt->type >= CS_ETM_PKT_ATOMS && pkt->type < CS_ETM_PKT_DISCARD;
}

static void push(struct cs_etm_resolver *res, const struct cs_etm_pkt *pkt)
{
	*at(res, res->end++) = *pkt;
	res->depth += is_p0(pkt);
}

static void push_atoms(struct cs_etm_resolver *res, u32 atoms)
{
	for (; atoms != CS_ETM_NO_ATOMS; atoms >>= 1)
		push(res,
		     &(struct cs_etm_pkt) { .type = CS_ETM_PKT_ATOMS, .value = 2 | (atoms & 1) });
}

static u32 uncommitted(const struct cs_etm_resolver *res)
{
	return res->unseen + res->depth - res->committed;
}

static bool commit(struct cs_etm_resolver *res, u32 count)
{
	u32 unseen = min(count, res->unseen);

	if (count > uncommitted(res))
		return false;
	res->unseen -= unseen;
	res->committed += count - unseen;
	return true;
}

/* Time passes whether or not the instructions around it were cancelled. */
static bool survives(const struct cs_etm_pkt *pkt)
{
	return pkt->type == CS_ETM_PKT_TIMESTAMP || pkt->type == CS_ETM_PKT_CYCLES;
}

static bool cancel(struct cs_etm_resolver *res, u32 count)
{
	u32 from = res->end, kept;

	if (count > uncommitted(res))
		return false;

	while (count && res->depth > res->committed) {
		if (is_p0(at(res, --from))) {
			res->depth--;
			count--;
		}
	}
	res->unseen -= count;

	for (kept = from; from != res->end; from++) {
		if (survives(at(res, from)))
			*at(res, kept++) = *at(res, from);
	}
	res->end = kept;
	return true;
}

static bool mispredict(struct cs_etm_resolver *res)
{
	for (u32 i = res->end; i != res->first;) {
		struct cs_etm_pkt *pkt = at(res, --i);

		if (pkt->type == CS_ETM_PKT_ATOMS) {
			pkt->value ^= 1;
			return true;
		}
		/* It was the target of the wrong outcome. */
		if (pkt->type == CS_ETM_PKT_ADDRESS)
			pkt->type = pkt->has_context ? CS_ETM_PKT_CONTEXT : CS_ETM_PKT_NONE;
	}
	return res->unseen;
}

static bool resolve(struct cs_etm_resolver *res, u32 max_depth, const struct cs_etm_pkt *pkt)
{
	switch (pkt->type) {
	case CS_ETM_PKT_NONE:
		return true;
	case CS_ETM_PKT_COMMIT:
		return commit(res, pkt->count);
	case CS_ETM_PKT_CYCLES:
		push(res, pkt);
		return commit(res, pkt->count);
	case CS_ETM_PKT_CANCEL:
		push_atoms(res, pkt->value);
		if (uncommitted(res) > max_depth)
			commit(res, uncommitted(res) - max_depth);
		return cancel(res, pkt->count) && (!pkt->mispredict || mispredict(res));
	case CS_ETM_PKT_ATOMS:
		push_atoms(res, pkt->value);
		break;
	case CS_ETM_PKT_SYNC:
		if (!res->synced)
			res->unseen = min(pkt->count, max_depth);
		res->synced = true;
		push(res, pkt);
		break;
	default:
		push(res, pkt);
	}

	/* What no longer fits into the unit is committed without a word. */
	return uncommitted(res) <= max_depth || commit(res, uncommitted(res) - max_depth);
}

static void take(struct cs_etm_resolver *res, struct cs_etm_pkt_decoder *dec)
{
	struct cs_etm_pkt pkt;

	cs_etm_pkt_decoder__next(dec, &pkt);
	if (pkt.type != CS_ETM_PKT_END && pkt.type < CS_ETM_PKT_DISCARD) {
		if (res->end - res->first + MAX_GROWTH < CS_ETM_MAX_WAITING &&
		    resolve(res, dec->config.max_speculation, &pkt))
			return;
		pkt = (struct cs_etm_pkt) { .type = CS_ETM_PKT_BAD };
		cs_etm_pkt_decoder__resync(dec);
	}

	/* What is not committed now never will be. */
	cancel(res, uncommitted(res));
	push(res, &pkt);
	res->synced = false;
}

void cs_etm_resolver__next(struct cs_etm_resolver *res, struct cs_etm_pkt_decoder *dec,
			   struct cs_etm_pkt *pkt)
{
	while (res->first == res->end || (is_p0(at(res, res->first)) && !res->committed))
		take(res, dec);

	*pkt = *at(res, res->first++);
	if (is_p0(pkt)) {
		res->depth--;
		res->committed--;
	}
}
