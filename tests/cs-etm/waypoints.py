#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Compare the decoder's table of waypoints with LLVM's disassembler.

  waypoints.py LLVM_MC PROGRAM      PROGRAM is built from waypoints.c
"""

import random
import re
import subprocess
import sys

KINDS = {
    "jump": r"b",
    "call": r"bl",
    "conditional": r"bc?\.\w+|[ct]bn?z|cb[bh]?(eq|ne|gt|ge|lt|le|hi|hs|lo|ls)",
    "indirect-call": r"blr(a[ab]z?)?",
    "indirect-jump": r"br(a[ab]z?)?",
    "return": r"ret(a[ab](sppcr?)?)?",
    "eret": r"eret(a[ab])?",
    "barrier": r"isb|wf[ei]t?|tstart",
}
DIRECT = ("jump", "call", "conditional")
# LLVM 22 has dropped FEAT_TME, and shows TSTART as a system instruction.
TSTART = 0xd5233060


def words() -> list[int]:
    """Every top half, with many low halves where branches are encoded."""
    rng = random.Random(1)
    found = set()
    for top in range(1 << 16):
        lows = [rng.getrandbits(16)]
        if top & 0x1c00 == 0x1400:
            lows += [rng.getrandbits(16) for _ in range(8)]
            lows += [rng.getrandbits(16) | 0x1f, 0, 0x3e0]
        if top & 0xfe1f == 0xd61f:
            lows += [op << 10 | rn << 5 | rm for op in range(64)
                     for rn in (1, 30, 31) for rm in (0, 2, 31)]
        if top in (0xd503, 0xd523):
            lows += range(0x5000)
        found.update(top << 16 | low for low in lows)
    return sorted(found)


def run(command: list[str], lines: list[str]) -> str:
    return subprocess.run(command, input="\n".join(lines), text=True,
                          capture_output=True, check=True).stdout


def main(llvm_mc: str, program: str) -> None:
    tried = words()
    answers = run([program], [f"{w:x}" for w in tried]).splitlines()
    ours = dict(zip(tried, answers))
    listing = run([llvm_mc, "--disassemble", "--show-encoding",
                   "-triple=aarch64", "-mattr=+all"],
                  [" ".join(map(hex, w.to_bytes(4, "little"))) for w in tried])
    seen, wrong = set(), {}
    for name, operands, encoding in re.findall(
            r"^\t(\S+)(.*?)\s*// encoding: \[(.*)\]", listing, re.M):
        word = int.from_bytes(bytes(int(b, 16) for b in encoding.split(",")),
                              "little")
        # LLVM fills in the bits that an instruction ignores.
        if word not in ours or word & ~0x1f == TSTART:
            continue
        kind = next((k for k in KINDS if re.fullmatch(KINDS[k], name)), "none")
        offset = int(operands.split("#")[-1], 0) if kind in DIRECT else 0
        seen.add(kind)
        if ours[word] != f"{kind} {offset},{kind} {offset}":
            wrong[name] = f"{word:08x} {name}{operands}: {ours[word]}"
    if wrong or seen != {"none", *KINDS}:
        sys.exit("\n".join([*wrong.values(), f"LLVM knew: {sorted(seen)}"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
