// SPDX-License-Identifier: GPL-2.0
/* Key an intlist by the dso itself: with REFCNT_CHECKING, each holder has a pointer of its own. */
#include <stdlib.h>

#include "auxtrace/dsos.h"
#include "dso.h"
#include "util.h"

struct int_node *auxtrace_dsos__findnew(struct auxtrace_dsos *dsos, struct dso *dso)
{
	unsigned long key = (unsigned long)RC_CHK_ACCESS(dso);
	struct int_node *node;

	dsos->nodes = dsos->nodes ?: intlist__new(NULL);
	if (!dsos->nodes || realloc_array_as_needed(dsos->held, dsos->size, dsos->nr, NULL))
		return NULL;

	node = intlist__findnew(dsos->nodes, key);
	if (intlist__nr_entries(dsos->nodes) > dsos->nr)
		dsos->held[dsos->nr++] = dso__get(dso);
	return node;
}

void auxtrace_dsos__clear(struct auxtrace_dsos *dsos)
{
	while (dsos->nr)
		dso__put(dsos->held[--dsos->nr]);
	free(dsos->held);
	intlist__delete(dsos->nodes);
	*dsos = (struct auxtrace_dsos) {};
}
