/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Count runs on the thread that decodes them, in place of writing their ranges.
 *
 * A path is a taken branch and the blocks from its target on, joined by untaken
 * branches. It counts how often its last branch was taken, which makes it a run.
 * Like a block, it serves every process that maps the same extent of an image.
 *
 * What is counted depends on the trace alone, and never on which paths are
 * cached. To decode the same trace with a step of -1 therefore takes it back.
 */
#ifndef __PERF_CS_ETM_TALLY_H
#define __PERF_CS_ETM_TALLY_H

#include "cs-etm-api.h"

struct cs_etm_block;
struct cs_etm_path;
struct cs_etm_tally;

/* Where a flow stands among the paths */
struct cs_etm_trail {
	struct cs_etm_tally *tally;
	struct cs_etm_path *last;	/* NULL unless the trail is open */
	bool atom;			/* that left it */
	u8 variant;			/* of the flow's blocks */
	s64 step;			/* what a run adds to its count */
	const struct code_task *task;
	/* Takes any timestamps at @pos that change no task, and returns the byte after them. */
	const u8 *(*pass_times)(struct cs_etm_trail *trail, const u8 *pos, const u8 *stop);
};

struct cs_etm_tally *cs_etm_tally__new(const struct cs_etm_setup *setup);
void cs_etm_tally__delete(struct cs_etm_tally *tally);
/* Hand the counts to the setup's counter. Returns the first error since the start. */
int cs_etm_tally__flush(struct cs_etm_tally *tally);

/* Open the trail after @range, which ends in a taken branch. False if that code is not counted. */
bool cs_etm_trail__open(struct cs_etm_trail *trail, const struct cs_etm_range *range);
/* Write the last taken branch, and the range that has run since then. */
void cs_etm_trail__close(struct cs_etm_trail *trail, struct cs_etm_output *out);

/* The path on which an open trail goes on at @addr, if it is cached */
struct cs_etm_path *cs_etm_trail__find(struct cs_etm_trail *trail, u64 addr);
/* Make that path, with the @block at @addr. NULL if that code is not counted. */
struct cs_etm_path *cs_etm_trail__add(struct cs_etm_trail *trail, u64 addr,
				      const struct cs_etm_block *block);

/*
 * Follow paths from @path by @*atoms, and then by the bytes from @*pos to @stop for
 * as long as those are atoms, timestamps or the addresses of indirect branches.
 * Leaves the rest of the atoms. Returns true with the next address in @*addr, or else
 * false with the address of the last block.
 */
bool cs_etm_trail__walk(struct cs_etm_trail *trail, struct cs_etm_path *path, u32 *atoms,
			const u8 **pos, const u8 *stop, u64 history[3], u64 *addr);

#endif /* __PERF_CS_ETM_TALLY_H */
