"""Puts the C trainer, on real Slurm, through random interruptions of every kind.

Each job has a sandbox of its own, since a dead node or controller strikes a whole cluster.
"""

import argparse
import collections
import os
import random
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cluster import BrokenError, Cluster, call
from interruptions import KINDS, KINDS_ON_MACHINES, admin_requeue
from job import Job
from machines import Machines


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--build-dir", help="the configured tree")
    where.add_argument("--machines", action="store_true", help="for machines.bats: one job there")
    parser.add_argument("--seed", type=int, default=1, help="picks the kinds, order and pauses")
    parser.add_argument("--interruptions", type=int, default=200, help="in all (default 200)")
    parser.add_argument("--jobs", type=int, default=8, help="side by side (default 8)")
    parser.add_argument("--keep", action="store_true", help="keep the logs, as a failure does")
    arguments = parser.parse_args()
    arguments.kinds = KINDS_ON_MACHINES if arguments.machines else KINDS
    arguments.jobs = 1 if arguments.machines else arguments.jobs
    if not 1 <= arguments.jobs <= arguments.interruptions:
        parser.error("--jobs must be from 1 to the number of interruptions")
    return arguments


def name_of(kind):
    return kind.__name__.replace("_", " ")


def deal(arguments):
    """Shuffles whole decks, so that every kind comes up."""
    chance = random.Random(arguments.seed)
    deck = [kind for kind, count in arguments.kinds.items() for _ in range(count)]
    cards = []
    while len(cards) < arguments.interruptions:
        cards += chance.sample(deck, len(deck))
    return [cards[i : arguments.interruptions : arguments.jobs] for i in range(arguments.jobs)]


class Trial:
    """One job's interruptions, and the checks at its end."""

    def __init__(self, stage, number, kinds, seed):
        self.stage = stage
        self.number = number
        self.kinds = kinds
        self.random = random.Random(f"{seed}/{number}")
        self.counts = collections.Counter()
        self.attempts = self.commits = 0
        self.failure = None

    def say(self, text):
        print(f"{time.strftime('%T')} job {self.number}: {text}", flush=True)

    def submit(self, cluster, name, step_ms):
        (cluster.home / "step-ms").write_text(str(step_ms))
        steps = cluster.steps_for_each * (len(self.kinds) + 1)
        keep = "all" if self.number % 3 == 0 else 2
        return Job(cluster, name, steps, staged=self.number % 2 == 0, keep=keep)

    def interrupt(self, job):
        for kind in self.kinds:
            job.wait_for_checkpoint()
            time.sleep(self.random.uniform(0, 2.5))
            self.say(name_of(kind))
            kind(job, self.random)
            self.counts[kind] += 1
        job.wait_for_checkpoint()

    def play(self, cluster):
        unbroken = self.submit(cluster, "unbroken", 0)
        unbroken.wait_for_end()
        if unbroken.starts() != 1:
            raise BrokenError("the run to compare with was interrupted too")
        job = self.submit(cluster, "broken", cluster.step_ms)
        self.interrupt(job)
        # The last attempt makes the remaining steps at full speed.
        (cluster.home / "step-ms").write_text("0")
        admin_requeue(job, self.random)
        job.wait_for_end()

        if job.result() != unbroken.result():
            raise BrokenError(f"the result is {job.result()}, and not {unbroken.result()}")
        self.commits = job.check_no_checkpoint_was_lost()
        self.attempts = int(job.record()["Restarts"]) + 1
        cluster.check_no_process_is_left()
        cluster.check_no_node_was_drained()
        self.say(f"result {job.result()}, as unbroken, under proctrack/{cluster.proctrack}")

    def run(self):
        cluster = None
        try:
            proctrack = "linuxproc" if self.number % 4 == 1 else None
            name = f"job{self.number}"
            cluster = Cluster(self.stage, name, proctrack) if self.stage else Machines()
            self.play(cluster)
        except BrokenError as error:
            self.failure = str(error)
            self.say(f"FAILED: {error}")
        finally:
            if cluster:
                cluster.stop()


def report(trials, arguments, seconds):
    counts = sum((trial.counts for trial in trials), collections.Counter())
    print()
    for kind in arguments.kinds:
        print(f"{counts[kind]:5}  {name_of(kind)}")
    print(
        f"{sum(counts.values()):5}  interruptions, with seed {arguments.seed}, in {seconds:.0f} s"
    )
    failed = [trial for trial in trials if trial.failure]
    for trial in failed:
        print(f"job {trial.number} FAILED: {trial.failure}")
    if not failed:
        print(
            f"{len(trials)} jobs made {sum(trial.attempts for trial in trials)} attempts and "
            f"{sum(trial.commits for trial in trials)} checkpoints. Each ended as an unbroken run "
            "does; no checkpoint was lost, no process is left, and no node was drained."
        )
    return not failed


def make_stage(build_dir):
    """The job user may be unable to read the checkout, or the caller's own temporary folder."""
    stage = Path(tempfile.mkdtemp(prefix="autoresume-chaos.", dir="/tmp"))
    call("make", "-C", build_dir, "stage-e2e", f"STAGE={stage}")
    return stage


def main():
    arguments = parse_arguments()
    os.umask(0o022)
    stage = None if arguments.machines else make_stage(arguments.build_dir)
    trials = [Trial(stage, i + 1, kinds, arguments.seed) for i, kinds in enumerate(deal(arguments))]
    began = time.monotonic()
    with ThreadPoolExecutor(len(trials)) as pool:
        list(pool.map(Trial.run, trials))
    passed = report(trials, arguments, time.monotonic() - began)
    if stage and passed and not arguments.keep:
        shutil.rmtree(stage)
    elif stage:
        print(f"kept {stage}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
