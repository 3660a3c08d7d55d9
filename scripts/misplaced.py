#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Find hunks that fit in several places, and landed in the wrong function.

  misplaced.py BASE

A hunk applies wherever its context is, and a patch may serve several bases.
"""

import re
import sys

from series import Hunk, Repo, die, parse_diff


def place(hunk: Hunk) -> tuple[str, str]:
    function = re.search(r"(\w+)\(", hunk.heading)
    return hunk.path, function[1] if function else ""


def main(base: str) -> None:
    repo = Repo(base)
    commits = repo.commits()
    wrong = []
    for patch, parent, commit in zip(repo.patches, commits, commits[1:]):
        diff = repo.git("diff", "-U1", parent, commit)
        landed = set(map(place, parse_diff(diff)))
        for hunk in patch.hunks:
            path, function = place(hunk)
            if function and (path, function) not in landed and repo.git(
                    "show", f"{parent}:{path}").count(hunk.side("-")) > 1:
                wrong.append(f"{patch.name}: the hunk for {function}() "
                             f"in {path}")
    if wrong:
        die(f"on base {base}, these hunks landed in another function:", *wrong,
            "Give each more context, until it fits in one place only.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
