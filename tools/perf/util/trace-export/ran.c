// SPDX-License-Identifier: GPL-2.0
/* Turn runs into a count for each instruction. */
#include <linux/kernel.h>

#include "trace-export/profile.h"
#include "trace-export/ran.h"

/* A step is two keys, since a count cannot go down. */
enum { ENDS, STARTS };

static int add_run(struct auxtrace_ran *ran, const struct auxtrace_binaries *binaries,
		   const struct auxtrace_count *run)
{
	const struct auxtrace_binary *binary = auxtrace_binaries__at(binaries, run->key[1]);
	u64 branch = auxtrace_run__branch(run), first, last, from;
	const struct auxtrace_binary *source = auxtrace_binaries__at(binaries, branch);
	bool placed = auxtrace_binary__address(source, branch, &from);
	int err = placed ? auxtrace_counts__add(&ran->taken, source->place, from, 0, run->count) :
		  0;

	if (err || !auxtrace_binary__address(binary, run->key[1], &first))
		return err;
	if (placed && source == binary && !(run->key[0] & AUXTRACE_RUN_RETURNED))
		err = auxtrace_counts__add(run->key[0] & AUXTRACE_RUN_CALLED ? &ran->calls :
					   &ran->jumps, binary->place, first, from, run->count);
	if (err || !auxtrace_binary__address(binary, run->key[2], &last))
		return err;
	return auxtrace_counts__add(&ran->steps, binary->place, first, STARTS, run->count) ?:
	       auxtrace_counts__add(&ran->steps, binary->place, last + 1, ENDS, run->count);
}

int auxtrace_ran__init(struct auxtrace_ran *ran, const struct auxtrace_profile *profile)
{
	struct auxtrace_count *slot;
	u64 level = 0;
	int err;

	*ran = (struct auxtrace_ran) {};
	err = auxtrace_counts__init(&ran->steps) ?: auxtrace_counts__init(&ran->jumps) ?:
	      auxtrace_counts__init(&ran->calls) ?: auxtrace_counts__init(&ran->taken);
	auxtrace_counts__for_each(&profile->runs, slot) {
		if (!err)
			err = add_run(ran, &profile->binaries, slot);
	}
	if (err)
		return err;

	auxtrace_counts__sort(&ran->jumps);
	auxtrace_counts__sort(&ran->calls);
	auxtrace_counts__sort(&ran->steps);
	auxtrace_counts__for_each(&ran->steps, slot) {
		level += slot->key[2] == STARTS ? slot->count : -slot->count;
		slot->count = level;
	}
	return 0;
}

void auxtrace_ran__exit(struct auxtrace_ran *ran)
{
	auxtrace_counts__exit(&ran->steps);
	auxtrace_counts__exit(&ran->jumps);
	auxtrace_counts__exit(&ran->calls);
	auxtrace_counts__exit(&ran->taken);
}

u64 auxtrace_ran__most(const struct auxtrace_ran *ran, const struct auxtrace_binary *binary,
			u64 start, u64 end)
{
	const struct auxtrace_count *step = auxtrace_counts__from(&ran->steps, binary->place,
								  start + 1);
	const struct auxtrace_count *stop = auxtrace_counts__from(&ran->steps, binary->place, end);
	u64 most = step > ran->steps.entries ? step[-1].count : 0;

	for (; step < stop; step++)
		most = max(most, step->count);
	return most;
}

u64 auxtrace_ran__jumps(const struct auxtrace_ran *ran, const struct auxtrace_binary *binary,
			 u64 start, u64 end, u64 target)
{
	const struct auxtrace_count *jump = auxtrace_counts__from(&ran->jumps, binary->place,
								  target);
	const struct auxtrace_count *stop = auxtrace_counts__from(&ran->jumps, binary->place,
								  target + 1);
	u64 count = 0;

	for (; jump < stop; jump++)
		count += jump->key[2] >= start && jump->key[2] < end ? jump->count : 0;
	return count;
}
