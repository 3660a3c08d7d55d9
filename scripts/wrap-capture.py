#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Wrap a snapshot from OpenCSD's decoder/tests as FOLDER/perf.data.

The trace and the registers go in unchanged. Each trace source is a CPU, and
each context ID a process. The memory dumps become ELF files under
FOLDER/root, for --symfs; they have no symbols, so each call target gets one.
"""

import argparse
import configparser
import re
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent
KERNEL_START = 1 << 63
DEFAULT_TID = 100
# Those of TRCCONFIGR, and those of ETMCR
CONTEXT_ID_BITS = 0xc0 | 0xc000

# The generator's name for each register
REGISTERS = {
    "TRCCONFIGR": "configr", "TRCTRACEIDR": "id", "TRCDEVARCH": "devarch",
    "TRCIDR0": "idr0", "TRCIDR1": "idr1", "TRCIDR2": "idr2", "TRCIDR8": "idr8",
    "ETMCR": "configr", "ETMTRACEIDR": "id", "ETMCCER": "idr0",
    "ETMIDR": "idr1",
}
PROTOCOLS = {"ETM4": "", "ETE": "ete", "ETM3": "etm3", "PTM": "etm3",
             "PFT": "etm3"}


class Ini(configparser.ConfigParser):
    def __init__(self, path: Path) -> None:
        super().__init__(strict=False, delimiters="=")
        self.read_string(path.read_text())

    def optionxform(self, optionstr: str) -> str:
        return optionstr


class Snapshot:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        top = Ini(folder / "snapshot.ini")
        self.trace = Ini(folder / top["trace"]["metadata"])
        inis = [Ini(folder / name) for name in top["device_list"].values()]
        self.devices = {ini["device"]["name"]: ini for ini in inis}
        self.buffers = {
            self.trace[key]["name"]: self.trace[key]
            for key in re.findall(r"\w+",
                                  self.trace["trace_buffers"]["buffers"])}

    def units(self, buffer: str) -> Iterator[str]:
        """The generator's options for each instruction trace source."""
        for source, sink in self.trace["source_buffers"].items():
            if sink != buffer or source not in self.devices:
                continue
            device = self.devices[source]
            options = [option for prefix, option in PROTOCOLS.items()
                       if device["device"]["type"].startswith(prefix)]
            if not options:
                continue
            for key, value in device["regs"].items():
                if name := REGISTERS.get(key.partition("(")[0]):
                    options.append(f"{name}={value}")
            yield " ".join(options)

    def dumps(self) -> dict[int, tuple[Path, int, int]]:
        """File, offset and size, by address. The cores share their memory."""
        found = {}
        for device in self.devices.values():
            for name, dump in device.items():
                path = self.folder / dump.get("file", "")
                if name.startswith("dump") and path.is_file():
                    offset = int(dump.get("offset", "0"), 0)
                    size = int(dump.get("length", "0"), 0)
                    found[int(dump["address"], 0)] = (
                        path, offset, size or path.stat().st_size - offset)
        return found

    def context_ids(self, buffer: str) -> set[int]:
        configs = re.findall(r"configr=(\w+)", " ".join(self.units(buffer)))
        if not any(int(config, 0) & CONTEXT_ID_BITS for config in configs):
            return set()
        lister = subprocess.check_output([SCRIPTS / "get-opencsd", "lister"],
                                         text=True).strip()
        packets = subprocess.check_output(
            [lister, "-ss_dir", self.folder, "-src_name", buffer,
             "-logstdout"], text=True)
        found = re.findall(r"(?:CID|VMID|CtxtID)=(0x\w+)", packets)
        return {int(number, 16) for number in found}


def call_targets(address: int, code: bytes) -> list[int]:
    """Where the A64 BL instructions in the code lead, within it."""
    targets = {0}
    words = struct.iter_unpack("<I", code[:len(code) & ~3])
    for index, (word,) in enumerate(words):
        if word >> 26 == 0b100101:
            targets.add(4 * (index + (word & 0x1ffffff) - (word & 0x2000000)))
    return [address + to for to in sorted(targets) if 0 <= to < len(code)]


def scenario(snapshot: Snapshot, buffer: str, repeat: int,
             overrides: str) -> Iterator[str]:
    raw = snapshot.buffers[buffer]["format"] == "source_data"
    units = list(snapshot.units(buffer))
    yield "record header=1 kernel"
    yield f"units sink=0 own-clock {'raw' if raw else 'framed'}"
    for cpu, options in enumerate(units):
        yield f"unit {cpu} {options} {overrides}"

    files = []
    for address, (path, offset, size) in snapshot.dumps().items():
        name = f"/{path.name.removesuffix('.bin')}-{address:x}"
        if address >= KERNEL_START:
            yield f"elf /vmlinux {address}; _text:"
        else:
            yield f"elf {name} {address}"
            files.append(name)
        yield f".incbin snapshot/{path.relative_to(snapshot.folder)} " \
              f"offset={offset} size={size}"
        for target in call_targets(address, path.read_bytes()[offset:][:size]):
            yield f".symbol sub_{target:x} {target}"
        if address >= KERNEL_START:
            yield "kernel /vmlinux"

    for tid in sorted(snapshot.context_ids(buffer)) + [DEFAULT_TID]:
        yield f"thread {tid}; comm {snapshot.folder.name[:15]}"
        yield from (f"mmap {name}" for name in files)

    # After another CPU has started, the same bytes again mean a stopped sink.
    for cpus in [len(units)] + [1] * (repeat - 1):
        yield from (f"cpu {cpu}; start" for cpu in reversed(range(cpus)))
        yield from (f"cpu {cpu}; stop" for cpu in range(1, cpus))
        yield "cpu 0; stop capture=snapshot/" + \
            snapshot.buffers[buffer]["file"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snapshot", help="a folder, or the name of a capture")
    parser.add_argument("folder", type=Path, nargs="?",
                        help="without it, list the buffers")
    parser.add_argument("--buffer", help="the first, by default")
    parser.add_argument("--repeat", type=int, default=1,
                        help="put the trace in this many times")
    parser.add_argument("--set", default="", metavar="configr=VALUE",
                        help="claim another value for a register")
    args = parser.parse_args()

    source = Path(args.snapshot)
    if not (source / "snapshot.ini").exists():
        tree = subprocess.check_output([SCRIPTS / "get-opencsd"], text=True)
        tests = Path(tree.strip()) / "decoder/tests"
        source = next(tests.glob(f"snapshots*/{args.snapshot}"), source)
    snapshot = Snapshot(source.resolve())
    buffers = [name for name, buffer in snapshot.buffers.items()
               if any(snapshot.units(name))
               and (snapshot.folder / buffer["file"]).stat().st_size]
    if not args.folder:
        print(*buffers)
        return
    buffer = args.buffer or next(iter(buffers), "")
    if buffer not in buffers:
        sys.exit(f"error: {source} has no instruction trace in '{buffer}'")

    (args.folder / "root").mkdir(parents=True, exist_ok=True)
    # A scenario cannot quote, so it names the snapshot through a link.
    link = args.folder / "snapshot"
    link.unlink(missing_ok=True)
    link.symlink_to(snapshot.folder)
    lines = scenario(snapshot, buffer, args.repeat, args.set)
    subprocess.run([SCRIPTS / "cs-etm-generate", "perf.data"], cwd=args.folder,
                   input="\n".join(lines), text=True, check=True)
    for cpu, options in enumerate(snapshot.units(buffer)):
        print(f"CPU {cpu}: {options.strip()}")


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
