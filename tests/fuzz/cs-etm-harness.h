/* SPDX-License-Identifier: GPL-2.0 */
/* What the CoreSight fuzz targets share: a unit, a program, and a way to decode. */
#ifndef CS_ETM_HARNESS_H
#define CS_ETM_HARNESS_H

#include "cs-etm-decoder/cs-etm-reader.h"

/* An input is this many bytes that choose the unit, and then its trace. */
#define HARNESS_HEAD	2

struct harness {
	struct cs_etm_unit unit;
	struct cs_etm_stream stream;
	struct cs_etm_setup setup;
};

/* One range, or one element */
struct item {
	u64 address;
	u32 count;
	u8 type, code;
};

#define ITEM_RANGE	0xff

struct items {
	struct item *items;
	size_t nr, size;
};

/* Returns false if the input is too short. */
bool harness__init(struct harness *harness, const u8 *data, size_t size);
/* The caller frees @out->items. */
void harness__decode(struct harness *harness, unsigned int nr_threads, struct items *out);

#endif /* CS_ETM_HARNESS_H */
