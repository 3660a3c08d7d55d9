/* SPDX-License-Identifier: GPL-2.0 */
/* What a call stack needs to know about the two ends of a branch. */
#ifndef __PERF_CS_ETM_LANDMARKS_H
#define __PERF_CS_ETM_LANDMARKS_H

#include <linux/hash.h>

#include "auxtrace/dsos.h"
#include "trace-code/code.h"

#define CS_ETM_LANDMARK_BITS	12

struct thread;

struct cs_etm_landmark {
	u64 addr, view;
	u64 start;		/* of its function; @addr if none is known */
	u32 size;		/* of that, or 0 */
	bool setjmp;		/* a call of it may return again */
	bool moves_stack;	/* on its way to @addr, the code has loaded the stack pointer */
	bool adds_to_stack;	/* or has added a register to it, as an unwinder does */
};

struct cs_etm_landmarks {
	struct code_window window;
	struct auxtrace_dsos eh_frames;
	struct cs_etm_landmark cache[1 << CS_ETM_LANDMARK_BITS];
};

/* A thread, as the decoder and perf know it */
struct cs_etm_traveller {
	struct code_task task;
	struct thread *thread;
};

void cs_etm_landmarks__read(struct cs_etm_landmarks *landmarks, const struct cs_etm_traveller *who,
			    struct cs_etm_landmark *landmark);

/* It holds until the next call. */
static inline const struct cs_etm_landmark *cs_etm_landmarks__get(struct cs_etm_landmarks *landmarks,
								  const struct cs_etm_traveller *who,
								  u64 addr)
{
	struct cs_etm_landmark *landmark = &landmarks->cache[hash_64(addr, CS_ETM_LANDMARK_BITS)];
	u64 view = code_view__key(trace_code__view(landmarks->window.code, &who->task, addr));

	if (landmark->addr != addr || landmark->view != view) {
		*landmark = (struct cs_etm_landmark) { .addr = addr, .view = view };
		cs_etm_landmarks__read(landmarks, who, landmark);
	}
	return landmark;
}

/* Does an exception from the call that holds @site land at @target? */
bool cs_etm_landmarks__lands(struct cs_etm_landmarks *landmarks, const struct cs_etm_traveller *who,
			     u64 site, u64 target);

#endif /* __PERF_CS_ETM_LANDMARKS_H */
