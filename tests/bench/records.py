"""Reads Slurm's accounting rows, and works out the figures of a busy queue from them."""

import statistics
from dataclasses import dataclass

FIELDS = "Partition,JobName,Submit,Start,End,NNodes,TimelimitRaw,State"
OTHER = "other-"  # and the job's number in the workload


@dataclass(frozen=True)
class Record:
    """One attempt of a job. Times are seconds since 1970."""

    partition: str
    name: str
    submit: int
    start: int
    end: int
    nodes: int
    minutes: int
    state: str

    @property
    def is_other(self):
        return self.name.startswith(OTHER)


def parse(text):
    """Takes `sacct --parsable2` with FIELDS. What still runs ends never; what waits is left out."""
    records = []
    for line in text.splitlines():
        partition, name, submit, start, end, nodes, minutes, state = line.split("|")
        if start.isdigit():
            times = int(submit), int(start), int(end) if end.isdigit() else 2**63
            records.append(Record(partition, name, *times, int(nodes), int(minutes), state))
    return sorted(records, key=lambda record: record.start)


@dataclass(frozen=True)
class Outcome:
    """What came of one contender and one seed."""

    seconds: int  # from its submission to the end of its work
    queued: int  # of those
    attempts: int
    utilisation: float
    waits: tuple  # of the other jobs


def utilisation(records, nodes, begin, end):
    used = sum(each.nodes * max(min(each.end, end) - max(each.start, begin), 0) for each in records)
    return used / (nodes * (end - begin))


def outcomes(records, nodes):
    """For each partition. All are judged from the first contender's submission to the last one's
    end, and by the same other jobs: those that any partition was given in that time."""
    attempts = [each for each in records if not each.is_other]
    begin, end = min(each.submit for each in attempts), max(each.end for each in attempts)
    judged = {each.name for each in records if each.is_other and begin <= each.submit <= end}
    found = {}
    for partition in {each.partition for each in attempts}:
        here = [each for each in records if each.partition == partition]
        own = [each for each in here if not each.is_other]
        seconds = own[-1].end - own[0].submit
        found[partition] = Outcome(
            seconds=seconds,
            queued=seconds - sum(each.end - each.start for each in own),
            attempts=len(own),
            utilisation=utilisation(here, nodes, begin, end),
            waits=tuple(each.start - each.submit for each in here if each.name in judged),
        )
    return found


def mean_wait(seeds):
    """Over the other jobs of all seeds together."""
    return statistics.mean(wait for outcome in seeds for wait in outcome.waits)


def best_of(names, results):
    """`results` has each contender's outcomes, in the order of the seeds."""
    return min(names, key=lambda name: statistics.median(each.seconds for each in results[name]))


def time_ratios(seeds, beside):
    return [ours.seconds / theirs.seconds for ours, theirs in zip(seeds, beside, strict=True)]
