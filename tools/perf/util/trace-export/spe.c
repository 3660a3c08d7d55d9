// SPDX-License-Identifier: GPL-2.0
/*
 * The consumer of SPE records. A branch is an edge and a range for compilers, and any
 * record a call stack of one frame.
 */
#include <errno.h>
#include <linux/kernel.h>
#include <stdlib.h>
#include <string.h>

#include "auxtrace-core.h"
#include "debug.h"
#include "env.h"
#include "machine.h"
#include "map.h"
#include "session.h"
#include "symbol.h"
#include "thread.h"
#include "trace-code/a64.h"
#include "trace-export/profile.h"
#include "trace-export/sites.h"
#include "trace-export/spe.h"
#include "trace-export/spe-csv.h"
#include "trace-export/spe-hotspots.h"
#include "util.h"

#define MAX_STRAIGHT	(64 * 1024)

/* Returns false for want of memory. The caller exits @al either way. */
static bool find_map(struct auxtrace_spe *spe, const struct arm_spe_origin *origin, u64 addr,
		     struct addr_location *al)
{
	struct thread *thread = machine__findnew_thread(spe->profile->machine, origin->pid,
							origin->tid);

	addr_location__init(al);
	if (thread)
		thread__find_map(thread,
				 addr >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, addr,
				 al);
	thread__put(thread);
	return thread;
}

/*
 * A kernel that is known only by kallsyms or kcore has addresses in place of offsets. Their
 * low bits are enough to tell its instructions apart.
 */
static noinline bool read_region(struct auxtrace_spe *spe, const struct arm_spe_origin *origin,
				 u64 addr, struct auxtrace_spe_region *region)
{
	struct auxtrace_profile *profile = spe->profile;
	struct auxtrace_binary *binary = NULL;
	struct addr_location al;

	if (find_map(spe, origin, addr, &al))
		binary = auxtrace_binaries__findnew(&profile->binaries, profile->machine, al.map);
	*region = (struct auxtrace_spe_region) { addr, 1, AUXTRACE_PLACE_UNKNOWN - addr,
						 origin->pid, origin->epoch };
	if (binary && al.map) {
		u64 offset = al.addr & AUXTRACE_PLACE_MAX_OFFSET;
		u64 room = AUXTRACE_PLACE_MAX_OFFSET + 1 - offset;

		region->start = addr - min(addr - map__start(al.map), offset);
		region->size = addr - region->start + min(map__end(al.map) - addr, room);
		region->to_place = binary->place + offset - addr;
	}
	addr_location__exit(&al);
	return binary;
}

static noinline struct auxtrace_spe_site *add_site(struct auxtrace_spe *spe,
						   const struct arm_spe_origin *origin, u64 addr,
						   u64 place)
{
	struct auxtrace_profile *profile = spe->profile;
	struct auxtrace_binary *binary = auxtrace_binaries__at(&profile->binaries, place);
	struct auxtrace_span span = {};
	struct addr_location al;
	int err = find_map(spe, origin, addr, &al) ? 0 : -ENOMEM;
	u64 offset = al.addr;

	if (!err && profile->functions)
		err = auxtrace_functions__span(profile->functions, profile->machine, binary,
					       al.map, binary->place + offset, &span);
	addr_location__exit(&al);
	if (err || realloc_array_as_needed(spe->sites, spe->sites_size, spe->nr_sites, NULL) ||
	    auxtrace_counts__insert(&spe->by_place, place, 0, 0, spe->nr_sites + 1))
		return NULL;
	spe->sites[spe->nr_sites] = (struct auxtrace_spe_site) {
		.place = place, .binary = binary, .function = span.function, .scope = span.scope,
		.index = spe->nr_sites,
		.address = offset > AUXTRACE_PLACE_MAX_OFFSET ? addr : offset,
	};
	auxtrace_binary__address(binary, place, &spe->sites[spe->nr_sites].address);
	return &spe->sites[spe->nr_sites++];
}

