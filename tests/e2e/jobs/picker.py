#!/usr/bin/env python3
"""A stand-in for a trainer that finds its checkpoint by itself, and dies if that is torn or mixed.

A save that --stall names stops halfway until the file `go` appears, and says so.
"""

import argparse
import itertools
import os
import pickle
import shutil
import sys
import time
import zipfile
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--dir", type=Path, default=Path("run"))
parser.add_argument("--files", nargs="+", default=["last.pt"], help="of one save; have {step}")
parser.add_argument("--saves", type=int, nargs="+", required=True, help="the steps; 0.1 s each")
parser.add_argument("--stall", type=int, help="the step, on attempt 0")
parser.add_argument("--between", action="store_true", help="stall between files, not in the last")
parser.add_argument("--unclosed", action="store_true", help="stall before the last file's close")
parser.add_argument("--hold", type=int, help="the step whose last file stays open until `close`")
parser.add_argument("--paced", action="store_true", help="save step N once `save-N` appears")
parser.add_argument("--rotate", action="store_true", help="delete the last save before each")
parser.add_argument("--no-load", action="store_true")
parser.add_argument("--pad", type=int, default=0, help="bytes in each file")
args = parser.parse_args()


def say(text):
    os.write(1, f"picker: {text}\n".encode())


def await_file(name):
    while not Path(name).exists():
        time.sleep(0.05)


def stall(step):
    if step == args.stall and os.environ["AUTORESUME_ATTEMPT"] == "0":
        say("stalls")
        await_file("go")


def saved():
    top = args.files[0].split("/")[0].format(step="*")
    return sorted(args.dir.glob(top), key=lambda path: path.stat().st_mtime)


def save(step):
    if args.paced:
        await_file(f"save-{step}")
    for old in saved() if args.rotate else []:
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    for name in args.files:
        path = args.dir / name.format(step=step)
        path.parent.mkdir(parents=True, exist_ok=True)
        is_last = name == args.files[-1]
        if is_last and args.between:
            stall(step)
        with path.open("w+b") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr("a/data.pkl", pickle.dumps({"at": step}, protocol=2))
                file.flush()
                if is_last and not (args.between or args.unclosed):
                    stall(step)
                archive.writestr("a/version", "3\n" + " " * args.pad)
            file.flush()
            if is_last and args.unclosed:
                stall(step)
            if is_last and step == args.hold:
                say("holds")
                await_file("close")
    say(f"saved step {step}")


def load():
    if args.no_load or not saved():
        return 0
    step = "".join(filter(str.isdigit, saved()[-1].name))
    steps = set()
    for name in args.files:
        with zipfile.ZipFile(args.dir / name.format(step=step)) as archive:
            steps.add(pickle.loads(archive.read("a/data.pkl"))["at"])
    return steps.pop() if len(steps) == 1 else sys.exit(f"the save mixes steps {steps}")


start = load()
say(f"starts from step {start} as pid {os.getpid()}")
for step in itertools.count(start + 1):
    if Path("enough").exists():
        break
    time.sleep(0.1)
    if step in args.saves:
        save(step)
