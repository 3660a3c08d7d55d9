// SPDX-License-Identifier: GPL-2.0
/* Linked into every fuzz target: perf's messages are formatted, so checked, and dropped. */
#include <stdarg.h>
#include <stdio.h>

int verbose;

int eprintf(int level, int var, const char *fmt, ...)
{
	char line[256];
	va_list args;
	int len;

	va_start(args, fmt);
	len = vsnprintf(line, sizeof(line), fmt, args);
	va_end(args);
	return len;
}
