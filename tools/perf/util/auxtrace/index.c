// SPDX-License-Identifier: GPL-2.0
/*
 * List the buffers and AUX records of each ring, and follow when it is traced.
 *
 * The kernel writes ITRACE_START each time that it starts a trace unit. It
 * stops one after a switch-out event or before an exit event, and then writes
 * the AUX record. A sink that units share is emptied by the last to stop.
 */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "auxtrace.h"
#include "auxtrace/index.h"
#include "auxtrace/pipe.h"
#include "auxtrace/search.h"
#include "data.h"
#include "debug.h"
#include "event.h"
#include "evlist.h"
#include "evsel.h"
#include "intlist.h"
#include "sample.h"
#include "session.h"

#define READ_SIZE	(256 * 1024)

/* What the index needs of an event */
struct note {
	struct auxtrace_aux aux;
	u16 type;
	bool out;
};

int aux_index__init(struct aux_index *index, struct perf_session *session)
{
	*index = (struct aux_index) {
		.session = session,
		.rings = intlist__new(NULL),
		.frozen = ~0U,
	};
	return index->rings ? 0 : -ENOMEM;
}

void aux_index__exit(struct aux_index *index)
{
	struct int_node *node;

	if (!index->rings)
		return;
	intlist__for_each_entry(node, index->rings) {
		struct auxtrace_ring *ring = node->priv;

		auxtrace_spool__exit(&ring->buffers);
		auxtrace_spool__exit(&ring->auxs);
		auxtrace_spool__exit(&ring->switches);
		free(ring);
	}
	intlist__delete(index->rings);
	auxtrace_spool__exit(&index->piped);
	auxtrace_spool__exit(&index->early);
	if (index->file)
		munmap(index->file, index->file_size);
	*index = (struct aux_index) {};
}

static int failed(const char *what)
{
	int err = errno;
	char buf[STRERR_BUFSIZE];

	pr_err("Cannot %s: %s\n", what, str_error_r(err, buf, sizeof(buf)));
	return -err;
}

static int map_file(struct aux_index *index)
{
	const struct perf_header *header = &index->session->header;
	int fd = perf_data__fd(index->session->data);
	struct stat st;
	void *data;

	if (index->file || perf_data__is_pipe(index->session->data))
		return 0;
	if (fstat(fd, &st))
		return failed("find the size of the file");
	index->file_size = min_t(u64, st.st_size, header->data_offset + header->data_size);

	errno = EFBIG;
	data = index->file_size > SIZE_MAX / 2 ? MAP_FAILED :
	       mmap(NULL, index->file_size, PROT_READ, MAP_SHARED, fd, 0);
	if (data == MAP_FAILED)
		return failed("map the trace");
	index->file = data;
	return 0;
}

int aux_index__read(struct aux_index *index, const struct perf_record_auxtrace *event, u64 *at)
{
	struct auxtrace_spool *piped = &index->piped;
	u64 left = event->size;

	if (!perf_data__is_pipe(index->session->data)) {
		*at = lseek(perf_data__fd(index->session->data), 0, SEEK_CUR);
		return (s64)*at < 0 ? failed("find the trace in the file") : map_file(index);
	}

	for (*at = piped->size; left;) {
		size_t size = min_t(u64, left, READ_SIZE);
		ssize_t got = auxtrace_spool__reserve(piped, size);

		if (got)
			return got;
		got = auxtrace_pipe__read_some(index->session, piped->data + piped->size, size);
		if (got <= 0)
			return got ? failed("read the piped trace") : 0;
		piped->size += got;
		left -= got;
	}
	return 0;
}

const u8 *aux_index__data(const struct aux_index *index, u64 at, u64 *size)
{
	u64 end = index->file ? index->file_size : index->piped.size;

	if (size)
		*size = at < end ? min(*size, end - at) : 0;
	return (index->file ?: index->piped.data) + at;
}

struct auxtrace_ring *aux_index__ring(const struct aux_index *index, int id)
{
	struct int_node *node = intlist__find(index->rings, (u32)id);

	return node ? node->priv : NULL;
}

static struct auxtrace_ring *findnew_ring(struct aux_index *index, int cpu, pid_t tid)
{
	int id = index->per_thread ? tid : cpu;
	struct int_node *node = intlist__findnew(index->rings, (u32)id);
	struct auxtrace_ring *ring = node ? node->priv ?: zalloc(sizeof(*ring)) : NULL;

	if (ring) {
		ring->id = id;
		node->priv = ring;
	} else if (node) {
		intlist__remove(index->rings, node);
	}
	return ring;
}

static struct auxtrace_aux *last_aux(const struct auxtrace_ring *ring)
{
	return ring->auxs.size ? auxtrace_ring__aux(ring, auxtrace_ring__nr_auxs(ring) - 1) : NULL;
}

static int add_aux(struct aux_index *index, struct auxtrace_ring *ring,
		   struct auxtrace_aux aux)
{
	const struct auxtrace_aux *last = last_aux(ring);

