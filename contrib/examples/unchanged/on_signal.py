"""Saves on SIGUSR1 and exits 0. It resumes from the path that it is given."""

import argparse
import signal
import sys
from pathlib import Path

import toy

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--resume")
parser.add_argument("--epochs", type=int, default=64)
parser.add_argument("--epoch-seconds", type=float, default=0.25)
args = parser.parse_args()

signals: list[int] = []
signal.signal(signal.SIGUSR1, lambda number, _: signals.append(number))

state = toy.load(args.resume)
while state["epoch"] < args.epochs:
    toy.train_epoch(state, args.epoch_seconds)
    print(f"epoch {state['epoch']}", flush=True)
    if signals:
        toy.save(state, args.out / f"model_epoch{state['epoch']}.pth")
        sys.exit(0)
