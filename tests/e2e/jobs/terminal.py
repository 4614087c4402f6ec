#!/usr/bin/env python3
"""Types at an interactive bash on a terminal, as a user of `autoresume run` would."""

import os
import pty
import re
import select
import signal
import sys
import time
from pathlib import Path

PATIENCE = 180
PROMPT = r"ready:(\d+)> "
TRAIN = "probe --steps 100000 --step-ms 50"

pid, terminal = pty.fork()
if pid == 0:
    for ignored in signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU:
        signal.signal(ignored, signal.SIG_DFL)
    environment = {**os.environ, "PS1": "ready:$?> ", "TERM": "dumb", "HISTFILE": ""}
    os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"], environment)
unread = bytearray()


def send(keys):
    os.write(terminal, keys.encode())


def expect(pattern):
    """Returns the match, and all that came before it."""
    end = time.monotonic() + PATIENCE
    while not (match := re.search(pattern, unread.decode("latin-1"))):
        if not select.select([terminal], [], [], max(0, end - time.monotonic()))[0]:
            sys.exit(f"\nno {pattern!r} came")
        data = os.read(terminal, 4096)
        os.write(sys.stdout.fileno(), data)
        unread.extend(data)
    del unread[: match.end()]
    return match, match.string[: match.start()]


def expect_end(code):
    match, before = expect(PROMPT)
    assert int(match[1]) == code, f"the status is {match[1]}, not {code}"
    assert "starting the command again" not in before
    assert "went on" not in before, "the script went on"


def is_stopped(process):
    return "State:\tT" in Path(f"/proc/{process}/status").read_text()


expect_end(0)

# Each attempt reads the terminal.
Path("ask.sh").write_text(
    'test -t 0 -a -t 1 && echo "asks $AUTORESUME_ATTEMPT" && read -r code; exit "$code"'
)
send("autoresume run --auto-resume-on=failure -- bash ask.sh\n")
expect("asks 0")
send("5\n")
expect("asks 1")
send("0\n")
expect_end(0)

# Ctrl-Z stops the attempt's clock too. Ctrl-C is no failure to resume after.
send(f"autoresume run --time=15s --ckpt-lead=1s --auto-resume-on=all -- go-on.sh {TRAIN}\n")
trainer = expect(r"started at step 0, pid (\d+)")[0][1]
send("\x1a")
expect_end(128 + signal.SIGTSTP)
time.sleep(15)
assert is_stopped(trainer)
send("fg\n")
assert "passed its time limit" not in expect("the time limit has moved")[1]
send("\x03")
expect_end(128 + signal.SIGINT)

# Nor is it in a stage, or in the middle of the save at the limit.
send(f"autoresume run --auto-resume-on=all -- go-on.sh autoresume stage a -- {TRAIN}\n")
expect("started at step")
send("\x03")
expect_end(128 + signal.SIGINT)
send(f"autoresume run --time=5m --ckpt-lead=298s -- go-on.sh {TRAIN} --at save:hang\n")
expect("at save of step")
send("\x03")
expect_end(128 + signal.SIGINT)

# A program that takes Ctrl-C for its own keeps its status, but has not finished.
# It does not wait in `read`, since bash sits on a signal that comes just before that blocks.
own = 'trap "exit 0" INT; echo "trap" "set"; while :; do sleep 0.1; done'
send(f"autoresume run --ckpt-dir=own -- bash -c '{own}'\n")
expect("trap set")
send("\x03")
expect_end(0)
send("autoresume status own\n")
assert expect(r"State +(\w+)\s")[0][1] == "cancelled"
expect_end(0)
send("exit\n")
os.waitpid(pid, 0)
