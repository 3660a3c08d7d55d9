// SPDX-License-Identifier: GPL-2.0
/* perf test -w cs_etm_generate PERF.DATA < SCENARIO */
#include "cs-etm-gen/scenario.h"
#include "tests.h"

static int cs_etm_generate(int argc, const char **argv)
{
	return gen_scenario__main(argc, argv);
}

DEFINE_WORKLOAD(cs_etm_generate);
