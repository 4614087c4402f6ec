"""What the time went on, and what was lost."""

import json
import time
from pathlib import Path

import pytest
from recording import Recorder, three_attempts


def begin(run, at=0, step=None):
    """Ten seconds in the queue, and ten to the first step."""
    run.start(at, at + 10, step)
    run.event(at + 20, "training", step=(step or 0) + 1)


def test_a_time_limit_a_crash_and_the_end(run, read):
    three_attempts(run)
    assert read.timelines() == [
        "queued 1200, starting 90, training 6670, saving 40, training 7256, saving 44, stopping 10",
        "queued 120, starting 120, training 6609, saving 41, lost 1800",
        "queued 2400, starting 110, training 6651, saving 39, training 6000",
    ]
    assert read.losses() == [(0, 0), (1_800_000, 1080), (0, 0)]
    history = read.json()
    crash = history["attempts"][1]
    assert crash["steps"] == [{"stage": None, "from": 8400, "last": 13_480, "saved": 12_400}]
    assert (crash["nodes"], crash["node_count"], crash["gpus"]) == ("gpu[07-08]", 2, 16)
    assert (crash["ending"], crash["resumes"], crash["save_ms"]) == ("failure", True, 41_000)
    total = history["total"]
    assert (total["ran_ms"], total["waited_ms"], total["saves"]) == (35_480_000, 3_720_000, 4)
    assert total["useful"] == dict.fromkeys(["least", "most"], 33_186 / 35_480)
    assert total["useful_with_queue"]["least"] == 33_186 / 39_200
    assert (total["at_least"], history["notes"]) == ([], [])
    for attempt in history["attempts"]:
        del attempt["timeline"]
    assert json.loads(read.output("history", read.folder, "--json")) == history


def test_a_background_save_protects_only_what_came_before_its_snapshot(run, read):
    begin(run)
    run.commit(160, 100, 60, began_ms=run.ms(100), background=True)
    run.end(200, "failed", 220)
    assert read.timelines() == ["queued 10, starting 10, training 80, lost 100"]
    assert (read.attempts()[0]["saves"], read.attempts()[0]["save_ms"]) == (1, None)
    assert "1 background save" in read.table()


def test_a_hang_loses_time_even_with_no_step_lost(run, read):
    begin(run)
    run.commit(100, 100, 5)
    run.event(400, "hang", step=100, detail="rank 1 is behind")
    run.end(400, "hang", 100, resumes=False)
    assert read.losses() == [(300_000, 0)]
    assert "5 min, 0 steps  hang, not resumed" in read.table()
    assert "the program seemed to hang: rank 1 is behind" in read.table()


def test_a_preemption_with_no_time_to_save_loses_work_and_one_during_the_start_none(run, read):
    begin(run)
    run.commit(100, 100, 5)
    run.end(130, "preempt", 135)
    run.start(130, 140, 100)
    run.end(145, "preempt")
    assert read.losses() == [(30_000, 35), (0, 0)]
    assert read.timelines()[1] == "queued 10, starting 5"


def test_a_dead_node_costs_the_time_until_slurm_requeues_the_job(run, read):
    begin(run)
    run.commit(100, 100, 5)
    run.end(130, "vanished", 135)
    begin(run, 430, 100)
    run.end(500, "finished", 200)
    assert read.losses() == [(330_000, 35), (0, 0)]
    assert read.json()["total"]["at_least"] == ["lost_steps"]
    assert "0-135+" in read.table()


def test_a_vanished_attempt_is_not_charged_the_days_until_someone_requeues_its_job(run, read):
    begin(run)
    run.commit(100, 100, 5)
    run.end(130, "vanished", 135)
    begin(run, 200_000, 100)
    first = read.attempts()[0]
    assert (first["ended_ms"], first["lost_ms"]) == (run.ms(130), 30_000)
    assert {"ran_ms", "lost_ms"} <= set(first["at_least"])


