/* SPDX-License-Identifier: GPL-2.0 */
/* The traced code. Its section is how the tests find it in the emulator's log. */
	.section .rounds, "ax"
	.global	rounds, rounds_returned
	.type	rounds, %function
rounds:
	mov	x9, x30
1:	tbz	x0, #0, 2f
	add	x10, x10, x0
2:	bl	3f
rounds_returned:
	subs	x0, x0, #1
	b.ne	1b
	ret	x9
3:	eor	x10, x10, x0
	ret
	.size	rounds, . - rounds
