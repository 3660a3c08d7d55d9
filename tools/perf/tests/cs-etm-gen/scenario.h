/* SPDX-License-Identifier: GPL-2.0 */
/* The scenario language: one directive a line. The README beside this file lists them. */
#ifndef __PERF_CS_ETM_GEN_SCENARIO_H
#define __PERF_CS_ETM_GEN_SCENARIO_H

#include "recorder.h"

/* Where the traced machine's files are, for --symfs. */
#define GEN_ROOT	"root"
#define GEN_MAX_WORDS	64

/* The words after a directive. Each must be taken by one of the gen_take functions. */
struct gen_line {
	const char *words[GEN_MAX_WORDS];
	int nr;
};

struct gen_thread {
	int pid, tid;
	bool contained;			/* in a PID namespace */
	const struct gen_mapping *mappings;
	const struct gen_bytes *log;	/* of what it executes */
	u64 bias;			/* added to the log's addresses */
	size_t run;			/* the place in the log */
	u64 done;			/* instructions of that run */
};

struct gen_scenario {
	struct gen_recorder rec;
	struct gen_line unit_defaults;
	struct gen_unit *unit;		/* of the current CPU */
	struct gen_thread *thread;	/* the current one */
	void *threads;			/* a tree of tsearch() */
	bool listing;			/* the records are perf record's, not the kernel's */
};

struct gen_directive {
	const char *name;
	void (*run)(struct gen_scenario *s, struct gen_line *line);
};

/* Each list ends with a NULL name. */
extern const struct gen_directive gen_setup_directives[], gen_code_directives[],
	gen_task_directives[], gen_trace_directives[];

/* The next word, which is @what the directive needs. */
const char *gen_take_word(struct gen_line *line, const char *what);
u64 gen_take_number(struct gen_line *line, const char *what);
/* A word anywhere in the line: "name", or "name=value". The last one counts. */
bool gen_take_flag(struct gen_line *line, const char *name);
const char *gen_take_string(struct gen_line *line, const char *name, const char *otherwise);
u64 gen_take_option(struct gen_line *line, const char *name, u64 otherwise);
/* Numbers and labels, joined by + and -. */
u64 gen_evaluate(const char *expression);

/* setup.c: give CPU 0 a unit, if no CPU has one. */
void gen_setup__need_unit(struct gen_scenario *s);

/* code.c */
bool gen_code__assemble(const char *word, struct gen_line *line);
void gen_code__end(void);
bool gen_code__find_label(const char *name, size_t len, u64 *addr);
const char *gen_code__path(const char *name);
void gen_code__build_id(u64 number, u8 *build_id);

/* task.c */
struct gen_thread *gen_task__current(struct gen_scenario *s);
/* The code at @addr in the current thread, with the number of bytes that follow in @size. */
const u8 *gen_task__code(struct gen_scenario *s, u64 addr, u64 *size);

/* Read a scenario from stdin, and write the perf.data that argv[0] names. */
int gen_scenario__main(int argc, const char **argv);

#endif /* __PERF_CS_ETM_GEN_SCENARIO_H */
