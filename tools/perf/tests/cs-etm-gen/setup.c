// SPDX-License-Identifier: GPL-2.0
/* The directives that describe the machine, and how perf record was run. */
#include <stdio.h>
#include <string.h>

#include "scenario.h"

enum {
	CONFIGR_RES1	= 1 << 0,
	CONFIGR_BB	= 1 << 3,
	CONFIGR_CCI	= 1 << 4,
	CONFIGR_CID	= 1 << 6,
	CONFIGR_VMID	= 1 << 7,
	CONFIGR_TS	= 1 << 11,
	CONFIGR_RS	= 1 << 12,
	CONFIGR_QE	= 3 << 13,
	CONFIGR_VMIDOPT	= 1 << 15,
};

/* Every optional feature; 64-bit timestamps; cycle counts that commit nothing. */
#define IDR0		0x28018ea1
#define IDR1_ETM_4_4	0x4100f440
#define IDR1_ETE	0x4100fff0
/* 64-bit addresses, 32-bit context IDs and VMIDs, 20-bit cycle counts. */
#define IDR2		0x10001088
#define DEVARCH_ETE	0x47705a13

static void check_not_started(const struct gen_scenario *s)
{
	if (s->rec.writer)
		gen_die("this must come before the first record");
}

static void do_record(struct gen_scenario *s, struct gen_line *line)
{
	struct gen_recorder *rec = &s->rec;

	check_not_started(s);
	rec->opts.pipe |= gen_take_flag(line, "pipe");
	rec->opts.killed |= gen_take_flag(line, "killed");
	rec->opts.no_index |= gen_take_flag(line, "no-index");
	rec->opts.uncounted_index |= gen_take_flag(line, "uncounted-index");
	rec->opts.compress = gen_take_option(line, "compress", rec->opts.compress);
	rec->opts.attr_size = gen_take_option(line, "attr-size", rec->opts.attr_size);

	if (gen_take_flag(line, "per-thread")) {
		rec->per_thread = true;
		rec->sample_time = false;
	}
	rec->sample_time |= gen_take_flag(line, "sample-time");
	rec->kernel |= gen_take_flag(line, "kernel");
	rec->monotonic |= gen_take_flag(line, "monotonic");
	rec->no_switch_cpu |= gen_take_flag(line, "no-switch-cpu");
	rec->cycles |= gen_take_flag(line, "cycles");
	rec->snapshot = gen_take_option(line, "snapshot", rec->snapshot);
	rec->offset = gen_take_option(line, "offset", rec->offset);
	rec->batch = gen_take_option(line, "batch", rec->batch);
	rec->header = gen_take_option(line, "header", rec->header);
	rec->hw_id_minor = gen_take_option(line, "hw-id", rec->hw_id_minor);
	if (gen_take_flag(line, "no-hw-id") || rec->header < 2)
		rec->hw_id_minor = GEN_NO_HW_ID;
	rec->time_zero = gen_take_option(line, "time-zero", rec->time_zero);
	rec->tick = gen_take_option(line, "tick", rec->tick);
	if (!rec->tick)
		gen_die("a tick takes time");
}

static void add_words(struct gen_line *to, const struct gen_line *from)
{
	if (to->nr + from->nr > GEN_MAX_WORDS)
		gen_die("more than %d words", GEN_MAX_WORDS);
	for (int i = 0; i < from->nr; i++)
		to->words[to->nr++] = gen_strdup(from->words[i]);
}

static void do_units(struct gen_scenario *s, struct gen_line *line)
{
	add_words(&s->unit_defaults, line);
	line->nr = 0;
}

