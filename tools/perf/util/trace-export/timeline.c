// SPDX-License-Identifier: GPL-2.0
/* Write Perfetto's track events, or the complete events of Chrome's trace format. */
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "trace-export/protobuf.h"
#include "trace-export/text.h"
#include "trace-export/timeline.h"
#include "util.h"

#define BUFFER_SIZE	(256 * 1024)
/* A longer name is cut. With each byte escaped, an event still fits the room after the buffer. */
#define MAX_NAME	4000
#define ROOM		(4 * MAX_NAME)

/* A browser gives a page a few gigabytes, and a string of JSON at most 512 MB. */
#define MAX_SLICES	10000000
#define MAX_JSON_SIZE	(256 << 20)

#define FRACTIONS	8192
#define DAY		(24 * 3600 * 1000000000ULL)

/* The numbers of fields and values in Perfetto's messages */
enum { TRACE_PACKET = 1 };
enum {
	PACKET_TIME = 8, PACKET_SEQUENCE = 10, PACKET_EVENT, PACKET_INTERNED, PACKET_FLAGS,
	PACKET_TRACK = 60,
};
enum { FLAGS_CLEARED = 1, FLAGS_NEEDS_STATE };
enum { EVENT_TYPE = 9, EVENT_NAME_ID, EVENT_TRACK, EVENT_NAME = 23 };
enum { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT };
enum { INTERNED_EVENT_NAME = 2, NAME_ID = 1, NAME_TEXT = 2 };
enum { TRACK_ID = 1, TRACK_NAME, TRACK_PROCESS, TRACK_THREAD };
enum { TASK_PID = 1, THREAD_TID, THREAD_NAME = 5, PROCESS_NAME };

static void flush(struct auxtrace_timeline *timeline)
{
	timeline->size += timeline->at - timeline->buf;
	fwrite(timeline->buf, 1, timeline->at - timeline->buf, timeline->out);
	timeline->at = timeline->buf;
}

static void commit(struct auxtrace_timeline *timeline, u8 *end)
{
	timeline->at = end;
	if (end >= timeline->buf + BUFFER_SIZE)
		flush(timeline);
}

/* Returns where its fields go. */
static u8 *open_packet(struct auxtrace_timeline *timeline)
{
	return protobuf__open(timeline->at, TRACE_PACKET);
}

static void close_packet(struct auxtrace_timeline *timeline, u8 *end)
{
	commit(timeline,
	       protobuf__close(timeline->at + 2, protobuf__number(end, PACKET_SEQUENCE, 1)));
}

static u8 *put(u8 *at, const char *text)
{
	return mempcpy(at, text, strlen(text));
}

/*
 * JSON has microseconds, and its readers add a start and a duration in floating point. With
 * decimal fractions the sum is inexact, and slices overlap. So time is in binary fractions,
 * of which a double holds twelve days.
 */
static u64 to_fractions(struct auxtrace_timeline *timeline, u64 ns)
{
	if (!timeline->origin && ns >= 10 * DAY && !timeline->nr_slices)
		timeline->origin = ns - ns % DAY - DAY;
	ns -= min(ns, timeline->origin);
	return ns / 1000 * FRACTIONS + (ns % 1000 * FRACTIONS + 500) / 1000;
}

static u8 *put_time(u8 *at, u64 fractions)
{
	at = auxtrace__decimal(at, fractions / FRACTIONS, 1);
	return auxtrace__decimal(put(at, "."),
				 fractions % FRACTIONS * (10000000000000ULL / FRACTIONS), 13);
}

/* The idle task and unknown threads have a track for each CPU. */
static u8 *put_ids(u8 *at, const struct auxtrace_track *track)
{
	at = auxtrace__decimal(put(at, ",\"pid\":"), max(track->pid, 0), 1);
	return auxtrace__decimal(put(at, ",\"tid\":"),
				 track->tid > 0 ? (u32)track->tid : track->id + (1 << 30), 1);
}

/* For the caller to free, or NULL */
static char *prepare_name(const struct auxtrace_timeline *timeline, const char *name)
{
	char cut[2 * MAX_NAME + 1], *at = cut;

	for (const char *c = name; *c && c < name + MAX_NAME; c++) {
		if (timeline->json && (*c == '"' || *c == '\\'))
			*at++ = '\\';
		*at++ = *c;
	}
	*at = 0;
	return auxtrace__utf8(cut);
}

int auxtrace_timeline__start(struct auxtrace_timeline *timeline)
{
	timeline->buf = malloc(BUFFER_SIZE + ROOM);
	timeline->at = timeline->buf;
	if (!timeline->buf)
		return -ENOMEM;
	if (timeline->json)
		commit(timeline, put(timeline->at, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
				     "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":0,\"tid\":0,\"args\":{\"name\":\"CPUs\"}}"));
	else
		close_packet(timeline,
			     protobuf__number(open_packet(timeline), PACKET_FLAGS, FLAGS_CLEARED));
	return 0;
}

void auxtrace_timeline__finish(struct auxtrace_timeline *timeline)
{
	if (!timeline->buf)
		return;
	if (timeline->json)
		timeline->at = put(timeline->at, "\n]}\n");
	flush(timeline);
	zfree(&timeline->buf);
	while (timeline->quoted_size)
		free(timeline->quoted[--timeline->quoted_size]);
	zfree(&timeline->quoted);
}

bool auxtrace_timeline__too_large(const struct auxtrace_timeline *timeline)
{
	return timeline->json ? timeline->size > MAX_JSON_SIZE : timeline->nr_slices > MAX_SLICES;
}

