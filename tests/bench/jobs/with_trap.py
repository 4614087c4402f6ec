"""The work, saving on the signal that trap.sbatch passes on."""

import signal
import sys

from work import Work

asked = []
signal.signal(signal.SIGUSR1, lambda *_: asked.append(True))
work = Work()
while not work.finished:
    work.train()
    if not work.finished and (asked or work.periodic_save_is_due):
        work.save()
        if asked:
            sys.exit(75)