/* It holds until the next call. NULL for want of memory. */
static struct auxtrace_spe_site *find_site(struct auxtrace_spe *spe,
					   const struct arm_spe_origin *origin, u64 addr)
{
	struct auxtrace_spe_region *region =
		&spe->regions[hash_64((addr >> 16) + origin->pid, 32) % AUXTRACE_SPE_REGIONS];
	u64 number;

	if ((addr - region->start >= region->size || region->pid != origin->pid ||
	     region->epoch != origin->epoch) && !read_region(spe, origin, addr, region))
		return NULL;
	number = auxtrace_counts__get(&spe->by_place, addr + region->to_place, 0, 0);
	return number ? &spe->sites[number - 1] :
	       add_site(spe, origin, addr, addr + region->to_place);
}

/* As find_site(), with its code */
static struct auxtrace_spe_site *read_site(struct auxtrace_spe *spe,
					   const struct arm_spe_origin *origin, u64 addr)
{
	struct auxtrace_spe_site *site = find_site(spe, origin, addr);
	struct addr_location al;
	u8 bytes[4];

	if (!site || site->read || !site->binary->a64)
		return site;
	site->read = find_map(spe, origin, addr, &al);
	for (u32 at = 0; al.map && !site->size && at < MAX_STRAIGHT; at += 4) {
		u32 insn = dso__data_read_offset(map__dso(al.map), spe->profile->machine,
						 al.addr + at, bytes, 4) == 4 ? a64_get(bytes) : 0;

		if (!insn)
			break;
		site->insn = site->insn ?: insn;
		site->size = a64_offset_bits(insn) || a64_is_indirect(insn) ? at + 4 : 0;
	}
	addr_location__exit(&al);
	return site->read ? site : NULL;
}

/* Few cores tell calls and returns from other branches, but the code does. */
static u64 kind_of(const struct arm_spe_record *record, u32 insn)
{
	if (insn ? a64_is_call(insn) : record->op & ARM_SPE_OP_BR_CR_BL)
		return AUXTRACE_RUN_CALLED;
	return (insn ? a64_is_return(insn) : record->op & ARM_SPE_OP_BR_CR_RET) ?
	       AUXTRACE_RUN_RETURNED : 0;
}

/*
 * A branch gives the range that ends in it, if the core tells where that started. Else it
 * gives the one that it leads to, which runs at least up to the next branch.
 */
static int count_branch(struct auxtrace_spe *spe, const struct arm_spe_record *record,
			const struct arm_spe_origin *origin)
{
	struct auxtrace_counts *runs = &spe->profile->runs;
	bool taken = !(record->op & ARM_SPE_OP_BR_COND) || !(record->type & BIT(EV_NOT_TAKEN));
	u64 target = taken ? record->to_ip : record->from_ip + 4, previous = record->prev_br_tgt;
	const struct auxtrace_spe_site *site = read_site(spe, origin, record->from_ip);
	u64 from, branch;

	if (!site || a64_is_eret(site->insn))
		return site ? 0 : -ENOMEM;
	from = site->place;
	branch = !taken ? AUXTRACE_RUN_FALLS : from | kind_of(record, site->insn) |
		 (record->type & BIT(EV_MISPRED) ? AUXTRACE_RUN_MISSED : 0);

	/* Counted at each of its untaken branches too, the start of a range would weigh more. */
	if (previous && taken && previous <= record->from_ip) {
		site = find_site(spe, origin, previous);
		if (!site || (from - site->place == record->from_ip - previous &&
			      auxtrace_counts__add(runs, 0, site->place, from, 1)))
			return -ENOMEM;
	}
	if (!target || (previous && !taken))
		return 0;
	site = read_site(spe, origin, target);
	if (!site)
		return -ENOMEM;
	return auxtrace_counts__add(runs, branch, site->place,
				    site->size && !previous ? site->place + site->size - 4 : 0, 1);
}

static u32 add_scopes(struct auxtrace_stacks *stacks, struct auxtrace_binary *binary,
		      const struct auxtrace_source_map *map, u32 scope, u32 node)
{
	const struct auxtrace_function *function;

	if (!map->scopes[scope].parent)
		return node;
	node = add_scopes(stacks, binary, map, map->scopes[scope].parent, node);
	function = auxtrace_functions__inlined(&stacks->functions, binary, &map->scopes[scope]);
	return node && function ?
	       auxtrace_tree__child(&stacks->tree, node, (uintptr_t)function->name, 0) : 0;
}

