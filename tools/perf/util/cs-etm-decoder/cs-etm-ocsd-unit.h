/* SPDX-License-Identifier: GPL-2.0 */
/* Describe a trace unit to OpenCSD. */
#ifndef __PERF_CS_ETM_OCSD_UNIT_H
#define __PERF_CS_ETM_OCSD_UNIT_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "cs-etm-metadata.h"

/* @what is OCSD_CREATE_FLG_FULL_DECODER or OCSD_CREATE_FLG_PACKET_PROC. */
int cs_etm_ocsd__add_unit(dcd_tree_handle_t tree, const struct cs_etm_unit *unit, u8 trace_id,
			  int what);

#endif /* __PERF_CS_ETM_OCSD_UNIT_H */
