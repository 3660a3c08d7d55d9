// SPDX-License-Identifier: GPL-2.0
/*
 * Share the pieces of a stream between threads.
 *
 * A job starts in the middle of a stream, knowing nothing, and keeps what it
 * decodes from the first checkpoint on. The reader stops at that checkpoint too.
 * If its state there is the job's, it takes the job's batches and its final
 * state; if not, it decodes the piece itself. So a job can only save time.
 *
 * The runs that a job counts stay with its thread. If it is of no use, it runs
 * once more to take them back.
 */
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "auxtrace/pool.h"
#include "auxtrace/search.h"
#include "cs-etm-native.h"
#include "debug.h"

/* These bound the work in flight. */
#define JOBS_A_THREAD		4
#define BATCHES_A_JOB		48
#define BATCHES_A_THREAD	96

/* Less than this is decoded sooner than it is handed to a worker. */
#define MIN_SHARED_SIZE		2048
/* Address space for its blocks, its batches, its stack and its arena of malloc() */
#define ROOM_A_THREAD		(128ULL << 20)

struct cs_etm_jobs {
	struct auxtrace_pool *pool;
	struct rb_root_cached plan;
	unsigned int nr_threads, nr_jobs;
	size_t nr_taken;		/* pieces whose batches a worker wrote */
	size_t nr_undone;
	bool failed;			/* some job ran out of memory */
	struct cs_etm_blocks *blocks[];	/* of each worker */
};

struct cs_etm_job {
	struct auxtrace_work work;
	struct cs_etm_decoders *decoders;
	const struct cs_etm_piece *piece;
	bool usable, by_worker, undoes;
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

void cs_etm_decoders__add_threads(struct cs_etm_decoders *decoders, unsigned int nr_threads)
{
	struct trace_code *code = decoders->setup->code;
	struct cs_etm_jobs *jobs;

	decoders->blocks = decoders->blocks ?: cs_etm_blocks__new(decoders->setup);
	jobs = decoders->blocks ? zalloc(sizeof(*jobs) + nr_threads * sizeof(*jobs->blocks)) : NULL;
	if (!jobs)
		return;
	nr_threads = affordable(nr_threads);
	for (jobs->nr_threads = 1; jobs->nr_threads < nr_threads; jobs->nr_threads++) {
		jobs->blocks[jobs->nr_threads - 1] = cs_etm_blocks__new(decoders->setup);
		if (!jobs->blocks[jobs->nr_threads - 1])
			break;
	}
	if (jobs->nr_threads > 1)
		jobs->pool = auxtrace_pool__new(jobs->nr_threads);
	code->chunks.pool = jobs->pool;
	decoders->jobs = jobs;
}

int cs_etm_decoders__flush(struct cs_etm_decoders *decoders)
{
	struct cs_etm_jobs *jobs = decoders->jobs;
	int err;

	if (!decoders->setup->counter || !decoders->blocks)
		return 0;
	/* What such a job counted cannot be taken back. */
	err = jobs && jobs->failed ? -ENOMEM : cs_etm_tally__flush(decoders->blocks->tally);
	for (unsigned int i = 1; !err && jobs && i < jobs->nr_threads; i++)
		err = cs_etm_tally__flush(jobs->blocks[i - 1]->tally);
	return err;
}

void cs_etm_jobs__stop(struct cs_etm_decoders *decoders)
{
	struct cs_etm_jobs *jobs = decoders->jobs;

	if (!jobs)
		return;
	pr_debug("CoreSight: %u threads; %zu pieces were taken from workers, and %zu undone\n",
		 jobs->nr_threads, jobs->nr_taken, jobs->nr_undone);
	auxtrace_pool__delete(jobs->pool);
	decoders->setup->code->chunks.pool = NULL;
	while (--jobs->nr_threads)
		cs_etm_blocks__delete(jobs->blocks[jobs->nr_threads - 1]);
	zfree(&decoders->jobs);
}

/* Checkpoints do not compare the resolver's state, so a unit that speculates gets one thread. */
static bool can_share(const struct cs_etm_decoders *decoders, const struct cs_etm_unit *unit)
{
	return decoders->jobs && decoders->jobs->pool && !unit->trcidr8 &&
	       !cs_etm_native__refuses(decoders->setup, unit);
}

static bool before(const struct cs_etm_piece *a, const struct cs_etm_piece *b)
{
	return (auxtrace_compare(a->after, b->after) ?: auxtrace_compare(a->time, b->time) ?:
		auxtrace_compare(a->order, b->order)) < 0;
}

void cs_etm_decoders__plan(struct cs_etm_decoders *decoders, struct cs_etm_piece *piece)
{
	struct rb_node **link, *parent = NULL;
	bool first = true;

	if (piece->end - piece->pos < MIN_SHARED_SIZE ||
	    !can_share(decoders, piece->stream->unit))
		return;
	for (link = &decoders->jobs->plan.rb_root.rb_node; *link;) {
		bool left = before(piece, rb_entry(*link, struct cs_etm_piece, node));

		parent = *link;
		link = left ? &parent->rb_left : &parent->rb_right;
		first &= left;
	}
	rb_link_node(&piece->node, parent, link);
	rb_insert_color_cached(&piece->node, &decoders->jobs->plan, first);
	piece->planned = true;
}

static void unplan(struct cs_etm_jobs *jobs, struct cs_etm_piece *piece)
{
	if (piece->planned)
		rb_erase_cached(&piece->node, &jobs->plan);
	piece->planned = false;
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
	job->flow.trail.step = 0;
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
	struct cs_etm_decoders *decoders = job->decoders;
	struct cs_etm_blocks *blocks = thread ? decoders->jobs->blocks[thread - 1] :
						decoders->blocks;
	const struct cs_etm_piece *piece = job->piece;

	if (cs_etm_output__init(&job->out, &decoders->batches)) {
		job->out.failed = true;
		return;
	}
	cs_etm_flow__init(&job->flow, decoders->setup, piece->stream, piece->pos);
	if (piece->pos != piece->stream->bytes.from && !find_checkpoint(job, blocks))
		return;

	cs_etm_flow__mark(&job->flow, &job->start);
	job->flow.trail.step = job->undoes ? -1 : 1;
	job->status = cs_etm_flow__run(&job->flow, blocks, &job->out, BATCHES_A_JOB,
				       checkpoint_after(piece));
	job->usable = !job->out.failed;
	job->by_worker = thread;
	if (job->undoes) {
		cs_etm_batches__put(&decoders->batches, job->out.head);
		job->out.head = NULL;
	}
}

static void submit_jobs(struct cs_etm_decoders *decoders)
{
	struct cs_etm_jobs *jobs = decoders->jobs;
	unsigned int max_batches = BATCHES_A_THREAD * jobs->nr_threads + 2 * decoders->nr_readers;
	struct rb_node *first;

	auxtrace_pool__serve(jobs->pool);
	while ((first = rb_first_cached(&jobs->plan)) &&
	       jobs->nr_jobs < JOBS_A_THREAD * jobs->nr_threads &&
	       cs_etm_batches__used(&decoders->batches) < max_batches) {
		struct cs_etm_piece *piece = rb_entry(first, struct cs_etm_piece, node);

		unplan(jobs, piece);
		piece->job = zalloc(sizeof(*piece->job));
		if (!piece->job)
			continue;
		piece->job->work.run = run_job;
		piece->job->decoders = decoders;
		piece->job->piece = piece;
		jobs->nr_jobs++;
		auxtrace_pool__submit(jobs->pool, &piece->job->work);
	}
}

/* End the job of @piece, and take its batches if @native is where they start. */
static struct cs_etm_batch *finish(struct cs_etm_decoders *decoders, struct cs_etm_piece *piece,
				   struct cs_etm_native *native)
{
	struct cs_etm_jobs *jobs = decoders->jobs;
	struct cs_etm_job *job = piece->job;
	struct cs_etm_batch *batches = NULL;
	struct cs_etm_flow_mark here;

