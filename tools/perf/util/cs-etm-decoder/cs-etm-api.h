/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The CoreSight decoder, as the rest of perf sees it: streams go in, and batches
 * of ranges and elements come out in order.
 *
 * Unless it says otherwise, a function is for the main thread. The batches hold
 * the same whichever decoder wrote them, and however many threads took part.
 */
#ifndef __PERF_CS_ETM_API_H
#define __PERF_CS_ETM_API_H

#include <errno.h>
#include <linux/compiler.h>
#include <linux/rbtree.h>

#include "cs-etm-clock.h"
#include "cs-etm-element.h"
#include "cs-etm-frame.h"
#include "cs-etm-traceid.h"
#include "trace-code/code.h"

/* A multiple of CS_ETM_PAGE_SIZE */
#define CS_ETM_PIECE_SIZE	(32 * 1024)
#define CS_ETM_MAX_THREADS	256

enum cs_etm_choice {
	CS_ETM_DECODER_AUTO,
	CS_ETM_DECODER_NATIVE,
	CS_ETM_DECODER_OPENCSD,
};

/* An offset in an image, or without one an address in the kernel's text */
struct cs_etm_site {
	const struct code_image *image;
	u64 offset;
};

/* How often a taken branch led to so many A64 instructions, up to the next taken branch */
struct cs_etm_run {
	struct cs_etm_site from, first;
	enum cs_etm_branch branch;
	u32 nr_insns;
	s64 count;		/* if negative, it takes back what was counted */
};

/*
 * Takes runs, in any order and on the main thread, in place of their ranges. The batches
 * keep whatever the native decoder does not count. They then have fewer timestamps and
 * cycles, depend on the number of threads, and leave the runs out of their counts.
 */
struct cs_etm_counter {
	int (*add)(struct cs_etm_counter *counter, const struct cs_etm_run *run);
};

/* What holds for all of a recording. The function is called from any thread. */
struct cs_etm_setup {
	struct trace_code *code;
	enum cs_etm_choice choice;
	/* 1: one instruction for each address packet, and read no code. 2: for each sync point. */
	unsigned int quick;
	/* The time that goes into elements, or NULL for the timestamp itself */
	u64 (*to_time)(const struct cs_etm_setup *setup, u64 timestamp);
	/* The times of side-band events 0 to @nr_events, if those are on the same clock */
	const u64 *event_times;
	u32 nr_events;
	struct cs_etm_counter *counter;	/* or NULL */
	u64 text_start, text_size;	/* the code of the kernel that it may be given */
};

enum cs_etm_turn_kind {
	CS_ETM_TURN_START,	/* the unit is started for the thread */
	CS_ETM_TURN_IN,
	CS_ETM_TURN_OUT,	/* the thread is about to leave */
};

/* From @event on, a CPU ran this thread. An ID that is not known is -1. */
struct cs_etm_turn {
	u32 event;
	pid_t pid, tid;
	enum cs_etm_turn_kind kind;
	u32 starts;		/* of the unit, up to and including this turn */
	u32 same_pid, same_tid;	/* so many turns just before it have the same */
};

/* What one unit wrote between being started and being stopped */
struct cs_etm_stream {
	const struct cs_etm_unit *unit;
	struct cs_etm_bytes bytes;
	pid_t tid;		/* until the trace names one */
	u32 first_event, last_event;	/* it was written between these */
	bool headless;		/* its start is expected to be missing */

	/* For where the trace names no thread */
	const struct cs_etm_turn *turns;
	u32 nr_turns;
	u32 starts;		/* of the unit, before the stream */
	bool counted;		/* the starts that the trace shows are real ones */
	u32 unseen;		/* and so many more gave no trace, which may be any of them */
};

/* A stretch of a stream that a worker may decode ahead of need */
struct cs_etm_piece {
	const struct cs_etm_stream *stream;
	size_t pos, end;
	/* Workers take pieces in the order of these three. */
	u32 after;
	u64 time, order;

	/* private: */
	struct rb_node node;
	struct cs_etm_job *job;
	bool planned;
};

struct cs_etm_decoders *cs_etm_decoders__new(const struct cs_etm_setup *setup);
/* All cursors must have been closed, and all planned pieces dropped. */
void cs_etm_decoders__delete(struct cs_etm_decoders *decoders);
/* The threads include the caller. There are fewer if memory is short. */
void cs_etm_decoders__add_threads(struct cs_etm_decoders *decoders, unsigned int nr_threads);
/* Let a worker decode @piece, if that can be done and is worth it. */
void cs_etm_decoders__plan(struct cs_etm_decoders *decoders, struct cs_etm_piece *piece);
/* Take @piece back from the workers, if they have it. */
void cs_etm_decoders__drop(struct cs_etm_decoders *decoders, struct cs_etm_piece *piece);
/* Give the setup's counter, if any, the last runs. All pieces must have been dropped. */
int cs_etm_decoders__flush(struct cs_etm_decoders *decoders);

