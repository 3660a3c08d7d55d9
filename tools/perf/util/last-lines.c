// SPDX-License-Identifier: GPL-2.0
/* Each sample's text is in the list of all, and in that of its thread. */
#include <errno.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "intlist.h"
#include "last-lines.h"

struct lines {
	struct list_head in_all, in_thread;
	size_t size;
	char text[];
};

struct thread_lines {
	struct list_head list;
	unsigned int nr;
};

int last_lines__start(struct last_lines *last)
{
	if (!last->limit)
		return 0;
	INIT_LIST_HEAD(&last->all);
	last->threads = intlist__new(NULL);
	last->draft = last->threads ? open_memstream(&last->text, &last->size) : NULL;
	return last->draft ? 0 : -ENOMEM;
}

static int keep(struct last_lines *last)
{
	struct int_node *node = intlist__findnew(last->threads, last->tid);
	struct thread_lines *thread = node ? node->priv ?: zalloc(sizeof(*thread)) : NULL;
	struct lines *lines;

	if (!thread)
		return -ENOMEM;
	if (!node->priv)
		INIT_LIST_HEAD(&thread->list);
	node->priv = thread;
	if (thread->nr == last->limit) {
		lines = list_first_entry(&thread->list, struct lines, in_thread);
		list_del(&lines->in_all);
		list_del(&lines->in_thread);
		free(lines);
		thread->nr--;
	}

	lines = malloc(sizeof(*lines) + last->size);
	if (!lines)
		return -ENOMEM;
	lines->size = last->size;
	memcpy(lines->text, last->text, last->size);
	list_add_tail(&lines->in_all, &last->all);
	list_add_tail(&lines->in_thread, &thread->list);
	thread->nr++;
	return 0;
}

int last_lines__next(struct last_lines *last, pid_t tid)
{
	int err = fflush(last->draft) || ferror(last->draft) ? -ENOMEM : last->size ? keep(last) :
		  0;

	rewind(last->draft);
	last->tid = tid;
	return err;
}

int last_lines__finish(struct last_lines *last)
{
	int err = last->draft ? last_lines__next(last, 0) : 0;
	struct lines *lines, *next;
	struct int_node *node;

	if (!last->threads)
		return 0;
	list_for_each_entry_safe(lines, next, &last->all, in_all) {
		fwrite(lines->text, 1, lines->size, stdout);
		free(lines);
	}
	intlist__for_each_entry(node, last->threads)
		free(node->priv);
	intlist__delete(last->threads);
	if (last->draft)
		fclose(last->draft);
	free(last->text);
	return err;
}
