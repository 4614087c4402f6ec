"""Measures autoresume beside its peers. docs/performance.md has the method.

    make bench [PARTS='training agents rpcs polls agreement launch commits queue queue-by-age']

It runs in the build tree, and leaves the plot and the jobs' logs in tests/bench/results there.
The exit status is 0 if every figure was measured, whether or not it meets its target.
PYTHON_ENV names an environment with the peers and our package, to be used as it is.
"""

import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import backfill
import commits
import load
import speed
import training
from harness import SANDBOX, SOURCE, BenchError, Stage, output_of, table

IN_TURN = {
    "polls": speed.polls,
    "agreement": speed.agreement,
    "launch": speed.launch,
    "commits": commits.measure,
    "queue": partial(backfill.measure, backfill.FAIR_SHARE),
    "queue-by-age": partial(backfill.measure, backfill.AGE),
}
SIDE_BY_SIDE = {"training": training.measure, "agents": load.agents, "rpcs": load.rpcs}
PARTS = SIDE_BY_SIDE | IN_TURN
INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
VERSIONS = """from importlib.metadata import version
print(*(f"{name} {version(name)}" for name in ("submitit", "lightning", "torch")), sep=", ")"""


def python_env():
    script = SOURCE / "tests/bench/python-env"
    return Path(os.getenv("PYTHON_ENV") or subprocess.check_output([script], text=True).strip())


def describe_host(python):
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    commands = (["slurmd", "-V"], [python, "--version"], [python, "-c", VERSIONS])
    software = ", ".join(output_of(command).strip() for command in commands)
    return f"{os.cpu_count()} cores of {(models or [platform.machine()])[0]}; {software}"


def run_part(name, stage):
    """Returns its rows, or None if it broke; the other parts go on."""
    before = os.getloadavg()[0]
    print(f"{name}: starting", flush=True)
    try:
        rows = PARTS[name](stage)
    except (BenchError, subprocess.TimeoutExpired) as error:
        print(f"{name}: not measured: {error}", file=sys.stderr, flush=True)
        return None
    print(f"{name}: done; load average {before:.2f}, then {os.getloadavg()[0]:.2f}", flush=True)
    return rows


def measure(names, stage):
    together = [name for name in SIDE_BY_SIDE if name in names]
    with ThreadPoolExecutor() as pool:
        outcomes = list(pool.map(lambda name: run_part(name, stage), together))
    return outcomes + [run_part(name, stage) for name in IN_TURN if name in names]


def report(rows):
    cells = [
        [row.figure, row.measured, row.beside, row.target, "yes" if row.holds else "NO"]
        for row in rows
    ]
    return table(["figure", "measured", "beside", "target", "holds"], cells)


def leave(folder, number):
    """Does not wait for the parts, which may have minutes to go."""
    for each in INTERRUPTS:
        signal.signal(each, signal.SIG_IGN)
    for state in folder.glob("*/sandbox.state"):
        subprocess.run([SANDBOX, "stop", state.parent], check=False)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(128 + number)


def main():
    names = sys.argv[1:] or list(PARTS)
    if unknown := [name for name in names if name not in PARTS]:
        sys.exit(f"bench: there is no part '{unknown[0]}'; the parts are: {' '.join(PARTS)}")
    for tool in ["patchelf", "pgrep", *(["strace"] if "polls" in names else [])]:
        if not shutil.which(tool):
            sys.exit(f"bench: {tool} is missing; install it")
    os.umask(0o022)
    os.environ["PATH"] += ":/usr/local/sbin:/usr/sbin:/sbin"
    environment = python_env()
    results = Path("tests/bench/results").absolute()
    results.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="autoresume-bench.", dir="/tmp"))

    for number in INTERRUPTS:
        signal.signal(number, lambda got, _: leave(folder, got))
    try:
        print(describe_host(environment / "bin/python"), flush=True)
        outcomes = measure(names, Stage(folder, environment, results))
    except BenchError as error:
        sys.exit(f"bench: {error}")
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    print("\n" + report([row for rows in outcomes for row in rows or []]), end="")
    sys.exit(None in outcomes)


if __name__ == "__main__":
    main()
