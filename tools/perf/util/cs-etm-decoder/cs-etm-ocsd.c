// SPDX-License-Identifier: GPL-2.0
/* Feed one unit's bytes to OpenCSD, and turn its elements into ranges and elements of ours. */
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "cs-etm-insn-decoder.h"
#include "cs-etm-ocsd.h"
#include "cs-etm-ocsd-unit.h"

/* Few enough that what they decode to overruns no batch by much */
#define BYTES_AT_ONCE	64
#define V3_ASYNC_SIZE	6
/* OpenCSD's cache can crash on a read that wraps. Linux has no code in the last page. */
#define LAST_ADDRESS	(~0ULL - 0x1000)

/*
 * Left to recover from an error by itself, OpenCSD 1.3 may drop its elements in
 * the midst of committing them, and crash. Versions without this flag do not try.
 */
#ifdef OCSD_OPFLG_PKTDEC_HALT_BAD_PKTS
#define DECODER_FLAGS	(OCSD_CREATE_FLG_FULL_DECODER | OCSD_OPFLG_PKTDEC_HALT_BAD_PKTS)
#else
#define DECODER_FLAGS	OCSD_CREATE_FLG_FULL_DECODER
#endif

struct cs_etm_ocsd {
	dcd_tree_handle_t tree;
	struct cs_etm_context context;
	struct code_window window;
	struct cs_etm_output *out;
	bool muted, synced, reported, overflowed, level_known, aarch64;
	bool failed;		/* what is skipped after an error is part of that loss */
	const char *unreadable;
	size_t code_read;	/* since the last element */

	size_t pos;		/* in the buffer */
	u64 offset;		/* in the unit's bytes, of @bytes[@next] */
	u64 element;		/* the offset of the last element's packet */
	size_t next, end;
	unsigned int zeros;
	u64 skipped;
	u8 bytes[CS_ETM_PAGE_SIZE];

	struct cs_etm_pkt_decoder scout;
	bool nameless;		/* OpenCSD goes on giving the last ID, though the trace has none */
};

static bool is_v3(const struct cs_etm_ocsd *ocsd)
{
	return cs_etm_unit__is_v3(ocsd->context.stream->unit);
}

/* The elements say nothing of sync points, so read the packets up to the last element's. */
static void catch_up(struct cs_etm_ocsd *ocsd)
{
	const struct cs_etm_unit *unit = ocsd->context.stream->unit;
	struct cs_etm_pkt pkt = { .type = CS_ETM_PKT_NONE };

	while (!is_v3(ocsd) && pkt.type != CS_ETM_PKT_END &&
	       cs_etm_pkt_decoder__offset(&ocsd->scout) <= ocsd->element) {
		cs_etm_pkt_decoder__next(&ocsd->scout, &pkt);
		cs_etm_context__packet(&ocsd->context, &pkt);
		if (pkt.has_context && cs_etm_pkt_context__names(&pkt.context, unit))
			ocsd->nameless = false;
		else if (pkt.has_context && ocsd->context.state.awaits_context)
			ocsd->nameless = true;
	}
}

static struct cs_etm_ahead look_ahead(struct cs_etm_context *ctx)
{
	struct cs_etm_ocsd *ocsd = container_of(ctx, struct cs_etm_ocsd, context);
	struct cs_etm_pkt_decoder copy;

	if (is_v3(ocsd))
		return (struct cs_etm_ahead) { .time = ~0ULL };

	catch_up(ocsd);
	copy = ocsd->scout;
	return cs_etm_ahead__find(ctx->setup, &copy);
}

static void lose(struct cs_etm_ocsd *ocsd, enum auxtrace_loss_cause cause, enum cs_etm_gap why,
		 struct cs_etm_loss loss)
{
	cs_etm_output__loss(ocsd->out, cause, loss);
	cs_etm_output__gap(ocsd->out, why, why == CS_ETM_GAP_CODE ? loss.ip : 0);
	ocsd->reported = true;
}

