#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Turn a base's quilt series and the files under tools/ into git commits.

The commits live in build/<base>/git, and build/<base>/src is a checkout of
the last one. So what is built is what is exported.

  series.py apply BASE [PATCH]  check out the series, or up to PATCH
  series.py diff BASE           show what was edited in the checkout
  series.py refresh BASE PATCH  fold those edits into PATCH
  series.py reroll BASE         renew the context of hunks that lost theirs
  series.py list BASE           print each patch's commit and name
  series.py commit BASE [PATCH] print the commit of the series, or of PATCH
  series.py check               find what no series names
"""

import fcntl
import hashlib
import os
import re
import subprocess
import sys
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, NoReturn

TOP = Path(__file__).resolve().parent.parent
FILE_LINE = re.compile(r"^(Adds|Replaces|Removes): (\S+)(.*)\n", re.M)
# The bases that a line of a series, a header line or a hunk is limited to
ONLY = re.compile(r" \[(\d+\.\d[\d. ]*)\]")


def die(*lines: str) -> NoReturn:
    sys.exit("error: " + "\n  ".join(lines))


class Identity(NamedTuple):
    name: str
    email: str
    date: str


# A fixed date keeps the commits the same from one run to the next.
NOBODY = Identity("perf-arm-trace", "perf-arm-trace@example.invalid",
                  "1000000000 +0000")


def serves(line: str, base: str) -> bool:
    only = ONLY.search(line)
    return not only or base in only[1].split()


class Hunk(NamedTuple):
    path: str
    heading: str
    body: str

    def side(self, sign: str) -> str:
        """The text before the change for "-", and after it for "+"."""
        return "".join(line[1:] for line in self.body.splitlines(True)
                       if line[0] in (" ", sign))

    def limited_to(self, names: list[str]) -> "Hunk":
        heading = ONLY.sub("", self.heading)
        return self._replace(heading=heading.replace(
            " @@", f" @@ [{' '.join(names)}]", 1))

    def refit(self, text: str) -> "Hunk":
        """The same change with TEXT's context, if it has only one place."""
        lines = self.body.splitlines(True)
        changes = [n for n, line in enumerate(lines) if line[0] != " "]
        first, end = changes[0], changes[-1] + 1
        have = [" " + line for line in text.splitlines(True)]
        for start, stop in (0, end), (first, len(lines)), (first, end):
            old = [" " + line[1:] for line in lines[start:stop]
                   if line[0] != "+"]
            places = [n for n in range(len(have))
                      if old and have[n:n + len(old)] == old]
            if len(places) == 1:
                at = places[0] + first - start
                after = places[0] + len(old) - (stop - end)
                body = have[:at][-1:] + lines[first:end] + have[after:][:1]
                was, now = (sum(line[0] != sign for line in body)
                            for sign in "+-")
                at = max(at, 1)
                return Hunk(self.path, f"@@ -{at},{was} +{at},{now} @@\n",
                            "".join(body))
        return self


def parse_diff(diff: str) -> list[Hunk]:
    hunks = []
    for part in re.split(r"^diff --git a/", diff, flags=re.M)[1:]:
        _, *rest = re.split(r"^(@@ .*\n)", part, flags=re.M)
        hunks += [Hunk(part.split()[0], heading, body)
                  for heading, body in zip(rest[::2], rest[1::2])]
    return hunks


def format_diff(hunks: list[Hunk]) -> str:
    diff = ""
    for path, group in groupby(hunks, lambda hunk: hunk.path):
        text = "".join(hunk.heading + hunk.body for hunk in group)
        old = ("new file mode 100644\n--- /dev/null"
               if text.startswith("@@ -0,0 ") else f"--- a/{path}")
        diff += f"diff --git a/{path} b/{path}\n{old}\n+++ b/{path}\n{text}"
    return diff


def drop(text: str, name: str) -> str:
    """C source without a function, type, variable or macro, nor its comment.

    An enum that has no name goes by its first member.
    """
    comment = r"/\*(?:[^*]|\*(?!/))*\*/\n"
    block = r"\{.*(?:\n.*)*?\n\}.*"
    macro = rf"#define\s+{name}\b(?:.*\\\n)*.*"
    named = rf"\w[\w\s*]*?\b{name}\s*(?=[(\[=;{{])[^;{{]*(?:;|{block})"
    unnamed = rf"enum (?=\{{\s*{name}\b){block}"
    item = rf"^(?:{comment})?(?:{macro}|{named}|{unnamed})\n"
    # What stood between two empty lines takes one of them along.
    return re.sub(rf"(?<=\n\n){item}\n|{item}", "", text, flags=re.M)


