// SPDX-License-Identifier: GPL-2.0
/* Print the metadata and the packets, in the form that scripts know. */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include <linux/string.h>
#include <stdio.h>
#include <string.h>

#include "color.h"
#include "cs-etm-decoder/cs-etm-ocsd-list.h"
#include "cs-etm-dump.h"
#include "cs-etm-index.h"
#include "debug.h"

struct dump {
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
	const struct dump *dump = container_of(listing, struct dump, listing);
	char queue[32] = "";

	if (verbose > 0)
		snprintf(queue, sizeof(queue), "Qnr:%u; ", dump->queue);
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

int cs_etm_dump__slice(const struct cs_etm_slice *slice, unsigned int queue,
		       struct cs_etm_trace_ids *ids)
{
	static const char * const names[] = {
		[CS_ETM_ARCH_ETMV3] = "ETMV3",
		[CS_ETM_ARCH_PTM] = "PTM",
		[CS_ETM_ARCH_ETMV4] = "ETMV4I",
		[CS_ETM_ARCH_ETE] = "ETE",
	};
	const struct cs_etm_unit *unit = cs_etm_metadata__unit(ids->md, slice->cpu) ?: ids->md->units;
	struct dump dump = {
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

	if (dump.listing.framed)
		unit = find_units(&dump.listing, slice->cpu, ids, unit);
	else
		dump.listing.units[ids->id_of_cpu[unit->cpu]] = unit;

	printf("\n");
	color_fprintf(stdout, PERF_COLOR_BLUE, ". ... CoreSight %s Trace data: size %#zx bytes\n",
		      names[unit->arch], (size_t)slice->size);
	err = cs_etm_listing__print(&dump.listing);
	if (err == -EOPNOTSUPP)
		ui__warning_once("Listing CoreSight packets needs a perf built with CORESIGHT=1.\n");
	else if (err)
		pr_err("CoreSight: OpenCSD cannot list the packets of CPU %d\n", unit->cpu);
	return err == -EOPNOTSUPP ? 0 : err;
}
