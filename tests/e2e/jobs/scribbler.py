#!/usr/bin/env python3
"""A rank with a wild pointer: it fills its shared page with noise until `enough` exists."""

import ctypes
import os
import random
import time
from pathlib import Path

PAGE_BYTES = 4096

library = ctypes.CDLL(os.environ["STAGE"] + "/lib/libautoresume.so")
library.autoresume_attach(None)
maps = Path("/proc/self/maps").read_text().splitlines()
(page,) = (int(line.split("-")[0], 16) for line in maps if "memfd:autoresume" in line)

noise = random.Random(1)
extremes = [b"\xff" * PAGE_BYTES, (b"\xff" * 7 + b"\x7f") * 512, (b"\0" * 7 + b"\x80") * 512]
print("scribbling", flush=True)
while not Path("enough").exists():
    ctypes.memmove(page, noise.choice([*extremes, noise.randbytes(PAGE_BYTES)]), PAGE_BYTES)
    time.sleep(0.01)