	if (!last && !ring->buffers.size) {
		ring->cpu = aux.cpu;
		ring->tid = aux.tid;
	}
	ring->unsorted |= last && aux.start < last->start;
	if (ring->unsorted || (aux.flags & PERF_AUX_FLAG_OVERWRITE))
		index->frozen = min(index->frozen, aux.nr);

	aux.since = ring->since ?: last ? last->nr : 0;
	if (aux.start != aux.end) {
		index->unannounced |= !ring->since;
		ring->since = ring->left && ring->since ? 0 : aux.nr;
	}
	return auxtrace_spool__add(&ring->auxs, &aux, sizeof(aux));
}

static int add_note(struct aux_index *index, const struct note *note)
{
	const struct auxtrace_aux *aux = &note->aux, *last;
	u32 change = 2 * aux->nr + !note->out;
	struct auxtrace_ring *ring;

	if (note->type == PERF_RECORD_EXIT) {
		ring = aux_index__ring(index, index->per_thread ? aux->tid : aux->cpu);
		last = ring && !index->whole_cpus && !index->cpu_wide ? last_aux(ring) : NULL;
		if (last && last->tid == aux->tid && last->nr == ring->since)
			ring->since = 0;
		return 0;
	}

	ring = findnew_ring(index, aux->cpu, aux->tid);
	if (!ring)
		return -ENOMEM;
	if (note->type == PERF_RECORD_AUX)
		return add_aux(index, ring, *aux);

	/* An event that is lost may have been a start. */
	ring->left = note->out && !index->whole_cpus ? aux->nr : 0;
	if (!ring->since && (note->type != PERF_RECORD_SWITCH || (!note->out && ring->id >= 0)))
		ring->since = aux->nr;
	return note->type == PERF_RECORD_LOST ? 0 :
	       auxtrace_spool__add(&ring->switches, &change, sizeof(change));
}

/* Only the first buffer tells whether rings belong to CPUs or to threads. */
static int add_early_notes(struct aux_index *index)
{
	const struct note *notes = index->early.data;
	int err = 0;

	for (size_t i = 0; !err && i < auxtrace_spool__nr(&index->early, *notes); i++)
		err = add_note(index, &notes[i]);
	auxtrace_spool__exit(&index->early);
	return err;
}

int aux_index__add_event(struct aux_index *index, const union perf_event *event,
			 const struct perf_sample *sample, u32 nr)
{
	struct note note = {
		.aux = { .nr = nr, .cpu = sample->cpu, .tid = sample->tid },
		.type = event->header.type,
	};
	const struct perf_record_aux *record = &event->aux;
	struct auxtrace_aux *aux = &note.aux;

	switch (event->header.type) {
	case PERF_RECORD_AUX:
		index->aux_without_cpu = aux->cpu < 0;
		aux->flags = record->flags;
		aux->migrations = index->migrations;
		aux->start = record->aux_offset;
		aux->end = record->aux_offset;
		/* The offset in a ring that is overwritten is that of the end. */
		if (record->flags & PERF_AUX_FLAG_OVERWRITE)
			aux->start -= min_t(u64, record->aux_size, aux->end);
		else
			aux->end += min_t(u64, record->aux_size, ~aux->start);
		break;
	case PERF_RECORD_ITRACE_START:
		index->migrations += aux->cpu != index->started_last;
		index->started_last = aux->cpu;
		break;
	case PERF_RECORD_SWITCH:
		note.out = event->header.misc & PERF_RECORD_MISC_SWITCH_OUT;
		break;
	case PERF_RECORD_EXIT:
	case PERF_RECORD_LOST:
		break;
	default:
		index->cpu_wide |= event->header.type == PERF_RECORD_SWITCH_CPU_WIDE;
		return 0;
	}
	return index->nr_buffers ? add_note(index, &note) :
				   auxtrace_spool__add(&index->early, &note, sizeof(note));
}

int aux_index__add_buffer(struct aux_index *index, const struct perf_record_auxtrace *event, u64 at)
{
	struct auxtrace_saved saved = { .start = event->offset, .size = event->size, .at = at };
	u64 size = min_t(u64, event->size, ~saved.start);
	struct auxtrace_ring *ring;
	int err = map_file(index);

	if (!err && !index->nr_buffers++) {
		index->per_thread = (int)event->cpu < 0;
		index->whole_cpus = (int)event->tid < 0;
		err = add_early_notes(index);
	}
	ring = err ? NULL : findnew_ring(index, event->cpu, event->tid);
	if (!ring)
		return err ?: -ENOMEM;

	if (!ring->buffers.size) {
		ring->cpu = event->cpu;
		ring->tid = event->tid;
	} else if (saved.start <
		   auxtrace_ring__buffer(ring, auxtrace_ring__nr_buffers(ring) - 1)->start) {
		ring->unsorted = true;
		index->frozen = 0;
	}
	aux_index__data(index, at, &size);
	saved.end = saved.start + size;
	index->bytes += size;
	return auxtrace_spool__add(&ring->buffers, &saved, sizeof(saved));
}

