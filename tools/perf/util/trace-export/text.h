/* SPDX-License-Identifier: GPL-2.0 */
/* Keep the names from a recording plain text, for whatever reads our output. */
#ifndef __PERF_TRACE_EXPORT_TEXT_H
#define __PERF_TRACE_EXPORT_TEXT_H

#include <endian.h>
#include <linux/types.h>
#include <stdio.h>
#include <string.h>

struct strlist;

/* Replace control characters, and those in @others. Returns @name, which may be NULL. */
char *auxtrace__tame_name(char *name, const char *others);
/* The one tame copy of @name in @names, or NULL for want of memory */
const char *auxtrace__intern(struct strlist *names, const char *name, const char *others);
/* A copy for the caller to free, with '?' for each byte that is not UTF-8; or NULL */
char *auxtrace__utf8(const char *name);

/* The lowest byte of @digits is the first of eight. Write them from the one at @skip on. */
static inline u8 *auxtrace__digits(u8 *at, u64 digits, unsigned int skip)
{
	digits = htole64(digits >> 8 * skip);
	memcpy(at, &digits, sizeof(digits));
	return at + sizeof(digits) - skip;
}

/*
 * At least @width digits, without a terminator. Returns their end, after which up to seven
 * bytes are overwritten. printf() would take several times as long as all of decoding.
 */
static inline u8 *auxtrace__decimal(u8 *at, u64 value, int width)
{
	u64 lanes, high;

	if (value >= 100000000 || width > 8) {
		at = auxtrace__decimal(at, value / 100000000, width > 8 ? width - 8 : 1);
		value %= 100000000;
		width = 8;
	}
	/* Two lanes of four digits, then four of two, then eight of one */
	lanes = value / 10000 | value % 10000 << 32;
	high = lanes * 10486 >> 20 & 0x0000007f0000007fULL;
	lanes = high | (lanes - 100 * high) << 16;
	high = lanes * 103 >> 10 & 0x000f000f000f000fULL;
	lanes = high | (lanes - 10 * high) << 8;
	return auxtrace__digits(at, lanes | 0x3030303030303030ULL,
				__builtin_ctzll(lanes | 1ULL << 8 * (8 - width)) / 8);
}

/* The same in base 16, with a @width of at most 8 */
static inline u8 *auxtrace__hex(u8 *at, u64 value, int width)
{
	u64 lanes;

	if (value >> 32) {
		at = auxtrace__hex(at, value >> 32, 1);
		width = 8;
	}
	lanes = (value >> 16 & 0xffff) | (value & 0xffff) << 32;
	lanes = (lanes >> 8 | lanes << 16) & 0x00ff00ff00ff00ffULL;
	lanes = (lanes >> 4 | lanes << 8) & 0x0f0f0f0f0f0f0f0fULL;
	return auxtrace__digits(at, lanes + 0x3030303030303030ULL + ('a' - '0' - 10) *
				((lanes + 0x0606060606060606ULL) >> 4 & 0x0101010101010101ULL),
				__builtin_ctzll(lanes | 1ULL << 8 * (8 - width)) / 8);
}

/* As one word for the shell, and never as an option */
void auxtrace__print_word(const char *word, FILE *out);
/* As one field of CSV, and never as a formula */
void auxtrace__print_field(const char *text, FILE *out);

#endif /* __PERF_TRACE_EXPORT_TEXT_H */
