// SPDX-License-Identifier: GPL-2.0
/* Write perf.data, as Documentation/perf.data-file-format.txt describes it. */
#include <errno.h>
#include <linux/kernel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "auxtrace-writer.h"

enum {
	RECORD_HEADER_ATTR	= 64,
	RECORD_HEADER_BUILD_ID	= 67,
	RECORD_FINISHED_ROUND	= 68,
	RECORD_AUXTRACE_INFO	= 70,
	RECORD_AUXTRACE		= 71,
	RECORD_TIME_CONV	= 79,
	RECORD_HEADER_FEATURE	= 80,
	RECORD_COMPRESSED	= 81,
	RECORD_COMPRESSED2	= 83,
};

enum {
	FEATURE_BUILD_ID	= 2,
	FEATURE_ARCH		= 6,
	FEATURE_NRCPUS		= 7,
	FEATURE_CPUID		= 9,
	FEATURE_EVENT_DESC	= 12,
	FEATURE_NUMA_TOPOLOGY	= 14,
	FEATURE_AUXTRACE	= 18,
	FEATURE_COMPRESSED	= 27,
	FEATURE_END		= 32,
};

#define FILE_HEADER_SIZE	104
#define MISC_BUILD_ID_SIZE	(1 << 15)
/* Small and odd, so that records straddle compressed records as they do in real files. */
#define ZSTD_BLOCK_SIZE		1001

struct bytes {
	u8 *data;
	size_t size, room;
};

struct auxtrace_writer {
	struct auxtrace_writer_opts opts;
	FILE *file;
	int err;
	u64 pos, data_offset;
	int nr_events, tracking;
	struct {
		struct perf_event_attr attr;
		char name[64];
	} events[AUXTRACE_WRITER_MAX_EVENTS];
	char cpuid[64];
	struct bytes body;		/* of the record being made */
	struct bytes uncompressed;	/* the kernel's records since perf's last */
	struct bytes index, build_ids;
	bool in_zstd_frame;
};

/* With no @data, append zeros. */
static void append(struct auxtrace_writer *w, struct bytes *to, const void *data, size_t size)
{
	if (!size)
		return;
	if (to->size + size > to->room) {
		u8 *bigger = realloc(to->data, 2 * (to->size + size));

		if (!bigger) {
			w->err = -ENOMEM;
			return;
		}
		to->data = bigger;
		to->room = 2 * (to->size + size);
	}
	if (data)
		memcpy(to->data + to->size, data, size);
	else
		memset(to->data + to->size, 0, size);
	to->size += size;
}

static void put(struct auxtrace_writer *w, const void *data, size_t size)
{
	append(w, &w->body, data, size);
}

static void put32(struct auxtrace_writer *w, u32 value)
{
	put(w, &value, sizeof(value));
}

static void put64(struct auxtrace_writer *w, u64 value)
{
	put(w, &value, sizeof(value));
}

static void put_pair(struct auxtrace_writer *w, u32 first, u32 second)
{
	put32(w, first);
	put32(w, second);
}

static void pad(struct auxtrace_writer *w)
{
	put(w, NULL, -w->body.size & 7);
}

static void put_name(struct auxtrace_writer *w, const char *name)
{
	put(w, name, strlen(name) + 1);
	pad(w);
}

static void put_counted_string(struct auxtrace_writer *w, const char *string)
{
	size_t len = strlen(string), room = roundup(len + 1, 64);

	put32(w, room);
	put(w, string, len);
	put(w, NULL, room - len);
}

static void put_attr(struct auxtrace_writer *w, int event)
{
	size_t known = min_t(size_t, w->opts.attr_size, sizeof(struct perf_event_attr));

	put(w, &w->events[event].attr, known);
	put(w, NULL, w->opts.attr_size - known);
}

static u64 event_id(int event)
{
	return 100 * (event + 1);
}

static void output(struct auxtrace_writer *w, const void *data, size_t size)
{
	if (size && fwrite(data, size, 1, w->file) != 1)
		w->err = -errno;
	w->pos += size;
}

static void output_body(struct auxtrace_writer *w)
{
	output(w, w->body.data, w->body.size);
	w->body.size = 0;
}

static struct perf_event_header body_header(struct auxtrace_writer *w, u32 type, u16 misc)
{
	struct perf_event_header header = { type, misc, sizeof(header) + w->body.size };

	if (header.size != sizeof(header) + w->body.size)
		w->err = -E2BIG;
	return header;
}

