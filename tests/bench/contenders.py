"""The training jobs, and how each contender submits one."""

from dataclasses import dataclass

LIMIT_MINUTES = 2


@dataclass(frozen=True)
class Scenario:
    """All in seconds. The n-th save of a job takes saves[n], round and round."""

    name: str
    saves: tuple
    work: float = 130
    step: float = 0.5
    crashes: tuple = ()  # after so much training, redone steps included
    peer_interval: float = 0
    load: float = 0  # from the script's first line to the first step, at least
    nodes: int = 1  # on so many a step takes its time, and on twice as many half of it

    @property
    def margin(self):
        """The peers are told the longest save. Slurm itself signals up to 30 s earlier."""
        return max(self.saves) + 3


STEADY = Scenario("steady", saves=(2,))
# The order that is worst for a learner: the longest save follows the shortest.
VARYING = Scenario("varying saves", saves=(5, 45, 10, 40, 15, 35, 20, 30, 25))
# The peers' interval is Daly's for the true mean save (25 s) and a crash in each 100 s of running.
CRASHING = Scenario(
    "varying saves and crashes",
    saves=(25, 10, 45, 5, 35, 15, 40, 20, 30),
    crashes=(55, 115),
    peer_interval=45,
)
# Long enough for the lead to be learned.
LONG = Scenario("steady, long", saves=(2,), work=440)


def with_autoresume(cluster, folder, scenario):
    options = ["--auto-resume", "--ckpt-dir=run", f"--time={LIMIT_MINUTES}"]
    if scenario.crashes:
        options.append("--auto-resume-on=timeout,failure")
    cluster.submit(folder, *options, "--wrap=note-start; srun python -m with_autoresume")


def with_submitit(cluster, folder, scenario):
    cluster.run(folder, "python", "-m", "with_submitit", LIMIT_MINUTES, scenario.margin)


def with_lightning(cluster, folder, scenario):
    cluster.submit(
        folder,
        f"--time={LIMIT_MINUTES}",
        "--ntasks-per-node=1",
        f"--signal=USR1@{scenario.margin}",
        "--wrap=note-start; srun python -m with_lightning",
    )


def with_trap(cluster, folder, scenario):
    script = cluster.stage.folder / "jobs/trap.sbatch"
    cluster.submit(folder, f"--time={LIMIT_MINUTES}", f"--signal=B:USR1@{scenario.margin}", script)


OURS = "autoresume"
OURS_FAST = "autoresume, fast_requeue on"
SITES = {OURS: "", OURS_FAST: "fast_requeue: 3s"}
PEERS = {"submitit": with_submitit, "Lightning": with_lightning, "trap script": with_trap}
