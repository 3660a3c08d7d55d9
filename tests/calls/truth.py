#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The calls of program.c, by the stack pointer, which trace does not have.

  truth.py LISTING PREFIX

stdin is the log of 'qemu-aarch64 -d cpu' and LISTING is objdump's. This writes
PREFIX.log for the generator, and about the functions that start with "t_":
PREFIX.folded, PREFIX.calls with perf's columns up to max_ns, and
PREFIX.slices. Time is in instructions.
"""

import collections
import re
import sys


def read_listing(path):
    code, starts = {}, set()
    for label, name, address, mnemonic in re.findall(
            r"^(\w+) <(.*)>:|^ *(\w+):\t\w{8} \t(\w+)", open(path).read(),
            re.M):
        if label:
            function = name
            starts.add(int(label, 16))
        else:
            code[int(address, 16)] = mnemonic, function
    return code, starts


def steps():
    for line in sys.stdin:
        if line.startswith(" PC="):
            pc = int(line[4:20], 16)
        elif line.startswith("X29="):
            yield pc, int(line.split("SP=")[1], 16)


def stack_of(sp):
    return sp >> 16 if sp < 1 << 32 else 0


def main(listing, prefix):
    code, starts = read_listing(listing)
    # A frame: function, stack pointer at its call, start, instructions so far
    stacks = collections.defaultdict(list)
    folded, calls, own, total = (collections.Counter() for _ in range(4))
    durations, slices, log = collections.defaultdict(list), [], []
    stack, last = stacks[0], ""

    for now, (pc, sp) in enumerate(steps()):
        mnemonic, function = code[pc]
        if last in ("ret", "br"):
            stack = stacks[stack_of(sp)]
            # A function that makes calls has moved the stack pointer down.
            while stack and stack[-1][1] <= sp:
                name, _, start, spent = stack.pop()
                durations[name].append(spent)
                slices.append(f"{name} {start} {now - start}")
        if pc in starts and function.startswith("t_"):
            stack.append([function, sp, now, 0])
            calls[function] += 1
        for frame in stack:
            frame[3] += 1
        total.update({frame[0] for frame in stack})
        own[function] += 1
        folded[";".join(frame[0] for frame in stack)] += 1
        log.append(f"{pc:x} 1")
        last = mnemonic

    def write(suffix, lines):
        with open(f"{prefix}.{suffix}", "w") as out:
            out.writelines(f"{line}\n" for line in lines)

    def rank(name, percent):
        times = sorted(durations[name])
        return times[max(-(-len(times) * percent // 100) - 1, 0)]

    write("log", log)
    write("folded", sorted(f"{key} {n}" for key, n in folded.items() if key))
    write("slices", slices)
    write("calls", (
        " ".join(map(str, [name, calls[name], total[name], own[name]] +
                     [rank(name, percent) for percent in (0, 50, 99, 100)]))
        for name in sorted(calls) if durations[name]))


main(*sys.argv[1:])
