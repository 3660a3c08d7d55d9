// SPDX-License-Identifier: GPL-2.0
/* Packets end with their bytes, and are the same wherever the decoder's window ends. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "cs-etm-decoder/cs-etm-resolve.h"
#include "cs-etm-harness.h"

static void next(struct cs_etm_pkt_decoder *dec, struct cs_etm_resolver *res,
		 struct cs_etm_pkt *pkt)
{
	*pkt = (struct cs_etm_pkt) {};
	if (dec->config.max_speculation)
		cs_etm_resolver__next(res, dec, pkt);
	else
		cs_etm_pkt_decoder__next(dec, pkt);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static struct cs_etm_resolver resolvers[2];
	struct cs_etm_pkt_decoder decoders[2];
	struct cs_etm_bytes bytes[2];
	struct cs_etm_pkt pkts[2];
	struct harness harness;
	size_t shift, nr = 0;
	u8 *moved;

	if (!harness__init(&harness, data, size))
		return -1;

	bytes[0] = harness.stream.bytes;
	shift = CS_ETM_PAGE_SIZE - 1 - data[1];
	moved = malloc(shift + bytes[0].to);
	memcpy(moved + shift, bytes[0].data, bytes[0].to);
	bytes[1] = (struct cs_etm_bytes) { .data = moved, .from = shift,
					   .to = shift + bytes[0].to };

	for (int i = 0; i < 2; i++) {
		cs_etm_pkt_decoder__init(&decoders[i], &harness.unit, &bytes[i], bytes[i].from);
		cs_etm_resolver__init(&resolvers[i]);
	}
	do {
		for (int i = 0; i < 2; i++)
			next(&decoders[i], &resolvers[i], &pkts[i]);
		assert(pkts[0].type == pkts[1].type);
		if (pkts[0].type == CS_ETM_PKT_ADDRESS || pkts[0].type == CS_ETM_PKT_ATOMS ||
		    pkts[0].type == CS_ETM_PKT_TIMESTAMP || pkts[0].type == CS_ETM_PKT_SKIPPED)
			assert(pkts[0].value == pkts[1].value);
		assert(++nr <= 25 * size);
	} while (pkts[0].type != CS_ETM_PKT_END);

	assert(cs_etm_pkt_decoder__offset(&decoders[0]) == bytes[0].to);
	free(moved);
	return 0;
}