	unplan(jobs, piece);
	if (!job || job->undoes)
		return NULL;

	if (native)
		cs_etm_flow__mark(&native->flow, &here);
	if (auxtrace_pool__finish(jobs->pool, &job->work) && job->usable && native &&
	    !memcmp(&here, &job->start, sizeof(here))) {
		native->flow = job->flow;
		native->status = job->status;
		batches = job->out.head;
		jobs->nr_taken += job->by_worker;
	} else {
		cs_etm_batches__put(&decoders->batches, job->out.head);
	}
	jobs->nr_jobs--;
	jobs->failed |= job->out.failed;
	job->undoes = job->usable && !batches && decoders->setup->counter;
	if (job->undoes)
		auxtrace_pool__submit(jobs->pool, &job->work);
	else
		zfree(&piece->job);
	return batches;
}

void cs_etm_decoders__drop(struct cs_etm_decoders *decoders, struct cs_etm_piece *piece)
{
	finish(decoders, piece, NULL);
	if (!piece->job)
		return;

	auxtrace_pool__complete(decoders->jobs->pool, &piece->job->work);
	decoders->jobs->nr_undone++;
	decoders->jobs->failed |= piece->job->out.failed;
	cs_etm_batches__put(&decoders->batches, piece->job->out.head);
	zfree(&piece->job);
}

void cs_etm_jobs__open(struct cs_etm_reader *reader, struct cs_etm_piece *pieces)
{
	if (!can_share(reader->decoders, reader->stream->unit))
		return;
	reader->native->piece = pieces;
	reader->native->status = CS_ETM_FLOW_CHECKPOINT;
}

void cs_etm_jobs__close(struct cs_etm_reader *reader)
{
	while (reader->native->piece < reader->native->end)
		finish(reader->decoders, reader->native->piece++, NULL);
}

struct cs_etm_batch *cs_etm_jobs__take(struct cs_etm_reader *reader)
{
	struct cs_etm_decoders *decoders = reader->decoders;
	struct cs_etm_native *native = reader->native;

	if (decoders->jobs && decoders->jobs->pool)
		submit_jobs(decoders);
	if (native->status != CS_ETM_FLOW_CHECKPOINT)
		return NULL;

	/* A piece without a sync point has no checkpoint. */
	while (native->piece + 1 < native->end &&
	       native->piece[1].pos <= native->flow.packets.state.sync_pos)
		finish(decoders, native->piece++, NULL);
	return finish(decoders, native->piece++, native);
}
