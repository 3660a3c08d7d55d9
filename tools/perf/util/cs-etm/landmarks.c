// SPDX-License-Identifier: GPL-2.0
/* Look an address up in the symbols, the unwind tables and the code. */
#include <linux/kernel.h>
#include <string.h>

#include "auxtrace-core.h"
#include "cs-etm/landmarks.h"
#include "map.h"
#include "maps.h"
#include "symbol.h"
#include "thread.h"
#include "trace-code/a64.h"
#include "trace-code/eh-frame.h"
#include "util.h"

/* glibc's setcontext() restores some forty registers after the stack pointer. */
#define MAX_INSNS_AFTER_MOVE	64

/* A64 instructions, less their immediates and the registers that do not matter */
#define IS_MOV_TO_SP(insn)	(((insn) & 0xfffffc1f) == 0x9100001f)
#define IS_ADD_TO_SP(insn)	(((insn) & 0xff8003ff) == 0x910003ff)
#define IS_ADD_REG_TO_SP(insn)	(((insn) & 0xffe003ff) == 0x8b2003ff)
#define IS_POP(insn)		(((insn) & 0xffc003e0) == 0xa8c003e0 || \
				 ((insn) & 0xffe00fe0) == 0xf84007e0)
#define IS_BR_OR_RET(insn)	(((insn) & 0xffbffc1f) == 0xd61f0000)

/* An epilogue may load the stack pointer too, but it then pops the frame. */
static void read_code(struct code_window *window, const struct code_task *task,
		      struct cs_etm_landmark *landmark)
{
	u64 addr = landmark->addr;
	u8 bytes[4];

	for (int i = 0; i < MAX_INSNS_AFTER_MOVE && (!landmark->size || addr != landmark->start);
	     i++) {
		u32 insn;

		addr -= 4;
		if (code_window__read(window, task, addr, bytes, 4) != 4)
			break;
		insn = a64_get(bytes);
		landmark->moves_stack = IS_MOV_TO_SP(insn);
		landmark->adds_to_stack = IS_ADD_REG_TO_SP(insn);
		if (IS_MOV_TO_SP(insn) || IS_ADD_REG_TO_SP(insn) || IS_ADD_TO_SP(insn) ||
		    IS_POP(insn) || IS_BR_OR_RET(insn))
			break;
	}
}

static const struct code_eh_frame *eh_frame_of(struct cs_etm_landmarks *landmarks,
					       struct thread *thread, struct map *map)
{
	const struct code_eh_frame *frame;

	if (!map)
		return NULL;
	frame = code_eh_frames__get(&landmarks->eh_frames, map__dso(map),
				    maps__machine(thread__maps(thread)));
	out_of_memory |= !frame;
	return frame;
}

void cs_etm_landmarks__read(struct cs_etm_landmarks *landmarks, const struct cs_etm_traveller *who,
			    struct cs_etm_landmark *landmark)
{
	u64 addr = landmark->addr;
	bool kernel = addr >= landmarks->window.code->kernel_start;
	const struct code_eh_frame *frame;
	const struct code_eh_range *extent;
	struct addr_location al;
	struct symbol *sym;

	addr_location__init(&al);
	sym = thread__find_symbol(who->thread,
				  kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, addr,
				  &al);
	frame = sym || kernel ? NULL : eh_frame_of(landmarks, who->thread, al.map);
	extent = frame ? code_eh_ranges__find(&frame->functions, al.addr) : NULL;

	landmark->start = addr - al.addr + (sym ? sym->start : extent ? extent->start : al.addr);
	landmark->size = sym ? sym->end - sym->start : extent ? extent->end - extent->start : 0;
	landmark->setjmp = sym && strstr(sym->name, "setjmp");
	if (!kernel)
		read_code(&landmarks->window, &who->task, landmark);
	addr_location__exit(&al);
}

bool cs_etm_landmarks__lands(struct cs_etm_landmarks *landmarks, const struct cs_etm_traveller *who,
			     u64 site, u64 target)
{
	const struct code_eh_frame *frame;
	const struct code_eh_range *call;
	struct addr_location al;
	bool lands;

	addr_location__init(&al);
	frame = eh_frame_of(landmarks, who->thread,
			    thread__find_map(who->thread, PERF_RECORD_MISC_USER, site, &al));
	call = frame ? code_eh_ranges__find(&frame->calls, al.addr) : NULL;
	lands = call && call->landing_pad - al.addr == target - site;
	addr_location__exit(&al);
	return lands;
}
