// SPDX-License-Identifier: GPL-2.0
/*
 * perf test -w arm_spe_generate PERF.DATA SETTINGS [TRUTH]
 *
 * Writes a recording and prints its number of faults. See arm-spe-recording.h.
 */
#include <err.h>
#include <errno.h>

#include "arm-spe-recording.h"
#include "tests.h"

static int arm_spe_generate(int argc, const char **argv)
{
	FILE *truth = NULL;
	int ret;

	if (argc != 2 && argc != 3)
		errx(2, "usage: perf test -w %s PERF.DATA SETTINGS [TRUTH]", __func__);
	if (argc == 3) {
		truth = fopen(argv[2], "w");
		if (!truth)
			err(1, "%s", argv[2]);
	}

	ret = arm_spe_recording__write(argv[0], argv[1], truth);
	if (ret < 0) {
		errno = -ret;
		err(1, "%s with '%s'", argv[0], argv[1]);
	}
	if (truth && fclose(truth))
		err(1, "%s", argv[2]);
	printf("%d\n", ret);
	return 0;
}

DEFINE_WORKLOAD(arm_spe_generate);
