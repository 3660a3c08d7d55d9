// SPDX-License-Identifier: GPL-2.0
/* The trace generator without perf around it: the same as 'perf test -w cs_etm_generate'. */
#include "cs-etm-gen/scenario.h"

int main(int argc, const char **argv)
{
	return gen_scenario__main(argc - 1, argv + 1);
}
