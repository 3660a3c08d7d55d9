// SPDX-License-Identifier: GPL-2.0
/*
 * The most that OpenCSD can do for perf: count the instructions in a generated
 * recording of raw ETMv4 trace, with the static program in one flat array.
 *
 *   opencsd-alone PERF.DATA PROGRAM
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <opencsd/c_api/opencsd_c_api.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define RECORD_AUXTRACE_INFO	70
#define RECORD_AUXTRACE		71
#define LOAD_ADDRESS		0x400000

static u64 instructions;

static const u8 *map(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY);
	void *data;

	*size = lseek(fd, 0, SEEK_END);
	data = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data == MAP_FAILED)
		err(1, "%s", path);
	return data;
}

static ocsd_datapath_resp_t count(const void *context __attribute__((unused)),
				  const ocsd_trc_index_t index __attribute__((unused)),
				  const u8 id __attribute__((unused)),
				  const ocsd_generic_trace_elem *elem)
{
	if (elem->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
		instructions += elem->num_instr_range;
	return OCSD_RESP_CONT;
}

/* @regs are the parameters of the first CPU. */
static dcd_tree_handle_t new_decoder(const u64 *regs, const char *program)
{
	dcd_tree_handle_t tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	ocsd_etmv4_cfg config = {
		.reg_configr = regs[0], .reg_traceidr = regs[1], .reg_idr0 = regs[2],
		.reg_idr1 = regs[3], .reg_idr2 = regs[4], .reg_idr8 = regs[5],
		.arch_ver = ARCH_AA64, .core_prof = profile_CortexA,
	};
	size_t size;
	const u8 *code = map(program, &size);
	u8 id;

	if (ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, OCSD_CREATE_FLG_FULL_DECODER,
				   &config, &id) ||
	    ocsd_dt_set_gen_elem_outfn(tree, count, NULL) ||
	    ocsd_dt_add_buffer_mem_acc(tree, LOAD_ADDRESS, OCSD_MEM_SPACE_ANY, code, size))
		errx(1, "cannot set up OpenCSD");
	return tree;
}

int main(int argc, char **argv)
{
	dcd_tree_handle_t tree = NULL;
	const u64 *file, *record, *end;
	size_t size;
	u32 used;

	if (argc != 3)
		errx(2, "usage: opencsd-alone PERF.DATA PROGRAM");
	file = (const u64 *)map(argv[1], &size);
	record = file + file[5] / 8;
	end = record + file[6] / 8;

	while (record < end) {
		const struct perf_event_header *header = (const void *)record;
		const u64 *body = record + 1;

		record += header->size / 8;
		if (header->type == RECORD_AUXTRACE_INFO)
			tree = new_decoder(body + 7, argv[2]);
		if (header->type != RECORD_AUXTRACE)
			continue;
		ocsd_dt_process_data(tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
		ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, body[0], (const u8 *)record, &used);
		record += body[0] / 8;
	}
	printf("%" PRIu64 "\n", instructions);
	return 0;
}
