// SPDX-License-Identifier: GPL-2.0
/* The program of the recipes: it makes up sums, works them out, and prints the largest. */
#include <stdio.h>
#include <stdlib.h>

#define NR_SUMS 100

static const char *next;

static long sum(void);

static long factor(void)
{
	char *end;
	long value;

	if (*next == '(') {
		next++;
		value = sum();
		next++;
		return value;
	}
	value = strtol(next, &end, 10);
	next = end;
	return value;
}

static long product(void)
{
	long value = factor();

	while (*next == '*') {
		next++;
		value = value * factor() % 1009;
	}
	return value;
}

static long sum(void)
{
	long value = product();

	while (*next == '+') {
		next++;
		value += product();
	}
	return value;
}

static int invent(char *text, int depth)
{
	int len = 0;

	if (!depth || random() % 4 == 0)
		return sprintf(text, "%ld", random() % 100);
	text[len++] = '(';
	len += invent(text + len, depth - 1);
	text[len++] = random() % 2 ? '+' : '*';
	len += invent(text + len, depth - 1);
	text[len++] = ')';
	text[len] = 0;
	return len;
}

static int by_size(const void *a, const void *b)
{
	return *(const long *)b - *(const long *)a;
}

void complain(void)
{
	fputs("a sum has something left over\n", stderr);
	exit(1);
}

int main(void)
{
	long values[NR_SUMS];
	char text[64];

	for (int i = 0; i < NR_SUMS; i++) {
		invent(text, 2);
		next = text;
		values[i] = sum();
		if (*next)
			complain();
	}
	qsort(values, NR_SUMS, sizeof(*values), by_size);
	for (int i = 0; i < 10; i++)
		printf("%ld\n", values[i]);
	return 0;
}
