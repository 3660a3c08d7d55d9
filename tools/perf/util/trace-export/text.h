/* SPDX-License-Identifier: GPL-2.0 */
/* Keep the names from a recording plain text, for whatever reads our output. */
#ifndef __PERF_TRACE_EXPORT_TEXT_H
#define __PERF_TRACE_EXPORT_TEXT_H

#include <linux/types.h>
#include <stdio.h>

struct strlist;

/* Replace control characters, and those in @others. Returns @name, which may be NULL. */
char *auxtrace__tame_name(char *name, const char *others);
/* The one tame copy of @name in @names, or NULL for want of memory */
const char *auxtrace__intern(struct strlist *names, const char *name, const char *others);
/* A copy for the caller to free, with '?' for each byte that is not UTF-8; or NULL */
char *auxtrace__utf8(const char *name);

/*
 * At least @width digits, without a terminator. Returns their end. printf() takes five
 * times as long.
 */
static inline u8 *auxtrace__decimal(u8 *at, u64 value, int width)
{
	u8 digits[20], *first = digits + sizeof(digits);

	for (; value || width > 0; value /= 10, width--)
		*--first = '0' + value % 10;
	while (first < digits + sizeof(digits))
		*at++ = *first++;
	return at;
}

/* As one word for the shell, and never as an option */
void auxtrace__print_word(const char *word, FILE *out);
/* As one field of CSV, and never as a formula */
void auxtrace__print_field(const char *text, FILE *out);

#endif /* __PERF_TRACE_EXPORT_TEXT_H */
