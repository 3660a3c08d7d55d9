// SPDX-License-Identifier: GPL-2.0
/* Find where the sound part of a damaged perf.data file ends. */
#include <byteswap.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/bitmap.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "auxtrace.h"
#include "compress.h"
#include "data.h"
#include "data-salvage.h"
#include "debug.h"
#include "event.h"
#include "header.h"
#include "session.h"

/* Far more than the 64 KiB of a compressed record expand to. Little of it is touched. */
#define MAX_EXPANDED	(256 << 20)

struct scan {
	struct perf_header *header;
	int fd;
	union perf_event *event;
	struct zstd_data zstd;
	void *expanded;
	bool has_trace;
};

static u64 file_u64(const struct perf_header *header, u64 value)
{
	return header->needs_swap ? bswap_64(value) : value;
}

/* The size of the buffer to decompress into was in a feature. Measure it. */
static bool scan_compressed(struct scan *scan, void *data, u64 size)
{
	struct perf_env *env = &scan->header->env;
	size_t expanded;

	if (data + size > (void *)scan->event + scan->event->header.size || size > UINT16_MAX)
		return false;

	expanded = zstd_decompress_stream(&scan->zstd, data, size, scan->expanded, MAX_EXPANDED);
	env->comp_mmap_len = max_t(u32, env->comp_mmap_len, expanded + 1);
	return expanded;
}

/* So was the architecture, and perf would take the host's for it. */
static void scan_auxtrace_info(struct scan *scan)
{
	struct perf_header *header = scan->header;
	u32 type = scan->event->auxtrace_info.type;

	if (header->needs_swap)
		type = bswap_32(type);
	if ((type == PERF_AUXTRACE_CS_ETM || type == PERF_AUXTRACE_ARM_SPE) &&
	    !header->env.arch && !perf_header__has_feat(header, HEADER_ARCH))
		header->env.arch = strdup("aarch64");
}

/* The size of the record at @pos with what follows it, or 0 if it is not whole. */
static u64 scan_record(struct scan *scan, u64 pos, u64 end)
{
	union perf_event *event = scan->event;
	ssize_t size = sizeof(event->header);

	if (pread(scan->fd, event, size, pos) != size)
		return 0;
	if (scan->header->needs_swap)
		perf_event_header__bswap(&event->header);

	size = event->header.size - size;
	if (size < 0 || event->header.size > end - pos)
		return 0;
	if (event->header.type < PERF_RECORD_USER_TYPE_START)
		return event->header.size;
	if (pread(scan->fd, &event->header + 1, size, pos + sizeof(event->header)) != size)
		return 0;

	switch (event->header.type) {
	case PERF_RECORD_AUXTRACE:
		if (event->header.size != sizeof(event->auxtrace))
			return 0;
		/* A part of the trace is of use. */
		return event->header.size +
		       min_t(u64, file_u64(scan->header, event->auxtrace.size),
			     round_down(end - pos - event->header.size, sizeof(u64)));
	case PERF_RECORD_AUXTRACE_INFO:
		scan->has_trace = true;
		scan_auxtrace_info(scan);
		break;
	case PERF_RECORD_COMPRESSED:
		if (!scan_compressed(scan, event->pack.data, size))
			return 0;
		break;
	case PERF_RECORD_COMPRESSED2:
		if (!scan_compressed(scan, event->pack2.data,
				     file_u64(scan->header, event->pack2.data_size)))
			return 0;
		break;
	default:
		break;
	}
	return event->header.size;
}

static int keep_whole_records(struct perf_header *header, int fd, u64 end)
{
	struct scan scan = {
		.header = header,
		.fd = fd,
		.event = zalloc(UINT16_MAX + sizeof(*scan.event)),
		.expanded = malloc(MAX_EXPANDED),
	};
	u64 pos = header->data_offset, size = 1;
	int ret = -ENOMEM;

	if (scan.event && scan.expanded && !zstd_init(&scan.zstd, 0)) {
		for (; pos < end && size; pos += size)
			size = scan_record(&scan, pos, end);
		/* A file that claims no data is a killed recording, and was not cut. */
		ret = header->data_size && !scan.has_trace;
		header->data_size = pos - header->data_offset;
		zstd_fini(&scan.zstd);
	}
	free(scan.expanded);
	free(scan.event);
	return ret;
}

/* Forget the features from the first that is not whole. Returns whether there was one. */
static bool drop_cut_features(struct perf_header *header, int fd, u64 file_size)
{
	u64 pos = header->feat_offset;
	struct perf_file_section sec;
	bool cut;
	int feat;

	cut = bitmap_weight(header->adds_features, HEADER_FEAT_BITS) * sizeof(sec) >
	      file_size - pos;
	for_each_set_bit(feat, header->adds_features, HEADER_FEAT_BITS) {
		cut = cut || pread(fd, &sec, sizeof(sec), pos) != sizeof(sec) ||
		      file_u64(header, sec.offset) > file_size ||
		      file_u64(header, sec.size) > file_size - file_u64(header, sec.offset);
		if (cut)
			perf_header__clear_feat(header, feat);
		pos += sizeof(sec);
	}
	return cut;
}

int perf_session__salvage(struct perf_session *session)
{
	struct perf_header *header = &session->header;
	const char *path = session->data->file.path;
	int fd = perf_data__fd(session->data);
	u64 claimed = header->data_size, end;
	struct stat st;

	if (fstat(fd, &st))
		return -errno;
	if (!S_ISREG(st.st_mode))
		return 0;

	end = st.st_size;
	if (end < header->data_offset) {
		pr_err("%s is cut short before its first record.\n", path);
		return -EINVAL;
	}

	if (claimed && claimed <= end - header->data_offset) {
		if (!drop_cut_features(header, fd, end))
			return 0;
		pr_warning("WARNING: %s is cut short after its last record.\n", path);
		end = header->feat_offset;
	} else {
		/* Our caller has warned of a size of 0. */
		if (claimed)
			pr_warning("WARNING: %s is cut short: it has %" PRIu64 " of its %" PRIu64 " bytes of records.\n",
				   path, end - header->data_offset, claimed);
		bitmap_zero(header->adds_features, HEADER_FEAT_BITS);
	}
	if (!perf_header__has_feat(header, HEADER_BUILD_ID))
		pr_warning("Reading the records that it holds, without the table of build IDs to check binaries against.\n");
	return keep_whole_records(header, fd, end);
}

union perf_event *perf_session__trim_auxtrace(struct perf_session *session,
					      union perf_event *event, u64 file_offset,
					      struct perf_record_auxtrace *copy)
{
	struct perf_header *header = &session->header;
	u64 start = file_offset + sizeof(*copy), end = header->data_offset + header->data_size;

	/* The files of a directory have sizes of their own, and no trace. */
	if (event->header.type != PERF_RECORD_AUXTRACE || event->header.size != sizeof(*copy) ||
	    session->data->dir.nr || start > end ||
	    file_u64(header, event->auxtrace.size) <= end - start)
		return event;

	pr_warning("WARNING: the last buffer of trace has %" PRIu64 " of its %" PRIu64 " bytes.\n",
		   end - start, file_u64(header, event->auxtrace.size));
	*copy = event->auxtrace;
	copy->size = file_u64(header, end - start);
	return (union perf_event *)copy;
}