@pytest.mark.parametrize("offered", [100, None])
def test_going_back_to_an_older_checkpoint_loses_the_work_of_earlier_attempts(run, read, offered):
    begin(run)
    run.commit(100, 100, 5)
    run.commit(200, 200, 5)
    run.end(201, "timeout", 200)
    run.start(201, 210, 200)
    run.end(215, "failure")
    begin(run, 215, offered)
    run.end(500, "finished", 300)
    assert read.losses() == [(95_000, 100) if offered else (170_000, 200), (0, 0), (0, 0)]


def test_a_new_job_that_starts_afresh_or_from_elsewhere_undoes_nothing(run, read):
    for job, offered in [(1, None), (2, None), (3, 70), (3, 100)]:
        run.new_job(job)
        at = 1000 * len(run.file().read_bytes() if run.file().exists() else "")
        begin(run, at, offered)
        run.commit(at + 100, 100, 5)
        run.end(at + 101, "stop", 100)
    assert read.losses() == [(0, 0)] * 4
    assert read.json()["total"]["waited_ms"] == 40_000
    assert read.table().count("\nJob ") == 4, "a job whose id was used before is another job"


def test_a_save_that_outlived_its_attempt_is_not_called_lost(run, read):
    begin(run)
    run.commit(100, 100, 5)
    run.end(200, "timeout", 200)
    begin(run, 200, 200)
    run.end(300, "finished", 300)
    assert read.losses() == [(0, 0), (0, 0)]


def test_programs_that_show_no_steps(run, read):
    run.start(0, 10)
    run.event(100, "signal", detail="python")
    run.event(108, "seen", step=5, detail="epoch_5.pt")
    run.event(109, "seen", step=5, detail="epoch_5.json")
    run.end(110, "timeout", 5)
    run.start(110, 120, 5)
    run.event(200, "seen", step=9, detail="epoch_9.pt")
    run.end(220, "preempt", 9)
    assert read.timelines() == [
        "queued 10, running 90, saving 9, stopping 1",
        "queued 10, running 80, lost 20",
    ]
    assert read.losses() == [(0, 0), (20_000, None)]
    assert [(a["saves"], a["save_ms"]) for a in read.attempts()] == [(1, 9000), (1, None)]
    assert "Useful:  at most 85% of" in read.table()


def test_a_program_that_saves_where_we_do_not_look_has_an_unknown_loss(run, read):
    run.start(0, 10)
    run.event(100, "signal")
    run.end(110, "timeout")
    assert read.losses() == [(None, None)]
    assert read.table().endswith("saving unknown\nLost:    at most 100 s\nUseful:  unknown\n")


def staged(run):
    run.start(0, 10)
    run.offer(12, None, "prepare")
    run.event(50, "finished", "prepare")
    run.offer(51, None, "train")
    run.event(60, "training", "train", step=1)
    run.commit(100, 40, 4, "train")
    run.event(110, "rerun", "train", step=50, detail="failure")
    run.offer(112, 40, "train")
    run.event(120, "training", "train", step=41)
    run.commit(200, 120, 4, "train")
    run.end(201, "timeout", 120, stage="train")


def test_stages_and_a_rerun_in_place(run, read):
    staged(run)
    assert read.timelines() == [
        "queued 10, starting 2, running 38, starting 10, training 36, saving 4, lost 10, "
        "starting 10, training 76, saving 4, stopping 1"
    ]
    assert read.losses() == [(10_000, 10)]
    assert "stage train: steps 0-50\n     stage train: steps 40-120\n" in read.table()


def test_stages_side_by_side_count_their_time_once(run, read):
    run.start(0, 10)
    for stage, first in [("a", 20), ("b", 30)]:
        run.offer(10, None, stage)
        run.event(first, "training", stage, step=1)
        run.event(first + 70, "finished", stage, step=9)
    run.end(100, "finished")
    assert read.timelines() == ["queued 10, starting 10, training 80"]


