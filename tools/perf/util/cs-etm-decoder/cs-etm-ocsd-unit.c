// SPDX-License-Identifier: GPL-2.0
/* Fill in OpenCSD's configuration of a unit from its registers. */
#include <errno.h>

#include "cs-etm-ocsd-unit.h"

int cs_etm_ocsd__add_unit(dcd_tree_handle_t tree, const struct cs_etm_unit *unit, u8 trace_id,
			  int what)
{
	const ocsd_etmv3_cfg etmv3 = {
		.reg_idr = unit->etmidr,
		.reg_ctrl = unit->etmcr,
		.reg_ccer = unit->etmccer,
		.reg_trc_id = trace_id,
		.arch_ver = ARCH_V7,
		.core_prof = profile_CortexA,
	};
	const ocsd_ptm_cfg ptm = {
		.reg_idr = unit->etmidr,
		.reg_ctrl = unit->etmcr,
		.reg_ccer = unit->etmccer,
		.reg_trc_id = trace_id,
		.arch_ver = ARCH_V7,
		.core_prof = profile_CortexA,
	};
	/* No older core runs the branches of newer ones, so know them all. */
	const ocsd_etmv4_cfg etmv4 = {
		.reg_idr0 = unit->trcidr0,
		.reg_idr1 = unit->trcidr1,
		.reg_idr2 = unit->trcidr2,
		.reg_idr8 = unit->trcidr8,
		.reg_configr = unit->trcconfigr,
		.reg_traceidr = trace_id,
		.arch_ver = ARCH_AA64,
		.core_prof = profile_CortexA,
	};
	const ocsd_ete_cfg ete = {
		.reg_idr0 = unit->trcidr0,
		.reg_idr1 = unit->trcidr1,
		.reg_idr2 = unit->trcidr2,
		.reg_idr8 = unit->trcidr8,
		.reg_devarch = unit->trcdevarch,
		.reg_configr = unit->trcconfigr,
		.reg_traceidr = trace_id,
		.arch_ver = ARCH_AA64,
		.core_prof = profile_CortexA,
	};
	const struct {
		const char *name;
		const void *config;
	} protocols[] = {
		[CS_ETM_ARCH_ETMV3] = { OCSD_BUILTIN_DCD_ETMV3, &etmv3 },
		[CS_ETM_ARCH_PTM] = { OCSD_BUILTIN_DCD_PTM, &ptm },
		[CS_ETM_ARCH_ETMV4] = { OCSD_BUILTIN_DCD_ETMV4I, &etmv4 },
		[CS_ETM_ARCH_ETE] = { OCSD_BUILTIN_DCD_ETE, &ete },
	};

	return ocsd_dt_create_decoder(tree, protocols[unit->arch].name, what,
				      protocols[unit->arch].config, &trace_id) ? -EINVAL : 0;
}
