#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Find hunks that fit in several places, and landed in the wrong function.

  misplaced.py BASE

A hunk applies wherever its context is, and a patch may serve several bases.
"""

import re
import sys
from collections.abc import Iterator

from series import Repo, die


def hunks(diff: str) -> Iterator[tuple[str, str, str]]:
    """The file, the function and the old text of each hunk."""
    for part in diff.split("diff --git a/")[1:]:
        for hunk in re.split(r"^@@ .*? @@", part, flags=re.M)[1:]:
            heading, *lines = hunk.splitlines(keepends=True)
            function = re.search(r"(\w+)\(", heading)
            yield (part.split()[0], function[1] if function else "",
                   "".join(line[1:] for line in lines if line[0] in " -"))


def main(base: str) -> None:
    repo = Repo(base)
    commits = repo.commits()
    wrong = []
    for patch, parent, commit in zip(repo.patches, commits, commits[1:]):
        diff = repo.git("diff", patch.context, parent, commit)
        landed = {(path, function) for path, function, _ in hunks(diff)}
        wrong += [f"{patch.name}: the hunk for {function}() in {path}"
                  for path, function, old in hunks(patch.hunks)
                  if function and (path, function) not in landed
                  and repo.git("show", f"{parent}:{path}").count(old) > 1]
    if wrong:
        die(f"on base {base}, these hunks landed in another function:", *wrong,
            "Give the base a copy of the patch, with the hunk in its place.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
