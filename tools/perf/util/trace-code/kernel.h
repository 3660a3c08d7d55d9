/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's code, in layers. From the top: BPF programs, for their lifetimes; the
 * copy of kcore; what perf record saved beside it; vmlinux; modules and perf's other maps.
 */
#ifndef __PERF_TRACE_CODE_KERNEL_H
#define __PERF_TRACE_CODE_KERNEL_H

#include "trace-code/kcore.h"
#include "trace-code/link.h"

struct machine;
struct perf_record_ksymbol;
struct perf_session;

struct code_kernel {
	/* The caller sets these. */
	struct perf_session *session;
	struct trace_code *code;
	struct list_head *images;
	bool wants_vmlinux;		/* for its addresses, even where kcore has the code */

	struct code_kcore kcore;

	/* private: */
	struct code_object vmlinux;
	struct code_linker linker;
	struct list_head modules;
	u64 alias;			/* of the trampoline */
	u32 unloaded;			/* the last event at which a BPF program ended */
	bool adding_copy;
};

/* All of these print every error except -ENOMEM. */
int code_kernel__init(struct code_kernel *kernel);
void code_kernel__exit(struct code_kernel *kernel);

int code_kernel__add_ksymbol(struct code_kernel *kernel, const struct perf_record_ksymbol *event,
			     u32 nr);
/* Add the other layers, and a guest's kernel. perf must have the kernel's maps by now. */
int code_kernel__map(struct code_kernel *kernel);
/* Once those are committed: give perf a map for each module and for the trampoline. */
int code_kernel__name(struct code_kernel *kernel);

#endif /* __PERF_TRACE_CODE_KERNEL_H */
