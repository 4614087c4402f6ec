"""What status foresees from a folder alone. tests/unit/status has the sums themselves."""

import json
import re
import time
from datetime import datetime
from pathlib import Path

import pytest
from conftest import MINUTE
from test_terminal import screen_of

ROOT = Path(__file__).resolve().parents[2]
REQUEUED = {"state": "ended", "outcome": "requeued"}


class Run:
    """Job 7, in minutes from now. Each attempt waits for 60, opens for 10, makes 6,000 steps in
    100, and closes for 10. The third is at step 15,000, half through its steps."""

    def __init__(self, autoresume, stage="", saves=2):
        self.autoresume = autoresume
        self.now = int(time.time() * 1000)
        self.stage = stage
        self.lines = {"": [], stage: []}
        for attempt in range(3):
            began, step = 180 * attempt - 420, 6000 * attempt
            start = {"step": step} if step else {}
            where = {"queued_ms": self.at(began - 60), "began_ms": self.at(began), "node_count": 2}
            self.event("", attempt, began, "start", **where, **({} if stage else start))
            if stage:
                self.event(stage, attempt, began, "start", **start)
            self.event(stage, attempt, began + 11, "training", step=step + 60)
            for save in range(1, saves + 1):
                done = (6000 if attempt < 2 else 1800) * save // saves
                at = began + 10 + done / 60 + 10
                self.event(stage, attempt, at, "commit", step=step + done, took_ms=10 * MINUTE)
            if attempt < 2:
                self.event("", attempt, began + 120, "ended", ending="timeout")

    def at(self, minutes):
        return self.now + round(minutes * MINUTE)

    def event(self, into, attempt, at, event, **fields):
        record = {"version": 1, "cluster": "far", "job": 7, "attempt": attempt, "event": event}
        self.lines[into].append(json.dumps(record | {"time_ms": self.at(at)} | fields) + "\n")

    def write(self, **fields):
        status = {
            "stage": self.stage,
            "total": 27_600,
            "step": 15_000,
            "step_us": 1_000_000,
            "node_count": 2,
            "checkpoint_step": 13_800,
            "queued_ms": self.at(-120),
            "began_ms": self.at(-60),
            "advanced_ms": self.now,
            "last_request_ms": self.at(50),
        }
        folder = self.autoresume.write_run(7, **status | fields)
        for into, lines in self.lines.items():
            (folder / into / ".autoresume").mkdir(parents=True, exist_ok=True)
            (folder / into / ".autoresume/events.jsonl").write_text("".join(lines))
        return self

    def requeue(self, ago):
        """The third attempt was cut short, with 1,200 steps unsaved."""
        self.event("", 2, -ago, "ended", ending="preempt")
        return self.write(time_ms=self.at(-ago), **REQUEUED)

    def json(self):
        (run,) = self.autoresume.runs("7")
        if run["finish"]:
            finish = datetime.fromisoformat(run["finish"]).timestamp() * 1000
            run["finish"] = round((finish - self.now) / MINUTE)
        return run

    def line(self, label):
        found = re.search(f"^{label}  +(.*)", self.autoresume("status", "7").stdout, re.MULTILINE)
        return found and found[1]


def figures(run):
    return run["done"], run["attempts_left"], run["finish"]


@pytest.mark.parametrize("stage", ["", "train"])
def test_a_running_job(autoresume, stage):
    run = Run(autoresume, stage).write()
    assert figures(run.json()) == (15_000, 2, 210 + 2 * 80)
    assert (run.json()["total"], run.json()["queued_seconds"]) == (27_600, 3 * 3600)
    assert run.line("Done") == f"[{'#' * 16}{'-' * 14}] 54%, 15000 of 27600 steps"
    assert run.line("Queued") == "3 h in 3 waits"
    assert run.line("Left") == "3 h 30 min of work, 2 more attempts, waits of about 1 h"
    assert run.line("Stage ends" if stage else "Finish").endswith(", in 6 h 10 min")
    assert not run.line("Finish" if stage else "Stage ends")
    assert re.search(f" 54% +{'stage ' * bool(stage)}in 6 h ", autoresume("status").stdout)


def test_a_waiting_job_goes_on_from_its_last_save(autoresume):
    run = Run(autoresume).requeue(ago=5)
    assert figures(run.json()) == (13_800, 3, 55 + 10 + 230 + 2 * 80)
    assert run.line("Done").endswith("] 50%, 13800 of 27600 steps saved")
    assert run.line("Queued") == "3 h 5 min in 4 waits; this one 5 min so far"
    assert not run.json()["finish_or_later"]


