"""Fixtures that run the built command, which AUTORESUME_BIN names."""

import json
import os
import subprocess

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")


class Command:
    def __init__(self, program, folder):
        self.program = program
        self.folder = folder

    def __call__(self, *arguments, **options):
        return subprocess.run(
            [self.program, *arguments],
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=120,
            check=False,
            **options,
        )

    def listing(self, *options):
        result = self("list", self.folder, "--json", *options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def entries(self, *options):
        return {entry["name"]: entry for entry in self.listing(*options)["checkpoints"]}

    def notes(self, *options):
        return "\n".join(self.listing(*options)["notes"])

    def latest(self, *options):
        """The offered checkpoint, relative to the folder, or None."""
        result = self("latest", self.folder, *options)
        assert result.returncode == (0 if result.stdout else 1), result.stderr
        return os.path.relpath(result.stdout[:-1], self.folder) if result.stdout else None


@pytest.fixture
def out(tmp_path):
    """The run's folder."""
    folder = tmp_path / "out"
    folder.mkdir()
    return folder


@pytest.fixture
def autoresume(out):
    program = os.environ.get("AUTORESUME_BIN")
    if not program:
        pytest.exit("set AUTORESUME_BIN to the built autoresume command", 2)
    return Command(os.path.abspath(program), out)
