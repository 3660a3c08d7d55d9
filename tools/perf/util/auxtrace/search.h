/* SPDX-License-Identifier: GPL-2.0 */
/* For sorting arrays, and for finding a place in them where bsearch() needs a match. */
#ifndef __PERF_AUXTRACE_SEARCH_H
#define __PERF_AUXTRACE_SEARCH_H

#include <stddef.h>

#define auxtrace_compare(a, b)	(((a) > (b)) - ((a) < (b)))

/* The first index @i from @from on for which @after is true, given that it stays so; else @to */
#define auxtrace_bisect(from, to, i, after) ({			\
	size_t __low = (from), __high = (to);			\
								\
	while (__low < __high) {				\
		size_t i = __low + (__high - __low) / 2;	\
								\
		if (after)					\
			__high = i;				\
		else						\
			__low = i + 1;				\
	}							\
	__low;							\
})

#endif /* __PERF_AUXTRACE_SEARCH_H */
