"""Times a long job from its submission to its end, in a queue that is full of other jobs.

Each seed has a Slurm of its own, on a fast clock, and each contender a partition of its own there.
All partitions get the same other jobs at the same moments. Each partition has its own accounts, so
that no contender's usage counts against another.
"""

import contextlib
import dataclasses
import getpass
import json
import shutil
import statistics
from concurrent.futures import ThreadPoolExecutor

import records
import workload
from contenders import Scenario
from fast_clock import FastClock
from harness import BenchError, Cluster, Row, output_of, table, text_of
from journal import Journal
from workload import DAY, HOUR, MINUTE, NODES

SPEED = 90
SEEDS = (1, 2, 3, 4)
DAYS = 14
WARM_UP = DAY
STAGGER = 8 * MINUTE  # between seeds, so that their contenders do not start together
# With a whole number of limits, the peers would queue once more for a sliver of work.
JOB = Scenario("busy queue", saves=(15,), work=4.5 * DAY, step=5, load=30, nodes=4)
MARGIN = 45
LIMIT_MINUTES = DAY // MINUTE
ACCOUNTS = 16  # which take turns at the other jobs
TIME_TARGET = 0.75
WAIT_TARGET = 1.05

SLURM = (
    "SchedulerType=sched/backfill",
    "SchedulerParameters=bf_continue",
    "PriorityType=priority/multifactor",
    # Slurm's defaults of a week, in our shorter days.
    f"PriorityMaxAge={7 * LIMIT_MINUTES}",
    f"PriorityDecayHalfLife={7 * LIMIT_MINUTES}",
    "MinJobAge=300",
    # A loaded host must not look like a broken one to the fast clock.
    "MessageTimeout=1200",
    "TCPTimeout=600",
    "BatchStartTimeout=1200",
    "UnkillableStepTimeout=6000",
    "SlurmdTimeout=0",
)


@dataclasses.dataclass(frozen=True)
class Priority:
    name: str
    weights: tuple
    hand_set_minutes: int  # the --time-min that did best in a model of this queue, on other seeds


FAIR_SHARE = Priority(
    "fair share", ("PriorityWeightFairshare=10000000", "PriorityWeightAge=1000000"), 30
)
AGE = Priority("age", ("PriorityWeightAge=1000000",), 75)


def with_autoresume(cluster, folder, partition, *options):
    cluster.submit(
        folder,
        *shape(partition),
        "--auto-resume",
        "--ckpt-dir=run",
        *options,
        "--wrap=note-start; srun --nodes=1 --ntasks=1 python -m with_autoresume",
    )


def with_submitit(cluster, folder, partition):
    arguments = LIMIT_MINUTES, MARGIN, partition, JOB.nodes
    cluster.run(folder, "python", "-m", "with_submitit", *arguments)


def with_trap(cluster, folder, partition, *options):
    script = cluster.stage.folder / "jobs/trap.sbatch"
    cluster.submit(folder, *shape(partition), f"--signal=B:USR1@{MARGIN}", *options, script)


def shape(partition):
    place = f"--partition={partition}", f"--account={partition}"
    return *place, f"--nodes={JOB.nodes}", f"--time={LIMIT_MINUTES}"


FILL = "--auto-resume-fill"
# By partition: the name, how it is submitted, and with which further options.
CONTENDERS = {
    "fill": ("autoresume, fill", with_autoresume, [FILL]),
    "ours": ("autoresume", with_autoresume, []),
    "submitit": ("submitit", with_submitit, []),
    "trap": ("trap script", with_trap, []),
    "trap-min": ("trap script, --time-min", with_trap, ["--time-min={hand_set}"]),
    "range": ("autoresume, fill, -N2-8", with_autoresume, [FILL, "--nodes=2-8"]),
}
PEERS = ("submitit", "trap", "trap-min")


