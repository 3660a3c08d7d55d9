// SPDX-License-Identifier: GPL-2.0
/* Linked into every fuzz target, in place of the files of perf that would bring in all the rest. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int verbose;

/* Messages are formatted, so checked, and dropped. */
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

/* No room to spare, so that the sanitizer sees any step past the end */
int do_realloc_array_as_needed(void **array, size_t *nr, size_t last, size_t size, const void *init)
{
	if (last < *nr)
		return 0;
	*array = reallocarray(*array, last + 1, size);
	memset(*array + *nr * size, 0, (last + 1 - *nr) * size);
	for (; *nr <= last; ++*nr) {
		if (init)
			memcpy(*array + *nr * size, init, size);
	}
	return 0;
}