static void describe(struct auxtrace_timeline *timeline, const struct auxtrace_track *track,
		     bool process, const char *name)
{
	u8 *at, *descriptor, *task;

	if (timeline->json) {
		at = put(put(timeline->at, ",\n{\"ph\":\"M\",\"name\":\""),
			 process ? "process_name\"" : "thread_name\"");
		commit(timeline,
		       put(put(put(put_ids(at, track), ",\"args\":{\"name\":\""), name), "\"}}"));
		return;
	}

	descriptor = protobuf__open(open_packet(timeline), PACKET_TRACK);
	at = protobuf__number(descriptor, TRACK_ID, process ? 1ULL << 32 | track->pid : track->id);
	if (track->tid > 0) {
		task = protobuf__open(at, process ? TRACK_PROCESS : TRACK_THREAD);
		at = protobuf__number(task, TASK_PID, track->pid > 0 ? track->pid : track->tid);
		at = process ? at : protobuf__number(at, THREAD_TID, track->tid);
		at = protobuf__close(task,
				     protobuf__string(at, process ? PROCESS_NAME : THREAD_NAME,
						      name));
	} else {
		at = protobuf__string(at, TRACK_NAME, name);
	}
	close_packet(timeline, protobuf__close(descriptor, at));
}

int auxtrace_timeline__track(struct auxtrace_timeline *timeline, struct auxtrace_track *track,
			     const char *name)
{
	char with_cpu[64], *text;

	scnprintf(with_cpu, sizeof(with_cpu), "%s on CPU %d", name, track->cpu);
	text = prepare_name(timeline, track->tid > 0 || track->cpu < 0 ? name : with_cpu);
	if (!text)
		return -ENOMEM;
	track->id = track->id ?: ++timeline->nr_tracks;
	if (track->tid > 0 && track->tid == track->pid)
		describe(timeline, track, true, text);
	describe(timeline, track, false, text);
	free(text);
	return 0;
}

static int announce(struct auxtrace_timeline *timeline, struct auxtrace_function *function)
{
	char *name = prepare_name(timeline, function->name);
	u8 *at, *interned, *entry;

	if (!name ||
	    (timeline->json && realloc_array_as_needed(timeline->quoted, timeline->quoted_size,
						       (size_t)function->number, NULL))) {
		free(name);
		return -ENOMEM;
	}
	function->announced = true;
	if (timeline->json) {
		timeline->quoted[function->number] = name;
		return 0;
	}

	interned = protobuf__open(open_packet(timeline), PACKET_INTERNED);
	entry = protobuf__open(interned, INTERNED_EVENT_NAME);
	at = protobuf__string(protobuf__number(entry, NAME_ID, function->number), NAME_TEXT, name);
	at = protobuf__close(interned, protobuf__close(entry, at));
	close_packet(timeline, protobuf__number(at, PACKET_FLAGS, FLAGS_NEEDS_STATE));
	free(name);
	return 0;
}

static __always_inline void write_event(struct auxtrace_timeline *timeline, u32 track, int type,
					u64 time, u32 name_id, const char *name)
{
	u8 *event = protobuf__open(protobuf__number(open_packet(timeline), PACKET_TIME, time),
				   PACKET_EVENT);
	u8 *at = protobuf__number(protobuf__number(event, EVENT_TYPE, type), EVENT_TRACK, track);

	if (name)
		at = protobuf__string(at, EVENT_NAME, name);
	if (type == TYPE_BEGIN)
		at = protobuf__number(at, EVENT_NAME_ID, name_id);
	at = protobuf__close(event, at);
	close_packet(timeline, type == TYPE_BEGIN ? protobuf__number(at, PACKET_FLAGS,
								     FLAGS_NEEDS_STATE) : at);
}

int auxtrace_timeline__begin(struct auxtrace_timeline *timeline, const struct auxtrace_track *track,
			     struct auxtrace_function *function, u64 *start)
{
	if (!function->announced && announce(timeline, function))
		return -ENOMEM;
	if (timeline->json)
		*start = max(to_fractions(timeline, *start), *start < track->time ? 0 : track->end);
	else
		write_event(timeline, track->id, TYPE_BEGIN, *start, function->number, NULL);
	return 0;
}

static u8 *put_event(u8 *at, const struct auxtrace_track *track, const char *name, u64 time)
{
	at = put(put(put(at, ",\n{\"name\":\""), name), "\",\"cat\":\"perf\"");
	return put_time(put(put_ids(at, track), ",\"ts\":"), time);
}

void auxtrace_timeline__end(struct auxtrace_timeline *timeline, struct auxtrace_track *track,
			    const struct auxtrace_function *function, u64 start, u64 time)
{
	u8 *at;

	timeline->nr_slices++;
	if (!timeline->json) {
		write_event(timeline, track->id, TYPE_END, time, 0, NULL);
		return;
	}
	/* Readers nest slices wrongly that are empty, or that have the same start and end. */
	track->end = max(start + 1, track->end + (start == track->start));
	track->end = max(track->end, to_fractions(timeline, time));
	track->start = start;
	track->time = time;
	at = put_event(timeline->at, track, timeline->quoted[function->number], start);
	at = put_time(put(at, ",\"ph\":\"X\",\"dur\":"), track->end - start);
	commit(timeline, put(at, "}"));
}

void auxtrace_timeline__instant(struct auxtrace_timeline *timeline,
				const struct auxtrace_track *track, const char *text, u64 time)
{
	if (timeline->json)
		commit(timeline,
		       put(put_event(timeline->at, track, text, to_fractions(timeline, time)),
			   ",\"ph\":\"i\",\"s\":\"t\"}"));
	else
		write_event(timeline, track->id, TYPE_INSTANT, time, 0, text);
}
