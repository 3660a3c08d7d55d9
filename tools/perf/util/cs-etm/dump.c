// SPDX-License-Identifier: GPL-2.0
/* Print the metadata and the packets, in the form that scripts know. */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/string.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace/search.h"
#include "color.h"
#include "cs-etm/dump.h"
#include "cs-etm/slice.h"
#include "data.h"
#include "debug.h"
#include "evlist.h"
#include "sample.h"
#include "session.h"

struct packets {
	struct cs_etm_listing listing;
	unsigned int queue;
};

static const char * const header_names[] = { "Header version", "PMU type/num cpus", "Snapshot" };
static const char * const unit_names[] = { "Magic number", "CPU", "NR_TRC_PARAMS" };
static const char * const etmv3_names[] = { "ETMCR", "ETMTRACEIDR", "ETMCCER", "ETMIDR", NULL };
static const char * const etmv4_names[] = {
	"TRCCONFIGR", "TRCTRACEIDR", "TRCIDR0", "TRCIDR1", "TRCIDR2", "TRCIDR8", "TRCAUTHSTATUS",
	"TS_SOURCE", NULL,
};

/* The blanks are there in the output of every perf so far. */
static const char * const ete_names[] = {
	"TRCCONFIGR", "TRCTRACEIDR", "TRCIDR0", "TRCIDR1", "TRCIDR2", "TRCIDR8", "TRCAUTHSTATUS",
	"TRCDEVARCH              ", "TS_SOURCE               ", NULL,
};

static void print_word(const char *name, u64 word)
{
	bool decimal = !strcmp(name, "CPU") || strstarts(name, "TS_SOURCE");

	printf("\t%s%.*s       ", name, 3 - (int)strlen(name) / 8, "\t\t\t");
	printf(decimal ? "%" PRId64 "\n" : "%" PRIx64 "\n", word);
}

static void print_unit(const struct cs_etm_unit *unit, unsigned int version)
{
	const char * const *names = unit->arch == CS_ETM_ARCH_ETE ? ete_names :
				    cs_etm_unit__is_v3(unit) ? etmv3_names : etmv4_names;
	unsigned int i;

	/* Version 0 has no count of parameters. */
	for (i = 0; i < ARRAY_SIZE(unit_names) - !version; i++)
		print_word(unit_names[i], unit->words[i]);
	for (; i < unit->nr_words && *names; i++)
		print_word(*names++, unit->words[i]);
	for (; i < unit->nr_words; i++)
		printf("\tUnknown parameter [%u]\t       %" PRIx64 "\n", i, unit->words[i]);
}

void cs_etm_dump__metadata(const struct cs_etm_metadata *md, const u64 *words, size_t nr_words)
{
	for (size_t i = 0; i < nr_words && i < ARRAY_SIZE(header_names); i++)
		print_word(header_names[i], words[i]);
	for (unsigned int i = 0; i < md->nr_units; i++)
		print_unit(&md->units[i], md->version);
}

static void print_packet(const struct cs_etm_listing *listing, const char *line)
{
	const struct packets *packets = container_of(listing, struct packets, listing);
	char queue[32] = "";

	if (verbose > 0)
		snprintf(queue, sizeof(queue), "Qnr:%u; ", packets->queue);
	color_fprintf(stdout, PERF_COLOR_BLUE, "\t%s%s%s", queue, line,
		      line[strlen(line) - 1] == '\n' ? "" : "\n");
}

/* Returns the first unit with trace in the frames, or else @unit. */
static const struct cs_etm_unit *find_units(struct cs_etm_listing *listing, int cpu,
					    struct cs_etm_trace_ids *ids,
					    const struct cs_etm_unit *unit)
{
	const struct cs_etm_unit *first = NULL;

	for (size_t pos = 0; pos < listing->size; pos += 2) {
		u8 id = listing->data[pos] >> 1;

		if ((listing->data[pos] & 1) && !listing->units[id] &&
		    cs_etm__unit_of_trace_id(ids, cpu, id, &listing->units[id]))
			listing->units[id] = NULL;
		if (listing->data[pos] & 1)
			first = first ?: listing->units[id];
	}
	return first ?: unit;
}

static int list_slice(const struct cs_etm_slice *slice, unsigned int queue,
		      struct cs_etm_trace_ids *ids)
{
	static const char * const names[] = {
		[CS_ETM_ARCH_ETMV3] = "ETMV3",
		[CS_ETM_ARCH_PTM] = "PTM",
		[CS_ETM_ARCH_ETMV4] = "ETMV4I",
		[CS_ETM_ARCH_ETE] = "ETE",
	};
	const struct cs_etm_metadata *md = ids->md;
	const struct cs_etm_unit *unit = cs_etm_metadata__unit(md, slice->cpu) ?: md->units;
	struct packets packets = {
		.listing = {
			.framed = !(slice->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW),
			.data = slice->data,
			.size = slice->size,
			.offset = slice->offset,
			.print = print_packet,
		},
		.queue = queue,
	};
	int err;

