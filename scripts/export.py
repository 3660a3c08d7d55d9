#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Write a series as mails, in one numbered folder for each posting.

  [SIGNOFF=1] export.py BASE

With SIGNOFF=1, the patches are from the user's git identity, and signed off.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from itertools import groupby
from pathlib import Path

from series import NOBODY, TOP, Identity, Patch, Repo, bases, die

MAX_PATCHES = 15
COVERS = TOP / "patches/covers"


def user() -> Identity:
    def config(key: str) -> str:
        found = subprocess.run(["git", "config", key], cwd=TOP, text=True,
                               stdout=subprocess.PIPE).stdout.strip()
        return found or die(f"SIGNOFF=1 needs your identity, but git has no "
                            f"{key}", f"Run: git config --global {key} ...")

    return Identity(config("user.name"), config("user.email"), "")


def postings(patches: list[Patch]) -> list[tuple[str, str, int]]:
    """The name, the part and the length of each. Long sections are split."""
    found = []
    for section, group in groupby(patches, lambda patch: patch.section):
        name = re.sub(r"\W+", "-", section.lower())
        length = len(list(group))
        parts = -(-length // MAX_PATCHES)
        for part in range(parts):
            label = f" (part {part + 1} of {parts})" if parts > 1 else ""
            found.append((name, label, (length + part) // parts))
    return found


def recipients(repo: Repo, first: str, last: str) -> list[str]:
    """Options of git format-patch: to the maintainers, copied to the rest."""
    lines = subprocess.run(
        ["perl", "scripts/get_maintainer.pl", "--no-tree", "--no-git",
         "--no-git-fallback", "--no-fixes", "--no-keywords", "--no-substatus",
         "--roles", "--no-rolestats"], cwd=repo.src, text=True, check=True,
        input=repo.git("diff", first, last), stdout=subprocess.PIPE).stdout
    return [("--to=" if role == "maintainer" else "--cc=") + address
            for address, role in re.findall(r"^(.*?[^ (]+@\S+) \((\w+)",
                                            lines, re.M)]


def write_cover(folder: Path, name: str, label: str, after: str) -> None:
    source = COVERS / f"{name}.txt"
    if not source.is_file():
        die(f"a section of the series has no cover letter, {source}")
    subject, _, body = source.read_text().partition("\n\n")
    body += f"\n{after}\n\n" + (COVERS / "testing.txt").read_text().rstrip()

    # Under another name, so that "git am */*.patch" does not take it.
    draft = folder / "0000-cover-letter.patch"
    text = draft.read_text().replace("*** BLURB HERE ***", body).replace(
        "*** SUBJECT HERE ***", subject.removeprefix("Subject: ") + label)
    draft.with_suffix(".txt").write_text(text)
    draft.unlink()


def main(base: str) -> None:
    signed = os.environ.get("SIGNOFF") == "1"
    who = (user() if signed else NOBODY)._replace(
        date=f"{int(time.time())} +0000")
    trailer = f"Signed-off-by: {who.name} <{who.email}>\n" if signed else ""
    repo = Repo(base)
    repo.apply()

    commits = repo.commits()
    for n, patch in enumerate(repo.patches, 1):
        commits[n] = repo.git("commit-tree", commits[n] + "^{tree}", "-p",
                              commits[n - 1], stdin=patch.message + trailer,
                              who=who).strip()

    out = TOP / "build" / base / "export"
    shutil.rmtree(out, ignore_errors=True)
    # Only the newest base goes to the lists; the others are for packagers.
    upstream = base == bases()[-1]
    after = f"It applies to Linux {base}."
    for number, (name, label, length) in enumerate(postings(repo.patches), 1):
        first, last = commits[0], commits[length]
        del commits[:length]
        folder = out / f"{number:02}-{name}"
        repo.git("format-patch", "-o", str(folder), "-B", "--no-renames",
                 "--cover-letter", "--zero-commit", "--no-signature",
                 "--subject-prefix=PATCH" + ("" if upstream else f" {base}"),
                 *(recipients(repo, first, last) if upstream else []),
                 f"{first}..{last}", who=who)
        write_cover(folder, name, label, after)
        after = (f"It applies to Linux {base}, on top of the {number} "
                 f"posting{'s' * (number > 1)} before it.")
        print(f"  EXPORT  {folder.relative_to(TOP)} ({length})")

    (out / "series").write_text("".join(
        f"{path.relative_to(out)}\n" for path in sorted(out.glob("*/*.patch"))
    ))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
