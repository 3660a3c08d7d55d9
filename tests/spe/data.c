// SPDX-License-Identifier: GPL-2.0
/* Loads from variables of each kind. With an argument, it runs them. */
struct { long mine, yours; } counters __attribute__((aligned(64))) = { 1, 1 };
long table[1 << 20];

__attribute__((noipa)) long scan(long at) { return table[at]; }
__attribute__((noipa)) long count(void) { return counters.mine; }

int main(int argc, char **argv)
{
	long sum = 0;

	for (long i = 0; argc > 1 && i < 300000; i++)
		sum += scan(i * 4099 % (1 << 20)) + count();
	return !sum;
}
