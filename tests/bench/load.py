"""What a running job costs its nodes and the controller. These are counts, not times."""

import re
import time
from collections import Counter
from pathlib import Path

from harness import Cluster, Row, output_of, wait_for

IDLE_SECONDS = 30
SIZES = {"1 task": (1, 1), "48 tasks": (3, 48)}
POLL_SECONDS = 2
POLL_WINDOW = 20
SETTLE_SECONDS = 4
# The benchmark's own, and the daemons' talk among themselves.
NOT_THE_JOBS = ("REQUEST_STATS_INFO", "MESSAGE_NODE_REGISTRATION_STATUS", "MESSAGE_EPILOG_COMPLETE")


def sum_in_proc(pid, file, keys):
    text = Path(f"/proc/{pid}/{file}").read_text()
    return sum(map(int, re.findall(rf"^(?:{keys}):\s+(\d+)", text, re.MULTILINE)))


def wake_ups(pids):
    """Of all their threads."""
    threads = (
        task.relative_to("/proc") for pid in pids for task in Path(f"/proc/{pid}/task").iterdir()
    )
    return sum(sum_in_proc(each, "status", "(?:non)?voluntary_ctxt_switches") for each in threads)


def agents(stage):
    with Cluster(stage, "") as cluster:
        folder = cluster.new_folder()
        script = "--wrap=echo attached under $PPID; srun pace 3000"
        cluster.submit(folder, "--auto-resume", "--nodes=3", "--time=60", script)
        pids = re.findall(r"attached under (\d+)", wait_for(folder / "log", "attached under", 4))
        time.sleep(SETTLE_SECONDS)
        before = wake_ups(pids)
        time.sleep(IDLE_SECONDS)
        woken = wake_ups(pids) - before
        most = max(sum_in_proc(pid, "smaps_rollup", "Private_Clean|Private_Dirty") for pid in pids)
    return [
        Row(
            "agent's private memory and idle wake-ups",
            f"{most * 1.024:.0f} KB; {woken} wake-ups of {len(pids)} agents in {IDLE_SECONDS} s",
            "",
            "1 MB, none",
            most * 1.024 <= 1000 and woken == 0,
        )
    ]


def rpcs_so_far(cluster):
    by_type = output_of(["sdiag"], env=cluster.env).split("by message type")[1].split("by user")[0]
    found = re.findall(r"(\w+)\s+\(\s*\d+\) count:(\d+)", by_type)
    return Counter({name: int(count) for name, count in found if name not in NOT_THE_JOBS})


def rpcs_without_us(cluster, size):
    before = rpcs_so_far(cluster)
    cluster.complete("srun pace 1", *size)
    time.sleep(SETTLE_SECONDS)
    return rpcs_so_far(cluster) - before


def rpcs_of_an_attempt(cluster, size):
    """From sbatch to the requeue, in less than a poll_interval."""
    cluster.set_site("")
    folder = cluster.new_folder()
    before = rpcs_so_far(cluster)
    options = ("--auto-resume", "--time=1", "--ckpt-lead=45s")
    job = cluster.submit(folder, *options, *size, "--wrap=srun pace 3000")
    wait_for(folder / "log", "requeueing")
    time.sleep(SETTLE_SECONDS)
    made = rpcs_so_far(cluster) - before
    cluster.run(folder, "scancel", job)
    return made


def rpcs_of_a_poll(cluster, size, tasks):
    cluster.set_site(f"poll_interval: {POLL_SECONDS}s")
    folder = cluster.new_folder()
    job = cluster.submit(folder, "--auto-resume", "--time=60", *size, "--wrap=srun pace 3000")
    wait_for(folder / "log", "attached under", tasks)
    before = rpcs_so_far(cluster)
    time.sleep(POLL_WINDOW)
    made = (rpcs_so_far(cluster) - before).total()
    cluster.run(folder, "scancel", job)
    time.sleep(SETTLE_SECONDS)
    return made


def rpcs(stage):
    rows = []
    intervals = POLL_WINDOW // POLL_SECONDS
    with Cluster(stage, "") as cluster:
        for name, (nodes, tasks) in SIZES.items():
            size = (f"--nodes={nodes}", f"--ntasks={tasks}")
            plain = rpcs_without_us(cluster, size)
            added = rpcs_of_an_attempt(cluster, size) - plain
            polled = rpcs_of_a_poll(cluster, size, tasks)
            print(f"RPCs added to an attempt of {name}: {dict(added)}", flush=True)
            rows.append(
                Row(
                    f"controller RPCs, {name}",
                    f"{added.total()} an attempt; {polled} in {intervals} poll intervals",
                    f"the job's own {plain.total()}",
                    "6 an attempt, 1 an interval",
                    # The window's two edges may each fall on a poll.
                    added.total() <= 6 and polled <= intervals + 1,
                )
            )
    return rows
