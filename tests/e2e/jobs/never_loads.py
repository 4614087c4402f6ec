"""Saves when asked, but loads nothing: each attempt starts at the step that the arguments give it.

With no arguments the first attempt starts far ahead, and all the others at 0.
"""

import itertools
import os
import sys
import time

import autoresume

starts = dict(enumerate(sys.argv[1:] or ["1000000"]))
run = autoresume.attach()
for step in itertools.count(int(starts.get(int(os.environ["AUTORESUME_ATTEMPT"]), 0))):
    time.sleep(0.1)
    if run.should_checkpoint(step):
        with run.checkpoint(step) as folder:
            (folder / "state").write_text(str(step))
