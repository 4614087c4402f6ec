"""One training job, and what its log, its folder and Slurm say of it."""

import re
import time
from datetime import datetime
from pathlib import Path

from cluster import BrokenError, wait_for

ENDS = ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "PREEMPTED", "NODE_FAIL")
SAVED = r"^autoresume: step (\d+) saved by"
STARTED = r"^started at step (\d+)$"


def waits_long(record):
    begin, queued = record["EligibleTime"], record["SubmitTime"]
    if begin == "Unknown":
        return False
    return (datetime.fromisoformat(begin) - datetime.fromisoformat(queued)).total_seconds() > 100


class Job:
    def __init__(self, cluster, name, steps, *, staged, keep):
        self.cluster = cluster
        self.keep = keep
        self.log_path = cluster.home / f"{name}.out"
        self.folder = cluster.home / name / ("train" if staged else "")
        script = cluster.home / "train.sbatch"
        script.write_text((Path(__file__).parent / "train.sbatch").read_text())
        options = [f"--output={self.log_path}", f"--ckpt-dir={name}", f"--ckpt-keep={keep}"]
        options += cluster.options
        wrapper = ["autoresume", "stage", "train", "--"] if staged else []
        self.id = cluster.user("sbatch", "--parsable", *options, script, steps, *wrapper)
        self.asked_at = 0.0
        self.floors = []  # pairs: a number of starts, and a step that was committed by then

    def log(self):
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def find(self, pattern):
        return re.findall(pattern, self.log(), re.MULTILINE)

    def starts(self):
        return len(self.find(STARTED))

    def newest(self):
        return max((int(path.name[5:]) for path in self.folder.glob("step-*")), default=0)

    def record(self):
        line = self.cluster.admin("scontrol", "--oneliner", "show", "job", self.id)
        return dict(re.findall(r"(\w+)=(\S*)", line))

    def update(self, change):
        self.cluster.admin("scontrol", "update", f"JobId={self.id}", change)

    def tend(self):
        """Fails if the job has ended. Takes back a node that was excluded, as if mended, and cuts
        a long wait short."""
        if time.monotonic() < self.asked_at + self.cluster.gap:
            return
        self.asked_at = time.monotonic()
        record = self.record()
        if record["JobState"] in ENDS and not self.cluster.processes("autoresume"):
            state = self.cluster.admin("squeue", "-h", "--states=all", "-j", self.id, "-o", "%T")
            if state in ENDS:
                raise BrokenError(f"the job ended {state} before its time")
        if record["JobState"] == "PENDING" and record["ExcNodeList"] != "(null)":
            self.update("ExcNodeList=")
        if record["Reason"] == "JobHoldMaxRequeue":  # Slurm's answer to a fifth lost batch host
            self.cluster.admin("scontrol", "release", self.id)
        if record["JobState"] == "PENDING" and waits_long(record):
            self.update("StartTime=now+2")

    def wait_for(self, what, fact):
        wait_for(what, lambda: fact() or self.tend())

    def wait_for_checkpoint(self):
        before = self.newest()
        self.wait_for("a further checkpoint", lambda: self.newest() > before)
        newest = self.newest()
        self.floors.append((self.starts(), newest))

    def wait_for_end(self):
        def state():
            return self.cluster.admin("squeue", "-h", "--states=all", "-j", self.id, "-o", "%T")

        wait_for("the job's end", lambda: state() in ENDS)
        if state() != "COMPLETED":
            raise BrokenError(f"the job ended {state()}")

    def result(self):
        results = set(self.find(r"^result: (\w+)$"))
        if len(results) != 1 or len(self.find("^the script's last line$")) != 1:
            raise BrokenError("the log lacks one result and one last line")
        return results.pop()

    def check_no_checkpoint_was_lost(self):
        """Each start is from the last commit: as the log has it, and as the folder showed it."""
        committed = 0
        for saved, started in self.find(f"{SAVED}|{STARTED}"):
            if started and int(started) < committed:
                raise BrokenError(f"step {committed} was committed, but it went back to {started}")
            committed = max(committed, int(saved or 0))
        starts = [int(step) for step in self.find(STARTED)]
        for count, step in self.floors:
            if min(starts[count:], default=step) < step:
                raise BrokenError(f"step {step} was in the folder, but a later start was below it")
        steps = sorted({int(step) for step in self.find(SAVED)})
        for step in steps if self.keep == "all" else steps[-self.keep :]:
            if not (self.folder / f"step-{step:09}" / "model.bin").is_file():
                raise BrokenError(f"the checkpoint of step {step} is gone")
        return len(steps)
