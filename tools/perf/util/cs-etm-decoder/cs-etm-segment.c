// SPDX-License-Identifier: GPL-2.0
/* Search the forms of the sites on a segment's way for the paths that fit it. */
#include <linux/bitmap.h>
#include <linux/kernel.h>

#include "cs-etm-insn-decoder.h"
#include "cs-etm-segment.h"

/* Of the paths that end where the segment does, only the cheapest fit. */
#define COST_UNEXPECTED	1	/* a switch is not in its expected form */
#define COST_ODD	2	/* it ends oddly, or in code that cannot be read */
#define MAX_COST	3

#define MAX_STEPS	(64 * CS_ETM_SEGMENT_ATOMS)
#define MAX_ATOMS_A_PACKET	24

struct path {
	u64 pc;
	unsigned int atom, cost, nr_forms, nr_flips, nr_conditions;
	enum cs_etm_branch indirect;	/* the branch whose target is not known yet */
	struct cs_etm_flips flips;
	struct cs_etm_returns returns;
};

struct search {
	const struct cs_etm_segment *segment;
	struct cs_etm_blocks *blocks;
	struct cs_etm_verdict *verdict;	/* NULL to try no other form */
	u64 timestamp;
	const unsigned long *targets;
	unsigned int best, steps;
	bool fits, gave_up;
	struct cs_etm_form forms[CS_ETM_MAX_CHOICES];	/* of the current path */
};

bool cs_etm_segment__add(struct cs_etm_segment *segment, const struct cs_etm_pkt *pkt)
{
	switch (pkt->type) {
	case CS_ETM_PKT_ATOMS:
		if (segment->nr_atoms + MAX_ATOMS_A_PACKET > CS_ETM_SEGMENT_ATOMS)
			return false;
		for (u64 atoms = pkt->value; atoms > CS_ETM_NO_ATOMS;
		     atoms >>= 1, segment->nr_atoms++)
			segment->atoms[segment->nr_atoms / 64] |=
				(atoms & 1) << segment->nr_atoms % 64;
		return true;
	case CS_ETM_PKT_ADDRESS:
	case CS_ETM_PKT_EXCEPTION:
		if (pkt->type == CS_ETM_PKT_ADDRESS || !pkt->at_target) {
			segment->ending = pkt->type == CS_ETM_PKT_ADDRESS ? CS_ETM_SEGMENT_ADDRESS :
					  CS_ETM_SEGMENT_EXCEPTION;
			segment->end = pkt->value;
		}
		return false;
	case CS_ETM_PKT_SYNC:
		return !(segment->variant & CS_ETM_BLOCK_RETURNS);
	default:
		return pkt->type == CS_ETM_PKT_NONE || pkt->type == CS_ETM_PKT_TIMESTAMP ||
		       pkt->type == CS_ETM_PKT_CYCLES || pkt->type == CS_ETM_PKT_CONTEXT ||
		       pkt->type == CS_ETM_PKT_ERET;
	}
}

static const struct cs_etm_form *find_form(const struct cs_etm_form *forms, unsigned int nr,
					   const struct code_switch *sw)
{
	while (nr--) {
		if (forms[nr].sw == sw)
			return &forms[nr];
	}
	return NULL;
}

/* Keep certain only those of @forms that @others has too. */
static void intersect(struct cs_etm_form *forms, unsigned int nr, const struct cs_etm_form *others,
		      unsigned int nr_others)
{
	while (nr--) {
		const struct cs_etm_form *other = find_form(others, nr_others, forms[nr].sw);

		forms[nr].certain &= other && other->certain && other->form == forms[nr].form;
	}
}

