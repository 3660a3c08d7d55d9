// SPDX-License-Identifier: GPL-2.0
/*
 * A program to trace, as C or as C++: recursion, one slow call, coroutines, and longjmp()
 * and exceptions out of recursion. The names of its own functions start with "t_".
 */
#include <setjmp.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __cplusplus
#define separate extern "C" __attribute__((noipa))
#else
#define separate __attribute__((noipa))
#endif

/* truth.py tells stacks apart by the bits above these. */
#define STACK_SIZE	65536

static char stacks[2][STACK_SIZE] __attribute__((aligned(STACK_SIZE)));
static ucontext_t scheduler, contexts[2];
static jmp_buf back;
int sink;

separate void t_spin(int rounds)
{
	while (rounds--)
		asm volatile("nop");
}

static inline __attribute__((always_inline)) void t_inlined(int rounds)
{
	t_spin(rounds);
	sink++;
}

separate void t_request(int number)
{
	t_inlined(number == 37 ? 1000 : 100 + number);
	if (number % 10 == 0)
		sink += getppid();
}

separate int t_fibonacci(int n)
{
	return n < 2 ? n : t_fibonacci(n - 1) + t_fibonacci(n - 2);
}

separate void t_jumper(int depth)
{
	if (depth == 4 && setjmp(back))
		t_spin(50);
	else if (depth)
		t_jumper(depth - 1);
	else if (sink)
		longjmp(back, 1);
	sink++;
}

#ifdef __cplusplus
struct guard {
	~guard() { t_spin(7); }
};

separate void t_thrower(int depth)
{
	guard mine;

	if (depth == 3) {
		try {
			t_thrower(depth - 1);
		} catch(int) {
			t_spin(60);
		}
	} else if (depth) {
		t_thrower(depth - 1);
	} else if (sink) {
		throw 1;
	}
}
#endif

separate void t_yield(int me)
{
	swapcontext(&contexts[me], &scheduler);
	sink++;
}

separate void t_producer(void)
{
	while (sink) {
		t_spin(20);
		t_yield(0);
	}
}

separate void t_consumer(void)
{
	while (sink) {
		t_yield(1);
		t_spin(30);
	}
}

separate void t_schedule(void)
{
	for (int i = 0; i < 2; i++) {
		getcontext(&contexts[i]);
		contexts[i].uc_stack.ss_sp = stacks[i];
		contexts[i].uc_stack.ss_size = STACK_SIZE - 16;
		makecontext(&contexts[i], i ? t_consumer : t_producer, 0);
	}
	for (int i = 0; i < 20; i++)
		swapcontext(&scheduler, &contexts[i % 2]);
}

separate void t_main(void)
{
	for (int i = 0; i < 100; i++)
		t_request(i);
	sink += t_fibonacci(10);
	for (int i = 0; i < 3; i++) {
		t_jumper(6);
#ifdef __cplusplus
		t_thrower(5);
#endif
	}
	t_schedule();
}

int main(void)
{
	t_main();
	return !sink;
}
