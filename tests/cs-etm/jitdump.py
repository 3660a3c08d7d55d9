#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Write a jitdump of process 100, which loads functions at one address.

  jitdump.py ADDRESS NAME,TIME,INSTRUCTIONS...
"""

import struct
import sys

PID, EM_AARCH64, JIT_CODE_LOAD = 100, 183, 0
NOP, RET = 0xd503201f, 0xd65f03c0

out = sys.stdout.buffer
address = int(sys.argv[1], 0)
out.write(struct.pack("=6I2Q", 0x4a695444, 1, 40, EM_AARCH64, 0, PID, 1000, 0))
for index, function in enumerate(sys.argv[2:]):
    name, time, count = function.split(",")
    code = struct.pack(f"<{count}I", *[NOP] * (int(count) - 1), RET)
    body = struct.pack("=2I4Q", PID, PID, address, address, len(code), index)
    body += name.encode() + b"\0" + code
    out.write(struct.pack("=2IQ", JIT_CODE_LOAD, 16 + len(body), int(time)))
    out.write(body)
