"""The work that every contender does, paced by sleep, and the journal that it keeps of it.

The working directory holds scenario.json, and the journal of the attempts so far.
"""

import json
import os
import signal
import time
from pathlib import Path

JOURNAL = Path("journal")
STATE = Path("state")


def note(event, number):
    with JOURNAL.open("a") as journal:
        journal.write(f"{time.time():.3f} {event} {number}\n")


def count(event):
    return JOURNAL.read_text().count(f" {event} ")


def script_began():
    return float(JOURNAL.read_text().rpartition(" start ")[0].split()[-1])


class Work:
    def __init__(self, state=STATE):
        self.scenario = json.loads(Path("scenario.json").read_text())
        self.step = int(state.read_text()) if state and state.exists() else 0
        self.period = round(self.scenario["peer_interval"] / self.scenario["step"])
        self.total = round(self.scenario["work"] / self.scenario["step"])
        self.pace = self.scenario["nodes"] / int(os.environ["SLURM_JOB_NUM_NODES"])
        self.due = script_began()
        self.spend(self.scenario["load"])
        self.due = None

    def spend(self, seconds):
        """Each sleep makes up for the lateness of the last, so a busy host slows nothing."""
        self.due = (self.due or time.time()) + seconds
        time.sleep(max(self.due - time.time(), 0))

    def train(self):
        crashes = self.scenario["crashes"]
        if crashes and count("trained") * self.scenario["step"] in crashes[count("crash") :]:
            note("crash", self.step)
            os.kill(os.getpid(), signal.SIGKILL)
        note("training", self.step + 1)
        self.spend(self.scenario["step"] * self.pace)
        self.step += 1
        note("trained", self.step)
        if self.finished:
            note("done", self.step)

    @property
    def finished(self):
        return self.step >= self.total

    @property
    def periodic_save_is_due(self):
        return self.period and self.step % self.period == 0 and not self.finished

    def save(self, state=STATE):
        lengths = self.scenario["saves"]
        index = count("saving")
        note("saving", index)
        time.sleep(lengths[index % len(lengths)])
        if state:
            state.with_suffix(".new").write_text(str(self.step))
            state.with_suffix(".new").replace(state)
        note("saved", index)
        self.due = None
