// SPDX-License-Identifier: GPL-2.0
/* Keep a table of trace IDs for each sink. */
#include <errno.h>
#include <linux/coresight-pmu.h>
#include <linux/zalloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../cs-etm.h"
#include "cs-etm-traceid.h"

#define FIELD(value, mask)	(((value) & (mask)) >> __builtin_ctzll(mask))

struct cs_etm_sink {
	struct cs_etm_sink *next;
	u64 id;
	unsigned int number;
	const struct cs_etm_unit *unit[CS_ETM_NR_TRACE_IDS];
	/* A second CPU that claims the ID */
	const struct cs_etm_unit *rival[CS_ETM_NR_TRACE_IDS];
};

#define refuse(ids, ...) \
	(snprintf((ids)->error, CS_ETM_MESSAGE_SIZE, __VA_ARGS__), -EINVAL)

/* The CPUs past these get whichever ID is free. */
#define NR_PREFERRED_IDS	48

static u8 preferred_id(int cpu)
{
	return 0x10 + 2 * (cpu % NR_PREFERRED_IDS);
}

static void forget_all(struct cs_etm_trace_ids *ids)
{
	while (ids->sinks) {
		struct cs_etm_sink *sink = ids->sinks;

		ids->sinks = sink->next;
		free(sink);
	}
	ids->nr_sinks = 0;
}

int cs_etm_trace_ids__init(struct cs_etm_trace_ids *ids, const struct cs_etm_metadata *md)
{
	*ids = (struct cs_etm_trace_ids) {
		.md = md,
		.sink_of_cpu = calloc(md->nr_cpus, sizeof(*ids->sink_of_cpu)),
		.id_of_cpu = calloc(md->nr_cpus, sizeof(*ids->id_of_cpu)),
		.as_preferred = md->nr_cpus <= NR_PREFERRED_IDS,
	};
	return ids->sink_of_cpu && ids->id_of_cpu ? 0 : refuse(ids, "out of memory");
}

void cs_etm_trace_ids__exit(struct cs_etm_trace_ids *ids)
{
	forget_all(ids);
	zfree(&ids->sink_of_cpu);
	zfree(&ids->id_of_cpu);
}

int cs_etm__map_trace_id(struct cs_etm_trace_ids *ids, u64 sink_id, u8 trace_id,
			 const struct cs_etm_unit *unit)
{
	struct cs_etm_sink *sink = ids->sink_of_cpu[unit->cpu];

	if (!sink || sink->id != sink_id) {
		for (sink = ids->sinks; sink && sink->id != sink_id; sink = sink->next)
			;
	}
	if (!sink) {
		if (ids->nr_sinks == CS_ETM_MAX_CPUS)
			return refuse(ids, "the recording is past the limit of %d sinks",
				      CS_ETM_MAX_CPUS);
		sink = zalloc(sizeof(*sink));
		if (!sink)
			return refuse(ids, "out of memory");
		sink->id = sink_id;
		sink->next = ids->sinks;
		ids->sinks = sink;
		sink->number = ++ids->nr_sinks;
	}

	trace_id &= CORESIGHT_TRACE_ID_VAL_MASK;
	ids->sink_of_cpu[unit->cpu] = sink;
	ids->id_of_cpu[unit->cpu] = trace_id;
	if (!CS_IS_VALID_TRACE_ID(trace_id))
		return 0;

	if (!sink->unit[trace_id])
		sink->unit[trace_id] = unit;
	else if (sink->unit[trace_id] != unit)
		sink->rival[trace_id] = unit;
	return 0;
}

int cs_etm__map_trace_ids_metadata(struct cs_etm_trace_ids *ids)
{
	int err = 0;

	for (unsigned int i = 0; !err && i < ids->md->nr_units; i++) {
		const struct cs_etm_unit *unit = &ids->md->units[i];

		err = cs_etm__map_trace_id(ids, CS_ETM_ANY_SINK, unit->trace_id, unit);
	}
	return err;
}