/* Set up the model of the unit, and return the TRCCONFIGR that says so. */
static u32 configure_tracer(struct gen_tracer *t, struct gen_line *line)
{
	t->config = (struct gen_tracer_config) {
		.return_stack = gen_take_flag(line, "rs"),
		.broadcast = gen_take_flag(line, "bb"),
		.q = gen_take_flag(line, "q"),
		.source = gen_take_flag(line, "source"),
		.max_spec = gen_take_option(line, "spec", 0),
		.sync_period = gen_take_option(line, "sync", 4096),
		.cpi = gen_take_option(line, "cpi", 2),
	};
	t->config.ts_period = gen_take_option(line, "ts", gen_take_flag(line, "ts") ? 1000 : 0);
	t->enc.cc_threshold = gen_take_option(line, "cc", 0);
	t->context.has_vmid = gen_take_flag(line, "el2");
	t->context.has_cid = !gen_take_flag(line, "no-cid") && !t->context.has_vmid;

	return CONFIGR_RES1 |
	       (t->config.return_stack ? CONFIGR_RS : 0) |
	       (t->config.broadcast ? CONFIGR_BB : 0) |
	       (t->config.q ? CONFIGR_QE : 0) |
	       (t->config.ts_period ? CONFIGR_TS : 0) |
	       (t->enc.cc_threshold ? CONFIGR_CCI : 0) |
	       (t->context.has_cid ? CONFIGR_CID : 0) |
	       (t->context.has_vmid ? CONFIGR_VMID | CONFIGR_VMIDOPT : 0);
}

static struct gen_unit *new_unit(int cpu, struct gen_line *line)
{
	struct gen_unit *unit = gen_zalloc(sizeof(*unit));
	bool ete = gen_take_flag(line, "ete"), framed = gen_take_flag(line, "framed");

	unit->cpu = cpu;
	unit->protocol = gen_take_flag(line, "etm3") ? GEN_ETM3 : ete ? GEN_ETE : GEN_ETM4;
	unit->raw = gen_take_flag(line, "raw") || (ete && !framed);
	unit->virtual_ts = !gen_take_flag(line, "own-clock");
	unit->trace_id = gen_take_option(line, "id", -1);
	unit->sink_id = gen_take_option(line, "sink", cpu);
	unit->foreign = gen_take_flag(line, "foreign");
	unit->announced = gen_take_flag(line, "announced");
	if (unit->sink_id >= GEN_MAX_CPUS)
		gen_die("sinks are numbered below %d", GEN_MAX_CPUS);

	unit->configr = gen_take_option(line, "configr", configure_tracer(&unit->tracer, line));
	unit->has_cid = unit->tracer.context.has_cid;
	unit->has_vmid = unit->tracer.context.has_vmid;
	unit->idr0 = gen_take_option(line, "idr0", IDR0);
	unit->idr1 = gen_take_option(line, "idr1", ete ? IDR1_ETE : IDR1_ETM_4_4);
	unit->idr2 = gen_take_option(line, "idr2", IDR2);
	unit->idr8 = gen_take_option(line, "idr8", unit->tracer.config.max_spec);
	unit->devarch = gen_take_option(line, "devarch", DEVARCH_ETE);
	return unit;
}

static void do_unit(struct gen_scenario *s, struct gen_line *line)
{
	const char *cpus = gen_take_word(line, "the CPU");
	struct gen_line options = s->unit_defaults;
	unsigned int first = 1, last = 0;

	check_not_started(s);
	if (sscanf(cpus, "%u-%u", &first, &last) == 1)
		last = first;
	if (first > last || last >= GEN_MAX_CPUS)
		gen_die("'%s' is no CPU or range of CPUs below %d", cpus, GEN_MAX_CPUS);

	add_words(&options, line);
	for (unsigned int cpu = first; cpu <= last; cpu++) {
		*line = options;
		s->rec.units[cpu] = new_unit(cpu, line);
	}
	if (!s->unit || s->unit->cpu == (int)first)
		s->unit = s->rec.units[first];
}

void gen_setup__need_unit(struct gen_scenario *s)
{
	struct gen_line line = { { "0" }, 1 };

	if (s->unit)
		return;
	do_unit(s, &line);
	if (line.nr)
		gen_die("what is '%s' in 'units'?", line.words[0]);
}

static void do_seed(struct gen_scenario *s __maybe_unused, struct gen_line *line)
{
	gen_seed(gen_take_number(line, "the seed"));
}

const struct gen_directive gen_setup_directives[] = {
	{ "record", do_record },
	{ "units", do_units },
	{ "unit", do_unit },
	{ "seed", do_seed },
	{ NULL, NULL },
};
