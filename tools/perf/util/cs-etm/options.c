// SPDX-License-Identifier: GPL-2.0
/* Read --itrace and perf config, and warn of what this recording cannot give. */
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace/pool.h"
#include "callchain.h"
#include "config.h"
#include "cs-etm/consumer.h"
#include "cs-etm/options.h"
#include "data.h"
#include "debug.h"
#include "evlist.h"
#include "evsel.h"
#include "intlist.h"
#include "session.h"
#include "symbol.h"
#include "time-utils.h"

#define RECORD_TIME \
	"record per CPU or with -T, without -k, and add T to --itrace if the timestamps are the kernel's"

/* The main thread has about a quarter of the work at best, and more workers would wait for it. */
#define MAX_DEFAULT_THREADS	8U

struct config {
	struct cs_etm_options *opts;
	int err;
};

static int read_decoder(struct cs_etm_options *opts, const char *value)
{
	static const char * const names[] = {
		[CS_ETM_DECODER_AUTO] = "auto",
		[CS_ETM_DECODER_NATIVE] = "native",
		[CS_ETM_DECODER_OPENCSD] = "opencsd",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcasecmp(value, names[i]))
			continue;
		opts->setup.choice = i;
		return 0;
	}
	pr_err("cs-etm.decoder is '%s'; it must be auto, native or opencsd\n", value);
	return -EINVAL;
}

static int read_threads(struct cs_etm_options *opts, const char *value)
{
	char *end;
	unsigned long nr = strtoul(value, &end, 10);

	if (end == value || *end || nr > CS_ETM_MAX_THREADS) {
		pr_err("cs-etm.threads is '%s'; it must be from 1 to %d, or 0 for the default\n",
		       value, CS_ETM_MAX_THREADS);
		return -EINVAL;
	}
	opts->nr_threads = nr;
	return 0;
}

static int read_config(const char *name, const char *value, void *data)
{
	struct config *config = data;

	if (!strcmp(name, "cs-etm.decoder"))
		config->err = config->err ?: read_decoder(config->opts, value ?: "");
	else if (!strcmp(name, "cs-etm.threads"))
		config->err = config->err ?: read_threads(config->opts, value ?: "");
	return 0;
}

static u64 to_time(const struct cs_etm_setup *setup, u64 timestamp)
{
	struct cs_etm_options *opts = container_of(setup, struct cs_etm_options, setup);

	return tsc_to_perf_time(timestamp, &opts->tc);
}

bool cs_etm_options__want_thread(pid_t pid, pid_t tid)
{
	return (!symbol_conf.pid_list || intlist__has_entry(symbol_conf.pid_list, pid)) &&
	       (!symbol_conf.tid_list || intlist__has_entry(symbol_conf.tid_list, tid));
}

static void init_clock(struct cs_etm_options *opts, struct perf_session *session,
		       const struct cs_etm_metadata *md, struct evsel *evsel)
{
	const struct perf_record_time_conv *conv = &session->time_conv;
	bool kernel_clock = true;

	for (unsigned int i = 0; i < md->nr_units; i++) {
		opts->timestamps |= md->units[i].timestamps && !opts->itrace.timeless_decoding;
		opts->cycle_counts |= md->units[i].cycle_counts;
		kernel_clock &= md->units[i].kernel_clock;
	}
	/* Timestamps convert to perf's own clock alone. */
	opts->other_clock = evsel && evsel->core.attr.use_clockid;
	opts->clock = opts->timestamps && !opts->other_clock &&
		      (kernel_clock || opts->itrace.use_timestamp);
	opts->timed_events = evsel && evsel->core.attr.sample_id_all &&
			     (evsel->core.attr.sample_type & PERF_SAMPLE_TIME);

	if (!opts->clock || !conv->time_mult || conv->time_shift >= 64)
		return;
	opts->setup.to_time = to_time;
	opts->tc.time_shift = conv->time_shift;
	opts->tc.time_mult = conv->time_mult;
	opts->tc.time_zero = conv->time_zero;
	if (event_contains(*conv, cap_user_time_short)) {
		opts->tc.time_cycles = conv->time_cycles;
		opts->tc.time_mask = conv->time_mask;
		opts->tc.cap_user_time_short = conv->cap_user_time_short;
	}
}

