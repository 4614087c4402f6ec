"""The kinds of interruption. Each returns once it is seen to have struck."""

import contextlib
import signal
import time

from cluster import wait_for


@contextlib.contextmanager
def requeued(job):
    before = job.record()["Restarts"]
    yield
    job.wait_for("a requeue", lambda: job.record()["Restarts"] != before)


@contextlib.contextmanager
def started_again(job):
    before = job.starts()
    ranks = set(job.cluster.processes("trainer"))
    yield
    job.wait_for("the trainer to start again", lambda: job.starts() > before)
    job.wait_for("the old ranks to end", lambda: not ranks & set(job.cluster.processes("trainer")))


def signal_one(job, random, name, number):
    def send():
        pids = job.cluster.processes(name)
        return pids and job.cluster.signal(pids[int(pick * len(pids))], int(number))

    pick = random.random()
    job.wait_for(f"a process called {name}", send)


def time_limit(job, _random):
    with started_again(job):
        with requeued(job):
            job.update("TimeLimit=1")
        job.update("TimeLimit=60")


def moved_limit(job, random):
    """Down, or away altogether; and then up again."""
    for limit in random.choice(["UNLIMITED", random.randint(20, 50)]), 60:
        before = len(job.find("the time limit has moved")) + job.starts()
        job.update(f"TimeLimit={limit}")
        job.wait_for(
            "the new limit to be noticed",
            lambda seen=before: len(job.find("the time limit has moved")) + job.starts() > seen,
        )


def preempt(job, grace):
    job.cluster.admin("scontrol", "update", "PartitionName=main", f"GraceTime={grace}")
    with started_again(job), requeued(job):
        everywhere = f"--nodes={len(job.cluster.nodes)}"
        job.cluster.user("sbatch", "-p", "urgent", everywhere, "--exclusive", "--wrap=true")


def preemption_with_grace(job, random):
    preempt(job, random.randint(10, 30))


def preemption_without_grace(job, _random):
    preempt(job, 0)


def admin_requeue(job, _random):
    with started_again(job), requeued(job):
        job.cluster.admin("scontrol", "requeue", job.id)


def suspension(job, random):
    job.cluster.admin("scontrol", "suspend", job.id)
    time.sleep(random.uniform(3, 12))
    job.cluster.admin("scontrol", "resume", job.id)


def pick_node(job, *, batch_host):
    record = job.record()
    nodes = job.cluster.admin("scontrol", "show", "hostnames", record["NodeList"]).split()
    return next(node for node in nodes if (node == record["BatchHost"]) == batch_host)


def kill_node(job, *, batch_host):
    node = pick_node(job, batch_host=batch_host)
    with started_again(job):
        with requeued(job):
            job.cluster.sandbox("down", node)
        job.cluster.sandbox("up", node)


def dead_node(job, _random):
    kill_node(job, batch_host=False)


def dead_batch_host(job, _random):
    kill_node(job, batch_host=True)


def cut_power(job, *, batch_host):
    """The node is back before Slurm has missed it."""
    node = pick_node(job, batch_host=batch_host)
    with started_again(job), requeued(job):
        job.cluster.sandbox("down", node)
        job.cluster.sandbox("up", node)
        time.sleep(75)  # for so long Slurm may resend it the last attempt's signals


def power_cut(job, _random):
    cut_power(job, batch_host=False)


def power_cut_of_the_batch_host(job, _random):
    cut_power(job, batch_host=True)


def paused_nfs(job, random):
    job.cluster.sandbox("down", "nfs")
    time.sleep(random.uniform(3, 12))
    job.cluster.sandbox("up", "nfs")


def parted_network(job, random):
    node = random.choice(job.cluster.nodes)
    job.cluster.sandbox("part", node)
    time.sleep(random.uniform(3, 12))
    job.cluster.sandbox("join", node)


def killed_rank(job, random):
    with started_again(job):
        signal_one(job, random, "trainer", signal.SIGKILL)


def hung_rank(job, random):
    with started_again(job):
        signal_one(job, random, "trainer", signal.SIGSTOP)


def killed_coordinator(job, random):
    signal_one(job, random, "autoresume-coor", signal.SIGKILL)


def killed_coordinator_in_a_stop(job, random):
    before = len(job.find("asking for a checkpoint"))
    with started_again(job):
        with requeued(job):
            job.update("TimeLimit=1")
            wait_for("the stop", lambda: len(job.find("asking for a checkpoint")) > before, 0.02)
            time.sleep(random.uniform(0, 0.15))
            killed_coordinator(job, random)
        job.update("TimeLimit=60")


def controller_down(job, random):
    job.cluster.sandbox("down", "ctld")
    time.sleep(random.uniform(2, 8))
    job.cluster.sandbox("up", "ctld")


def controller_down_at_the_limit(job, _random):
    """Takes a fresh attempt, whose deadline then comes while the controller is down."""
    with started_again(job):
        with requeued(job):
            job.cluster.admin("scontrol", "requeue", job.id)
        job.wait_for("the queue", lambda: job.record()["JobState"] == "PENDING")
        job.update("TimeLimit=1")
    stops = len(job.find("^stopped at step"))
    with started_again(job):
        with requeued(job):
            job.cluster.sandbox("down", "ctld")
            wait_for("the stop", lambda: len(job.find("^stopped at step")) > stops)
            job.cluster.sandbox("up", "ctld")
        job.update("TimeLimit=60")


# How many of each are in a deck; the slow ones are rarer.
KINDS = {
    time_limit: 3,
    moved_limit: 2,
    preemption_with_grace: 2,
    preemption_without_grace: 2,
    admin_requeue: 2,
    suspension: 2,
    dead_node: 1,
    dead_batch_host: 1,
    killed_rank: 2,
    hung_rank: 2,
    killed_coordinator: 3,
    killed_coordinator_in_a_stop: 1,
    controller_down: 1,
    controller_down_at_the_limit: 1,
}

# There Slurm takes five minutes to miss a node.
KINDS_ON_MACHINES = {
    **{kind: count for kind, count in KINDS.items() if kind not in (dead_node, dead_batch_host)},
    power_cut: 3,
    power_cut_of_the_batch_host: 3,
    paused_nfs: 2,
    parted_network: 2,
}