class Race:
    """One seed."""

    def __init__(self, cluster, clock, seed, priority):
        self.cluster, self.clock, self.seed, self.priority = cluster, clock, seed, priority
        self.others_env = dict(cluster.env)
        preloads = [cluster.env.get("LD_PRELOAD"), clock.library]
        cluster.env["LD_PRELOAD"] = ":".join(filter(None, preloads))
        self.folders = {}
        self.lateness = []  # of each other job's submission
        self.starts = []  # from each attempt's first line to its first step

    def slurm(self, *command):
        env = self.others_env | {"SLURM_TIME_FORMAT": "%s"}
        return output_of(command, env=env, cwd=self.cluster.dir)

    def add_accounts(self):
        others = [f"{partition}-{number}" for partition in CONTENDERS for number in range(ACCOUNTS)]
        for user, names in ((self.cluster.user.pw_name, CONTENDERS), (getpass.getuser(), others)):
            self.slurm("sacctmgr", "--immediate", "add", "account", ",".join(names))
            self.slurm("sacctmgr", "--immediate", "add", "user", user, f"Account={','.join(names)}")

    def submit_other(self, number, job):
        for partition in CONTENDERS:
            self.slurm(
                "sbatch",
                f"--partition={partition}",
                f"--account={partition}-{number % ACCOUNTS}",
                f"--job-name={records.OTHER}{number}",
                f"--nodes={job.nodes}",
                f"--time={job.minutes}",
                "--output=/dev/null",
                f"--wrap=exec sleep {job.seconds / SPEED:.3f}",
            )

    def submit_contenders(self):
        for partition, (_, submit, options) in CONTENDERS.items():
            folder = self.folders[partition] = self.cluster.new_folder()
            (folder / "scenario.json").write_text(json.dumps(dataclasses.asdict(JOB)))
            given = [option.format(hand_set=self.priority.hand_set_minutes) for option in options]
            submit(self.cluster, folder, partition, *given)

    def queue(self, *options):
        return self.slurm("squeue", "--noheader", "--format=%j", *options).split()

    def has_contenders(self):
        return any(not name.startswith(records.OTHER) for name in self.queue())

    def feed(self):
        """Submits the other jobs for as long as a contender is left."""
        began, looked = self.clock.now() + SEEDS.index(self.seed) * STAGGER, 0
        for number, job in enumerate(workload.generate(self.seed, DAYS)):
            if job.arrival > WARM_UP and not self.folders:
                self.clock.sleep_until(began + WARM_UP)
                self.submit_contenders()
            self.clock.sleep_until(began + job.arrival)
            if self.folders and job.arrival > looked + 10 * MINUTE:
                looked = job.arrival
                if not self.has_contenders():
                    return
            self.submit_other(number, job)
            self.lateness.append(self.clock.now() - began - job.arrival)

    def drain(self):
        deadline = self.clock.now() + DAYS * DAY
        while self.has_contenders() or self.queue("--states=PENDING"):
            if self.clock.now() > deadline:
                raise BenchError(f"jobs of seed {self.seed} are stuck:\n{self.slurm('squeue')}")
            self.clock.sleep_until(self.clock.now() + 5 * MINUTE)

    def account(self, results):
        """Slurm's rows, once slurmdbd has heard of every job's start and each contender's end."""
        options = "--allusers", "--allocations", "--duplicates", "--noheader", "--parsable2"
        span = "--starttime=2000-01-01", "--endtime=2100-01-01"
        for _ in range(60):
            text = self.slurm("sacct", *options, *span, f"--format={records.FIELDS}")
            (results / "sacct.txt").write_text(text)
            rows = records.parse(text)
            others = sum(row.is_other for row in rows)
            is_running = any(row.state == "RUNNING" and not row.is_other for row in rows)
            if others == len(self.lateness) * len(CONTENDERS) and not is_running:
                return rows
            self.clock.sleep_until(self.clock.now() + MINUTE)
        raise BenchError(f"sacct has {others} other jobs of seed {self.seed}, which is not all")

    def keep_logs(self, results):
        shutil.copy(self.cluster.dir / "log/ctld.log", results / "slurmctld.log")
        for partition, folder in self.folders.items():
            logs = [folder / "log", *folder.glob("submitit/*_log.*")]
            (results / f"{partition}.log").write_text("".join(map(text_of, logs)))
            (results / f"{partition}.journal").write_text(text_of(folder / "journal"))

    def check(self, rows):
        """A peer that missed a deadline, or a job that Slurm lost, would flatter somebody."""
        for row in rows:
            if row.state not in ("COMPLETED", "TIMEOUT", "RUNNING" if row.is_other else "REQUEUED"):
                raise BenchError(f"seed {self.seed} has a job that ended badly: {row}")
        for partition, folder in self.folders.items():
            usage = self.slurm(
                "sshare", "--noheader", f"--accounts={partition}", "--format=RawUsage"
            )
            if not any(map(int, usage.split())):
                raise BenchError(f"Slurm has charged {partition} nothing with seed {self.seed}")
            journal = Journal(text_of(folder / "journal"), self.clock.now())
            if not journal.finished:
                raise BenchError(f"{partition} did not finish its work with seed {self.seed}")
            self.starts += [one.events[0][0] - one.start for one in journal.attempts if one.events]

    def run(self):
        results = self.cluster.stage.results / f"queue/{self.priority.name}/seed-{self.seed}"
        results.mkdir(parents=True, exist_ok=True)
        try:
            self.feed()
            self.drain()
            rows = self.account(results)
        finally:
            self.keep_logs(results)
        self.check(rows)
        return records.outcomes(rows, NODES)


