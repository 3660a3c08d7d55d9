// SPDX-License-Identifier: GPL-2.0
/*
 * The program that the guest records. It runs a loop, and gives /dev/cs_soft
 * the packets that a trace unit would emit for it.
 *
 *   traced STEP...
 *
 * The step CPU:N runs N rounds on that CPU, and prints the thread, the CPU and
 * how its trace unit is set up. The step "snapshot" signals perf. Where there
 * is no such device, as under qemu-aarch64, it only runs the loops.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "rounds.h"

enum { ADDRESS_64 = 0x9d, ATOM_N = 0xf6, ATOM_E = 0xf7 };

#define MAX_ROUNDS 300

static uint8_t *put_address(uint8_t *p, const void *code)
{
	uint64_t address = (uintptr_t)code;

	*p++ = ADDRESS_64;
	*p++ = address >> 2 & 0x7f;
	*p++ = address >> 9 & 0x7f;
	for (int shift = 16; shift < 64; shift += 8)
		*p++ = address >> shift;
	return p;
}

static void trace(int device, int n)
{
	uint8_t packets[16 * MAX_ROUNDS], *p = put_address(packets, rounds);

	for (; n; n--) {
		*p++ = n & 1 ? ATOM_N : ATOM_E;		/* tbz */
		*p++ = ATOM_E;				/* bl */
		*p++ = ATOM_E;				/* ret */
		p = put_address(p, rounds_returned);
		*p++ = n > 1 ? ATOM_E : ATOM_N;		/* b.ne */
	}
	*p++ = ATOM_E;					/* ret x9 */
	if (write(device, packets, p - packets) < 0)
		err(1, "write");
}

static void step(int device, int cpu, int n)
{
	char setup[256] = "";
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "CPU %d", cpu);
	rounds(n);
	trace(device, n);
	if (pread(device, setup, sizeof(setup) - 1, 0) < 0)
		err(1, "read");
	fprintf(stderr, "traced: tid=%d cpu=%d %s", gettid(), cpu, setup);
	/* The sink is emptied when the thread leaves the CPU. */
	usleep(2000);
}

int main(int argc, char **argv)
{
	int device = open("/dev/cs_soft", O_RDWR), cpu, n;

	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "snapshot")) {
			if (device >= 0 && !kill(getppid(), SIGUSR2))
				sleep(1);
		} else if (sscanf(argv[i], "%d:%d", &cpu, &n) != 2 || n < 1 || n > MAX_ROUNDS) {
			errx(1, "bad step '%s'", argv[i]);
		} else if (device >= 0) {
			step(device, cpu, n);
		} else {
			rounds(n);
		}
	}
	return 0;
}
