// SPDX-License-Identifier: GPL-2.0
/* Find the binary and the offset of an address in CoreSight trace. */
#include <linux/kernel.h>

#include "auxtrace-core.h"
#include "machine.h"
#include "map.h"
#include "session.h"
#include "trace-code/files.h"
#include "trace-export/profile.h"
#include "trace-export/regions.h"

#define UNKNOWN_SIZE	(1ULL << 32)

/* These are always perf's own: the decoder's have patched text on top. */
static struct map *kernel_map(struct machine *machine, u64 addr, u64 *last, u64 *offset)
{
	struct map *map = machine ? auxtrace_map__find_kernel(machine, addr) : NULL;

	if (map) {
		map__load(map);
		*last = map__end(map) - 1;
		*offset = auxtrace_map__offset(map, addr);
	}
	return map;
}

static struct map *user_map(const struct trace_code *code, struct code_view view, u64 addr,
			    u64 *last, u64 *offset)
{
	bool ambiguous;
	const struct code_mapping *mapping = code_spaces__find(&code->spaces, view, addr, last,
								   &ambiguous);

	if (!mapping || ambiguous)
		return NULL;
	*offset = mapping->offset + addr - mapping->start;
	return map__get(code_image__map(mapping->image));
}

/* A region starts at the lowest address that was asked for. */
struct auxtrace_region *auxtrace_regions__add(struct auxtrace_regions *regions,
					      struct code_view view, u64 addr)
{
	struct auxtrace_profile *profile = regions->profile;
	const struct trace_code *code = regions->consumer->pos->code;
	struct machines *machines = &profile->session->machines;
	struct machine *machine = &machines->host;
	struct auxtrace_region new = { .start = addr, .view = code_view__key(view) }, *slot;
	u64 last = addr, offset = 0;

	if (addr >= code->kernel_start && regions->consumer->pos->task.guest)
		machine = machines__find(machines, DEFAULT_GUEST_KERNEL_ID);
	new.map = addr >= code->kernel_start ? kernel_map(machine, addr, &last, &offset) :
					       user_map(code, view, addr, &last, &offset);
	if (!new.map || last < addr || offset >= AUXTRACE_PLACE_MAX_OFFSET) {
		map__zput(new.map);
		offset = UNKNOWN_SIZE + addr % UNKNOWN_SIZE;
		last = addr + 3;
	}
	new.binary = auxtrace_binaries__findnew(&profile->binaries, machine, new.map);
	if (!new.binary) {
		map__put(new.map);
		return NULL;
	}
	new.size = min(last - addr, (u64)AUXTRACE_PLACE_MAX_OFFSET - offset - 1) + 1;
	new.to_place = new.binary->place + offset - addr;

	for (slot = regions->all; slot < regions->all + AUXTRACE_NR_REGIONS; slot++) {
		if (slot->view == new.view && slot->start - addr < new.size)
			break;
	}
	if (slot == regions->all + AUXTRACE_NR_REGIONS)
		slot = &regions->all[regions->oldest++ % AUXTRACE_NR_REGIONS];
	map__put(slot->map);
	*slot = new;
	return slot;
}

void auxtrace_regions__exit(struct auxtrace_regions *regions)
{
	for (int i = 0; i < AUXTRACE_NR_REGIONS; i++)
		map__put(regions->all[i].map);
}

u64 auxtrace_site__place(struct auxtrace_profile *profile, struct cs_etm_site site)
{
	struct machine *machine = profile->machine;
	u64 offset = site.offset, last;
	struct map *map = site.image ? map__get(code_image__map(site.image)) :
				       kernel_map(machine, site.offset, &last, &offset);
	struct auxtrace_binary *binary;

	if (!map || offset >= AUXTRACE_PLACE_MAX_OFFSET) {
		map__zput(map);
		offset = UNKNOWN_SIZE + offset % UNKNOWN_SIZE;
	}
	binary = auxtrace_binaries__findnew(&profile->binaries, machine, map);
	map__put(map);
	return binary ? binary->place + offset : 0;
}
