"""The figures that need the processors to themselves: polls, agreement and launch."""

import random
import statistics
import time
from statistics import median

from harness import BenchError, Cluster, Row, numbers_after

QUIET = ("--auto-resume", "--ckpt-interval=off", "--time=30")
CROWDS = (1, 400, 4096)
VOTES = 9
LAUNCH_SECONDS = 60


def calls_in_polls(trace):
    """The poll program calls getppid before and after each stretch of polls."""
    marks = [index for index, line in enumerate(trace.splitlines()) if line.startswith("getppid(")]
    if not marks:
        raise BenchError(f"strace did not see the polls:\n{trace[-3000:]}")
    return sum(end - start - 1 for start, end in zip(marks[::2], marks[1::2], strict=True))


def medians(log):
    """Ours, the peer's, and their ratio within a round."""
    rounds = numbers_after("round", log)
    return map(median, zip(*((ours, peer, ours / peer) for ours, peer in rounds), strict=True))


def polls(stage):
    with Cluster(stage, "") as cluster:
        c, bare, c_ratio = medians(cluster.complete("poll", *QUIET))
        calls = calls_in_polls(cluster.complete("strace poll >/dev/null", *QUIET))
        log = cluster.complete("srun python -m time_polls", "--ntasks=2", *QUIET)
        python, gloo, python_ratio = medians(log)
    return [
        Row(
            "one poll, in C",
            f"{c:.2f} ns ({c_ratio:.2f}x), {calls} system calls",
            f"bare store and load {bare:.2f} ns",
            "within 1.5x, no system call",
            c_ratio <= 1.5 and calls == 0,
        ),
        Row(
            "one poll, in Python",
            f"{python:.0f} ns ({1 / python_ratio:,.0f}x cheaper)",
            f"gloo all-reduce {gloo / 1000:.0f} us",
            "2,000x cheaper",
            1 / python_ratio >= 2000,
        ),
    ]


def gather(cluster, size):
    """Returns the median vote's seconds, and the coordinator's peak resident kilobytes."""
    coordinator = "$(pgrep --parent $PPID --full '[/]autoresume-coordinator$')"
    log = cluster.complete(
        f"crowd {size} {VOTES if size > 1 else 1}; "
        f"awk '/^VmHWM/ {{ print \"peak\", $2 }}' /proc/{coordinator}/status",
        "--auto-resume",
        "--ckpt-interval=1s",
        "--time=30",
    )
    peak = numbers_after("peak", log)[0][0] * 1.024
    return median(vote for (vote,) in numbers_after("vote", log)), peak


def agreement(stage):
    _, few, many = CROWDS
    with Cluster(stage, "") as cluster:
        (_, base), (small, _), (large, peak) = (gather(cluster, size) for size in CROWDS)
    growth = (large / many) / (small / few)
    a_task = (peak - base) / (many - 1)
    return [
        Row(
            f"agreement among {many:,} simulated agents",
            f"{large * 1000:.0f} ms ({growth:.2f}x the time an agent)",
            f"{few} agents {small * 1000:.1f} ms",
            "under 1 s, linear (within 1.5x)",
            large < 1 and growth <= 1.5,
        ),
        Row(
            "coordinator's peak memory",
            f"{base / 1000:.1f} MB + {a_task:.1f} KB a task",
            "",
            "10 MB + 8 KB a task",
            base <= 10_000 and a_task <= 8,
        ),
    ]


def time_launches(ways):
    """Takes the ways in turns, in an order that changes from round to round."""
    times = {name: [] for name in ways}
    folders = {name: cluster.new_folder() for name, (cluster, _) in ways.items()}
    order = random.Random(0)
    deadline = time.monotonic() + LAUNCH_SECONDS
    while time.monotonic() < deadline:
        for name in order.sample(list(ways), len(ways)):
            cluster, options = ways[name]
            start = time.perf_counter()
            cluster.run(folders[name], "srun", "-N3", *options, "true")
            times[name].append(time.perf_counter() - start)
            time.sleep(0.02)  # its job is still being cleaned up
    return times


def launch_row(figure, ours, bare, most):
    ratios = [a / b for a, b in zip(ours, bare, strict=True)]
    draw = random.Random(0)
    resampled = [median(draw.choices(ratios, k=len(ratios))) for _ in range(2000)]
    low, *_, high = statistics.quantiles(resampled, n=40)
    return Row(
        figure,
        f"{median(ours) * 1000:.1f} ms ({median(ratios):.3f}x; 95%: {low:.3f} to {high:.3f})",
        f"no plugin {median(bare) * 1000:.1f} ms, {len(bare)} rounds",
        f"within {most}x",
        median(ratios) <= most,
    )


def launch(stage):
    with Cluster(stage) as plain, Cluster(stage, "") as loaded:
        times = time_launches(
            {"bare": (plain, []), "loaded": (loaded, []), "on": (loaded, ["--auto-resume"])}
        )
    return [
        launch_row("srun -N3 true, plugin loaded", times["loaded"], times["bare"], 1.02),
        launch_row("srun -N3 true, --auto-resume", times["on"], times["bare"], 1.25),
    ]