/* Do OpenCSD and we agree on the exception level that the code is read for? */
static bool same_level(const struct cs_etm_ocsd *ocsd, ocsd_mem_space_acc_t space)
{
	static const u32 spaces[] = {
		OCSD_MEM_SPACE_EL1S | OCSD_MEM_SPACE_EL1N,
		OCSD_MEM_SPACE_EL1S | OCSD_MEM_SPACE_EL1N,
		OCSD_MEM_SPACE_EL2S | OCSD_MEM_SPACE_EL2,
		OCSD_MEM_SPACE_EL3,
	};

	/* Realm and root spaces are newer than some versions of the library. */
	return !ocsd->level_known || (space & spaces[ocsd->context.state.el]) ||
	       !(space & (spaces[1] | spaces[2] | spaces[3]));
}

/*
 * OpenCSD walks past zeros, and branches that are newer than it is. Returns the size of the
 * code.
 */
static size_t adapt_a64(u8 *code, size_t size)
{
	size_t done = 0;

	for (; done + 4 <= size && a64_is_code(cs_etm_insn__word(code + done)); done += 4) {
		u32 insn = htole32(cs_etm_insn__a64_plain(cs_etm_insn__word(code + done)));

		memcpy(code + done, &insn, sizeof(insn));
	}
	return done;
}

static u32 read_code(const void *data, const ocsd_vaddr_t addr, const ocsd_mem_space_acc_t space,
		     const u32 wanted, u8 *buf)
{
	struct cs_etm_ocsd *ocsd = (void *)data;
	/* OpenCSD keeps what it is given, even when the view changes. */
	size_t size = cs_etm_context__unsettled(&ocsd->context) ? min(wanted, 4U) : wanted;

	if (ocsd->code_read > CS_ETM_MAX_RANGE_BYTES || !same_level(ocsd, space))
		return 0;

	size = code_window__read(&ocsd->window, &ocsd->context.state.task, addr, buf, size);
	if (!size && !ocsd->window.mapping && cs_etm_context__retry(&ocsd->context, ocsd->out))
		return read_code(data, addr, space, wanted, buf);
	if (ocsd->aarch64 && !(addr % 4))
		size = adapt_a64(buf, size);
	/* It asks for four bytes even of a narrow instruction that ends a mapping. */
	if (size == 2 && wanted >= 4) {
		memset(buf + size, 0, 2);
		size += 2;
	}
	ocsd->code_read += size;
	return size;
}

static enum cs_etm_branch branch_of(const ocsd_generic_trace_elem *elem)
{
	bool link = elem->last_i_subtype == OCSD_S_INSTR_BR_LINK;

	if (elem->last_i_type == OCSD_INSTR_BR && link)
		return CS_ETM_BR_CALL;
	if (elem->last_i_type == OCSD_INSTR_BR)
		return elem->last_instr_cond ? CS_ETM_BR_COND : CS_ETM_BR_JUMP;
	if (elem->last_i_type != OCSD_INSTR_BR_INDIRECT)
		return CS_ETM_BR_NONE;
	if (elem->last_i_subtype == OCSD_S_INSTR_V8_ERET)
		return CS_ETM_BR_ERET;
	if (elem->last_i_subtype == OCSD_S_INSTR_NONE)
		return CS_ETM_BR_IND_JUMP;
	return link ? CS_ETM_BR_IND_CALL : CS_ETM_BR_RETURN;
}