/* A buffer may end in padding, which the bytes of a very small AUX record would fit into. */
static bool is_whole(const struct auxtrace_ring *ring, const struct auxtrace_aux *aux)
{
	size_t nr = auxtrace_ring__nr_buffers(ring);
	u64 end = nr ? auxtrace_ring__buffer(ring, nr - 1)->end : 0;

	return aux->start == aux->end ||
	       (aux->end <= end && end - aux->start >= PERF_AUXTRACE_RECORD_ALIGNMENT);
}

/* Without ITRACE_START, any ring that perf record opened may be tracing. */
static bool knows_all_rings(const struct aux_index *index)
{
	struct perf_session *session = index->session;
	unsigned int nr = 0;
	struct int_node *node;
	struct evsel *evsel;

	intlist__for_each_entry(node, index->rings)
		nr += !!last_aux(node->priv);
	evlist__for_each_entry(session->evlist, evsel) {
		if (auxtrace__evsel_is_auxtrace(session, evsel) && evsel->core.ids > nr)
			return false;
	}
	return true;
}

/* The last of the ring's AUX records up to event @nr, or NULL */
static const struct auxtrace_aux *aux_by(const struct auxtrace_ring *ring, u32 nr)
{
	size_t end = auxtrace_bisect(0, ring->nr_whole, i, auxtrace_ring__aux(ring, i)->nr > nr);

	return end ? auxtrace_ring__aux(ring, end - 1) : NULL;
}

static int find_watermark(struct aux_index *index, struct auxtrace_marks *marks)
{
	u32 *emptied = calloc(AUXTRACE_MAX_SINKS + 1, sizeof(*emptied));
	struct int_node *node;

	if (!emptied)
		return -ENOMEM;
	intlist__for_each_entry(node, index->rings) {
		const struct auxtrace_aux *aux = aux_by(node->priv, marks->whole);
		unsigned int sink = index->sink_of ? index->sink_of(index, node->priv) : 0;

		if (!aux || aux->start == aux->end)
			continue;
		marks->last_aux = max(marks->last_aux, aux->nr);
		emptied[sink] = sink ? max(emptied[sink], aux->nr) : 0;
	}

	marks->watermark = index->unannounced && !knows_all_rings(index) ? 0 : marks->whole;
	intlist__for_each_entry(node, index->rings) {
		const struct auxtrace_ring *ring = node->priv;
		const struct auxtrace_aux *aux = aux_by(ring, marks->whole), *last = last_aux(ring);
		u32 collected = emptied[index->sink_of ? index->sink_of(index, ring) : 0];
		u32 since = ring->since;

		if (aux != last)
			since = (aux ? aux + 1 : auxtrace_ring__aux(ring, 0))->since;
		else if (index->unannounced && (last || ring->buffers.size))
			since = last ? last->nr : 0;
		else if (!since || (ring->left && ring->left < collected))
			continue;
		marks->watermark = min(marks->watermark, max(since, collected));
	}
	free(emptied);
	return 0;
}

int aux_index__settle(struct aux_index *index, u32 nr, bool end, struct auxtrace_marks *marks)
{
	struct int_node *node;
	int err = 0;

	if (end && !index->nr_buffers) {
		index->per_thread = index->aux_without_cpu;
		err = add_early_notes(index);
	}
	*marks = (struct auxtrace_marks) { .whole = nr, .watermark = nr };
	if (!end)
		marks->whole = index->nr_buffers && index->frozen ? min(nr, index->frozen - 1) : 0;

	intlist__for_each_entry(node, index->rings) {
		struct auxtrace_ring *ring = node->priv;

		for (; ring->nr_whole < auxtrace_ring__nr_auxs(ring); ring->nr_whole++) {
			const struct auxtrace_aux *aux = auxtrace_ring__aux(ring, ring->nr_whole);

			if (!end && !is_whole(ring, aux)) {
				marks->whole = min(marks->whole, aux->nr - 1);
				break;
			}
		}
	}
	return err || end ? err : find_watermark(index, marks);
}

void aux_index__release(struct aux_index *index, u64 at)
{
	struct int_node *node;

	intlist__for_each_entry(node, index->rings) {
		const struct auxtrace_ring *ring = node->priv;

		if (ring->buffer < auxtrace_ring__nr_buffers(ring))
			at = min(at, auxtrace_ring__buffer(ring, ring->buffer)->at);
	}
	/* The rest of a buffer that is just being read is in no ring yet. */
	auxtrace_spool__release(&index->piped, min(at, index->bytes));
}

u32 auxtrace_ring__first_start(const struct auxtrace_ring *ring, u32 from, u32 to)
{
	const u32 *changes = ring->switches.data;
	size_t nr = auxtrace_spool__nr(&ring->switches, *changes);
	size_t next = auxtrace_bisect(0, nr, i, changes[i] >> 1 > from);

	if (next < nr && (changes[next] & 1) && changes[next] >> 1 <= to)
		return changes[next] >> 1;
	return from;
}
