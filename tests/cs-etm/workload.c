// SPDX-License-Identifier: GPL-2.0
/*
 * A program to trace: it makes up log lines, matches, parses, counts and sorts
 * them, and writes a summary. The argument is the number of batches.
 */
#include <fcntl.h>
#include <regex.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct request {
	char path[48];
	double seconds;
	int hits;
};

static const char *const words[] = {
	"index", "search", "static", "api", "user", "trace", "images", "v2", "login", "kernel",
};

static const char *word(void)
{
	return words[random() % 10];
}

static void make_line(char *line, size_t size)
{
	time_t when = 1700000000 + random() % 10000000;
	size_t len = strftime(line, size, "%F %T ", gmtime(&when));

	snprintf(line + len, size - len, "%s /%s/%s/%ld %.4f", random() % 4 ? "GET" : "POST",
		 word(), word(), random() % 8, random() % 100000 / 977.0);
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct request *)a)->path, ((const struct request *)b)->path);
}

static int by_time(const void *a, const void *b)
{
	double diff = (*(struct request **)a)->seconds - (*(struct request **)b)->seconds;

	return (diff > 0) - (diff < 0);
}

static void batch(const regex_t *pattern, int nr_lines, int fd)
{
	struct request **all = calloc(nr_lines, sizeof(*all));
	void *tree = NULL;
	int nr = 0;

	for (int i = 0; i < nr_lines; i++) {
		struct request *new = calloc(1, sizeof(*new)), *known;
		regmatch_t match[4];
		char line[128];

		make_line(line, sizeof(line));
		if (regexec(pattern, line, 4, match, 0))
			abort();
		memcpy(new->path, line + match[2].rm_so, match[2].rm_eo - match[2].rm_so);
		known = *(struct request **)tsearch(new, &tree, by_path);
		known->seconds += strtod(line + match[3].rm_so, NULL);
		known->hits++;
		if (known == new)
			all[nr++] = new;
		else
			free(new);
	}

	qsort(all, nr, sizeof(*all), by_time);
	for (int i = 0; i < nr; i++)
		dprintf(fd, "%-40s %3d %g\n", all[i]->path, all[i]->hits, all[i]->seconds);
	tdestroy(tree, free);
	free(all);
}

int main(int argc, char **argv)
{
	int batches = argc > 1 ? atoi(argv[1]) : 0, fd = open("/dev/null", O_WRONLY);
	regex_t pattern;

	if (regcomp(&pattern, "(GET|POST) ([/a-z0-9]+) ([0-9.]+)$", REG_EXTENDED))
		return 1;
	batch(&pattern, 1, fd);
	while (batches--)
		batch(&pattern, 100, fd);
	regfree(&pattern);
	return close(fd);
}