static void take_range(struct cs_etm_ocsd *ocsd, const ocsd_generic_trace_elem *elem)
{
	u64 size = elem->en_addr - elem->st_addr;
	enum cs_etm_branch branch = branch_of(elem);
	struct cs_etm_range_info info = {
		.size = size,
		.branch = branch,
		.taken = branch != CS_ETM_BR_NONE && elem->last_instr_exec,
		.insn_set = elem->isa == ocsd_isa_aarch64 ? CS_ETM_A64 :
			    elem->isa == ocsd_isa_thumb2 ? CS_ETM_T32 : CS_ETM_A32,
		.narrow = elem->last_instr_sz == 2,
	};
	struct cs_etm_range range = { .start = elem->st_addr, .info = info };

	if (!size || !elem->num_instr_range)
		return;
	if (size > CS_ETM_MAX_RANGE_BYTES || elem->num_instr_range > size / 2) {
		lose(ocsd, AUXTRACE_LOSS_MISMATCH, CS_ETM_GAP_CODE, (struct cs_etm_loss) {
			.ip = elem->st_addr,
			.text = "No branch within 1 MiB",
		});
		return;
	}

	cs_etm_output__range(ocsd->out, elem->st_addr, elem->num_instr_range, info);
	ocsd->reported = false;
	ocsd->unreadable = NULL;
	if (info.insn_set == CS_ETM_A64 && !info.taken && branch != CS_ETM_BR_NONE &&
	    branch != CS_ETM_BR_COND &&
	    cs_etm_range__target(&ocsd->window, &ocsd->context.state.task, &range) != elem->en_addr)
		cs_etm_output__loss(ocsd->out, AUXTRACE_LOSS_MISMATCH, (struct cs_etm_loss) {
			.ip = elem->en_addr - 4,
			.text = "Not-taken atom on an unconditional branch",
		});
}

static void take_no_code(struct cs_etm_ocsd *ocsd, u64 addr)
{
	enum auxtrace_loss_cause cause = AUXTRACE_LOSS_MISMATCH;
	const struct code_task *task = &ocsd->context.state.task;
	struct cs_etm_loss loss = { .ip = addr };
	u8 insn[4];

	if (code_window__read(&ocsd->window, task, addr, insn, sizeof(insn)) != sizeof(insn))
		cause = ocsd->window.cause;
	else if (ocsd->aarch64 && !a64_is_code(cs_etm_insn__word(insn)))
		cause = code_window__blame(&ocsd->window,
					   trace_code__view(ocsd->window.code, task, addr), addr);
	else
		loss.text = "No branch in reach, or another exception level";
	loss.file = code_window__file(&ocsd->window);

	/* Report consecutive read failures in one file once. */
	if (ocsd->unreadable != (loss.file ?: ""))
		lose(ocsd, cause, CS_ETM_GAP_CODE, loss);
	ocsd->unreadable = loss.file ?: "";
}

static void take_context(struct cs_etm_ocsd *ocsd, const ocsd_pe_context *context)
{
	struct cs_etm_pkt_context new = {
		.context_id = context->context_id,
		.vmid = context->vmid,
		.el = context->el_valid ? context->exception_level & 3 : 0,
	};

	catch_up(ocsd);
	new.has_context_id = context->ctxt_id_valid && !ocsd->nameless;
	new.has_vmid = context->vmid_valid && !ocsd->nameless;
	if (ocsd->muted && !context->bits64) {
		cs_etm_output__clear(ocsd->out);
		ocsd->muted = false;
	}
	ocsd->aarch64 = context->bits64;
	ocsd->level_known = context->el_valid && !is_v3(ocsd);
	ocsd->unreadable = NULL;
	cs_etm_context__switch(&ocsd->context, ocsd->out, &new);
}

/* OpenCSD tells of one overflow in up to three elements. */
static void take_overflow(struct cs_etm_ocsd *ocsd)
{
	if (!ocsd->overflowed)
		lose(ocsd, AUXTRACE_LOSS_OVERFLOW, CS_ETM_GAP_TRACE, (struct cs_etm_loss) {});
	ocsd->overflowed = true;
}