/* Turn an option off if it cannot apply. The user hears of it if it was asked for. */
static void need(bool *option, bool asked, bool possible, const char *letter, const char *cure)
{
	if (*option && asked && !possible)
		ui__warning("--itrace=%s has no effect on this CoreSight trace: %s.\n", letter,
			    cure);
	*option &= possible;
}

static void drop_impossible(struct cs_etm_options *opts, const struct cs_etm_metadata *md,
			    bool asked)
{
	static const char no_such[] = "it holds no such events; arm_spe samples memory accesses";
	static const char no_cycles[] = "record with cs_etm/cycacc/";
	struct itrace_synth_opts *itrace = &opts->itrace;
	bool cycles = opts->cycle_counts, v4 = false, quick = itrace->quick;
	bool memory = itrace->flc || itrace->llc || itrace->tlb || itrace->remote_access ||
		      itrace->mem;
	/* perf script --call-trace asks for w and p of its own accord. */
	bool intel = itrace->transactions || itrace->other_events ||
		     ((itrace->ptwrites || itrace->pwr_events) && !itrace->thread_stack);

	for (unsigned int i = 0; i < md->nr_units; i++)
		v4 |= !cs_etm_unit__is_v3(&md->units[i]);

	need(&memory, asked, false, "f, m, t, a or M", no_such);
	need(&intel, asked, false, "x, w, p or o", "only Intel PT has such events");
	need(&itrace->cycles, asked, cycles, "y", no_cycles);
	need(&itrace->approx_ipc, asked, cycles, "A", no_cycles);
	need(&itrace->use_timestamp, asked, !opts->other_clock, "T", "record without -k");
	need(&itrace->use_timestamp, asked, opts->timestamps || itrace->timeless_decoding, "T",
	     "record with cs_etm/timestamp/");
	need(&itrace->add_callchain, asked, cs_etm_options__synced(opts), "G", RECORD_TIME);
	need(&itrace->add_last_branch, asked, cs_etm_options__synced(opts), "L", RECORD_TIME);
	need(&quick, asked, v4, "q", "it needs an ETMv4 or ETE unit");
	itrace->intr_events &= asked;

	if (quick) {
		opts->setup.quick = itrace->quick;
		need(&itrace->branches, asked, false, "b, c or r", "q reads no code, so drop it");
		itrace->instructions = true;
	}
}

static void init_period(struct cs_etm_options *opts, bool asked)
{
	const struct itrace_synth_opts *itrace = &opts->itrace;
	bool ticks = itrace->period_type == PERF_ITRACE_PERIOD_TICKS;
	struct itrace_synth_opts usual = {};

	/* A period of 0 asks for every instruction. */
	opts->period = opts->setup.quick ? 1 : itrace->period ?: 1;
	if (itrace->period_type == PERF_ITRACE_PERIOD_INSTRUCTIONS || !itrace->period ||
	    opts->setup.quick || !(itrace->instructions || itrace->cycles))
		return;

	opts->period_in_time = ticks ? opts->timestamps : opts->clock;
	if (ticks && opts->setup.to_time)
		opts->period = (double)opts->period * opts->tc.time_mult /
			       (1ULL << opts->tc.time_shift) + 0.5 ?: 1;

	itrace_synth_opts__set_default(&usual, false);
	if (!opts->period_in_time && asked && (ticks || itrace->period != usual.period))
		ui__warning("This CoreSight trace has no time, so the --itrace period counts instructions.\n"
			    "For a period in time, " RECORD_TIME ".\n");
}

