"""Runs every contender's training jobs side by side, and compares what they got done."""

import contextlib
import dataclasses
import json
import statistics
import time

import plot
from contenders import (
    CRASHING,
    LONG,
    OURS,
    OURS_FAST,
    PEERS,
    SITES,
    STEADY,
    VARYING,
    with_autoresume,
)
from harness import BenchError, Cluster, Row, table, text_of
from journal import KINDS, Journal

HORIZON = 840
# Keeps the Lightning jobs' imports, the only real computing here, from slowing each other.
STAGGER = 10
SAVES_TO_LEARN = 3
SLURMS_WAIT = 121
# Shares that differ by less than this are level.
LEVEL = 0.02


class Job:
    def __init__(self, cluster, scenario, name):
        self.cluster, self.scenario, self.name = cluster, scenario, name
        self.folder = cluster.new_folder()
        (self.folder / "scenario.json").write_text(json.dumps(dataclasses.asdict(scenario)))
        self.crashes = 0
        self.submit()

    def submit(self):
        PEERS.get(self.name, with_autoresume)(self.cluster, self.folder, self.scenario)

    @property
    def notes(self):
        return text_of(self.folder / "journal")

    def tend(self):
        """No peer restarts after a crash, so we submit it again at once, with no requeue delay."""
        if self.name in PEERS and self.notes.count("crash") > self.crashes:
            self.crashes += 1
            self.submit()

    def collect(self, results):
        stem = f"{self.scenario.name}, {self.name}".replace(", ", "_").replace(" ", "-")
        log = "".join(map(text_of, [self.folder / "log", *self.folder.glob("submitit/*_log.*")]))
        (results / f"{stem}.journal").write_text(self.notes)
        (results / f"{stem}.log").write_text(log)
        if "trained" not in self.notes:
            raise BenchError(f"{self.name} never trained:\n{log[-3000:]}")
        return Journal(self.notes, time.time())


def race(stage):
    with contextlib.ExitStack() as stack:
        plain = stack.enter_context(Cluster(stage))
        clusters = {name: stack.enter_context(Cluster(stage, site)) for name, site in SITES.items()}
        clusters |= dict.fromkeys(PEERS, plain)
        deadline = time.monotonic() + HORIZON
        # The lead is learned alike whatever the wait, and this way in half the time.
        jobs = [Job(clusters[OURS_FAST], LONG, OURS_FAST)]
        for scenario in CRASHING, VARYING, STEADY:
            jobs += [Job(cluster, scenario, name) for name, cluster in clusters.items()]
            time.sleep(STAGGER)
        while time.monotonic() < deadline and not all("done" in job.notes for job in jobs):
            for job in jobs:
                job.tend()
            time.sleep(0.25)
        journals = {scenario: {} for scenario in (STEADY, VARYING, CRASHING, LONG)}
        for job in jobs:
            journals[job.scenario][job.name] = job.collect(stage.results)
        return journals


def share(scenario, journal):
    """For a job that did not finish, the most that it could still reach."""
    left = 0 if journal.finished else max(scenario.work - journal.seconds("training"), 0)
    return scenario.work / (journal.wall + left)


def show_share(scenario, journal):
    return f"{'' if journal.finished else 'under '}{share(scenario, journal):.1%}"


def show_seconds(values):
    if not values:
        return "none"
    low, high = f"{min(values):.1f}", f"{max(values):.1f}"
    return f"{low} s" if low == high else f"{low} to {high} s"


def of_peers(show):
    return ", ".join(f"{name} {show(name)}" for name in PEERS)


def of_others(show):
    return f"{of_peers(show)}; fast_requeue on {show(OURS_FAST)}"


def share_row(scenario, journals):
    ours = share(scenario, journals[OURS])
    best = max(share(scenario, journals[name]) for name in PEERS)
    return Row(
        f"training time / wall time, {scenario.name}",
        show_share(scenario, journals[OURS]),
        of_others(lambda name: show_share(scenario, journals[name])),
        f"within {LEVEL * 100:.0f} points of the best peer",
        journals[OURS].finished and ours >= best - LEVEL,
    )


def missed_row(journals):
    def count(name, which):
        return sum(len(getattr(journals[each][name], which)) for each in (VARYING, CRASHING))

    def show(name):
        return f"{count(name, 'missed')} of {count(name, 'deadlines')}"

    holds = count(OURS, "missed") == 0 < count(OURS, "deadlines")
    return Row("deadlines missed, varying saves", show(OURS), of_peers(show), "none", holds)


def gap_row(journals):
    def gaps(name):
        return [gap for each in journals.values() if name in each for gap in each[name].gaps]

    ours = gaps(OURS)
    return Row(
        "gap between attempts",
        f"{show_seconds(ours)}, median {statistics.median(ours):.1f} s of {len(ours)}",
        of_others(lambda name: show_seconds(gaps(name))),
        f"Slurm's {SLURMS_WAIT} s + 5 s",
        max(ours) <= SLURMS_WAIT + 5,
    )


def unused(attempts):
    return [attempt.unused for attempt in attempts if attempt.unused is not None]


def unused_row(journals):
    """A save's number counts the saves before it."""
    learned = [
        attempt
        for attempt in journals[LONG][OURS_FAST].deadlines
        if any(event == "saving" and n >= SAVES_TO_LEARN for _, event, n in attempt.events)
    ]
    ours = unused(learned)
    most = 2 * max(LONG.saves) + 2 * LONG.step + 10
    return Row(
        "limit left unused, once learned",
        show_seconds(ours),
        of_peers(lambda name: show_seconds(unused(journals[STEADY][name].deadlines))),
        f"2 saves + 2 steps + 10 s = {most:.0f} s",
        len(ours) == len(learned) > 0 and min(ours) >= 0 and max(ours) <= most,
    )


def breakdown(journals):
    rows = [
        [
            scenario.name,
            name,
            show_share(scenario, journal),
            f"{journal.wall:.0f}{'' if journal.finished else ', unfinished'}",
            *(f"{journal.seconds(kind):.0f}" for kind in KINDS),
            str(len(journal.attempts)),
            show_seconds(unused(journal.deadlines)),
        ]
        for scenario, each in journals.items()
        for name, journal in each.items()
    ]
    return table(["job", "contender", "share", "wall", *KINDS, "attempts", "limit unused"], rows)


def measure(stage):
    journals = race(stage)
    compared = (STEADY, VARYING, CRASHING)
    drawing = plot.timelines({scenario.name: journals[scenario] for scenario in compared})
    (stage.results / "performance.svg").write_text(drawing)
    print(f"\nWhere the seconds went:\n\n{breakdown(journals)}", flush=True)
    shares = [share_row(scenario, journals[scenario]) for scenario in compared]
    return [*shares, missed_row(journals), gap_row(journals), unused_row(journals)]