	if (packets.listing.framed)
		unit = find_units(&packets.listing, slice->cpu, ids, unit);
	else
		packets.listing.units[ids->id_of_cpu[unit->cpu]] = unit;

	printf("\n");
	color_fprintf(stdout, PERF_COLOR_BLUE, ". ... CoreSight %s Trace data: size %#zx bytes\n",
		      names[unit->arch], (size_t)slice->size);
	err = cs_etm_listing__print(&packets.listing);
	if (err == -EOPNOTSUPP)
		ui__warning_once("Listing CoreSight packets needs a perf built with CORESIGHT=1.\n");
	else if (err)
		pr_err("CoreSight: OpenCSD cannot list the packets of CPU %d\n", unit->cpu);
	return err == -EOPNOTSUPP ? 0 : err;
}

static int list_up_to(struct cs_etm_dump *dump, u64 buffer)
{
	const struct cs_etm_slicer *slicer = dump->slicer;
	int err = 0;

	for (; !err && dump->nr_listed < slicer->nr_taken; dump->nr_listed++) {
		const struct cs_etm_slice *slice = slicer->taken[dump->nr_listed];

		if (slice->buffer > buffer)
			break;
		if (slice->size)
			err = list_slice(slice, slicer->index->per_thread ? 0 : slice->ring,
					 slicer->ids);
	}
	return err;
}

static int compare_buffers(const void *left, const void *right)
{
	const struct cs_etm_slice *a = *(struct cs_etm_slice * const *)left;
	const struct cs_etm_slice *b = *(struct cs_etm_slice * const *)right;

	return auxtrace_compare(a->buffer, b->buffer) ?: auxtrace_compare(a->offset, b->offset);
}

static int slice_all(struct cs_etm_dump *dump)
{
	struct cs_etm_slicer *slicer = dump->slicer;
	struct auxtrace_marks marks;
	int err = aux_index__settle(slicer->index, 0, /*end=*/true, &marks) ?:
		  cs_etm_slicer__take(slicer, 0, /*end=*/true, /*all=*/true);

	dump->sliced = true;
	if (slicer->nr_taken)
		qsort(slicer->taken, slicer->nr_taken, sizeof(*slicer->taken), compare_buffers);
	return err;
}

int cs_etm_dump__add_event(struct cs_etm_dump *dump, const union perf_event *event,
			   const struct perf_sample *sample)
{
	return dump->sliced ? 0 : cs_etm_slicer__add_event(dump->slicer, event, sample) ?:
	       aux_index__add_event(dump->slicer->index, event, sample, 0);
}

int cs_etm_dump__add_buffer(struct cs_etm_dump *dump, const struct perf_record_auxtrace *event,
			    u64 offset)
{
	return dump->sliced ? list_up_to(dump, offset) :
			      aux_index__add_buffer(dump->slicer->index, event, offset);
}

static int peek_event(struct perf_session *session, union perf_event *event, u64 offset, void *dump)
{
	u32 type = event->header.type;
	struct perf_sample sample;
	int err;

	if (type == PERF_RECORD_AUXTRACE)
		return cs_etm_dump__add_buffer(dump, &event->auxtrace, offset + event->header.size);
	if (type != PERF_RECORD_AUX && type != PERF_RECORD_AUX_OUTPUT_HW_ID)
		return 0;

	perf_sample__init(&sample, /*all=*/false);
	err = evlist__parse_sample(session->evlist, event, &sample) ?:
	      cs_etm_dump__add_event(dump, event, &sample);
	perf_sample__exit(&sample);
	return err;
}

int cs_etm_dump__start(struct cs_etm_dump *dump, struct perf_session *session,
		       struct cs_etm_slicer *slicer)
{
	*dump = (struct cs_etm_dump) { .slicer = slicer };
	if (perf_data__is_pipe(session->data) ||
	    perf_header__has_feat(&session->header, HEADER_COMPRESSED))
		return 0;

	if (!perf_session__peek_events(session, session->header.data_offset,
				       session->header.data_size, peek_event, dump))
		return slice_all(dump);
	aux_index__exit(slicer->index);
	return aux_index__init(slicer->index, session);
}

int cs_etm_dump__finish(struct cs_etm_dump *dump)
{
	return (dump->sliced ? 0 : slice_all(dump)) ?: list_up_to(dump, ~0ULL);
}
