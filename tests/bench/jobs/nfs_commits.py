#!/usr/bin/env python3
"""Times a save of copied files beside `cp -r` and `sync -f`, in turns, and counts their NFS calls.

    sbatch -N2 --auto-resume --ckpt-dir=run --ckpt-keep=all --ckpt-interval=off \\
        --wrap='srun -N1 -r0 nfs_commits.py'

Start it in an empty folder on NFS, on nodes that are otherwise idle. With -r1 the files are written
on another node than the coordinator's. It needs libautoresume.so.0, and 300 MB in /dev/shm.
"""

import ctypes
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

KINDS = {"4 files of 64 MB": (4, 64_000_000), "500 files of 4 KB": (500, 4000)}
ROUNDS = int(os.getenv("ROUNDS", "7"))

library = ctypes.CDLL("libautoresume.so.0")
library.autoresume_attach.restype = ctypes.c_void_p
library.autoresume_begin.restype = library.autoresume_error.restype = ctypes.c_char_p
run = ctypes.c_void_p(library.autoresume_attach(None))
run_dir = Path(os.environ["AUTORESUME_CKPT_DIR"])


def check(ok):
    if not ok:
        sys.exit(library.autoresume_error().decode())


def count_calls():
    """Those that the job's nodes have sent for the run's file system."""
    mount = next(path for path in run_dir.resolve().parents if path.is_mount())
    ours = {name: value for name, value in os.environ.items() if name in ("PATH", "SLURM_CONF")}
    job = f"--jobid={os.environ['SLURM_JOB_ID']}"
    command = [
        "srun",
        job,
        "--overlap",
        "-N2",
        "--label",
        "--chdir=/",
        "cat",
        "/proc/self/mountstats",
    ]
    calls, is_ours = 0, {}
    for line in subprocess.check_output(command, env=ours, text=True).splitlines():
        node, text = line.split(":", 1)
        if text.startswith(" device "):
            is_ours[node] = f" on {mount} " in text
        elif is_ours[node] and (found := re.match(r"\s+[A-Z_]+: (\d+)", text)):
            calls += int(found[1])
    return calls


def save(source, step):
    folder = library.autoresume_begin(run, ctypes.c_int64(step), 0)
    check(folder)
    subprocess.run(["cp", "-rT", source, folder], check=True)
    check(library.autoresume_commit(run) >= 0)
    return run_dir / f"step-{step:09}"


def copy(source, step):
    folder = run_dir.parent / f"plain-{step}"
    subprocess.run(["cp", "-rT", source, folder], check=True)
    subprocess.run(["sync", "-f", folder], check=True)
    return folder


def await_digests(folder):
    """They are read while the program trains on, and must not be read during the next round."""
    while "digests" not in json.loads((folder / ".autoresume.json").read_text()):
        time.sleep(1)


def measure(way, source, step):
    before = count_calls()
    began = time.monotonic()
    folder = way(source, step)
    took = time.monotonic() - began
    if way is save:
        await_digests(folder)
    return took, count_calls() - before


def compare(name, source, steps):
    ours, plain = [], []
    for step in steps:
        for way, rounds in [(save, ours), (copy, plain)][:: 1 if step % 2 else -1]:
            rounds.append(measure(way, source, step))
    ratios = [our[0] / their[0] for our, their in zip(ours, plain, strict=True)]
    (took, calls), (plain_took, plain_calls) = (
        map(median, zip(*x, strict=True)) for x in (ours, plain)
    )
    print(
        f"{name}: {took:.2f} s beside {plain_took:.2f} s, {median(ratios):.2f}x "
        f"({min(ratios):.2f} to {max(ratios):.2f}); {calls:.0f} calls beside {plain_calls:.0f}",
        flush=True,
    )


check(run)
for index, (name, (files, size)) in enumerate(KINDS.items()):
    source = Path(tempfile.mkdtemp(dir="/dev/shm"))
    try:
        for number in range(files):
            (source / str(number)).write_bytes(b"w" * size)
        compare(name, source, range(index * ROUNDS + 1, (index + 1) * ROUNDS + 1))
    finally:
        shutil.rmtree(source)
