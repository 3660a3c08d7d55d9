// SPDX-License-Identifier: GPL-2.0
/* The directives that make trace: packet by packet, or from the log of an emulator. */
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scenario.h"

/* Instructions at consecutive addresses. */
struct run {
	u64 start, count;
};

/* The current CPU's unit, tracing from now on, and with its clock set. */
static struct gen_tracer *tracer(struct gen_scenario *s)
{
	struct gen_thread *thread = gen_task__current(s);

	gen_recorder__start(&s->rec, s->unit, thread->pid, thread->tid, thread->contained);
	s->unit->tracer.now = (s->rec.now - s->rec.time_zero) / s->rec.tick;
	return &s->unit->tracer;
}

static struct gen_encoder *encoder(struct gen_scenario *s)
{
	return &tracer(s)->enc;
}

static void do_cpu(struct gen_scenario *s, struct gen_line *line)
{
	u64 cpu = gen_take_number(line, "the CPU");

	if (cpu >= GEN_MAX_CPUS || !s->rec.units[cpu])
		gen_die("that CPU has no unit");
	gen_recorder__yield(&s->rec, s->unit);
	s->unit = s->rec.units[cpu];
}

static void do_start(struct gen_scenario *s, struct gen_line *line __maybe_unused)
{
	tracer(s);
}

static void do_stop(struct gen_scenario *s, struct gen_line *line)
{
	const char *path = gen_take_string(line, "capture", NULL);
	struct gen_bytes capture = path ? gen_bytes__read(path) : (struct gen_bytes) { 0 };
	struct gen_damage damage = {
		.flags = (gen_take_flag(line, "truncated") ? PERF_AUX_FLAG_TRUNCATED : 0) |
			 (gen_take_flag(line, "partial") ? PERF_AUX_FLAG_PARTIAL : 0) |
			 (gen_take_flag(line, "collision") ? PERF_AUX_FLAG_COLLISION : 0),
		.cut = gen_take_option(line, "cut", 0),
		.keep = gen_take_option(line, "keep", 0),
		.noise = gen_take_option(line, "noise", 0),
		.noise_at = gen_take_option(line, "at", 0),
		.barrier = gen_take_flag(line, "barrier"),
		.failed = gen_take_flag(line, "failed"),
		.repeated = gen_take_flag(line, "repeated"),
		.pad = gen_take_option(line, "pad", 0),
		.missing = gen_take_flag(line, "missing"),
		.capture = path ? &capture : NULL,
	};

	gen_tracer__interrupt(tracer(s));
	gen_recorder__stop(&s->rec, s->unit, &damage);
	free(capture.data);
}

static void do_read(struct gen_scenario *s, struct gen_line *line __maybe_unused)
{
	gen_recorder__read_rings(&s->rec);
}

static struct gen_addr take_address(struct gen_line *line)
{
	struct gen_addr addr = { .thumb = gen_take_flag(line, "thumb") };

	if (gen_take_flag(line, "short"))
		addr.min_form = GEN_ADDR_SHORT;
	if (gen_take_flag(line, "long32"))
		addr.min_form = GEN_ADDR_32;
	if (gen_take_flag(line, "long64"))
		addr.min_form = GEN_ADDR_64;
	addr.value = gen_take_number(line, "the address");
	return addr;
}

static struct gen_context take_context(struct gen_scenario *s, struct gen_line *line)
{
	struct gen_context context = tracer(s)->context;

	context.el = gen_take_option(line, "el", 0) & 3;
	context.aarch32 = gen_take_flag(line, "aarch32");
	context.cid = context.vmid = gen_take_option(line, "tid", s->thread->tid);
	return context;
}

static void do_context(struct gen_scenario *s, struct gen_line *line)
{
	struct gen_context context = take_context(s, line);

	if (line->nr)
		gen_encode_target(encoder(s), take_address(line), &context);
	else
		gen_encode_context(encoder(s), &context);
}

static void do_async(struct gen_scenario *s, struct gen_line *line __maybe_unused)
{
	gen_encode_async(encoder(s));
}

