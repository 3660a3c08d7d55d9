// SPDX-License-Identifier: GPL-2.0
/* Write the fields of a record. One that the record lacks is empty. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "trace-export/spe-csv.h"
#include "util.h"

#define BUFFER_SIZE	(256 * 1024)
/* A longer name is cut. The rest of a row takes less than this too. */
#define MAX_NAME	4000
#define ROOM		(8 * MAX_NAME)
/* Damaged trace can have any bits, and must not fill the memory with their texts. */
#define MAX_TEXTS	(1 << 20)
#define BATCH_SIZE	1024

static const char header[] =
	"time,cpu,pid,tid,pc,symbol,binary,el,op,total_lat,issue_lat,xlat_lat,vaddr,paddr,data_source,target,events,sve,atomic,exclusive,conditional,attributes,previous_target\n";

static const char * const events[64] = {
	"exception", "retired", "l1d_access", "l1d_refill", "tlb_access", "tlb_walk", "not_taken",
	"mispredicted", "llc_access", "llc_miss", "remote_access", "misaligned",
	[16] = "transactional", "partial_predicate", "empty_predicate", "l2d_access", "l2d_miss",
	"data_modified", "recently_fetched", "data_snooped", "streaming_sve", "smcu",
};

static const struct {
	u32 op;
	const char *name;
} attributes[] = {
	{ ARM_SPE_OP_SIMD_FP, "simd_fp" },
	{ ARM_SPE_OP_ASE, "simd" },
	{ ARM_SPE_OP_FP, "fp" },
	{ ARM_SPE_OP_SME, "sme" },
	{ ARM_SPE_OP_PRED, "predicated" },
	{ ARM_SPE_OP_SG, "gather_scatter" },
	{ ARM_SPE_OP_AR, "acquire_release" },
	{ ARM_SPE_OP_MTE_TAG, "tag" },
	{ ARM_SPE_OP_MEMCPY, "memcpy" },
	{ ARM_SPE_OP_MEMSET, "memset" },
	{ ARM_SPE_OP_NV_SYSREG, "system_register" },
	{ ARM_SPE_OP_GCS | ARM_SPE_OP_BR_GCS, "gcs" },
	{ ARM_SPE_OP_BR_INDIRECT, "indirect" },
	{ ARM_SPE_OP_BR_CR_BL, "call" },
	{ ARM_SPE_OP_BR_CR_RET, "return" },
};

struct auxtrace_csv_row {
	struct arm_spe_record record;
	struct arm_spe_origin origin;
	const char *symbol, *binary;
	u64 midr;
};

enum text { NAMES, EVENTS, ATTRIBUTES };

/* Both return false for want of memory. */
static bool print_name(const char *name, FILE *out)
{
	char cut[MAX_NAME], *valid;

	scnprintf(cut, sizeof(cut), "%s", name);
	valid = auxtrace__utf8(cut);
	if (!valid)
		return false;
	auxtrace__print_field(valid, out);
	fputc(',', out);
	free(valid);
	return true;
}

static bool print_text(enum text kind, u64 a, u64 b, FILE *out)
{
	const char *blank = "";

	if (kind == NAMES)
		return print_name((char *)(uintptr_t)a, out) &&
		       print_name((char *)(uintptr_t)b, out);
	for (int bit = 0; kind == EVENTS && bit < 64; bit++) {
		if (!(a >> bit & 1))
			continue;
		if (events[bit])
			fprintf(out, "%s%s", blank, events[bit]);
		else
			fprintf(out, "%sevent_%d", blank, bit);
		blank = " ";
	}
	if (kind == ATTRIBUTES)
		fprintf(out, "%d,%d,%d,%d,", !!(a & ARM_SPE_OP_SVE), !!(a & ARM_SPE_OP_ATOMIC),
			!!(a & ARM_SPE_OP_EXCL), !!(a & (ARM_SPE_OP_COND | ARM_SPE_OP_BR_COND)));
	for (size_t i = 0; kind == ATTRIBUTES && i < ARRAY_SIZE(attributes); i++) {
		if (a & attributes[i].op) {
			fprintf(out, "%s%s", blank, attributes[i].name);
			blank = " ";
		}
	}
	fputc(',', out);
	return true;
}

static void forget_texts(struct auxtrace_csv *csv)
{
	for (size_t i = 0; i < csv->texts_size; i++)
		zfree(&csv->texts[i].text);
	auxtrace_counts__exit(&csv->known);
}

/* Returns its number, or 0 for want of memory. */
static noinline size_t add_text(struct auxtrace_csv *csv, enum text kind, u64 a, u64 b)
{
	size_t nr = csv->known.nr % MAX_TEXTS;
	bool printed;
	FILE *out;

	if (csv->known.nr == MAX_TEXTS) {
		forget_texts(csv);
		if (auxtrace_counts__init(&csv->known))
			return 0;
	}
	if (realloc_array_as_needed(csv->texts, csv->texts_size, nr, NULL))
		return 0;
	out = open_memstream(&csv->texts[nr].text, &csv->texts[nr].size);
	printed = out && print_text(kind, a, b, out);
	return !out || fclose(out) || !printed || !csv->texts[nr].text ||
	       auxtrace_counts__insert(&csv->known, kind, a, b, nr + 1) ? 0 : nr + 1;
}

/* NULL for want of memory */
static u8 *put_text(struct auxtrace_csv *csv, u8 *at, enum text kind, u64 a, u64 b)
{
	size_t number = auxtrace_counts__get(&csv->known, kind, a, b) ?: add_text(csv, kind, a, b);

	return number ? mempcpy(at, csv->texts[number - 1].text, csv->texts[number - 1].size) :
	       NULL;
}

static u8 *put_word(u8 *at, const char *word)
{
	while (*word)
		*at++ = *word++;
	*at = ',';
	return at + 1;
}

