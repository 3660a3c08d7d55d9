// SPDX-License-Identifier: GPL-2.0
/* Read a scenario, and hand each line to its directive. */
#include <ctype.h>
#include <linux/kernel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scenario.h"

#define BLANKS	" \t\r\n"

static const char *take(struct gen_line *line, int i)
{
	const char *word = line->words[i];

	memmove(&line->words[i], &line->words[i + 1], (--line->nr - i) * sizeof(word));
	return word;
}

const char *gen_take_word(struct gen_line *line, const char *what)
{
	if (!line->nr)
		gen_die("%s is missing", what);
	return take(line, 0);
}

u64 gen_take_number(struct gen_line *line, const char *what)
{
	return gen_evaluate(gen_take_word(line, what));
}

/* Take each word that is @name and then @end, and return the rest of the last. */
static const char *take_named(struct gen_line *line, const char *name, char end)
{
	size_t len = strlen(name);
	const char *rest = NULL;

	for (int i = 0; i < line->nr; i++) {
		if (!strncmp(line->words[i], name, len) && line->words[i][len] == end)
			rest = take(line, i--) + len;
	}
	return rest;
}

bool gen_take_flag(struct gen_line *line, const char *name)
{
	return take_named(line, name, '\0');
}

const char *gen_take_string(struct gen_line *line, const char *name, const char *otherwise)
{
	const char *rest = take_named(line, name, '=');

	return rest ? rest + 1 : otherwise;
}

u64 gen_take_option(struct gen_line *line, const char *name, u64 otherwise)
{
	const char *value = gen_take_string(line, name, NULL);

	return value ? gen_evaluate(value) : otherwise;
}

u64 gen_evaluate(const char *expression)
{
	const char *term = expression;
	u64 sum = 0;

	do {
		bool minus = *term == '-';
		char *end = NULL;
		u64 value = 0;
		size_t len;

		term += minus || *term == '+';
		len = strcspn(term, "+-");
		if (isdigit((unsigned char)*term))
			value = strtoull(term, &end, 0);
		if (end != term + len && !gen_code__find_label(term, len, &value))
			gen_die("'%s' is neither a number nor a label", expression);
		sum += minus ? -value : value;
		term += len;
	} while (*term);
	return sum;
}

static void run_directive(struct gen_scenario *s, const char *name, struct gen_line *line)
{
	static const struct gen_directive *const lists[] = {
		gen_setup_directives, gen_code_directives, gen_task_directives,
		gen_trace_directives,
	};

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (const struct gen_directive *d = lists[i]; d->name; d++) {
			if (strcmp(d->name, name))
				continue;
			if (lists[i] == gen_task_directives || lists[i] == gen_trace_directives)
				gen_setup__need_unit(s);
			d->run(s, line);
			return;
		}
	}
	gen_die("no such directive: %s", name);
}

static void run_statement(struct gen_scenario *s, char *text)
{
	struct gen_line line = { .nr = 0 };
	char *rest;

	for (char *word = strtok_r(text, BLANKS, &rest); word;
	     word = strtok_r(NULL, BLANKS, &rest)) {
		if (line.nr == GEN_MAX_WORDS)
			gen_die("more than %d words", GEN_MAX_WORDS);
		line.words[line.nr++] = word;
	}

	if (line.nr) {
		const char *name = take(&line, 0);

		if (!gen_code__assemble(name, &line)) {
			gen_code__end();
			run_directive(s, name, &line);
		}
	}
	if (line.nr)
		gen_die("what is '%s'?", line.words[0]);
}

int gen_scenario__main(int argc, const char **argv)
{
	static struct gen_scenario scenario = {
		.rec = {
			.header = 2, .hw_id_minor = 1, .sample_time = true, .batch = 1, .tick = 1,
			.now = 1000,
		},
	};
	char *text = NULL, *rest;
	size_t room = 0;

	if (argc != 1) {
		fprintf(stderr, "usage: cs_etm_generate PERF.DATA < SCENARIO\n");
		return 2;
	}
	scenario.rec.path = argv[0];

	while (getline(&text, &room, stdin) > 0) {
		gen_line_nr++;
		if (strchr(text, '\r') && !strchr(text, '\n'))
			gen_die("lines must end with a line feed");
		/* Commands and their output are for the test that runs the scenario. */
		if (strchr("$>!", *text))
			continue;
		*strchrnul(text, '#') = '\0';
		for (char *statement = strtok_r(text, ";", &rest); statement;
		     statement = strtok_r(NULL, ";", &rest))
			run_statement(&scenario, statement);
	}
	free(text);
	gen_code__end();
	gen_setup__need_unit(&scenario);
	gen_recorder__close(&scenario.rec);
	return 0;
}