def start_cluster(stage, clock, priority):
    options = [
        "--accounting",
        "--proctrack=linuxproc",  # a move between cgroups stalls every fork on the host
        f"--plugin={clock.plugin}",
        f"--preload={clock.library}",
        *(f"--partition={partition}:{NODES}" for partition in CONTENDERS),
        *(f"--conf={line}" for line in (*SLURM, *priority.weights)),
    ]
    return Cluster(stage, options=options)


def spread(values, form):
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:{form}} ({low:{form}} to {high:{form}})"


def breakdown(results, best):
    header = ["contender", "hours", "ratio", "hours queued", "attempts", "utilisation"]
    rows = [
        [
            name,
            spread([each.seconds / HOUR for each in results[partition]], ".1f"),
            spread(records.time_ratios(results[partition], results[best]), ".2f"),
            spread([each.queued / HOUR for each in results[partition]], ".1f"),
            spread([each.attempts for each in results[partition]], ".0f"),
            spread([each.utilisation for each in results[partition]], ".1%"),
            f"{records.mean_wait(results[partition]) / MINUTE:.1f} min",
        ]
        for partition, (name, *_) in CONTENDERS.items()
    ]
    return table([*header, "others' mean wait"], rows)


def verdicts(results, best, priority):
    ratios = records.time_ratios(results["fill"], results[best])
    ours, theirs = records.mean_wait(results["fill"]), records.mean_wait(results[best])
    pairs = zip(results["fill"], results[best], strict=True)
    changes = [records.mean_wait([one]) / records.mean_wait([other]) - 1 for one, other in pairs]
    peer = CONTENDERS[best][0]
    return [
        Row(
            f"time to finish with fill, in a queue by {priority.name}",
            f"{spread(ratios, '.2f')}",
            peer,
            f"{TIME_TARGET}x the best peer",
            statistics.median(ratios) <= TIME_TARGET,
        ),
        Row(
            "other jobs' mean wait there",
            f"{ours / theirs - 1:+.1%} (seeds: {min(changes):+.0%} to {max(changes):+.0%})",
            f"{peer}, {theirs / MINUTE:.1f} min",
            f"under {WAIT_TARGET - 1:+.0%}",
            ours / theirs < WAIT_TARGET,
        ),
    ]


def distortion(races):
    """The fast clock multiplies each delay of the host."""
    late = spread([each for race in races for each in race.lateness], ".0f")
    starts = spread([each for race in races for each in race.starts], ".0f")
    return f"Other jobs were submitted {late} s late. Starts of {JOB.load} s took {starts} s.\n"


def measure(priority, stage):
    clock = FastClock(stage, SPEED)
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(len(SEEDS)) as pool:
        clusters = [stack.enter_context(start_cluster(stage, clock, priority)) for _ in SEEDS]
        pairs = zip(clusters, SEEDS, strict=True)
        races = [Race(cluster, clock, seed, priority) for cluster, seed in pairs]
        list(pool.map(Race.add_accounts, races))
        seeds = list(pool.map(Race.run, races))
    results = {partition: [seed[partition] for seed in seeds] for partition in CONTENDERS}
    best = records.best_of(PEERS, results)
    print(f"\nIn a busy queue by {priority.name}, on Slurm's clock:\n\n{breakdown(results, best)}")
    print(distortion(races), flush=True)
    return verdicts(results, best, priority)
