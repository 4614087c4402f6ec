"""Saves when asked, but loads nothing: the first attempt starts far ahead, and the others at 0."""

import itertools
import os
import time

import autoresume

start = 1000000 if os.environ["AUTORESUME_ATTEMPT"] == "0" else 0
run = autoresume.attach()
for step in itertools.count(start):
    time.sleep(0.1)
    if run.should_checkpoint(step):
        with run.checkpoint(step) as folder:
            (folder / "state").write_text(str(step))
