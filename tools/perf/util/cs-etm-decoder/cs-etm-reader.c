// SPDX-License-Identifier: GPL-2.0
/*
 * Choose the decoder for a stream, and share its pieces between threads.
 *
 * A job starts in the middle of a stream, knowing nothing, and keeps what it
 * decodes from the first checkpoint on. The reader stops at that checkpoint too. If its
 * state there is the job's, it takes the job's batches and its final state;
 * if not, it decodes the piece itself. So a job can only save time.
 */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "debug.h"
#include "cs-etm-ocsd.h"
#include "auxtrace/pool.h"
#include "cs-etm-reader.h"
#include "cs-etm-resolve.h"

/* These bound the work in flight. */
#define JOBS_A_THREAD		4
#define BATCHES_A_JOB		48
#define BATCHES_A_THREAD	96

/* Address space for its blocks, its batches, its stack and its arena of malloc() */
#define ROOM_A_THREAD		(128ULL << 20)

#define NO_CHECKPOINT			(~(size_t)0)

struct cs_etm_job {
	struct auxtrace_work work;
	struct cs_etm_decoders *decoders;
	const struct cs_etm_piece *piece;
	bool usable, by_worker;
	struct cs_etm_flow_mark start;
	enum cs_etm_flow_status status;
	struct cs_etm_output out;
	struct cs_etm_flow flow;
};

