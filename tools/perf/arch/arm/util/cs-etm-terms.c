// SPDX-License-Identifier: GPL-2.0
/* Look over the terms of a cs_etm event before they are merged into its attribute. */
#include <errno.h>
#include <linux/coresight-pmu.h>
#include <linux/list.h>
#include <string.h>
#include <strings.h>

#include "../../../util/evsel_config.h"
#include "../../../util/parse-events.h"
#include "../../../util/pmu.h"
#include "../../../util/strlist.h"
#include "cs-etm-choices.h"

static bool is_number(const struct parse_events_term *term, const char *name)
{
	return term->type_term == PARSE_EVENTS__TERM_TYPE_USER &&
	       term->type_val == PARSE_EVENTS__TERM_TYPE_NUM && !strcmp(term->config, name);
}

/* The hash that a term gives, as a number or through a configuration's alias; or 0 */
static u64 term_id(const struct cs_etm_kind *kind, struct perf_pmu *pmu,
		   const struct parse_events_term *term)
{
	struct strlist *names;
	struct str_node *node;
	u64 id = 0;

	if (is_number(term, kind->option))
		return term->val.num;
	if (kind != &cs_etm_kinds[CS_ETM_CONFIG] || term->type_term != PARSE_EVENTS__TERM_TYPE_USER)
		return 0;

	names = cs_etm_kind__names(kind);
	if (!names)
		return 0;
	strlist__for_each_entry(node, names) {
		if (!strcasecmp(node->s, term->config))
			id = cs_etm_kind__id(kind, pmu, node->s);
	}
	strlist__delete(names);
	return id;
}

/* Merged, two hashes would become the last one, or the two ORed together. */
static int check_one_of(const struct cs_etm_kind *kind, struct perf_pmu *pmu,
			struct list_head *terms, struct parse_events_error *error)
{
	struct parse_events_term *term;
	u64 first = 0;

	list_for_each_entry(term, terms, list) {
		u64 id = term_id(kind, pmu, term);

		first = first ?: id;
		if (!id || id == first)
			continue;
		if (error)
			parse_events_error__handle(error, term->err_term,
						   cs_etm_kind__clash(kind, pmu, first, id),
						   cs_etm_choices());
		return -EINVAL;
	}
	return 0;
}

int arch_pmu__check_terms(struct perf_pmu *pmu, struct list_head *terms,
			  struct parse_events_error *error)
{
	struct parse_events_term *term;
	int err = 0;

	if (!pmu->name || strcmp(pmu->name, CORESIGHT_ETM_PMU_NAME))
		return 0;

	/* This was a flag before it became a level, and only a flag may go without "=1". */
	list_for_each_entry(term, terms, list) {
		if (is_number(term, "timestamp"))
			term->no_value = false;
	}
	for (int i = 0; i < CS_ETM_NR_KINDS && !err; i++)
		err = check_one_of(&cs_etm_kinds[i], pmu, terms, error);
	return err;
}
