// SPDX-License-Identifier: GPL-2.0
/* Replace or quote the characters that mean something to a reader. */
#include <errno.h>
#include <locale.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "strlist.h"
#include "trace-export/text.h"

#define PLAIN	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+.,/:=@"

char *auxtrace__tame_name(char *name, const char *others)
{
	for (char *c = name; c && *c; c++) {
		if ((unsigned char)*c < ' ' || *c == 0x7f || strchr(others, *c))
			*c = '_';
	}
	return name;
}

const char *auxtrace__intern(struct strlist *names, const char *name, const char *others)
{
	char *tame = auxtrace__tame_name(strdup(name), others);
	struct str_node *node = tame ? strlist__find(names, tame) : NULL;

	if (tame && !node && !strlist__add(names, tame))
		node = strlist__find(names, tame);
	free(tame);
	return node ? node->s : NULL;
}

/* The kernel cuts a thread's name at any byte. */
char *auxtrace__utf8(const char *name)
{
	static locale_t utf8;
	char *copy = strdup(name);
	locale_t old;

	utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	old = uselocale(utf8);
	for (char *c = copy; c && *c;) {
		int len = mblen(c, 4);

		if (len < 0)
			*c = '?';
		c += len < 0 ? 1 : len;
	}
	uselocale(old);
	return copy;
}

void auxtrace__print_word(const char *word, FILE *out)
{
	bool plain = !word[strspn(word, PLAIN)];

	fputs(*word == '-' && word[1] ? "./" : "", out);
	fputs(plain ? "" : "'", out);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\''", out);
		else
			fputc((unsigned char)*word < ' ' ? '?' : *word, out);
	}
	fputs(plain ? "" : "'", out);
}

void auxtrace__print_field(const char *text, FILE *out)
{
	char first = text[strspn(text, " ")];
	bool quoted = strpbrk(text, ",\";");

	fputs(quoted ? "\"" : "", out);
	fputs(first && strchr("=+-@", first) ? "'" : "", out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	fputs(quoted ? "\"" : "", out);
}
