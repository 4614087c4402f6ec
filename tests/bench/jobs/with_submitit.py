"""Submits the work through submitit, with the limit in minutes and the margin in seconds.

A partition, which also names the account, and a number of nodes may follow.
"""

import sys

import submitit
from work import Work


class Training(submitit.helpers.Checkpointable):
    def __call__(self):
        self.work = Work()
        while not self.work.finished:
            self.work.train()
            if self.work.periodic_save_is_due:
                self.work.save()

    def checkpoint(self):
        self.work.save()
        return submitit.helpers.DelayedSubmission(Training())


executor = submitit.SlurmExecutor("submitit", max_num_timeout=100)
executor.update_parameters(
    time=int(sys.argv[1]), signal_delay_s=int(sys.argv[2]), setup=["note-start"]
)
if sys.argv[3:]:
    executor.update_parameters(
        partition=sys.argv[3],
        account=sys.argv[3],
        nodes=int(sys.argv[4]),
        srun_args=["--nodes=1", "--ntasks=1"],
    )
executor.submit(Training())