int cs_etm__map_trace_id_hw(struct cs_etm_trace_ids *ids, int cpu, u64 hw_id)
{
	const struct cs_etm_unit *unit = cs_etm_metadata__unit(ids->md, cpu);
	unsigned int major = FIELD(hw_id, CS_AUX_HW_ID_MAJOR_VERSION_MASK);
	u64 sink_id = CS_ETM_ANY_SINK;

	if (major > CS_AUX_HW_ID_MAJOR_VERSION)
		return refuse(ids, "hardware ID record version %u is newer than version %d, the newest that this perf reads",
			      major, CS_AUX_HW_ID_MAJOR_VERSION);
	if (!unit)
		return refuse(ids, "a hardware ID record names CPU %d, which the metadata lacks",
			      cpu);

	if (!ids->from_kernel) {
		forget_all(ids);
		memset(ids->sink_of_cpu, 0, ids->md->nr_cpus * sizeof(*ids->sink_of_cpu));
		ids->from_kernel = true;
	}
	ids->as_preferred &= FIELD(hw_id, CS_AUX_HW_ID_TRACE_ID_MASK) == preferred_id(cpu);
	if (FIELD(hw_id, CS_AUX_HW_ID_MINOR_VERSION_MASK))
		sink_id = FIELD(hw_id, CS_AUX_HW_ID_SINK_ID_MASK);
	return cs_etm__map_trace_id(ids, sink_id, FIELD(hw_id, CS_AUX_HW_ID_TRACE_ID_MASK), unit);
}

static struct cs_etm_sink *sink_of(const struct cs_etm_trace_ids *ids, int cpu)
{
	return cs_etm_metadata__unit(ids->md, cpu) ? ids->sink_of_cpu[cpu] : NULL;
}

unsigned int cs_etm__sink_number(const struct cs_etm_trace_ids *ids, int cpu)
{
	return sink_of(ids, cpu) ? sink_of(ids, cpu)->number : 0;
}

/* Is it sure that @unit, which the tables have for an ID, wrote into the sink of @cpu? */
static bool is_sure(const struct cs_etm_trace_ids *ids, int cpu, const struct cs_etm_unit *unit)
{
	if (!ids->from_kernel)
		return ids->md->version < 2 || unit->cpu < NR_PREFERRED_IDS ||
		       unit->trace_id != preferred_id(unit->cpu);
	return cpu == -1 || sink_of(ids, cpu) || sink_of(ids, unit->cpu)->id == CS_ETM_ANY_SINK;
}

int cs_etm__unit_of_trace_id(struct cs_etm_trace_ids *ids, int cpu, u8 trace_id,
			     const struct cs_etm_unit **unit)
{
	const struct cs_etm_sink *only = sink_of(ids, cpu), *sink;
	const struct cs_etm_unit *rival = NULL;

	trace_id &= CORESIGHT_TRACE_ID_VAL_MASK;
	*unit = NULL;
	for (sink = only ?: ids->sinks; sink && !rival; sink = only ? NULL : sink->next) {
		if (!*unit) {
			*unit = sink->unit[trace_id];
			rival = sink->rival[trace_id];
		} else if (sink->unit[trace_id] != *unit) {
			rival = sink->unit[trace_id];
		}
	}
	if (rival && (!ids->from_kernel || is_sure(ids, cpu, *unit)))
		return refuse(ids, "duplicate trace ID %#x: both CPU %d and CPU %d have it, so their trace cannot be told apart",
			      trace_id, (*unit)->cpu, rival->cpu);
	if (*unit && !is_sure(ids, cpu, *unit))
		*unit = NULL;
	if (!*unit && ids->from_kernel && ids->as_preferred && trace_id >= preferred_id(0) &&
	    !(trace_id % 2))
		*unit = cs_etm_metadata__unit(ids->md, (trace_id - preferred_id(0)) / 2);
	return *unit ? 0 : -ENOENT;
}

int cs_etm__check_trace_id(struct cs_etm_trace_ids *ids, int cpu)
{
	if (!sink_of(ids, cpu) || CS_IS_VALID_TRACE_ID(ids->id_of_cpu[cpu]))
		return 0;
	return refuse(ids, "CPU %d has the invalid trace ID %#x; valid ones are 0x1 to 0x6f",
		      cpu, ids->id_of_cpu[cpu]);
}