static void init_stacks(struct cs_etm_options *opts)
{
	struct itrace_synth_opts *itrace = &opts->itrace;

	if ((itrace->callchain || itrace->add_callchain) && !symbol_conf.use_callchain) {
		symbol_conf.use_callchain = callchain_register_param(&callchain_param) >= 0;
		itrace->callchain &= symbol_conf.use_callchain;
		itrace->add_callchain &= symbol_conf.use_callchain;
	}
	/* L needs them to tell whether an interrupt came between the trace and the sample. */
	opts->call_stacks = itrace->callchain || itrace->add_callchain || itrace->thread_stack ||
			    itrace->add_last_branch ||
			    (itrace->consumer && itrace->consumer->call_stacks);
	if (itrace->last_branch || itrace->add_last_branch)
		opts->branch_stack_size = itrace->last_branch_sz;
}

/* A call stack and the count of skipped samples both depend on all that came before. */
static void init_filters(struct cs_etm_options *opts, struct perf_session *session)
{
	const struct itrace_synth_opts *given = session->itrace_synth_opts;
	bool may_skip = !opts->call_stacks && !opts->itrace.initial_skip;

	opts->itrace.cpu_bitmap = may_skip ? given->cpu_bitmap : NULL;
	opts->some_threads = !opts->itrace.initial_skip &&
			     (symbol_conf.pid_list || symbol_conf.tid_list);

	/* Which instructions a period picks depends on all before them too. */
	if (may_skip && !opts->setup.quick && !opts->itrace.cycles && !opts->itrace.log &&
	    (!opts->itrace.instructions || (opts->period == 1 && !opts->period_in_time)) &&
	    !perf_data__is_pipe(session->data))
		opts->last = given->last;

	opts->window_end = ~0ULL;
	if (!opts->clock || !given->range_num)
		return;

	opts->window_start = may_skip ? ~0ULL : 0;
	opts->window_end = 0;
	for (int i = 0; i < given->range_num; i++) {
		opts->window_start = min(opts->window_start, given->ptime_range[i].start);
		opts->window_end = max(opts->window_end, given->ptime_range[i].end ?: ~(u64)0);
	}
}

int cs_etm_options__init(struct cs_etm_options *opts, struct perf_session *session,
			 const struct cs_etm_metadata *md, struct evsel *evsel)
{
	const struct itrace_synth_opts *given = session->itrace_synth_opts;
	struct itrace_synth_opts *itrace = &opts->itrace;
	struct config config = { .opts = opts };
	bool asked;

	perf_config(read_config, &config);
	if (config.err)
		return config.err;
	if (opts->setup.choice == CS_ETM_DECODER_OPENCSD && !CS_ETM_HAVE_OPENCSD) {
		pr_err("cs-etm.decoder is opencsd, but this perf was built without CORESIGHT=1\n");
		return -EINVAL;
	}
	opts->nr_threads = opts->nr_threads ?: min(auxtrace_pool__nr_cpus(), MAX_DEFAULT_THREADS);

	if (given->set) {
		*itrace = *given;
	} else {
		itrace_synth_opts__set_default(itrace, given->default_no_sample);
		itrace->thread_stack = given->thread_stack;
	}
	if (itrace->consumer)
		opts->setup.counter = itrace->consumer->counter;
	asked = !itrace->defaults;

	init_clock(opts, session, md, evsel);
	if (opts->timestamps && opts->other_clock && !dump_trace)
		ui__warning("The CoreSight timestamps are not on the clock of perf record -k, so samples\n"
			    "have only the time of an AUX record.\n");
	else if (opts->timestamps && !opts->clock && !dump_trace)
		ui__warning("The CoreSight timestamps are not known to be the kernel's time, so samples\n"
			    "have only the time of an AUX record. If they are, add T to --itrace.\n");
	drop_impossible(opts, md, asked);
	init_period(opts, asked);
	init_stacks(opts);
	opts->pair_calls = itrace->branches && (given->pair_calls || itrace->thread_stack);
	init_filters(opts, session);
	return itrace->consumer ? itrace->consumer->accept(itrace->consumer, opts->clock,
							   opts->timestamps, opts->cycle_counts) :
	       0;
}
