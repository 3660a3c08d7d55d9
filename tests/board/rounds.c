// SPDX-License-Identifier: GPL-2.0
/*
 * rounds STEP...: a program at fixed addresses, for filters and breakpoints. A step is
 *   N     call begin(), middle() and end(), N times
 *   cpuN  move to that CPU
 *   wake  send SIGUSR2 to the parent, and give it time
 *   jit   write a function, describe it in a jitdump file, and call it
 */
#include <elf.h>
#include <fcntl.h>
#include <linux/types.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define noinline __attribute__((noipa))

static unsigned int state = 1, values[1 << 16];

static noinline void begin(void)
{
	state = state * 1103515245 + 12345;
}

static noinline void middle(void)
{
	for (unsigned int bits = state >> 16; bits; bits >>= 1) {
		if (bits & 1)
			values[bits]++;
	}
}

static noinline void end(void)
{
	state++;
}

/* The function counts x0 down from 100: 202 instructions. */
static void run_new_code(void)
{
	static const __u32 code[] = { 0xd2800c80, 0xd1000400, 0xb5ffffe0, 0xd65f03c0 };
	struct { __u32 magic, version, size, machine, pad, pid; __u64 time, flags; } header = {
		0x4a695444, 1, sizeof(header), EM_AARCH64, 0, getpid()
	};
	struct {
		__u32 id, size;
		__u64 time;
		__u32 pid, tid;
		__u64 vma, addr, code_size, index;
		char name[8];
	} load = { 0, sizeof(load) + sizeof(code), 0, getpid(), getpid(), .name = "jitted" };
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct timespec now;
	char name[32];
	FILE *file;

	snprintf(name, sizeof(name), "jit-%d.dump", getpid());
	file = fopen(name, "w+");
	mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0);
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));

	clock_gettime(CLOCK_MONOTONIC, &now);
	header.time = load.time = now.tv_sec * 1000000000ULL + now.tv_nsec;
	load.vma = load.addr = (unsigned long)page;
	load.code_size = sizeof(code);
	fwrite(&header, sizeof(header), 1, file);
	fwrite(&load, sizeof(load), 1, file);
	fwrite(code, sizeof(code), 1, file);
	fclose(file);
	((void (*)(void))page)();
}

int main(int argc, char **argv)
{
	dprintf(open("pid", O_WRONLY | O_CREAT | O_TRUNC, 0644), "%d\n", getpid());
	for (int i = 1; i < argc; i++) {
		cpu_set_t cpus = {};

		if (!strcmp(argv[i], "jit")) {
			run_new_code();
		} else if (!strcmp(argv[i], "wake")) {
			kill(getppid(), SIGUSR2);
			usleep(1000000);
		} else if (!strncmp(argv[i], "cpu", 3)) {
			CPU_SET(atoi(argv[i] + 3), &cpus);
			sched_setaffinity(0, sizeof(cpus), &cpus);
		}
		for (int left = atoi(argv[i]); left > 0; left--) {
			begin();
			middle();
			end();
		}
	}
	return 0;
}
