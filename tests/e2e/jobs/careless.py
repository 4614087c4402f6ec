#!/usr/bin/env python3
"""A stand-in for a trainer that gives each file its length first, and ignores a failed write.

It loads its newest file, and saves each further step in 4 MB of safetensors. Before step N it waits
for the file GATE-N, and before its exit for GATE-end.
"""

import argparse
import contextlib
import json
import os
import sys
import time
from pathlib import Path

SIZE = 4_000_000

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--dir", type=Path, default=Path("run"))
parser.add_argument("--name", default="last.safetensors", help="may have {step}")
parser.add_argument("--steps", type=int, required=True)
parser.add_argument("--gate")
parser.add_argument("--rotate", action="store_true", help="delete the last save before each")
args = parser.parse_args()


def contents(step):
    header = json.dumps({"w": {"dtype": "U8", "shape": [SIZE], "data_offsets": [0, SIZE]}}).encode()
    return len(header).to_bytes(8, "little") + header + bytes([step]) * SIZE


def saved():
    return sorted(args.dir.glob(args.name.format(step="*")))


def load():
    if not saved():
        return 0
    data = saved()[-1].read_bytes()
    return data[-1] if data[-1] and data == contents(data[-1]) else sys.exit("careless: it is torn")


def save(step):
    for old in saved() if args.rotate else []:
        old.unlink()
    data = contents(step)
    fd = os.open(args.dir / args.name.format(step=step), os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.ftruncate(fd, len(data))
    with contextlib.suppress(OSError):
        os.write(fd, data)
    with contextlib.suppress(OSError):
        os.close(fd)


def wait(name):
    while args.gate and not Path(f"{args.gate}-{name}").exists():
        time.sleep(0.2)


start = load()
print(f"careless: starts from step {start}", flush=True)
for step in range(start + 1, args.steps + 1):
    wait(step)
    save(step)
wait("end")
