"""Handles no signal. It saves once an epoch, and resumes from the newest of its own files."""

import argparse
from pathlib import Path

import toy

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--epochs", type=int, default=3)
parser.add_argument("--epoch-seconds", type=float, default=20)
args = parser.parse_args()

state = toy.load(max(args.out.glob("epoch_*.pt"), default=None))
while state["epoch"] < args.epochs:
    toy.train_epoch(state, args.epoch_seconds)
    toy.save(state, args.out / f"epoch_{state['epoch']:04}.pt")
    print(f"epoch {state['epoch']}", flush=True)
