/* SPDX-License-Identifier: GPL-2.0 */
/* The name that people call a function by: "ns::f<int>" for "void ns::f<int>(char) const". */
#ifndef __PERF_SYMBOL_NAME_H
#define __PERF_SYMBOL_NAME_H

#include <stdbool.h>
#include <stddef.h>

/* Returns where in @name the short name starts. A name with no parameter list stays whole. */
const char *symbol_name__short(const char *name, size_t *len);

/* Are the @len bytes at @wanted all of @name, or its short name? */
bool symbol_name__matches(const char *name, const char *wanted, size_t len);

#endif /* __PERF_SYMBOL_NAME_H */
