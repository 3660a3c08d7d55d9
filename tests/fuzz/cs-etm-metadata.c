// SPDX-License-Identifier: GPL-2.0
/* Any metadata is either refused with a reason, or maps each trace ID to a CPU that has it. */
#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cs-etm-decoder/cs-etm-traceid.h"

static void check_ids(struct cs_etm_trace_ids *ids, int cpu)
{
	const struct cs_etm_unit *unit;

	cs_etm__check_trace_id(ids, cpu);
	for (u8 id = 0; id < CS_ETM_NR_TRACE_IDS; id++) {
		int err = cs_etm__unit_of_trace_id(ids, cpu, id, &unit);

		assert(err || unit == cs_etm_metadata__unit(ids->md, unit->cpu));
		assert(err || ids->from_kernel || unit->trace_id == id);
		assert(err != -EINVAL || ids->error[0]);
	}
}

/* The first byte says how many of the last words are hardware ID records. */
int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	size_t nr = size / sizeof(u64), nr_hw = size ? data[0] % 4 : 0;
	struct cs_etm_trace_ids ids;
	struct cs_etm_metadata md;
	u64 *words;

	if (size % sizeof(u64) != 1 || nr < nr_hw)
		return -1;
	words = memcpy(malloc(size - 1), data + 1, size - 1);

	if (cs_etm_metadata__parse(&md, words, nr - nr_hw)) {
		assert(md.error[0]);
	} else {
		assert(!cs_etm_trace_ids__init(&ids, &md) && !cs_etm__map_trace_ids_metadata(&ids));
		for (size_t i = nr - nr_hw; i < nr; i++)
			cs_etm__map_trace_id_hw(&ids, (s16)(words[i] >> 40), words[i]);
		check_ids(&ids, -1);
		check_ids(&ids, md.units->cpu);
		cs_etm_trace_ids__exit(&ids);
	}
	cs_etm_metadata__exit(&md);
	free(words);
	return 0;
}
