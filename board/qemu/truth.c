// SPDX-License-Identifier: GPL-2.0
/*
 * Write a line for each run of consecutive instructions.
 *
 * Starting perf alone takes a billion instructions, so the list is kept only
 * while some CPU is traced. It goes on a little longer, to show what a driver
 * misses when it stops for want of room.
 */
#include "truth.h"
#include "qemu/error-report.h"
#include "sysemu/sysemu.h"

#define LINGER_NS	SCALE_MS

struct truth_run {
	struct truth *truth;
	struct trace_cpu *tc;
	bool traced;
	u64 first, count;
	u32 tid;
	int el;
};

struct truth {
	const char *path;
	FILE *file;		/* open while the CPUs are listed */
	int kernel_el;
	GPtrArray *runs;
	unsigned int nr_traced;
	QEMUTimer *linger;
	Notifier exit;
};

static G_NORETURN void fail(const struct truth *truth)
{
	error_report("cannot write %s: %s", truth->path, strerror(errno));
	_exit(1);
}

void truth_break(struct truth_run *run, u64 time)
{
	if (run->count)
		fprintf(run->truth->file, "%d %u %d %" PRIx64 " %" PRIu64 " %" PRIu64 "\n",
			CPU(run->tc->cpu)->cpu_index, run->tid, run->el, run->first, run->count,
			time);
	run->count = 0;
}

void truth_retire(struct truth_run *run, const struct trace_insn *insn)
{
	if (!run->truth->file)
		return;
	if (!run->count++) {
		run->first = insn->pc;
		run->tid = insn->contextidr[run->truth->kernel_el];
		run->el = insn->el;
	}
	/* Another thread ID takes effect at an ISB. */
	if (insn->next != insn->pc + 4 || (insn->kind & INSN_ISB))
		truth_break(run, insn->kind ? insn->time : trace_now());
}

static void watch(gpointer run, gpointer unused)
{
	trace_cpu_watch(((struct truth_run *)run)->tc);
}

static void finish_run(gpointer data, gpointer unused)
{
	struct truth_run *run = data;

	trace_cpu_settle(run->tc);
	truth_break(run, trace_now());
}

static void close_file(struct truth *truth)
{
	if (!truth->file)
		return;
	g_ptr_array_foreach(truth->runs, finish_run, NULL);
	if (ferror(truth->file) || fclose(truth->file))
		fail(truth);
	truth->file = NULL;
}

/* All CPUs share one thread, and this runs on it, between their turns. */
static void stop_listing(CPUState *cpu, run_on_cpu_data data)
{
	struct truth *truth = data.host_ptr;

	if (truth->nr_traced || timer_pending(truth->linger))
		return;
	close_file(truth);
	g_ptr_array_foreach(truth->runs, watch, NULL);
}

static void lingered(void *truth)
{
	async_run_on_cpu(first_cpu, stop_listing, RUN_ON_CPU_HOST_PTR(truth));
}

static void at_exit(Notifier *notifier, void *unused)
{
	close_file(container_of(notifier, struct truth, exit));
}

bool truth_listing(struct truth_run *run, bool traced)
{
	struct truth *truth = run->truth;

	if (traced == run->traced)
		return truth->file;
	run->traced = traced;
	truth->nr_traced += traced ? 1 : -1;
	if (!truth->nr_traced)
		timer_mod(truth->linger, trace_now() + LINGER_NS);

	/* It is opened anew each time, so a script can move it away between recordings. */
	if (!truth->file) {
		truth->file = fopen(truth->path, "a");
		if (!truth->file)
			fail(truth);
		g_ptr_array_foreach(truth->runs, watch, NULL);
	}
	return true;
}

struct truth *truth_new(const char *path, int kernel_el)
{
	struct truth *truth = g_new0(struct truth, 1);

	truth->path = path;
	truth->kernel_el = kernel_el;
	truth->runs = g_ptr_array_new();
	truth->linger = timer_new_ns(QEMU_CLOCK_VIRTUAL, lingered, truth);
	truth->exit.notify = at_exit;
	qemu_add_exit_notifier(&truth->exit);
	return truth;
}

struct truth_run *truth_add_cpu(struct truth *truth, struct trace_cpu *tc)
{
	struct truth_run *run = g_new0(struct truth_run, 1);

	run->truth = truth;
	run->tc = tc;
	g_ptr_array_add(truth->runs, run);
	return run;
}
