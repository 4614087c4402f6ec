"""The work, with the handshake and nothing tuned."""

import autoresume
from work import Work

run = autoresume.attach()
work = Work(run.latest and run.latest.path / "state")
run.total = work.total
while not work.finished:
    work.train()
    if not work.finished and run.should_checkpoint(work.step):
        with run.checkpoint(work.step) as folder:
            work.save(folder / "state")
