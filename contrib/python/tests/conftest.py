"""Builds the package once, so that every test uses it as installed."""

import importlib
import importlib.util
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from support import call, copy_source, environment

PRELUDE = """
import os, signal, sys, threading, time
from pathlib import Path
import autoresume
from support import await_path, leave_room
"""


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    work = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "pip", "wheel", "-w", work, copy_source(work / "source"))
    (built,) = work.glob("*.whl")
    return built


@pytest.fixture(scope="session")
def site(wheel, tmp_path_factory):
    target = tmp_path_factory.mktemp("site")
    call(sys.executable, "-m", "pip", "install", "--target", target, wheel)
    return target


@pytest.fixture
def autoresume(site, tmp_path, monkeypatch):
    """The package, imported into the test's own process."""
    monkeypatch.syspath_prepend(site)
    monkeypatch.chdir(tmp_path)
    for name in set(os.environ) - set(environment()):
        monkeypatch.delenv(name)
    return importlib.import_module("autoresume")


@pytest.fixture
def run(autoresume, tmp_path):
    with autoresume.attach(dir=tmp_path / "run") as attached:
        yield attached


@pytest.fixture
def disk(tmp_path):
    """A small file system of the test's own, at `run`."""
    if os.geteuid():
        pytest.skip("a file system of its own needs root")
    folder = tmp_path / "run"
    folder.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder], check=False
    ).returncode:
        pytest.skip("cannot mount a file system here")
    yield folder
    call("umount", "--lazy", folder)


@pytest.fixture
def start(site, tmp_path, request):
    """Starts a command in the test's folder, and ends it afterwards if it is still there."""
    started = []

    def start_command(*command, **variables):
        process = subprocess.Popen(
            command,
            cwd=tmp_path,
            env=environment(PYTHONPATH=f"{site}:{request.path.parent}", **variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        started.append(process)
        return process

    yield start_command
    for process in started:
        process.terminate()
    for process in started:
        process.wait()
        process.stdout.close()


@pytest.fixture
def ranks(start):
    """Starts a Python program once for each rank, with `run` already attached."""

    def start_ranks(count, program):
        text = PRELUDE + "run = autoresume.attach(dir='run')\n" + textwrap.dedent(program)
        return [start(sys.executable, "-c", text, RANK=n, WORLD_SIZE=count) for n in range(count)]

    return start_ranks


@pytest.fixture(scope="session")
def torch_python():
    if importlib.util.find_spec("torch"):
        return sys.executable
    torchrun = shutil.which("torchrun")
    if not torchrun:
        pytest.skip("PyTorch is not installed, and no torchrun is on PATH")
    return Path(torchrun).with_name("python")