def test_a_wait_longer_than_any_before_leaves_the_finish_open(autoresume):
    run = Run(autoresume).requeue(ago=0)
    status = autoresume.home / "run7/.autoresume"
    for name in ("status.json", "events.jsonl"):
        text = (status / name).read_text()
        earlier = re.sub(r"\b\d{13}\b", lambda found: str(int(found[0]) - 300 * MINUTE), text)
        (status / name).write_text(earlier)
    assert run.json()["finish_or_later"]
    assert run.line("Finish").endswith(", or later")
    assert re.search(r" in \d+ h\+ ", autoresume("status").stdout)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"resumes_left": 2}, None),
        ({"resumes_left": 1}, "it may resume only 1 more time"),
        ({"resumes_left": 0}, "it may not resume after this attempt"),
        ({"time_left_ms": 100 * MINUTE}, "the site's limit on its total time comes first"),
    ],
)
def test_it_says_when_the_job_will_end_first(autoresume, fields, words):
    run = Run(autoresume).write(**fields)
    assert (run.json()["falls_short"], run.json()["attempts_left"]) == (bool(words), 2)
    assert (run.json()["finish"] is None) == bool(words)
    assert (run.line("Finish") == f"NOT IN THIS JOB: {words}") == bool(words)
    assert ("falls short" in autoresume("status").stdout) == bool(words)


@pytest.mark.parametrize(
    ("fields", "done", "percent", "finish"),
    [
        ({"total": 9000}, 15_000, 100, "unknown: it is past its total"),
        ({"total": 15_000}, 15_000, 100, "it has reached its total"),
        ({"total": 2**59}, 15_000, 0, "not in sight: its attempts get too little done"),
        ({"advanced_ms": 1}, 15_000, 54, None),  # stuck
        ({"age": 5}, 15_000, 54, None),  # lost
        ({"state": "running"}, 15_000, 54, None),
        ({"state": "stopping"}, 15_000, 54, None),
        ({"state": "ended", "outcome": "finished"}, 15_000, 54, None),
        ({"state": "ended", "outcome": "failed"}, 13_800, 50, None),
    ],
)
def test_no_finish_is_made_up(autoresume, fields, done, percent, finish):
    run = Run(autoresume).write(**fields)
    assert figures(run.json()) == (done, None, None)
    assert f"] {percent}%, {done} of " in run.line("Done")
    assert (run.line("Left"), run.line("Finish")) == (None, finish)


def test_a_run_with_no_total_or_no_pace(autoresume):
    autoresume.write_run(7, total=1201)
    autoresume.write_run(8)
    with_total, without = autoresume.runs()
    assert (figures(with_total), figures(without)) == ((1200, None, None), (None, None, None))
    assert "] 99%, " in autoresume("status", "7").stdout
    assert "unknown until some steps have been timed" in autoresume("status", "7").stdout
    assert not re.search("Done|Finish", autoresume("status", "8").stdout)
    assert "FINISH" not in autoresume("status", "8", "run8").stdout


def test_other_jobs_and_damage_in_the_events_change_nothing(autoresume):
    run = Run(autoresume)
    run.lines[""].insert(3, '\0\0{"job":7,"attempt\n')
    run.event("", 1, -1, "ended", ending="failed", job=6)
    run.event("", 1, -1, "ended", ending="failed", cluster="near")
    run.lines[""][:0] = [line.replace('"step": 6000', '"step": 9') for line in run.lines[""]]
    assert figures(run.write().json()) == (15_000, 2, 370)


def test_only_the_end_of_a_long_log_is_read(autoresume):
    run = Run(autoresume, saves=1800).write()
    events = autoresume.home / "run7/.autoresume/events.jsonl"
    tail = events.read_bytes()
    with events.open("wb") as file:
        file.seek(1 << 40)
        file.write(b"\n" + tail)
    assert figures(run.json()) == (15_000, 2, 370)


@pytest.mark.parametrize(("width", "bar"), [(80, 30), (52, 10), (44, 0)])
def test_the_bar_is_ascii_and_fits_the_terminal(autoresume, width, bar):
    Run(autoresume).write()
    line = screen_of(autoresume, 24, width, b"Done", "7")
    (line,) = [each for each in line if each.startswith("Done")]
    assert line.isascii() and len(line) <= width
    assert line.count("#") + line.count("-") == bar


def test_the_table_keeps_the_finish_on_an_ordinary_terminal(autoresume):
    Run(autoresume).write()
    heading, row = screen_of(autoresume, 24, 80, b"train\r")
    assert heading.split()[-3:] == ["DONE", "FINISH", "NAME"]
    assert len(row) <= 80