static void output_record(struct auxtrace_writer *w, u32 type, u16 misc)
{
	struct perf_event_header header = body_header(w, type, misc);

	output(w, &header, sizeof(header));
	output_body(w);
}

static void save_record(struct auxtrace_writer *w, struct bytes *to, u32 type, u16 misc)
{
	struct perf_event_header header = body_header(w, type, misc);

	append(w, to, &header, sizeof(header));
	append(w, to, w->body.data, w->body.size);
	w->body.size = 0;
}

/* perf record writes one Zstandard frame that never ends. Raw blocks need no library. */
static void compress(struct auxtrace_writer *w)
{
	static const u8 frame_header[] = { 0x28, 0xb5, 0x2f, 0xfd, 0x00, 0x48 };

	for (size_t done = 0; done < w->uncompressed.size; done += ZSTD_BLOCK_SIZE) {
		size_t size = min(w->uncompressed.size - done, (size_t)ZSTD_BLOCK_SIZE);
		size_t lead = w->in_zstd_frame ? 0 : sizeof(frame_header);
		u8 block_header[] = { size << 3, size >> 5, size >> 13 };

		if (w->opts.compress == 2)
			put64(w, lead + sizeof(block_header) + size);
		put(w, frame_header, lead);
		put(w, block_header, sizeof(block_header));
		put(w, w->uncompressed.data + done, size);
		if (w->opts.compress == 2)
			pad(w);
		output_record(w, w->opts.compress == 2 ? RECORD_COMPRESSED2 : RECORD_COMPRESSED, 0);
		w->in_zstd_frame = true;
	}
	w->uncompressed.size = 0;
}

/* Append a feature to the body, if the recording has it. */
static bool put_feature(struct auxtrace_writer *w, int feature)
{
	switch (feature) {
	case FEATURE_BUILD_ID:
		put(w, w->build_ids.data, w->build_ids.size);
		return w->build_ids.size;
	case FEATURE_ARCH:
		put_counted_string(w, "aarch64");
		return true;
	case FEATURE_NRCPUS:
		put_pair(w, w->opts.nr_cpus, w->opts.nr_cpus);
		return true;
	case FEATURE_CPUID:
		if (*w->cpuid)
			put_counted_string(w, w->cpuid);
		return *w->cpuid;
	case FEATURE_EVENT_DESC:
		put_pair(w, w->nr_events, w->opts.attr_size);
		for (int i = 0; i < w->nr_events; i++) {
			put_attr(w, i);
			put32(w, 1);
			put_counted_string(w, w->events[i].name);
			put64(w, event_id(i));
		}
		return true;
	case FEATURE_NUMA_TOPOLOGY:
		if (!w->opts.node_cpus)
			return false;
		put_pair(w, 1, 0);		/* one node; its number */
		put64(w, 0);			/* all of its memory, and what is free */
		put64(w, 0);
		put_counted_string(w, w->opts.node_cpus);
		return true;
	case FEATURE_AUXTRACE:
		if (w->opts.pipe || w->opts.no_index)
			return false;
		if (!w->opts.uncounted_index)
			put64(w, w->index.size / (2 * sizeof(u64)));
		put(w, w->index.data, w->index.size);
		return true;
	case FEATURE_COMPRESSED:
		if (!w->opts.compress)
			return false;
		put_pair(w, 0, 1);		/* version; Zstandard */
		put_pair(w, 1, 1);		/* level; ratio */
		put32(w, 528384);		/* the size of the kernel's ring */
		return true;
	default:
		return false;
	}
}

static void output_pipe_header(struct auxtrace_writer *w)
{
	put(w, "PERFILE2", 8);
	put64(w, 16);
	output_body(w);

	for (int i = 0; i < w->nr_events; i++) {
		put_attr(w, i);
		put64(w, event_id(i));
		output_record(w, RECORD_HEADER_ATTR, 0);
	}
	for (int feature = 0; feature < FEATURE_END; feature++) {
		put64(w, feature);
		if (put_feature(w, feature)) {
			pad(w);
			output_record(w, RECORD_HEADER_FEATURE, 0);
		}
		w->body.size = 0;
	}
}

