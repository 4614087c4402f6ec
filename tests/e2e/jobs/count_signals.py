"""Prints each signal that it gets, and so does a child of its own. As "script" it starts a step.

Signal 50 ends the script and the tasks, each of which then ends its child.
"""

import os
import signal
import subprocess
import sys

COUNTED = {signal.SIGHUP, signal.SIGUSR2, 40, 41, 42}
LAST = 50


def say(text):
    os.write(1, f"{name} {text}\n".encode())


def listen():
    say("listens")
    while (number := signal.sigwaitinfo(COUNTED | {LAST}).si_signo) != LAST:
        say(f"got {number}")


name = sys.argv[1] if sys.argv[1:] else f"task-{os.environ['SLURM_PROCID']}"
signal.pthread_sigmask(signal.SIG_BLOCK, COUNTED | {LAST})
child = os.fork()
if child == 0:
    name += "-child"
    listen()
    sys.exit()

# In a session of its own, since srun would pass on what it got as a member of the script's group.
step = name == "script" and subprocess.Popen(
    ["srun", sys.executable, __file__], start_new_session=True
)
listen()
os.kill(child, LAST)
os.waitpid(child, 0)
sys.exit(step.wait() if step else 0)