/* Under a limit on memory, the threads leave at least half of the room to the rest of perf. */
static unsigned int affordable(unsigned int nr_threads)
{
	for (; nr_threads > 1; nr_threads /= 2) {
		size_t size = min_t(u64, (2 * nr_threads * ROOM_A_THREAD), SIZE_MAX);
		void *room = mmap(NULL, size, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

		if (room != MAP_FAILED) {
			munmap(room, size);
			break;
		}
	}
	return nr_threads;
}

int cs_etm_decoders__init(struct cs_etm_decoders *decoders, const struct cs_etm_setup *setup,
			  unsigned int nr_threads)
{
	*decoders = (struct cs_etm_decoders) {
		.setup = setup,
		.blocks = calloc(nr_threads, sizeof(*decoders->blocks)),
	};
	cs_etm_batches__init(&decoders->batches);

	nr_threads = decoders->blocks ? affordable(nr_threads) : 0;
	while (decoders->nr_threads < nr_threads &&
	       !cs_etm_blocks__init(&decoders->blocks[decoders->nr_threads], setup->code))
		decoders->nr_threads++;
	if (decoders->nr_threads > 1)
		decoders->pool = auxtrace_pool__new(decoders->nr_threads);
	setup->code->chunks.pool = decoders->pool;
	return decoders->nr_threads ? 0 : -ENOMEM;
}

void cs_etm_decoders__exit(struct cs_etm_decoders *decoders)
{
	pr_debug("CoreSight: %u threads; %zu pieces were taken from workers\n",
		 decoders->nr_threads, decoders->nr_taken);
	auxtrace_pool__delete(decoders->pool);
	decoders->setup->code->chunks.pool = NULL;
	while (decoders->nr_threads)
		cs_etm_blocks__exit(&decoders->blocks[--decoders->nr_threads]);
	zfree(&decoders->blocks);
	cs_etm_batches__exit(&decoders->batches);
}

/* NULL if the native decoder starts on this unit's streams */
static const char *why_opencsd(const struct cs_etm_setup *setup, const struct cs_etm_unit *unit)
{
	struct cs_etm_pkt_config config;
	const char *why = cs_etm_pkt_config__init(&config, unit);

	if (!why && config.max_speculation > CS_ETM_MAX_SPECULATION)
		why = "the unit speculates too far";
	/* OpenCSD has no way to leave the code unread. */
	if (!why && setup->choice == CS_ETM_DECODER_OPENCSD && !setup->quick)
		why = "cs-etm.decoder says so";
	return why;
}

bool cs_etm_decoders__can_share(const struct cs_etm_setup *setup, const struct cs_etm_unit *unit)
{
	/* The resolver's state is not compared at a checkpoint, so a unit that speculates gets one thread. */
	return !why_opencsd(setup, unit) && !unit->trcidr8;
}

u64 cs_etm_piece__time(const struct cs_etm_piece *piece, const struct cs_etm_setup *setup)
{
	struct cs_etm_bytes bytes = piece->stream->bytes;
	struct cs_etm_pkt_decoder packets;
	u64 time;

	if (cs_etm_unit__is_v3(piece->stream->unit) || !piece->stream->unit->timestamps)
		return 0;

	bytes.to = piece->end;
	cs_etm_pkt_decoder__init(&packets, piece->stream->unit, &bytes, piece->pos);
	time = cs_etm_ahead__find(setup, &packets).time;
	return time == ~0ULL ? 0 : time;
}

static size_t checkpoint_after(const struct cs_etm_piece *piece)
{
	return piece->end < piece->stream->bytes.to ? piece->end : NO_CHECKPOINT;
}

/* The search must end within the piece, or trace without sync points would take too long. */
static bool find_checkpoint(struct cs_etm_job *job, struct cs_etm_blocks *blocks)
{
	const struct cs_etm_piece *piece = job->piece;
	struct cs_etm_bytes bytes = piece->stream->bytes;
	enum cs_etm_flow_status status;

	bytes.to = min(bytes.to, piece->end + CS_ETM_PAGE_SIZE);
	job->flow.packets.bytes = &bytes;
	do {
		status = cs_etm_flow__run(&job->flow, blocks, &job->out, 1, piece->pos);
		cs_etm_output__clear(&job->out);
	} while (status == CS_ETM_FLOW_FULL);
	job->flow.packets.bytes = &piece->stream->bytes;

	return status == CS_ETM_FLOW_CHECKPOINT && job->flow.packets.state.sync_pos < piece->end;
}

static void run_job(struct auxtrace_work *work, unsigned int thread)
{
	struct cs_etm_job *job = container_of(work, struct cs_etm_job, work);
	struct cs_etm_blocks *blocks = &job->decoders->blocks[thread];
	const struct cs_etm_piece *piece = job->piece;

	if (cs_etm_output__init(&job->out, &job->decoders->batches))
		return;
	cs_etm_flow__init(&job->flow, job->decoders->setup, piece->stream, piece->pos);
	if (piece->pos != piece->stream->bytes.from && !find_checkpoint(job, blocks))
		return;

	cs_etm_flow__mark(&job->flow, &job->start);
	job->status = cs_etm_flow__run(&job->flow, blocks, &job->out, BATCHES_A_JOB,
				       checkpoint_after(piece));
	job->usable = !job->out.failed;
	job->by_worker = thread;
}

static void submit_jobs(struct cs_etm_decoders *decoders)
{
	unsigned int max_batches =
		BATCHES_A_THREAD * decoders->nr_threads + 2 * decoders->nr_readers;

	auxtrace_pool__serve(decoders->pool);
	while (decoders->nr_planned && decoders->nr_jobs < JOBS_A_THREAD * decoders->nr_threads &&
	       cs_etm_batches__used(&decoders->batches) < max_batches) {
		struct cs_etm_piece *piece = *decoders->plan++;

		decoders->nr_planned--;
		piece->job = piece->passed ? NULL : zalloc(sizeof(*piece->job));
		if (!piece->job)
			continue;
		piece->job->work.run = run_job;
		piece->job->decoders = decoders;
		piece->job->piece = piece;
		decoders->nr_jobs++;
		auxtrace_pool__submit(decoders->pool, &piece->job->work);
	}
}

/* Take the batches of @piece if @reader is where they start. */
static struct cs_etm_batch *pass(struct cs_etm_piece *piece, struct cs_etm_decoders *decoders,
				 struct cs_etm_reader *reader)
{
	struct cs_etm_job *job = piece->job;
	struct cs_etm_batch *batches = NULL;
	struct cs_etm_flow_mark here;

	piece->passed = true;
	if (!job)
		return NULL;

	if (reader)
		cs_etm_flow__mark(&reader->flow, &here);
	if (auxtrace_pool__finish(decoders->pool, &job->work) && job->usable && reader &&
	    !memcmp(&here, &job->start, sizeof(here))) {
		reader->flow = job->flow;
		reader->status = job->status;
		batches = job->out.head;
		decoders->nr_taken += job->by_worker;
	} else {
		cs_etm_batches__put(&decoders->batches, job->out.head);
	}
	decoders->nr_jobs--;
	zfree(&piece->job);
	return batches;
}

void cs_etm_piece__pass(struct cs_etm_piece *piece, struct cs_etm_decoders *decoders)
{
	pass(piece, decoders, NULL);
}

static void pass_the_rest(struct cs_etm_reader *reader)
{
	while (reader->piece < reader->end)
		cs_etm_piece__pass(reader->piece++, reader->decoders);
}

int cs_etm_reader__open(struct cs_etm_reader *reader, struct cs_etm_decoders *decoders,
			struct cs_etm_piece *pieces, size_t nr_pieces)
{
	const struct cs_etm_stream *stream = pieces->stream;

	reader->decoders = decoders;
	reader->stream = stream;
	reader->piece = pieces;
	reader->end = pieces + nr_pieces;
	reader->status = CS_ETM_FLOW_CHECKPOINT;
	reader->why_opencsd = why_opencsd(decoders->setup, stream->unit);
	reader->start = pieces->pos;
	reader->ocsd = NULL;
	decoders->nr_readers++;

	cs_etm_flow__init(&reader->flow, decoders->setup, stream, reader->start);
	if (!decoders->pool || !cs_etm_decoders__can_share(decoders->setup, stream->unit)) {
		pass_the_rest(reader);
		reader->status = CS_ETM_FLOW_FULL;
	}
	if (reader->why_opencsd || !stream->unit->trcidr8)
		return 0;

	reader->flow.resolver = malloc(sizeof(*reader->flow.resolver));
	if (!reader->flow.resolver)
		return -ENOMEM;
	cs_etm_resolver__init(reader->flow.resolver);
	return 0;
}

void cs_etm_reader__close(struct cs_etm_reader *reader)
{
	pass_the_rest(reader);
	cs_etm_ocsd__delete(reader->ocsd);
	zfree(&reader->flow.resolver);
	reader->decoders->nr_readers--;
}

static void start_opencsd(struct cs_etm_reader *reader, struct cs_etm_output *out)
{
	const struct cs_etm_setup *setup = reader->decoders->setup;
	bool midway = reader->status == CS_ETM_FLOW_AARCH32;
	size_t pos = reader->start;
	struct cs_etm_loss loss = {
		.text = setup->choice == CS_ETM_DECODER_NATIVE ? NULL :
			CS_ETM_HAVE_OPENCSD ? "OpenCSD refuses the trace unit" :
					      "This trace needs a perf built with CORESIGHT=1",
	};

	pass_the_rest(reader);
	/* Past uncommitted packets, the last sync point may lie after the context. */
	if (midway && !reader->flow.resolver)
		pos = reader->flow.packets.state.sync_pos;
	errno = 0;
	if (setup->choice != CS_ETM_DECODER_NATIVE)
		reader->ocsd = cs_etm_ocsd__new(setup, reader->stream, pos, midway);
	if (reader->ocsd)
		return;

	out->failed |= errno == ENOMEM;
	loss.bytes = reader->stream->bytes.to - pos;
	cs_etm_output__loss(out, AUXTRACE_LOSS_UNSUPPORTED, loss);
	cs_etm_output__gap(out, CS_ETM_GAP_TRACE, 0);
	reader->status = CS_ETM_FLOW_END;
}

static void decode(struct cs_etm_reader *reader, struct cs_etm_output *out)
{
	if (reader->status == CS_ETM_FLOW_AARCH32)
		reader->why_opencsd = "AArch32 code";
	if (reader->why_opencsd && !reader->ocsd)
		start_opencsd(reader, out);

	if (reader->ocsd)
		reader->status = cs_etm_ocsd__run(reader->ocsd, out) ? CS_ETM_FLOW_FULL :
								       CS_ETM_FLOW_END;
	else if (!reader->why_opencsd)
		reader->status = cs_etm_flow__run(&reader->flow, reader->decoders->blocks, out, 1,
						  reader->piece < reader->end ? reader->piece->pos :
										NO_CHECKPOINT);
}

int cs_etm_reader__read(struct cs_etm_reader *reader, struct cs_etm_batch **batches)
{
	struct cs_etm_decoders *decoders = reader->decoders;
	struct cs_etm_output out = {};

	*batches = NULL;
	if (reader->status == CS_ETM_FLOW_END)
		return 0;
	if (decoders->pool)
		submit_jobs(decoders);

	if (reader->status == CS_ETM_FLOW_CHECKPOINT) {
		/* A piece without a sync point has no checkpoint. */
		while (reader->piece + 1 < reader->end &&
		       reader->piece[1].pos <= reader->flow.packets.state.sync_pos)
			cs_etm_piece__pass(reader->piece++, decoders);
		*batches = pass(reader->piece++, decoders, reader);
	}

	if (!*batches) {
		if (cs_etm_output__init(&out, &decoders->batches))
			return -ENOMEM;
		decode(reader, &out);
		*batches = out.head;
	}
	/* The batches would blame a file for code that there was no memory for. */
	return out.failed || decoders->setup->code->chunks.no_memory ? -ENOMEM : 0;
}
