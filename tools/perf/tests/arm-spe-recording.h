/* SPDX-License-Identifier: GPL-2.0 */
/* Invent an SPE recording, with a chosen fault, and say which samples it holds. */
#ifndef __PERF_TESTS_ARM_SPE_RECORDING_H
#define __PERF_TESTS_ARM_SPE_RECORDING_H

#include <stdio.h>

/*
 * @settings are words such as "cpus=4 pipe fault=cut"; arm-spe-recording.c has
 * the list. Unless it is NULL, @truth gets a line for each record that is whole,
 * in the order of time: what these options of perf script print, with single spaces.
 *
 *   --itrace=i1i --ns -F pid,tid,cpu,time,weight,ins_lat,retire_lat,ip
 *
 * A per-thread recording has no cpu and time. Returns the number of faults, or
 * a negative errno.
 */
int arm_spe_recording__write(const char *path, const char *settings, FILE *truth);

#endif /* __PERF_TESTS_ARM_SPE_RECORDING_H */