static void output_file_header(struct auxtrace_writer *w, u64 data_size, u64 features)
{
	u64 attr_size = w->opts.attr_size + 2 * sizeof(u64);
	u64 attrs = FILE_HEADER_SIZE + w->nr_events * sizeof(u64);

	put(w, "PERFILE2", 8);
	put64(w, FILE_HEADER_SIZE);
	put64(w, attr_size);
	put64(w, attrs);
	put64(w, w->nr_events * attr_size);
	put64(w, attrs + w->nr_events * attr_size);
	put64(w, data_size);
	put(w, NULL, 2 * sizeof(u64));
	put64(w, features);
	put(w, NULL, 3 * sizeof(u64));

	for (int i = 0; i < w->nr_events; i++)
		put64(w, event_id(i));
	for (int i = 0; i < w->nr_events; i++) {
		put_attr(w, i);
		put64(w, FILE_HEADER_SIZE + i * sizeof(u64));
		put64(w, sizeof(u64));
	}
	output_body(w);
}

static void begin_kernel_record(struct auxtrace_writer *w)
{
	if (w->data_offset)
		return;
	if (w->opts.pipe)
		output_pipe_header(w);
	else
		output_file_header(w, 0, 0);
	w->data_offset = w->pos;
}

static void begin_user_record(struct auxtrace_writer *w)
{
	begin_kernel_record(w);
	compress(w);
}

static void store_kernel_record(struct auxtrace_writer *w, u32 type, u16 misc)
{
	if (w->opts.compress)
		save_record(w, &w->uncompressed, type, misc);
	else
		output_record(w, type, misc);
}

static void end_kernel_record(struct auxtrace_writer *w, struct auxtrace_writer_id id, u32 type,
			      u16 misc)
{
	bool of_trace = type == PERF_RECORD_AUX || type == PERF_RECORD_ITRACE_START ||
			type == PERF_RECORD_AUX_OUTPUT_HW_ID;
	bool listed = !id.time && (type == PERF_RECORD_FORK || type == PERF_RECORD_COMM ||
				   type == PERF_RECORD_MMAP2);
	int event = of_trace || listed ? 0 : w->tracking;
	const struct perf_event_attr *attr = &w->events[event].attr;
	u64 fields = attr->sample_id_all ? attr->sample_type : 0;
	u64 identifier = listed ? 0 : event_id(event);

	pad(w);
	if (fields & PERF_SAMPLE_TID)
		put_pair(w, id.pid, id.tid);
	if (fields & PERF_SAMPLE_TIME)
		put64(w, id.time);
	if (fields & PERF_SAMPLE_ID)
		put64(w, identifier);
	if (fields & PERF_SAMPLE_STREAM_ID)
		put64(w, identifier);
	if (fields & PERF_SAMPLE_CPU)
		put_pair(w, id.cpu, 0);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		put64(w, identifier);
	store_kernel_record(w, type, misc);
}

struct auxtrace_writer *auxtrace_writer__open(const char *path,
					      const struct auxtrace_writer_opts *opts)
{
	struct auxtrace_writer *w = calloc(1, sizeof(*w));

	if (!w)
		return NULL;
	w->opts = *opts;
	if (!w->opts.attr_size)
		w->opts.attr_size = PERF_ATTR_SIZE_VER7;
	w->file = fopen(path, "w");
	if (!w->file) {
		free(w);
		return NULL;
	}
	return w;
}

static void output_features(struct auxtrace_writer *w)
{
	u64 data_size = w->pos - w->data_offset, features = 0;
	u64 sections[FEATURE_END][2];
	int nr = 0;

	for (int feature = 0; feature < FEATURE_END; feature++) {
		sections[nr][0] = w->pos + w->body.size;
		if (!put_feature(w, feature))
			continue;
		sections[nr][1] = w->pos + w->body.size - sections[nr][0];
		features |= 1ULL << feature;
		nr++;
	}
	for (int i = 0; i < nr; i++)
		sections[i][0] += nr * sizeof(sections[0]);
	output(w, sections, nr * sizeof(sections[0]));
	output_body(w);

	if (fseek(w->file, 0, SEEK_SET))
		w->err = -errno;
	output_file_header(w, data_size, features);
}

int auxtrace_writer__close(struct auxtrace_writer *w)
{
	int err;

	begin_user_record(w);
	if (!w->opts.pipe && !w->opts.killed)
		output_features(w);
	err = fclose(w->file) ? -errno : w->err;
	free(w->body.data);
	free(w->uncompressed.data);
	free(w->index.data);
	free(w->build_ids.data);
	free(w);
	return err;
}

int auxtrace_writer__event(struct auxtrace_writer *w, const char *name,
			   const struct perf_event_attr *attr)
{
	int event = w->nr_events;

	if (w->data_offset || event == AUXTRACE_WRITER_MAX_EVENTS) {
		w->err = -EINVAL;
		return 0;
	}
	w->events[event].attr = *attr;
	w->events[event].attr.size = w->opts.attr_size;
	snprintf(w->events[event].name, sizeof(w->events[event].name), "%s", name);
	if (attr->comm)
		w->tracking = event;
	return w->nr_events++;
}

