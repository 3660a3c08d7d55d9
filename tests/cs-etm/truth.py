#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What perf should print, from an emulator's log and objdump's listing.

  objdump -d PROGRAM | truth.py LOG branches
  objdump -d PROGRAM | truth.py LOG insns|stacks|brstacks PERIOD
"""

import re
import sys

# The flags of a branch sample, and the type of a branch stack entry
KINDS = {
    "b": ("jmp", "UNCOND"), "br": ("jmp", "IND"), "ret": ("return", "RET"),
    "bl": ("call", "CALL"), "blr": ("call", "IND_CALL"),
    **dict.fromkeys(["b.", "cbz", "cbnz", "tbz", "tbnz"], ("jcc", "COND")),
}


def steps(log):
    """Each instruction, with where it went if it is a taken branch."""
    code = {int(address, 16): (word, name) for address, word, name in
            re.findall(r"^ *(\w+):\t(\w{8}) \t(b\.|\w+)", sys.stdin.read(),
                       re.M)}
    with open(log) as runs:
        path = [int(start, 16) + 4 * i for start, count in map(str.split, runs)
                for i in range(int(count))]
    for pc, to in zip(path, path[1:] + [0]):
        word, name = code[pc]
        kind = KINDS.get(name)
        if kind == KINDS["b."] and to == pc + 4:
            kind = None
        yield pc, word, kind, to


def main(log, view, period="1"):
    calls, branches = [], []
    for number, (pc, word, kind, to) in enumerate(steps(log), 1):
        if view == "branches" and kind:
            print(f"{kind[0]} {pc:x} => {to:x}")
        elif number % int(period):
            pass
        elif view == "insns":
            print(f"{pc:x} ilen: 4 insn:", bytes.fromhex(word)[::-1].hex(" "))
        elif view == "stacks":
            print(*(f"{at:x}" for at in [pc] + calls[::-1]))
        elif view == "brstacks":
            print(f"{pc:x}", *branches[:-9:-1])

        if kind:
            branches.append(f"{pc:#x}/{to:#x}/{kind[1]}")
        if kind and kind[0] == "call":
            calls.append(pc + 4)
        elif kind and kind[0] == "return":
            calls.pop()


main(*sys.argv[1:])
