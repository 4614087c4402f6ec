"""Runs the built command on a machine with no Slurm, and writes folders as a coordinator does."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest

MINUTE = 60_000


class Command:
    def __init__(self, program, home):
        self.program = program
        self.home = home
        self.environment = {"HOME": str(home), "PATH": str(home / "bin"), "TZ": "UTC"}

    def __call__(self, *arguments):
        return subprocess.run(
            [self.program, *arguments],
            capture_output=True,
            text=True,
            errors="surrogateescape",
            cwd=self.home,
            env=self.environment,
            timeout=120,
            check=False,
        )

    def runs(self, *arguments):
        return json.loads(self("status", "--json", *arguments).stdout)["runs"]

    def write_run(self, job, folder=None, age=0, idle=0, **fields):
        """A run that wrote its status `age` minutes ago, `idle` minutes after its last step."""
        folder = self.home / (folder or f"run{job}")
        written = int(time.time() * 1000) - age * MINUTE
        status = {
            "version": 1,
            "time_ms": written,
            "refresh_ms": 30_000,
            "cluster": "far",
            "job": job,
            "attempt": 2,
            "name": "train",
            "lead": "batch",
            "state": "training",
            "way": "handshake",
            "step": 1200,
            "began_ms": written - 600 * MINUTE,
            "advanced_ms": written - idle * MINUTE,
            "patience_ms": 10 * MINUTE,
        } | fields
        own = folder / ".autoresume"
        own.mkdir(parents=True, exist_ok=True)
        (own / "status.json").write_text(json.dumps(status))
        link = self.home / f".local/state/autoresume/jobs/{job}@{status['cluster']}"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(folder)
        for path in (own, link):
            os.utime(path, (written / 1000, written / 1000), follow_symlinks=False)
        return folder


@pytest.fixture
def autoresume(tmp_path):
    program = os.environ.get("AUTORESUME_BIN")
    if not program:
        pytest.exit("set AUTORESUME_BIN to the built autoresume command", 2)
    return Command(Path(program).resolve(), tmp_path.resolve())
