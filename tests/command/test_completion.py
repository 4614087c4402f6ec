"""Presses Tab in a real bash, and looks at the line that it leaves."""

import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest

COMPLETION = Path(__file__).resolve().parents[2] / "plugin/cli/completion/autoresume"


@pytest.fixture
def tab(autoresume):
    home = autoresume.home
    (home / "bin").mkdir()
    (home / "bin/autoresume").symlink_to(autoresume.program)
    for tool in ("sed", "sort", "timeout"):
        (home / "bin" / tool).symlink_to(shutil.which(tool))
    (home / "rc").write_text(
        f"source '{COMPLETION}'\n" + r"""bind -x '"\C-t": printf "<%s>" "$READLINE_LINE"'""" + "\n"
    )
    keyboard, terminal = pty.openpty()
    shell = subprocess.Popen(
        [shutil.which("bash"), "--rcfile", "rc", "-i"],
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        cwd=home,
        env=autoresume.environment | {"TERM": "dumb", "INPUTRC": "/dev/null"},
        start_new_session=True,
    )

    def read_until(pattern):
        screen = b""
        while not (found := re.search(pattern, screen)):
            assert select.select([keyboard], [], [], 60)[0], screen
            screen += os.read(keyboard, 4096)
        return found

    def press(line):
        os.write(keyboard, f"\x15autoresume {line}\t\x14".encode())
        return read_until(rb"(?s)<autoresume (.*?)>.*[$#] ")[1].decode()

    read_until(rb"[$#] $")
    yield press
    shell.kill()
    shell.wait()
    os.close(keyboard)
    os.close(terminal)


def test_subcommands_options_and_values(tab, autoresume):
    (autoresume.home / "my run").mkdir()
    (autoresume.home / "my notes").touch()
    (autoresume.home / "x$(touch ran)").mkdir()
    for typed, completed in [
        ("req", "requeue "),
        ("res", "resume "),
        ("resume my", r"resume my\ run/"),
        ("resume 5 --cu", "resume 5 --current-script "),
        ("--v", "--version "),
        ("status --w", "status --watch "),
        ("stop --t", "stop --timeout="),
        ("stop --f", "stop --f"),
        ("requeue 5 --f", "requeue 5 --force "),
        ("status my", r"status my\ run/"),
        (r"list my\ r", r"list my\ run/"),
        ("list x", r"list x\$\(touch\ ran\)/"),
        ("run --ckpt-dir=my", r"run --ckpt-dir=my\ run/"),
        ("run --auto-resume-on=pre", "run --auto-resume-on=preempt "),
        ("check --aft", "check --after="),
        ("check -- autores", "check -- autoresume "),
        ("run --time=1h -- autores", "run --time=1h -- autoresume "),
        (r"stage a -- sed my\ n", r"stage a -- sed my\ notes "),
    ]:
        assert tab(typed) == completed
    assert not (autoresume.home / "ran").exists()


def test_every_subcommand_and_every_option_of_its_usage(tab, autoresume):
    commands = re.findall(r"^  (\w+) ", autoresume("--help").stdout, re.MULTILINE)
    assert {"status", "stop", "run"} <= set(commands)
    for command in commands:
        # Bash adds no space to "check", which may yet become "checkpoint".
        assert tab(command) == ("check" if command == "check" else f"{command} ")
        usage = autoresume(command, "--help").stdout.splitlines()[0]
        for option in re.findall(r"--[a-z-]+=?", usage):
            assert tab(f"{command} {option[:-1]}").strip() == f"{command} {option}"
