#!/usr/bin/env python3
"""A stand-in for a trainer that does not know of autoresume, with habits that a test picks.

It trains until it is stopped, or until the file `enough` appears. Once it has resumed from
$AUTORESUME_CHECKPOINT, it finishes after three more steps.
"""

import argparse
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "examples" / "unchanged"))
import toy

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--name", default="saver", help="starts each line; {rank} is filled in")
parser.add_argument("--dir", type=Path, default=os.environ.get("AUTORESUME_CKPT_DIR"))
parser.add_argument("--file", default="model_epoch{step}.pth")
parser.add_argument("--resume", default=os.environ.get("AUTORESUME_CHECKPOINT"))
parser.add_argument("--steps", type=int, help="finish at this step")
parser.add_argument("--step-seconds", type=float, default=0.25)
parser.add_argument("--save-at", type=int, nargs="+", default=[], help="save at these steps")
parser.add_argument("--save-every", type=int, help="save at each multiple of this step")
parser.add_argument("--on", help="save on this signal, such as USR1")
parser.add_argument("--gate", type=Path, help="after the signal, wait for this file, then save")
parser.add_argument("--then", choices=["exit", "go-on", "finish", "requeue"], default="exit")
parser.add_argument("--instead", choices=["nothing", "crash"], help="of saving on the signal")
parser.add_argument("--linger", type=Path, help="after that save, wait for this file")
parser.add_argument("--marker", help="an empty file that follows each save; has {step}")
parser.add_argument("--timer", type=int, help="save and exit 0 after so many steps of this start")
parser.add_argument("--workers", type=int, default=0, help="forks, which inherit the handler")
args = parser.parse_args()

rank = int(os.environ.get("OMPI_COMM_WORLD_RANK") or os.environ.get("SLURM_PROCID") or 0)
name = args.name.format(rank=rank)
signals = []


def say(text):
    os.write(1, f"{name}: {text}\n".encode())


def on_signal(number, _):
    say(f"got {signal.Signals(number).name}")
    signals.append(number)


def save():
    if rank == 0:
        toy.save(state, args.dir / args.file.format(step=state["epoch"]))
    if args.marker:
        (args.dir / args.marker.format(step=state["epoch"])).touch()
    say(f"saved step {state['epoch']}")


def fork_worker():
    global name  # noqa: PLW0603
    parent = os.getpid()
    if os.fork() == 0:
        name = "worker"
        say("started")
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(0)


def await_file(path):
    while path and not path.exists():
        time.sleep(0.1)


def answer_signal():
    signals.clear()
    if args.instead == "crash":
        sys.exit("the handler has failed")
    if args.instead:
        return
    await_file(args.gate)
    save()
    await_file(args.linger)
    if args.then == "finish":
        (args.dir / "model.finished").touch()
    if args.then == "requeue":  # and goes on until it is killed, as Lightning does
        subprocess.run(["scontrol", "requeue", os.environ["SLURM_JOB_ID"]], check=True)
    if args.then in ("exit", "finish"):
        sys.exit(0)


state = toy.load(args.resume)
last = args.steps or (state["epoch"] + 3 if args.resume else None)
ring_at = args.timer and state["epoch"] + args.timer
if args.on:
    signal.signal(signal.Signals[f"SIG{args.on}"], on_signal)
for _ in range(args.workers):
    fork_worker()
say(f"starts from step {state['epoch']} as pid {os.getpid()}")

while state["epoch"] != last and not Path("enough").exists():
    toy.train_epoch(state, args.step_seconds)
    step = state["epoch"]
    if step in args.save_at or (args.save_every and step % args.save_every == 0):
        save()
    if signals:
        answer_signal()
    if step == ring_at and step != last:
        save()
        sys.exit(0)
say(f"finished at step {state['epoch']}")