static void do_info(struct gen_scenario *s, struct gen_line *line)
{
	gen_encode_info(encoder(s), gen_take_option(line, "spec", 0));
}

static void do_on(struct gen_scenario *s, struct gen_line *line)
{
	gen_encode_trace_on(encoder(s));
	if (line->nr)
		do_context(s, line);
}

static void do_sync(struct gen_scenario *s, struct gen_line *line)
{
	do_async(s, line);
	do_info(s, line);
	do_on(s, line);
}

static void do_address(struct gen_scenario *s, struct gen_line *line)
{
	gen_encode_target(encoder(s), take_address(line), NULL);
}

static void do_source(struct gen_scenario *s, struct gen_line *line)
{
	gen_encode_source(encoder(s), take_address(line));
}

static void do_q(struct gen_scenario *s, struct gen_line *line)
{
	u32 count = gen_take_number(line, "the count");

	gen_encode_q(encoder(s), count, take_address(line));
}

static void do_atoms(struct gen_scenario *s, struct gen_line *line)
{
	const char *atoms = gen_take_word(line, "a string of E and N");
	struct gen_encoder *enc = encoder(s);

	if (atoms[strspn(atoms, "EN")])
		gen_die("an atom is E or N");
	for (u64 n = gen_take_option(line, "times", 1); n; n--) {
		for (const char *atom = atoms; *atom; atom++)
			gen_encode_atom(enc, *atom == 'E');
	}
	gen_encode_flush(enc);
}

static void do_exception(struct gen_scenario *s, struct gen_line *line)
{
	int type = gen_take_flag(line, "irq") ? GEN_EXCEPTION_IRQ :
		   gen_take_flag(line, "call") ? GEN_EXCEPTION_CALL :
		   gen_take_number(line, "the type") & 0x1f;
	bool is_target = gen_take_flag(line, "target");

	gen_encode_exception(encoder(s), type, take_address(line), is_target);
}

static void do_exception_return(struct gen_scenario *s, struct gen_line *line __maybe_unused)
{
	/* ETE has no such packet: the instruction says it. */
	if (s->unit->protocol != GEN_ETE)
		gen_encode_exception_return(encoder(s));
}

static void do_timestamp(struct gen_scenario *s, struct gen_line *line)
{
	struct gen_encoder *enc = encoder(s);

	if (line->nr)
		s->rec.now = gen_take_number(line, "the time");
	gen_encode_timestamp(enc, tracer(s)->now);
	s->rec.now++;
}

static void do_cycles(struct gen_scenario *s, struct gen_line *line)
{
	gen_encode_cycles(encoder(s), gen_take_number(line, "the count"));
}

static void do_commit(struct gen_scenario *s, struct gen_line *line)
{
	gen_encode_commit(encoder(s), gen_take_number(line, "the count"));
}

static void do_cancel(struct gen_scenario *s, struct gen_line *line)
{
	bool mispredict = gen_take_flag(line, "mispredict");

	gen_encode_cancel(encoder(s), gen_take_number(line, "the count"), mispredict);
}

static void do_overflow(struct gen_scenario *s, struct gen_line *line __maybe_unused)
{
	gen_encode_overflow(encoder(s));
	gen_tracer__restart(tracer(s));
}

static void do_discard(struct gen_scenario *s, struct gen_line *line __maybe_unused)
{
	gen_encode_discard(encoder(s));
	gen_tracer__restart(tracer(s));
}

static void do_bytes(struct gen_scenario *s, struct gen_line *line)
{
	while (line->nr)
		gen_encode_byte(encoder(s), gen_take_number(line, "a byte"));
}

/* Each line is an address in hex, and perhaps the number of instructions from there on. */
static struct gen_bytes read_log(const char *path)
{
	FILE *file = fopen(path, "r");
	struct gen_bytes log = { 0 };
	struct run *last = NULL;
	char text[64], *end;

