#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""List a timeline, and fail if the slices of a track do not nest.

  slices.py FILE.json
  protoc --decode_raw <FILE | slices.py

A line is "TID DEPTH START DURATION NAME". An instant has the duration -1.
"""

import collections
import json
import sys


def messages(lines):
    """The fields of protoc's text, by number"""
    fields = {}
    for line in lines:
        key, _, value = line.strip().partition(" ")
        if key == "}":
            break
        fields.setdefault(int(key.rstrip(":")), []).append(
            messages(lines) if value == "{" else value.strip('"'))
    return fields


def from_protobuf():
    names, tids, events = {}, {}, []
    for packet in messages(iter(sys.stdin))[1]:
        for data in packet.get(12, []):
            names[data[2][0][1][0]] = data[2][0][2][0]
        for track in packet.get(60, []):
            tids[track[1][0]] = int(track[4][0][2][0]) if 4 in track else 0
        for event in packet.get(11, []):
            name = (names[event[10][0]] if 10 in event
                    else event.get(23, [""])[0])
            events.append((int(packet[8][0]), event[9][0], event[11][0], name))
    stacks = collections.defaultdict(list)
    for time, kind, track, name in sorted(events, key=lambda event: event[0]):
        stack = stacks[track]
        if kind == "1":
            stack.append((time, name))
        elif kind == "2":
            start, name = stack.pop()
            yield tids[track], len(stack), start, time - start, name
        else:
            yield tids[track], len(stack), time, -1, name
    assert not any(stacks.values())


def from_json(path):
    events = [event for event in json.load(open(path))["traceEvents"]
              if event["ph"] != "M"]
    stacks = collections.defaultdict(list)
    for event in sorted(events, key=lambda e: (e["ts"], -e.get("dur", 0))):
        stack, start = stacks[event["tid"]], event["ts"]
        span = start, start + event.get("dur", 0)
        while stack and stack[-1][1] <= start:
            stack.pop()
        # speedscope adds as this does, and needs these to hold.
        assert event["ph"] == "i" or span[1] > start, event
        assert not stack or (span[1] <= stack[-1][1] and span != stack[-1])
        yield (event["tid"], len(stack), round(1000 * start),
               round(1000 * event.get("dur", -0.001)), event["name"])
        stack.append(span)


for row in from_json(sys.argv[1]) if sys.argv[1:] else from_protobuf():
    print(*row)
