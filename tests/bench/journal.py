"""Reads what a training job noted (see jobs/work.py), and says where its time went."""

import itertools
from dataclasses import dataclass, field

KINDS = ("training", "lost", "saving", "starting", "waiting")


@dataclass
class Attempt:
    start: float
    limit: float
    events: list = field(default_factory=list)  # of (time, event, number)

    @property
    def end(self):
        return self.events[-1][0] if self.events else self.start

    def has(self, wanted):
        return any(event == wanted for _, event, _ in self.events)

    @property
    def unused(self):
        """From the end of its last save to the limit; None if that save never ended."""
        begun = [number for _, event, number in self.events if event == "saving"]
        ends = {number: time for time, event, number in self.events if event == "saved"}
        return self.limit - ends[begun[-1]] if begun and begun[-1] in ends else None


class Journal:
    def __init__(self, text, cut_at):
        """`cut_at` is when the benchmark stopped waiting."""
        self.attempts = []
        self.finished = False
        for time, event, number in map(str.split, text.splitlines()):
            if event == "start":
                self.attempts.append(Attempt(float(time), float(number)))
            else:
                self.attempts[-1].events.append((float(time), event, int(number)))
            if event == "done":
                self.finished = True
                break
        self.start = self.attempts[0].start
        self.wall = (self.attempts[-1].end if self.finished else cut_at) - self.start

    @property
    def deadlines(self):
        """The attempts that their time limit ended."""
        return [attempt for attempt in self.attempts[:-1] if not attempt.has("crash")]

    @property
    def missed(self):
        return [each for each in self.deadlines if each.unused is None or each.unused < 0]

    @property
    def gaps(self):
        """From a program's last act before a deadline to the next script's first line."""
        pairs = itertools.pairwise(self.attempts)
        return [after.start - before.end for before, after in pairs if not before.has("crash")]

    def spans(self):
        """All of the wall time, as (kind, from, to) in seconds after the first start."""
        marks = []
        last_run = {}
        for attempt in self.attempts:
            marks.append([attempt.start, "starting"])
            for time, event, number in attempt.events:
                if event == "training":
                    if number in last_run:
                        last_run[number][1] = "lost"
                    last_run[number] = [time, "training"]
                    marks.append(last_run[number])
                elif event == "saving":
                    marks.append([time, "saving"])
            marks.append([attempt.end, "waiting"])
        changes = [next(run) for _, run in itertools.groupby(marks, key=lambda mark: mark[1])]
        times = [time - self.start for time, _ in changes] + [self.wall]
        return [(kind, *times[index : index + 2]) for index, (_, kind) in enumerate(changes)]

    def seconds(self, wanted):
        return sum(end - start for kind, start, end in self.spans() if kind == wanted)