	if (!file)
		gen_die("%s: %s", path, strerror(errno));
	while (fgets(text, sizeof(text), file)) {
		u64 start = strtoull(text, &end, 16);
		u64 count = *end == ' ' ? strtoull(end, &end, 10) : 1;

		if (end == text || *end != '\n' || !count)
			gen_die("%s is no list of addresses", path);
		if (!last || last->start + 4 * last->count != start) {
			last = gen_bytes__new(&log, struct run);
			last->start = start;
		}
		last->count += count;
	}
	fclose(file);
	return log;
}

static void do_log(struct gen_scenario *s, struct gen_line *line)
{
	static const char *last_path;
	static struct gen_bytes *last_log;
	const char *path = gen_take_word(line, "the file");
	struct gen_thread *thread = gen_task__current(s);

	if (!last_path || strcmp(path, last_path)) {
		last_path = gen_strdup(path);
		last_log = gen_zalloc(sizeof(*last_log));
		*last_log = read_log(path);
	}
	thread->log = last_log;
	thread->bias = gen_take_option(line, "bias", 0);
	thread->run = 0;
	thread->done = 0;
}

/* Let the current thread execute, traced by @t unless that is NULL. Each takes 1 ns. */
static void execute(struct gen_scenario *s, struct gen_line *line, struct gen_tracer *t)
{
	u64 count = line->nr ? gen_take_number(line, "the count") : -1ULL;
	struct gen_thread *thread = gen_task__current(s);
	u64 code_start = 0, code_size = 0;
	const struct run *runs;
	const u8 *code = NULL;
	size_t nr_runs;

	if (!thread->log)
		gen_die("thread %d has no log", thread->tid);
	runs = (void *)thread->log->data;
	nr_runs = gen_bytes__nr(thread->log, *runs);

	for (; count && thread->run < nr_runs; count--, s->rec.now++) {
		u64 pc = thread->bias + runs[thread->run].start + 4 * thread->done, next = pc + 4;
		u32 insn;

		if (++thread->done == runs[thread->run].count) {
			thread->done = 0;
			if (++thread->run < nr_runs)
				next = thread->bias + runs[thread->run].start;
		}
		if (!t)
			continue;

		if (pc - code_start >= code_size) {
			code_start = pc;
			code = gen_task__code(s, pc, &code_size);
		}
		memcpy(&insn, code + (pc - code_start), sizeof(insn));
		t->now = (s->rec.now - s->rec.time_zero) / s->rec.tick;
		gen_tracer__execute(t, pc, le32toh(insn), next);
	}
}

static void do_run(struct gen_scenario *s, struct gen_line *line)
{
	struct gen_tracer *t = tracer(s);

	if (t->context.cid != (u32)s->thread->tid)
		gen_tracer__interrupt(t);
	t->context.cid = t->context.vmid = s->thread->tid;
	execute(s, line, t);
	s->rec.now++;
}

static void do_skip(struct gen_scenario *s, struct gen_line *line)
{
	execute(s, line, NULL);
}

static void do_irq(struct gen_scenario *s, struct gen_line *line __maybe_unused)
{
	gen_tracer__interrupt(tracer(s));
	s->rec.now++;
}

static void do_restart(struct gen_scenario *s, struct gen_line *line)
{
	do_irq(s, line);
	gen_tracer__restart(tracer(s));
}

const struct gen_directive gen_trace_directives[] = {
	{ "cpu", do_cpu },
	{ "start", do_start },
	{ "stop", do_stop },
	{ "read", do_read },

	{ "sync", do_sync },
	{ "async", do_async },
	{ "info", do_info },
	{ "on", do_on },
	{ "context", do_context },
	{ "address", do_address },
	{ "source", do_source },
	{ "q", do_q },
	{ "atoms", do_atoms },
	{ "exception", do_exception },
	{ "exception-return", do_exception_return },
	{ "timestamp", do_timestamp },
	{ "cycles", do_cycles },
	{ "commit", do_commit },
	{ "cancel", do_cancel },
	{ "overflow", do_overflow },
	{ "discard", do_discard },
	{ "bytes", do_bytes },

	{ "log", do_log },
	{ "run", do_run },
	{ "skip", do_skip },
	{ "irq", do_irq },
	{ "restart", do_restart },
	{ NULL, NULL },
};