static int count_stack(struct auxtrace_spe *spe, const struct auxtrace_spe_site *site,
		       const struct arm_spe_origin *origin, u64 weight)
{
	struct auxtrace_stacks *stacks = spe->profile->stacks;
	struct auxtrace_function *function =
		site->function ?: auxtrace_functions__entered(&stacks->functions, site->binary, 0);
	const char *comm;
	u32 node;

	if (function && stacks->wants_sites) {
		node = auxtrace_tree__child(&stacks->sites, 0, site->place | AUXTRACE_SITE_RANGE,
					    4ULL << 32 | function->number);
		if (!node)
			return -ENOMEM;
		auxtrace_tree__node(&stacks->sites, node)->count += weight;
	}
	if (!function || !stacks->wants_tree)
		return function ? 0 : -ENOMEM;

	comm = auxtrace_profile__comm(spe->profile, origin->pid, origin->tid);
	comm = auxtrace__intern(stacks->functions.names, *comm ? comm : "_", "");
	node = comm ? auxtrace_tree__child(&stacks->tree, 0, (uintptr_t)comm, 0) : 0;
	node = node ? auxtrace_tree__child(&stacks->tree, node, (uintptr_t)function->name, 0) : 0;
	if (site->scope)
		node = add_scopes(stacks, site->binary,
				  auxtrace_functions__source(&stacks->functions, site->binary),
				  site->scope, node);
	if (node)
		auxtrace_tree__node(&stacks->tree, node)->count += weight;
	return node ? 0 : -ENOMEM;
}

static int take_record(struct arm_spe_consumer *consumer, const struct arm_spe_record *record,
		       const struct arm_spe_origin *origin)
{
	struct auxtrace_spe *spe = container_of(consumer, struct auxtrace_spe, consumer);
	struct auxtrace_profile *profile = spe->profile;
	bool branch = profile->wants_runs && (record->op & ARM_SPE_OP_BRANCH_ERET) &&
		      arm_spe_record__retired(record);
	const struct auxtrace_spe_site *site;
	int err;

	if (spe->refusal) {
		pr_err("%s\n", spe->refusal);
		return -EINVAL;
	}
	profile->sampled = true;
	if ((!branch && !profile->functions) ||
	    !auxtrace_profile__wants(profile, origin->cpu, origin->pid, origin->tid))
		return 0;
	err = auxtrace_profile__wants_time(profile, origin->time);
	site = err > 0 ? find_site(spe, origin, record->from_ip) : NULL;
	if (!site)
		return err > 0 ? -ENOMEM : err;

	err = 0;
	site->binary->weight++;
	if (site->binary->wanted && (spe->csv || spe->hotspots)) {
		u64 midr = arm_spe_consumer__midr(consumer, origin->cpu) ?: spe->old_midr;

		if (spe->csv)
			err = auxtrace_csv__add(spe->csv, record, origin, site, midr);
		if (!err && spe->hotspots)
			err = auxtrace_hotspots__add(spe->hotspots, record, origin, site, midr);
	}
	if (!err && site->binary->wanted && profile->stacks)
		err = count_stack(spe, site, origin,
				  profile->stacks->by_latency ? record->latency : 1);
	return err ?: branch ? count_branch(spe, record, origin) : 0;
}

int auxtrace_spe__init(struct auxtrace_spe *spe, struct auxtrace_profile *profile)
{
	spe->consumer.record = take_record;
	spe->profile = profile;
	return auxtrace_counts__init(&spe->by_place);
}

void auxtrace_spe__exit(struct auxtrace_spe *spe)
{
	auxtrace_counts__exit(&spe->by_place);
	free(spe->sites);
}

void auxtrace_spe__start(struct auxtrace_spe *spe)
{
	const char *cpuid = perf_session__env(spe->profile->session)->cpuid;

	spe->old_midr = cpuid ? strtoull(cpuid, NULL, 16) : 0;
	memset(spe->regions, 0, sizeof(spe->regions));
	if (spe->hotspots)
		auxtrace_variables__start(&spe->hotspots->variables, spe->profile);
}
