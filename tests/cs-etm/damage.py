#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Damage the records of a perf.data that describe or hold trace.

  damage.py IN OUT seed N               at random
  damage.py IN OUT RECORD WORD VALUE    set a 64-bit word of the first such
                                        record; its header is word 0
"""

import random
import struct
import sys
from pathlib import Path

TYPES = {11: "aux", 12: "start", 21: "hw-id", 70: "info", 71: "trace"}
EDGES = [0, 1, 0x7f, 0xffff, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**63,
         2**64 - 16, 2**64 - 1]


def records(data):
    """Name, offset and size of each; the bytes of trace count as one."""
    offset, size = struct.unpack_from("=2Q", data, 40)
    end = offset + size
    while offset < end:
        kind, _, size = struct.unpack_from("=I2H", data, offset)
        if kind in TYPES:
            yield TYPES[kind], offset, size
        if TYPES.get(kind) == "trace":
            payload, = struct.unpack_from("=Q", data, offset + 8)
            yield "bytes", offset + size, payload
            size += payload
        offset += size


def at_random(data, rng):
    found = list(records(data))
    for _ in range(rng.randint(1, 4)):
        name, offset, size = rng.choice(found)
        if name == "bytes":
            for _ in range(rng.randint(1, 20)):
                data[offset + rng.randrange(size)] = rng.randrange(256)
            continue
        place = offset + 8 * rng.randrange(1, size // 8)
        old, = struct.unpack_from("=Q", data, place)
        new = rng.choice([rng.choice(EDGES), old ^ 1 << rng.randrange(64)])
        struct.pack_into("=Q", data, place, new)


def main(source, target, what, *numbers):
    data = bytearray(Path(source).read_bytes())
    numbers = [int(number, 0) for number in numbers]
    if what == "seed":
        at_random(data, random.Random(numbers[0]))
    else:
        offset = next(at for name, at, _ in records(data) if name == what)
        struct.pack_into("=Q", data, offset + 8 * numbers[0], numbers[1])
    Path(target).write_bytes(data)


main(*sys.argv[1:])
