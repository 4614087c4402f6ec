"""Times a poll beside a gloo all-reduce of a flag, in turns, as one of two ranks.

Rank 0 prints a line for each round, with the nanoseconds of each; the loop's own cost is in both.
"""

import os
import time
from pathlib import Path

import autoresume
import torch
from torch import distributed

ROUNDS = 31
POLLS = 200_000
REDUCES = 500


def time_polls(run, first):
    start = time.perf_counter_ns()
    for step in range(first, first + POLLS):
        if run.should_checkpoint(step):
            raise SystemExit("a checkpoint was asked for; use --ckpt-interval=off")
    return (time.perf_counter_ns() - start) / POLLS


def time_reduces():
    flag = torch.zeros(1)
    distributed.barrier()
    start = time.perf_counter_ns()
    for _ in range(REDUCES):
        distributed.all_reduce(flag)
        if flag.item():
            raise SystemExit("nobody set the flag")
    return (time.perf_counter_ns() - start) / REDUCES


def main():
    run = autoresume.attach()
    if not run.supervised:
        raise SystemExit("run me with --auto-resume")
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    distributed.init_process_group(
        "gloo", Path("rendezvous").absolute().as_uri(), rank=run.rank, world_size=run.world_size
    )
    for index in range(ROUNDS):
        peer = time_reduces()
        ours = time_polls(run, index * POLLS)
        if run.rank == 0:
            print("round", ours, peer)
    distributed.destroy_process_group()


main()
