/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What cs-soft.c needs of each kernel's CoreSight core. The options are read
 * with the kernel's own definitions, so that they owe nothing to perf's.
 */
#ifndef CS_SOFT_KERNEL_H
#define CS_SOFT_KERNEL_H

#include <linux/coresight.h>
#include <linux/coresight-pmu.h>
#include <linux/perf/arm_pmu.h>

#include "coresight-config.h"
#include "coresight-etm-perf.h"
#include "coresight-priv.h"
#include "coresight-syscfg.h"

struct soft_options {
	u32 configid, preset, cc_threshold;
	u8 timestamp, contextid1, contextid2, cycacc, retstack, branch_broadcast;
};

static int source_cpu(struct coresight_device *csdev);
static int source_start(struct coresight_device *csdev, struct perf_event *event, u8 trace_id);
static int sink_start(struct coresight_device *csdev);

#ifndef CORESIGHT_DESC_CPU_BOUND /* 6.1 */

#define SOURCE_OPS	.cpu_id = source_cpu,
#define SOURCE_DEVICE_OPS
#define feature_lock_t spinlock_t
#define init_feature_lock spin_lock_init

static struct soft_options read_options(const struct perf_event_attr *attr)
{
	return (struct soft_options) {
		.configid = attr->config2 >> 32,
		.preset = attr->config & 0xf,
		.timestamp = attr->config >> ETM_OPT_TS & 1,
		.contextid1 = attr->config >> ETM_OPT_CTXTID & 1,
		.contextid2 = attr->config >> ETM_OPT_CTXTID2 & 1,
		.cycacc = attr->config >> ETM_OPT_CYCACC & 1,
		.retstack = attr->config >> ETM_OPT_RETSTK & 1,
		.branch_broadcast = attr->config >> ETM_OPT_BRANCH_BROADCAST & 1,
	};
}

static int source_enable(struct coresight_device *csdev, struct perf_event *event, u32 mode)
{
	return source_start(csdev, event, coresight_get_trace_id(source_cpu(csdev)));
}

static int sink_enable(struct coresight_device *csdev, u32 mode, void *data)
{
	return sink_start(csdev);
}

static void bind_to_cpu(struct coresight_desc *desc, int cpu)
{
}

static int connect(struct coresight_desc *desc, int port, struct device *sink, int sink_port)
{
	struct coresight_platform_data *pdata = desc->pdata;

	pdata->conns = devm_krealloc(desc->dev, pdata->conns,
				     (port + 1) * sizeof(*pdata->conns), GFP_KERNEL);
	if (!pdata->conns)
		return -ENOMEM;
	pdata->conns[pdata->nr_outport++] = (struct coresight_connection) {
		.outport = port,
		.child_port = sink_port,
		.child_fwnode = fwnode_handle_get(dev_fwnode(sink)),
	};
	return 0;
}

static void expect_inputs(struct coresight_desc *desc, int nr)
{
	desc->pdata->nr_inport = nr;
}

#else /* 7.3 */

#define SOURCE_OPS
#define SOURCE_DEVICE_OPS .trace_id = coresight_etm_get_trace_id,
#define feature_lock_t raw_spinlock_t
#define init_feature_lock raw_spin_lock_init

static struct soft_options read_options(const struct perf_event_attr *attr)
{
	return (struct soft_options) {
		.configid = ATTR_CFG_GET_FLD(attr, configid),
		.preset = ATTR_CFG_GET_FLD(attr, preset),
		.cc_threshold = ATTR_CFG_GET_FLD(attr, cc_threshold),
		/* The deprecated bit is left out: perf is not to rely on it. */
		.timestamp = ATTR_CFG_GET_FLD(attr, timestamp),
		.contextid1 = ATTR_CFG_GET_FLD(attr, contextid1),
		.contextid2 = ATTR_CFG_GET_FLD(attr, contextid2),
		.cycacc = ATTR_CFG_GET_FLD(attr, cycacc),
		.retstack = ATTR_CFG_GET_FLD(attr, retstack),
		.branch_broadcast = ATTR_CFG_GET_FLD(attr, branch_broadcast),
	};
}

static int source_enable(struct coresight_device *csdev, struct perf_event *event,
			 enum cs_mode mode, struct coresight_path *path)
{
	return source_start(csdev, event, path->trace_id);
}

static int sink_enable(struct coresight_device *csdev, enum cs_mode mode,
		       struct coresight_path *path)
{
	return sink_start(csdev);
}

static void bind_to_cpu(struct coresight_desc *desc, int cpu)
{
	desc->cpu = cpu;
	desc->flags = CORESIGHT_DESC_CPU_BOUND;
}

static int connect(struct coresight_desc *desc, int port, struct device *sink, int sink_port)
{
	struct coresight_connection conn = {
		.src_port = port,
		.dest_port = sink_port,
		.dest_fwnode = fwnode_handle_get(dev_fwnode(sink)),
	};

	return PTR_ERR_OR_ZERO(coresight_add_out_conn(desc->dev, desc->pdata, &conn));
}

static void expect_inputs(struct coresight_desc *desc, int nr)
{
}

#endif
#endif /* CS_SOFT_KERNEL_H */
