"""Compares each training of train.py, stopped and killed under `autoresume run`, with an unbroken
one. Prints TAP, and needs no pytest.

    resumes.py FOLDER [KIND]...
"""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

TRAIN = Path(__file__).resolve().with_name("train.py")
PATIENCE = 360
# The package that each needs, and what it shows.
KINDS = {
    "transformers": ("transformers", "the Hugging Face Trainer"),
    "lightning": ("lightning", "Lightning"),
    "hooked_transformers": ("transformers", "an unedited Trainer script"),
    "hooked_lightning": ("lightning", "an unedited Lightning script"),
    "accelerate": ("accelerate", "Accelerate"),
    "loop": ("torch", "a Loop with a GradScaler"),
    "ddp": ("torch", "a Loop with DDP"),
    "fsdp": ("torch", "a Loop with fully_shard"),
    "graph": ("torch", "a Loop with a captured CUDA graph"),
    "late": ("torch", "a Loop that is made before CUDA starts"),
    "background": ("torch", "a loop that saves in the background"),
}
VARIABLES = {
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "HF_HUB_OFFLINE": "1",
    "OMP_NUM_THREADS": "1",
    # With several, the Trainer would use them all.
    "CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0],
}
BROKEN = 'exec autoresume run --ckpt-dir=run --auto-resume-on=all --auto-resume-max=2 -- "$@" $$'


def output_of(folder, *command):
    folder.mkdir(parents=True)
    with (folder / "log").open("w") as log:
        subprocess.run(
            ["timeout", "--kill-after=40", str(PATIENCE), *command],
            cwd=folder,
            env=os.environ | VARIABLES,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            check=False,
        )
    return (folder / "log").read_text()


def results(output):
    return re.findall(r"^result on (\w+): (\w+)$", output, re.M)


def try_kind(top, kind):
    """Returns the verdict, and the rest of the case's lines."""
    package, title = KINDS[kind]
    if missing := [one for one in ("torch", package) if not find_spec(one)]:
        return "ok", f"{title} resumes # skip {missing[0]} is not installed"
    train = (sys.executable, TRAIN, kind)
    whole = output_of(top / kind / "unbroken", *train)
    if why := re.search(r"^skip: (.*)", whole, re.M):
        return "ok", f"{title} resumes # skip {why[1]}"
    if not results(whole):
        return failure(f"{title} does not train, even unbroken", whole)
    broken = output_of(top / kind / "broken", "sh", "-c", BROKEN, "sh", *train)
    starts = [int(step) for step in re.findall(r"^started at step (\d+)$", broken, re.M)]
    if len(starts) != 3 or not 0 == starts[0] < starts[1] < starts[2]:
        return failure(f"{title} was to resume twice, but started at steps {starts}", broken)
    if results(broken) != results(whole):
        return failure(f"{title} ends with other weights than an unbroken run", broken)
    device = results(whole)[0][0]
    return "ok", f"{title} resumes bit for bit on {device}, from steps {starts[1]} and {starts[2]}"


def failure(title, output):
    return "not ok", "\n# ".join([title, *output.splitlines()[-25:]])


def main():
    top, kinds = Path(sys.argv[1]), sys.argv[2:] or list(KINDS)
    print(f"1..{len(kinds)}", flush=True)
    verdicts = []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for verdict, rest in pool.map(lambda kind: try_kind(top, kind), kinds):
            verdicts.append(verdict)
            print(verdict, len(verdicts), rest, flush=True)
    return "not ok" in verdicts


if __name__ == "__main__":
    sys.exit(main())
