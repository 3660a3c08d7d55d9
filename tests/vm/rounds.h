/* SPDX-License-Identifier: GPL-2.0 */
/* The loop that traced.c runs, and the place that its call returns to */
#ifndef ROUNDS_H
#define ROUNDS_H

void rounds(long n);
extern const char rounds_returned[];

#endif
