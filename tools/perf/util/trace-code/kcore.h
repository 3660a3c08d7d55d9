/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's code in a recording of perf record --kcore. */
#ifndef __PERF_TRACE_CODE_KCORE_H
#define __PERF_TRACE_CODE_KCORE_H

#include "kcore-changes.h"
#include "trace-code/code.h"

struct code_object;

/* A record of kcore_dir/changes */
struct code_change {
	enum kcore_change_kind kind;
	u64 addr, size;
	u64 offset;		/* of its code in the file */
	const char *name;
};

/* It starts all zero, and stays so if the recording has no copy. */
struct code_kcore {
	struct code_image *copy, *changed;
	struct code_change *segments, *changes;		/* the latter by kind and address */
	size_t nr_segments, segments_size, nr_changes, changes_size;
};

/* The images go to @list. Prints every error except -ENOMEM. */
int code_kcore__open(struct code_kcore *kcore, const char *dir, struct list_head *list);
void code_kcore__exit(struct code_kcore *kcore);

/* The first change of @kind from @addr on, or the end */
const struct code_change *code_kcore__from(const struct code_kcore *kcore,
					   enum kcore_change_kind kind, u64 addr);

#define code_kcore__for_each(kcore, kind, change)				\
	for (const struct code_change *change = code_kcore__from(kcore, kind, 0),	\
	     *__end = code_kcore__from(kcore, (kind) + 1, 0); change < __end; change++)

/* The copy's bytes for all of these addresses, or NULL */
u8 *code_kcore__at(const struct code_kcore *kcore, u64 addr, u64 size);

/*
 * Put the changes into the copy, and make sites of those that replaced other code.
 * The sites of @vmlinux, if it has any, get the forms that the copy shows.
 */
int code_kcore__patch(struct code_kcore *kcore, struct code_patches *patches,
		      const struct code_object *vmlinux, const struct code_sites *listed);

#endif /* __PERF_TRACE_CODE_KCORE_H */