static ocsd_datapath_resp_t take_element(const void *data, const ocsd_trc_index_t index,
					 const u8 trace_id __maybe_unused,
					 const ocsd_generic_trace_elem *elem)
{
	struct cs_etm_ocsd *ocsd = (void *)data;
	struct cs_etm_output *out = ocsd->out;

	/* An index may have only 32 bits. */
	ocsd->element = ocsd->offset + (s32)(index - ocsd->offset);
	ocsd->code_read = 0;

	switch ((int)elem->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		take_range(ocsd, elem);
		break;
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		lose(ocsd, AUXTRACE_LOSS_NO_PATH, CS_ETM_GAP_CODE,
		     (struct cs_etm_loss) { .ip = elem->st_addr });
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		take_no_code(ocsd, elem->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		take_context(ocsd, &elem->context);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		cs_etm_context__timestamp(&ocsd->context, out, elem->timestamp);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		cs_etm_output__exception(out, is_v3(ocsd), elem->exception_number,
					 elem->excep_ret_addr ? elem->en_addr : 0);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
		cs_etm_output__elem(out, CS_ETM_ELEM_ERET, 0);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		if (elem->trace_on_reason == TRACE_ON_OVERFLOW)
			take_overflow(ocsd);
		ocsd->overflowed = false;
		cs_etm_output__gap(out, CS_ETM_GAP_OFF, 0);
		catch_up(ocsd);
		cs_etm_context__trace_on(&ocsd->context, out);
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
	case OCSD_GEN_TRC_ELEM_EO_TRACE:
		if (elem->unsync_eot_info == UNSYNC_OVERFLOW)
			take_overflow(ocsd);
		else if (elem->unsync_eot_info == UNSYNC_BAD_PACKET)
			lose(ocsd, AUXTRACE_LOSS_BAD_PACKET, CS_ETM_GAP_TRACE,
			     (struct cs_etm_loss) {});
		else
			cs_etm_output__gap(out, CS_ETM_GAP_OFF, 0);
		break;
	default:
		break;
	}

	/* The count that comes with an ETMv4 timestamp is part of the next one too. */
	if (elem->has_cc && (is_v3(ocsd) || elem->elem_type == OCSD_GEN_TRC_ELEM_CYCLE_COUNT))
		cs_etm_output__elem(out, CS_ETM_ELEM_CYCLES, 0)->cycles = elem->cycle_count;
	return OCSD_RESP_CONT;
}

/* Returns the number of bytes taken. After an error, the rest may hold the next sync point. */
static u32 feed(struct cs_etm_ocsd *ocsd, u64 offset, const u8 *bytes, u32 size)
{
	ocsd_datapath_resp_t resp = OCSD_RESP_CONT;
	u32 done = 0;

	for (u32 used = 1; done < size && used && OCSD_DATA_RESP_IS_CONT(resp); done += used) {
		used = 0;
		resp = ocsd_dt_process_data(ocsd->tree, OCSD_OP_DATA, offset + done, size - done,
					    bytes + done, &used);
	}
	if (done == size && OCSD_DATA_RESP_IS_CONT(resp))
		return size;

	lose(ocsd, AUXTRACE_LOSS_BAD_PACKET, CS_ETM_GAP_TRACE, (struct cs_etm_loss) {});
	ocsd_dt_process_data(ocsd->tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
	ocsd->synced = false;
	ocsd->failed = true;
	return min(done, size);
}

static void report_skipped(struct cs_etm_ocsd *ocsd)
{
	if (ocsd->skipped && (!ocsd->reported || !ocsd->synced))
		lose(ocsd, AUXTRACE_LOSS_NO_SYNC, CS_ETM_GAP_TRACE,
		     (struct cs_etm_loss) { .bytes = ocsd->skipped });
	ocsd->skipped = 0;
}

/* OpenCSD would skip to the first A-sync too, but not say how far. */
static void look_for_sync(struct cs_etm_ocsd *ocsd)
{
	unsigned int size = is_v3(ocsd) ? V3_ASYNC_SIZE : CS_ETM_ASYNC_SIZE;
	u8 byte = ocsd->bytes[ocsd->next++];

	ocsd->offset++;
	if (byte == 0x80 && ocsd->zeros >= size - 1) {
		ocsd->synced = true;
		report_skipped(ocsd);
		feed(ocsd, ocsd->offset - size, cs_etm_pkt__async + CS_ETM_ASYNC_SIZE - size, size);
	} else if (byte && byte != CS_ETM_HDR_IGNORE && !ocsd->failed) {
		ocsd->skipped++;
	}
	ocsd->zeros = byte ? 0 : ocsd->zeros + 1;
}

/* OpenCSD tells of a bad or cut packet only when another one follows it. */
static void check_last_packet(struct cs_etm_ocsd *ocsd)
{
	struct cs_etm_pkt pkt = { .type = CS_ETM_PKT_NONE };
	u8 last;

	do {
		last = pkt.type;
		cs_etm_pkt_decoder__next(&ocsd->scout, &pkt);
	} while (pkt.type != CS_ETM_PKT_END);

	if (last == CS_ETM_PKT_CUT || last == CS_ETM_PKT_BAD)
		lose(ocsd, last == CS_ETM_PKT_CUT ? AUXTRACE_LOSS_DATA : AUXTRACE_LOSS_BAD_PACKET,
		     CS_ETM_GAP_TRACE, (struct cs_etm_loss) {});
}

static void finish(struct cs_etm_ocsd *ocsd)
{
	report_skipped(ocsd);
	ocsd_dt_process_data(ocsd->tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	if (ocsd->muted)
		cs_etm_output__clear(ocsd->out);
	if (!is_v3(ocsd) && !ocsd->reported)
		check_last_packet(ocsd);
	cs_etm_output__gap(ocsd->out, CS_ETM_GAP_OFF, 0);
}

bool cs_etm_ocsd__run(struct cs_etm_ocsd *ocsd, struct cs_etm_output *out)
{
	const struct cs_etm_bytes *bytes = &ocsd->context.stream->bytes;

	ocsd->out = out;
	while (out->nr == 1 && out->tail->nr_ranges < CS_ETM_BATCH_RANGES / 2) {
		size_t size = min_t(size_t, ocsd->end - ocsd->next, BYTES_AT_ONCE);

		if (!size && ocsd->pos >= bytes->to) {
			finish(ocsd);
			return false;
		}

		if (!size) {
			ocsd->next = 0;
			ocsd->end = cs_etm_bytes__read(bytes, &ocsd->pos, ocsd->bytes);
		} else if (!ocsd->synced) {
			look_for_sync(ocsd);
		} else {
			size = feed(ocsd, ocsd->offset, ocsd->bytes + ocsd->next, size);
			ocsd->next += size;
			ocsd->offset += size;
		}
		if (ocsd->muted)
			cs_etm_output__clear(out);
	}
	return true;
}

struct cs_etm_ocsd *cs_etm_ocsd__new(const struct cs_etm_setup *setup,
				     const struct cs_etm_stream *stream, size_t pos,
				     bool from_aarch32)
{
	struct cs_etm_ocsd *ocsd = zalloc(sizeof(*ocsd));

	if (!ocsd)
		return NULL;

	cs_etm_context__init(&ocsd->context, setup, stream, pos, look_ahead);
	cs_etm_pkt_decoder__init(&ocsd->scout, stream->unit, &stream->bytes, pos);
	ocsd->window.code = setup->code;
	ocsd->pos = pos;
	ocsd->muted = from_aarch32;
	ocsd->reported = stream->headless || pos != stream->bytes.from;

	/* The bytes come without frames, so any trace ID will do. */
	ocsd->tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	if (!ocsd->tree ||
	    cs_etm_ocsd__add_unit(ocsd->tree, stream->unit, 1, DECODER_FLAGS) ||
	    ocsd_dt_set_gen_elem_outfn(ocsd->tree, take_element, ocsd) ||
	    ocsd_dt_add_callback_mem_acc(ocsd->tree, 0, LAST_ADDRESS, OCSD_MEM_SPACE_ANY,
					 read_code, ocsd)) {
		cs_etm_ocsd__delete(ocsd);
		return NULL;
	}
	return ocsd;
}

void cs_etm_ocsd__delete(struct cs_etm_ocsd *ocsd)
{
	if (ocsd && ocsd->tree)
		ocsd_destroy_dcd_tree(ocsd->tree);
	free(ocsd);
}