/* A place in the batches of a stream, from which one can also look ahead */
struct cs_etm_cursor {
	struct cs_etm_reader *reader;
	struct cs_etm_batch *batch;	/* NULL at the end */
	u32 range, elem;		/* the next of each */
	u64 count;			/* of instructions before the batch */
};

/*
 * Read a stream from the first of @pieces on, which cover the rest of it. The
 * count goes on from the last stream. Close the cursor even if this fails.
 */
int cs_etm_cursor__open(struct cs_etm_cursor *cursor, struct cs_etm_decoders *decoders,
			struct cs_etm_piece *pieces, size_t nr_pieces);
void cs_etm_cursor__close(struct cs_etm_cursor *cursor);

int cs_etm_cursor__next_batch(struct cs_etm_cursor *cursor);

/* To look ahead: link the batch after @batch to it, if there is one. */
int cs_etm_cursor__fetch(struct cs_etm_cursor *cursor, struct cs_etm_batch *batch);

/* The number of instructions before the next range */
static inline u64 cs_etm_cursor__count(const struct cs_etm_cursor *cursor)
{
	return cursor->count +
	       (cursor->batch ? cs_etm_batch__count(cursor->batch, cursor->range) : 0);
}

/* How far into the stream's bytes an open cursor has come, roughly */
size_t cs_etm_cursor__pos(const struct cs_etm_cursor *cursor);
/* NULL while the native decoder is at work */
const char *cs_etm_cursor__why_opencsd(const struct cs_etm_cursor *cursor);

/*
 * Settle the switches of the setup's code by the kernel's trace in these streams.
 * No code must have been decoded yet.
 */
int cs_etm_streams__learn(const struct cs_etm_stream **streams, size_t nr,
			  const struct cs_etm_setup *setup, struct code_site_counts *counts);

/* These look at packets and read no code. Any thread may call them. */

/* The first time in @piece, or 0 */
u64 cs_etm_piece__time(const struct cs_etm_piece *piece, const struct cs_etm_setup *setup);
bool cs_etm_stream__syncs_at(const struct cs_etm_stream *stream, size_t pos);
/* Could a context packet name @tid? */
bool cs_etm_stream__may_name(const struct cs_etm_stream *stream, pid_t tid);
/* Does @test hold for each thread of @piece? False if its trace does not name them. */
bool cs_etm_piece__all_threads(const struct cs_etm_piece *piece,
			       bool (*test)(void *data, pid_t tid), void *data);
/* Was the unit ever started without context IDs? */
bool cs_etm_stream__lacks_ids(const struct cs_etm_stream *stream);
/* Add the starts of the unit to @*starts. False if one of them may be something else. */
bool cs_etm_stream__count_starts(const struct cs_etm_stream *stream, u32 *starts);

/* The size of the instruction that starts with these two bytes */
unsigned int cs_etm_insn__size(enum cs_etm_insn_set set, const u8 bytes[2]);

/* Would the trace of one A64 instruction be that of the other? */
bool cs_etm_insn__a64_alike(u32 a, u32 b);

/* Do these four bytes end in a supervisor call? */
bool cs_etm_insn__ends_in_svc(enum cs_etm_insn_set set, const u8 bytes[4]);

/* The target of the direct A64 branch that ends @range, or 0 */
u64 cs_etm_range__target(struct code_window *window, const struct code_task *task,
			 const struct cs_etm_range *range);

/* A buffer whose packets OpenCSD is to list */
struct cs_etm_listing {
	/* By trace ID. A buffer without frames has one. */
	const struct cs_etm_unit *units[CS_ETM_NR_TRACE_IDS];
	bool framed;
	const u8 *data;
	size_t size;
	u64 offset;		/* what to call the first byte */
	void (*print)(const struct cs_etm_listing *listing, const char *line);
};

#ifdef HAVE_CSTRACE_SUPPORT
#define CS_ETM_HAVE_OPENCSD	true
int cs_etm_listing__print(const struct cs_etm_listing *listing);
#else
#define CS_ETM_HAVE_OPENCSD	false
static inline int cs_etm_listing__print(const struct cs_etm_listing *listing __maybe_unused)
{
	return -EOPNOTSUPP;
}
#endif

#endif /* __PERF_CS_ETM_API_H */
