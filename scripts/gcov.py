# SPDX-License-Identifier: GPL-2.0
"""Add up files of gcc -fauto-profile. trace-export/gcov.c has the format."""

import io
import struct
from collections import Counter, defaultdict
from itertools import accumulate
from typing import Iterator

MAGIC, SUMMARY, NAMES, FUNCTIONS, MODULES = (
    0x67636461, 0xa8000000, 0xaa000000, 0xac000000, 0xae000000)
NO_FILE, CALL_HISTOGRAM = 0xffffffff, 7


def pack(form: str, *values: int) -> bytes:
    return struct.pack("<" + form, *values)


class Instance:
    """A function, or a copy of one that is inlined at one spot."""

    def __init__(self) -> None:
        self.entries = 0
        self.lines: Counter[int] = Counter()
        self.targets: dict[int, Counter[bytes]] = defaultdict(Counter)
        self.children: dict[tuple[int, bytes], Instance]
        self.children = defaultdict(Instance)

    def counts(self) -> Iterator[int]:
        yield from self.lines.values()
        for child in self.children.values():
            yield from child.counts()


class Profile:
    def __init__(self) -> None:
        self.version = 0
        self.shares: list[int] = []
        self.names: set[bytes] = set()
        self.root = Instance()

    def add(self, data: bytes) -> None:
        file = io.BytesIO(data)

        def get(form: str) -> tuple[int, ...]:
            form = "<" + form
            return struct.unpack(form, file.read(struct.calcsize(form)))

        def instance(parent: Instance, spot: int) -> Instance:
            name, nr_lines, nr_children = get("III")
            this = parent.children[spot, names[name]]
            for _ in range(nr_lines):
                spot, nr_targets, count = get("IIQ")
                this.lines[spot] += count
                for _ in range(nr_targets):
                    _, name, count = get("IQQ")
                    this.targets[spot][names[name]] += count
            for _ in range(nr_children):
                instance(this, get("I")[0])
            return this

        self.version = get("III")[1]
        newest = self.version == 3
        if newest:
            self.shares = [get("IQQ")[0] for _ in range(get("I6Q")[-1])]
        names = []
        for _ in range(get("IIII" if newest else "III")[-1]):
            size = get("I")[0] * (4 if self.version == 1 else 1)
            names.append(file.read(size).rstrip(b"\0"))
            get("I" * newest)
        self.names.update(names)
        for _ in range(get("III")[-1]):
            entries = get("QQ" if newest else "Q")[0]
            instance(self.root, 0).entries += entries

    def summary(self) -> bytes:
        counts = sorted(self.root.counts(), reverse=True)
        sums, functions = list(accumulate(counts)), self.root.children
        out = pack("I6Q", SUMMARY, sums[-1], counts[0],
                   max(function.entries for function in functions.values()),
                   len(counts), len(functions), len(self.shares))
        for share in self.shares:
            last = next(i for i, so_far in enumerate(sums)
                        if so_far >= sums[-1] * share // 1000000)
            out += pack("IQQ", share, counts[last], last + 1)
        return out

    def render(self) -> bytes:
        numbers = {name: i for i, name in enumerate(sorted(self.names))}
        newest = self.version == 3

        def instance(name: bytes, this: Instance) -> Iterator[bytes]:
            yield pack("III", numbers[name], len(this.lines),
                       len(this.children))
            for spot, count in sorted(this.lines.items()):
                yield pack("IIQ", spot, len(this.targets[spot]), count)
                for target, calls in sorted(this.targets[spot].items()):
                    yield pack("IQQ", CALL_HISTOGRAM, numbers[target], calls)
            for key in sorted(this.children):
                yield pack("I", key[0])
                yield from instance(key[1], this.children[key])

        out = [pack("III", MAGIC, self.version, 0),
               self.summary() if newest else b"", pack("II", NAMES, 0),
               pack("I", 0) * newest, pack("I", len(numbers))]
        unit = 4 if self.version == 1 else 1
        for name in numbers:
            size = len(name) // unit + 1
            out += [pack("I", size), name.ljust(size * unit, b"\0"),
                    pack("I", NO_FILE) * newest]
        out.append(pack("III", FUNCTIONS, 0, len(self.root.children)))
        for key in sorted(self.root.children):
            function = self.root.children[key]
            out += [pack("Q", function.entries), pack("Q", 0) * newest,
                    *instance(key[1], function)]
        return b"".join(out) + pack("III", MODULES, 0, 0)
