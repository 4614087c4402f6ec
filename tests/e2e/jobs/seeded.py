#!/usr/bin/env python3
"""A trainer whose command line never changes: $SEED and $DIR say which run it is.

It makes 3 steps. The seed in $SLOW goes on until there is a file called `finish`.
"""

import os
import time
from pathlib import Path

import autoresume

seed = os.environ["SEED"]
run = autoresume.attach(dir=os.environ["DIR"].format(rank=os.environ.get("SLURM_PROCID")) or None)
step = run.latest.step if run.latest else 0
loaded = (run.latest.path / "model").read_text() if run.latest else "nothing"
if run.rank == 0:
    print(f"{seed} loaded {loaded} at step {step} in {run.dir}")


def is_done():
    slow = seed == os.environ.get("SLOW") and not Path("finish").exists()
    return step >= 3 and not slow


while not is_done():
    time.sleep(0.1)
    step += 1
    if run.should_checkpoint(step) or step == 3:
        with run.checkpoint(step) as folder:
            (folder / "model").write_text(seed)