static void add_fit(struct search *search, const struct path *path, unsigned int cost)
{
	struct cs_etm_verdict *verdict = search->verdict;
	struct cs_etm_form forms[CS_ETM_MAX_CHOICES];
	bool returns = search->targets && path->indirect == CS_ETM_BR_IND_CALL;
	unsigned int doubt = path->nr_conditions * (CS_ETM_MAX_FLIPS + 1) +
			     (returns ? 0 : path->nr_flips);

	search->fits = true;
	cost += path->cost;
	if (!verdict || cost > search->best)
		return;
	verdict->nr_fits = cost < search->best ? 1 : verdict->nr_fits + 1;
	search->best = cost;

	memcpy(forms, search->forms, path->nr_forms * sizeof(*forms));
	if (verdict->nr_fits > 1) {
		intersect(forms, path->nr_forms, verdict->forms, verdict->nr_forms);
		intersect(verdict->forms, verdict->nr_forms, forms, path->nr_forms);
		if (doubt > verdict->doubt)
			return;
	}
	memcpy(verdict->forms, forms, path->nr_forms * sizeof(*forms));
	verdict->nr_forms = path->nr_forms;
	verdict->doubt = doubt;
	verdict->flips = path->flips;
}

/*
 * A return goes to the instruction after a call, and other indirect branches seldom do.
 * A call seldom fails to return, so the trace has the address after it.
 */
static bool ends_oddly(struct search *search, const struct path *path)
{
	const struct cs_etm_segment *segment = search->segment;
	struct cs_etm_waypoint before;
	const u8 *data;

	if (search->targets && path->indirect == CS_ETM_BR_IND_CALL &&
	    !(segment->variant & CS_ETM_BLOCK_RETURNS) &&
	    !test_bit(cs_etm_target__bit(path->pc + 4), search->targets))
		return true;
	if (!search->verdict || segment->ending != CS_ETM_SEGMENT_ADDRESS ||
	    path->indirect == CS_ETM_BR_ERET ||
	    code_window__get(&search->blocks->window, segment->view, segment->end - 4, &data) < 4)
		return false;
	cs_etm_insn__a64_waypoint(cs_etm_insn__word(data), false, &before);
	return (before.branch == CS_ETM_BR_CALL || before.branch == CS_ETM_BR_IND_CALL) !=
	       (path->indirect == CS_ETM_BR_RETURN);
}

static void follow(struct search *search, struct path path);

static void try_form(struct search *search, struct path path, struct code_switch *sw, bool form)
{
	int expected = code_switch__expected(sw, search->timestamp);

	path.cost += expected >= 0 && form != expected ? COST_UNEXPECTED : 0;
	if (path.cost > search->best)
		return;
	if (path.nr_forms == CS_ETM_MAX_CHOICES ||
	    (form != sw->form && path.nr_flips == CS_ETM_MAX_FLIPS)) {
		search->gave_up = true;
		return;
	}
	search->forms[path.nr_forms++] = (struct cs_etm_form) { sw, form, true };
	if (form != sw->form)
		path.flips.all[path.nr_flips++] = sw;
	follow(search, path);
}

/* If a switch has a site from the PC up to @end and no form yet, try both. */
static bool fork_at_site(struct search *search, const struct path *path, u64 end)
{
	struct cs_etm_sites sites = cs_etm_blocks__sites(search->blocks, search->segment->view,
							 path->pc);

	for (; cs_etm_sites__before(&sites, end); sites.next++) {
		struct code_switch *sw = sites.next->sw;

		if (find_form(search->forms, path->nr_forms, sw))
			continue;
		try_form(search, *path, sw, sw->form);
		try_form(search, *path, sw, !sw->form);
		return true;
	}
	return false;
}

static bool atom_at(const struct cs_etm_segment *segment, const struct path *path)
{
	return segment->atoms[path->atom / 64] >> path->atom % 64 & 1;
}

/* Returns false if @block cannot have the next atom. */
static bool take_atom(const struct cs_etm_segment *segment, struct path *path,
		      const struct cs_etm_block *block)
{
	bool atom = atom_at(segment, path);
	enum cs_etm_branch branch = block->info[0].branch;
	struct cs_etm_returns *returns = &path->returns;

	path->atom++;
	path->nr_conditions += branch == CS_ETM_BR_COND;
	path->pc += block->info[0].size;
	if (!block->info[atom].taken)
		return branch == CS_ETM_BR_NONE || branch == CS_ETM_BR_COND || block->offset == 4;

	if ((branch == CS_ETM_BR_CALL || branch == CS_ETM_BR_IND_CALL) &&
	    (segment->variant & CS_ETM_BLOCK_RETURNS)) {
		if (returns->nr == CS_ETM_RETURN_STACK)
			memmove(returns->all, returns->all + 1,
				--returns->nr * sizeof(*returns->all));
		returns->all[returns->nr++] = path->pc;
	}
	path->indirect = branch > CS_ETM_BR_CALL ? branch : CS_ETM_BR_NONE;
	path->pc += block->offset - 4;
	return true;
}

