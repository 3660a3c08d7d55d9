/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The samples of a source whose time has come. A count is that of the source's
 * instructions so far.
 */
#ifndef __PERF_CS_ETM_SAMPLER_H
#define __PERF_CS_ETM_SAMPLER_H

#include "cs-etm-decoder/cs-etm-element.h"

struct cs_etm_source;

/* Find when the next sample of instructions or cycles is due. */
void cs_etm_sampler__set_due(struct cs_etm_source *src, u64 count);
u64 cs_etm_sampler__time(const struct cs_etm_source *src);
/* The PERF_IP_FLAG bits of the branch into @next */
u32 cs_etm_sampler__flags(struct cs_etm_source *src, const struct cs_etm_range *next);

/* The samples that fall into @range, which takes the count from @count to @end */
int cs_etm_sampler__range(struct cs_etm_source *src, const struct cs_etm_range *range, u64 count,
			  u64 end, u32 flags);
/*
 * At a gap: a sample for the branches since the last one, which would otherwise
 * be in none. Its place is not random, so it weighs 1, and the period runs on.
 */
int cs_etm_sampler__rest(struct cs_etm_source *src, u64 count);

int cs_etm_sampler__branch(struct cs_etm_source *src, u64 count, u32 flags, u64 target);
/* It takes the place of the last range's branch. */
int cs_etm_sampler__exception(struct cs_etm_source *src, u64 count,
			      const struct cs_etm_elem *elem, u64 resume);
/* The trace ends after the last range, or at @target if that is known but cannot be followed. */
int cs_etm_sampler__end(struct cs_etm_source *src, u64 count, u64 target);

/* Put onto the branch stack what was passed over, and then the last range's branch. */
void cs_etm_sampler__fold(struct cs_etm_source *src);
void cs_etm_sampler__add_branch(struct cs_etm_source *src, u32 flags, u64 target);

#endif /* __PERF_CS_ETM_SAMPLER_H */
