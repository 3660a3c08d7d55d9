// SPDX-License-Identifier: GPL-2.0
/*
 * Turn a listing of executed A64 or A32 instructions into runs of consecutive
 * addresses, "START COUNT", which are short and compare equal whatever listed
 * them. A key, such as the CPU, comes first if the listing has one.
 *
 *   runs qemu      the log of qemu-aarch64 -d exec
 *   runs lister    trc_pkt_lister -decode; the key is the trace ID
 *   runs ip        perf script -F ip
 *   runs key       perf script -F cpu,ip or -F tid,ip
 *
 * Or read runs from a file, and print the addresses of some of the instructions:
 *
 *   runs pick FILE    their numbers, from 1 and ascending, come from stdin
 */
#include <inttypes.h>
#include <linux/types.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NO_KEY		0
#define MAX_KEYS	65536

static struct {
	u64 start, count;
} open_runs[MAX_KEYS];
static bool keyed;

static void close_run(int key)
{
	if (open_runs[key].count && keyed)
		printf("%d ", key);
	if (open_runs[key].count)
		printf("%" PRIx64 " %" PRIu64 "\n", open_runs[key].start, open_runs[key].count);
	open_runs[key].count = 0;
}

static void add(u16 key, u64 start, u64 count)
{
	if (start != open_runs[key].start + 4 * open_runs[key].count)
		close_run(key);
	if (!open_runs[key].count)
		open_runs[key].start = start;
	open_runs[key].count += count;
}

static u64 number_after(const char *line, const char *mark, int base)
{
	const char *found = strstr(line, mark);

	if (!found) {
		fprintf(stderr, "runs: no '%s' in: %s", mark, line);
		exit(1);
	}
	return strtoull(found + strlen(mark), NULL, base);
}

static int pick(const char *path)
{
	u64 number, start = 0, count = 0, before = 0;
	FILE *file = fopen(path, "r");

	while (file && scanf("%" SCNu64, &number) == 1) {
		while (before + count < number) {
			before += count;
			if (fscanf(file, "%" SCNx64 " %" SCNu64, &start, &count) != 2)
				return 1;
		}
		printf("%" PRIx64 "\n", start + 4 * (number - before - 1));
	}
	return !file;
}

int main(int argc, char **argv)
{
	const char *mode = argc == 2 ? argv[1] : "";
	bool qemu = !strcmp(mode, "qemu"), lister = !strcmp(mode, "lister");
	char *line = NULL, *end;
	size_t room = 0;

	if (argc == 3 && !strcmp(argv[1], "pick"))
		return pick(argv[2]);

	keyed = lister || !strcmp(mode, "key");
	if (!qemu && !keyed && strcmp(mode, "ip")) {
		fprintf(stderr, "usage: runs qemu|lister|ip|key|pick FILE\n");
		return 2;
	}

	while (getline(&line, &room, stdin) > 0) {
		if (qemu) {
			if (!strncmp(line, "Trace ", 6))
				add(NO_KEY, number_after(line, "/", 16), 1);
		} else if (lister) {
			if (strstr(line, "ELEM_INSTR_RANGE"))
				add(number_after(line, "ID:", 16), number_after(line, "range=", 16),
				    number_after(line, "num_i(", 10));
		} else {
			int key = NO_KEY;

			end = line + strspn(line, " [");
			if (keyed)
				key = strtoul(end, &end, 10);
			add(key, strtoull(end + strspn(end, "]"), &end, 16), 1);
			if (*end != '\n') {
				fprintf(stderr, "runs: this is no sample: %s", line);
				return 1;
			}
		}
	}
	for (int key = 0; key < MAX_KEYS; key++)
		close_run(key);
	return 0;
}
