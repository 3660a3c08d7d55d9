#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Counts from an emulator's log and objdump's listing, or from a profile.

  objdump -d FILE | truth.py log LOG BIAS    what ran in FILE
  objdump -d FILE | truth.py order LOG BIAS  its branches in order
  objdump -d FILE | truth.py stacks LOG      instructions by call stack
  truth.py profile PROFILE BASE              what a profile says ran

`log` and `profile` print "I address count" for each instruction, and
"B source target count" for each taken branch that stays in the file.
"""

import collections
import re
import sys

ALWAYS = {"b", "br", "bl", "blr", "ret"}
SOMETIMES = {"b.", "cbz", "cbnz", "tbz", "tbnz"}


def listing():
    """The mnemonic and the start of the function, by address."""
    code, start = {}, 0
    for label, address, name in re.findall(
            r"^(\w+) <.*>:|^ *(\w+):\t\w{8} \t(b\.|\w+)", sys.stdin.read(),
            re.M):
        if label:
            start = int(label, 16)
        else:
            code[int(address, 16)] = name, start
    return code


def steps(log, bias="0"):
    """Each instruction: its mnemonic, function, successor, and if taken."""
    code = listing()
    with open(log) as runs:
        path = [int(start, 16) - int(bias, 0) + 4 * i
                for start, count in map(str.split, runs)
                for i in range(int(count))]
    for pc, to in zip(path, path[1:] + [0]):
        if pc in code:
            name, function = code[pc]
            taken = name in ALWAYS or (name in SOMETIMES and to != pc + 4)
            yield pc, name, function, to if to in code else None, taken


def from_log(*args):
    for pc, _, _, to, taken in steps(*args):
        yield f"I {pc:x}", 1
        if taken and to is not None:
            yield f"B {pc:x} {to:x}", 1


def from_stacks(log):
    callers = []
    for _, name, function, _, _ in steps(log):
        yield ";".join(callers + [f"{function:x}"]), 1
        if name in ("bl", "blr"):
            callers.append(f"{function:x}")
        elif name == "ret":
            callers.pop()


def from_profile(path, base):
    with open(path) as profile:
        text = profile.read()
    lines = re.findall(r"^([FfB]) (\w+) (\w+) (\d+)", text, re.M) + [
        ("B" if arrow else "F", a, b, count) for a, arrow, b, count in
        re.findall(r"^(\w+)-(>?)(\w+):(\d+)$", text, re.M)]
    for kind, a, b, count in lines:
        a, b = ((int(x, 16) + int(base, 0)) % 2**64 for x in (a, b))
        if kind != "B":
            yield from ((f"I {pc:x}", int(count)) for pc in range(a, b + 1, 4))
        elif a != 1:
            yield f"B {a:x} {b:x}", int(count)


def main(view, *args):
    if view == "order":
        for pc, name, _, to, taken in steps(*args):
            if name in ALWAYS | SOMETIMES and to is not None:
                print(f"{pc:x} {to:x} {taken:d} {name in SOMETIMES:d}")
        return
    views = {"log": from_log, "stacks": from_stacks, "profile": from_profile}
    counts = collections.Counter()
    for key, count in views[view](*args):
        counts[key] += count
    for key in sorted(counts):
        print(key, counts[key])


main(*sys.argv[1:])
