// SPDX-License-Identifier: GPL-2.0
/* Map the trace of a file where it lies, and that of a pipe from an unlinked copy. */
#include <errno.h>
#include <limits.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <perf/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "auxtrace/spool.h"
#include "data.h"
#include "data-salvage.h"
#include "debug.h"
#include "session.h"

static int failed(const char *what)
{
	int err = errno;
	char buf[STRERR_BUFSIZE];

	pr_err("Cannot %s: %s\n", what, str_error_r(err, buf, sizeof(buf)));
	return -err;
}

void auxtrace_spool__init(struct auxtrace_spool *spool, struct perf_session *session)
{
	*spool = (struct auxtrace_spool) { .session = session };
}

void auxtrace_spool__exit(struct auxtrace_spool *spool)
{
	if (spool->data)
		munmap((void *)spool->data, spool->size);
	if (spool->copy)
		fclose(spool->copy);
	auxtrace_spool__init(spool, spool->session);
}

static FILE *create_copy(void)
{
	char path[PATH_MAX];
	int fd;

	scnprintf(path, sizeof(path), "%s/perf-trace-XXXXXX", getenv("TMPDIR") ?: P_tmpdir);
	fd = mkstemp(path);
	if (fd < 0)
		return NULL;
	unlink(path);
	return fdopen(fd, "w+");
}

static int copy_from_pipe(struct auxtrace_spool *spool, u64 size)
{
	char buf[32 * 1024];

	if (!spool->copy)
		spool->copy = create_copy();
	if (!spool->copy)
		return failed("create a temporary file in $TMPDIR or /tmp for the piped trace");

	while (size) {
		ssize_t got = perf_data__read_some(spool->session->data, buf,
						   min_t(u64, size, sizeof(buf)));

		if (got < 0)
			return failed("read the piped trace");
		if (!got)
			break;
		size -= got;
		if (fwrite(buf, 1, got, spool->copy) != (size_t)got)
			return failed("copy the piped trace to a temporary file");
		spool->size += got;
	}
	return 0;
}

int auxtrace_spool__add(struct auxtrace_spool *spool, const struct perf_record_auxtrace *event,
			u64 *offset)
{
	struct perf_data *data = spool->session->data;
	off_t pos;

	if (perf_data__is_pipe(data)) {
		*offset = spool->size;
		return copy_from_pipe(spool, event->size);
	}

	pos = lseek(perf_data__fd(data), 0, SEEK_CUR);
	if (pos < 0)
		return failed("find the trace in the file");
	*offset = pos;
	return 0;
}

int auxtrace_spool__map(struct auxtrace_spool *spool)
{
	const struct perf_header *header = &spool->session->header;
	int fd = perf_data__fd(spool->session->data);
	struct stat st;
	void *data;

	if (spool->copy) {
		if (fflush(spool->copy))
			return failed("copy the piped trace to a temporary file");
		fd = fileno(spool->copy);
	} else if (!perf_data__is_pipe(spool->session->data)) {
		if (fstat(fd, &st))
			return failed("find the size of the file");
		spool->size = min_t(u64, st.st_size, header->data_offset + header->data_size);
	}
	if (!spool->size)
		return 0;

	errno = EFBIG;
	data = spool->size > SIZE_MAX / 2 ? MAP_FAILED :
	       mmap(NULL, spool->size, PROT_READ, MAP_SHARED, fd, 0);
	if (data == MAP_FAILED)
		return failed("map the trace");
	spool->data = data;
	return 0;
}

u64 auxtrace_spool__available(const struct auxtrace_spool *spool, u64 offset, u64 size)
{
	return offset < spool->size ? min(size, spool->size - offset) : 0;
}
