"""What a commit costs, beside `sync -f` of the same files."""

from harness import Cluster, Row, wait_for
from speed import QUIET, medians

ROUNDS = {10: 51, 10_000: 9, 100_000: 3}


def measure_size(cluster, files):
    folder = cluster.new_folder()
    script = f"commit {files} {ROUNDS[files]}; echo exited"
    cluster.submit(folder, *QUIET, "--ckpt-keep=all", f"--wrap={script}")
    # Making that many files can take minutes.
    ours, plain, ratio = medians(wait_for(folder / "log", "exited", patience=1200))
    return Row(
        f"a commit of {files:,} files",
        f"{ours * 1000:,.1f} ms ({ratio:.2f}x)",
        f"sync -f {plain * 1000:,.1f} ms",
        "within 3x",
        ratio <= 3,
    )


def measure(stage):
    with Cluster(stage, "") as cluster:
        return [measure_size(cluster, files) for files in ROUNDS]
