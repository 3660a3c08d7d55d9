#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Compare the user instructions that perf decodes with the board's truth.

stdin is 'perf script --itrace=i1ibe -F tid,cpu,event,ip,flags'. It is an error
if perf gives a stretch of instructions that its thread did not run, or not in
that order. The output counts, for the wanted threads, what ran and what perf
gave.
"""

import argparse
import sys
from array import array
from collections import defaultdict

CPU_SHIFT = 56


def address(text):
    return int(text, 16)


def arguments():
    parser = argparse.ArgumentParser()
    parser.add_argument("truth")
    parser.add_argument("--first", type=int, default=0,
                        help="the wanted threads have this ID or a higher one")
    parser.add_argument("--but", type=int, help="a thread that is not wanted")
    parser.add_argument("--only", type=int, help="one wanted thread")
    parser.add_argument("--offset", type=int, default=0,
                        help="the kernel's thread IDs less the namespace's")
    parser.add_argument("--cpu", type=int, help="the one CPU that was traced")
    parser.add_argument("--any-cpu", action="store_true",
                        help="the samples do not name their CPU")
    parser.add_argument("--range", type=address, nargs=2)
    parser.add_argument("--start-stop", type=address, nargs=2)
    parser.add_argument("--before-stop", action="store_true",
                        help="the block at the stop address is not traced")
    return parser.parse_args()


def read_truth(args):
    """Each thread's instructions, with the CPU above the address."""
    threads, started = defaultdict(lambda: array("Q")), set()
    for line in open(args.truth):
        cpu, tid, level, first, count, _ = line.split()
        if level != "0" or args.cpu not in (None, int(cpu)):
            continue
        start = address(first)
        end = start + 4 * int(count)
        if args.range and not args.range[0] <= start <= args.range[1]:
            continue
        if args.start_stop:
            if start == args.start_stop[0]:
                started.add(tid)
            if tid not in started:
                continue
            if start <= args.start_stop[1] < end:
                started.remove(tid)
                end = start if args.before_stop else end
        high = 0 if args.any_cpu else int(cpu) << CPU_SHIFT
        threads[int(tid)].extend(range(high + start, high + end, 4))
    return threads


def read_samples(args):
    """Each thread's stretches of trace without a gap, and the losses."""
    threads, losses = defaultdict(lambda: [array("Q")]), 0
    for line in sys.stdin:
        words = line.split()
        if "trace error" in line:
            sys.stderr.write(line)
            losses += 1
            continue
        stretches = threads[int(words[0]) + args.offset]
        if "instructions" in line:
            high = 0 if args.any_cpu else int(words[1][1:-1]) << CPU_SHIFT
            stretches[-1].append(high + address(words[-1]))
        elif "tr end" in line:
            stretches.append(array("Q"))
    return threads, losses


def place(tid, stretches, ran):
    """Find the stretches in order. Do they end where the thread did?"""
    whole, pos = ran.tobytes(), 0
    stretches = [stretch for stretch in stretches if stretch]
    for number, stretch in enumerate(stretches):
        found = whole.find(stretch.tobytes(), pos)
        if found < 0:
            sys.exit(f"thread {tid} did not run stretch {number}, of "
                     f"{len(stretch)} instructions from {stretch[0]:x}, after "
                     f"its instruction {pos // 8}")
        pos = found + 8 * len(stretch)
    return bool(stretches) and whole.endswith(stretches[-1].tobytes())


def main():
    args = arguments()
    truth = read_truth(args)
    decoded, losses = read_samples(args)
    wanted = [tid for tid in truth if tid >= args.first and tid != args.but
              and args.only in (None, tid)]
    ends = {tid: place(tid, decoded[tid], truth[tid]) for tid in decoded}
    print("threads", len(wanted),
          "ran", sum(len(truth[tid]) for tid in wanted),
          "decoded", sum(len(s) for tid in wanted for s in decoded[tid]),
          "ends", sum(ends.get(tid, False) for tid in wanted),
          "losses", losses)


if __name__ == "__main__":
    main()
