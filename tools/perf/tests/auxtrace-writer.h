/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Write the files that perf record would have written on an AArch64 machine.
 *
 * This shares no code with perf's reader, so that the two cannot share a
 * mistake, and it links with the C library alone.
 */
#ifndef __PERF_TESTS_AUXTRACE_WRITER_H
#define __PERF_TESTS_AUXTRACE_WRITER_H

#include <linux/perf_event.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define AUXTRACE_WRITER_BUILD_ID_SIZE	20
#define AUXTRACE_WRITER_MAX_EVENTS	8

struct auxtrace_writer;

struct auxtrace_writer_opts {
	int nr_cpus;
	int compress;		/* -z: 1 for COMPRESSED records, 2 for COMPRESSED2 */
	bool pipe;		/* -o - */
	bool killed;		/* data size 0, and no features */
	bool no_index;		/* no HEADER_AUXTRACE */
	bool uncounted_index;	/* HEADER_AUXTRACE as simpleperf writes it */
	u32 attr_size;		/* 0 for PERF_ATTR_SIZE_VER7 */
	const char *node_cpus;	/* such as "0-3", for HEADER_NUMA_TOPOLOGY */
};

/* Whom and when a record is about. Forks, names and mappings at time 0 are from /proc. */
struct auxtrace_writer_id {
	int pid, tid, cpu;
	u64 time;
};

struct auxtrace_writer_map {
	const char *name;
	u64 start, len, pgoff;
	u16 cpumode;		/* 0 for PERF_RECORD_MISC_USER */
	bool data;		/* not executable */
	const u8 *build_id;	/* goes into the record, as with --buildid-mmap; or NULL */
};

struct auxtrace_writer_sample {
	int event;
	u16 cpumode;
	u64 ip, addr, period;
	const void *tail;	/* the fields that follow the period, in their final form */
	size_t tail_size;
};

/*
 * A failure is remembered, and auxtrace_writer__close() returns it as a
 * negative errno. Only auxtrace_writer__open() has to be checked, for NULL.
 */
struct auxtrace_writer *auxtrace_writer__open(const char *path,
					      const struct auxtrace_writer_opts *opts);
int auxtrace_writer__close(struct auxtrace_writer *w);

/*
 * Events come before any record, and are numbered from 0. The first is the
 * trace event. Side-band records belong to the last one that has attr.comm
 * set, or else to the first.
 */
int auxtrace_writer__event(struct auxtrace_writer *w, const char *name,
			   const struct perf_event_attr *attr);

/* What the kernel writes. */
void auxtrace_writer__comm(struct auxtrace_writer *w, struct auxtrace_writer_id id,
			   const char *comm, bool exec);
void auxtrace_writer__mmap(struct auxtrace_writer *w, struct auxtrace_writer_id id,
			   const struct auxtrace_writer_map *map);
void auxtrace_writer__fork(struct auxtrace_writer *w, struct auxtrace_writer_id parent,
			   int pid, int tid);
void auxtrace_writer__exit(struct auxtrace_writer *w, struct auxtrace_writer_id id);
void auxtrace_writer__switch(struct auxtrace_writer *w, struct auxtrace_writer_id id, bool out);
void auxtrace_writer__switch_cpu_wide(struct auxtrace_writer *w, struct auxtrace_writer_id id,
				      bool out, int other_pid, int other_tid);
void auxtrace_writer__text_poke(struct auxtrace_writer *w, struct auxtrace_writer_id id, u64 addr,
				const void *old, const void *new, u16 len);
void auxtrace_writer__itrace_start(struct auxtrace_writer *w, struct auxtrace_writer_id id);
void auxtrace_writer__hw_id(struct auxtrace_writer *w, struct auxtrace_writer_id id, u64 hw_id);
void auxtrace_writer__aux(struct auxtrace_writer *w, struct auxtrace_writer_id id, u64 offset,
			  u64 size, u64 flags);
void auxtrace_writer__sample(struct auxtrace_writer *w, struct auxtrace_writer_id id,
			     const struct auxtrace_writer_sample *sample);

/* What perf record adds. */
void auxtrace_writer__time_conv(struct auxtrace_writer *w, u64 shift, u64 mult, u64 zero);
void auxtrace_writer__info(struct auxtrace_writer *w, u32 type, const u64 *priv, size_t nr);
void auxtrace_writer__round(struct auxtrace_writer *w);
void auxtrace_writer__build_id(struct auxtrace_writer *w, const char *name, const u8 *build_id,
			       u16 cpumode);
/* Bytes from ring buffer @idx, padded to 8. A per-thread ring has an @id.cpu of -1. */
void auxtrace_writer__trace(struct auxtrace_writer *w, struct auxtrace_writer_id id, u32 idx,
			    u64 offset, const void *data, size_t size);
/* HEADER_CPUID, such as "0x00000000410fd0c0". */
void auxtrace_writer__cpuid(struct auxtrace_writer *w, const char *cpuid);

/* Any other record. One of the kernel's types gets its sample ID appended. */
void auxtrace_writer__record(struct auxtrace_writer *w, struct auxtrace_writer_id id, u32 type,
			     u16 misc, const void *body, size_t size);

struct auxtrace_elf_symbol {
	const char *name;
	u64 addr, size;
};

/* An ELF file with one executable segment. */
struct auxtrace_elf {
	u64 addr;
	const void *code;
	size_t size;
	const struct auxtrace_elf_symbol *symbols;
	size_t nr_symbols;
	const u8 *build_id;	/* or NULL */
	bool shared;		/* ET_DYN */
	bool relocatable;	/* ET_REL, as a kernel module is */
};

/* Where in the file the code for @addr is: the pgoff of a mapping that starts there. */
static inline u64 auxtrace_elf__offset(u64 addr)
{
	return 0x1000 + (addr & 0xfff);
}

int auxtrace_elf__write(const struct auxtrace_elf *elf, const char *path);

#endif /* __PERF_TESTS_AUXTRACE_WRITER_H */
