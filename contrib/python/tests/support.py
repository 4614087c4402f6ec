"""What the tests share: the source tree, and ways to run commands and wait for facts."""

import os
import shutil
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
DEADLINE = 180

_LAUNCHER = ("AUTORESUME_", "SLURM_", "OMPI_COMM", "PMI", "RANK", "WORLD_SIZE", "MASTER_", "PYTHON")


def environment(**extra):
    """The caller's variables, without those of any job or launcher around the tests."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_LAUNCHER)}
    return kept | {name: str(value) for name, value in extra.items()}


def call(*command, cwd=None):
    done = subprocess.run(
        command,
        cwd=cwd,
        env=environment(),
        capture_output=True,
        text=True,
        timeout=DEADLINE,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def finish(process):
    """Waits for a process that must succeed, and returns its output."""
    output = process.communicate(timeout=DEADLINE)[0]
    assert process.returncode == 0, output
    return output


def await_path(path):
    deadline = time.monotonic() + DEADLINE
    while not path.exists():
        assert time.monotonic() < deadline, f"{path} never appeared"
        time.sleep(0.01)


def leave_room(disk, pages):
    """Fills a small file system but for so many pages, or with None gives it all its room back."""
    ballast = Path(disk, "ballast")
    ballast.unlink(missing_ok=True)
    free = os.statvfs(disk)
    assert free.f_blocks * free.f_frsize < 2**26, f"{disk} is not the test's own"
    if pages is not None:
        ballast.write_bytes(bytes((free.f_bavail - pages) * free.f_frsize))


def copy_source(target):
    """Copies the tree without its build products, since pip builds in place."""
    products = [".git", "build*", "dist", "*.egg-info", "*cache*", ".*venv", ".libs", "*.o"]
    shutil.copytree(ROOT, target, symlinks=True, ignore=shutil.ignore_patterns(*products))
    return target
