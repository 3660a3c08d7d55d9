// SPDX-License-Identifier: GPL-2.0
/*
 * Any bytes as SPE metadata, and as the trace of a ring. Decoding accounts for
 * each byte once at most, and a record needs no bytes but its own.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "arm-spe-decoder/arm-spe-decoder.h"
#include "arm-spe/metadata.h"

#define check(condition)	((condition) ? (void)0 : abort())

struct input {
	const u8 *data;
	size_t size, piece;
	u64 offset;
	u8 *copy;
};

/* Each buffer is an allocation of its own, so that a read past it is seen. */
static int get_trace(struct arm_spe_buffer *buffer, void *data)
{
	struct input *input = data;

	buffer->len = input->size < input->piece ? input->size : input->piece;
	free(input->copy);
	input->copy = malloc(buffer->len);
	buffer->buf = memcpy(input->copy, input->data, buffer->len);
	buffer->offset = input->offset;

	input->data += buffer->len;
	input->size -= buffer->len;
	input->offset += buffer->len;
	return 0;
}

/* Does a decoder that has seen nothing else make the same record of these bytes? */
static bool stands_alone(const struct arm_spe_record *record, const u8 *data, u64 start, u64 end)
{
	struct input input = { data + start, end - start, end - start, start };
	struct arm_spe_params params = { get_trace, &input };
	struct arm_spe_decoder *decoder = arm_spe_decoder_new(&params);
	const struct arm_spe_record *alone = &decoder->record;
	bool same = arm_spe_decode(decoder) == 1 && alone->from_ip == record->from_ip &&
		    alone->to_ip == record->to_ip && alone->virt_addr == record->virt_addr &&
		    alone->op == record->op && alone->type == record->type &&
		    alone->latency == record->latency && alone->timestamp == record->timestamp &&
		    alone->context_id == record->context_id;

	arm_spe_decoder_free(decoder);
	free(input.copy);
	return same;
}

static void fuzz_trace(const u8 *data, size_t size, size_t piece)
{
	struct input input = { data, size, piece };
	struct arm_spe_params params = { get_trace, &input };
	struct arm_spe_decoder *decoder = arm_spe_decoder_new(&params);
	u64 done = 0;
	int ret;

	while ((ret = arm_spe_decode(decoder))) {
		u64 end = decoder->buffer.offset + (decoder->pos - decoder->buffer.buf);

		check(decoder->offset >= done && end > decoder->offset && end <= size);
		check(decoder->offset / piece == (end - 1) / piece);
		if (ret == 1)
			check(stands_alone(&decoder->record, data, decoder->offset, end));
		else
			check((ret == -EBADMSG || ret == -ENODATA) &&
			      decoder->dropped == end - decoder->offset);
		done = end;
	}
	arm_spe_decoder_free(decoder);
	free(input.copy);
}

static void fuzz_metadata(const u8 *data, size_t size)
{
	size_t nr = size / sizeof(__u64);
	__u64 *priv = memcpy(malloc(nr * sizeof(__u64)), data, nr * sizeof(__u64));
	struct arm_spe_metadata metadata;
	static FILE *null;

	null = null ?: fopen("/dev/null", "w");
	if (!arm_spe_metadata__parse(&metadata, priv, nr)) {
		arm_spe_metadata__fprintf(&metadata, priv, null);
		for (size_t i = 0; i < metadata.nr_cpus; i++)
			check(arm_spe_metadata__cpu(&metadata, metadata.cpus[i].cpu) ==
			      &metadata.cpus[i]);
		arm_spe_metadata__exit(&metadata);
	}
	free(priv);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	if (!size)
		return 0;
	fuzz_metadata(data, size);
	fuzz_trace(data, size, size);
	fuzz_trace(data, size, 1 + data[size - 1]);
	return 0;
}
