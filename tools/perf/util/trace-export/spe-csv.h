/* SPDX-License-Identifier: GPL-2.0 */
/* A stream of rows, one for each SPE record. */
#ifndef __PERF_TRACE_EXPORT_SPE_CSV_H
#define __PERF_TRACE_EXPORT_SPE_CSV_H

#include <stdio.h>

#include "auxtrace/pool.h"
#include "trace-export/spe.h"

struct auxtrace_csv {
	FILE *out;		/* the caller sets this */

	/* private: */
	struct auxtrace_pool *pool;	/* or NULL */
	/* The main thread gathers one batch of rows, while a worker writes the other. */
	struct auxtrace_csv_row *gathered, *passed;
	size_t nr_gathered, nr_passed;
	struct auxtrace_work work;

	/* The worker's: */
	int err, write_errno;
	u8 *buf, *at;
	/* The text of the fields that follow from a function and its binary, or from some bits */
	struct auxtrace_counts known;
	struct auxtrace_csv_text {
		size_t size;
		char *text;
	} *texts;
	size_t texts_size;
};

int auxtrace_csv__start(struct auxtrace_csv *csv);
int auxtrace_csv__add(struct auxtrace_csv *csv, const struct arm_spe_record *record,
		      const struct arm_spe_origin *origin, const struct auxtrace_spe_site *site,
		      u64 midr);
/* Also after a start that has failed. If the stream has an error, errno is its cause. */
int auxtrace_csv__finish(struct auxtrace_csv *csv);

#endif /* __PERF_TRACE_EXPORT_SPE_CSV_H */