@pytest.mark.parametrize(("for_stop", "lost"), [(True, 0), (False, 5000)])
def test_stages_that_stop_side_by_side_lose_nothing(run, read, for_stop, lost):
    run.start(0, 10)
    for stage in "ab":
        run.offer(10, None, stage)
        run.event(20, "training", stage, step=1)
    run.commit(90, 70, 1, "a", for_stop=for_stop)
    run.commit(90, 50, 1, "b", for_stop=True)
    run.end(95, "timeout", 50, stage="b")
    assert read.attempts()[0]["lost_ms"] == lost


def test_another_run_below_the_folder_is_no_stage(run, read):
    three_attempts(run)
    alone = read.json()
    three_attempts(Recorder(read.folder / "other", job=42))
    assert read.json() == alone


def test_an_attempt_that_runs_is_stuck_or_has_gone_silent(read):
    run = Recorder(read.folder, epoch=int(time.time()) - 10_000)
    begin(run)
    run.commit(9000, 100, 5)
    progress = {"state": "training", "step": 120, "ranks": 1, "patience_ms": 300_000}

    run.status(10_000, advanced_ms=run.ms(9999), **progress)
    (attempt,) = read.attempts()
    assert (attempt["ending"], attempt["ended_ms"], attempt["lost_ms"]) == ("running", None, 0)
    assert attempt["timeline"][-1]["kind"] == "training"
    assert attempt["timeline"][-1]["to_ms"] >= run.ms(10_000)
    assert attempt["steps"][0]["last"] == 120

    run.status(10_000, advanced_ms=run.ms(9100), **progress)
    assert "saving 5, training 100, unknown " in read.timelines()[0]
    assert "running, stuck" in read.table()

    run.status(9200, advanced_ms=run.ms(9200), **progress)
    assert read.timelines()[0].endswith("saving 5, unknown 200")
    assert read.losses() == [(None, None)]
    assert "it has died or is suspended" in read.table()

    run.status(10_000, attempt=7, **progress)
    assert read.attempts()[0]["ending"] == "unknown"
    assert read.losses() == [(None, None)]


@pytest.mark.parametrize(
    ("events", "ending", "lost"),
    [
        ([("requeue", "timeout")], "timeout", None),
        ([("requeue", "failure")], "failure", 50_000),
        ([("requeue", "preempt"), ("end", "Access denied")], "preempt, not resumed", None),
        ([("end", "cancelled")], "cancelled", 50_000),
        ([("end", "ended with exit code 0")], "finished", 0),
        ([("end", "ended with exit code 7")], "failed", 50_000),
        ([("end", "was killed by signal 9")], "failed", 50_000),
        ([("end", "there is a STOP file")], "stop", None),
        ([("end", "--auto-resume-max is used up")], "interrupted, not resumed", None),
        ([], "unknown", None),
    ],
)
def test_what_release_0_1_did_not_record_is_unknown(run, read, events, ending, lost):
    run.attempt = 0
    run.offer(0, None)
    run.event(100, "commit", step=100)
    for event, detail in events:
        run.event(150, event, detail=detail)
    (attempt,) = read.attempts()
    for field in ["nodes", "queued_ms", "waited_ms", "save_ms", "useful_with_queue"]:
        assert attempt[field] is None
    assert (attempt["saves"], attempt["lost_ms"], attempt["useful"]["least"]) == (1, lost, 0)
    assert f"  {ending} " in read.table()
    assert "release 0.1" in read("history", read.folder).stderr


def test_the_folder_that_release_0_1_wrote(read):
    read.folder = Path(__file__).parents[1] / "releases/0.1.0-folder"
    attempts = read.attempts()
    assert [attempt["ending"] for attempt in attempts] == ["timeout", "timeout", "interrupted"]
    assert [attempt["steps"][0]["saved"] for attempt in attempts] == [79, 158, 236]
    assert "unknown  8.1 s  0-79+     3      unknown  at most 54 ms  timeout" in read.table()
    assert "interrupted: --auto-resume-max is used up" in read.page()
