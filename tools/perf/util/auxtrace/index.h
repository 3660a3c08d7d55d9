/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The trace that has come, by ring, and how far back some is still outstanding.
 *
 * The kernel says in an AUX record which part of a ring it has filled, and perf
 * record saves parts of the ring as buffers. The two need not line up, and
 * either may be missing.
 */
#ifndef __PERF_AUXTRACE_INDEX_H
#define __PERF_AUXTRACE_INDEX_H

#include <stdbool.h>
#include <sys/types.h>

#include "auxtrace/spool.h"

struct perf_record_auxtrace;
struct perf_sample;
union perf_event;

/* A PERF_RECORD_AUXTRACE */
struct auxtrace_saved {
	u64 start, end;		/* in the ring, as far as the input has the bytes */
	u64 size;		/* that the event claims */
	u64 at;			/* for aux_index__data() */
};

/* A PERF_RECORD_AUX */
struct auxtrace_aux {
	u64 start, end;
	u64 flags;
	u32 nr;			/* of the event */
	u32 since;		/* the ring's CPU or thread wrote none of it before this event */
	u32 migrations;		/* so far: how often a start was on another CPU than the last */
	int cpu;
	pid_t tid;
};

struct auxtrace_ring {
	int id;			/* its CPU or, if the recording is per thread, its thread */
	int cpu;		/* these two are of the first buffer, or else AUX record */
	pid_t tid;
	struct auxtrace_spool buffers, auxs;
	size_t nr_whole;	/* AUX records whose bytes have come, or never will */
	size_t buffer;		/* the decoder sets this to the first that it may still read */
	bool unsorted;
	void *priv;

	/* private: */
	struct auxtrace_spool switches;
	u32 since;		/* trace from this event on may be in no AUX record yet; or 0 */
	u32 left;		/* the event at which the traced thread left, or 0 */
};

struct aux_index {
	struct perf_session *session;
	struct intlist *rings;		/* @priv is the ring */
	bool per_thread, cpu_wide;	/* the second: there are switch events of whole CPUs */
	size_t nr_buffers;
	u64 bytes;
	/* Optional: the ring's sink, from 1 to AUXTRACE_MAX_SINKS, or 0 if it shares none */
	unsigned int (*sink_of)(struct aux_index *index, const struct auxtrace_ring *ring);

	/* private: */
	struct auxtrace_spool piped, early;
	void *file;
	u64 file_size;
	bool whole_cpus, aux_without_cpu;
	bool unannounced;		/* trace came from a ring with no ITRACE_START */
	u32 frozen;			/* a later buffer may change trace from this event on */
	int started_last;
	u32 migrations;
};

#define AUXTRACE_MAX_SINKS	8193

int aux_index__init(struct aux_index *index, struct perf_session *session);
void aux_index__exit(struct aux_index *index);

/* From process_auxtrace_event(): take the event's data, which is then at @*at. */
int aux_index__read(struct aux_index *index, const struct perf_record_auxtrace *event, u64 *at);
/* The data at @at. @*size is lowered if the input was cut short. */
const u8 *aux_index__data(const struct aux_index *index, u64 at, u64 *size);
int aux_index__add_buffer(struct aux_index *index, const struct perf_record_auxtrace *event,
			  u64 at);
/* Take note of side-band event number @nr. */
int aux_index__add_event(struct aux_index *index, const union perf_event *event,
			 const struct perf_sample *sample, u32 nr);

struct auxtrace_marks {
	u32 whole;		/* the AUX records up to this event have all their bytes */
	u32 watermark;		/* all trace from before this event is in those */
	u32 last_aux;		/* the last of those */
};

/* Look at the events up to number @nr. At the @end of the input, nothing is outstanding. */
int aux_index__settle(struct aux_index *index, u32 nr, bool end, struct auxtrace_marks *marks);

/* Free the piped trace that is before @at, and before the @buffer of every ring. */
void aux_index__release(struct aux_index *index, u64 at);

/* NULL if nothing is known of it */
struct auxtrace_ring *aux_index__ring(const struct aux_index *index, int id);

/* If the first switch after event @from brought a traced thread, by event @to: that; else @from */
u32 auxtrace_ring__first_start(const struct auxtrace_ring *ring, u32 from, u32 to);

static inline size_t auxtrace_ring__nr_buffers(const struct auxtrace_ring *ring)
{
	return auxtrace_spool__nr(&ring->buffers, struct auxtrace_saved);
}

static inline size_t auxtrace_ring__nr_auxs(const struct auxtrace_ring *ring)
{
	return auxtrace_spool__nr(&ring->auxs, struct auxtrace_aux);
}

static inline struct auxtrace_saved *auxtrace_ring__buffer(const struct auxtrace_ring *ring,
							   size_t i)
{
	return (struct auxtrace_saved *)ring->buffers.data + i;
}

static inline struct auxtrace_aux *auxtrace_ring__aux(const struct auxtrace_ring *ring, size_t i)
{
	return (struct auxtrace_aux *)ring->auxs.data + i;
}

#endif /* __PERF_AUXTRACE_INDEX_H */
