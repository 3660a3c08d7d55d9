// SPDX-License-Identifier: GPL-2.0
/* Keep the sites of each image in order, and their bytes in step with the switches. */
#include <errno.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>

#include "auxtrace/search.h"
#include "intlist.h"
#include "trace-code/a64.h"
#include "trace-code/sites.h"
#include "util.h"

int code_patches__init(struct code_patches *patches)
{
	INIT_LIST_HEAD(&patches->images);
	patches->switches = intlist__new(NULL);
	return patches->switches ? 0 : -ENOMEM;
}

void code_patches__exit(struct code_patches *patches)
{
	struct code_sites *sites, *next;
	struct int_node *node;

	if (!patches->switches)
		return;
	list_for_each_entry_safe(sites, next, &patches->images, node) {
		free(sites->all);
		free(sites);
	}
	intlist__for_each_entry(node, patches->switches) {
		struct code_switch *sw = node->priv;

		free(sw ? sw->seen : NULL);
		free(sw);
	}
	intlist__delete(patches->switches);
}

struct code_switch *code_patches__switch(struct code_patches *patches, u64 id)
{
	struct int_node *node = intlist__findnew(patches->switches, id);
	struct code_switch *sw;

	if (!node || node->priv)
		return node ? node->priv : NULL;
	sw = zalloc(sizeof(*sw));
	if (sw)
		sw->open = true;
	node->priv = sw;
	return sw;
}

struct code_sites *code_patches__add_image(struct code_patches *patches, u8 *data)
{
	struct code_sites *sites = zalloc(sizeof(*sites));

	if (sites) {
		sites->data = data;
		list_add(&sites->node, &patches->images);
	}
	return sites;
}

bool code_patches__any(const struct code_patches *patches)
{
	return !intlist__empty(patches->switches);
}

static void write_forms(const struct code_sites *sites)
{
	for (const struct code_site *site = sites->all; site < sites->all + sites->nr; site++) {
		/* A page that is not written stays shared with its file. */
		if (a64_get(sites->data + site->offset) != site->words[site->sw->form])
			a64_put(sites->data + site->offset, site->words[site->sw->form]);
	}
}

static int compare_sightings(const void *left, const void *right)
{
	const struct code_sighting *a = left, *b = right;

	return auxtrace_compare(a->timestamp, b->timestamp) ?: a->form - b->form;
}

static void settle(struct code_switch *sw, bool guess)
{
	bool had[2] = {};

	if (!sw->nr_seen) {
		if (!guess)
			sw->likely[0] = sw->likely[1] = 0;
		sw->open &= !(sw->likely[0] | sw->likely[1]);
		sw->form |= sw->likely[1] > sw->likely[0];
		return;
	}
	qsort(sw->seen, sw->nr_seen, sizeof(*sw->seen), compare_sightings);
	for (size_t i = 0; i < sw->nr_seen; i++)
		had[sw->seen[i].form] = true;
	sw->open = had[0] && had[1] && !sw->constant;
	sw->form = had[0] && had[1] ? sw->certain[1] > sw->certain[0] : had[1];
}

struct code_site_counts code_patches__settle(struct code_patches *patches, bool guess)
{
	struct code_site_counts counts = {};
	struct code_sites *sites;
	struct int_node *node;

	intlist__for_each_entry(node, patches->switches) {
		if (node->priv)
			settle(node->priv, guess);
	}
	list_for_each_entry(sites, &patches->images, node) {
		write_forms(sites);
		for (size_t i = 0; i < sites->nr; i++) {
			const struct code_switch *sw = sites->all[i].sw;

			if (sw->likely[0] | sw->likely[1])
				++*(sw->open ? &counts.changing : sw->nr_seen ? &counts.inferred :
										&counts.guessed);
		}
	}
	return counts;
}

int code_switch__saw(struct code_switch *sw, bool form, u64 timestamp)
{
	if (realloc_array_as_needed(sw->seen, sw->seen_size, sw->nr_seen, NULL))
		return -ENOMEM;
	sw->seen[sw->nr_seen++] = (struct code_sighting) { timestamp, form };
	return 0;
}

int code_switch__expected(const struct code_switch *sw, u64 timestamp)
{
	const struct code_sighting *seen = sw->seen;
	size_t at;

	if (!sw->open)
		return sw->form;
	/* The sightings on both sides of @timestamp must agree, and so must those at it. */
	at = timestamp ? auxtrace_bisect(0, sw->nr_seen, i, seen[i].timestamp >= timestamp) : 0;
	for (; at && at < sw->nr_seen && seen[at].form == seen[at - 1].form; at++) {
		if (seen[at].timestamp > timestamp)
			return seen[at].form;
	}
	return -1;
}

int code_sites__add(struct code_sites *sites, u64 offset, u32 first, u32 second,
		    struct code_switch *sw)
{
	if (!sw || realloc_array_as_needed(sites->all, sites->size, sites->nr, NULL))
		return -ENOMEM;
	sites->all[sites->nr++] = (struct code_site) { offset, { first, second }, sw };
	return 0;
}

/* An open switch comes first: it is one that is known to have changed. */
static int compare_sites(const void *left, const void *right)
{
	const struct code_site *a = left, *b = right;

	return auxtrace_compare(a->offset, b->offset) ?:
	       auxtrace_compare(b->sw->open, a->sw->open) ?:
	       auxtrace_compare(a->words[1], b->words[1]);
}

void code_sites__finish(struct code_sites *sites)
{
	size_t nr = 0;

	if (sites->nr)
		qsort(sites->all, sites->nr, sizeof(*sites->all), compare_sites);
	for (size_t i = 0; i < sites->nr; i++) {
		if (!nr || sites->all[i].offset != sites->all[nr - 1].offset)
			sites->all[nr++] = sites->all[i];
	}
	sites->nr = nr;
	write_forms(sites);
}

const struct code_site *code_sites__from(const struct code_sites *sites, u64 offset)
{
	return sites->all + auxtrace_bisect(0, sites->nr, i, sites->all[i].offset >= offset);
}