void auxtrace_writer__cpuid(struct auxtrace_writer *w, const char *cpuid)
{
	snprintf(w->cpuid, sizeof(w->cpuid), "%s", cpuid);
}

void auxtrace_writer__record(struct auxtrace_writer *w, struct auxtrace_writer_id id, u32 type,
			     u16 misc, const void *body, size_t size)
{
	if (type < RECORD_HEADER_ATTR) {
		begin_kernel_record(w);
		put(w, body, size);
		end_kernel_record(w, id, type, misc);
	} else {
		begin_user_record(w);
		put(w, body, size);
		output_record(w, type, misc);
	}
}

void auxtrace_writer__comm(struct auxtrace_writer *w, struct auxtrace_writer_id id,
			   const char *comm, bool exec)
{
	begin_kernel_record(w);
	put_pair(w, id.pid, id.tid);
	put_name(w, comm);
	end_kernel_record(w, id, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
}

void auxtrace_writer__mmap(struct auxtrace_writer *w, struct auxtrace_writer_id id,
			   const struct auxtrace_writer_map *map)
{
	u16 misc = map->cpumode ?: PERF_RECORD_MISC_USER;

	begin_kernel_record(w);
	put_pair(w, id.pid, id.tid);
	put64(w, map->start);
	put64(w, map->len);
	put64(w, map->pgoff);
	if (map->build_id) {
		u8 size[4] = { AUXTRACE_WRITER_BUILD_ID_SIZE };

		misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		put(w, size, sizeof(size));
		put(w, map->build_id, AUXTRACE_WRITER_BUILD_ID_SIZE);
	} else {
		put(w, NULL, 3 * sizeof(u64));	/* device, inode and generation */
	}
	if (map->data)
		misc |= PERF_RECORD_MISC_MMAP_DATA;
	put_pair(w, PROT_READ | (map->data ? PROT_WRITE : PROT_EXEC), MAP_PRIVATE);
	put_name(w, map->name);
	end_kernel_record(w, id, PERF_RECORD_MMAP2, misc);
}

static void task_record(struct auxtrace_writer *w, struct auxtrace_writer_id id, u32 type,
			int pid, int tid)
{
	begin_kernel_record(w);
	put_pair(w, pid, id.pid);
	put_pair(w, tid, id.tid);
	put64(w, id.time);
	end_kernel_record(w, id, type,
			  type == PERF_RECORD_FORK && !id.time ? PERF_RECORD_MISC_FORK_EXEC : 0);
}

void auxtrace_writer__fork(struct auxtrace_writer *w, struct auxtrace_writer_id parent,
			   int pid, int tid)
{
	task_record(w, parent, PERF_RECORD_FORK, pid, tid);
}

void auxtrace_writer__exit(struct auxtrace_writer *w, struct auxtrace_writer_id id)
{
	task_record(w, id, PERF_RECORD_EXIT, id.pid, id.tid);
}

void auxtrace_writer__switch(struct auxtrace_writer *w, struct auxtrace_writer_id id, bool out)
{
	auxtrace_writer__record(w, id, PERF_RECORD_SWITCH, out ? PERF_RECORD_MISC_SWITCH_OUT : 0,
				NULL, 0);
}

void auxtrace_writer__switch_cpu_wide(struct auxtrace_writer *w, struct auxtrace_writer_id id,
				      bool out, int other_pid, int other_tid)
{
	u32 body[] = { other_pid, other_tid };

	auxtrace_writer__record(w, id, PERF_RECORD_SWITCH_CPU_WIDE,
				out ? PERF_RECORD_MISC_SWITCH_OUT : 0, body, sizeof(body));
}

void auxtrace_writer__text_poke(struct auxtrace_writer *w, struct auxtrace_writer_id id, u64 addr,
				const void *old, const void *new, u16 len)
{
	u16 lens[] = { len, len };

	begin_kernel_record(w);
	put64(w, addr);
	put(w, lens, sizeof(lens));
	put(w, old, len);
	put(w, new, len);
	end_kernel_record(w, id, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL);
}

void auxtrace_writer__itrace_start(struct auxtrace_writer *w, struct auxtrace_writer_id id)
{
	u32 body[] = { id.pid, id.tid };

	auxtrace_writer__record(w, id, PERF_RECORD_ITRACE_START, 0, body, sizeof(body));
}

void auxtrace_writer__hw_id(struct auxtrace_writer *w, struct auxtrace_writer_id id, u64 hw_id)
{
	auxtrace_writer__record(w, id, PERF_RECORD_AUX_OUTPUT_HW_ID, 0, &hw_id, sizeof(hw_id));
}

void auxtrace_writer__aux(struct auxtrace_writer *w, struct auxtrace_writer_id id, u64 offset,
			  u64 size, u64 flags)
{
	u64 body[] = { offset, size, flags };

	auxtrace_writer__record(w, id, PERF_RECORD_AUX, 0, body, sizeof(body));
}

void auxtrace_writer__sample(struct auxtrace_writer *w, struct auxtrace_writer_id id,
			     const struct auxtrace_writer_sample *sample)
{
	u64 fields = w->events[sample->event].attr.sample_type;

	begin_kernel_record(w);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		put64(w, event_id(sample->event));
	if (fields & PERF_SAMPLE_IP)
		put64(w, sample->ip);
	if (fields & PERF_SAMPLE_TID)
		put_pair(w, id.pid, id.tid);
	if (fields & PERF_SAMPLE_TIME)
		put64(w, id.time);
	if (fields & PERF_SAMPLE_ADDR)
		put64(w, sample->addr);
	if (fields & PERF_SAMPLE_ID)
		put64(w, event_id(sample->event));
	if (fields & PERF_SAMPLE_STREAM_ID)
		put64(w, event_id(sample->event));
	if (fields & PERF_SAMPLE_CPU)
		put_pair(w, id.cpu, 0);
	if (fields & PERF_SAMPLE_PERIOD)
		put64(w, sample->period);
	put(w, sample->tail, sample->tail_size);
	store_kernel_record(w, PERF_RECORD_SAMPLE, sample->cpumode ?: PERF_RECORD_MISC_USER);
}

void auxtrace_writer__time_conv(struct auxtrace_writer *w, u64 shift, u64 mult, u64 zero)
{
	u8 caps[8] = { true, false };	/* cap_user_time_zero, cap_user_time_short */

	begin_user_record(w);
	put64(w, shift);
	put64(w, mult);
	put64(w, zero);
	put(w, NULL, 2 * sizeof(u64));
	put(w, caps, sizeof(caps));
	output_record(w, RECORD_TIME_CONV, 0);
}

void auxtrace_writer__info(struct auxtrace_writer *w, u32 type, const u64 *priv, size_t nr)
{
	begin_user_record(w);
	put_pair(w, type, 0);
	put(w, priv, nr * sizeof(*priv));
	output_record(w, RECORD_AUXTRACE_INFO, 0);
}

void auxtrace_writer__round(struct auxtrace_writer *w)
{
	begin_user_record(w);
	output_record(w, RECORD_FINISHED_ROUND, 0);
}

void auxtrace_writer__build_id(struct auxtrace_writer *w, const char *name, const u8 *build_id,
			       u16 cpumode)
{
	u16 misc = (cpumode ?: PERF_RECORD_MISC_USER) | MISC_BUILD_ID_SIZE;
	u8 size[4] = { AUXTRACE_WRITER_BUILD_ID_SIZE };

	if (w->opts.pipe)
		begin_user_record(w);
	put32(w, cpumode == PERF_RECORD_MISC_GUEST_KERNEL ? 0 : -1);
	put(w, build_id, AUXTRACE_WRITER_BUILD_ID_SIZE);
	put(w, size, sizeof(size));
	put_name(w, name);
	if (w->opts.pipe)
		output_record(w, RECORD_HEADER_BUILD_ID, misc);
	else
		save_record(w, &w->build_ids, 0, misc);
}

void auxtrace_writer__trace(struct auxtrace_writer *w, struct auxtrace_writer_id id, u32 idx,
			    u64 offset, const void *data, size_t size)
{
	static const u8 zeros[8];
	u64 entry[2];

	begin_user_record(w);
	put64(w, roundup(size, 8));
	put64(w, offset);
	put64(w, w->pos);	/* the reference, which only has to differ between records */
	put_pair(w, idx, id.tid);
	put_pair(w, id.cpu, 0);

	entry[0] = w->pos;
	entry[1] = sizeof(struct perf_event_header) + w->body.size;
	append(w, &w->index, entry, sizeof(entry));

	output_record(w, RECORD_AUXTRACE, 0);
	output(w, data, size);
	output(w, zeros, -size & 7);
}
