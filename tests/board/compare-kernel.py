#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Compare all that perf decodes of each CPU with the board's truth.

stdin is 'perf script --itrace=be -F cpu,ip,addr,flags'. The output counts the
instructions that ran between a CPU's first and last decoded one, those that
perf lost and invented, and its loss reports. stderr has each difference.
"""

import sys
from array import array
from collections import defaultdict

# So many equal instructions in a row put the two in step again.
ANCHOR = 24
# No loss is longer than this, but for the one before the first instruction.
REACH = 200_000


def read_truth(path):
    cpus = defaultdict(lambda: array("Q"))
    for line in open(path):
        cpu, _, _, first, count, _ = line.split()
        start = int(first, 16)
        cpus[int(cpu)].extend(range(start, start + 4 * int(count), 4))
    return cpus


def read_samples():
    """Each CPU's stretches of trace without a gap, and the losses."""
    cpus, target, losses = defaultdict(list), {}, 0
    for line in sys.stdin:
        if "trace error" in line:
            sys.stderr.write(line)
            losses += 1
            continue
        words = line.split()
        cpu, source = int(words[0][1:-1]), int(words[-3], 16)
        if "tr strt" in line:
            cpus[cpu].append(array("Q"))
        # The end of a stretch may name an address that did not run.
        elif "tr end" not in line or source != target[cpu] or len(words) > 6:
            cpus[cpu][-1].extend(range(target[cpu], source + 4, 4))
        target[cpu] = int(words[-1], 16)
    return cpus, losses


def common(ran, pos, stretch, at):
    """How many instructions are equal from these two places on?"""
    size, step = 0, 4096
    while step:
        part = stretch[at + size:at + size + step]
        if len(part) == step and part == ran[pos + size:pos + size + step]:
            size += step
        else:
            step //= 2
    return size


def compare(cpu, ran, stretches):
    whole, pos, first, matched, invented = ran.tobytes(), 0, None, 0, 0
    for stretch in stretches:
        at = 0
        while at < len(stretch):
            end = len(whole) if first is None else 8 * (pos + REACH)
            found = whole.find(stretch[at:at + ANCHOR].tobytes(), 8 * pos, end)
            if found < 0:
                print(f"CPU {cpu} invented {stretch[at]:x}", file=sys.stderr)
                invented += 1
                at += 1
                continue
            if first is None:
                first = found // 8
            elif found > 8 * pos:
                print(f"CPU {cpu} lost {found // 8 - pos} from {ran[pos]:x}",
                      file=sys.stderr)
            size = common(ran, found // 8, stretch, at)
            pos, at, matched = found // 8 + size, at + size, matched + size
    total = pos - (first or 0)
    return total, total - matched, invented


def main():
    truth = read_truth(sys.argv[1])
    decoded, losses = read_samples()
    rows = [compare(cpu, truth[cpu], decoded[cpu]) for cpu in sorted(decoded)]
    ran, lost, invented = map(sum, zip(*rows))
    print("cpus", len(rows), "ran", ran, "lost", lost, "invented", invented,
          "losses", losses)


if __name__ == "__main__":
    main()
