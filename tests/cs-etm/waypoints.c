// SPDX-License-Identifier: GPL-2.0
/* For each hexadecimal A64 word on stdin, print what the decoder takes it for. */
#include <stdio.h>

#include "../../tools/perf/util/cs-etm-decoder/cs-etm-insn-decoder.h"

static void print(u32 word)
{
	static const char * const names[] = {
		[CS_ETM_BR_NONE] = "barrier",
		[CS_ETM_BR_JUMP] = "jump",
		[CS_ETM_BR_COND] = "conditional",
		[CS_ETM_BR_CALL] = "call",
		[CS_ETM_BR_IND_CALL] = "indirect-call",
		[CS_ETM_BR_IND_JUMP] = "indirect-jump",
		[CS_ETM_BR_RETURN] = "return",
		[CS_ETM_BR_ERET] = "eret",
	};
	struct cs_etm_waypoint found;

	if (!cs_etm_insn__a64_may_branch(word) || !cs_etm_insn__a64_waypoint(word, true, &found))
		printf("none 0");
	else
		printf("%s %lld", names[found.branch], (long long)found.offset);
}

int main(void)
{
	u32 word;

	while (scanf("%x", &word) == 1) {
		print(word);
		printf(",");
		print(cs_etm_insn__a64_plain(word));
		printf("\n");
	}
	return 0;
}