class Patch:
    """A message, the whole files that it names, and hunks, for one base."""

    def __init__(self, path: Path, section: str, base: str) -> None:
        self.section = section
        self.path = path.resolve()
        self.name = os.path.relpath(self.path, TOP)
        if not path.is_file():
            die(f"{self.name} is in a series but does not exist")
        self.text = path.read_text()
        self.header, _, diff = self.text.partition("\n---\n")
        self.header += "\n"
        if not self.header.startswith("Subject: "):
            die(f"{self.name} does not start with 'Subject: '")
        self.all_hunks = parse_diff(diff)
        self.hunks = [hunk for hunk in self.all_hunks
                      if serves(hunk.heading, base)]
        self.files: list[tuple[str, str, str]] = []
        self.later: list[Hunk] = []
        self.drops: list[tuple[str, str]] = []
        for verb, first, rest in FILE_LINE.findall(self.header):
            if not serves(rest, base):
                continue
            rest = ONLY.sub("", rest)
            names, _, file = (first + rest).partition(" from ")
            if verb == "Removes" and file:
                self.drops += [(file, name) for name in names.split()]
            else:
                self.files.append((verb, first, rest))
        message = FILE_LINE.sub("", self.header).removeprefix("Subject: ")
        self.message = message.strip() + "\n\nAssisted-by: LLM\n"

    def source(self, path: str) -> Path:
        """The kernel keeps two copies of some headers; one file feeds both."""
        found = TOP / "tools" / path.removeprefix("tools/")
        if not found.is_file():
            die(f"{self.name} names {path}, but there is no {found}")
        return found

    def objects(self) -> list[tuple[str, str, str]]:
        """Build file, object and switch for each source that comes or goes.

        Those are the sources in a folder of util/, and those in arch/arm/util,
        which arm64 builds too. The switch is empty if the source is removed.
        An object that a hunk names is left to that hunk.
        """
        found = []
        for verb, path, config in self.files:
            source = re.fullmatch(
                r"(tools/perf/(?:util/.+|arch/arm/util)/)(.+)\.c", path)
            if not source or verb == "Replaces":
                continue
            build, name = source[1] + "Build", source[2] + ".o"
            switch = f"$({config.strip()})" if config else "y"
            if any(f" {name}" in hunk.body for hunk in self.hunks):
                continue
            found.append((build, name, switch if verb == "Adds" else ""))
            if "/arm/" in build:
                found.append((build.replace("/arm/", "/arm64/"),
                              "../../arm/util/" + name, found[-1][2]))
        return found

    def digest(self, parent: str) -> str:
        digest = hashlib.sha1((parent + self.message + self.text +
                               format_diff(self.later)).encode())
        for verb, path, _ in self.files:
            if verb != "Removes":
                digest.update(self.source(path).read_bytes())
                digest.update(b"%o" % self.source(path).stat().st_mode)
        return digest.hexdigest()


def bases() -> list[str]:
    """Oldest first."""
    return sorted((p.parent.name for p in TOP.glob("patches/*/series")),
                  key=lambda base: [int(n) for n in base.split(".")])


def read_series(base: str) -> list[Patch]:
    """A comment in a series opens a section, which is mailed as one."""
    def read(series: Path) -> list[Patch]:
        patches, section = [], ""
        for line in map(str.strip, series.read_text().splitlines()):
            path = series.parent / ONLY.sub("", line)
            if line.startswith("#"):
                section = line.lstrip("# ")
            elif line and path.name == "series":
                patches += read(path)
            elif line and serves(line, base):
                patches.append(Patch(path, section, base))
        return patches

    if not (TOP / "patches" / base / "series").is_file():
        die(f"there is no series for base {base}",
            "BASE is one of: " + " ".join(bases()))
    patches = read(TOP / "patches" / base / "series")
    # A whole file enters without what later patches add to it.
    for index, patch in enumerate(patches):
        added = [path for verb, path, _ in patch.files if verb == "Adds"]
        patch.later = [hunk for later in patches[index + 1:]
                       for hunk in later.hunks if hunk.path in added]
    return patches


