"""The manual's loop, which catches nothing. It trains until the file `finish` appears."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import autoresume

background = bool(os.environ.get("BACKGROUND"))
stuck = bool(os.environ.get("STUCK"))
run = autoresume.attach()


def wait_in_vain(path):
    """Rank 1's write fails, and rank 0 waits for it as in a barrier."""
    autoresume._leaving._PATIENCE = 2
    Path(f"inside-{run.rank}").touch()
    while not Path("inside-0" if run.rank else "never").exists():
        time.sleep(0.05)
    path.write_bytes(bytes(20_000_000))


step = run.latest.step if run.latest else 0
print(f"rank {run.rank} starts at step {step}", flush=True)
while not Path("finish").exists():
    time.sleep(0.05)
    step += 1
    if run.should_checkpoint(step):
        with run.checkpoint(step, background=background) as folder:
            path, state = folder / str(run.rank), bytes(100_000 * run.rank + 1)
            if stuck:
                wait_in_vain(path)
            elif background:
                run.commit_when(ThreadPoolExecutor(1).submit(path.write_bytes, state))
            else:
                path.write_bytes(state)
