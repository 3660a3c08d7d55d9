// SPDX-License-Identifier: GPL-2.0
/* Take the parameters, qualifiers and return type off a demangled C++ name. */
#include <linux/ctype.h>
#include <linux/string.h>
#include <string.h>

#include "symbol-name.h"

#define OPERATOR	"operator"

static bool is_operator(const char *name, const char *at)
{
	const char *after = at + strlen(OPERATOR);

	return at >= name && strstarts(at, OPERATOR) && !isalnum(*after) && *after != '_' &&
	       (at == name || at[-1] == ':' || at[-1] == ' ');
}

/* Where the last list in parentheses opens, if only qualifiers follow it; else the end */
static const char *parameters(const char *name)
{
	const char *end = name + strlen(name), *c = strstr(name, " [clone ") ?: end;
	int depth = 0;

	while (c > name && (islower(c[-1]) || c[-1] == ' ' || c[-1] == '&'))
		c--;
	if (c == name || c[-1] != ')' || (*c && *c != ' '))
		return end;

	do {
		c--;
		depth += (*c == ')') - (*c == '(');
	} while (depth && c > name);

	/* The JITs of other languages put a source position in parentheses, after a blank. */
	return c == name || c[-1] == ' ' || is_operator(name, c - strlen(OPERATOR)) ? end : c;
}

/* A template's instance starts with its return type, up to the last blank outside brackets. */
static const char *after_return_type(const char *name, const char *end)
{
	const char *start = name;
	int round = 0, angle = 0;

	for (const char *c = name; c < end && (round || angle || !is_operator(name, c)); c++) {
		round += (*c == '(') - (*c == ')');
		if (!round)
			angle += (*c == '<') - (*c == '>');
		if (*c == ' ' && !round && !angle && !strstarts(c, " const::"))
			start = c + 1;
	}
	return start;
}

const char *symbol_name__short(const char *name, size_t *len)
{
	const char *end = parameters(name);
	const char *start = *end && end[-1] == '>' ? after_return_type(name, end) : name;

	*len = end - start;
	return start;
}

bool symbol_name__matches(const char *name, const char *wanted, size_t len)
{
	size_t name_len = strlen(name);

	if (name_len > len)
		name = symbol_name__short(name, &name_len);
	return name_len == len && !memcmp(name, wanted, len);
}
