"""The helpers for PyTorch, Accelerate and trackers. The cases themselves are in cases/."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import DEADLINE, call, environment

pytestmark = pytest.mark.long

CASES = Path(__file__).with_name("cases")
MODULES = {
    1: ["torch_alone", "torch_objects", "accelerate_any", "trackers_alone"],
    2: ["torch_ranks", "accelerate_any"],
    4: ["torch_resized", "accelerate_resized", "slips", "trainers_resized"],
}
QUIET = {
    "OMP_NUM_THREADS": 1,
    "GLOO_SOCKET_IFNAME": "lo",
    "HF_HUB_OFFLINE": 1,
    "WANDB_MODE": "offline",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_CONSOLE": "off",
    "WANDB_X_DISABLE_STATS": "true",
    "WANDB_X_DISABLE_META": "true",
}


def every_case():
    for ranks, modules in MODULES.items():
        for module in modules:
            for name in re.findall(r"^def (case_\w+)", (CASES / f"{module}.py").read_text(), re.M):
                yield ranks, f"{module}.{name}"


def run_harness(python, path, folder, ranks, modules, **extra):
    processes = []
    with (folder / "log").open("w") as log:
        for rank in range(ranks):
            variables = environment(**QUIET, **extra, PYTHONPATH=path, HOME=folder)
            if ranks > 1:  # as a launcher sets them; the ranks meet in a file
                variables.update(RANK=str(rank), WORLD_SIZE=str(ranks), LOCAL_RANK=str(rank))
                variables.update(LOCAL_WORLD_SIZE=str(ranks), MASTER_ADDR="127.0.0.1")
            command = [python, CASES / "harness.py", *modules]
            processes.append(
                subprocess.Popen(command, cwd=folder, env=variables, stdout=log, stderr=log)
            )
    try:
        statuses = [process.wait(4 * DEADLINE) for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert not any(statuses), (folder / "log").read_text()
    return [json.loads((folder / f"results-{rank}.json").read_text()) for rank in range(ranks)]


@pytest.fixture(scope="module", params=MODULES)
def results(request, torch_python, site, tmp_path_factory):
    folder, ranks = tmp_path_factory.mktemp("cases"), request.param
    return run_harness(torch_python, site, folder, ranks, MODULES[ranks])


@pytest.mark.parametrize(
    ("results", "case"), list(every_case()), indirect=["results"], scope="module"
)
def test_case(results, case):
    failures = [one.get(case, "not run, since an earlier case failed") for one in results]
    assert not any(failures), "\n".join(filter(None, failures))


def test_the_package_and_its_trackers_load_no_framework(torch_python, site):
    program = "import sys; sys.path.insert(0, sys.argv[1]); import autoresume.trackers; "
    loaded = call(torch_python, "-c", program + "print(*sys.modules)", site).split()
    heavy = {"torch", "numpy", "accelerate", "wandb", "tensorboard", "lightning", "transformers"}
    assert "autoresume" in loaded
    assert not heavy & set(loaded)


@pytest.mark.parametrize(
    ("program", "extra"),
    [
        ("import autoresume.torch", "torch"),
        ("import autoresume.accelerate", "accelerate"),
        ("from autoresume import trackers; trackers.summary_writer('logs', 0)", "tensorboard"),
    ],
)
def test_a_missing_extra_gets_the_pip_command(start, site, program, extra):
    process = start(sys.executable, "-S", "-c", program)  # -S hides all that is installed
    output = process.communicate(timeout=DEADLINE)[0]
    assert output.endswith(f"run: pip install 'slurm-autoresume[{extra}]'\n")
    (metadata,) = site.glob("*.dist-info/METADATA")
    assert f"Provides-Extra: {extra}\n" in metadata.read_text()
