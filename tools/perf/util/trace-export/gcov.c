// SPDX-License-Identifier: GPL-2.0
/*
 * Write the file of gcc -fauto-profile. Each gcc reads just one version of it:
 *
 *	1	up to gcc 11; a string's length is in words
 *	2	up to gcc 15; it is in bytes
 *	3	also has a summary, a file for each name, and a time for each function
 */
#include <endian.h>
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "trace-export/source-profile.h"

#define MAGIC		0x67636461
#define TAG_SUMMARY	0xa8000000
#define TAG_NAMES	0xaa000000
#define TAG_FUNCTIONS	0xac000000
#define TAG_MODULES	0xae000000
#define NO_FILE		0xffffffff
#define CALL_HISTOGRAM	7

struct gcov {
	const struct auxtrace_source_profile *profile;
	int version;
	FILE *out;
};

static void put32(const struct gcov *gcov, u32 value)
{
	value = htole32(value);
	fwrite(&value, sizeof(value), 1, gcov->out);
}

static void put64(const struct gcov *gcov, u64 value)
{
	put32(gcov, value);
	put32(gcov, value >> 32);
}

/* gcc skips the length of a section. */
static void put_section(const struct gcov *gcov, u32 tag)
{
	put32(gcov, tag);
	put32(gcov, 0);
}

static void put_name(const struct gcov *gcov, const char *name)
{
	size_t len = strlen(name), size = gcov->version == 1 ? round_up(len + 1, 4) : len + 1;

	put32(gcov, gcov->version == 1 ? size / 4 : size);
	fputs(name, gcov->out);
	fwrite("\0\0\0", 1, size - len, gcov->out);
	if (gcov->version == 3)
		put32(gcov, NO_FILE);
}

static void put_spot(const struct gcov *gcov, u64 spot)
{
	put32(gcov, spot >> 32 << 16 | (u16)spot);
}

static u32 count_of(const struct auxtrace_counts *counts, u64 instance)
{
	return auxtrace_counts__from(counts, instance + 1, 0) - auxtrace_counts__from(counts,
										      instance, 0);
}

/* Name 0 is not for use. */
static void put_instance(const struct gcov *gcov, const struct auxtrace_count *self)
{
	const struct auxtrace_source_profile *profile = gcov->profile;
	const struct auxtrace_count *line, *child;

	put32(gcov, self->key[2] + 1);
	put32(gcov, count_of(&profile->lines, self->count));
	put32(gcov, count_of(&profile->children, self->count));
	auxtrace_counts__for_each_of(&profile->lines, self->count, line) {
		const struct auxtrace_count *target =
			auxtrace_counts__from(&profile->targets, self->count, line->key[1]);
		const struct auxtrace_count *end =
			auxtrace_counts__from(&profile->targets, self->count, line->key[1] + 1);

		put_spot(gcov, line->key[1]);
		put32(gcov, end - target);
		put64(gcov, line->count - 1);
		for (; target < end; target++) {
			put32(gcov, CALL_HISTOGRAM);
			put64(gcov, target->key[2] + 1);
			put64(gcov, target->count);
		}
	}
	auxtrace_counts__for_each_of(&profile->children, self->count, child) {
		put_spot(gcov, child->key[1]);
		put_instance(gcov, child);
	}
}

static int compare_counts(const void *left, const void *right)
{
	return auxtrace_compare(*(const u64 *)right, *(const u64 *)left);
}

/*
 * For some shares of all counts, in millionths: how many of the greatest make it up, and
 * the least of those
 */
static int put_summary(const struct gcov *gcov)
{
	static const u32 shares[] = {
		10000, 100000, 200000, 300000, 400000, 500000, 600000, 700000, 800000, 900000,
			950000,
		990000, 999000, 999900, 999990, 999999,
	};
	const struct auxtrace_source_profile *profile = gcov->profile;
	u64 *counts = calloc(profile->lines.nr + 1, sizeof(*counts)), total = 0, sum = 0,
										       entries = 0;
	const struct auxtrace_count *entry;
	size_t nr = 0, used = 0;

	if (!counts)
		return -ENOMEM;
	auxtrace_counts__for_each(&profile->lines, entry) {
		counts[nr] = entry->count - 1;
		total += counts[nr];
		nr += !!profile->instances[entry->key[0]].total;
	}
	auxtrace_counts__for_each_of(&profile->children, 0, entry)
		entries = max(entries, profile->instances[entry->count].entries);
	qsort(counts, nr, sizeof(*counts), compare_counts);

	put32(gcov, TAG_SUMMARY);
	put64(gcov, total);
	put64(gcov, counts[0]);
	put64(gcov, entries);
	put64(gcov, nr);
	put64(gcov, count_of(&profile->children, 0));
	put64(gcov, ARRAY_SIZE(shares));
	for (size_t i = 0; i < ARRAY_SIZE(shares); i++) {
		while (!used ||
		       sum < total / 1000000 * shares[i] + total % 1000000 * shares[i] / 1000000)
			sum += counts[used++];
		put32(gcov, shares[i]);
		put64(gcov, counts[used - 1]);
		put64(gcov, used);
	}
	free(counts);
	return 0;
}

int auxtrace_source_profile__write_gcov(const struct auxtrace_source_profile *profile, FILE *out)
{
	const struct gcov gcov = { profile, profile->gcc < 12 ? 1 : profile->gcc < 16 ? 2 : 3,
				   out };
	const struct auxtrace_count *function;

	put32(&gcov, MAGIC);
	put_section(&gcov, gcov.version);
	if (gcov.version == 3 && put_summary(&gcov))
		return -ENOMEM;

	put_section(&gcov, TAG_NAMES);
	if (gcov.version == 3)
		put32(&gcov, 0);
	put32(&gcov, profile->nr_names + 1);
	put_name(&gcov, "");
	for (size_t i = 0; i < profile->nr_names; i++)
		put_name(&gcov, profile->names[i]);

	put_section(&gcov, TAG_FUNCTIONS);
	put32(&gcov, count_of(&profile->children, 0));
	auxtrace_counts__for_each_of(&profile->children, 0, function) {
		put64(&gcov, profile->instances[function->count].entries);
		if (gcov.version == 3)
			put64(&gcov, 0);
		put_instance(&gcov, function);
	}
	put_section(&gcov, TAG_MODULES);
	put32(&gcov, 0);
	return 0;
}
