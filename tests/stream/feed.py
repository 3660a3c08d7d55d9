#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Play perf record: write a piped recording to a command, with pauses.

  feed.py FILE PAUSES ENDING COMMAND...

There are PAUSES of them, evenly through FILE and so mostly inside an event.
ENDING is what comes after the last byte: "close", or a pause and then
"wait-close", "interrupt" (with the pipe left open), or "interrupt-close".
The command's output is printed, with a line "PAUSE" at the end of each pause.
"""

import signal
import subprocess
import sys
import tempfile
import time

path, pauses, ending, *command = sys.argv[1:]
data = open(path, "rb").read()
step = len(data) // (int(pauses) + 1) + 1
marks = []


def pause(seconds):
    """Wait until the output has been still for so long."""
    size = -1
    while size != out.seek(0, 2):
        size = out.seek(0, 2)
        time.sleep(seconds)
    marks.append(size)


with tempfile.TemporaryFile("a+b", buffering=0) as out:
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out,
                             bufsize=0)
    for start in range(0, len(data), step):
        if start:
            pause(0.25)
        with memoryview(data)[start:start + step] as rest:
            done = 0
            while done < len(rest):
                done += child.stdin.write(rest[done:])
    if ending != "close":
        pause(2)
    if ending.startswith("interrupt"):
        child.send_signal(signal.SIGINT)
    if ending.endswith("close"):
        child.stdin.close()
    status = child.wait(timeout=60)

    out.seek(0)
    text = out.read()
    for start, end in zip([0] + marks, marks):
        sys.stdout.buffer.write(text[start:end] + b"PAUSE\n")
    sys.stdout.buffer.write(text[marks[-1] if marks else 0:])
sys.exit(status)
