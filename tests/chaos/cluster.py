"""A sandbox of the chaos run's own, and the processes in it."""

import contextlib
import os
import subprocess
import time
from pathlib import Path

SANDBOX = Path(__file__).resolve().parents[2] / "contrib" / "sandbox"
DEADLINE = 240
CONF = [
    "PreemptType=preempt/partition_prio",
    "PreemptMode=REQUEUE",
    "PartitionName=urgent Nodes=ALL PreemptMode=OFF PriorityTier=2",
    "SlurmdTimeout=20",
    "MessageTimeout=10",
]


class BrokenError(Exception):
    """A promise was broken, or the run cannot go on."""


def call(*command, **options):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise BrokenError(f"{' '.join(words)} failed: {done.stderr.strip()}")
    return done.stdout.strip()


def wait_for(what, fact, gap=0.25):
    end = time.monotonic() + DEADLINE
    while not fact():
        if time.monotonic() > end:
            raise BrokenError(f"waited {DEADLINE} s for {what}")
        time.sleep(gap)


def read_processes():
    """Maps each live process to its parent and its name."""
    table = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            head, _, tail = path.read_text().rpartition(") ")
        except OSError:
            continue
        if tail and tail[0] != "Z":
            table[int(path.parent.name)] = int(tail.split()[1]), head.partition(" (")[2]
    return table


class Cluster:
    gap = 1  # seconds between two questions to Slurm
    options = ()  # for sbatch
    step_ms = 100
    steps_for_each = 300  # far more than the job makes between two interruptions

    def __init__(self, stage, name, proctrack):
        self.dir = stage / name
        self.home = self.dir / "home"
        site = stage / f"{name}.yaml"
        site.write_text("poll_interval: 2s\n")
        options = [f"--conf={line}" for line in CONF]
        options += [f"--proctrack={proctrack}"] if proctrack else []
        options += [f"--plugin={stage}/lib/slurm/autoresume.so", f"--site-file={site}"]
        self.sandbox("start", f"--owner={os.getpid()}", *options)
        script = 'eval "$("$0" env "$1")" && env -0'
        pairs = call("bash", "-c", script, SANDBOX, self.dir).split("\0")
        self.environment = dict(pair.split("=", 1) for pair in pairs if "=" in pair)
        self.environment["PATH"] = f"{stage}/bin:{stage}/programs:{os.environ['PATH']}"
        self.nodes = self.environment["SANDBOX_NODES"].split()
        self.proctrack = self.environment["SANDBOX_PROCTRACK"]

    def sandbox(self, command, *arguments):
        return call(SANDBOX, command, self.dir, *arguments)

    def admin(self, *command):
        return call(*command, env=self.environment)

    def user(self, *command):
        return call(SANDBOX, "run", self.dir, "--", *command, env=self.environment, cwd=self.home)

    def processes(self, *names):
        """Those below this sandbox's nodes whose names start so. No other is ever signalled."""
        table = read_processes()
        daemons = [int((self.dir / "run" / f"{node}.daemon").read_text()) for node in self.nodes]
        keepers = [table[daemon][0] for daemon in daemons if daemon in table]
        tops = {table[keeper][0] for keeper in keepers if keeper in table}
        tops = {top for top in tops if table.get(top, (0, ""))[1] == "tini"}

        def is_ours(pid):
            while pid in table and pid not in tops:
                pid = table[pid][0]
            return pid in tops

        return sorted(p for p, (_, name) in table.items() if name.startswith(names) and is_ours(p))

    def signal(self, process, number):
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, number)
            return True
        return False

    def controller_log(self):
        return (self.dir / "log" / "ctld.log").read_text()

    def stop(self):
        self.sandbox("stop")

    def check_no_process_is_left(self):
        names = ("trainer", "autoresume", "srun", "slurm_script", "slurmstepd")
        wait_for("the job's processes to end", lambda: not self.processes(*names))

    def check_no_node_was_drained(self):
        states = self.admin("sinfo", "--noheader", "--Node", "--format=%N %T %E")
        if "drain" in states or "DRAIN" in self.controller_log():
            raise BrokenError(f"a node was drained:\n{states}")
