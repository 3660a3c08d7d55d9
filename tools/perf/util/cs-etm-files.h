/* SPDX-License-Identifier: GPL-2.0 */
/* Images whose code comes from perf's dsos, or from an event. */
#ifndef __PERF_CS_ETM_FILES_H
#define __PERF_CS_ETM_FILES_H

#include <linux/list.h>

#include "cs-etm-decoder/cs-etm-image.h"

struct machine;
struct map;

/* Each adds its image to @list, or returns NULL for want of memory. */

/* The dso of a process's map, by file offset */
struct cs_etm_image *cs_etm_image__new_user(struct list_head *list, struct machine *machine,
					    struct map *map);
/* A map of the kernel's, from its start */
struct cs_etm_image *cs_etm_image__new_kernel(struct list_head *list, struct machine *machine,
					      struct map *map);
/* A copy of @size bytes, which may be none */
struct cs_etm_image *cs_etm_image__new_bytes(struct list_head *list, const char *name,
					     const void *bytes, size_t size);

/* The map that an image was made from, or NULL */
struct map *cs_etm_image__map(const struct cs_etm_image *image);

void cs_etm_images__delete(struct list_head *list);

#endif /* __PERF_CS_ETM_FILES_H */
