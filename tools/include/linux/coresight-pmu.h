/* SPDX-License-Identifier: GPL-2.0 */
/* What the CoreSight drivers and perf agree on. */
#ifndef _LINUX_CORESIGHT_PMU_H
#define _LINUX_CORESIGHT_PMU_H

#include <linux/bits.h>

#define CORESIGHT_ETM_PMU_NAME		"cs_etm"

/* Options in attr.config of this kernel, placed as in ETMv3's ETMCR */
#define ETM_OPT_BRANCH_BROADCAST	8
#define ETM_OPT_CYCACC			12
#define ETM_OPT_CTXTID			14
#define ETM_OPT_CTXTID2			15
#define ETM_OPT_TS			28
#define ETM_OPT_RETSTK			29

/* The same options in ETMv4's TRCCONFIGR */
#define ETM4_CFG_BIT_BB			3
#define ETM4_CFG_BIT_CYCACC		4
#define ETM4_CFG_BIT_CTXTID		6
#define ETM4_CFG_BIT_VMID		7
#define ETM4_CFG_BIT_TS			11
#define ETM4_CFG_BIT_RETSTK		12
#define ETM4_CFG_BIT_VMID_OPT		15

/* A trace ID has seven bits. Some writers put flags above them. */
#define CORESIGHT_TRACE_ID_VAL_MASK	GENMASK(6, 0)

/*
 * A kernel that sends no hardware ID record gives the CPUs even IDs from the
 * seed up. The odd ones are kept for data trace.
 */
#define CORESIGHT_ETM_PMU_SEED		0x10

static inline int coresight_get_trace_id(int cpu)
{
	return CORESIGHT_ETM_PMU_SEED + 2 * cpu;
}

/*
 * The payload of PERF_RECORD_AUX_OUTPUT_HW_ID. A new minor version only adds
 * fields; the sink came with minor version 1.
 */
#define CS_AUX_HW_ID_TRACE_ID_MASK	GENMASK_ULL(7, 0)
#define CS_AUX_HW_ID_SINK_ID_MASK	GENMASK_ULL(39, 8)
#define CS_AUX_HW_ID_MINOR_VERSION_MASK	GENMASK_ULL(59, 56)
#define CS_AUX_HW_ID_MAJOR_VERSION_MASK	GENMASK_ULL(63, 60)

#define CS_AUX_HW_ID_MAJOR_VERSION	0
#define CS_AUX_HW_ID_MINOR_VERSION	1

#endif /* _LINUX_CORESIGHT_PMU_H */
