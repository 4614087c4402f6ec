"""The staged installation, its sandboxes, and the rows that the parts report."""

import itertools
import os
import pwd
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
SANDBOX = SOURCE / "contrib/sandbox"


class BenchError(Exception):
    """A measurement could not be taken."""


@dataclass
class Row:
    figure: str
    measured: str
    beside: str
    target: str
    holds: bool


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    widths = [max(len(line[column]) for line in lines) for column in range(len(header))]
    return "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in lines)


def output_of(command, timeout=300, **options):
    words = [str(word) for word in command]
    done = subprocess.run(
        words,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
        **options,
    )
    if done.returncode:
        said = (done.stdout + done.stderr)[-3000:]
        raise BenchError(f"{' '.join(words)} ended with {done.returncode}:\n{said}")
    return done.stdout


def text_of(path):
    return path.read_text() if path.exists() else ""


def wait_for(log, text, times=1, patience=180):
    """Waits without a word to Slurm, and returns the log."""
    deadline = time.monotonic() + patience
    while (said := text_of(log)).count(text) < times:
        if time.monotonic() > deadline:
            raise BenchError(f"{log} did not say '{text}' in {patience} s:\n{said[-3000:]}")
        time.sleep(0.2)
    return said


def numbers_after(word, text):
    lines = (line.split() for line in text.splitlines())
    found = [[float(field) for field in line[1:]] for line in lines if line[:1] == [word]]
    if not found:
        raise BenchError(f"no line starts with '{word}' in:\n{text[-3000:]}")
    return found


class Stage:
    """A folder with all that jobs need, since the job user may be unable to read the checkout."""

    def __init__(self, folder, python_env, results):
        self.folder = folder
        self.python_env = python_env
        self.results = results
        self.numbers = itertools.count()
        folder.chmod(0o755)
        output_of(["make", "stage-bench", f"STAGE={folder}"], timeout=900)


class Cluster:
    """A sandbox with Slurm's default requeue delay and KillWait. No `site` means no plugin."""

    def __init__(self, stage, site=None, options=()):
        self.stage = stage
        self.dir = stage.folder / f"box{next(stage.numbers)}"
        plugin = [] if site is None else [f"--plugin={stage.folder}/lib/slurm/autoresume.so"]
        options = ["--cred-expire=120", "--conf=KillWait=30", *plugin, *options]
        output_of([SANDBOX, "start", self.dir, f"--owner={os.getpid()}", *options])
        self.set_site(site or "")
        listed = output_of([SANDBOX, "run", self.dir, "--", "env", "-0"], cwd=self.dir)
        self.env = dict(entry.split("=", 1) for entry in listed.split("\0") if entry)
        jobs = stage.folder / "jobs"
        path = [stage.folder / "programs", jobs, stage.python_env / "bin", self.env["PATH"]]
        self.env |= {"PATH": ":".join(map(str, path)), "PYTHONPATH": str(jobs)}
        self.user = pwd.getpwnam(self.env["SANDBOX_USER"])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        output_of([SANDBOX, "stop", self.dir])

    def set_site(self, site):
        (self.dir / "autoresume.yaml").write_text(site + "\n")

    def new_folder(self):
        folder = self.dir / f"home/work{next(self.stage.numbers)}"
        folder.mkdir()
        shutil.chown(folder, self.user.pw_uid)
        return folder

    def run(self, folder, *command):
        """Runs a command as the job user."""
        user = {"user": self.user.pw_uid, "group": self.user.pw_gid, "extra_groups": []}
        return output_of(command, cwd=folder, env=self.env, **({} if os.geteuid() else user))

    def submit(self, folder, *arguments):
        """Returns the job's id. Its output goes to `folder`/log."""
        options = ("--parsable", "--output=log", "--open-mode=append")
        return self.run(folder, "sbatch", *options, *arguments).strip()

    def complete(self, script, *options):
        """Runs a job to its end, and returns its log."""
        folder = self.new_folder()
        self.submit(folder, *options, f"--wrap=trap 'echo exited with $?' EXIT; set -e; {script}")
        log = wait_for(folder / "log", "exited with")
        if "exited with 0" not in log:
            raise BenchError(f"the job '{script}' failed:\n{log[-3000:]}")
        return log
