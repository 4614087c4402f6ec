"""Saves in the background. Rank 1's writer waits for the file `gate-N`, on the Nth save."""

import argparse
import itertools
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import autoresume

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--every", type=int, help="also save unasked")
parser.add_argument("--write-seconds", type=float, help="in place of the gates")
parser.add_argument("--fail", type=int, help="rank 1's writer fails on this save")
args = parser.parse_args()
run = autoresume.attach()
pool = ThreadPoolExecutor(1)
saves = itertools.count(1)


def say(text):
    os.write(1, f"rank {run.rank}: {text}\n".encode())


def write(folder, step, number):
    with (folder / str(run.rank)).open("w") as file:
        time.sleep(args.write_seconds or 0)
        while run.rank == 1 and not args.write_seconds and not Path(f"gate-{number}").exists():
            time.sleep(0.05)
        if run.rank == 1 and number == args.fail:
            raise OSError("no room today")
        file.write(str(step))


def save(step):
    number = next(saves)
    try:
        with run.checkpoint(step, background=True) as folder:
            say(f"save {number} is of step {step}, for {run.reason}")
            run.commit_when(pool.submit(write, folder, step, number))
    except autoresume.CheckpointError as error:
        say(f"save {number} raised: {error}")
    except SystemExit as stop:
        say(f"SystemExit({stop.code}) with step {run.latest.step} saved")
        raise
    return number


if run.latest:
    say(f"step {run.latest.step} holds {(run.latest.path / str(run.rank)).read_text()}")
    raise SystemExit

number = saved_step = 0
for step in itertools.count(1):
    time.sleep(0.05)
    if run.should_checkpoint(step) or (args.every and step % args.every == 0):
        number, saved_step = save(step), step
    if number and step == saved_step + 20:
        say(f"trained on after save {number}")
