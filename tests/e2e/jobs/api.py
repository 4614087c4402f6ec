"""Uses the Python package as the function that its argument names does, and says what it sees."""

import atexit
import itertools
import multiprocessing
import os
import sys
import time

import autoresume

run = autoresume.attach()


def say(text):
    os.write(1, f"rank {run.rank} of {run.world_size}: {text}\n".encode())


def save(step):
    with run.checkpoint(step) as folder:
        (folder / str(run.rank)).write_text(str(step))


def train_until_asked():
    for step in itertools.count(1):
        time.sleep(0.05)
        if run.should_checkpoint(step):
            break
    return step


def stop():
    atexit.register(say, "atexit")
    say(f"supervised {run.supervised}, reason {run.reason}, latest {run.latest is not None}")
    try:
        if run.latest:
            saved = int((run.latest.path / str(run.rank)).read_text())
            say(f"loaded the step that was saved: {saved == run.latest.step > 0}")
            return
        save(0)
        say("an unasked save goes on")
        step = train_until_asked()
        say(f"asked for {run.reason}, with less than the lead left: {0 < run.time_left <= 295}")
        save(step)
        say("went on after a stop")
    except SystemExit as error:
        say(repr(error))
        raise
    finally:
        say("finally")


def fail():
    save(1)
    try:
        with run.checkpoint(2) as folder:
            (folder / str(run.rank)).write_text("torn")
            if run.rank == 1:
                raise ValueError("no tensors today")
    except (ValueError, autoresume.CheckpointError) as error:
        say(f"{type(error).__name__}: {error}")
    say(f"latest is step {run.latest.step}")
    save(2)
    say("saved step 2 again")


def clock():
    before = run.time_left
    time.sleep(1.1)
    say(f"time left {before} {run.time_left}")


def is_supervised():
    return autoresume.attach().supervised


def workers():
    pools = {way: multiprocessing.get_context(way).Pool(1) for way in ("fork", "spawn")}
    for way, pool in pools.items():
        say(f"a {way} worker is supervised: {pool.apply(is_supervised)}")
    step = train_until_asked()
    say(f"asked for {run.reason}")
    save(step)
    for pool in pools.values():
        pool.terminate()


if __name__ == "__main__":
    {case.__name__: case for case in (stop, fail, clock, workers)}[sys.argv[1]]()