static u8 *put_number(u8 *at, bool known, u64 value)
{
	return put_word(known ? auxtrace__decimal(at, value, 1) : at, "");
}

static u8 *put_hex(u8 *at, bool known, u64 value)
{
	return put_word(known ? auxtrace__hex(mempcpy(at, "0x", 2), value, 1) : at, "");
}

static const char *op_name(u32 op)
{
	return op & ARM_SPE_OP_LD ? "load" : op & ARM_SPE_OP_ST ? "store" :
	       op & ARM_SPE_OP_BRANCH_ERET ? "branch" : op ? "other" : "";
}

static void flush(struct auxtrace_csv *csv)
{
	if (csv->at > csv->buf && !fwrite(csv->buf, csv->at - csv->buf, 1, csv->out))
		csv->write_errno = errno;
	csv->at = csv->buf;
}

static int write_row(struct auxtrace_csv *csv, const struct auxtrace_csv_row *row)
{
	const struct arm_spe_record *record = &row->record;
	const struct arm_spe_origin *origin = &row->origin;
	const struct arm_spe_source *source = arm_spe_record__source(record, row->midr);
	u32 has = record->has;
	u8 *at = csv->at;

	if (origin->time) {
		at = auxtrace__decimal(at, origin->time / NSEC_PER_SEC, 1);
		*at = '.';
		at = auxtrace__decimal(at + 1, origin->time % NSEC_PER_SEC, 9);
	}
	at = put_number(put_word(at, ""), origin->cpu >= 0, origin->cpu);
	at = put_number(put_number(at, origin->pid >= 0, origin->pid), origin->tid >= 0,
			origin->tid);
	at = put_text(csv, put_hex(at, true, record->from_ip), NAMES, (uintptr_t)row->symbol,
		      (uintptr_t)row->binary);
	if (!at)
		return -ENOMEM;
	at = put_word(put_number(at, true, record->el), op_name(record->op));
	at = put_number(at, has & ARM_SPE_HAS_TOTAL, record->latency);
	at = put_number(at, has & ARM_SPE_HAS_ISSUE, record->issue_latency);
	at = put_number(at, has & ARM_SPE_HAS_XLAT, record->xlat_latency);
	at = put_hex(put_hex(at, has & ARM_SPE_HAS_VA, record->virt_addr), has & ARM_SPE_HAS_PA,
		     record->phys_addr);
	at = source ? put_word(at, source->name) :
	     put_hex(at, has & ARM_SPE_HAS_SOURCE, record->source);
	at = put_text(csv, put_hex(at, has & ARM_SPE_HAS_TARGET, record->to_ip), EVENTS,
		      record->type, 0);
	at = at ? put_text(csv, at, ATTRIBUTES, record->op, 0) : NULL;
	if (!at)
		return -ENOMEM;
	csv->at = put_hex(at, record->prev_br_tgt, record->prev_br_tgt);
	csv->at[-1] = '\n';
	if (csv->at >= csv->buf + BUFFER_SIZE)
		flush(csv);
	return 0;
}

static void write_rows(struct auxtrace_work *work, unsigned int thread __maybe_unused)
{
	struct auxtrace_csv *csv = container_of(work, struct auxtrace_csv, work);

	for (size_t i = 0; !csv->err && i < csv->nr_passed; i++)
		csv->err = write_row(csv, &csv->passed[i]);
}

/* Wait for the rows that were passed last, and pass those that are gathered. */
static int pass_rows(struct auxtrace_csv *csv)
{
	struct auxtrace_csv_row *written = csv->passed;
	int err;

	if (csv->nr_passed)
		auxtrace_pool__complete(csv->pool, &csv->work);
	err = csv->err;
	csv->passed = csv->gathered;
	csv->nr_passed = csv->nr_gathered;
	csv->gathered = written;
	csv->nr_gathered = 0;
	if (csv->pool && csv->nr_passed)
		auxtrace_pool__submit(csv->pool, &csv->work);
	return err;
}

int auxtrace_csv__add(struct auxtrace_csv *csv, const struct arm_spe_record *record,
		      const struct arm_spe_origin *origin, const struct auxtrace_spe_site *site,
		      u64 midr)
{
	csv->gathered[csv->nr_gathered++] = (struct auxtrace_csv_row) {
		.record = *record,
		.origin = *origin,
		.symbol = site->function ? site->function->name : "",
		.binary = site->binary->place ? site->binary->name : "",
		.midr = midr,
	};
	return csv->nr_gathered == BATCH_SIZE ? pass_rows(csv) : 0;
}

int auxtrace_csv__start(struct auxtrace_csv *csv)
{
	csv->gathered = calloc(BATCH_SIZE, sizeof(*csv->gathered));
	csv->passed = calloc(BATCH_SIZE, sizeof(*csv->passed));
	csv->buf = malloc(BUFFER_SIZE + ROOM);
	if (!csv->gathered || !csv->passed || !csv->buf)
		return -ENOMEM;
	csv->at = mempcpy(csv->buf, header, strlen(header));
	csv->work.run = write_rows;
	csv->pool = auxtrace_pool__nr_cpus() > 1 ? auxtrace_pool__new(2) : NULL;
	return auxtrace_counts__init(&csv->known);
}

int auxtrace_csv__finish(struct auxtrace_csv *csv)
{
	while (csv->nr_gathered || csv->nr_passed)
		pass_rows(csv);
	auxtrace_pool__delete(csv->pool);
	if (csv->known.nr)
		flush(csv);
	forget_texts(csv);
	zfree(&csv->texts);
	zfree(&csv->buf);
	zfree(&csv->gathered);
	zfree(&csv->passed);
	errno = csv->write_errno;
	return csv->err;
}
