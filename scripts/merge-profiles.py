#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Add up the profiles in tar files that fleet-convert's jobs have made.

  merge-profiles.py DIR PART.tar...
"""

import re
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Iterator

import gcov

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


def with_contexts(header: bytes, texts: Iterator[bytes]) -> bytes:
    """A sample is a line with its count, its stack and its branches."""
    counts: Counter[bytes] = Counter()
    for text in texts:
        for count, rest in re.findall(rb"^(\d+)\n((?:\s.*\n)+)", text, re.M):
            counts[rest] += int(count)
    return header + b"".join(b"%d\n%s" % (counts[rest], rest)
                             for rest in sorted(counts))


def merge(suffix: str, paths: list[Path]) -> bytes:
    if suffix == ".pprof":
        return subprocess.check_output(["go", "tool", "pprof", "-proto",
                                        "-symbolize=none", *paths])
    if suffix == ".prof":
        return subprocess.check_output(["llvm-profdata", "merge", "--sample",
                                        "--text", *paths])
    texts = (path.read_bytes() for path in paths)
    if suffix == ".gcov":
        profile = gcov.Profile()
        for text in texts:
            profile.add(text)
        return profile.render()
    with paths[0].open("rb") as first:
        header = first.readline()
    if header.startswith(b"PERF_RECORD_MMAP2 ") and suffix == ".llvm":
        return with_contexts(header, texts)
    counts: Counts = {}
    for text in texts:
        add(counts, suffix, text)
    return render(counts, suffix)


def main(folder: str, *parts: str) -> None:
    files: dict[Path, list[Path]] = defaultdict(list)
    with tempfile.TemporaryDirectory(dir=folder) as unpacked:
        for part in parts:
            with tarfile.open(part) as tar:
                for member in tar:
                    path = Path(folder, Path(member.name).name)
                    file = tar.extractfile(member) if member.isfile() else None
                    if file:
                        copy = Path(unpacked,
                                    f"{len(files[path])}.{path.name}")
                        copy.write_bytes(file.read())
                        files[path].append(copy)
        if not files:
            sys.exit("merge-profiles: no recording had anything to write")
        for path, copies in files.items():
            Path(f"{path}~").write_bytes(merge(path.suffix, copies))

    for path in files:
        Path(f"{path}~").replace(path)
    print(f"Merged {len(parts)} recordings into {len(files)} files")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (OSError, tarfile.TarError, subprocess.SubprocessError) as error:
        sys.exit(f"merge-profiles: {error}")
