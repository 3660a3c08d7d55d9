/* SPDX-License-Identifier: GPL-2.0 */
/* Count CoreSight trace into a profile as it is decoded, and make no samples. */
#ifndef __PERF_TRACE_EXPORT_RANGES_H
#define __PERF_TRACE_EXPORT_RANGES_H

struct auxtrace_profile;
struct cs_etm_profile;

/* Tap the decoder of @profile->session, whose events are yet to be processed. */
struct cs_etm_profile *cs_etm_profile__new(struct auxtrace_profile *profile);
/* Count what each source was in the middle of. */
int cs_etm_profile__flush(struct cs_etm_profile *counter);
void cs_etm_profile__delete(struct cs_etm_profile *counter);

#endif /* __PERF_TRACE_EXPORT_RANGES_H */
