"""What a commit costs, beside `sync -f` of the same files."""

from harness import Cluster, Row
from speed import QUIET, medians

ROUNDS = {10: 51, 10_000: 9, 100_000: 3}


def measure_size(cluster, files):
    script = f"commit {files} {ROUNDS[files]}"
    ours, plain, ratio = medians(cluster.complete(script, *QUIET, "--ckpt-keep=all"))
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