def check_complete() -> None:
    """Each patch is in a series, and each file under tools/ in a patch."""
    patches = [patch for base in bases() for patch in read_series(base)]
    named = {patch.path for patch in patches}
    named |= {patch.source(path) for patch in patches
              for verb, path, _ in patch.files if verb != "Removes"}
    found = [*TOP.glob("patches/**/*.patch"), *TOP.glob("tools/**/*")]
    left = [str(path.relative_to(TOP)) for path in sorted(found)
            if path.is_file() and path not in named
            and "__pycache__" not in path.parts]
    if left:
        die("these are in no series:", *left,
            "List a patch in patches/<base>/series; name a file in the "
            "'Adds:' line of a patch.")


class Repo:
    """The commits of one base."""

    def __init__(self, base: str) -> None:
        self.base = base
        self.patches = read_series(base)
        self.dir = TOP / "build" / base / "git"
        self.src = TOP / "build" / base / "src"
        (self.dir / "made").mkdir(parents=True, exist_ok=True)
        self.src.mkdir(exist_ok=True)
        # Builds of several kinds may start at once. This ends with the object.
        self.lock = (self.dir / "lock").open("w")
        fcntl.flock(self.lock, fcntl.LOCK_EX)
        if not (self.dir / "HEAD").exists():
            self.git("init", "-q")

    def git(self, *args: str, index: str = "index", stdin: str = "",
            tree: Path | None = None, who: Identity = NOBODY) -> str:
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1",
               "GIT_DIR": str(self.dir),
               "GIT_WORK_TREE": str(tree or self.src),
               "GIT_INDEX_FILE": str(self.dir / index)}
        for role in ("AUTHOR", "COMMITTER"):
            env[f"GIT_{role}_NAME"] = who.name
            env[f"GIT_{role}_EMAIL"] = who.email
            env[f"GIT_{role}_DATE"] = who.date
        return subprocess.run(("git",) + args, cwd=tree or self.src, env=env,
                              input=stdin, text=True, check=True,
                              capture_output=True).stdout

    def commit_index(self, index: str, message: str, *parent: str) -> str:
        tree = self.git("write-tree", index=index).strip()
        return self.git("commit-tree", tree, *parent, stdin=message).strip()

    def import_base(self) -> str:
        got = subprocess.run([TOP / "scripts/get-base", self.base], text=True,
                             stdout=subprocess.PIPE)
        if got.returncode:
            sys.exit(1)
        tree = Path(got.stdout.strip())
        lines = (TOP / "scripts/base-paths").read_text().splitlines()
        paths = [str(path.relative_to(tree)) for line in lines
                 if not line.startswith("#") for path in tree.glob(line)]
        index = "index-" + hashlib.sha1(bytes(tree)).hexdigest()
        # What was built inside KSRC stays out, by the tree's .gitignore files.
        # Debian's also hides the whole top level, which is overruled here.
        names = self.git("ls-files", "-zco", "--exclude-standard", "-x", "!/*",
                         "--", *paths, index=index, tree=tree)
        self.git("update-index", "--add", "--remove", "-z", "--stdin",
                 index=index, tree=tree, stdin=names)
        commit = self.commit_index(index, f"Linux {self.base}\n")
        self.git("update-ref", "refs/heads/base", commit)
        return commit

    def warn_if_moved(self, patch: Patch, base: str) -> None:
        for verb, path, known in patch.files:
            if verb == "Adds":
                continue
            blob = self.git("ls-tree", "--object-only", base, path)[:12]
            if blob and blob not in known.split():
                print(f"warning: upstream's {path} is not a version that "
                      f"{patch.name} was checked against.\n  Carry over any "
                      f"fix, then add {blob} to its '{verb}:' line.",
                      file=sys.stderr)

    def read(self, path: str) -> str:
        """A file of the work index, which is empty if it is not there."""
        known = self.git("ls-files", path, index="work")
        return self.git("show", ":" + path, index="work") if known else ""

    def write(self, path: str, text: str) -> None:
        blob = self.git("hash-object", "-w", "--stdin", stdin=text).strip()
        self.git("update-index", "--add", "--cacheinfo", "100644", blob, path,
                 index="work")

    def stage(self, patch: Patch, parent: str, hunks: list[Hunk]) -> None:
        """Make the work index from PARENT, the header of PATCH, and HUNKS."""
        self.git("read-tree", parent, index="work")
        entries = ""
        for verb, path, _ in patch.files:
            if verb == "Removes":
                entries += f"0 {'0' * 40}\t{path}\n"
                continue
            source = patch.source(path)
            if verb == "Adds" and self.git("ls-tree", parent, path):
                die(f"{patch.name} adds {path}, which base {self.base} or an "
                    "earlier patch has already",
                    "If KSRC is set, it must be an unpatched tree.")
            mode = "100755" if source.stat().st_mode & 0o100 else "100644"
            blob = self.git("hash-object", "-w", str(source)).strip()
            entries += f"{mode} {blob}\t{path}\n"
        self.git("update-index", "--index-info", index="work", stdin=entries)
        for hunk in reversed(patch.later):
            text = self.read(hunk.path)
            if text.count(hunk.side("+")) != 1:
                die(f"{hunk.path} no longer has the lines that a later patch "
                    "adds; edit that hunk to match", hunk.body)
            self.write(hunk.path, text.replace(hunk.side("+"), hunk.side("-")))
        for path, name in patch.drops:
            text = self.read(path)
            if drop(text, name) == text:
                die(f"{patch.name} removes {name}, which is not in {path} "
                    f"of base {self.base}")
            self.write(path, drop(text, name))
        try:
            # A hunk may have context on one side only, and share it.
            self.git("apply", "--cached", "--allow-empty", "--unidiff-zero",
                     "--allow-overlap", index="work", stdin=format_diff(hunks))
        except subprocess.CalledProcessError as error:
            die(f"{patch.name} does not apply to base {self.base}",
                *error.stderr.splitlines(),
                f"If KSRC is set, it must be an unpatched Linux {self.base}.",
                "Otherwise see 'When a patch does not apply' in "
                "Documentation/contributing.md.")
        for build, name, switch in patch.objects():
            self.list_object(build, name, switch)

    def list_object(self, build: str, name: str, switch: str) -> None:
        text = re.sub(rf"^.* {name}\n", "", self.read(build), flags=re.M)
        variable, end = f"perf-util-{switch}", len(text)
        if "/arch/" in build:
            # It follows the CoreSight objects, and is built as they are.
            for line in re.finditer(r"(?m)^(\S+) \+= (?:.*\\\n)*.*\n", text):
                if "cs-etm" in line[0]:
                    variable, end = line[1], line.end()
        if switch:
            text = f"{text[:end]}{variable} += {name}\n{text[end:]}"
        self.write(build, text)

    def commit_patch(self, patch: Patch, parent: str) -> str:
        made = self.dir / "made" / patch.digest(parent)
        if made.exists():
            return made.read_text()
        self.stage(patch, parent, patch.hunks)
        commit = self.commit_index("work", patch.message, "-p", parent)
        made.write_text(commit)
        return commit

    def commits(self, last: Patch | None = None) -> list[str]:
        """The base's commit, then one for each patch up to the last."""
        commits = [self.import_base()]
        for patch in self.patches:
            self.warn_if_moved(patch, commits[0])
            commits.append(self.commit_patch(patch, commits[-1]))
            if patch is last:
                break
        return commits

    def find(self, name: str) -> Patch:
        for patch in self.patches:
            if patch.path.stem == Path(name).name.removesuffix(".patch"):
                return patch
        die(f"patches/{self.base}/series has no patch '{name}'")

    def apply(self, last: Patch | None = None) -> None:
        """Only files that differ are touched, and edits are kept."""
        commit = self.commits(last)[-1]
        try:
            self.git("checkout", "-q", "-B", "series", commit)
        except subprocess.CalledProcessError as error:
            die(f"edits in {self.src} are in the way",
                *error.stderr.splitlines()[:-2],
                "Fold them into a patch with 'make refresh PATCH=name', "
                f"or drop them with 'make revert BASE={self.base}'.")

    def save(self, patch: Patch, parent: str) -> None:
        """Make PATCH give the work index. Hunks that still hold are kept."""
        wanted = self.git("write-tree", index="work").strip()
        before = self.commit_patch(patch, parent)

        def holds(hunk: Hunk, tree: str) -> bool:
            return hunk.side("+") in self.git("show", f"{tree}:{hunk.path}")

        stale = [hunk for hunk in patch.hunks
                 if holds(hunk, before) and not holds(hunk, wanted)]
        self.stage(patch, parent, [h for h in patch.hunks if h not in stale])
        hunks = [hunk for hunk in patch.all_hunks if hunk not in stale]
        for new in parse_diff(self.git("diff", "--cached", "-R", "-U1",
                                       "--src-prefix=b/", "--dst-prefix=a/",
                                       wanted, index="work")):
            # It is for the same bases as the hunk that it takes the place of.
            only = next((ONLY.search(old.heading) for old in stale
                         if old.path == new.path
                         and old.side("-") in new.side("-")), None)
            hunks.append(new._replace(heading=new.heading.replace(
                " @@", " @@" + (only[0] if only else ""), 1)))
        hunks.sort(key=lambda hunk: hunk.path)
        patch.path.write_text(patch.header + "---\n" + format_diff(hunks))

    def renew(self, patch: Patch, parent: str) -> None:
        """The other bases keep the hunk that this one no longer fits."""
        self.stage(patch, parent, [])
        texts = {hunk.path: self.read(hunk.path) for hunk in patch.hunks}
        hunks = []
        for hunk in patch.all_hunks:
            new = hunk
            if hunk in patch.hunks:
                text = texts[hunk.path]
                new = hunk if hunk.side("-") in text else hunk.refit(text)
                texts[hunk.path] = text.replace(new.side("-"), new.side("+"))
            others = [base for base in bases() if base != self.base
                      and serves(hunk.heading, base)]
            if new != hunk and others and patch.path.parent.name != self.base:
                hunks += [hunk.limited_to(others), new.limited_to([self.base])]
            else:
                hunks.append(new)
        if hunks != patch.all_hunks:
            patch.path.write_text(patch.header + "---\n" + format_diff(hunks))
            print(f"  REROLL  {patch.name}")

    def reroll(self) -> None:
        parent = self.import_base()
        for index, patch in enumerate(self.patches):
            self.renew(patch, parent)
            parent = self.commit_patch(read_series(self.base)[index], parent)

    def refresh(self, patch: Patch) -> None:
        edits = self.git("diff", "-U2", "HEAD")
        upto = self.patches[:self.patches.index(patch) + 1]
        ours = {path for each in upto for _, path, _ in each.files}
        ours |= {path for each in self.patches
                 for verb, path, _ in each.files if verb == "Adds"}
        for path in self.git("diff", "--name-only", "HEAD").split():
            if path in ours:
                die(f"{path} is one of our whole files",
                    f"Edit it under {TOP}/tools instead.")
        parent, commit = self.commits(patch)[-2:]
        self.git("read-tree", commit, index="work")
        try:
            self.git("apply", "--cached", "--allow-empty", "-C1",
                     index="work", stdin=edits)
        except subprocess.CalledProcessError as error:
            die(f"the edits lean on patches that come after {patch.name}",
                *error.stderr.splitlines(),
                f"Drop them, run 'scripts/series.py apply {self.base} "
                f"{patch.path.stem}', and edit there.")
        self.save(patch, parent)
        self.git("reset", "-q", "--hard")
        self.patches = read_series(self.base)
        self.apply()


def main(verb: str, base: str, name: str = "") -> None:
    repo = Repo(base)
    if verb == "apply":
        repo.apply(repo.find(name) if name else None)
    elif verb == "commit":
        print(repo.commits(repo.find(name) if name else None)[-1])
    elif verb == "diff":
        print(repo.git("diff", "HEAD"), end="")
    elif verb == "refresh":
        repo.refresh(repo.find(name))
    elif verb == "reroll":
        repo.reroll()
    elif verb == "list":
        for patch, commit in zip(repo.patches, repo.commits()[1:]):
            print(commit, patch.name)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    try:
        if sys.argv[1:] == ["check"]:
            check_complete()
        elif len(sys.argv) in (3, 4):
            main(*sys.argv[1:])
        else:
            sys.exit(__doc__)
    except subprocess.CalledProcessError as failure:
        die(" ".join(failure.cmd[:2]) + " failed", failure.stderr)
