"""The other users' jobs, after Lublin and Feitelson's model of rigid jobs on 128 nodes.

Sizes, run times and arrivals have its parameters for the whole sample. It has no time limits, so
ours are drawn evenly from one to four times the run time. Here the machine is narrower, and a day
is shorter. All times are in seconds.
"""

import bisect
import itertools
import math
import random
from dataclasses import dataclass, replace

MINUTE = 60
HOUR = 3600
NODES = 32
DAY = 2 * HOUR  # also the longest limit
LOAD = 0.85
STRETCH = 2
# Slurm counts limits in minutes. The jobs that would be shorter are left out.
SHORTEST = MINUTE

MODEL_NODES = 128
MODEL_DAY = 24 * HOUR


@dataclass(frozen=True)
class Other:
    arrival: float
    nodes: int
    seconds: int
    minutes: int  # its limit


def draw_nodes(rng):
    kind = rng.random()
    if kind < 0.244:
        return 1
    top = math.log2(NODES)
    power = rng.uniform(0.8, top - 2.5) if rng.random() < 0.86 else rng.uniform(top - 2.5, top)
    return round(2 ** (round(power) if kind < 0.244 + 0.576 else power))


def draw_seconds(rng, nodes):
    """Wide jobs are more often long."""
    is_short = rng.random() < 0.78 - 0.0054 * nodes * MODEL_NODES / NODES
    logarithm = rng.gammavariate(4.2, 0.94) if is_short else rng.gammavariate(312, 0.03)
    return round(math.exp(logarithm) * DAY / MODEL_DAY)


def draw_gap(rng):
    """In no unit, since the load decides the rate."""
    while (logarithm := rng.gammavariate(10.2303 * 1.0225, 0.4871)) > 13:
        pass
    return math.exp(logarithm)


def draw_job(rng, arrival):
    """The next job that is not left out. Those that are still take their turn."""
    while True:
        arrival += draw_gap(rng)
        nodes = draw_nodes(rng)
        seconds = draw_seconds(rng, nodes)
        if SHORTEST <= seconds <= DAY - MINUTE:
            asked = max(seconds * rng.uniform(1, 4), seconds + MINUTE)
            return Other(arrival, nodes, seconds, math.ceil(min(asked, DAY) / MINUTE))


def daily_cycle():
    """The share of a day's arrivals that have come by each half hour, from 5 in the morning."""
    weights = [half**7.1737 * math.exp(-half / 3.9631) for half in range(11, 59)]
    return [total / sum(weights) for total in itertools.accumulate(weights, initial=0)]


def with_rush_hours(moment, cycle):
    """Moves a moment within its day, so that even arrivals follow the cycle."""
    day, share = divmod(moment / DAY, 1)
    half = min(bisect.bisect(cycle, share), len(cycle) - 1) - 1
    within = (share - cycle[half]) / (cycle[half + 1] - cycle[half])
    return (day + (half + within) / (len(cycle) - 1)) * DAY


def generate(seed, days):
    """Jobs that would use LOAD of the machine. The model's load swings for weeks, and a race may
    end on any day, so the arrivals are paced anew for each stretch of STRETCH days."""
    rng, cycle = random.Random(seed), daily_cycle()
    jobs, wanted = [], 0
    for day in range(0, days, STRETCH):
        drawn = []
        wanted += LOAD * NODES * STRETCH * DAY
        while wanted > 0:
            drawn.append(draw_job(rng, drawn[-1].arrival if drawn else 0))
            wanted -= drawn[-1].nodes * drawn[-1].seconds
        end = draw_job(rng, drawn[-1].arrival).arrival
        for job in drawn:
            moment = (day + job.arrival / end * STRETCH) * DAY
            jobs.append(replace(job, arrival=with_rush_hours(moment, cycle)))
    return jobs
