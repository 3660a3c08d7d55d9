#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Add up the profiles in tar files that fleet-convert's jobs have made.

  merge-profiles.py DIR PART.tar...
"""

import re
import sys
import tarfile
from collections import defaultdict
from pathlib import Path

# The text of a line before its counts, and the counts
Counts = dict[bytes, list[int]]
EDGE = re.compile(rb"^(\w+->?\w+):(\d+)$", re.M)
LINES = {
    ".bolt": re.compile(rb"^([FfB] \S+ \S+) (.+)$", re.M),
    ".llvm": EDGE,
    ".autofdo": EDGE,
    ".folded": re.compile(rb"^(.+) (\d+)$", re.M),
}


def add(counts: Counts, suffix: str, text: bytes) -> None:
    for key, numbers in LINES[suffix].findall(text):
        new = [int(number) for number in numbers.split()]
        old = counts.get(key, [0] * len(new))
        counts[key] = [a + b for a, b in zip(old, new)]


def order(key: bytes) -> tuple[int, list[int]]:
    """perf's: by kind and address. Code in other files comes last."""
    words = re.split(rb" |->?", key)
    kind = b"FfB".index(words.pop(0)) if len(words) == 3 else 0
    return kind, [2**64 if word == b"X:0" or int(word, 16) % 2
                  else int(word, 16) for word in words]


def render(counts: Counts, suffix: str) -> bytes:
    def lines(keys: list[bytes], colon: bytes) -> bytes:
        return b"".join(
            key + colon + b" ".join(b"%d" % n for n in counts[key]) + b"\n"
            for key in keys)

    if suffix == ".folded":
        return lines(sorted(counts), b" ")
    keys = sorted(counts, key=order)
    if suffix == ".bolt":
        return lines(keys, b" ")
    ranges = [key for key in keys if b">" not in key]
    branches = [key for key in keys if b">" in key]
    return (b"%d\n" % len(ranges) + lines(ranges, b":")
            + (b"0\n" if suffix == ".autofdo" else b"")
            + b"%d\n" % len(branches) + lines(branches, b":"))


def main(folder: str, *parts: str) -> None:
    files: dict[Path, Counts] = defaultdict(dict)
    for part in parts:
        with tarfile.open(part) as tar:
            for member in tar:
                path = Path(folder, Path(member.name).name)
                file = tar.extractfile(member) if member.isfile() else None
                if file:
                    add(files[path], path.suffix, file.read())
    if not files:
        sys.exit("merge-profiles: no recording had anything to write")

    for path, counts in files.items():
        Path(f"{path}~").write_bytes(render(counts, path.suffix))
    for path in files:
        Path(f"{path}~").replace(path)
    print(f"Merged {len(parts)} recordings into {len(files)} files")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (OSError, tarfile.TarError) as error:
        sys.exit(f"merge-profiles: {error}")
