"""Runs the cases of the named modules in one process for each rank, since PyTorch is slow to load.

    harness.py MODULE[:REGEX]...      writes results-RANK.json in the working directory

A case is a function named case_*, and runs in a folder of its own. These tests have no Slurm, so
`attempt` stands in for the job's request to stop; tests/e2e/loops.bats has the real one.
"""

import importlib
import json
import logging
import os
import random
import re
import sys
import traceback
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import autoresume
import numpy as np
import torch
import torch.distributed as dist

RANK, RANKS = int(os.environ.get("RANK", "0")), int(os.environ.get("WORLD_SIZE", "1"))


@contextmanager
def attempt(folder, polls=None, **place):
    """Attaches to `folder`, and stops the program with a save at poll number `polls`."""
    with autoresume.attach(dir=folder, **place) as run:
        poll, checkpoint, seen = run.should_checkpoint, run.checkpoint, []

        def should_checkpoint(step):
            assert not poll(step)
            seen.append(step)
            return len(seen) == polls

        @contextmanager
        def stopping_checkpoint(step, keep=False, **options):
            with checkpoint(step, keep, **options) as path:
                yield path
            if len(seen) == polls:
                raise SystemExit(0)

        run.should_checkpoint, run.checkpoint = should_checkpoint, stopping_checkpoint
        yield run


@contextmanager
def below(name):
    """For a case with several runs."""
    Path(name).mkdir(exist_ok=True)
    os.chdir(name)
    yield
    os.chdir("..")


def seed(number):
    random.seed(number)
    np.random.seed(number)
    torch.manual_seed(number)


def in_attempts(folder, train, polls):
    """Calls `train(log)` until it ends. Each attempt has other seeds, so none can help a resume."""
    log = []
    for number in range(100):
        seed(RANK + 100 * number)
        try:
            with attempt(folder, polls):
                return train(log), log, number + 1
        except SystemExit:
            continue
    raise AssertionError("the run makes no progress")


def assert_exact(train, strides=(1, 4)):
    """However often it is stopped, `train` logs and returns what an unbroken run does."""
    result, log, _ = in_attempts("unbroken", train, None)
    assert log
    for polls in strides:
        resumed, resumed_log, attempts = in_attempts(f"every-{polls}", train, polls)
        assert attempts > 1
        assert resumed_log == log, f"stopped every {polls} polls:\n{resumed_log}\nnot\n{log}"
        assert resumed == result


def numbers(module):
    whole = (getattr(one, "full_tensor", one.detach)() for one in module.state_dict().values())
    return [one.tolist() for one in whole]


@contextmanager
def said():
    """What the package has logged inside the block."""
    lines = []
    handler = logging.Handler()
    handler.emit = lambda record: lines.append(record.getMessage())
    logging.getLogger("autoresume").addHandler(handler)
    try:
        yield lines
    finally:
        logging.getLogger("autoresume").removeHandler(handler)


def run_cases(name, _, pattern, top):
    for title, case in list(vars(importlib.import_module(name)).items()):
        if title.startswith("case_") and re.search(pattern, title):
            folder = top / f"{name}.{title}"
            folder.mkdir(exist_ok=True)
            os.chdir(folder)
            try:
                case()
                yield folder.name, None
            except BaseException:
                yield folder.name, traceback.format_exc()
                if RANKS > 1:  # the ranks are out of step now
                    return


def main():
    top = Path.cwd()
    if RANKS > 1:
        meet, patience = (top / "meet").as_uri(), timedelta(minutes=3)
        dist.init_process_group("gloo", meet, patience, RANKS, RANK)
    results = {}
    for argument in sys.argv[1:]:
        results.update(run_cases(*argument.partition(":"), top))
    (top / f"results-{RANK}.json").write_text(json.dumps(results))
    if dist.is_initialized():
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