/* Returns true if the path goes on from its PC; else it has been added if it fits. */
static bool goes_on(struct search *search, struct path *path)
{
	const struct cs_etm_segment *segment = search->segment;
	bool done = path->atom == segment->nr_atoms;

	if (path->indirect && done && segment->ending != CS_ETM_SEGMENT_EXCEPTION) {
		add_fit(search, path, ends_oddly(search, path) ? COST_ODD : 0);
		return false;
	}
	if (path->indirect && !path->returns.nr) {
		if (segment->variant & CS_ETM_BLOCK_RETURNS)
			add_fit(search, path, 0);
		return false;
	}
	if (path->indirect)
		path->pc = path->returns.all[--path->returns.nr];
	path->indirect = CS_ETM_BR_NONE;

	if (done && (segment->ending == CS_ETM_SEGMENT_OPEN || path->pc == segment->end)) {
		add_fit(search, path, 0);
		return false;
	}
	return !done || (segment->ending == CS_ETM_SEGMENT_EXCEPTION &&
			 segment->end - path->pc < CS_ETM_MAX_RANGE_BYTES);
}

static void follow(struct search *search, struct path path)
{
	const struct cs_etm_segment *segment = search->segment;
	struct cs_etm_block *linked = NULL;

	while (!search->gave_up && goes_on(search, &path)) {
		bool done = path.atom == segment->nr_atoms, reaches;
		struct cs_etm_block_error error;
		struct cs_etm_block own, *block = &own;
		u64 end;

		if (linked)
			block = linked;
		else if (!path.nr_flips)
			block = cs_etm_blocks__get(search->blocks, segment->view, path.pc,
						   segment->variant, &error);
		else if (!cs_etm_blocks__read(search->blocks, segment->view, path.pc,
					      segment->variant, &path.flips, &own, &error))
			block = NULL;
		end = path.pc + 4 * (block ? block->nr_insns : error.nr_insns);
		reaches = done && segment->end <= end - (block && block->info[0].branch ? 4 : 0);
		search->gave_up = ++search->steps > MAX_STEPS;

		if (search->verdict ? fork_at_site(search, &path, reaches ? segment->end : end) :
				      block && block->open)
			return;
		if (reaches || !block || block->unlinked) {
			add_fit(search, &path, reaches ? 0 : COST_ODD);
			return;
		}
		/* A search that forks may empty the cache. */
		linked = done || search->verdict ? NULL : block->next[atom_at(segment, &path)];
		/* An exception may cut an ISB off from its atom. */
		if (done && !block->info[0].branch)
			path.pc = end;
		else if (done || !take_atom(segment, &path, block))
			return;
	}
}

bool cs_etm_segment__fits(const struct cs_etm_segment *segment, struct cs_etm_blocks *blocks,
			  const struct cs_etm_returns *returns)
{
	struct search search = { .segment = segment, .blocks = blocks };

	follow(&search, (struct path) { .pc = segment->start, .returns = *returns });
	return search.fits;
}

void cs_etm_segment__judge(const struct cs_etm_segment *segment, struct cs_etm_blocks *blocks,
			   const struct cs_etm_returns *returns, u64 timestamp,
			   const unsigned long *targets, struct cs_etm_verdict *verdict)
{
	struct search search = {
		.segment = segment,
		.blocks = blocks,
		.verdict = verdict,
		.timestamp = timestamp,
		.targets = targets,
		.best = MAX_COST,
	};

	verdict->nr_fits = 0;
	follow(&search, (struct path) { .pc = segment->start, .returns = *returns });
	if (search.gave_up || !verdict->nr_fits)
		*verdict = (struct cs_etm_verdict) {};
}
