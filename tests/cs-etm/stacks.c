// SPDX-License-Identifier: GPL-2.0
/*
 * A dynamically linked program to trace, whose calls and returns do not pair
 * up: tail calls, PLT stubs, longjmp() and signals, many times over. It prints
 * where its files were loaded.
 */
#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define separate __attribute__((noipa))
#define ROUNDS		200
#define SA_RESTORER	0x04000000

static jmp_buf back;
static int counter, nr_rounds;

static separate int leaf(int n)
{
	return counter += n + atoi("7");
}

static separate int tail_call(int n)
{
	return leaf(n + 1);
}

static separate int indirect_tail_call(int (*function)(int), int n)
{
	return function(n);
}

static separate void dive(int depth)
{
	if (depth)
		dive(depth - 1);
	else if (counter)
		longjmp(back, 1);
	counter++;
}

static void handler(int signo)
{
	counter += leaf(signo);
}

/* The emulator's own way back from a handler is in no file. */
void restorer(void);
asm("restorer: mov x8, #139; svc #0");

/* Each round ends here, with nothing but main() above it on the stack. */
static separate void round_done(void)
{
	counter++;
}

static int print_bias(struct dl_phdr_info *info, size_t size, void *data)
{
	printf("%#lx %s\n", (unsigned long)info->dlpi_addr, info->dlpi_name);
	return 0;
}

int main(void)
{
	struct {
		void (*handler)(int signo);
		unsigned long flags;
		void (*restorer)(void);
		unsigned long mask;
	} action = { handler, SA_RESTORER, restorer, 0 };

	syscall(SYS_rt_sigaction, SIGUSR1, &action, NULL, sizeof(action.mask));
	for (nr_rounds = 0; nr_rounds < ROUNDS; nr_rounds++) {
		indirect_tail_call(tail_call, nr_rounds);
		if (!setjmp(back))
			dive(3);
		kill(getpid(), SIGUSR1);
		round_done();
	}
	return dl_iterate_phdr(print_bias, NULL);
}
