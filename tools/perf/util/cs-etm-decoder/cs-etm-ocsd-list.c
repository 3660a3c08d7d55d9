// SPDX-License-Identifier: GPL-2.0
/* Run OpenCSD's packet printers, whose lines arrive through its one logger. */
#include <linux/kernel.h>

#include "cs-etm-api.h"
#include "cs-etm-ocsd-unit.h"

#define BYTES_AT_ONCE	(1U << 30)

static void print_line(const void *data, const char *line, const int len)
{
	const struct cs_etm_listing *listing = data;

	if (len)
		listing->print(listing, line);
}

static int set_up(dcd_tree_handle_t tree, const struct cs_etm_listing *listing)
{
	if (ocsd_def_errlog_init(OCSD_ERR_SEV_ERROR, 1) ||
	    ocsd_def_errlog_config_output(C_API_MSGLOGOUT_FLG_NONE, NULL) ||
	    ocsd_def_errlog_set_strprint_cb(tree, (void *)listing, print_line))
		return -EINVAL;

	for (u8 id = 0; id < CS_ETM_NR_TRACE_IDS; id++) {
		const struct cs_etm_unit *unit = listing->units[id];

		if (unit && (cs_etm_ocsd__add_unit(tree, unit, id, OCSD_CREATE_FLG_PACKET_PROC) ||
			     ocsd_dt_set_pkt_protocol_printer(tree, id, 0)))
			return -EINVAL;
	}
	return 0;
}

int cs_etm_listing__print(const struct cs_etm_listing *listing)
{
	size_t end = listing->size - (listing->framed ? listing->size % CS_ETM_FRAME_SIZE : 0);
	ocsd_datapath_resp_t resp = OCSD_RESP_CONT;
	dcd_tree_handle_t tree;
	u32 used = 1;
	int err;

	tree = ocsd_create_dcd_tree(listing->framed ? OCSD_TRC_SRC_FRAME_FORMATTED :
						      OCSD_TRC_SRC_SINGLE,
				    OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC);
	if (!tree)
		return -ENOMEM;

	err = set_up(tree, listing);
	for (size_t pos = 0; !err && pos < end && used && OCSD_DATA_RESP_IS_CONT(resp);
	     pos += used) {
		used = 0;
		resp = ocsd_dt_process_data(tree, OCSD_OP_DATA, listing->offset + pos,
					    min_t(size_t, end - pos, BYTES_AT_ONCE),
					    listing->data + pos, &used);
	}
	ocsd_destroy_dcd_tree(tree);
	return err;
}
