"""The busy queue's workload, and the arithmetic of its figures."""

import itertools
import statistics

import pytest
import records
import workload
from workload import DAY, MINUTE, NODES

DAYS = 200
JOBS = workload.generate(1, DAYS)


def share(holds):
    return statistics.mean(map(holds, JOBS))


def test_a_seed_gives_the_same_jobs_and_another_does_not():
    assert workload.generate(1, 4) == workload.generate(1, 4) != workload.generate(2, 4)


@pytest.mark.parametrize("seed", range(5))
def test_the_jobs_arrive_in_order_and_make_up_the_load_whenever_a_race_ends(seed):
    jobs = workload.generate(seed, 14)
    assert all(0 < a.arrival <= b.arrival < 14 * DAY for a, b in itertools.pairwise(jobs))
    for end in range(6 * DAY, 15 * DAY, 2 * DAY):
        offered = sum(job.nodes * job.seconds for job in jobs if job.arrival < end)
        assert 0.85 <= offered / (NODES * end) < 0.9


def test_every_job_fits_the_machine_and_its_own_limit():
    assert {1, NODES} <= {job.nodes for job in JOBS} <= set(range(1, NODES + 1))
    assert all(MINUTE <= job.seconds <= (job.minutes - 1) * MINUTE < DAY for job in JOBS)


def test_the_jobs_have_the_marks_of_the_model():
    assert 0.15 < share(lambda job: job.nodes == 1) < 0.25
    assert 0.8 < share(lambda job: job.nodes.bit_count() == 1) < 0.92
    assert 0.35 < share(lambda job: job.seconds / (job.minutes * MINUTE)) < 0.55
    # Of the model's long jobs, half take under 3.2 hours of 24.
    assert 0.1 < statistics.median(job.seconds for job in JOBS) / DAY < 0.14
    assert 0.65 < share(lambda job: job.arrival % DAY < DAY * 14 / 24) < 0.9


SACCT = """\
a|other-0|0|0|150|2|9|COMPLETED
b|other-0|0|20|170|2|9|COMPLETED
a|wrap|210|250|300|2|1|COMPLETED
a|wrap|100|110|200|2|9|REQUEUED
b|trap.sbatch|100|300|500|2|9|COMPLETED
a|other-1|499|510|Unknown|4|9|RUNNING
b|other-1|501|531|600|4|9|COMPLETED
a|other-2|400|450|Unknown|1|9|RUNNING
b|other-2|400|400|500|1|9|COMPLETED
a|other-3|550|900|950|1|9|COMPLETED
b|other-3|550|Unknown|Unknown|1|9|PENDING
"""


def test_contenders_are_judged_over_one_span_and_by_the_same_jobs():
    assert records.outcomes(records.parse(SACCT), nodes=4) == {
        "a": records.Outcome(200, 60, 2, (100 + 180 + 100 + 50) / 1600, waits=(50, 11)),
        "b": records.Outcome(400, 200, 1, (140 + 400 + 100) / 1600, waits=(0, 30)),
    }


def outcome(seconds, *waits):
    return records.Outcome(seconds, 0, 1, 1, waits)


def test_seeds_are_compared_in_pairs_with_the_peer_of_the_best_median():
    results = {
        "ours": [outcome(5, 10), outcome(60, 20, 30, 60), outcome(15)],
        "lucky once": [outcome(1), outcome(31), outcome(32)],
        "steady": [outcome(10), outcome(30), outcome(60)],
    }
    assert records.best_of(["lucky once", "steady"], results) == "steady"
    assert records.time_ratios(results["ours"], results["steady"]) == [0.5, 2, 0.25]
    assert records.mean_wait(results["ours"]) == 30
