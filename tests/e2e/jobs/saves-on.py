#!/usr/bin/env python3
"""Saves and exits on the signal that it is given, and finishes once `finish` exists."""

import os
import signal
import sys
import time
from pathlib import Path

asked = []
signal.signal(signal.Signals["SIG" + sys.argv[1]], lambda *_: asked.append(True))
offered = os.environ["AUTORESUME_CHECKPOINT"]
step = int(Path(offered).read_text()) if offered else 0
print(f"listening from step {step}", flush=True)
while not Path("finish").exists():
    time.sleep(0.1)
    step += 1
    if asked:
        draft = Path(os.environ["AUTORESUME_CKPT_DIR"], "draft.tmp")
        draft.write_text(str(step))
        draft.rename(draft.with_name(f"state-{step}.txt"))
        break
